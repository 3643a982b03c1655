# Read before a page's shell blocks. It makes the slow commands cheap, and leaves the rest alone.
set -euo pipefail

# A dry run, except that the benchmark gets its arguments.
make() {
  command make --dry-run "$@" >/dev/null
  if [ "$1" = bench ]; then
    local ARGS="" "${@:2}"
    eval "tilednn-bench $ARGS"
  fi
}

# It reads the project's metadata and stops.
pip() {
  python -m pip "$@" --dry-run --quiet --no-build-isolation --no-deps --no-index
}

# A project that would compile the library is only configured, and installs the one under test.
cmake() {
  if [[ $1 == --build || $1 == --install ]] && grep -q ^tileDNN_SOURCE_DIR "$2/CMakeCache.txt"; then
    if [ "$1" = --install ]; then [ "$3" = --prefix ] && cp -RT "$TILEDNN_PREFIX" "$4"; fi
  else
    command cmake "$@"
  fi
}

ctest() { command ctest --show-only "$@" >/dev/null; }

# Each problem runs once: those of a log, or a single one for each suite.
tilednn-bench() {
  if [[ $* != *.log* && $* != *--from-csv* ]]; then set -- "$@" --random 1 --seed 0; fi
  python -m tilednn.bench "$@" --time 0
}

# These build the library, so each word need only be in their usage.
has_steps() {
  local usage word
  usage=$(command "$1" help 2>&1) || [ $? = 2 ]
  for word in "${@:2}"; do grep -qw -- "$word" <<<"$usage"; done
}
scripts/gpu-check() { has_steps scripts/gpu-check "$@"; }
scripts/try-packages() { has_steps scripts/try-packages "$@"; }
