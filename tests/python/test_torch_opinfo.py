"""PyTorch's own samples, good and bad, for each function that reaches an operator of ours."""

from functools import partial

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

from torch_checks import HALVES, assert_matches, assert_same_error

NAMES = {"addmm", "bmm", "matmul", "mm", "softmax", "log_softmax", "tanh", "native_layer_norm"} | {
    f"nn.functional.{name}"
    for name in (
        *(f"conv{form}{axes}d" for form in ("", "_transpose") for axes in (1, 2, 3)),
        *(
            "linear",
            "gelu",
            "silu",
            "mish",
            "max_pool2d",
            "avg_pool2d",
            "batch_norm",
            "layer_norm",
            "group_norm",
        ),
        "scaled_dot_product_attention",
    )
}
NOT_F32_ON_CPU = {"triton_optimized", "with_dtype"}
OPS = [op for op in op_db if op.name in NAMES and op.variant_test_name not in NOT_F32_ON_CPU]
# Gives PyTorch's own absolute tolerance for f32, 1e-5. The gradient of a norm over two values
# cancels to nearly nothing, so there the largest result is no measure of the terms.
LEAST_SCALE = 0.5


def call(op, sample):
    return op(sample.input, *sample.args, **sample.kwargs)


def results_and_gradients(op, sample):
    results = tree_leaves(call(op, sample))
    arguments = tree_leaves((sample.input, sample.args, sample.kwargs))
    leaves = [leaf for leaf in arguments if torch.is_tensor(leaf) and leaf.requires_grad]
    seed = torch.randn(results[0].shape, generator=torch.Generator().manual_seed(0))
    return results, torch.autograd.grad(results[0], leaves, seed, allow_unused=True)


def test_every_name_has_samples():
    assert {op.name for op in OPS} == NAMES


@pytest.mark.usefixtures("plain_cpu")
@pytest.mark.parametrize("dtype", [torch.float32, *HALVES], ids=str)
@pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)
def test_values_strides_and_gradients(op, dtype):
    served = 0
    for sample in op.sample_inputs("cpu", dtype, requires_grad=True):
        for form in (sample, sample.noncontiguous()):
            served += assert_matches(
                partial(results_and_gradients, op, form), LEAST_SCALE
            ).served_calls
    assert served > 0


@pytest.mark.parametrize(
    "op", [op for op in OPS if op.error_inputs_func], ids=lambda op: op.full_name
)
def test_errors(op):
    for error in op.error_inputs("cpu"):
        assert_same_error(partial(call, op, error.sample_input))
