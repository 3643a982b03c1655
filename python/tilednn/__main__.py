"""Run an unmodified PyTorch script on tileDNN."""

import argparse
import itertools
import os
import sys
from pathlib import Path

from tilednn import _launch


def _interpreter_options() -> list[str]:
    """What stood before `-m tilednn`, whose `m` may close a run of letters, as in `-um`."""
    words = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if words[-1] == "tilednn":
        words.pop()
    last = words.pop().removesuffix("tilednn").removesuffix("m")
    return words if last == "-" else [*words, last]


def main() -> None:
    """Become `python script.py`, so that the script meets nothing but the real thing."""
    parser = argparse.ArgumentParser(
        prog="python -m tilednn",
        usage="%(prog)s [--report] [--direct] (script.py | -m module | -c code) [argument ...]",
        description=__doc__,
    )
    parser.add_argument(
        "--report",
        action="store_true",
        help="end with what ran on tileDNN, what fell back and why, and where the time went",
    )
    parser.add_argument("--direct", action="store_true", help="rule out Winograd convolution")
    ours = [
        *itertools.takewhile(
            lambda word: word[:2] not in ("-m", "-c") and word[:1] == "-", sys.argv[1:]
        )
    ]
    options, program = parser.parse_args(ours), sys.argv[1 + len(ours) :]
    if not program:
        parser.error("name a script, or a module after -m")
    if sys.flags.ignore_environment or sys.flags.no_site:
        parser.error("Python's -E, -I and -S would keep tileDNN from starting")

    search_path = [str(Path(__file__).with_name("_startup")), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    os.environ[_launch.ALGORITHM] = "direct" if options.direct else "auto"
    if options.report:
        os.environ[_launch.REPORT] = "1"
    os.execv(sys.executable, [sys.executable, *_interpreter_options(), *program])


if __name__ == "__main__":
    main()
