"""The kinds of arrays that the functions take, and giving each caller its own kind back."""

import sys
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np

# Anything on the CPU that speaks DLPack or the buffer protocol.
Array = TypeVar("Array")
# One integer for each spatial axis, or one for them all.
PerAxis = int | Sequence[int]
Activation = Literal[
    "relu",
    "relu6",
    "leaky_relu",
    "elu",
    "gelu",
    "gelu_tanh",
    "silu",
    "mish",
    "hardswish",
    "sigmoid",
    "tanh",
]


def heed_autograd(input: object, out: object, *others: object) -> None:
    """Raise if the result would be a tensor that silently lacks its gradient.

    A tensor `out` gets a new version, so that a backward pass that saved it knows of the write.
    """
    like = input if out is None else out
    if type(like) is np.ndarray or (torch := sys.modules.get("torch")) is None:
        return
    if not isinstance(like, torch.Tensor):
        return
    if torch.is_grad_enabled():
        for array in (input, out, *others):
            if array is not None and getattr(array, "requires_grad", False):
                raise ValueError(
                    "an argument requires grad, and this function records none: call it under "
                    "torch.no_grad(), or train with tilednn.torch.enable()"
                )
    if (forward_ad := torch.autograd.forward_ad)._current_level >= 0:
        tensors = (array for array in (input, out, *others) if isinstance(array, torch.Tensor))
        if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
            raise ValueError(
                "an argument has a forward-mode tangent, and this function computes none: use "
                "PyTorch's, under tilednn.torch.enable()"
            )
    if out is not None:
        torch.autograd.graph.increment_version(out)


def of_kind(like: Any, result: Any) -> Any:
    """Hands `result`, which speaks both protocols, to the library that `like` belongs to."""
    if hasattr(like, "__array_namespace__"):
        return like.__array_namespace__().from_dlpack(result)
    if not hasattr(like, "__dlpack__"):
        return memoryview(result)
    library = sys.modules.get(type(like).__module__.partition(".")[0])
    return getattr(library, "from_dlpack", np.from_dlpack)(result)
