"""Compares a call under tileDNN with the same call on stock PyTorch."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import tilednn.torch

torch.manual_seed(0)

HALVES = [torch.bfloat16, torch.float16]
# In 16 bits, four units in the last place: PyTorch rounds between the steps of some operators.
TOLERANCES = {dtype: 4 * torch.finfo(dtype).eps for dtype in HALVES}


def run_enabled(call, **settings):
    """The call's result, and the counters for that call alone."""
    tilednn.torch.reset_counters()
    with tilednn.torch.enable(**settings):
        result = call()
    return result, tilednn.torch.counters()


def significant_strides(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def assert_close(result, expected, least_scale=0):
    """Rounding errors of a sum scale with its terms, for which the largest result stands in."""
    inexact = expected.is_floating_point() and expected.numel() > 0
    scale = expected.nan_to_num(0, 0, 0).abs().max().item() if inexact else 0
    tolerance = TOLERANCES.get(expected.dtype, 2e-5) * max(scale, least_scale) if inexact else 0
    torch.testing.assert_close(result, expected, rtol=0, atol=tolerance, equal_nan=True)


def assert_matches(call, least_scale=0, **settings):
    expected = call()
    with tilednn.torch.enable(**settings):
        first = call()  # The second call repeats what this one recorded.
        second, counters = run_enabled(call, **settings)
    for ours, stock in zip(tree_leaves((first, second)), tree_leaves(expected) * 2, strict=True):
        if stock is None:
            assert ours is None
        else:
            assert_close(ours, stock, least_scale)
            assert significant_strides(ours) == significant_strides(stock)
    return counters


def assert_served(call, **settings):
    counters = assert_matches(call, **settings)
    assert counters.served_calls > 0
    assert counters.declined_calls == 0
    return counters


def assert_declined(call):
    expected = call()
    result, counters = run_enabled(call)
    torch.testing.assert_close(result, expected, rtol=0, atol=0, check_stride=True, equal_nan=True)
    assert counters.served_calls == 0
    assert counters.declined_calls > 0
    return counters


def assert_same_error(call):
    with pytest.raises((RuntimeError, IndexError)) as stock:
        call()
    with pytest.raises(stock.type) as ours:
        run_enabled(call)
    assert (ours.type, str(ours.value)) == (stock.type, str(stock.value))
    assert ours.value.__context__ is None


def random_tensor(rng, *shape, dtype=torch.float32):
    """Seeded values: row-major, channels-last, in any order of axes, or a slice of one of those."""
    axes = list(range(len(shape)))
    order = rng.choice([axes, axes[:1] + axes[2:] + axes[1:2], rng.sample(axes, len(axes))])
    step = rng.choice([1, 1, 1, 2])
    parent = torch.empty_permuted([size * step for size in shape], order, dtype=dtype)
    parent.normal_(generator=torch.Generator().manual_seed(rng.getrandbits(32)))
    return parent[(slice(step - 1, None, step),) * len(shape)]
