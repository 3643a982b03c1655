"""How operators are taken apart, where PyTorch's way does not suit or it has none."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.nn import functional

aten = torch.ops.aten


def _dropout(x: Tensor, share: float, training: bool) -> Any:
    """In inference PyTorch's decomposition copies, and its kernel does not."""
    return aten.dropout.default.decompose(x, share, training) if training else x


def _encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    """The fast path of `nn.TransformerEncoderLayer`, which is one operator."""
    projection, output, (uses_gelu, norms_first, epsilon) = rest[:2], rest[2:4], rest[4:7]
    norms, widen, narrow = (rest[7:9], rest[9:11]), rest[11:13], rest[13:15]
    mask, mask_kind = (*rest[15:], None, None)[:2]
    if mask is not None:
        is_per_key = mask_kind == 1
        mask = (mask[:, None, None] if is_per_key else mask) == 0

    def attend(x: Tensor) -> Tensor:
        parts = torch.unflatten(functional.linear(x, *projection), -1, (3, heads, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4).unbind()
        result = functional.scaled_dot_product_attention(query, key, value, mask)
        return functional.linear(result.transpose(1, 2).flatten(2), *output)

    def feed_forward(x: Tensor) -> Tensor:
        wide = functional.linear(x, *widen)
        return functional.linear(functional.gelu(wide) if uses_gelu else wide.relu(), *narrow)

    for block, (weight, bias) in zip((attend, feed_forward), norms, strict=True):
        settings = (width,), weight, bias, epsilon
        if norms_first:
            x = x + block(functional.layer_norm(x, *settings))
        else:
            x = functional.layer_norm(x + block(x), *settings)
    return x.contiguous()


_OURS: dict[OpOverload, Callable[..., Any]] = {
    aten.dropout.default: _dropout,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}


def decomposition_of(operator: OpOverload) -> Callable[..., Any]:
    """It returns `NotImplemented` if the operator has no parts."""
    return _OURS.get(operator, operator.decompose)
