"""Seeded random cases of each kind of operation in the graph API."""

import random

import numpy as np
from graphs import BF16, BOOLEAN, F16, F32, S4, S8, S32, S64, U4, U8, Case, Input

from graph_abi import HOST_SCALAR

DRAWERS = {}


def draws(kinds):
    def register(function):
        DRAWERS.update(dict.fromkeys(kinds.split(), function))
        return function

    return register


class Draw(random.Random):
    """The first cases are f32, and later ones may have a 16-bit type."""

    def __init__(self, seed):
        super().__init__(seed)
        self.type = F32 if seed < 20 else self.choice([BF16, F16])

    def flip(self):
        return self.random() < 0.5

    def sizes(self, count, low=1, high=5):
        return [self.randint(low, high) for _ in range(count)]

    def shape(self, least_axes=1):
        return self.sizes(self.randint(least_axes, 5))

    def axis(self, shape):
        return self.randrange(-len(shape), len(shape))

    def broadcast(self, shape):
        return [self.choice([1, size, size]) for size in shape[self.randrange(len(shape)) :]]

    def tensor(self, shape, low=-2, high=2, data_type=None):
        values = np.random.default_rng(self.getrandbits(32)).uniform(low, high, shape)
        return Input(values, data_type or self.type)

    def vector(self, shape, low=-2):
        return self.tensor(shape, low, data_type=F32)

    def integers(self, shape, data_type):
        low, high = {S8: (-128, 127), U8: (0, 255), S4: (-8, 7), U4: (0, 15)}.get(data_type, (0, 1))
        return Input(self.tensor(shape, low, high).values.round(), data_type)

    def some(self, **choices):
        """Each attribute is left to its default, or takes one of its choices."""
        return {name: self.choice(of) for name, of in choices.items() if self.random() < 0.7}


def laid_out(attributes, batch, channels, sides):
    is_first = attributes.get("data_format") == "NCX"
    return [batch, channels, *sides] if is_first else [batch, *sides, channels]


def images(draw, least_axes=0):
    """A format, a shape in it, and its channels."""
    attributes, channels = draw.some(data_format=["NCX", "NXC"]), draw.choice([2, 4, 6])
    sides = draw.sizes(draw.randint(least_axes, 3), 2)
    return attributes, laid_out(attributes, draw.randint(2, 3), channels, sides), channels


@draws("""abs clamp elu exp gelu hard_sigmoid hard_swish leaky_relu log mish pow reciprocal relu
    round sigmoid softplus sqrt square tanh reorder abs_backward clamp_backward elu_backward
    gelu_backward hard_sigmoid_backward hard_swish_backward mish_backward relu_backward
    sigmoid_backward softplus_backward sqrt_backward tanh_backward""")
def eltwise(draw, kind):
    name, shape, alpha = kind.removesuffix("_backward"), draw.shape(), draw.uniform(0.1, 2)
    attributes = {
        "clamp": {"min": -alpha, "max": 0.5},
        "elu": {"alpha": alpha},
        "gelu": draw.some(mode=["gelu_erf", "gelu_tanh"]),
        "hard_sigmoid": {"alpha": alpha, "beta": 0.4},
        "leaky_relu": {"alpha": alpha},
        "pow": {"beta": draw.choice([2, 3, 0.5, -1.3])},
        "softplus": draw.some(beta=[2, -1, 0.5]),
    }.get(name, {})
    inputs = [draw.tensor(shape, 0.1 if name in {"log", "sqrt", "pow"} else -4, 4)]
    if name != kind:
        inputs.append(draw.tensor(shape))
        if name in {"clamp", "elu", "relu", "sigmoid", "sqrt", "tanh"}:
            attributes |= draw.some(use_dst=[True, False])
    return Case(inputs, attributes)


@draws("add subtract multiply divide maximum minimum squared_difference greater_equal select")
def binary(draw, kind):
    shape, attributes = draw.shape(), draw.some(auto_broadcast=["numpy", "numpy", "none"])
    is_exact = attributes.get("auto_broadcast") == "none"
    shapes = [shape, shape if is_exact else draw.broadcast(shape)]
    draw.shuffle(shapes)
    inputs = [draw.tensor(of) for of in shapes]
    if kind == "select":
        inputs.insert(0, draw.integers(shape if is_exact else draw.broadcast(shape), BOOLEAN))
    return Case(inputs, attributes, [BOOLEAN if kind == "greater_equal" else draw.type])


@draws("bias_add bias_add_backward prelu prelu_backward")
def per_channel(draw, kind):
    attributes, shape, channels = images(draw)
    src, other = draw.tensor(shape), [channels]
    if "prelu" in kind and draw.flip():
        other = [draw.choice([1, size]) for size in shape]
    elif kind == "prelu" and draw.flip():
        other, attributes["per_channel_broadcast"] = shape[-1:], False
    if kind == "prelu_backward":
        return Case([src, draw.tensor(other), draw.tensor(shape)], attributes, [draw.type] * 2)
    return Case([src] if "backward" in kind else [src, draw.tensor(other)], attributes)


@draws("dropout")
def dropout(draw, _):
    numbers = [(draw.getrandbits(31), S64), (draw.randint(1, 999), S64), (draw.random(), F32)]
    scalars = [Input(np.array(value), data_type, HOST_SCALAR) for value, data_type in numbers]
    return Case([draw.tensor(draw.shape()), *scalars], {}, [draw.type, U8][: draw.randint(1, 2)])


@draws("static_reshape static_transpose type_cast gen_index concat")
def movement(draw, kind):
    shape = draw.shape()
    src, axis = draw.tensor(shape), draw.axis(shape)
    if kind == "static_reshape":
        keeps = draw.flip()
        to = [0, -1, 1] if keeps else [shape[-1], -1]
        return Case([src], {"shape": to, "special_zero": keeps})
    if kind == "static_transpose":
        order = draw.sample(range(len(shape)), len(shape))
        return Case([src], {"order": [index - draw.flip() * len(shape) for index in order]})
    if kind == "type_cast":
        return Case([src], {}, [draw.choice([BF16, F16]) if draw.type == F32 else F32])
    if kind == "gen_index":
        return Case([src], {"axis": axis}, [S32])
    inputs = [src]
    for shape[axis] in draw.sizes(draw.randint(1, 3)):
        inputs.append(draw.tensor(shape))
    return Case(inputs, {"axis": axis})


@draws("quantize dequantize dynamic_quantize dynamic_dequantize")
def quantization(draw, kind):
    shape, integer = draw.shape(2), draw.choice([S8, U8])
    attributes = draw.some(qtype=["per_tensor", "per_channel"], axis=[draw.axis(shape)])
    is_per_channel = attributes.get("qtype") == "per_channel"
    factors = [shape[attributes.get("axis", 1)] if is_per_channel else 1]
    if kind == "dynamic_dequantize" and draw.flip():
        integer, factors = draw.choice([S8, U8, S4, U4]), [draw.randint(2, 4), 6]
        shape, attributes = [32 * factors[0], factors[1]], {"qtype": "per_group"}
        attributes["group_shape"] = [32, 1]
    is_decoded = "dequantize" in kind
    inputs = [draw.integers(shape, integer) if is_decoded else draw.vector(shape)]
    scales, points = draw.tensor(factors, 0.01, 0.1, F32), draw.tensor(factors, 0, 7, S32)
    if "dynamic" in kind:
        inputs += [scales, points][: draw.randint(1, 2)]
    else:
        attributes |= {"scales": scales.values, "zps": points.values.astype(int) * draw.flip()}
    return Case(inputs, attributes, [F32 if is_decoded else integer])


@draws("matmul")
def matmul(draw, _):
    (rows, depth, columns), batch = draw.sizes(3, 2, 9), draw.sizes(2)
    attributes = draw.some(transpose_a=[True, False], transpose_b=[True, False])

    def factor(matrix, name):
        if draw.random() < 0.2:
            return [depth]
        return draw.broadcast(batch) * draw.flip() + matrix[:: -1 if attributes.get(name) else 1]

    shapes = [factor([rows, depth], "transpose_a"), factor([depth, columns], "transpose_b")]
    if min(map(len, shapes)) > 1 and draw.flip():
        shapes.append(draw.broadcast([rows, columns]))
    return Case([draw.tensor(shape) for shape in shapes], attributes)


def window(draw, is_dilated):
    """Its attributes, and the sides of the kernel, of the large image and of the small one."""
    axes = draw.randint(1, 3)
    attributes = draw.some(
        data_format=["NCX", "NXC"], auto_pad=["None", "None", "VALID", "SAME_UPPER", "SAME_LOWER"]
    )
    kernel, strides = np.array(draw.sizes(axes, 2, 3)), np.array(draw.sizes(axes, 1, 2))
    before, after = draw.sizes(axes, 0, 1), draw.sizes(axes, 0, 1)
    dilations, large = np.array(draw.sizes(axes, 1, 1 + is_dilated)), draw.sizes(axes, 5, 8)
    attributes |= {"strides": strides, "pads_begin": before, "pads_end": after}
    attributes |= {"dilations": dilations} if is_dilated else {}
    span = (kernel - 1) * dilations + 1
    padding = {"None": np.add(before, after), "VALID": 0}.get(
        attributes.get("auto_pad", "None"), span - 1
    )
    small = (large - span + padding) // strides + 1
    return (
        attributes,
        kernel.tolist(),
        large,
        small.tolist(),
        (small - 1) * strides + span - padding,
    )


@draws("""convolution convolution_backward_data convolution_backward_weights conv_transpose
    conv_transpose_backward_data conv_transpose_backward_weights""")
def convolution(draw, kind):
    attributes, kernel, large, small, reached = window(draw, is_dilated=True)
    is_transposed = "transpose" in kind
    formats = ["IOX", "XOI"] if is_transposed else ["OIX", "XIO"]
    attributes |= draw.some(groups=[1, 2, 3], weights_format=formats)
    groups, (batch, outer, inner) = attributes.get("groups", 1), draw.sizes(3, 1, 3)
    if is_transposed:
        is_same = "SAME" in attributes.get("auto_pad", "")
        large = (small * attributes["strides"] if is_same else reached).tolist()
    is_in_order = attributes.get("weights_format") == formats[0]
    weights = [groups * outer, inner, *kernel] if is_in_order else [*kernel, inner, groups * outer]
    large = laid_out(attributes, batch, groups * inner, large)
    small = laid_out(attributes, batch, groups * outer, small)
    src, dst = (small, large) if is_transposed else (large, small)
    if kind.endswith("weights"):
        shapes, attributes["weights_shape"] = [src, dst], weights
    elif kind.endswith("data"):
        shapes = [dst, weights]
        attributes |= {} if is_transposed else {"dst_shape": src}
    else:
        shapes = [src, weights, [groups * (inner if is_transposed else outer)]][: 2 + draw.flip()]
        if is_transposed:
            attributes |= draw.some(output_padding=[attributes["strides"] - 1])
    return Case([draw.tensor(shape) for shape in shapes], attributes)


@draws("max_pool max_pool_backward avg_pool avg_pool_backward")
def pooling(draw, kind):
    attributes, kernel, large, small, _ = window(draw, is_dilated="max" in kind and draw.flip())
    attributes |= {"kernel": kernel} | ({"exclude_pad": draw.flip()} if "avg" in kind else {})
    src, dst = (draw.tensor(laid_out(attributes, 2, 3, sides)) for sides in (large, small))
    if kind == "avg_pool_backward":
        return Case([dst], attributes | {"src_shape": src.values.shape})
    if kind == "max_pool_backward":
        return Case([src, dst], attributes)
    return Case([src], attributes | draw.some(rounding_type=["floor", "ceil"]))


@draws("interpolate interpolate_backward")
def interpolation(draw, kind):
    attributes, axes = draw.some(data_format=["NCX", "NXC"]), draw.randint(1, 3)
    attributes["mode"] = draw.choice(["nearest", ["linear", "bilinear", "trilinear"][axes - 1]])
    sides, scales = draw.sizes(axes, 2), [draw.choice([0.5, 1.5, 2]) for _ in range(axes)]
    sizes = [int(size) for size in np.multiply(sides, scales)]
    attributes |= {"sizes": sizes} if draw.flip() else {"scales": scales}
    inputs = [draw.tensor(laid_out(attributes, 2, 3, of)) for of in (sides, sizes)]
    return Case(inputs[: 1 + ("backward" in kind)], attributes)


@draws("reduce_l1 reduce_l2 reduce_max reduce_mean reduce_min reduce_prod reduce_sum")
def reduction(draw, _):
    shape = draw.sizes(draw.randint(1, 4), 2, 3)
    axes = draw.sample(range(len(shape)), draw.randint(1, len(shape)))
    attributes = {"axes": [axis - draw.flip() * len(shape) for axis in axes]}
    return Case([draw.tensor(shape)], attributes | draw.some(keep_dims=[True, False]))


@draws("softmax softmax_backward log_softmax log_softmax_backward")
def softmax(draw, kind):
    shape = draw.shape(2)
    attributes, types = draw.some(axis=[draw.axis(shape)]), [draw.type]
    if kind == "softmax":
        attributes |= draw.some(mode=["none", "inf_as_zero"])
        types += [F32] * draw.flip()
    return Case([draw.tensor(shape) for _ in range(1 + ("backward" in kind))], attributes, types)


@draws("batch_norm_inference batch_norm_forward_training batch_norm_backward group_norm")
def image_normalization(draw, kind):
    attributes, shape, channels = images(draw, least_axes=1)
    src, attributes["epsilon"] = draw.tensor(shape), draw.choice([1e-5, 0.1])
    scale, shift, mean, variance = (draw.vector([channels], 0.1) for _ in range(4))
    if kind == "batch_norm_inference":
        return Case([src, scale, shift, mean, variance], attributes)
    if kind == "batch_norm_backward":
        inputs = [src, draw.tensor(shape), mean, variance, scale]
        return Case(inputs, attributes, [draw.type, F32, F32])
    if kind == "group_norm":
        return with_options(draw, [src, scale, shift], attributes | {"groups": draw.randint(1, 2)})
    inputs = [src, mean, variance] + [scale, shift] * draw.flip()
    return Case(inputs, attributes | draw.some(momentum=[0.1, 0.9]), [draw.type] + [F32] * 4)


def with_options(draw, inputs, attributes):
    attributes |= draw.some(use_affine=[True, False], keep_stats=[True, False])
    types = [draw.type] + [F32, F32] * attributes.get("keep_stats", True)
    return Case(inputs if attributes.get("use_affine", True) else inputs[:1], attributes, types)


@draws("layer_norm layer_norm_backward rms_norm")
def row_normalization(draw, kind):
    shape = [*draw.sizes(draw.randint(1, 3)), draw.randint(4, 20)]
    attributes = draw.some(epsilon=[0.1], begin_norm_axis=[-1, len(shape) - 1])
    src, scale, shift = draw.tensor(shape), draw.vector(shape[-1:]), draw.vector(shape[-1:])
    if kind == "rms_norm":
        return Case([src] + [scale] * draw.flip(), attributes)
    if kind == "layer_norm":
        return with_options(draw, [src, scale, shift], attributes)
    inputs = [src, draw.tensor(shape), draw.vector(shape[:-1]), draw.vector(shape[:-1], 0.1)]
    if draw.flip():
        return Case(inputs, attributes | {"use_affine": False})
    return Case([*inputs, scale, shift], attributes, [draw.type, F32, F32])
