import random

import pytest
import torch
from torch.nn import functional as F

from torch_checks import (
    assert_declined,
    assert_matches,
    assert_same_error,
    assert_served,
    random_tensor,
)


def random_sizes(rng):
    """Rows, depth and columns: one of them may be tiny, but the product is worth serving."""
    sizes = [rng.randint(1, 40), rng.randint(200, 300), rng.randint(200, 300)]
    return rng.sample(sizes, 3)


@pytest.mark.parametrize("seed", range(25))
def test_mm_and_bmm(seed):
    rng = random.Random(seed)
    rows, depth, columns = random_sizes(rng)
    batch = rng.randint(1, 4)
    a, b = random_tensor(rng, batch, rows, depth), random_tensor(rng, batch, depth, columns)
    assert_served(lambda: torch.mm(a[0], b[0]))
    counters = assert_served(lambda: torch.bmm(a, b))
    assert counters.served_multiply_adds == batch * rows * depth * columns


@pytest.mark.parametrize("seed", range(25))
def test_addmm(seed):
    rng = random.Random(seed)
    rows, depth, columns = random_sizes(rng)
    a, b = random_tensor(rng, rows, depth), random_tensor(rng, depth, columns)
    for shape in [(), (1,), (columns,), (1, columns), (rows, 1), (rows, columns)]:
        bias = random_tensor(rng, *shape)
        assert_served(lambda bias=bias: torch.addmm(bias, a, b))


A, B, BIAS = torch.randn(48, 64), torch.randn(64, 80), torch.randn(80)


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.linear(A.view(4, 12, 64), B.T, BIAS),
        lambda: F.linear(A.view(4, 12, 64).transpose(0, 1), B.T, BIAS),
        lambda: torch.einsum("ik,kj->ij", A, B),
        lambda: torch.addmm(BIAS, A, B, beta=1.0, alpha=1.0),
        lambda: torch._addmm_activation(BIAS, A, B),
        lambda: torch._addmm_activation(BIAS, A / 8, B, use_gelu=True),
        lambda: torch._neg_view(A) @ B,
        lambda: torch.addmm(torch._neg_view(BIAS), A, torch._neg_view(B)),
    ],
    ids=["linear", "strided", "einsum", "unit scales", "relu", "gelu", "negated", "negated bias"],
)
def test_other_forms_are_served(call):
    assert_served(call)


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.ones(1).expand(48, 64) @ B,
        lambda: A[:1].expand(48, -1) @ B[:, :1].expand(-1, 80),
        lambda: torch.addmm(BIAS.expand(48, -1), A, B),
        lambda: torch.bmm(A.view(4, 12, 64), B.expand(4, -1, -1)),
        lambda: A.flatten()[:111].unfold(0, 64, 1) @ B,
    ],
    ids=["scalar", "row and column", "bias", "batch", "overlapping"],
)
def test_expanded_tensors(call):
    assert_matches(call)


@pytest.mark.parametrize(
    "call",
    [
        lambda: A.double() @ B.double(),
        lambda: A.char() @ B.char(),
        lambda: A.long() @ B.long(),
        lambda: (A * 1j).conj() @ (B * 1j),
        lambda: torch.addmm(BIAS, A, B, alpha=2),
        lambda: torch.addmm(BIAS * torch.nan, A, B, beta=0),
        lambda: A[:0] @ B,
        lambda: torch.addmm(BIAS, A[:, :0], B[:0]),
    ],
    ids=["f64", "int8", "int64", "conjugate", "alpha", "beta", "no rows", "no depth"],
)
def test_the_rest_goes_to_pytorch(call):
    assert_declined(call)


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.mm(A, A),
        lambda: torch.mm(A, B[:1]),
        lambda: torch.mm(A, B.double()),
        lambda: torch.mm(A, B.bfloat16()),
        lambda: torch.addmm(BIAS, A.half(), B.half()),
        lambda: torch.mm(A, BIAS[0]),
        lambda: torch.mm(A[None], B[None]),
        lambda: torch.bmm(A, B),
        lambda: torch.bmm(A.view(4, 12, 64), B[None]),
        lambda: torch.addmm(BIAS[:40], A, B),
        lambda: torch.addmm(BIAS.double(), A, B),
        lambda: torch.addmm(BIAS[None, None], A, B),
        lambda: torch.addmm(torch.ones(2, 80), A, B),
    ],
)
def test_a_bad_call_gets_pytorchs_error(call):
    assert_same_error(call)
