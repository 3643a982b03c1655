"""Compares a call under tileDNN with the same call on stock PyTorch."""

import pytest
import torch

import tilednn.torch

torch.manual_seed(0)


def run_enabled(call, **settings):
    """The call's result, and the counters for that call alone."""
    tilednn.torch.reset_counters()
    with tilednn.torch.enable(**settings):
        result = call()
    return result, tilednn.torch.counters()


def significant_strides(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def assert_close(result, expected):
    """Rounding errors of a sum scale with its terms, for which the largest result stands in."""
    torch.testing.assert_close(result, expected, rtol=0, atol=2e-5 * expected.abs().max().item())


def assert_matches(call, **settings):
    expected = call()
    result, counters = run_enabled(call, **settings)
    assert_close(result, expected)
    assert significant_strides(result) == significant_strides(expected)
    return counters


def assert_served(call, **settings):
    counters = assert_matches(call, **settings)
    assert counters.served_calls > 0
    assert counters.declined_calls == 0
    return counters


def assert_declined(call):
    expected = call()
    result, counters = run_enabled(call)
    torch.testing.assert_close(result, expected, rtol=0, atol=0, check_stride=True)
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


def random_tensor(rng, *shape):
    """Seeded values: row-major, channels-last, in any order of axes, or a slice of one of those."""
    axes = list(range(len(shape)))
    order = rng.choice([axes, axes[:1] + axes[2:] + axes[1:2], rng.sample(axes, len(axes))])
    step = rng.choice([1, 1, 1, 2])
    parent = torch.empty_permuted([size * step for size in shape], order)
    parent.normal_(generator=torch.Generator().manual_seed(rng.getrandbits(32)))
    return parent[(slice(step - 1, None, step),) * len(shape)]
