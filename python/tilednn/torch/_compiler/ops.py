"""Operations of the library's graph API, as rules spell them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy
import torch

from tilednn.torch._compiler.values import Size, Value
from tilednn.torch._types import FLOATS


class DeclinedError(Exception):
    pass


@dataclass(eq=False)
class Op:
    kind: str
    inputs: tuple["Operand", ...]
    dtype: torch.dtype | None  # None for that of the call's result.
    attributes: dict[str, Any]
    multiply_adds: Size = 0


Operand: TypeAlias = Op | Value | float | sympy.Expr


def require(condition: object) -> None:
    if not condition:
        raise DeclinedError


def operand_of(given: Any) -> Operand:
    if isinstance(given, int | float | sympy.Number):
        return float(given)
    require(
        isinstance(given, Op | sympy.Expr) or (isinstance(given, Value) and given.dtype in FLOATS)
    )
    return given


def op(kind: str, *inputs: Any, dtype: Any = None, **attributes: Any) -> Op:
    return Op(kind, tuple(operand_of(x) for x in inputs if x is not None), dtype, attributes)


def select(condition: Value | Op, chosen: Any, otherwise: Any, dtype: Any = None) -> Op:
    require(condition.dtype is torch.bool)
    return Op("select", (condition, operand_of(chosen), operand_of(otherwise)), dtype, {})


def filled(number: float, shape: Sequence[Size], dtype: torch.dtype) -> Op:
    return op("broadcast", op("type_cast", number, dtype=dtype), dtype=dtype, shape=shape)


def reshape(shape: Sequence[Size], x: Any) -> Op:
    return op("static_reshape", x, dtype=x.dtype, shape=shape, special_zero=False)
