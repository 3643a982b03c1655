"""Compares a function compiled by tileDNN with the same function in eager PyTorch."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import tilednn.torch
from tilednn.torch._compiler import partition, program
from torch_checks import assert_close, significant_strides

# A partition that the library refuses would pass by falling back.
pytestmark = [
    pytest.mark.filterwarnings("error:tileDNN leaves"),
    pytest.mark.usefixtures("plain_cpu", "fresh_compiler"),
]


@pytest.fixture
def fresh_compiler():
    torch.compiler.reset()
    torch.manual_seed(0)
    tilednn.torch.reset_counters()


@pytest.fixture
def left_to_pytorch(monkeypatch):
    """The names of the operators, views aside, that have run outside partitions."""
    names, run_call = [], program.run_call

    def recording(call, environment, is_folded=False):
        if not (call.is_view or is_folded):
            names.append(call.operator.overloadpacket.__name__)
        run_call(call, environment, is_folded)

    monkeypatch.setattr(program, "run_call", recording)
    return names


@pytest.fixture
def packings(monkeypatch):
    """Grows by one whenever a partition is compiled with constant weights."""
    graphs, build = [], partition._build
    monkeypatch.setattr(partition, "_build", lambda *parts: graphs.append(parts) or build(*parts))
    return graphs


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
