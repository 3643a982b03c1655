"""Batch, layer and group normalization. What they save for the backward pass is as PyTorch's."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._memory_bound import is_worth_serving
from tilednn.torch._operator import Operator

Results = tuple[Tensor | None, Tensor | None, Tensor | None]

# Where ours is less than twice as fast, a tensor must be this many times larger to repay the call.
NARROW_GAIN = 8


def _normalize(
    over: Literal["batch", "layer", "group"],
    source: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    statistics_shape: Sequence[int],
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, the means and the variances."""
    result, mean = torch.empty_like(source), source.new_empty(statistics_shape)
    variance = torch.empty_like(mean)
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
) -> Results | None:
    # With running statistics ours is faster alone, but whole models measured slower.
    if not (training and is_worth_serving(source)):
        return None
    channels = source.shape[1:2]
    count = source.numel() // channels[0]
    running = [tensor for tensor in (running_mean, running_variance) if tensor is not None]
    if count < 2 or len(running) == 1:
        return None
    if any(tensor.shape != channels or tensor.dtype is not torch.float32 for tensor in running):
        return None
    result, mean, variance = _normalize("batch", source, weight, bias, epsilon, channels)
    if running:
        running[0].mul_(1 - momentum).add_(mean, alpha=momentum)
        running[1].mul_(1 - momentum).add_(variance, alpha=momentum * count / (count - 1))
    return result, mean, variance.add_(epsilon).rsqrt_()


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
) -> Results | None:
    if not (training and all(wanted) and is_worth_serving(source, NARROW_GAIN)):
        return None
    if weight is None or inverse_deviation is None or gradient.stride() != source.stride():
        return None
    results = torch.empty_like(source), torch.empty_like(weight), torch.empty_like(weight)
    _native.batch_norm_backward(gradient, source, weight, mean, inverse_deviation.pow(-2), results)
    return results


def _layer_norm(
    source: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> Results | None:
    if not (is_worth_serving(source, NARROW_GAIN) and source.is_contiguous()):
        return None
    if tuple(shape) != source.shape[-1:] or source.dim() < 2:
        return None
    result, mean, variance = _normalize("layer", source, weight, bias, epsilon, source.shape[:-1])
    return result, mean.unsqueeze(-1), variance.add_(epsilon).rsqrt_().unsqueeze(-1)


def _group_norm(
    source: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    epsilon: float,
) -> Results | None:
    if not is_worth_serving(source, NARROW_GAIN) or source.shape[:2] != (batch, channels):
        return None
    result, mean, variance = _normalize("group", source, weight, bias, epsilon, (batch, groups))
    return result, mean, variance.add_(epsilon).rsqrt_()


OPERATORS = [
    Operator("native_batch_norm", _batch_norm),
    Operator("native_batch_norm_backward", _batch_norm_backward),
    Operator("native_layer_norm", _layer_norm),
    Operator("native_group_norm", _group_norm),
]
