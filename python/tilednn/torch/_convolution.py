"""Convolution, forward and backward. No size is declined: PyTorch is slowest at some small ones."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._operator import Operator
from tilednn.torch._types import allows_bf16, objection_to_product, precision_of


def _is_plainly_channels_first(tensor: Tensor) -> bool:
    strides = tensor.stride()
    return strides[-1] == 1 and (strides[1] > 1 or tensor.shape[1] * strides[1] > 1)


def _results_are_channels_last(source: Tensor, weight: Tensor, options: tuple[Any, ...]) -> bool:
    """Ask PyTorch, whose answer depends on the backend that it would pick."""
    if source.dim() != weight.dim():
        raise ValueError("the source and the weights have different ranks")
    if _is_plainly_channels_first(source) and _is_plainly_channels_first(weight):
        return False  # Asking takes as long as a small convolution.
    backend = torch._C._select_conv_backend(source, weight, None, *options)
    if source.dim() == 3:
        # PyTorch makes a 1-D source contiguous, then convolves in 2-D.
        weight = weight.unsqueeze(2)
        source = source.unsqueeze(2) if source.is_contiguous() else weight
    memory_format = torch._C._conv_determine_backend_memory_format(source, weight, backend)
    return memory_format != torch.contiguous_format


def _forward(
    direct: bool, source: Tensor, weight: Tensor, bias: Tensor | None, *options: Any
) -> Tensor | str:
    if reason := objection_to_product("conv", source, weight, bias):
        return reason
    bf16 = allows_bf16("conv", source)
    channels_last = _results_are_channels_last(source, weight, options)
    return _native.convolution(
        source, weight, bias, None, options, None, direct, bf16, channels_last, None
    )


def _backward(
    direct: bool, gradient: Tensor, source: Tensor, weight: Tensor, bias_sizes: Any, *rest: Any
) -> tuple[Tensor | None, ...] | str:
    if reason := objection_to_product("conv", source, weight, gradient):
        return reason
    bf16 = allows_bf16("conv", source)
    options, wanted = rest[:-1], rest[-1]
    channels_last = _results_are_channels_last(source, weight, options)
    return _native.convolution_backward(
        gradient, source, weight, options, wanted, direct, bf16, channels_last
    )


def _work(source: Tensor, weight: Tensor, output: Tensor, transposed: bool) -> int:
    elements = (source if transposed else output).numel()
    return elements and elements * weight.numel() // weight.shape[0]


def _forward_work(result: Tensor, arguments: tuple[Any, ...]) -> int:
    return _work(arguments[0], arguments[1], result, arguments[6])


def _backward_work(result: Any, arguments: tuple[Any, ...]) -> int:
    passes: int = sum(arguments[-1][:2])
    return passes * _work(arguments[1], arguments[2], arguments[0], arguments[7])


def operators(*, direct: bool) -> list[Operator]:
    settings = precision_of("conv"), torch._C._get_mkldnn_enabled  # The second picks layouts.
    return [
        Operator("convolution", partial(_forward, direct), _forward_work, settings),
        Operator("convolution_backward", partial(_backward, direct), _backward_work, settings),
    ]
