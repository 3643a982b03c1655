"""bf16, f16 and int8 through PyTorch."""

import copy
import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves, tree_map_only

from test_torch_convolution import random_convolution
from test_torch_lstm import random_lstm
from test_torch_matmul import random_sizes
from test_torch_normalization import outputs_gradients_and_buffers
from tilednn.torch import _types
from torch_checks import (
    HALVES,
    assert_declined,
    assert_same_error,
    assert_served,
    random_tensor,
    run_enabled,
    significant_strides,
)

pytestmark = pytest.mark.usefixtures("plain_cpu")
each_half = pytest.mark.parametrize("dtype", HALVES, ids=str)


def assert_rounded_once(function, *arguments):
    """Served with PyTorch's types and strides, and as near the exact values as the type allows."""
    results, counters = run_enabled(lambda: function(*arguments))
    assert (counters.served_calls, counters.declined_calls) == (1, 0)
    stock = function(*arguments)
    exact = function(*tree_map_only(torch.Tensor, torch.Tensor.double, arguments))
    for ours, like, values in zip(*map(tree_leaves, (results, stock, exact)), strict=True):
        assert (ours.dtype, significant_strides(ours)) == (like.dtype, significant_strides(like))
        rounding, of_sum = torch.finfo(ours.dtype).eps / 2, 2e-5 * values.abs().max().item()
        torch.testing.assert_close(ours.double(), values, rtol=rounding, atol=of_sum)


def assert_near(results, expected, dtype):
    """For many steps, each rounded to `dtype`."""
    for ours, stock in zip(tree_leaves(results), tree_leaves(expected), strict=True):
        assert (ours.dtype, significant_strides(ours)) == (stock.dtype, significant_strides(stock))
        error = (ours.float() - stock.float()).norm()
        assert error <= 4 * torch.finfo(dtype).eps * stock.float().norm()


@each_half
@pytest.mark.parametrize("seed", range(12))
def test_products(seed, dtype):
    rng = random.Random(seed)
    rows, depth, columns = random_sizes(rng)
    shapes = (2, rows, depth), (2, depth, columns), (columns,)
    a, b, bias = (random_tensor(rng, *shape, dtype=dtype) for shape in shapes)
    assert_rounded_once(torch.bmm, a, b)
    assert_rounded_once(torch.addmm, bias, a[0], b[0])
    assert_rounded_once(torch._addmm_activation, bias, a[0], b[0])


@each_half
@pytest.mark.parametrize("seed", range(36))
def test_convolution_and_its_gradients(seed, dtype):
    rng = random.Random(seed)
    forward = random_convolution(rng, seed % 3 + 1, seed % 2 == 1, dtype)
    assert_rounded_once(torch.convolution, *forward.args)
    source, weight, _, *options = forward.args
    gradient = random_tensor(rng, *forward().shape, dtype=dtype)
    backward = torch.ops.aten.convolution_backward
    biases = gradient.shape[1:2]
    assert_rounded_once(backward, gradient, source, weight, biases, *options, [True] * 3)


@each_half
@pytest.mark.parametrize("seed", range(8))
def test_lstm(seed, dtype):
    lstm, source, state = random_lstm(random.Random(seed))
    source, state = tree_map_only(torch.Tensor, lambda tensor: tensor.to(dtype), (source, state))
    leaves = [source.requires_grad_(), *lstm.to(dtype).parameters()]

    def results():
        with torch.no_grad():
            inferred = lstm(source, state)
        sequence, _ = lstm(source, state)
        return inferred, torch.autograd.grad(sequence, leaves, sequence.detach())

    ours, counters = run_enabled(results)
    assert_near(ours, results(), dtype)
    if dtype is torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        assert counters.served_fraction == 1


@each_half
def test_an_lstm_layer_is_served(dtype):
    """Called by name, since `nn.LSTM` takes this route in 16 bits only on some CPUs."""
    lstm, source, state = nn.LSTM(8, 16).to(dtype), torch.randn(5, 3, 8), torch.zeros(3, 16)
    tensors = source.to(dtype), *lstm.parameters(), state.to(dtype), state.to(dtype)
    with torch.no_grad():
        results, counters = run_enabled(
            lambda: torch.mkldnn_rnn_layer(*tensors, False, [], 2, 16, 1, True, False, False, False)
        )
        assert_near(results[0], lstm.float()(source)[0].to(dtype), dtype)
    assert counters.served_calls == 1


@each_half
@pytest.mark.parametrize("mixed", [False, True], ids=["own parameters", "f32 parameters"])
@pytest.mark.parametrize("norm", [nn.BatchNorm2d(16), nn.LayerNorm(128)], ids=repr)
def test_norms(norm, mixed, dtype):
    norm = copy.deepcopy(norm).to(torch.float32 if mixed else dtype)
    for parameter in norm.parameters():
        nn.init.normal_(parameter)
    images = (torch.randn(4, 16, 128, 128) + 1).to(dtype)
    assert_served(lambda: norm(images))
    results, _ = run_enabled(lambda: outputs_gradients_and_buffers(norm, images))
    assert_near(results, outputs_gradients_and_buffers(norm, images), dtype)


@each_half
def test_gelu(dtype):
    assert_rounded_once(F.gelu, torch.randn(200, 200).to(dtype))


@pytest.mark.parametrize("stored", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("norm", [nn.GroupNorm(4, 16), nn.BatchNorm2d(16)], ids=repr)
def test_norms_with_parameters_of_either_type(norm, stored):
    norm = copy.deepcopy(norm).to(stored)
    for parameter in norm.parameters():
        nn.init.normal_(parameter)
    images = (torch.randn(4, 16, 64, 64) + 1).bfloat16()
    assert_served(lambda: norm(images))
    results, _ = run_enabled(lambda: outputs_gradients_and_buffers(norm, images))
    assert_near(results, outputs_gradients_and_buffers(norm, images), torch.bfloat16)


@each_half
@pytest.mark.parametrize("special", [torch.nan, -torch.nan, -torch.inf])
def test_max_pooling(special, dtype):
    images = torch.randn(2, 24, 37, 41).to(dtype)
    images[0, 0, 0, 0] = torch.inf
    assert_served(lambda: F.max_pool2d(images, 3, 2, 1, return_indices=True))
    images[1, 3, :4, :4] = special
    assert_declined(lambda: F.max_pool2d(images, 3, 2, 1, return_indices=True))


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(8, 64, 3, padding=1, bias=False),
        nn.BatchNorm2d(64),
        nn.SiLU(),
        nn.ConvTranspose2d(64, 4, 2, stride=2),
        nn.Flatten(),
        nn.Linear(4 * 64 * 64, 50),
    )


IMAGES = torch.randn(4, 8, 32, 32)


@each_half
@pytest.mark.parametrize("autocast", [False, True], ids=["converted", "autocast"])
def test_training(autocast, dtype):
    stored = torch.float32 if autocast else dtype
    model, images = small_network().to(stored), IMAGES.to(stored)

    def step():
        network = copy.deepcopy(model)
        with torch.autocast("cpu", dtype, enabled=autocast):
            result = network(images)
        gradients = torch.autograd.grad(result, list(network.parameters()), result.detach())
        return result, gradients, list(network.buffers())

    results, counters = run_enabled(step)
    assert_near(results, step(), dtype)
    assert results[0].dtype is dtype
    assert counters.served_fraction == 1


def test_fp32_precision_reaches_the_library(run_python):
    log = run_python("""
        import os
        os.environ["ONEDNN_VERBOSE"] = "1"
        import torch, tilednn.torch
        from tilednn.torch import _types

        _types.CPU_FEATURES.clear()
        tilednn.torch.enable()
        ones = torch.ones(1, 64, 64)
        for family in ("matmul", "conv"):
            getattr(torch.backends.mkldnn, family).fp32_precision = "bf16"
            ones[0] @ ones[0]
            torch.conv1d(ones, ones)
        assert tilednn.torch.counters().served_calls == 4
    """).stdout
    relaxed = ["fpmath:bf16" in line for line in log.splitlines() if ",exec," in line]
    assert relaxed == [True, False, True, True]


@torch.no_grad()
def test_f32_in_bf16_arithmetic():
    network = small_network().eval()
    with torch.backends.flags(fp32_precision="bf16"):
        result, counters = run_enabled(lambda: network(IMAGES))
    assert_near(result, network(IMAGES), torch.bfloat16)
    assert counters.served_fraction == 1


def integers(rng, dtype, *shape):
    return (random_tensor(rng, *shape) * 100).long().to(dtype)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8], ids=str)
@pytest.mark.parametrize("seed", range(12))
def test_int_mm_is_exact(seed, dtype):
    rng = random.Random(seed)
    rows, depth, columns = random_sizes(rng)
    a, b = integers(rng, dtype, rows, depth), integers(rng, torch.int8, depth, columns)
    result, counters = run_enabled(lambda: torch._int_mm(a, b))
    torch.testing.assert_close(result, a.int() @ b.int(), check_stride=True)
    assert counters.served_multiply_adds == rows * depth * columns


@pytest.mark.parametrize("dtype", [torch.float32, *HALVES], ids=str)
@pytest.mark.parametrize("rows", [1, 3, 40])
def test_weight_only_product(rows, dtype):
    a, scales = torch.randn(rows, 320).to(dtype), (torch.rand(150) / 100).to(dtype)
    weights = torch.randint(-128, 128, (150, 320), dtype=torch.int8)

    def product(a, scales):
        if a.dtype is torch.float64:
            return F.linear(a, weights.double()) * scales
        return torch._weight_int8pack_mm(a, weights, scales)

    assert_rounded_once(product, a, scales)
    assert assert_served(lambda: product(a, scales)).served_multiply_adds == rows * 320 * 150


A, SCALES = torch.randn(48, 64), torch.rand(64)
BYTES = torch.randint(-9, 9, (64, 64), dtype=torch.int8)


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch._int_mm(A, BYTES),
        lambda: torch._int_mm(BYTES, BYTES.byte()),
        lambda: torch._int_mm(BYTES, BYTES[1:]),
        lambda: torch._int_mm(BYTES[None], BYTES[None]),
        lambda: torch._weight_int8pack_mm(A.double(), BYTES, SCALES.double()),
        lambda: torch._weight_int8pack_mm(A, BYTES.byte(), SCALES),
        lambda: torch._weight_int8pack_mm(A, BYTES.T, SCALES),
        lambda: torch._weight_int8pack_mm(A, BYTES[0], SCALES),
        lambda: torch._weight_int8pack_mm(BYTES.float().T, BYTES, SCALES),
        lambda: torch._weight_int8pack_mm(A[:, 1:], BYTES, SCALES),
        lambda: torch._weight_int8pack_mm(A, BYTES, SCALES[1:]),
        lambda: torch._weight_int8pack_mm(A, BYTES, SCALES[:1]),
        lambda: torch._weight_int8pack_mm(A, BYTES, SCALES[None]),
        lambda: torch._weight_int8pack_mm(A, BYTES, SCALES.half()),
    ],
)
def test_a_bad_call_gets_pytorchs_error(call):
    assert_same_error(call)


def test_what_amx_multiplies_is_left_to_pytorch(monkeypatch):
    monkeypatch.setattr(_types, "CPU_FEATURES", {"amx_bf16", "amx_int8"})
    assert_declined(lambda: A.bfloat16() @ BYTES.bfloat16())
    assert_declined(lambda: F.conv1d(A.bfloat16(), A.bfloat16()[None]))
    assert_declined(lambda: torch._int_mm(BYTES, BYTES))
    with torch.backends.flags(fp32_precision="bf16"):
        assert_declined(lambda: A @ BYTES.float())
    assert_served(lambda: A.half() @ BYTES.half())


def test_few_int8_rows_are_left_to_pytorch_with_vnni(monkeypatch):
    monkeypatch.setattr(_types, "CPU_FEATURES", {"avx512_vnni"})
    assert_declined(lambda: torch._int_mm(BYTES[:63], BYTES))
    assert_served(lambda: torch._int_mm(BYTES, BYTES))


@pytest.mark.skipif(not torch.ops.mkldnn._is_mkldnn_bf16_supported(), reason="PyTorch has no bf16")
def test_a_bf16_lstm_trains_in_pytorch_with_dot_products(monkeypatch):
    monkeypatch.setattr(_types, "CPU_FEATURES", {"avx512_bf16"})
    lstm, source = nn.LSTM(8, 16), torch.randn(5, 3, 8)
    with torch.autocast("cpu", torch.bfloat16):
        assert_declined(lambda: lstm(source))
        assert_served(torch.no_grad()(lambda: lstm(source)))
