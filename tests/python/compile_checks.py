"""Compares a function compiled by tileDNN with the same function in eager PyTorch."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import tilednn.torch
from torch_checks import assert_close, significant_strides

# A partition that the library refuses would pass by falling back.
MARKS = [
    pytest.mark.filterwarnings("error:tileDNN leaves"),
    pytest.mark.usefixtures("plain_cpu", "fresh_compiler"),
]


def compiled(function, **settings):
    return torch.compile(function, backend="tilednn", **{"fullgraph": True} | settings)


def assert_same(ours, stock):
    for result, expected in zip(tree_leaves(ours), tree_leaves(stock), strict=True):
        assert_close(result, expected)
        assert significant_strides(result) == significant_strides(expected)


@torch.no_grad()
def assert_agree(ours, stock, *inputs):
    """Also in what they do to their inputs. Returns the counters of our call."""
    copies = [x.clone() for x in inputs]
    tilednn.torch.reset_counters()
    result = ours(*inputs)
    counters = tilednn.torch.counters()
    assert_same(result, stock(*copies))
    for given, copy in zip(inputs, copies, strict=True):
        assert_close(given, copy)
    assert counters.served_calls > 0, counters
    assert counters.declined_multiply_adds == 0, counters
    return counters
