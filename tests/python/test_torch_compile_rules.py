"""Each rule of the back end's table, on its own."""

import pytest
import torch
import torch.nn.functional as F

from compile_checks import MARKS, assert_agree, assert_same, compiled

pytestmark = MARKS

IMAGE, MATRIX, VECTOR = (2, 6, 9, 8), (5, 8), (8,)
HEADS = (2, 4, 7, 8)
aten, attend = torch.ops.aten, F.scaled_dot_product_attention

# A function, and the shapes of its arguments.
SERVED = {
    "activations": (
        lambda x: [f(x) for f in (F.relu, F.gelu, F.silu, F.mish, F.hardswish, F.hardsigmoid)],
        IMAGE,
    ),
    "functions": (lambda x: [x.tanh(), x.sigmoid(), x.exp(), -x, x**2, x**3], MATRIX),
    "positive": (lambda x: [f(x.abs() + 1) for f in (torch.log, torch.sqrt, torch.rsqrt)], MATRIX),
    "settings": (lambda x: [F.leaky_relu(x, 0.2), F.gelu(x, approximate="tanh"), F.glu(x)], MATRIX),
    "clamps": (lambda x: [F.relu6(x * 9), x.clamp(max=0), x.clamp_min(1), x.clamp(-1, 1)], MATRIX),
    "more gradients": (
        lambda x, g: [
            *(f(g, x) for f in (aten.mish_backward, aten.sigmoid_backward, aten.tanh_backward)),
            aten._softmax_backward_data(g, x.softmax(1), 1, x.dtype),
            aten._log_softmax_backward_data(g, x.log_softmax(-1), -1, x.dtype),
        ],
        *(IMAGE, IMAGE),
    ),
    "binary": (
        lambda a, b: [a + b, b - a, a * b, a / b, a.maximum(b), b.minimum(a)],
        IMAGE,
        VECTOR,
    ),
    "gradients": (
        lambda x, g: [aten.threshold_backward(g, x, 0), aten.gelu_backward(g, x)],
        *(IMAGE, IMAGE),
    ),
    "both broadcast": (lambda a, b: torch.sub(a, b, alpha=3), (5, 1), VECTOR),
    "numbers": (lambda x: [x + 1, 2 - x, x * 0.5, x / 3, 2 / x], MATRIX),
    "rank 0": (lambda a, b: [a * b, b + 1, a.sum((0, 1))], MATRIX, ()),
    "reductions": (lambda x: [x.mean((2, 3), True), x.sum(-1), x.amax((0, 2))], IMAGE),
    "softmax": (lambda x: [x.softmax(1), x.log_softmax(-1)], IMAGE),
    "casts": (lambda x: [x.half(), x.bfloat16().float()], IMAGE),
    "views": (lambda x: x.permute(0, 2, 3, 1).reshape(18, 48).t().unsqueeze(1) + 1, IMAGE),
    "slices": (lambda x: x[:, 1:4, -5:, -1] + x[1, -3:, 2:7, 0], IMAGE),
    "splits": (lambda x: [sum(x.chunk(3, 1)), sum(x.unbind(0)), x.split([2, 7], 2)[1] * 2], IMAGE),
    "expand": (lambda x: (x + 1)[:, None].expand(5, 3, 8).reshape(15, 8).exp(), MATRIX),
    "clone": (lambda x: [x.clone(), x.transpose(1, 3).contiguous()], IMAGE),
    "cat": (lambda a, b: [torch.cat([a, b, a], -2), torch.cat([b, a[:0]])], MATRIX, (2, 8)),
    "pad": (lambda x: F.pad(x, (1, 2, 0, 3), value=7), IMAGE),
    "linear": (lambda x, w, b: [F.linear(x, w, b), F.linear(x, w)], IMAGE, MATRIX, (5,)),
    "vectors": (lambda m, v: [m @ v, v @ m.t(), v @ v, F.linear(v, m)], MATRIX, VECTOR),
    "batches": (lambda a, b: [a @ b, torch.einsum("bhij,hjk->bik", a, b)], IMAGE, (6, 8, 3)),
    "addmm": (lambda a, b: torch.addmm(b, a, a.t()), MATRIX, (5, 5)),
    "conv1d": (lambda x, w: F.conv1d(F.pad(x, (2, 0)), w, groups=6), (2, 6, 9), (6, 1, 3)),
    "conv2d": (lambda x, w, b: F.conv2d(x, w, b, (2, 1), 2, (1, 2), 2), IMAGE, (4, 3, 3, 2), (4,)),
    "padded conv2d": (
        lambda x, w: F.conv2d(F.pad(x, (0, 1, 2, 3)), w, None, 2, 1),
        IMAGE,
        (4, 6, 3, 3),
    ),
    "padded and cast": (
        lambda x, w: F.conv2d(F.pad(x, (1, 0)).bfloat16(), w.bfloat16()),
        *(IMAGE, (4, 6, 3, 3)),
    ),
    "conv3d": (lambda x, w: F.conv3d(x, w, padding=1), (1, 2, 4, 5, 6), (3, 2, 3, 3, 3)),
    "transposed": (lambda x, w: F.conv_transpose2d(x, w, None, 2, 1, 1), IMAGE, (6, 4, 3, 3)),
    "max pool": (
        lambda x: [F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, dilation=2, ceil_mode=True)],
        IMAGE,
    ),
    "average pool": (
        lambda x: [
            F.avg_pool2d(x, 3, 2, 1),
            F.avg_pool2d(x, 3, 1, 1, count_include_pad=False),
            F.avg_pool2d(x, 16, ceil_mode=True),
            F.adaptive_avg_pool2d(x, 1),
        ],
        IMAGE,
    ),
    "resize": (lambda x: [F.interpolate(x, None, 2, m) for m in ("nearest", "bilinear")], IMAGE),
    "batch norm": (
        lambda x, v: [F.batch_norm(x, v, v.exp(), *p) for p in ((), (v, -v))],
        IMAGE,
        (6,),
    ),
    "layer norm": (
        lambda x, v: [F.layer_norm(x, (8,), *p) for p in ((), (v,), (v, -v))],
        IMAGE,
        VECTOR,
    ),
    "group norm": (lambda x, v: [F.group_norm(x, 3, *p) for p in ((), (v, -v))], IMAGE, (6,)),
    "rms norm": (lambda x, v: F.rms_norm(x, (8,), v, 1e-5), IMAGE, VECTOR),
    "attention": (
        lambda q, k: [attend(q, k, k), attend(q, k, k, is_causal=True)],
        HEADS,
        (2, 4, 9, 8),
    ),
    "masked attention": (lambda q, m: attend(q, q, q, m, scale=0.3), HEADS, (2, 1, 7, 7)),
    "grouped attention": (
        lambda q, k, m: [attend(q, k, k, each, enable_gqa=True) for each in (None, m, m[0, 0])],
        *(HEADS, (2, 2, 9, 8), (2, 4, 7, 9)),
    ),
}


@pytest.mark.parametrize("name", SERVED)
def test_served(name, left_to_pytorch):
    function, *shapes = SERVED[name]
    ours, inputs = compiled(function), [torch.randn(shape) for shape in shapes]
    assert_agree(ours, function, *inputs)
    if shapes[0] == IMAGE:
        inputs[0] = inputs[0].contiguous(memory_format=torch.channels_last)
        assert_agree(ours, function, *inputs)
    assert set(left_to_pytorch) <= {"empty"}


@pytest.mark.parametrize("name", SERVED)
def test_served_in_bfloat16(name):
    function, *shapes = SERVED[name]
    assert_agree(compiled(function), function, *(torch.randn(s).bfloat16() for s in shapes))


@pytest.mark.parametrize("name", SERVED)
def test_served_with_symbolic_sizes(name):
    function, *shapes = SERVED[name]
    assert_agree(compiled(function, dynamic=True), function, *map(torch.randn, shapes))


def test_masks(left_to_pytorch):
    def function(x, mask):
        return torch.where(mask, x, x * 2), x.masked_fill(mask, -torch.inf).softmax(-1)

    assert_agree(compiled(function), function, torch.randn(IMAGE), torch.arange(8) % 3 == 0)
    assert not left_to_pytorch


def test_an_operator_with_an_eager_kernel_is_not_taken_apart(left_to_pytorch):
    def function(x, gradient):
        return aten.silu_backward(gradient, x)

    assert_agree(compiled(function), function, *torch.randn(2, *IMAGE))
    assert left_to_pytorch == ["silu_backward"]


def test_a_fully_masked_query_gives_zeros():
    mask = torch.ones(7, 7, dtype=torch.bool).tril(-1)

    def function(x):
        return attend(x, x, x, mask), attend(x[0], x[0], x[0], mask)

    assert_agree(compiled(function), function, torch.randn(HEADS))


def test_special_values_pass_through():
    def function(x):
        return x.relu(), x.clamp(-1, 1), x.maximum(x * 0), x.amax(-1), F.max_pool2d(x, 2), x.tanh()

    x = torch.randn(IMAGE)
    x[0, 0, :3, 0] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    x[1] = -torch.inf
    assert_agree(compiled(function), function, x)


DECLINED = {
    "float64": lambda x: x.double().exp() @ x.double().mT,
    "integers": lambda x: x.long() * 2 + 1,
    "complex": lambda x: torch.view_as_complex(x.view(-1, 2)).conj().imag * 2,
    "empty": lambda x: x[:0].relu() @ x.mT[:1],
    "stepped slice": lambda x: x.exp()[:, ::2] + 1,
    "indices": lambda x: F.max_pool2d(x, 2, return_indices=True),
    "cropping": lambda x: F.pad(x, (-1, 2)),
    "aligned corners": lambda x: F.interpolate(x, None, 2, "bilinear", True),
    "uneven resize": lambda x: F.interpolate(x, (11, 13)),
    "two-axis norm": lambda x: F.layer_norm(x, (9, 8)),
    "overhanging pool": lambda x: F.avg_pool2d(x, 2, ceil_mode=True),
    "data-dependent size": lambda x: x.exp()[x > 0] * 2,
    "a tensor's number": lambda x: x * x.sum().item(),
    "a literal tensor": lambda x: x[..., :2] * torch.tensor([2.0, 3.0]),
    "cond": lambda x: torch.cond(x.sum() > 0, torch.exp, torch.sin, (x,)),
    "jvp": lambda x: torch.func.jvp(torch.tanh, (x,), (x + 1,)),
    "vmap": lambda x: torch.vmap(torch.mm)(x[0], x[1].mT),
}


@pytest.mark.parametrize("name", DECLINED)
def test_the_rest_stays_with_pytorch(name):
    x = torch.randn(IMAGE)
    assert_same(compiled(DECLINED[name])(x), DECLINED[name](x))
