"""PyTorch's own samples of operators, through all of the back end but Dynamo, which is slow."""

from types import SimpleNamespace

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import tilednn.torch
from compile_checks import MARKS
from tilednn.torch._compiler.program import Program
from tilednn.torch._compiler.rules import keeps_whole
from tilednn.torch._compiler.trace import trace
from torch_checks import assert_close

pytestmark = MARKS

TENSOR_OPERATORS = """
    abs add addmm amax bmm cat clamp_min clone constant_pad_nd div einsum exp log log_softmax
    masked_fill matmul maximum mean minimum mm mul neg reciprocal rsqrt rsub sigmoid softmax sqrt
    sub sum tanh where"""
LAYERS = """
    avg_pool1d avg_pool2d batch_norm conv1d conv2d conv3d conv_transpose1d conv_transpose2d gelu
    glu group_norm hardsigmoid hardswish hardtanh instance_norm layer_norm leaky_relu linear
    max_pool2d mish relu relu6 scaled_dot_product_attention silu"""
VIEWS = "chunk expand permute reshape select split squeeze t transpose unbind unsqueeze"
NAMES = {
    *TENSOR_OPERATORS.split(),
    *VIEWS.split(),
    *(f"nn.functional.{name}" for name in LAYERS.split()),
}
OPERATORS = [op for op in op_db if op.name in NAMES and op.variant_test_name != "with_dtype"]
MOST_SAMPLES = 24


def run_both(operator, sample, is_constant):
    leaves, tree = tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]

    def forward(*given):
        given = iter(given)
        filled = [next(given) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
        first, arguments, options = tree_unflatten(filled, tree)
        return [x * 2 for x in tree_leaves(operator.op(first, *arguments, **options))]

    expected = forward(*(x.clone() for x in tensors))
    fakes = list(map(FakeTensorMode().from_tensor, tensors))
    graph = trace(SimpleNamespace(forward=forward), fakes, keeps_whole)
    return Program(graph, range(1, len(tensors)) if is_constant else ()).run(tensors), expected


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda op: op.formatted_name)
@torch.no_grad()
def test_samples_agree(operator):
    samples = list(operator.sample_inputs("cpu", torch.float32))
    for index, sample in enumerate(samples[:: len(samples) // MOST_SAMPLES + 1]):
        if sample.kwargs.get("dropout_p"):
            continue
        for each in (sample, sample.noncontiguous()):
            for result, expected in zip(*run_both(operator, each, index % 2), strict=True):
                assert_close(result, expected, least_scale=1)
    assert tilednn.torch.counters().served_calls > 0
