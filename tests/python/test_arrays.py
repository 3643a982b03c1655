"""The functions and layers on random problems, against PyTorch in float64."""

import copy
import math
import pickle
import random
import typing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.nn import functional

import tilednn
from array_checks import assert_near, awkward, doubles
from tilednn._kinds import Activation

SEEDS = range(60)
FLOATS = [np.float32, np.float32, np.float64, np.float16]


def activated(name, tensor):
    if name == "gelu_tanh":
        return functional.gelu(tensor, approximate="tanh")
    return tensor if name is None else getattr(functional, name)(tensor)


class Problem:
    """Draws arrays of one type in awkward layouts, and checks a call with and without `out`."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.values = np.random.default_rng(seed)
        self.dtype = self.rng.choice(FLOATS)
        self.activation = self.rng.choice([None, None, "relu", "gelu", "silu"])

    def sizes(self, count, least, most):
        return tuple(self.rng.randint(least, most) for _ in range(count))

    def array(self, *shape):
        return awkward(self.rng, self.values.standard_normal(shape).astype(self.dtype))

    def maybe(self, *shape):
        return self.array(*shape) if self.rng.random() < 0.7 else None

    def check(self, call, expected):
        result = call()
        assert type(result) is np.ndarray
        assert result.dtype == self.dtype
        assert_near(result, expected)
        out = awkward(self.rng, np.full_like(result, np.nan), writable=True)
        assert call(out=out) is out
        assert_near(out, expected)

    def check_fused(self, function, expected, *arguments, **options):
        self.check(
            lambda **out: function(*arguments, activation=self.activation, **options, **out),
            activated(self.activation, expected),
        )


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("transposed", [False, True])
def test_convolution(seed, transposed):
    p = Problem(seed)
    axes, groups = p.sizes(2, 1, 3)
    inputs, outputs = p.sizes(2, 1, 9)
    batch = p.rng.choice([(), (0,), (1,), (2,), (3,)])
    x = p.array(*batch, groups * inputs, *p.sizes(axes, 6, 9))
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    weight, bias = p.array(*channels, *p.sizes(axes, 1, 3)), p.maybe(groups * outputs)
    options = {
        "stride": p.sizes(axes, 1, 3),
        "padding": p.rng.choice([1, p.sizes(axes, 0, 2)]),
        "dilation": p.sizes(axes, 1, 2),
        "groups": groups,
    }
    if transposed:
        options["output_padding"] = tuple(p.rng.randrange(step) for step in options["stride"])
    elif seed % 4 == 0:
        options |= {"stride": 1, "padding": p.rng.choice(["same", "same", "valid"])}
    name = "conv_transpose" if transposed else "conv"
    expected = getattr(functional, f"{name}{axes}d")(*doubles(x, weight, bias), **options)
    p.check_fused(getattr(tilednn, name), expected, x, weight, bias, **options)
    kind = tilednn.ConvTranspose if transposed else tilednn.Conv
    layer = kind(weight, bias, activation=p.activation, **options)
    p.check(lambda **out: layer(x, **out), activated(p.activation, expected))


@pytest.mark.parametrize("seed", range(150))
def test_matmul(seed):
    p = Problem(seed)
    rows, depth, columns = (p.rng.choice([0, 1, 1, 2, 3, 5, 17, 18, 40, 70]) for _ in range(3))
    batch = p.sizes(3, 2, 3)

    def broadcasting(shape):
        return [p.rng.choice([size, size, 1]) for size in shape[p.rng.randint(0, len(shape)) :]]

    a = p.array(depth) if seed % 4 == 0 else p.array(*broadcasting(batch), rows, depth)
    b = p.array(depth) if seed % 5 == 0 else p.array(*broadcasting(batch), depth, columns)
    expected = torch.matmul(*doubles(a, b))
    bias, scale = p.maybe(*broadcasting(expected.shape)), p.maybe(columns) if b.ndim > 1 else None
    if scale is not None:
        expected *= doubles(scale)[0]
    if bias is not None:
        expected += doubles(bias)[0]
    p.check_fused(tilednn.matmul, expected, a, b, bias, scale=scale)


@pytest.mark.parametrize("seed", SEEDS)
def test_linear_takes_inputs_of_any_rank(seed):
    p = Problem(seed)
    inputs, outputs = p.sizes(2, 1, 90)
    weight, bias = p.array(outputs, inputs), p.maybe(outputs)
    layer = tilednn.Linear(weight, bias, activation=p.activation)
    for rank in p.rng.sample(range(4), 4):
        x = p.array(*p.sizes(rank, 1, 6), inputs)
        expected = activated(p.activation, functional.linear(*doubles(x, weight, bias)))
        p.check(lambda x=x, **out: layer(x, **out), expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", ["max", "avg"])
def test_pool(seed, mode):
    p = Problem(seed)
    axes = p.rng.randint(1, 3)
    x = p.array(*p.rng.choice([(), (0,), (1,), (2,)]), p.rng.randint(1, 20), *p.sizes(axes, 7, 10))
    kernel = p.sizes(axes, 1, 4)
    options = {
        "stride": p.rng.choice([None, 2, p.sizes(axes, 1, 3)]),
        "padding": tuple(p.rng.randint(0, taps // 2) for taps in kernel),
        "ceil_mode": p.rng.random() < 0.5,
    }
    if mode == "max":
        options["dilation"] = p.sizes(axes, 1, 2)
    else:
        options["count_include_pad"] = p.rng.random() < 0.6
    expected = getattr(functional, f"{mode}_pool{axes}d")(*doubles(x), kernel, **options)
    p.check_fused(tilednn.pool, expected, x, kernel, mode=mode, **options)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_the_maximum_of_padding_alone_is_minus_infinity(dtype, ceil_mode):
    x = torch.arange(-12, 12, dtype=dtype).view(1, 2, 4, 3)
    settings = (3, 2), (2, 1), 1, (1, 4), ceil_mode
    wide = (2, 2), 1, 1, (5, 1), ceil_mode
    for each in (settings, wide):
        expected = functional.max_pool2d(x, *each)
        assert expected.isneginf().any()
        assert torch.equal(tilednn.pool(x, *each), expected)
        assert torch.equal(tilednn.pool(x, *each, activation="relu"), expected.relu())


@pytest.mark.parametrize("seed", SEEDS)
def test_softmax(seed):
    p = Problem(seed)
    x = p.array(*p.sizes(p.rng.randint(1, 4), 0 if seed % 9 == 0 else 1, 12))
    dim, log = p.rng.randrange(-x.ndim, x.ndim), seed % 2 == 0
    expected = (torch.log_softmax if log else torch.softmax)(*doubles(x), dim)
    p.check(lambda **out: tilednn.softmax(x, dim, log=log, **out), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_layer_and_rms_norm(seed):
    p = Problem(seed)
    shape = p.sizes(p.rng.randint(1, 3), 4, 9)
    x = p.array(*p.sizes(p.rng.randint(0, 3), 0 if seed % 9 == 0 else 1, 4), *shape)
    weight, bias = p.maybe(*shape), p.maybe(*shape)
    expected = functional.layer_norm(*doubles(x), shape, *doubles(weight, bias), 0.1)
    p.check_fused(tilednn.layer_norm, expected, x, shape, weight, bias, 0.1)
    expected = functional.rms_norm(*doubles(x), shape, *doubles(weight), 0.1)
    p.check_fused(tilednn.rms_norm, expected, x, list(shape), weight, 0.1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_the_default_epsilon_of_rms_norm(dtype):
    x = torch.full((2, 8), 1e-4 if dtype is not torch.float64 else 1e-8, dtype=dtype)
    torch.testing.assert_close(tilednn.rms_norm(x, 8), functional.rms_norm(x, (8,)))


@pytest.mark.parametrize("seed", SEEDS)
def test_group_norm(seed):
    p = Problem(seed)
    groups = p.rng.randint(1, 4)
    channels = groups * p.rng.randint(2, 6)
    x = p.array(p.rng.randint(1, 3), channels, *p.sizes(p.rng.randint(0, 4), 1, 4))
    weight, bias = p.maybe(channels), p.maybe(channels)
    expected = functional.group_norm(*doubles(x), groups, *doubles(weight, bias), 0.1)
    p.check_fused(tilednn.group_norm, expected, x, groups, weight, bias, 0.1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(seed, training):
    p = Problem(seed)
    channels = p.rng.randint(1, 20)
    x = p.array(p.rng.randint(2, 4), channels, *p.sizes(p.rng.randint(0, 4), 1, 4))
    weight, bias = p.maybe(channels), p.maybe(channels)
    running = [awkward(p.rng, abs(p.array(channels)), writable=training) for _ in range(2)]
    theirs = doubles(*running)
    for _ in range(2):
        expected = functional.batch_norm(
            *doubles(x), *theirs, *doubles(weight, bias), training, 0.3, 0.1
        )
    p.check_fused(tilednn.batch_norm, expected, x, *running, weight, bias, training, 0.3, 0.1)
    for ours, stock in zip(running, theirs, strict=True):
        assert_near(ours, stock)
    if training:
        p.check_fused(tilednn.batch_norm, expected, x, None, None, weight, bias, True, eps=0.1)


@pytest.mark.parametrize("seed", range(120))
def test_attention(seed):
    p = Problem(seed)
    queries, keys, depth, width = (p.rng.choice([1, 2, 5, 16, 33, 70]) for _ in range(4))
    if seed % 10 == 0:
        queries, keys = p.rng.choice([(0, keys), (queries, 0)])
    grouped, heads = seed % 3 == 0, p.rng.randint(1, 3)
    batch = p.sizes(p.rng.randint(0, 2), 1, 3) + ((heads * 2,) if grouped else ())
    shared = [p.rng.choice([size, 1]) for size in batch]
    if grouped:
        shared[-1] = heads
    elif seed % 3 == 1:
        batch, shared = shared, batch
    q, k = p.array(*batch, queries, depth), p.array(*shared, keys, depth)
    v = p.array(*shared, keys, width)
    options = {"scale": p.rng.choice([None, 0.1]), "enable_gqa": grouped}

    scores = (*(batch if grouped else np.broadcast_shapes(batch, shared)), queries, keys)
    sizes = [p.rng.choice([size, size, 1]) for size in scores[p.rng.randint(0, len(scores)) :]]
    mask = p.rng.choice([None, p.array(*sizes), np.asarray(p.array(*sizes) > -0.5)])
    added = torch.zeros(scores, dtype=torch.float64)
    if mask is not None:
        added += doubles(mask)[0].log() if mask.dtype == bool else doubles(mask)[0]
    if is_causal := p.rng.random() < 0.3:
        added += torch.ones(queries, keys).tril().log()
    whole = [doubles(q)[0].expand(*scores[:-1], depth), *doubles(k, v)]
    expected = functional.scaled_dot_product_attention(*whole, added, **options)
    options["is_causal"] = is_causal
    p.check(lambda **out: tilednn.attention(q, k, v, mask, **options, **out), expected)


@pytest.mark.parametrize("name", typing.get_args(Activation))
def test_every_activation(name):
    x = np.linspace(-8, 8, 101, dtype=np.float32)[:, None]
    result = tilednn.matmul(x, np.ones((1, 1), np.float32), activation=name)
    assert_near(result, activated(name, *doubles(x)))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_integer_products_are_exact(dtype):
    values = np.random.default_rng(0)
    x = values.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 64, 9, 9), dtype)
    weight = values.integers(-128, 127, (24, 32, 3, 3), np.int8)
    bias = values.integers(-(2**28), 2**28, 24, np.int32)
    expected = functional.conv2d(*doubles(x, weight, bias), groups=2).int().numpy()
    np.testing.assert_array_equal(tilednn.conv(x, weight, bias, groups=2), expected, strict=True)
    np.testing.assert_array_equal(tilednn.Conv(weight, bias, groups=2)(x), expected, strict=True)
    a, b = x.reshape(-1, 288), weight.reshape(24, 288)
    expected = a.astype(np.int32) @ b.T + bias
    np.testing.assert_array_equal(tilednn.matmul(a, b.T, bias), expected, strict=True)
    np.testing.assert_array_equal(tilednn.Linear(b, bias)(a), expected, strict=True)
    expected = x[..., :8, :8].reshape(2, 64, 4, 2, 4, 2).max((3, 5))
    np.testing.assert_array_equal(tilednn.pool(x, 2), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("groups", [1, 4])
def test_int8_weights_with_scales(dtype, groups):
    values = np.random.default_rng(0)
    x = values.integers(-99, 99, (2, 8, 7, 7)).astype(dtype)
    scale, bias = values.random((2, 8), np.float32)
    per_channel = [vector[:, None, None] for vector in doubles(scale, bias)]
    weight = values.integers(-99, 99, (8, 8 // groups, 3, 3), np.int8)
    for function, layer, stock in [
        (tilednn.conv, tilednn.Conv, functional.conv2d),
        (tilednn.conv_transpose, tilednn.ConvTranspose, functional.conv_transpose2d),
    ]:
        expected = stock(*doubles(x, weight), groups=groups) * per_channel[0] + per_channel[1]
        assert_near(function(x, weight, bias, groups=groups, scale=scale), expected)
        assert_near(layer(weight, bias, groups=groups, scale=scale)(x), expected)
    rows = values.integers(-99, 99, (8, 7), np.int8)
    expected = functional.linear(*doubles(x, rows)) * doubles(scale)[0]
    assert_near(tilednn.Linear(rows, scale=scale)(x), expected)


CALLS = {
    "conv": lambda x, w, **out: tilednn.conv(x, w, padding=1, **out),
    "conv_transpose": lambda x, w, **out: tilednn.conv_transpose(x, w, padding=1, **out),
    "Conv": lambda x, w, **out: tilednn.Conv(w, padding=1)(x, **out),
    "matmul": lambda x, w, **out: tilednn.matmul(x, x, **out),
    "attention": lambda x, w, **out: tilednn.attention(x, x, x, is_causal=True, **out),
    "pool": lambda x, w, **out: tilednn.pool(x, 3, 1, 1, mode="avg", **out),
    "softmax": lambda x, w, **out: tilednn.softmax(x, 1, **out),
    "batch_norm": lambda x, w, **out: tilednn.batch_norm(x, None, None, training=True, **out),
    "layer_norm": lambda x, w, **out: tilednn.layer_norm(x, x.shape[2:], x[0, 0], **out),
    "rms_norm": lambda x, w, **out: tilednn.rms_norm(x, x.shape[3], **out),
    "group_norm": lambda x, w, **out: tilednn.group_norm(x, 2, w[0, :, 0, 0], **out),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_tensors_in_and_out(name, dtype):
    torch.manual_seed(0)
    x, w = torch.randn(2, 8, 10, 10, dtype=dtype), torch.randn(8, 8, 3, 3, dtype=dtype)
    expected = torch.from_numpy(CALLS[name](x.double().numpy(), w.double().numpy()))
    result = CALLS[name](x, w)
    assert (type(result), result.dtype) == (torch.Tensor, dtype)
    assert_near(result, expected)
    # With a float32 `out`, 16-bit inputs are not rounded again.
    assert_near(CALLS[name](x, w, out=torch.empty(x.shape)), expected)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("overlap", ["same", "shifted", "transposed"])
def test_out_may_overlap_an_input(name, overlap):
    values = np.random.default_rng(0)
    whole = values.standard_normal((3, 16, 40, 40), np.float32)
    x, w = whole[:2], values.standard_normal((16, 16, 3, 3), np.float32)
    expected = CALLS[name](x, w)
    out = {"same": x, "shifted": whole[1:], "transposed": x.swapaxes(2, 3)}[overlap]
    assert_near(CALLS[name](x, w, out=out), *doubles(expected))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_large_arrays_at_odd_addresses(name, dtype, layout):
    def at_odd_address(tensor):
        flat = torch.frombuffer(bytearray(tensor.nbytes + 1), dtype=dtype, offset=1)
        return flat.as_strided(tensor.shape, tensor.stride()).copy_(tensor)

    torch.manual_seed(0)
    x = torch.randn(4, 64, 64, 64, dtype=dtype).contiguous(memory_format=layout)
    w = torch.randn(64, 64, 3, 3, dtype=dtype)
    expected = CALLS[name](x, w)
    result = CALLS[name](at_odd_address(x), at_odd_address(w), out=at_odd_address(expected * 0))
    assert_near(result, expected.double())


@pytest.mark.parametrize("name", sorted(set(CALLS) - {"matmul", "attention"}))
def test_a_channels_last_input_gives_such_a_result(name):
    x, w = np.ones((2, 6, 6, 8), np.float32), np.ones((8, 8, 3, 3), np.float32)
    assert CALLS[name](x.transpose(0, 3, 1, 2), w).transpose(0, 2, 3, 1).flags.c_contiguous
    assert CALLS[name](x.transpose(0, 3, 1, 2).copy(), w).flags.c_contiguous


@pytest.mark.parametrize("algorithm", ["auto", "direct"])
def test_threads_share_a_layer_across_shapes(algorithm):
    p = Problem(1)
    p.dtype = np.float32
    weight = p.values.standard_normal((64, 48, 3, 3), np.float32)
    inputs = [p.array(*p.sizes(1, 1, 2), 48, *p.sizes(2, 1, 30)) for _ in range(16)]
    expected = [functional.conv2d(*doubles(x, weight), padding=1) for x in inputs]
    layer = tilednn.Conv(weight, padding=1, algorithm=algorithm)
    weight[...] = math.nan  # The layer has its own.
    with ThreadPoolExecutor(4) as pool:
        for result, right in zip(pool.map(layer, inputs * 4), expected * 4, strict=True):
            assert_near(result, right)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("is_quantized", [False, True])
def test_layers_can_be_pickled_and_copied(dtype, is_quantized):
    torch.manual_seed(0)
    x, (bias, scale) = torch.randn(2, 8, 8, 8, dtype=dtype), torch.randn(2, 8, dtype=dtype)
    weight = (9 * torch.randn(8, 8, 3, 3)).to(torch.int8 if is_quantized else dtype)
    stride = [2, 1]
    layers = [
        tilednn.Conv(weight, bias, stride, "valid", scale=scale, activation="silu"),
        tilednn.ConvTranspose(weight, None, stride, scale=scale),
        tilednn.Linear(weight[:, :, 0, 0], bias),
    ]
    results = [layer(x) for layer in layers]
    stride[0] = 3  # They have their own.
    pickles = (pickle.dumps(layers, protocol) for protocol in (0, pickle.HIGHEST_PROTOCOL))
    for twins in (layers, copy.deepcopy(layers), *map(pickle.loads, pickles)):
        for twin, expected in zip(twins, results, strict=True):
            assert torch.equal(twin(x), expected)


def test_more_shapes_than_a_thread_keeps_plans_for():
    for size in [*range(1, 1200), 1, 2]:
        assert tilednn.softmax(np.zeros(size, np.float32))[-1] == pytest.approx(1 / size)


def test_no_gradient_is_lost_silently():
    x, weight = torch.ones(2, 2), torch.nn.Parameter(torch.ones(2, 2))
    with pytest.raises(ValueError, match="requires grad"):
        tilednn.matmul(x, weight)
    assert tilednn.Linear(weight)(x).tolist() == [[2, 2], [2, 2]]
    with torch.no_grad():
        assert tilednn.matmul(x, weight).tolist() == [[2, 2], [2, 2]]


def test_autograd_knows_of_a_write_to_out():
    saved, weight = torch.ones(3), torch.ones(3, requires_grad=True)
    with pytest.raises(ValueError, match="requires grad"):
        tilednn.softmax(np.ones(3, np.float32), out=weight)
    loss = saved @ weight
    tilednn.softmax(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert tilednn.softmax(torch.ones(2), out=torch.ones(2)).tolist() == [0.5, 0.5]


def test_a_lazily_negated_tensor_is_refused():
    with pytest.raises(ValueError, match="`input` is a negated view"):
        tilednn.softmax(torch.tensor([1j, 2j]).conj().imag)


@pytest.mark.parametrize("tensor", [torch.ones(3, device="meta"), torch.ones(3).to_sparse()])
def test_a_tensor_with_no_dense_elements_is_refused(tensor):
    with pytest.raises(ValueError, match="`input` does not lend its elements"):
        tilednn.softmax(tensor)


def test_no_tangent_is_lost_silently():
    forward_ad, x = torch.autograd.forward_ad, torch.ones(2)
    with forward_ad.dual_level():
        assert tilednn.softmax(x).tolist() == [0.5, 0.5]
        with pytest.raises(ValueError, match="forward-mode tangent"):
            tilednn.softmax(forward_ad.make_dual(x, x))
