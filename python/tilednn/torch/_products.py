"""Matrix products."""

from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._operator import Operator
from tilednn.torch._types import AMX_IS_FASTER, FLOATS, allows_bf16, cpu_has, multiplies

# Measured: below this many multiply-adds, a product is sooner done by declining it.
SMALLEST_PRODUCT = 16_384
# Measured: with fewer rows, PyTorch's int8 product is faster where it has AVX-512 VNNI.
FEWEST_INTEGER_ROWS = 64

TOO_SMALL = f"fewer than {SMALLEST_PRODUCT:,} multiply-adds"
SCALED = "alpha or beta is not 1"
BAD_CALL = "PyTorch allows no such call"


def _product(
    rank: int,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    activation: Literal["relu", "gelu"] | None = None,
) -> Tensor | str:
    shape = b.shape
    if a.numel() * shape[-1] < SMALLEST_PRODUCT:
        return TOO_SMALL
    # The binding would broadcast.
    if not a.dim() == len(shape) == rank or (rank == 3 and a.shape[0] != shape[0]):
        return BAD_CALL
    bf16 = allows_bf16("matmul", a, b, bias)
    return _native.matmul(a, b, bias, None, activation, bf16, False, None)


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
    if a.numel() * b.shape[1] < SMALLEST_PRODUCT:
        return TOO_SMALL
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
    if a.numel() * weights.shape[0] < SMALLEST_PRODUCT:
        return TOO_SMALL
    return _native.matmul(a, weights, None, scales, None, False, True, None)


def _work(result: Tensor, arguments: tuple[Any, ...]) -> int:
    depth: int = arguments[-1].shape[-2]
    return result.numel() * depth


OPERATORS = [
    Operator("mm", partial(_product, 2), _work),
    Operator("bmm", partial(_product, 3), _work),
    Operator("addmm", _addmm, _work),
    Operator("_addmm_activation", _addmm_activation, _work),
    Operator("_int_mm", _integer_product, _work),
    Operator(
        "_weight_int8pack_mm",
        _weight_only_product,
        lambda result, arguments: result.numel() * arguments[0].shape[1],
    ),
]
