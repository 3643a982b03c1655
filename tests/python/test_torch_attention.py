import random
from functools import partial

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as attention

from torch_checks import HALVES, assert_declined, assert_same_error, assert_served

pytestmark = pytest.mark.usefixtures("plain_cpu")
FLASH = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu


def random_call(seed, dtype=torch.float32):
    """The query, key and value, and the options."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    batch, groups, sharing = rng.randint(1, 2), rng.randint(1, 3), rng.choice([1, 1, 4])
    queries, keys = rng.choice([1, 3, 50, 131]), rng.choice([1, 50, 300, 1100])
    depth = rng.choice([7, 40, 64])

    def heads(count, rows):
        packed = torch.randn(batch, rows, 2, count, depth).to(dtype)[:, :, 1].transpose(1, 2)
        return packed.contiguous() if rng.random() < 0.5 else packed

    options = {"enable_gqa": sharing > 1, "scale": rng.choice([None, 0.3])}
    shape = rng.choice([(queries, keys), (batch, 1, 1, keys), (1, groups * sharing, queries, keys)])
    options |= rng.choice(
        [
            {},
            {"is_causal": True},
            {"attn_mask": torch.randn(shape).to(dtype)},
            {"attn_mask": torch.rand(shape) < 0.6},
        ]
    )
    return [heads(groups * sharing, queries), heads(groups, keys), heads(groups, keys)], options


@pytest.mark.parametrize("dtype", [torch.float32, *HALVES], ids=str)
@pytest.mark.parametrize("seed", range(25))
def test_values_and_strides(seed, dtype):
    tensors, options = random_call(seed, dtype)
    counters = assert_served(partial(attention, *tensors, **options))
    assert counters.served_multiply_adds == 2 * tensors[0].numel() * tensors[1].shape[2]


@pytest.mark.parametrize("seed", range(25))
def test_gradients(seed):
    tensors, options = random_call(seed)
    tensors = [tensor.requires_grad_() for tensor in tensors]
    gradient = torch.randn(tensors[0].shape)
    # With one key the gradients of the query and the key cancel to nothing.
    assert_served(
        lambda: torch.autograd.grad(attention(*tensors, **options), tensors, gradient),
        least_scale=4,
    )


QUERY, KEY = torch.randn(2, 4, 20, 8), torch.randn(2, 4, 30, 8)


def test_a_query_that_sees_nothing_gives_zeros():
    mask = torch.randn(20, 30).index_fill(0, torch.tensor([3]), -torch.inf)
    assert_served(lambda: FLASH(QUERY, KEY, KEY, attn_mask=mask))


def test_doubles_stay_with_pytorch():
    assert_declined(lambda: attention(QUERY.double(), KEY.double(), KEY.double()))


@pytest.mark.parametrize(
    "call",
    [
        lambda: FLASH(QUERY, KEY, KEY, 0.1),
        lambda: FLASH(QUERY[0], KEY[0], KEY[0]),
        lambda: FLASH(QUERY, KEY, KEY[..., :4]),
        lambda: FLASH(QUERY, KEY.half(), KEY),
        lambda: FLASH(QUERY, KEY, KEY, attn_mask=torch.zeros(4, 20, 30)),
        lambda: FLASH(QUERY, KEY, KEY, attn_mask=torch.zeros(20, 30, dtype=torch.bool)),
    ],
)
def test_errors(call):
    assert_same_error(call)
