"""tileDNN: fast deep-learning kernels for the CPU. `tilednn.torch` puts them under PyTorch."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Import `tilednn.torch`, and PyTorch with it, only when it is first used."""
    if name == "torch":
        return importlib.import_module("tilednn.torch")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
