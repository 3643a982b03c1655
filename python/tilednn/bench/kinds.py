"""One reader per kind of operation: from a record to the C call that creates it."""

import re
from collections.abc import Callable
from dataclasses import replace
from math import log2, prod

from .attributes import read_attributes
from .constants import BIAS, DST, SRC, WEIGHTS
from .problem import Attributes, Dims, NotReplayed, Operand, Problem, Slot, Step, masked
from .record import Record, read_number

# The call, and the number of floating-point operations where that says something.
Reading = tuple[Step, int]
GEMM = "sgemm"


def _weights(record: Record, dims: Dims, terms: int) -> Operand:
    """Scaled by a power of two that keeps sums near 1, where no activation is flat or infinite."""
    return replace(
        record.operand("wei", WEIGHTS, dims), magnitude=2.0 ** -round(log2(max(terms, 1)) / 2)
    )


def _bias(record: Record, dims: Dims) -> Operand | None:
    return record.operand("bia", BIAS, dims) if record.described("bia") else None


def _window(record: Record, wide: Dims, narrow: Dims) -> tuple[Dims, Dims, Dims, Dims]:
    """Strides, dilations and paddings. The right one is not logged: it is the most even fit."""
    strides, left = record.spatial("s", 1), record.spatial("p", -max(wide, default=0))
    dilations = record.spatial("d") if "dw" in record.sizes else (0,) * len(wide)
    right = []
    for i, o, k, s, d, p in zip(
        wide, narrow, record.spatial("k", 1), strides, dilations, left, strict=True
    ):
        least = (o - 1) * s + (k - 1) * (d + 1) + 1 - i - p
        right.append(min(max(p, least), least + s - 1))
    return strides, dilations, left, tuple(right)


def _convolution(record: Record) -> Reading:
    batch, inputs, outputs = record.size("mb"), record.size("ic"), record.size("oc")
    groups = (record.size("g", 1),) if "g" in record.sizes else ()
    kernel, image, result = record.spatial("k", 1), record.spatial("i"), record.spatial("o")
    wide, narrow = (result, image) if record.kind == "deconvolution" else (image, result)
    terms = inputs // prod(groups) * prod(kernel)
    operands = (
        record.operand("src", SRC, (batch, inputs, *image)),
        _weights(
            record, (*groups, outputs // prod(groups), inputs // prod(groups), *kernel), terms
        ),
        _bias(record, (outputs,)),
        record.operand("dst", DST, (batch, outputs, *result)),
    )
    arguments = (
        Slot.ENGINE,
        record.forward,
        record.algorithm,
        *operands,
        *_window(record, wide, narrow),
    )
    return Step(
        f"{record.kind}_forward_primitive_desc_create", arguments
    ), 2 * batch * outputs * prod(narrow) * terms


def _inner_product(record: Record) -> Reading:
    batch, outputs, features = (
        record.size("mb"),
        record.size("oc"),
        (record.size("ic"), *record.spatial("i")),
    )
    operands = (
        record.operand("src", SRC, (batch, *features)),
        _weights(record, (outputs, *features), prod(features)),
        _bias(record, (outputs,)),
        record.operand("dst", DST, (batch, outputs)),
    )
    return Step(
        "inner_product_forward_primitive_desc_create", (Slot.ENGINE, record.forward, *operands)
    ), 2 * batch * outputs * prod(features)


def _broadcast(a: Dims, b: Dims) -> Dims:
    return tuple(y if x == 1 else x for x, y in zip(a, b, strict=True))


def _product(record: Record) -> tuple[Operand, Operand, Operand, int]:
    a, b = record.shapes(2)
    if len(a) < 2 or a[-1] != b[-2]:
        raise NotReplayed(f"the matrices '{record.shape}' cannot be multiplied")
    c = (*_broadcast(a[:-2], b[:-2]), a[-2], b[-1])
    return (
        record.operand("src", SRC, a),
        _weights(record, b, a[-1]),
        record.operand("dst", DST, c),
        2 * prod(c) * a[-1],
    )


def _matmul(record: Record) -> Reading:
    src, weights, dst, flops = _product(record)
    src_text, _, weights_text = record.option("runtime_dims_masks", "0:0").partition(":")
    src_mask, weights_mask = (
        read_number(int, src_text, "the mask"),
        read_number(int, weights_text, "the mask"),
    )
    rows, columns = 1 << len(dst.dims) - 2, 1 << len(dst.dims) - 1
    dst_mask = src_mask & ~columns | weights_mask & ~rows
    bias = None
    for descriptor in record.described("bia"):
        mask = int(descriptor["mask"] or columns)
        bias = replace(
            record.operand("bia", BIAS, masked(dst.dims, mask)), runtime_mask=dst_mask & mask
        )
    src, weights = replace(src, runtime_mask=src_mask), replace(weights, runtime_mask=weights_mask)
    return Step(
        "matmul_primitive_desc_create",
        (Slot.ENGINE, src, weights, bias, replace(dst, runtime_mask=dst_mask)),
    ), flops


def _gemm(record: Record) -> Reading:
    """Not a primitive: its step is the whole call, with operands in place of pointers."""
    a, b, c, flops = _product(record)
    if any(matrix.type != "f32" or matrix.tag not in ("ab", "ba") for matrix in (a, b, c)):
        raise NotReplayed("of the GEMM functions, tilednn-bench replays only dnnl_sgemm")

    def with_leading(matrix: Operand, name: str) -> tuple[Operand, int]:
        leading = read_number(int, record.option(name, str(matrix.dims[matrix.tag == "ab"])), name)
        return replace(
            matrix, strides=(leading, 1) if matrix.tag == "ab" else (1, leading)
        ), leading

    alpha = read_number(float, record.option("attr-scales:src:common", "1"), "alpha")
    beta = read_number(float, record.option("attr-post-ops:sum", "0"), "beta")
    transposes = [ord("N" if matrix.tag == "ab" else "T") for matrix in (a, b)]
    factors = *with_leading(a, "lda"), *with_leading(b, "ldb")
    return Step(
        GEMM, (*transposes, *c.dims, a.dims[1], alpha, *factors, beta, *with_leading(c, "ldc"))
    ), flops


def _reorder(record: Record) -> Reading:
    (dims,) = record.shapes(1)
    src, dst = record.operand("src", SRC, dims), record.operand("dst", DST, dims)
    return Step("reorder_primitive_desc_create", (src, Slot.ENGINE, dst, Slot.ENGINE)), 0


def _eltwise(record: Record) -> Reading:
    (dims,) = record.shapes(1)
    src = record.operand("data" if record.described("data") else "src", SRC, dims)
    dst = (
        record.operand("dst", DST, dims) if record.described("dst") else replace(src, argument=DST)
    )
    src = replace(
        src, magnitude=4, positive=bool(re.match(r"eltwise_(sqrt|log$|pow)", record.algorithm))
    )
    alpha, beta = (read_number(float, record.option(name), name) for name in ("alpha", "beta"))
    return Step(
        "eltwise_forward_primitive_desc_create",
        (Slot.ENGINE, record.forward, record.algorithm, src, dst, alpha, beta),
    ), 0


def _binary(record: Record) -> Reading:
    shapes = record.shapes(3 if record.algorithm == "binary_select" else 2)
    sources = [record.operand("src", SRC + index, dims, index) for index, dims in enumerate(shapes)]
    second = replace(sources[1], positive=record.algorithm == "binary_div")
    condition = sources[2] if len(sources) == 3 else None
    dst = record.operand("dst", DST, _broadcast(shapes[0], shapes[1]))
    return Step(
        "binary_primitive_desc_create_v2",
        (Slot.ENGINE, record.algorithm, sources[0], second, condition, dst),
    ), 0


def _pooling(record: Record) -> Reading:
    leading, image, result = (
        (record.size("mb"), record.size("ic")),
        record.spatial("i"),
        record.spatial("o"),
    )
    src, dst = (
        record.operand("src", SRC, leading + image),
        record.operand("dst", DST, leading + result),
    )
    strides, dilations, left, right = _window(record, image, result)
    window = strides, record.spatial("k", 1), dilations, left, right
    arguments = Slot.ENGINE, record.forward, record.algorithm, src, dst, *window
    return Step("pooling_forward_primitive_desc_create", arguments), 0


KINDS: dict[str, Callable[[Record], Reading]] = {
    "convolution": _convolution,
    "deconvolution": _convolution,
    "inner_product": _inner_product,
    "matmul": _matmul,
    "gemm_api": _gemm,
    "reorder": _reorder,
    "eltwise": _eltwise,
    "binary": _binary,
    "pooling": _pooling,
}


def _label(record: Record, operands: tuple[Operand, ...]) -> str:
    """The record without what is usual: f32, `any`, unit strides, no padding, repeated axes."""
    shape = re.sub(r"(?<=\d)(o[dhw]-?\d+|s[dhw]1(?!\d)|[dp][dhw]0)", "", record.shape)
    axes = re.findall(r"_i[dhw][^_]*", shape)
    if (
        len(axes) > 1
        and len(same := {re.sub(r"(?<=[iksdp])[dhw](?=-?\d)", "", axis) for axis in axes}) == 1
    ):
        shape = f"{shape.removesuffix(''.join(axes))}_{len(axes)}d{same.pop()}"
    main = [operand for operand in operands if operand.argument != BIAS]
    words = [record.option("alg", record.kind).removesuffix("_direct"), shape]
    if any(operand.type != "f32" for operand in main):
        words.append(":".join(operand.type for operand in main))
    if any(operand.tag != "any" for operand in main):
        words.append(":".join(operand.tag for operand in main))
    words += ["strided"] * any(operand.strides for operand in main if record.kind != "gemm_api")
    words += ["run-time"] * any(operand.runtime_mask for operand in main)
    words += ["bias"] * (len(main) < len(operands))
    words.append(
        re.sub(r"attr-scratchpad:\w+|attr-(post-ops:)?|eltwise_|binary_", "", record.attributes)
    )
    return " ".join(" ".join(words).split())


def read_problem(record: Record) -> Problem:
    if record.engine.partition(":")[0] != "cpu":
        raise NotReplayed(
            f"it ran on the engine '{record.engine}', and tilednn-bench compares CPU engines"
        )
    if record.kind not in KINDS:
        raise NotReplayed(f"tilednn-bench does not replay '{record.kind}' yet")
    if record.propagation.startswith("backward"):
        raise NotReplayed("tilednn-bench does not replay backward passes yet")
    step, flops = KINDS[record.kind](record)
    operands = tuple(argument for argument in step.arguments if isinstance(argument, Operand))
    attributes = (
        Attributes() if step.function == GEMM else read_attributes(record.attributes, operands)
    )
    return Problem(
        record.kind,
        step,
        operands + attributes.operands,
        attributes,
        flops,
        _label(record, operands),
    )
