"""The rules for products, windows, norms and attention. `rules` says what a rule is."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import sympy
import torch
from torch.utils._sympy.functions import FloatPow, FloorDiv, ToFloat

from tilednn.torch import _switch
from tilednn.torch._compiler.ops import (
    Op,
    filled,
    op,
    require,
    reshape,
    select,
)
from tilednn.torch._compiler.values import Size, Value
from tilednn.torch._types import FLOATS, multiplies


def _product(out: Value, multiply_adds: Size, product: Op) -> Op:
    require(multiplies(out.dtype))
    product.multiply_adds = multiply_adds
    return product


def _per_axis(sizes: Sequence[Size], out: Value) -> list[Size]:
    return list(sizes) * (len(out.shape) - 2) if len(sizes) == 1 else list(sizes)


def matmul(out: Value, a: Value, b: Value, bias: Value | None = None, **attributes: bool) -> Op:
    return _product(out, out.elements * a.shape[-1], op("matmul", a, b, bias, **attributes))


def linear(out: Value, x: Value, weights: Value, bias: Value | None) -> Op:
    require(bias is None or len(bias.shape) <= 1)  # PyTorch adds a matrix after folding the batch.
    return matmul(out, x, weights, bias, transpose_b=True)


def addmm(out: Value, bias: Value, a: Value, b: Value, beta: Any, alpha: Any) -> Op:
    require(beta == alpha == 1)
    return matmul(out, a, b, bias)


def _zero_padding(x: Value) -> tuple[Value | Op, list[Size]]:
    """What `x` pads with zeros in space, and by how much. The graph API pads in its convolution."""
    call, count = x.maker, 2 * (len(x.shape) - 2)
    if call and call.operator is torch.ops.aten._to_copy.default and not x.is_written:  # Autocast.
        source, pads = _zero_padding(call.arguments[0])
        if any(pads) and source.dtype in FLOATS and call.arguments[0].is_plain:
            return op("type_cast", source, dtype=x.dtype), pads
    if call and call.operator is torch.ops.aten.constant_pad_nd.default:
        source, pads, fill = call.all_arguments()
        grows = all(isinstance(pad, int) and pad >= 0 for pad in pads)
        if grows and fill == 0 and len(pads) <= count and not (x.is_written or source.is_written):
            return source, [*pads, *[0] * (count - len(pads))]
    return x, [0] * count


def convolution(out: Value, x: Value, weights: Value, bias: Value | None, *settings: Any) -> Op:
    stride, padding, dilation, transposed, extra, groups = settings
    stride, padding, dilation, extra = (
        _per_axis(s, out) for s in (stride, padding, dilation, extra)
    )
    make = partial(op, strides=stride, dilations=dilation, groups=groups, data_format="NCX")
    work = (x if transposed else out).elements * math.prod(weights.shape[1:])
    if transposed:
        require(groups == 1)
        pads = {"pads_begin": padding, "pads_end": padding, "output_padding": extra}
        return _product(
            out, work, make("conv_transpose", x, weights, bias, weights_format="IOX", **pads)
        )
    may_use_winograd = weights.shape[1] != 1 and math.prod(weights.shape[2:]) != 1
    require(not may_use_winograd or _switch.algorithm != "direct")
    source, zeros = _zero_padding(x)
    pads = {
        side: [own + more for own, more in zip(padding, zeros[last::-2], strict=True)]
        for side, last in (("pads_begin", -2), ("pads_end", -1))
    }
    return _product(
        out, work, make("convolution", source, weights, bias, weights_format="OIX", **pads)
    )


def _pool(kind: str, out: Value, x: Value, kernel: Any, stride: Any, pads: Any, **more: Any) -> Op:
    require(len(x.shape) == 4)
    kernel, stride, pads = (_per_axis(sizes, out) for sizes in (kernel, stride or kernel, pads))
    window = {"kernel": kernel, "strides": stride, "pads_begin": pads, "pads_end": pads}
    return op(kind, x, data_format="NCX", **(window | more))


def max_pool(out: Value, x: Value, *settings: Any) -> Op:
    *window, dilation, rounds_up = settings
    pool = _pool("max_pool", out, x, *window, dilations=_per_axis(dilation, out))
    # Where taps step over the whole image, the library's maximum is not minus infinity.
    spacing = zip(x.shape[2:], _per_axis(dilation, out), _per_axis(window[2], out), strict=True)
    require(
        all(not pad or step == 1 or sympy.Min(size, step) == step for size, step, pad in spacing)
    )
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


def average_pool(out: Value, x: Value, *settings: Any) -> Op:
    *window, rounds_up, counts_padding, divisor = settings
    require(divisor is None)
    pool = _pool("avg_pool", out, x, *window, exclude_pad=not counts_padding)
    if rounds_up:  # A window that overhangs is cut short, which only a lone one can show.
        require(out.shape[2:] == (1, 1) and not any(window[2]))
        kernel = pool.attributes["kernel"]
        pool.attributes["kernel"] = list(map(sympy.Min, kernel, x.shape[2:]))
    return pool


def resize(mode: str, out: Value, x: Value, *settings: Any) -> Op:
    """The library's grid is PyTorch's where each size is multiplied by a whole number."""
    *rest, factors = settings
    require(rest[-1] is not True and all(float(f).is_integer() for f in factors or ()))
    require(all(to % size == 0 for size, to in zip(x.shape, out.shape, strict=True)))
    return op("interpolate", x, mode=mode, sizes=out.shape[2:], data_format="NCX")


def _affine(channels: Size, weight: Value | None, bias: Value | None) -> list[Value | Op]:
    dtype = (given.dtype if (given := weight or bias) else None) or torch.float32
    return [weight or filled(1, [channels], dtype), bias or filled(0, [channels], dtype)]


def batch_norm(out: Value, x: Value, weight: Any, bias: Any, *rest: Any) -> Op:
    mean, variance, *training, _, epsilon = rest
    require(not any(training))
    inputs = x, *_affine(x.shape[1], weight, bias), mean, variance
    return op("batch_norm_inference", *inputs, epsilon=epsilon, data_format="NCX")


def layer_norm(out: Value, x: Value, shape: Any, weight: Any, bias: Any, epsilon: float) -> Op:
    require(len(shape) == 1)
    return op("layer_norm", x, *_affine(shape[0], weight, bias), epsilon=epsilon, keep_stats=False)


def group_norm(out: Value, x: Value, weight: Any, bias: Any, *rest: Any) -> Op:
    *_, groups, epsilon = rest
    settings = {"groups": groups, "epsilon": epsilon, "keep_stats": False, "data_format": "NCX"}
    return op("group_norm", x, *_affine(x.shape[1], weight, bias), **settings)


def attention(out: Value, query: Value, key: Value, value: Value, *settings: Any) -> Op:
    """The pattern that the library runs as one operation."""
    dropout, is_causal, mask, scale = settings
    (batch, heads, rows, depth), (_, groups, keys, _) = query.shape, key.shape
    require(dropout == 0)

    def grouped(x: Value) -> Value | Op:
        if heads == groups:
            return x
        first, own_heads, *matrix = (1,) * (4 - len(x.shape)) + x.shape
        split = (groups, FloorDiv(heads, groups)) if own_heads == heads else (own_heads, 1)
        return reshape([first, *split, *matrix], x)

    wide = partial(op, dtype=torch.float32)
    scores = wide("matmul", grouped(query), grouped(key), transpose_b=True)
    scores = wide("multiply", scores, FloatPow(ToFloat(depth), -0.5) if scale is None else scale)
    if mask is not None:
        scores = wide("add", scores, grouped(mask))
    if is_causal:
        indices = (op("gen_index", scores, dtype=torch.int32, axis=axis) for axis in (-2, -1))
        is_seen = op("greater_equal", *indices, dtype=torch.bool)
        scores = select(is_seen, scores, -math.inf, torch.float32)
    weights = op("softmax", scores, axis=-1, mode="inf_as_zero")
    work = batch * heads * rows * keys * (depth + out.shape[-1])
    result = _product(out, work, op("matmul", weights, grouped(value)))
    return result if heads == groups else reshape(out.shape, result)
