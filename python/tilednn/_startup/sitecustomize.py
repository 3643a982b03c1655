"""Python runs this as it starts, under `python -m tilednn` and in the children of that."""

import importlib.util
import sys


def _start() -> None:
    folder = __file__.rpartition("/")[0]
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    # A child may be another Python, which lacks the package.
    if importlib.util.find_spec("tilednn"):
        importlib.import_module("tilednn._launch").start()

    # This module hides any other of its name.
    ours = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, ours)


_start()
