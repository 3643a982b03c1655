"""Pooling, softmax and activations: the operators and layouts for which ours measured faster."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from tilednn import _native
from tilednn._kinds import Activation
from tilednn.torch._operator import Operator
from tilednn.torch._types import EMPTY, FLOATS

_FORMATS = torch.contiguous_format, torch.channels_last, torch.channels_last_3d


def _format_of(tensor: Tensor) -> torch.memory_format | None:
    return next((each for each in _FORMATS if tensor.is_contiguous(memory_format=each)), None)


def objection_to(tensor: Tensor) -> str:
    """Empty if it is floating and dense, and has elements."""
    if not tensor.numel():
        return EMPTY
    if tensor.dtype not in FLOATS:
        return f"the type is {tensor.dtype}"
    return "neither contiguous nor channels-last" if _format_of(tensor) is None else ""


def result_like(source: Tensor) -> Tensor:
    """With PyTorch's strides, also along axes of size 1, which may decide later formats."""
    return torch.empty_like(source, memory_format=_format_of(source))


def _activate(name: Activation, source: Tensor, in_place: bool = False) -> Tensor | str:
    return objection_to(source) or _native.activation(
        name, source, source if in_place else result_like(source)
    )


def _gelu(source: Tensor, approximate: str = "none") -> Tensor | str:
    if approximate not in ("none", "tanh"):
        return "PyTorch allows no such call"
    return _activate("gelu" if approximate == "none" else "gelu_tanh", source)


def _softmax(log: bool, source: Tensor, axis: int, half_to_float: bool) -> Tensor | str:
    if half_to_float or not source.is_contiguous():
        return "not contiguous"
    return objection_to(source) or _native.softmax(source, axis, log, result_like(source))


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


_ACTIVATIONS: list[Activation] = ["silu", "mish", "tanh"]
OPERATORS = [
    Operator("gelu", _gelu),
    *(
        Operator(name + suffix, partial(_activate, name, in_place=bool(suffix)))
        for name in _ACTIVATIONS
        for suffix in ("", "_")
    ),
    Operator("_softmax", partial(_softmax, False)),
    Operator("_log_softmax", partial(_softmax, True)),
    Operator("max_pool2d_with_indices", _max_pool2d),
]
