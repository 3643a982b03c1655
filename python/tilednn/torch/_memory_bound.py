"""Pooling, softmax and activations: the operators and layouts for which ours measured faster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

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
    if not tensor.dim():
        return "a tensor has no axes"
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


def objection_to_gradient(gradient: Tensor, source: Tensor) -> str:
    layouts = {(tensor.dtype, tensor.shape, _format_of(tensor)) for tensor in (gradient, source)}
    is_alike = len(layouts) == 1
    return objection_to(source) if is_alike else "the gradient's layout or type is not the source's"


def _activation_backward(name: Activation, gradient: Tensor, source: Tensor) -> Tensor | str:
    if reason := objection_to_gradient(gradient, source):
        return reason
    _native.activation_backward(name, gradient, source, result := result_like(source))
    return result


def _gelu(serve: Callable[..., Any], *tensors: Tensor, approximate: str = "none") -> Any:
    if approximate not in ("none", "tanh"):
        return "PyTorch allows no such call"
    return serve("gelu" if approximate == "none" else "gelu_tanh", *tensors)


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


def _avg_pool2d(
    source: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> Tensor | str:
    if source.dim() != 4 or len(kernel) != 2 or divisor is not None:
        return "there is no batch axis, or one size for both axes, or a divisor"
    if 1 in source.shape[1::2] or _format_of(source) != suggest_memory_format(source):
        return "the strides do not tell the memory format"
    options = kernel, stride or None, padding, 1, ceil_mode
    return objection_to(source) or _native.pool(
        source, options, False, count_include_pad, None, None
    )


_ACTIVATIONS: list[Activation] = ["silu", "mish", "tanh"]
OPERATORS = [
    Operator("gelu", partial(_gelu, _activate)),
    Operator("gelu_backward", partial(_gelu, _activation_backward)),
    Operator("silu_backward", partial(_activation_backward, "silu")),
    Operator("mish_backward", partial(_activation_backward, "mish")),
    *(
        Operator(name + suffix, partial(_activate, name, in_place=bool(suffix)))
        for name in _ACTIVATIONS
        for suffix in ("", "_")
    ),
    Operator("_softmax", partial(_softmax, False)),
    Operator("_log_softmax", partial(_softmax, True)),
    Operator("avg_pool2d", _avg_pool2d),
    Operator("max_pool2d_with_indices", _max_pool2d),
]
