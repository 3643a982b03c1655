"""Programs and settings that the back end must not take at face value."""

import copy
from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

import tilednn.torch
from compile_checks import MARKS, assert_agree, assert_same, compiled

pytestmark = MARKS


class SharedBuffers(nn.Module):
    def __init__(self):
        super().__init__()
        self.whole = nn.Buffer(torch.randn(8, 4))
        self.part = nn.Buffer(self.whole[:4])

    def forward(self, x):
        self.whole.add_(1)
        return x @ (self.part * 2)


def test_a_write_reaches_a_buffer_that_shares_its_memory():
    stock = SharedBuffers()
    ours = compiled(copy.deepcopy(stock))
    for _ in range(2):
        assert_agree(ours, stock, torch.randn(2, 4))


def test_padding_is_a_copy_even_if_inputs_come_to_share_memory():
    def function(x, y):
        padded = F.pad(x, (1, 1, 1, 1))
        y.add_(1)
        return F.conv2d(padded, torch.ones(1, 1, 3, 3))

    ours, x, y = compiled(function), *torch.ones(2, 1, 1, 4, 4)
    ours(x.clone(), y.clone()[0])
    assert_same(ours(x, x[0]), function(y, y[0]))


CORNERS = {
    "a window of padding alone": lambda x: F.max_pool2d(x[None, None, :2, :2] * 2, 2, 1, 1, 3),
    "a matrix as a bias": lambda x: F.linear(x[0].view(5, 1, 1), *x[1:3].view(2, 5, 1)) * 2,
    "interleaved rows": lambda x: (x[:, ::2] + 1).relu(),
    "overlapping windows": lambda x: (x.unfold(1, 3, 1) + 1).relu(),
}


@pytest.mark.parametrize("name", CORNERS)
def test_one_call_is_left_to_pytorch_and_the_rest_served(name):
    x = torch.randn(5, 5)
    tilednn.torch.reset_counters()
    torch.testing.assert_close(compiled(CORNERS[name])(x), CORNERS[name](x))
    assert tilednn.torch.counters().served_calls > 0


def test_a_graph_that_cannot_be_traced_is_still_served():
    def function(x):
        return checkpoint(lambda x: F.dropout(x @ x), x, use_reentrant=False)

    x, gradients = torch.randn(64, 64, requires_grad=True), []
    tilednn.torch.reset_counters()
    for each in (compiled(function), function):
        torch.manual_seed(0)
        gradients.append(torch.autograd.grad(each(x).sum(), x))
    assert_same(*gradients)
    assert tilednn.torch.counters().served_multiply_adds >= 3 * 64**3


@pytest.mark.parametrize(
    ("lazy", "context"),
    [
        (torch._neg_view, nullcontext),
        (lambda x: torch._efficientzerotensor(x.shape), nullcontext),
        (lambda x: forward_ad.make_dual(x, x + 1), forward_ad.dual_level),
    ],
    ids=["negated", "zero", "dual"],
)
def test_a_gradient_whose_memory_is_not_all_of_it(lazy, context):
    def function(x):
        return (x * 2).relu()

    x = torch.randn(4, 6, requires_grad=True)
    results = [each(x) for each in (compiled(function), function)]
    with context():
        gradients = (torch.autograd.grad(y, x, lazy(x.detach()))[0] for y in results)
        assert_same(*([*filter(torch.is_tensor, forward_ad.unpack_dual(g))] for g in gradients))


def test_a_batch_of_gradients():
    x, rows = torch.randn(4, 6, requires_grad=True), torch.randn(3, 4, 6)
    results = (each(x) for each in (compiled(F.gelu), F.gelu))
    assert_same(*(torch.autograd.grad(y, x, rows, is_grads_batched=True) for y in results))


@pytest.mark.parametrize(
    "change",
    [lambda x: x.tanh_(), lambda x: F.silu(x[1:], True), lambda x: F.mish(x, True)],
    ids=["tanh", "silu of a view", "mish"],
)
def test_autograd_learns_of_a_write_to_an_input(change):
    x, weight = torch.randn(4, 6), torch.randn(6, requires_grad=True)
    loss = (x * weight).sum()
    compiled(change)(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inductors_modes_are_taken():
    assert_agree(compiled(F.silu, mode="max-autotune"), F.silu, torch.randn(4))


@pytest.mark.parametrize(
    ("kind", "taps", "sizes"),
    [
        (nn.Conv1d, 3, [900]),
        (nn.Conv2d, 3, [56, 56]),
        (nn.Conv2d, 5, [56, 56]),
        (nn.Conv3d, 3, [12] * 3),
    ],
)
@torch.no_grad()
def test_direct_rules_out_winograd(kind, taps, sizes):
    layer, x = kind(64, 64, taps, padding=1), torch.randn(1, 64, *sizes)
    with tilednn.torch.enable(convolution="direct"):
        assert torch.equal(compiled(layer)(x), layer(x))
