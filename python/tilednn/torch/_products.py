"""Matrix products."""

from functools import partial
from typing import Any, Literal

from torch import Tensor

from tilednn import _native
from tilednn.torch._operator import Operator, computes_in_f32

# Measured: below this many multiply-adds, a product is sooner done by declining it.
SMALLEST_PRODUCT = 16_384


def _product(
    rank: int,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    activation: Literal["", "relu", "gelu"] = "",
) -> Tensor | None:
    if a.numel() * b.shape[-1] < SMALLEST_PRODUCT or a.dim() != rank:
        return None
    if not computes_in_f32(a, "matmul"):
        return None
    return _native.matmul(a, b, bias, activation, a.new_empty_strided)


def _addmm(bias: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor | None:
    return _product(2, a, b, bias) if beta == alpha == 1 else None


def _addmm_activation(
    bias: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1, use_gelu: bool = False
) -> Tensor | None:
    return _product(2, a, b, bias, "gelu" if use_gelu else "relu") if beta == alpha == 1 else None


def _work(result: Tensor, arguments: tuple[Any, ...]) -> int:
    depth: int = arguments[-1].shape[-2]
    return result.numel() * depth


OPERATORS = [
    Operator("mm", partial(_product, 2), _work),
    Operator("bmm", partial(_product, 3), _work),
    Operator("addmm", _addmm, _work),
    Operator("_addmm_activation", _addmm_activation, _work),
]
