"""tileDNN: fast deep-learning kernels for the CPU.

The functions and layers here take any CPU array that speaks DLPack or the buffer protocol, and
return the first argument's kind of array, or fill `out`. `tilednn.torch` puts the same kernels
under PyTorch.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilednn._functions import (
        attention,
        batch_norm,
        conv,
        conv_transpose,
        group_norm,
        layer_norm,
        matmul,
        pool,
        rms_norm,
        softmax,
    )
    from tilednn._layers import Conv, ConvTranspose, Linear

__all__ = [
    "Conv",
    "ConvTranspose",
    "Linear",
    "attention",
    "batch_norm",
    "conv",
    "conv_transpose",
    "group_norm",
    "layer_norm",
    "matmul",
    "pool",
    "rms_norm",
    "softmax",
]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _load(name: str) -> object:
    """Load the kernels, the OpenMP runtime or PyTorch only when they are first used."""
    if name == "torch":
        return importlib.import_module("tilednn.torch")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module("tilednn._layers" if name[0].isupper() else "tilednn._functions")
    globals()[name] = getattr(home, name)
    return globals()[name]


if not TYPE_CHECKING:  # A type checker would take it to allow any name.
    __getattr__ = _load
