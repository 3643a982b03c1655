"""Matrix products."""

from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._operator import Operator
from tilednn.torch._types import (
    AMX_IS_FASTER,
    EMPTY,
    FLOATS,
    allows_bf16,
    cpu_has,
    multiplies,
    objection_to_product,
    precision_of,
)

# Measured: with fewer rows, PyTorch's int8 product is faster where it has AVX-512 VNNI.
FEWEST_INTEGER_ROWS = 64

SCALED = "alpha or beta is not 1"
BAD_CALL = "PyTorch allows no such call"


def _product(
    rank: int,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    activation: Literal["relu", "gelu"] | None = None,
) -> Tensor | str:
    if reason := objection_to_product("matmul", a, b, bias):
        return reason
    # The binding would broadcast.
    if not a.dim() == b.dim() == rank or (rank == 3 and a.shape[0] != b.shape[0]):
        return BAD_CALL
    return _native.matmul(a, b, bias, None, activation, allows_bf16("matmul", a), False, None)


def _addmm(bias: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor | str:
    return _product(2, a, b, bias) if beta == alpha == 1 else SCALED


def _addmm_activation(
    bias: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1, use_gelu: bool = False
) -> Tensor | str:
    return _product(2, a, b, bias, "gelu" if use_gelu else "relu") if beta == alpha == 1 else SCALED


def _integer_product(a: Tensor, b: Tensor) -> Tensor | str:
    if a.dtype not in (torch.int8, torch.uint8) or b.dtype is not torch.int8:
        return BAD_CALL
    if not a.dim() == b.dim() == 2:
        return BAD_CALL
    if not (a.numel() and b.numel()):
        return EMPTY
    if not multiplies(torch.int8):
        return AMX_IS_FASTER
    if a.shape[0] < FEWEST_INTEGER_ROWS and cpu_has("avx512_vnni"):
        return f"PyTorch is faster with fewer than {FEWEST_INTEGER_ROWS} rows"
    return _native.matmul(a, b, None, None, None, False, False, None)


def _weight_only_product(a: Tensor, weights: Tensor, scales: Tensor) -> Tensor | str:
    """`weights` has a row for each column of the result. PyTorch's kernel never uses AMX."""
    if a.dtype not in FLOATS or scales.dtype is not a.dtype or weights.dtype is not torch.int8:
        return BAD_CALL
    if not (a.dim() == 2 and a.stride(1) == 1 and weights.is_contiguous()):
        return BAD_CALL
    if not (a.numel() and weights.numel()):
        return EMPTY
    return _native.matmul(a, weights, None, scales, None, False, True, None)


def _work(result: Tensor, arguments: tuple[Any, ...]) -> int:
    depth: int = arguments[-1].shape[-2]
    return result.numel() * depth


_SETTINGS = (precision_of("matmul"),)
OPERATORS = [
    Operator("mm", partial(_product, 2), _work, _SETTINGS),
    Operator("bmm", partial(_product, 3), _work, _SETTINGS),
    Operator("addmm", _addmm, _work, _SETTINGS),
    Operator("_addmm_activation", _addmm_activation, _work, _SETTINGS),
    Operator("_int_mm", _integer_product, _work),
    Operator(
        "_weight_int8pack_mm",
        _weight_only_product,
        lambda result, arguments: result.numel() * arguments[0].shape[1],
    ),
]
