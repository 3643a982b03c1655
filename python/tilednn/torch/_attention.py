"""Scaled dot-product attention. Its gradient stays PyTorch's, and reads our log-sums."""

from typing import Any

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._operator import Operator
from tilednn.torch._products import BAD_CALL
from tilednn.torch._types import AMX_IS_FASTER, FLOATS, multiplies


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0,
    is_causal: bool = False,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor] | str:
    dtype = query.dtype
    if dtype not in FLOATS:
        return f"the type is {dtype}"
    if not multiplies(dtype):
        return AMX_IS_FASTER
    batch, heads, queries, depth = query.shape
    if dropout_p or key.dtype is not dtype or value.dtype is not dtype or depth == 0:
        return BAD_CALL
    if attn_mask is not None and (
        attn_mask.dtype not in (dtype, torch.float32) or attn_mask.dim() not in (2, 4)
    ):
        return BAD_CALL
    result = torch.empty_like(query)
    log_sums = torch.empty_strided(
        (batch, heads, queries), (heads * queries, 1, heads), dtype=torch.float32, device="cpu"
    )
    tensors = query, key, value, attn_mask, result, log_sums
    _native.attend_by_heads(tensors, is_causal, depth**-0.5 if scale is None else scale)
    return result, log_sums


def _work(result: tuple[Tensor, Tensor], arguments: tuple[Any, ...]) -> int:
    keys: int = arguments[1].shape[2]
    return 2 * result[0].numel() * keys


OPERATORS = [Operator("_scaled_dot_product_flash_attention_for_cpu", _attention, _work)]
