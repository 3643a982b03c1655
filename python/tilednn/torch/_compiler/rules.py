"""The one table that spells ATen operators in the operations of the library's graph API.

A rule takes a call's first result, or each result of a view, and then its arguments. What has no
rule, or is declined, stays with PyTorch.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._sympy.functions import FloatPow, FloorDiv, ToFloat

from tilednn.torch._compiler.values import Call, Size, Value
from tilednn.torch._types import FLOATS, multiplies


class DeclinedError(Exception):
    pass


@dataclass(eq=False)
class Op:
    kind: str
    inputs: tuple["Operand", ...]
    dtype: torch.dtype | None  # None for that of the call's result.
    attributes: dict[str, Any]
    multiply_adds: Size = 0


Operand = Op | Value | float | sympy.Expr


def _require(condition: object) -> None:
    if not condition:
        raise DeclinedError


def _operand(given: Any) -> Operand:
    if isinstance(given, int | float | sympy.Number):
        return float(given)
    _require(
        isinstance(given, Op | sympy.Expr) or (isinstance(given, Value) and given.dtype in FLOATS)
    )
    return given  # type: ignore[no-any-return]


def op(kind: str, *inputs: Any, dtype: torch.dtype | None = None, **attributes: Any) -> Op:
    return Op(kind, tuple(_operand(x) for x in inputs if x is not None), dtype, attributes)


def _product(out: Value, multiply_adds: Size, product: Op) -> Op:
    _require(multiplies(out.dtype))
    product.multiply_adds = multiply_adds
    return product


def _select(condition: Value | Op, chosen: Any, otherwise: Any, dtype: Any = None) -> Op:
    return Op("select", (condition, _operand(chosen), _operand(otherwise)), dtype, {})


def _filled(number: float, shape: Sequence[Size], dtype: torch.dtype) -> Op:
    return op("broadcast", op("type_cast", number, dtype=dtype), dtype=dtype, shape=shape)


def _per_axis(sizes: Sequence[Size], out: Value) -> list[Size]:
    return list(sizes) * (len(out.shape) - 2) if len(sizes) == 1 else list(sizes)


def _function(kind: str, *names: str, **attributes: float) -> Callable[..., Op]:
    """Of one tensor. Its other arguments are the attributes that `names` lists."""

    def rule(out: Value, x: Value, *numbers: Any) -> Op:
        _require(all(isinstance(number, int | float) for number in numbers))
        return op(kind, x, **attributes, **dict(zip(names, map(float, numbers), strict=True)))

    return rule


def _binary(kind: str, out: Value, a: Any, b: Any, alpha: Any = 1) -> Op:
    return op(kind, a, b if alpha == 1 else op("multiply", b, alpha, dtype=torch.float32))


def _clamp(out: Value, x: Value, low: Any, high: Any = None) -> Op:
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    _require(isinstance(low, int | float) and isinstance(high, int | float) and low <= high)
    return op("clamp", x, min=float(low), max=float(high))


def _pow(out: Value, x: Value, exponent: Any) -> Op:
    _require(exponent in (2, 3))
    square = op("square", x, dtype=torch.float32)
    return op("square", x) if exponent == 2 else op("multiply", square, x)


def _to_copy(out: Value, x: Value, *settings: Any) -> Operand:
    _require(not settings[3])  # Pinned memory.
    return _operand(x) if x.dtype is out.dtype else op("type_cast", x)


def _reduction(kind: str, out: Value, x: Value, axes: Any, keep: Any, dtype: Any = None) -> Op:
    _require(x.shape and x.dtype is out.dtype)
    return op(kind, x, axes=list(axes or range(len(x.shape))), keep_dims=bool(keep))


def _softmax(kind: str, out: Value, x: Value, axis: int, dtype: Any, **attributes: str) -> Op:
    _require(x.shape and x.dtype is out.dtype)
    return op(kind, x, axis=axis, **attributes)


def _matmul(out: Value, a: Value, b: Value, bias: Value | None = None, **attributes: bool) -> Op:
    return _product(out, out.elements * a.shape[-1], op("matmul", a, b, bias, **attributes))


def _addmm(out: Value, bias: Value, a: Value, b: Value, beta: Any, alpha: Any) -> Op:
    _require(beta == alpha == 1)
    return _matmul(out, a, b, bias)


def _zero_padding(x: Value) -> tuple[Value, list[Size]]:
    """What `x` pads with zeros in space, and by how much. The graph API pads in its convolution."""
    call, count = x.maker, 2 * (len(x.shape) - 2)
    if call and call.operator is torch.ops.aten.constant_pad_nd.default:
        source, pads, fill = call.all_arguments()
        grows = all(isinstance(pad, int) and pad >= 0 for pad in pads)
        if grows and fill == 0 and len(pads) <= count and not (x.is_written or source.is_written):
            return source, [*pads, *[0] * (count - len(pads))]
    return x, [0] * count


def _convolution(out: Value, x: Value, weights: Value, bias: Value | None, *settings: Any) -> Op:
    stride, padding, dilation, transposed, extra, groups = settings
    stride, padding, dilation, extra = (
        _per_axis(s, out) for s in (stride, padding, dilation, extra)
    )
    make = partial(op, strides=stride, dilations=dilation, groups=groups, data_format="NCX")
    work = (x if transposed else out).elements * math.prod(weights.shape[1:])
    if transposed:
        _require(groups == 1)
        pads = {"pads_begin": padding, "pads_end": padding, "output_padding": extra}
        return _product(
            out, work, make("conv_transpose", x, weights, bias, weights_format="IOX", **pads)
        )
    x, zeros = _zero_padding(x)
    pads = {
        side: [own + more for own, more in zip(padding, zeros[last::-2], strict=True)]
        for side, last in (("pads_begin", -2), ("pads_end", -1))
    }
    return _product(out, work, make("convolution", x, weights, bias, weights_format="OIX", **pads))


def _pad(out: Value, x: Value, pads: list[Size], fill: Any) -> Operand:
    _require(all(isinstance(pad, int) and pad >= 0 for pad in pads))
    result, shape = _operand(x), list(x.shape)
    for axis, before, after in zip(range(len(shape))[::-1], pads[::2], pads[1::2], strict=False):
        if before or after:
            margins = [
                _filled(fill, [*shape[:axis], size, *shape[axis + 1 :]], out.dtype)
                if size
                else None
                for size in (before, after)
            ]
            result = op("concat", margins[0], result, margins[1], axis=axis)
            shape[axis] = out.shape[axis]
    return result


def _pool(kind: str, out: Value, x: Value, kernel: Any, stride: Any, pads: Any, **more: Any) -> Op:
    _require(len(x.shape) == 4)
    kernel, stride, pads = (_per_axis(sizes, out) for sizes in (kernel, stride or kernel, pads))
    window = {"kernel": kernel, "strides": stride, "pads_begin": pads, "pads_end": pads}
    return op(kind, x, data_format="NCX", **(window | more))


def _max_pool(out: Value, x: Value, *settings: Any) -> Op:
    *window, dilation, rounds_up = settings
    pool = _pool("max_pool", out, x, *window, dilations=_per_axis(dilation, out))
    if rounds_up:
        names = "kernel", "strides", "dilations", "pads_begin"
        axes = zip(
            x.shape[2:], out.shape[2:], *map(pool.attributes.__getitem__, names), strict=True
        )
        pool.attributes["pads_end"] = [
            sympy.Max(pad, (count - 1) * stride + (taps - 1) * step + 1 - size - pad)
            for size, count, taps, stride, step, pad in axes
        ]
    return pool


def _average_pool(out: Value, x: Value, *settings: Any) -> Op:
    *window, rounds_up, counts_padding, divisor = settings
    _require(divisor is None)
    pool = _pool("avg_pool", out, x, *window, exclude_pad=not counts_padding)
    if rounds_up:  # A window that overhangs is cut short, which only a lone one can show.
        _require(out.shape[2:] == (1, 1) and not any(window[2]))
        kernel = pool.attributes["kernel"]
        pool.attributes["kernel"] = list(map(sympy.Min, kernel, x.shape[2:]))
    return pool


def _resize(mode: str, out: Value, x: Value, *settings: Any) -> Op:
    """The library's grid is PyTorch's where each size is multiplied by a whole number."""
    *rest, factors = settings
    _require(rest[-1] is not True and all(float(f).is_integer() for f in factors or ()))
    _require(all(to % size == 0 for size, to in zip(x.shape, out.shape, strict=True)))
    return op("interpolate", x, mode=mode, sizes=out.shape[2:], data_format="NCX")


def _affine(channels: Size, weight: Value | None, bias: Value | None) -> list[Value | Op]:
    dtype = (given.dtype if (given := weight or bias) else None) or torch.float32
    return [weight or _filled(1, [channels], dtype), bias or _filled(0, [channels], dtype)]


def _batch_norm(out: Value, x: Value, weight: Any, bias: Any, *rest: Any) -> Op:
    mean, variance, *training, _, epsilon = rest
    _require(not any(training))
    inputs = x, *_affine(x.shape[1], weight, bias), mean, variance
    return op("batch_norm_inference", *inputs, epsilon=epsilon, data_format="NCX")


def _layer_norm(out: Value, x: Value, shape: Any, weight: Any, bias: Any, epsilon: float) -> Op:
    _require(len(shape) == 1)
    return op("layer_norm", x, *_affine(shape[0], weight, bias), epsilon=epsilon, keep_stats=False)


def _group_norm(out: Value, x: Value, weight: Any, bias: Any, *rest: Any) -> Op:
    *_, groups, epsilon = rest
    settings = {"groups": groups, "epsilon": epsilon, "keep_stats": False, "data_format": "NCX"}
    return op("group_norm", x, *_affine(x.shape[1], weight, bias), **settings)


def _attention(out: Value, query: Value, key: Value, value: Value, *settings: Any) -> Op:
    """The pattern that the library runs as one operation."""
    dropout, is_causal, mask, scale = settings
    (batch, heads, rows, depth), (_, groups, keys, _) = query.shape, key.shape
    _require(dropout == 0)

    def grouped(x: Value) -> Value | Op:
        if heads == groups:
            return x
        first, own_heads, *matrix = (1,) * (4 - len(x.shape)) + x.shape
        split = (groups, FloorDiv(heads, groups)) if own_heads == heads else (own_heads, 1)
        return _reshape([first, *split, *matrix], x)

    wide = partial(op, dtype=torch.float32)
    scores = wide("matmul", grouped(query), grouped(key), transpose_b=True)
    scores = wide("multiply", scores, FloatPow(ToFloat(depth), -0.5) if scale is None else scale)
    if mask is not None:
        scores = wide("add", scores, grouped(mask))
    if is_causal:
        indices = (op("gen_index", scores, dtype=torch.int32, axis=axis) for axis in (-2, -1))
        is_seen = op("greater_equal", *indices, dtype=torch.bool)
        scores = _select(is_seen, scores, -math.inf, torch.float32)
    weights = op("softmax", scores, axis=-1, mode="inf_as_zero")
    work = batch * heads * rows * keys * (depth + out.shape[-1])
    result = _product(out, work, op("matmul", weights, grouped(value)))
    return result if heads == groups else _reshape(out.shape, result)


def _concat(out: Value, parts: list[Value], axis: int) -> Operand:
    parts = [part for part in parts if 0 not in part.shape]
    _require(all(part.dtype is out.dtype for part in parts))
    return op("concat", *parts, axis=axis) if len(parts) > 1 else parts[0]


def _reshape(shape: Sequence[Size], x: Any) -> Op:
    return op("static_reshape", x, dtype=x.dtype, shape=shape, special_zero=False)


def _same_elements(out: Value, x: Value, *_: Any) -> Operand:
    return _operand(x) if x.shape == out.shape else _reshape(out.shape, x)


def _permute(out: Value, x: Value, order: Sequence[int]) -> Operand:
    return op("static_transpose", x, order=list(order)) if len(x.shape) > 1 else _operand(x)


def _transpose(out: Value, x: Value, first: int = 0, second: int = -1) -> Operand:
    order = list(range(len(x.shape) or 1))
    order[first], order[second] = order[second], order[first]
    return _permute(out, x, order)


def _slice(x: Value, axis: int, start: Size, length: Size) -> Op:
    origin, sizes = [0] * len(x.shape), list(x.shape)
    start = sympy.sympify(start)
    _require(start.is_negative is not None)
    origin[axis] = sympy.Max(start + sizes[axis], 0) if start.is_negative else start
    sizes[axis] = length
    return op("slice", x, pads_begin=origin, shape=sizes)


def _range(out: Value, x: Value, axis: int, start: Size, end: Size, step: Size) -> Operand:
    _require(step == 1)
    return x if x.shape == out.shape else _slice(x, axis, start or 0, out.shape[axis])


def _split(out: Value, x: Value, sizes: Any, axis: int) -> Op:
    assert out.maker
    before = out.maker.results[: out.maker.results.index(out)]
    return _slice(x, axis, sum(part.shape[axis] for part in before), out.shape[axis])


def _index(out: Value, x: Value, axis: int, index: Size = None) -> Op:
    assert out.maker
    index = out.maker.results.index(out) if index is None else index
    return _reshape(out.shape, _slice(x, axis, index, 1))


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
    "gelu": lambda out, x, form: op("gelu", x, mode="gelu_tanh" if form == "tanh" else "gelu_erf"),
    "clamp clamp_min hardtanh": _clamp,
    "pow.Tensor_Scalar": _pow,
    "add.Tensor add.Scalar": partial(_binary, "add"),
    "sub.Tensor sub.Scalar": partial(_binary, "subtract"),
    "rsub.Scalar": lambda out, a, b, alpha: _binary("subtract", out, b, a, alpha),
    "mul.Tensor mul.Scalar": partial(_binary, "multiply"),
    "div.Tensor div.Scalar": partial(_binary, "divide"),
    "maximum": partial(_binary, "maximum"),
    "minimum": partial(_binary, "minimum"),
    "where.self": lambda out, *inputs: _select(*inputs),
    "masked_fill.Scalar": lambda out, x, mask, fill: _select(mask, fill, x),
    "mean.dim": partial(_reduction, "reduce_mean"),
    "sum.dim_IntList": partial(_reduction, "reduce_sum"),
    "amax": partial(_reduction, "reduce_max"),
    "_softmax": partial(_softmax, "softmax"),
    "_safe_softmax": partial(_softmax, "softmax", mode="inf_as_zero"),
    "_log_softmax": partial(_softmax, "log_softmax"),
    "mm bmm matmul": _matmul,
    "linear": partial(_matmul, transpose_b=True),
    "addmm": _addmm,
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "convolution": _convolution,
    "max_pool2d_with_indices": _max_pool,
    "avg_pool2d": _average_pool,
    "upsample_nearest2d.vec": partial(_resize, "nearest"),
    "upsample_bilinear2d.vec": partial(_resize, "bilinear"),
    "native_batch_norm _native_batch_norm_legit_no_training": _batch_norm,
    "native_layer_norm": _layer_norm,
    "native_group_norm": _group_norm,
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
    return _rule_for(operator) is not None and all(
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
