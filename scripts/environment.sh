#!/bin/sh
# Brings .env up to date with environment.yml. Never removes an environment that is there.
set -eu
cd "$(dirname "$0")/.."

# The copy is written last, so an interrupted run is taken up again.
cmp -s environment.yml .env/environment.yml && exit

if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
  conda=$PWD/.tools/micromamba
  export MAMBA_ROOT_PREFIX="$PWD/.tools"
fi
if [ ! -x "$conda" ]; then
  echo "==> No micromamba, mamba or conda found: getting micromamba from its makers into .tools"
  mkdir -p .tools
  platform=linux-$(uname -m | sed 's/x86_64/64/')
  curl --fail --location --progress-bar --output "$conda.part" \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform"
  chmod +x "$conda.part"
  mv "$conda.part" "$conda"
fi

if [ -d .env/conda-meta ]; then verb=update; else verb=create; fi
echo "==> Setting up the compiler, PyTorch and the other tools in .env (several minutes, once)"
CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
  "$conda" env "$verb" --prefix "$PWD/.env" --file environment.yml
cp environment.yml .env/environment.yml
