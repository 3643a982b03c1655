import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from torch_checks import assert_declined, assert_same_error, assert_served

IMAGES = torch.randn(4, 24, 53, 57) * 3 + 1
WEIGHT = torch.randn(24)


def outputs_gradients_and_buffers(module, source):
    module, source = copy.deepcopy(module), source.clone().requires_grad_()
    module(source * 2)
    result = module(source)
    gradients = torch.autograd.grad(result, [source, *module.parameters()], result.detach().sin())
    return result, gradients, list(module.buffers())


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    "module",
    [
        nn.BatchNorm2d(24),
        nn.BatchNorm2d(24, momentum=None, eps=0.5),
        nn.BatchNorm2d(24, track_running_stats=False),
        nn.GroupNorm(4, 24),
        nn.GroupNorm(24, 24, affine=False),
    ],
    ids=repr,
)
def test_training(module, layout):
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    source = IMAGES.contiguous(memory_format=layout)
    assert_served(lambda: outputs_gradients_and_buffers(module, source))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_running_statistics(layout):
    module = nn.BatchNorm2d(24, eps=0.25).eval()
    for tensor in (*module.parameters(), module.running_mean, module.running_var):
        nn.init.uniform_(tensor)
    source = IMAGES[..., :9].contiguous(memory_format=layout)
    assert_served(lambda: outputs_gradients_and_buffers(module, source))


def test_layer_norm():
    assert_served(lambda: outputs_gradients_and_buffers(nn.LayerNorm(57), IMAGES))
    assert_served(lambda: F.layer_norm(IMAGES, (57,), IMAGES[0, 0, 0, :1].expand(57)))


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.layer_norm(IMAGES, (53, 57)),
        lambda: F.group_norm(IMAGES[:0], 4),
        lambda: F.group_norm(IMAGES.double(), 4),
        lambda: F.batch_norm(IMAGES, WEIGHT, WEIGHT.exp()),
    ],
    ids=["two axes", "empty", "f64", "running statistics"],
)
def test_the_rest_goes_to_pytorch(call):
    assert_declined(call)


@pytest.mark.parametrize(
    "call",
    [
        lambda: F.layer_norm(IMAGES, (56,)),
        lambda: F.layer_norm(IMAGES, (57,), torch.ones(58)),
        lambda: F.group_norm(IMAGES, 5),
        lambda: F.batch_norm(IMAGES, None, None, WEIGHT.double(), training=True),
        lambda: F.batch_norm(IMAGES, WEIGHT.double(), WEIGHT.double(), training=True),
    ],
)
def test_a_bad_call_gets_pytorchs_error(call):
    assert_same_error(call)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("row_strides", [(1, 1), (1, 24), (24, 1), (24, 24)])
def test_the_gradient_of_one_row_gets_pytorchs_format(training, row_strides):
    x, dy = (torch.empty_strided((2, 4, 1, 6), (24, 1, row, 4)).normal_() for row in row_strides)
    vectors = torch.rand(5, 4) + 1
    backward = torch.ops.aten.native_batch_norm_backward
    assert_served(lambda: backward(dy, x, *vectors, training, 1e-5, [True] * 3))
