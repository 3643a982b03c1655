"""Batch, layer and group normalization. What they save for the backward pass is as PyTorch's."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from tilednn import _native
from tilednn.torch._memory_bound import objection_to, objection_to_gradient, result_like
from tilednn.torch._operator import Operator

Results = tuple[Tensor | None, Tensor | None, Tensor | None]

# Measured in whole models: both sides wait for memory, and ours gains only by starting sooner.
LARGEST_INFERENCE = 65_536
PYTORCH_KEEPS_UP = f"outside training PyTorch is as fast above {LARGEST_INFERENCE:,} elements"


def _parameter_type(source: Tensor, *parameters: Tensor | None) -> torch.dtype:
    """The source's type or float32, which the saved statistics take too. Declines any other mix."""
    (dtype,) = {tensor.dtype for tensor in parameters if tensor is not None} or {source.dtype}
    if dtype not in (source.dtype, torch.float32):
        raise ValueError("the parameters have the wrong type")
    return dtype


def _as_suggested(source: Tensor) -> Tensor:
    """Where both formats fit, some kernels go by the strides along axes of size 1."""
    return torch.empty_like(source, memory_format=suggest_memory_format(source))


def _normalize(
    over: Literal["batch", "layer", "group"],
    source: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    statistics_shape: Sequence[int],
    averages: tuple[Tensor | None, Tensor | None, float] | None = None,
) -> Results:
    """The result, the means and the inverse deviations."""
    dtype = _parameter_type(source, weight, bias, *(averages or ())[:2])
    mean = source.new_empty(statistics_shape, dtype=dtype)

    result = _as_suggested(source) if over == "group" else result_like(source)
    results = result, mean, torch.empty_like(mean)
    _native.normalize(over, source, weight, bias, epsilon, results, averages)
    return results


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
    if reason := objection_to(source):
        return reason
    channels, running = source.shape[1:2], (running_mean, running_variance)
    if not training:
        if source.numel() > LARGEST_INFERENCE:
            return PYTORCH_KEEPS_UP
        saved = source.new_empty(0, dtype=_parameter_type(source, weight, bias, *running))
        result = result_like(source)
        _native.batch_norm(
            source, running_mean, running_variance, weight, bias, False, 0, epsilon, None, result
        )
        return result, saved, torch.empty_like(saved)
    if source.numel() == channels[0]:
        return "there is one value for each channel"
    averages = None
    if running_mean is not None or running_variance is not None:
        if any(tensor is None or tensor.shape != channels for tensor in running):
            return "the running statistics do not suit the source"
        averages = running_mean, running_variance, momentum
    return _normalize("batch", source, weight, bias, epsilon, channels, averages)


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
    if reason := objection_to_gradient(gradient, source):
        return reason
    if not training and source.is_contiguous() and source.numel() > LARGEST_INFERENCE:
        return PYTORCH_KEEPS_UP
    spread = inverse_deviation if training else running_variance
    mean = mean if training else running_mean
    if weight is None or mean is None or spread is None:
        return "there is no weight, or there are no statistics"
    if not all(wanted):
        return "not all three gradients are wanted"
    _parameter_type(source, weight, mean, spread)
    is_alike = suggest_memory_format(gradient) == suggest_memory_format(source)
    of_source = result_like(source) if is_alike else _as_suggested(source)
    results = of_source, torch.empty_like(weight), torch.empty_like(weight)
    added = None if training else epsilon
    _native.batch_norm_backward(gradient, source, weight, mean, spread, added, results)
    return results


def _layer_norm(
    source: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> Results | str:
    if reason := objection_to(source):
        return reason
    if tuple(shape) != source.shape[-1:] or source.dim() < 2 or not source.is_contiguous():
        return "not over the last axis of a contiguous batch"
    return _normalize("layer", source, weight, bias, epsilon, (*source.shape[:-1], 1))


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
    if reason := objection_to(source):
        return reason
    if source.shape[:2] != (batch, channels):
        return "the sizes are not the source's"
    return _normalize("group", source, weight, bias, epsilon, (batch, groups))


OPERATORS = [
    Operator("native_batch_norm", _batch_norm),
    Operator("native_batch_norm_backward", _batch_norm_backward),
    Operator("native_layer_norm", _layer_norm),
    Operator("native_group_norm", _group_norm),
]
