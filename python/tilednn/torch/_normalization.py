"""Batch, layer and group normalization. What they save for the backward pass is as PyTorch's."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._memory_bound import objection_to
from tilednn.torch._operator import Operator
from tilednn.torch._types import cpu_has

Results = tuple[Tensor | None, Tensor | None, Tensor | None]

# Where ours is less than twice as fast, a tensor must be this many times larger to repay the call.
NARROW_GAIN = 8
# The same in 16 bits, where the kernels convert the data in passes of their own.
HALVES_GAIN = 32


def _is_converted(source: Tensor) -> bool:
    is_taken = source.dtype is torch.bfloat16 and cpu_has("avx512_bw")
    return not (source.dtype is torch.float32 or is_taken)


def _objection(source: Tensor, size_factor: int = 1) -> str:
    if source.dtype is not torch.float32:
        size_factor = HALVES_GAIN if _is_converted(source) else NARROW_GAIN
    return objection_to(source, size_factor)


def _parameter_type(source: Tensor, *parameters: Tensor | None) -> torch.dtype:
    """The source's type or float32, which the saved statistics take too. Declines any other mix."""
    (dtype,) = {tensor.dtype for tensor in parameters if tensor is not None} or {source.dtype}
    if dtype not in (source.dtype, torch.float32):
        raise ValueError("the parameters have the wrong type")
    return dtype


def _inverse_deviation(variance: Tensor, epsilon: float, dtype: torch.dtype) -> Tensor:
    return variance.add_(epsilon).rsqrt_().to(dtype)


def _normalize(
    over: Literal["batch", "layer", "group"],
    source: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    statistics_shape: Sequence[int],
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and the means and variances in float32."""
    mean = source.new_empty(statistics_shape, dtype=torch.float32)
    result, variance = torch.empty_like(source), torch.empty_like(mean)
    _native.normalize(over, source, weight, bias, epsilon, result, mean, variance)
    return result, mean, variance


def _batch_norm(
    source: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> Results | str:
    if not training:
        return "with running statistics, whole models measured faster on PyTorch's"
    if reason := _objection(source):
        return reason
    channels = source.shape[1:2]
    count = source.numel() // channels[0]
    running = [tensor for tensor in (running_mean, running_variance) if tensor is not None]
    if count < 2 or len(running) == 1 or any(tensor.shape != channels for tensor in running):
        return "the running statistics do not suit the source"
    dtype = _parameter_type(source, weight, bias, *running)
    result, mean, variance = _normalize("batch", source, weight, bias, epsilon, channels)
    if running:
        for average, value in zip(running, (mean, variance * (count / (count - 1))), strict=True):
            average.copy_(average.float().lerp(value, momentum))
    return result, mean.to(dtype), _inverse_deviation(variance, epsilon, dtype)


def _batch_norm_backward(
    gradient: Tensor,
    source: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    mean: Tensor | None,
    inverse_deviation: Tensor | None,
    training: bool,
    epsilon: float,
    wanted: Sequence[bool],
) -> Results | str:
    if reason := _objection(source, NARROW_GAIN):
        return reason
    if not training or mean is None or inverse_deviation is None:
        return "the forward pass used running statistics"
    if weight is None or not all(wanted):
        return "not all three gradients are wanted"
    if gradient.stride() != source.stride() or gradient.dtype is not source.dtype:
        return "the gradient's layout or type is not the source's"
    _parameter_type(source, weight, mean, inverse_deviation)
    variance = inverse_deviation.float().pow(-2)
    results = torch.empty_like(source), torch.empty_like(weight), torch.empty_like(weight)
    _native.batch_norm_backward(gradient, source, weight, mean, variance, results)
    return results


def _layer_norm(
    source: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> Results | str:
    if reason := _objection(source, NARROW_GAIN):
        return reason
    if tuple(shape) != source.shape[-1:] or source.dim() < 2 or not source.is_contiguous():
        return "not over the last axis of a contiguous batch"
    dtype = _parameter_type(source, weight, bias)
    result, mean, variance = _normalize("layer", source, weight, bias, epsilon, source.shape[:-1])
    return (
        result,
        mean[..., None].to(dtype),
        _inverse_deviation(variance[..., None], epsilon, dtype),
    )


def _group_norm(
    source: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    epsilon: float,
) -> Results | str:
    if reason := _objection(source, NARROW_GAIN):
        return reason
    if _is_converted(source):
        return "PyTorch's is as fast in this type"
    if source.shape[:2] != (batch, channels):
        return "the sizes are not the source's"
    dtype = _parameter_type(source, weight, bias)
    result, mean, variance = _normalize("group", source, weight, bias, epsilon, (batch, groups))
    return result, mean.to(dtype), _inverse_deviation(variance, epsilon, dtype)


OPERATORS = [
    Operator("native_batch_norm", _batch_norm),
    Operator("native_batch_norm_backward", _batch_norm_backward),
    Operator("native_layer_norm", _layer_norm),
    Operator("native_group_norm", _group_norm),
]
