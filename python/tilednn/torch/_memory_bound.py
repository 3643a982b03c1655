"""Pooling, softmax and activations: the operators and layouts for which ours measured faster."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tilednn import _native
from tilednn._kinds import Activation
from tilednn.torch._operator import Operator
from tilednn.torch._types import FLOATS

# Measured: below this many elements, a call is sooner done by declining it.
SMALLEST_TENSOR = 32_768


def objection_to(tensor: Tensor, size_factor: int = 1) -> str:
    """Empty if it is large, floating and dense, so that PyTorch's result would have its strides."""
    if tensor.numel() < SMALLEST_TENSOR * size_factor:
        return f"fewer than {SMALLEST_TENSOR * size_factor:,} elements"
    if tensor.dtype not in FLOATS:
        return f"the type is {tensor.dtype}"
    if not (tensor.is_contiguous() or tensor.is_contiguous(memory_format=torch.channels_last)):
        return "neither contiguous nor channels-last"
    return ""


def _activate(name: Activation, source: Tensor, in_place: bool) -> Tensor | str:
    if reason := objection_to(source):
        return reason
    result = source if in_place else torch.empty_like(source)
    _native.activation(name, source, result)
    return result


def _gelu(source: Tensor, approximate: str = "none") -> Tensor | str:
    if approximate not in ("none", "tanh"):
        return "PyTorch allows no such call"
    return _activate("gelu" if approximate == "none" else "gelu_tanh", source, in_place=False)


def _softmax(source: Tensor, axis: int, half_to_float: bool) -> Tensor | str:
    if half_to_float or not source.is_contiguous():
        return "not contiguous"
    return objection_to(source) or _native.softmax(source, axis, False, None)


def _max_pool2d(
    source: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0, 0),
    dilation: Sequence[int] = (1, 1),
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor] | str:
    if source.dim() != 4:
        return "there is no batch axis"
    if source.stride(1) == 1:
        return "PyTorch's channels-last kernel is as fast"
    if reason := objection_to(source):
        return reason
    return _native.max_pool2d(source, (kernel, stride or None, padding, dilation, ceil_mode))


OPERATORS = [
    Operator("gelu", _gelu),
    Operator("silu", lambda source: _activate("silu", source, in_place=False)),
    Operator("silu_", lambda source: _activate("silu", source, in_place=True)),
    Operator("_softmax", _softmax),
    Operator("max_pool2d_with_indices", _max_pool2d),
]
