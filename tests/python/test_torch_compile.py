"""What the back end promises of whole programs: effects, weights, shapes, training and threads."""

import copy
import ctypes
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import forward_ad

import check_pretrained
import tilednn.torch
from compile_checks import MARKS, assert_agree, assert_same, compiled
from tilednn import _native
from tilednn.torch._compiler.partition import MOST_PACKED_SHAPES
from tilednn.torch._compiler.program import MOST_COPIES_OF_A_WEIGHT
from torch_checks import assert_close

pytestmark = MARKS


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 32, 3, padding=1), nn.Conv2d(32, 32, 3, padding=1)
        self.norm, self.head = nn.BatchNorm2d(32), nn.Linear(32, 40)
        self.gain = nn.Parameter(torch.rand(40))
        nn.init.uniform_(self.norm.running_var, 0.5, 2)

    def forward(self, images):
        features = F.relu(self.norm(self.first(images)), inplace=True)
        residual = self.second(features)
        residual += features
        return self.head(residual.mean((2, 3))) * self.gain.cos()


def images(batch=2, side=8):
    return torch.randn(batch, 3, side, side)


@pytest.fixture
def network():
    return Network().eval()


def test_the_back_end_needs_no_import(run_python):
    run_python("""
        import sys, torch
        assert "tilednn.torch" not in sys.modules
        with torch.no_grad():
            torch.compile(torch.nn.Linear(4, 5), backend="tilednn")(torch.ones(3, 4))
        ours = sys.modules["tilednn.torch"]
        assert ours.counters().served_multiply_adds == 60 and not ours.is_enabled()
    """)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_network_is_one_partition_packed_once(mode, packings, left_to_pytorch):
    with mode():
        network = Network().eval()
        ours = compiled(network)
        for _ in range(3):
            counters = assert_agree(ours, network, images())
    assert (counters.served_calls, len(packings), left_to_pytorch) == (1, 1, [])
    assert counters.served_multiply_adds == 2 * (64 * 32 * 9 * (3 + 32) + 32 * 40)


def view_sees_write(x):
    y = x + 1
    view = y[0]
    y.relu_()
    return view * 2, y


def write_through_view(x):
    y = x.exp()
    before = y * 2
    y[1:].mul_(3)
    y[0] = 5
    return before, y.t() + 1


def write_to_input(x):
    before = (x @ x.t()).sin().tanh()
    x.add_(1).relu_()
    return before, x * 2


def reshape_in_place(x):
    y = x + 1
    return y * 2, y.t_().unsqueeze_(0).relu_() + 1


def write_after_padding(x):
    padded = F.pad(x[None], (1, 1))
    x.zero_()
    return F.conv1d(padded, torch.ones(2, 4, 3))


def write_to_constant(x):
    total = torch.zeros(4, 6)
    total[0] += x[0]
    return total.exp(), torch.ones(3)


def write_to_out(x):
    y = x.exp()
    torch.mul(x, 2, out=y)
    torch._foreach_add_([x, y], 1)
    return x + y


@pytest.mark.parametrize(
    "function",
    [
        *(view_sees_write, write_through_view, write_to_input, reshape_in_place),
        *(write_after_padding, write_to_constant, write_to_out),
    ],
)
def test_writes_happen_as_in_eager(function):
    ours = compiled(function)
    for _ in range(2):
        assert_agree(ours, function, torch.randn(4, 6))


def test_inputs_may_share_memory():
    def function(a, b):
        a.mul_(2)
        return b + 1

    x, y = torch.ones(6), torch.ones(6)
    assert_same(compiled(function)(x[:4], x[2:]), function(y[:4], y[2:]))


def test_results_alias_as_in_eager():
    def function(x):
        y = x.exp()
        return x.t(), y, y[1], y.clone(), x.clone(), torch.ones(3)

    ours, x = compiled(function), torch.randn(4, 6)
    tensors = [x, *ours(x), *ours(x)]
    memories = [each.untyped_storage().data_ptr() for each in tensors]
    assert list(map(memories.index, memories)) == [0, 0, 2, 2, 4, 5, 6, 0, 8, 8, 10, 11, 12]


def test_random_numbers_are_drawn_in_order():
    def function(x):
        return F.dropout(x.exp().sin().tanh(), 0.5) + torch.rand(4, 6)

    ours, x = compiled(function), torch.randn(4, 6)
    for seed in range(2):
        torch.manual_seed(seed)
        result = ours(x)
        torch.manual_seed(seed)
        assert_same(result, function(x))


def test_running_statistics_move_without_gradients():
    ours, stock = Network(), Network()
    stock.load_state_dict(ours.state_dict())
    assert_agree(compiled(ours), stock, images())
    assert_same(ours.state_dict(), stock.state_dict())


def step(**settings):
    def change(network):
        for weight in network.parameters():
            weight.grad = torch.ones_like(weight)
        torch.optim.Adam(network.parameters(), lr=0.1, **settings).step()

    return change


CHANGES = {
    "load_state_dict": lambda n: n.load_state_dict(Network().state_dict()),
    "assign": lambda n: n.load_state_dict(Network().state_dict(), assign=True),
    "step": step(),
    "foreach step": step(foreach=True),
    "fused step": step(fused=True),
    "one element of data": lambda n: n.second.weight.data[7, 9, 1, 1].add_(50),
    "one element in NumPy": lambda n: n.second.weight.detach().numpy()[7, 9, 1].__iadd__(50),
    "new data": lambda n: setattr(n.head.weight, "data", torch.randn(40, 32)),
    "a buffer": lambda n: n.norm.running_mean.data.add_(1),
    "a folded weight": lambda n: n.gain.data.add_(1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_weights_is_seen_by_every_program(network, change):
    programs = compiled(network), compiled(lambda x: network(x) + 0)
    for _ in range(3):
        for ours in programs * 2:
            assert_agree(ours, network, images())
        CHANGES[change](network)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen_in_memory_that_pytorch_does_not_own(network, change):
    for tensor in (*network.parameters(), *network.buffers()):
        tensor.data = torch.from_numpy(tensor.detach().numpy().copy())
    ours = compiled(network)
    for _ in range(2):
        assert_agree(ours, network, images())
        CHANGES[change](network)


@pytest.mark.parametrize("is_taken_first", [True, False])
def test_a_write_through_an_old_numpy_view_is_seen(network, is_taken_first):
    ours = compiled(network)
    if not is_taken_first:
        assert_agree(ours, network, images())
    array = network.second.weight.detach().numpy()
    for _ in range(3):
        assert_agree(ours, network, images())
        array[7, 9, 1, 1] += 50


@pytest.mark.parametrize("width", [16, 1024])
def test_one_element_of_a_mapped_checkpoint_is_seen(width, tmp_path):
    layer, x = nn.Linear(width, 300), torch.randn(4, width)
    torch.save(layer.state_dict(), tmp_path / "weights")
    with torch.inference_mode():
        layer.load_state_dict(torch.load(tmp_path / "weights", mmap=True), assign=True)
        ours = compiled(layer)
        for row in range(3):
            assert_same(ours(x), layer(x))
            layer.weight.data[row, 7] += 50


def test_watched_weights_can_be_saved_copied_and_shared(network, tmp_path):
    ours = compiled(network)
    assert_agree(ours, network, images())
    torch.save(network.state_dict(), tmp_path / "weights")
    twin = copy.deepcopy(network)
    CHANGES["step"](network)
    assert_same(twin.state_dict(), torch.load(tmp_path / "weights"))
    for _ in range(2):
        assert_agree(ours, network, images())
        network.share_memory()


def test_a_watched_buffer_can_be_resized(network):
    assert_agree(compiled(network), network, images())
    assert network.norm.running_mean.resize_(4096).fill_(1).sum() == 4096


def test_a_watched_storage_can_be_freed_and_filled_again(network):
    ours, weight = compiled(network), network.second.weight
    for _ in range(3):
        assert_agree(ours, network, images())
        weight.untyped_storage().resize_(0)
        weight.untyped_storage().resize_(weight.nbytes)
        nn.init.normal_(weight)


@pytest.mark.parametrize("is_taken_first", [True, False])
@pytest.mark.parametrize("is_frozen", [True, False])
def test_a_write_through_an_old_dlpack_view_is_seen(network, is_frozen, is_taken_first):
    ours, weight = compiled(network.requires_grad_(not is_frozen)), network.second.weight
    if not is_taken_first:
        assert_agree(ours, network, images())
    view = torch.from_dlpack(weight if is_frozen else weight.detach())
    for _ in range(3):
        assert_agree(ours, network, images())
        view[7, 9, 1, 1] += 50


def test_unpacked_weights_may_change_in_any_way(network, packings):
    first = ctypes.c_float.from_address(network.second.weight.data_ptr())
    ours = compiled(network, options={"pack_weights": False})
    for _ in range(2):
        assert_agree(ours, network, images())
        first.value += 50
    assert not packings


def test_an_unknown_option_is_named(network):
    with pytest.raises(RuntimeError, match="only option is 'pack_weights', not 'freezing'"):
        compiled(network, options={"freezing": True})(images())


def test_access_without_a_change_does_not_repack(network, packings):
    ours = compiled(network)
    for _ in range(3):
        assert_agree(ours, network, images())
        network.second.weight.data_ptr()
    assert len(packings) == 1


def test_instances_share_code_but_not_weights(packings):
    networks = [Network().eval() for _ in range(6)]
    with torch._dynamo.config.patch(error_on_recompile=True):
        for network in networks * 2:
            assert_agree(compiled(network), network, images())
    assert len(packings) == 6


@pytest.fixture
def alive(monkeypatch):
    """The graphs with packed weights that have not been freed."""

    class Graph(_native.Graph):
        def __init__(self, inputs, *rest):
            super().__init__(inputs, *rest)
            if any(shape and is_constant for _, shape, _, is_constant in inputs):
                graphs.add(self)

    graphs = weakref.WeakSet()
    monkeypatch.setattr(_native, "Graph", Graph)
    return graphs


def test_many_sets_of_weights_are_neither_all_kept_nor_always_repacked(network, alive, packings):
    ours, heads = compiled(network), [torch.randn(40, 32) for _ in range(12)]
    for head in heads * 2 + heads[:1] * 4:
        network.head.weight.data = head
        assert_agree(ours, network, images())
        assert len(alive) <= MOST_COPIES_OF_A_WEIGHT
    assert len(packings) == MOST_COPIES_OF_A_WEIGHT + 2


def test_what_was_packed_dies_with_its_model(alive):
    first = Network().eval()
    for network in (first, Network().eval()):
        assert_agree(compiled(network), network, images())
    assert len(alive) == 2
    del network
    gc.collect()
    assert len(alive) == 1


def test_new_shapes_need_no_new_trace_and_seldom_repack(network, packings):
    ours = compiled(network, dynamic=True)
    assert_agree(ours, network, images(2, 9))
    with torch._dynamo.config.patch(error_on_recompile=True):
        for side in list(range(10, 18)) * 12:
            assert_agree(ours, network, images(4, side))
    assert MOST_PACKED_SHAPES <= len(packings) <= 2 * MOST_PACKED_SHAPES


def test_a_growing_cache_leaves_the_weights_packed(packings):
    project, finish = nn.Linear(16, 32), nn.Linear(16, 16)

    def decode(token, cache):
        query, key = project(token).view(1, 2, 1, 16).chunk(2, -1)
        cache = torch.cat([cache, key], dim=2)
        return finish(F.scaled_dot_product_attention(query, cache, cache).flatten()), cache

    ours = compiled(decode)
    for length in range(2, 12):
        assert_agree(ours, decode, torch.randn(16), torch.randn(1, 2, length, 8))
    assert len(packings) == 1 + 2  # The first trace has fixed shapes; the second has two parts.


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_training_follows_eager(training, dynamic):
    stock = Network().train(training)
    network = copy.deepcopy(stock)
    ours = compiled(network, dynamic=dynamic)
    for batch in (4, 4, 5) if dynamic else (4, 4):
        x = images(batch)
        for model in (ours, stock):
            model.zero_grad()
            model(x).square().mean().backward()
            torch.optim.SGD(model.parameters(), lr=0.1).step()
        assert_same(network.state_dict(), stock.state_dict())
    counters = tilednn.torch.counters()
    assert counters.served_fraction >= 0.9
    assert counters.served_multiply_adds > 2.5 * 8 * 64 * 32 * 32 * 9


@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad])
@pytest.mark.parametrize("is_traced_inside", [False, True])
def test_tangents_are_carried_on(network, mode, is_traced_inside):
    ours, x, tangent = compiled(network, fullgraph=False), images(), images()
    with mode():
        if not is_traced_inside:
            ours(x)
        with forward_ad.dual_level():
            ours(x)
            dual = forward_ad.make_dual(x, tangent)
            assert_same(*(tuple(forward_ad.unpack_dual(f(dual))) for f in (ours, network)))
    assert_agree(ours, network, x)


def test_a_transformer_layer_trains():
    stock = nn.TransformerEncoderLayer(32, 4, 64, dropout=0, activation="gelu", batch_first=True)
    layer, x, gradient = copy.deepcopy(stock), torch.randn(2, 9, 32), torch.randn(2, 9, 32)
    for model in (compiled(layer), stock):
        model(x).backward(gradient)
    for ours, expected in zip(layer.parameters(), stock.parameters(), strict=True):
        assert_close(ours.grad, expected.grad)
    assert tilednn.torch.counters().served_multiply_adds > 2 * 18 * 32 * 256


@pytest.mark.parametrize(("activation", "norm_first"), [("relu", False), ("gelu", True)])
def test_the_fast_path_of_an_encoder_layer_is_served(activation, norm_first):
    layer = nn.TransformerEncoderLayer(32, 4, 64, 0.1, activation, 1e-3, True, norm_first).eval()
    for weight in layer.parameters():
        nn.init.normal_(weight, std=0.3)
    causal, padding = torch.ones(9, 9).triu(1).bool(), torch.arange(9) > torch.tensor([[8], [5]])

    def function(x):
        return layer(x), layer(x, causal), layer(x, None, padding), layer(x, causal, padding)

    counters = assert_agree(compiled(function), function, torch.randn(2, 9, 32))
    assert counters.served_multiply_adds == 4 * 18 * 32 * (256 + 18)


def test_bfloat16(network, left_to_pytorch):
    def forward(x):
        return network(x).bfloat16()

    inside = torch.autocast("cpu", torch.bfloat16)(forward)
    assert_agree(compiled(inside), inside, images())
    with torch.autocast("cpu", torch.bfloat16):
        assert_agree(compiled(forward), forward, images())
    network.bfloat16()
    assert_agree(compiled(network), network, images().bfloat16())
    assert not left_to_pytorch


def test_other_devices_stay_with_pytorch(network):
    with torch.no_grad():
        assert compiled(network.to("meta"))(images().to("meta")).shape == (2, 40)
    assert tilednn.torch.counters().served_calls == 0


def test_autocast_is_applied_once():
    def function(x):
        with torch.autocast("cpu", enabled=False):
            return torch.baddbmm(x, x, x) + 1

    with torch.autocast("cpu", torch.bfloat16):
        assert_agree(compiled(function), function, torch.randn(2, 4, 4))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.einsum("ij,jk->ik", x, x),
        lambda x: torch.tensordot(x, x, 1),
        lambda x: torch.inner(x, x),
        lambda x: torch.linalg.matrix_power(x, 2),
    ],
)
def test_the_parts_of_a_composite_operator_follow_autocast(function):
    with torch.autocast("cpu", torch.bfloat16):
        assert_agree(compiled(function), function, torch.randn(32, 32))


def test_an_lstm_is_served_where_dynamo_traces_it():
    lstm = nn.LSTM(16, 32, 2).eval()
    with torch._dynamo.config.patch(allow_rnn=True):
        counters = assert_agree(compiled(lstm), lstm, torch.randn(5, 2, 16))
    assert counters.served_multiply_adds == 5 * 2 * 4 * 32 * (16 + 3 * 32)


def test_a_refused_partition_runs_on_pytorch(network, monkeypatch):
    def refuse(*parts):
        raise ValueError("no planner")

    monkeypatch.setattr(_native, "Graph", refuse)
    with pytest.warns(UserWarning, match="to PyTorch: no planner"), torch.no_grad():
        assert_same(compiled(network)(x := images()), network(x))


def test_threads_share_a_compiled_model(network):
    ours = torch.no_grad()(compiled(network, dynamic=True).__call__)
    batches = [images(2, 9 + index % 6) for index in range(48)]
    ours(batches[0])
    with ThreadPoolExecutor(4) as pool, torch.no_grad():
        assert_same(list(pool.map(ours, batches)), list(map(network, batches)))
    assert tilednn.torch.counters().served_calls == 49


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "openai/whisper-tiny"])
def test_a_pretrained_model_agrees(name):
    try:
        task = check_pretrained.TASKS[name](name, check_pretrained.Inputs())
    except OSError:
        pytest.skip("no model hub in reach")
    report, is_well = check_pretrained.compare(task)
    assert is_well, report
