"""A call whose signature is known repeats the first one's work. All that matters must be in it."""

import pytest
import torch
from torch.nn import functional as F

import tilednn.torch
from tilednn import _native
from torch_checks import assert_close


def assert_in_turn(*calls):
    """Makes each call twice under one `enable`, and returns the counters."""
    expected = [call() for call in calls]
    tilednn.torch.reset_counters()
    with tilednn.torch.enable():
        for call, stock in zip(calls * 2, expected * 2, strict=True):
            assert_close(call(), stock)
    return tilednn.torch.counters()


def test_python_decides_once(monkeypatch):
    decisions, matmul = [], _native.matmul
    monkeypatch.setattr(_native, "matmul", lambda *given: decisions.append(1) or matmul(*given))
    a, b = torch.randn(2, 5, 5)
    counters = assert_in_turn(lambda: a @ b, lambda: b @ a, lambda: a.double() @ b.double())
    assert len(decisions) == 1
    assert counters == tilednn.torch.Counters(4, 500, 2, 250)


def test_calls_that_differ_in_one_thing():
    a, b = torch.randn(2, 6, 6)
    assert_in_turn(
        *(lambda: a @ a, lambda: a @ b, lambda: a @ b.T, lambda: a[1:] @ b, lambda: a[:5] @ b),
        *(lambda: a.half() @ b.half(), lambda: a.bfloat16() @ b.bfloat16()),
        *(lambda: torch.addmm(a, a, b), lambda: torch.addmm(a, b, b), lambda: torch.addmm(a, b, a)),
        *(lambda: torch.addmm(a, a, b, beta=2), lambda: torch.addmm(a, a, b, alpha=2)),
        *(lambda: F.gelu(a), lambda: F.gelu(a, approximate="tanh")),
        *(lambda: a.softmax(0), lambda: a.softmax(1)),
        *(lambda: F.layer_norm(a, [6], eps=1.0), lambda: F.layer_norm(a, [6], eps=2.0)),
        *(lambda: F.layer_norm(a, [6], b[0]), lambda: F.layer_norm(a, [6], None, b[0])),
    )


def test_a_copy_of_an_argument_is_made_again():
    rows, b = torch.randn(2, 20), torch.randn(6, 6)
    assert_in_turn(*(lambda row=row: row.unfold(0, 6, 1) @ b for row in rows))


def test_values_that_decline_one_call_decline_no_other():
    images = torch.randn(3, 2, 4, 30, 30)
    images[1, 0, 0, 0, 0] = torch.nan
    calls = (lambda x=x: F.max_pool2d(x, 2, return_indices=True)[1] for x in images)
    counters = assert_in_turn(*calls)
    assert (counters.served_calls, counters.declined_calls) == (4, 2)


def test_a_write_leaves_a_lazy_clone_alone():
    x = torch.randn(40)
    with tilednn.torch.enable():
        F.silu(x, inplace=True)
        clone, before = torch._lazy_clone(x), x.tolist()
        F.silu(x, inplace=True)
    assert clone.tolist() == before
    assert_close(x, F.silu(clone))


def test_results_are_pytorchs_own():
    a = torch.randn(4, 4)
    with tilednn.torch.enable():
        first, second = a @ a, a @ a
        with torch.inference_mode():
            assert (a @ a).is_inference()
    assert first.data_ptr() != second.data_ptr()
    assert second.resize_(100).numel() == 100


def test_a_change_of_precision_is_seen(monkeypatch):
    from tilednn.torch import _types

    monkeypatch.setattr(_types, "CPU_FEATURES", {"amx_bf16"})
    a = torch.randn(4, 4)
    tilednn.torch.reset_counters()
    with tilednn.torch.enable():
        a @ a
        monkeypatch.setattr(torch.backends.mkldnn.matmul, "fp32_precision", "bf16")
        a @ a
    assert tilednn.torch.counters() == tilednn.torch.Counters(1, 64, 1, 64)


def test_a_tensor_without_memory_is_refused():
    freed = torch.ones(4)
    freed.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="has no memory"):
        tilednn.softmax(freed)
