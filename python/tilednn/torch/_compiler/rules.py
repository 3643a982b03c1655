"""The one table that spells ATen operators in the operations of the library's graph API.

A rule takes a call's first result, or each result of a view, and then its arguments. What has no
rule, or is declined, stays with PyTorch.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._ops import OpOverload

from tilednn.torch._compiler import layers
from tilednn.torch._compiler.eager import has_eager_kernel
from tilednn.torch._compiler.ops import (
    DeclinedError,
    Op,
    Operand,
    filled,
    op,
    operand_of,
    require,
    reshape,
    select,
)
from tilednn.torch._compiler.values import Call, Size, Value
from tilednn.torch._types import FLOATS


def _function(kind: str, *names: str, **attributes: float) -> Callable[..., Op]:
    """Of one tensor. Its other arguments are the attributes that `names` lists."""

    def rule(out: Value, x: Value, *numbers: Any) -> Op:
        require(all(isinstance(number, int | float) for number in numbers))
        return op(kind, x, **attributes, **dict(zip(names, map(float, numbers), strict=True)))

    return rule


def _binary(kind: str, out: Value, a: Any, b: Any, alpha: Any = 1) -> Op:
    return op(kind, a, b if alpha == 1 else op("multiply", b, alpha, dtype=torch.float32))


def _clamp(out: Value, x: Value, low: Any, high: Any = None) -> Op:
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    require(isinstance(low, int | float) and isinstance(high, int | float) and low <= high)
    return op("clamp", x, min=float(low), max=float(high))


def _gelu(kind: str, out: Value, *arguments: Any) -> Op:
    *inputs, form = arguments
    require(all(x.shape == out.shape for x in inputs))
    return op(kind, *inputs, mode="gelu_tanh" if form == "tanh" else "gelu_erf")


def _gradient(kind: str, out: Value, *inputs: Value, **attributes: int) -> Op:
    require(out.shape and all((x.shape, x.dtype) == (out.shape, out.dtype) for x in inputs))
    return op(f"{kind}_backward", *inputs, **attributes)


def _relu_gradient(out: Value, gradient: Value, x: Value, threshold: Any) -> Op:
    require(threshold == 0)
    return _gradient("relu", out, x, gradient)


def _pow(out: Value, x: Value, exponent: Any) -> Op:
    require(exponent in (2, 3))
    square = op("square", x, dtype=torch.float32)
    return op("square", x) if exponent == 2 else op("multiply", square, x)


def _to_copy(out: Value, x: Value, *settings: Any) -> Operand:
    require(not settings[3])  # Pinned memory.
    return operand_of(x) if x.dtype is out.dtype else op("type_cast", x)


def _reduction(kind: str, out: Value, x: Value, axes: Any, keep: Any, dtype: Any = None) -> Op:
    require(x.shape and x.dtype is out.dtype)
    return op(kind, x, axes=list(axes or range(len(x.shape))), keep_dims=bool(keep))


def _softmax(kind: str, out: Value, x: Value, axis: int, dtype: Any, **attributes: str) -> Op:
    require(x.shape and x.dtype is out.dtype)
    return op(kind, x, axis=axis, **attributes)


def _pad(out: Value, x: Value, pads: list[Size], fill: Any) -> Operand:
    require(all(isinstance(pad, int) and pad >= 0 for pad in pads))
    result, shape = operand_of(x), list(x.shape)
    for axis, before, after in zip(range(len(shape))[::-1], pads[::2], pads[1::2], strict=False):
        if before or after:
            margins = [
                filled(fill, [*shape[:axis], size, *shape[axis + 1 :]], out.dtype) if size else None
                for size in (before, after)
            ]
            result = op("concat", margins[0], result, margins[1], axis=axis)
            shape[axis] = out.shape[axis]
    return result


def _concat(out: Value, parts: list[Value], axis: int) -> Operand:
    parts = [part for part in parts if 0 not in part.shape]
    require(all(part.dtype is out.dtype for part in parts))
    return op("concat", *parts, axis=axis) if len(parts) > 1 else parts[0]


def _same_elements(out: Value, x: Value, *_: Any) -> Operand:
    return operand_of(x) if x.shape == out.shape else reshape(out.shape, x)


def _permute(out: Value, x: Value, order: Sequence[int]) -> Operand:
    return op("static_transpose", x, order=list(order)) if len(x.shape) > 1 else operand_of(x)


def _transpose(out: Value, x: Value, first: int = 0, second: int = -1) -> Operand:
    order = list(range(len(x.shape) or 1))
    order[first], order[second] = order[second], order[first]
    return _permute(out, x, order)


def _slice(x: Value, axis: int, start: Size, length: Size) -> Op:
    origin, sizes = [0] * len(x.shape), list(x.shape)
    start = sympy.sympify(start)
    require(start.is_negative is not None)
    origin[axis] = sympy.Max(start + sizes[axis], 0) if start.is_negative else start
    sizes[axis] = length
    return op("slice", x, pads_begin=origin, shape=sizes)


def _range(out: Value, x: Value, axis: int, start: Size, end: Size, step: Size) -> Operand:
    require(step == 1)
    return x if x.shape == out.shape else _slice(x, axis, start or 0, out.shape[axis])


def _split(out: Value, x: Value, sizes: Any, axis: int) -> Op:
    assert out.maker
    before = out.maker.results[: out.maker.results.index(out)]
    return _slice(x, axis, sum(part.shape[axis] for part in before), out.shape[axis])


def _index(out: Value, x: Value, axis: int, index: Size = None) -> Op:
    assert out.maker
    index = out.maker.results.index(out) if index is None else index
    return reshape(out.shape, _slice(x, axis, index, 1))


# An operator's name stands for its default overload, and for its in-place form too.
_TABLE: dict[str, Callable[..., Operand]] = {
    "view _unsafe_view unsqueeze squeeze squeeze.dim squeeze.dims": _same_elements,
    "alias detach clone": _same_elements,
    "permute": _permute,
    "t transpose.int": _transpose,
    "expand": lambda out, x, *_: x if x.shape == out.shape else op("broadcast", x, shape=out.shape),
    "slice.Tensor": _range,
    "split.Tensor split_with_sizes": _split,
    "select.int unbind.int": _index,
    "cat": _concat,
    "constant_pad_nd": _pad,
    "_to_copy": _to_copy,
    **{name: _function(name) for name in ("abs", "exp", "log", "mish", "reciprocal", "relu")},
    **{name: _function(name) for name in ("sigmoid", "sqrt", "tanh")},
    "hardswish": _function("hard_swish"),
    "hardsigmoid": _function("hard_sigmoid", alpha=1 / 6, beta=1 / 2),
    "leaky_relu": _function("leaky_relu", "alpha"),
    "rsqrt": lambda out, x: op("reciprocal", op("sqrt", x, dtype=torch.float32)),
    "neg": lambda out, x: op("multiply", x, -1),
    "silu": lambda out, x: op("multiply", x, op("sigmoid", x, dtype=torch.float32)),
    "gelu": partial(_gelu, "gelu"),
    "gelu_backward": lambda out, gradient, x, form: _gelu("gelu_backward", out, x, gradient, form),
    "threshold_backward": _relu_gradient,
    "mish_backward": lambda out, gradient, x: _gradient("mish", out, x, gradient),
    "sigmoid_backward": lambda out, gradient, y: _gradient("sigmoid", out, y, gradient),
    "tanh_backward": lambda out, gradient, y: _gradient("tanh", out, y, gradient),
    "_softmax_backward_data": lambda out, gradient, y, axis, _: _gradient(
        "softmax", out, gradient, y, axis=axis
    ),
    "_log_softmax_backward_data": lambda out, gradient, y, axis, _: _gradient(
        "log_softmax", out, gradient, y, axis=axis
    ),
    "clamp clamp_min hardtanh": _clamp,
    "pow.Tensor_Scalar": _pow,
    "add.Tensor add.Scalar": partial(_binary, "add"),
    "sub.Tensor sub.Scalar": partial(_binary, "subtract"),
    "rsub.Scalar": lambda out, a, b, alpha: _binary("subtract", out, b, a, alpha),
    "mul.Tensor mul.Scalar": partial(_binary, "multiply"),
    "div.Tensor div.Scalar": partial(_binary, "divide"),
    "maximum": partial(_binary, "maximum"),
    "minimum": partial(_binary, "minimum"),
    "where.self": lambda out, *inputs: select(*inputs),
    "masked_fill.Scalar": lambda out, x, mask, fill: select(mask, fill, x),
    "mean.dim": partial(_reduction, "reduce_mean"),
    "sum.dim_IntList": partial(_reduction, "reduce_sum"),
    "amax": partial(_reduction, "reduce_max"),
    "_softmax": partial(_softmax, "softmax"),
    "_safe_softmax": partial(_softmax, "softmax", mode="inf_as_zero"),
    "_log_softmax": partial(_softmax, "log_softmax"),
    "mm bmm matmul": layers.matmul,
    "linear": layers.linear,
    "addmm": layers.addmm,
    "_scaled_dot_product_flash_attention_for_cpu": layers.attention,
    "convolution": layers.convolution,
    "max_pool2d_with_indices": layers.max_pool,
    "avg_pool2d": layers.average_pool,
    "upsample_nearest2d.vec": partial(layers.resize, "nearest"),
    "upsample_bilinear2d.vec": partial(layers.resize, "bilinear"),
    "native_batch_norm _native_batch_norm_legit_no_training": layers.batch_norm,
    "native_layer_norm": layers.layer_norm,
    "native_group_norm": layers.group_norm,
    "glu": lambda out, x, axis: op(
        "multiply",
        _slice(x, axis, 0, out.shape[axis]),
        op("sigmoid", _slice(x, axis, out.shape[axis], out.shape[axis]), dtype=torch.float32),
    ),
}
_RULES = {name: rule for names, rule in _TABLE.items() for name in names.split()}


def _rule_for(operator: OpOverload) -> Callable[..., Operand] | None:
    name, _, overload = operator.__name__.partition(".")
    name = name.removesuffix("_") + ("" if overload == "default" else f".{overload}")
    return _RULES.get(name) if operator.namespace == "aten" else None


def keeps_whole(operator: OpOverload, arguments: list[Any]) -> bool:
    """Whether a composite operator is better served as it is than in pieces."""
    is_served = _rule_for(operator) is not None or has_eager_kernel(operator)
    return is_served and all(
        x.is_cpu and x.dtype in FLOATS for x in arguments if isinstance(x, Tensor)
    )


def translate(call: Call, out: Value) -> Operand | None:
    """How the library computes `out`, one of the call's results, or None if it does not."""
    rule = _rule_for(call.operator)
    if rule is None or not out.is_plain or out.dtype not in FLOATS or len(out.shape) > 8:
        return None
    if not all(x.is_plain or (rule is _concat and 0 in x.shape) for x in call.reads):
        return None
    try:
        return rule(out, *call.all_arguments())
    except DeclinedError:
        return None
