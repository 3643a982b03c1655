"""Turning tileDNN on and off, and PyTorch's modes and settings while it is on."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers

import tilednn.torch
from torch_checks import assert_close, assert_served, run_enabled


@pytest.fixture
def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Conv2d(8, 32, 3, padding=1),
        torch.nn.Tanh(),
        torch.nn.ConvTranspose2d(32, 4, 2, stride=2),
        torch.nn.Flatten(),
        torch.nn.Linear(4 * 16 * 16, 50),
    )


IMAGES = torch.randn(4, 8, 8, 8)


def serves():
    before = tilednn.torch.counters().served_calls
    torch.ones(64, 64) @ torch.ones(64, 64)
    served = tilednn.torch.counters().served_calls > before
    assert served == tilednn.torch.is_enabled()
    return served


def test_repeated_calls_do_not_stack():
    for _ in range(2):
        tilednn.torch.enable()
        tilednn.torch.enable()
        assert serves()
        tilednn.torch.disable()
        assert not serves()
        tilednn.torch.disable()


def test_blocks_nest_and_restore():
    with tilednn.torch.enable():
        with tilednn.torch.enable(convolution="direct"):
            with tilednn.torch.disable():
                assert not serves()
            assert serves()
        assert serves()
    assert not serves()


def test_an_exception_leaves_the_block():
    with pytest.raises(KeyError), tilednn.torch.enable():
        raise KeyError
    assert not serves()


def test_an_unknown_algorithm_is_refused():
    with pytest.raises(ValueError, match="'auto' or 'direct', not 'fast'"):
        tilednn.torch.enable(convolution="fast")
    assert not serves()


def test_changed_weights_are_seen(network):
    with tilednn.torch.enable(), torch.no_grad():
        network(IMAGES)
        for parameter in network.parameters():
            parameter.data.neg_()  # Bumps no version counter.
        result = network(IMAGES)
    assert_close(result, network(IMAGES))


def test_gradients(network):
    images = IMAGES.clone().requires_grad_()
    leaves = [images, *network.parameters()]

    def gradients():
        return torch.autograd.grad(network(images).square().sum(), leaves)

    results, counters = run_enabled(gradients)
    # Tanh, and each layer twice, but the linear layer's gradients apart.
    assert counters.served_calls == 8
    for result, expected in zip(results, gradients(), strict=True):
        assert_close(result, expected)


def test_inference_mode(network):
    with torch.inference_mode():
        assert_served(lambda: network(IMAGES))
        assert run_enabled(lambda: network(IMAGES))[0].is_inference()


def test_the_default_device_does_not_move_results(network):
    with torch.device("meta"):
        result, counters = run_enabled(lambda: network(IMAGES))
    assert counters.served_calls == 4
    assert_close(result, network(IMAGES))


def test_the_thread_count_changes_no_bit():
    layer, images = torch.nn.Conv2d(64, 64, 3), torch.randn(2, 64, 30, 30)
    before = torch.get_num_threads()
    results = []
    for threads in (1, 3, before):
        torch.set_num_threads(threads)
        results.append(run_enabled(lambda: layer(images))[0])
    assert all(torch.equal(result, results[0]) for result in results)


def test_python_threads_share_it(network):
    def run_in_threads():
        with ThreadPoolExecutor(4) as pool:
            return torch.stack(list(pool.map(network, [IMAGES * scale for scale in range(16)])))

    assert assert_served(run_in_threads).served_calls == 16 * 4


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_resnet50_is_served(layout):
    torch.manual_seed(0)
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000))
    model.eval().to(memory_format=layout)
    image = torch.randn(1, 3, 224, 224).contiguous(memory_format=layout)
    with torch.inference_mode():
        result, counters = run_enabled(lambda: model(image).logits)
        assert_close(result, model(image).logits)
    assert counters.served_fraction >= 0.9
    assert counters.served_multiply_adds + counters.declined_multiply_adds == 4_089_184_256


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_a_model_traced_while_enabled_is_whole(network):
    with tilednn.torch.enable():
        traced = torch.jit.trace(network, torch.randn(1, 8, 8, 8))
    assert_close(traced(IMAGES), network(IMAGES))
