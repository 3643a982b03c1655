import random
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from torch_checks import (
    assert_declined,
    assert_matches,
    assert_same_error,
    assert_served,
    run_enabled,
)

IMAGES = torch.randn(2, 24, 37, 41) * 3
LAYOUTS = [torch.contiguous_format, torch.channels_last]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "function",
    [
        F.gelu,
        lambda x: F.gelu(x, approximate="tanh"),
        F.silu,
        lambda x: F.silu(x.clone(), True),
        F.mish,
        lambda x: x.clone().tanh_(),
    ],
    ids=["gelu", "gelu tanh", "silu", "silu in place", "mish", "tanh in place"],
)
def test_activations(function, layout):
    assert_served(lambda: function(IMAGES.contiguous(memory_format=layout)))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("function", [F.gelu, nn.GELU("tanh"), F.silu, F.mish])
def test_gradients_of_activations(function, layout):
    x = IMAGES.clone(memory_format=layout).requires_grad_()
    counters = assert_served(lambda: torch.autograd.grad(function(x), x, x.detach().sin()))
    assert counters.served_calls == 2


def test_small_arguments_of_tanh_keep_their_digits():
    x = torch.logspace(-30, 1, 500)
    torch.testing.assert_close(run_enabled(x.tanh)[0], x.tanh(), rtol=1e-6, atol=0)


def test_axes_of_size_one_get_pytorchs_strides():
    x = torch.empty_strided((2, 8, 1, 1), (8, 1, 8, 8)).normal_()
    for function in (F.silu, lambda x: x.softmax(1), nn.BatchNorm2d(8), nn.GroupNorm(2, 8)):
        assert run_enabled(partial(function, x))[0].stride() == function(x).stride()


def test_average_pooling_of_one_row_gets_pytorchs_format():
    for row_stride in (1, 24):
        x = torch.empty_strided((2, 4, 1, 6), (24, 1, row_stride, 4)).normal_()
        assert_matches(partial(F.avg_pool2d, x, (1, 2)))


@pytest.mark.parametrize("axis", [0, 1, -2, -1])
def test_softmax_with_masked_places(axis):
    scores = IMAGES.masked_fill(IMAGES < 0, -torch.inf)
    assert_served(lambda: scores.softmax(axis))
    assert_served(lambda: scores.log_softmax(axis))


@pytest.mark.parametrize("seed", range(40))
def test_max_pooling_finds_the_first_of_equal_maxima(seed):
    rng = random.Random(seed)
    kernel, stride, dilation = ([rng.randint(1, most) for _ in "hw"] for most in (5, 3, 2))
    window = (kernel, stride, [rng.randint(0, taps // 2) for taps in kernel], dilation)
    ceil_mode = rng.choice([False, True])
    levels = IMAGES.int().float()
    assert_served(lambda: F.max_pool2d(levels, *window, ceil_mode, return_indices=True))


@pytest.mark.parametrize("seed", range(40))
def test_average_pooling(seed):
    rng = random.Random(seed)
    kernel, stride = ([rng.randint(1, most) for _ in "hw"] for most in (5, 3))
    window = (kernel, stride, [rng.randint(0, taps // 2) for taps in kernel])
    flags = [rng.choice([False, True]) for _ in ("ceil_mode", "count_include_pad")]
    images = IMAGES.contiguous(memory_format=rng.choice(LAYOUTS))
    assert_served(lambda: F.avg_pool2d(images, *window, *flags))


@pytest.mark.parametrize("special", [torch.nan, -torch.inf])
def test_special_maxima_are_left_to_pytorch(special):
    images = IMAGES.clone()
    images[1, 3, :4, :4] = special
    assert_declined(lambda: F.max_pool2d(images, 3, 2, 1, return_indices=True))


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.silu(IMAGES.double()),
        lambda: F.silu(IMAGES[..., ::2]),
        lambda: F.gelu(IMAGES[:0]),
        lambda: F.max_pool2d(IMAGES[0], 2),
        lambda: F.max_pool2d(IMAGES, 17),
        lambda: F.max_pool2d(IMAGES.contiguous(memory_format=torch.channels_last), 2),
    ],
    ids=["f64", "sliced", "empty", "unbatched", "wide window", "channels-last"],
)
def test_the_rest_goes_to_pytorch(call):
    assert_declined(call)


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.gelu(IMAGES, approximate="quick"),
        lambda: IMAGES.softmax(4),
        lambda: F.max_pool2d(IMAGES, 0),
        lambda: F.max_pool2d(IMAGES, (2, 2, 2)),
        lambda: F.max_pool2d(IMAGES, 2, padding=2),
        lambda: F.max_pool2d(IMAGES, 3, dilation=30),
    ],
)
def test_a_bad_call_gets_pytorchs_error(call):
    assert_same_error(call)


def test_max_pooling_of_nothing_but_padding_is_left_to_pytorch():
    images = torch.randn(2, 8192, 1, 2)
    assert_declined(lambda: F.max_pool2d(images, 2, 1, 1, dilation=2, return_indices=True))
