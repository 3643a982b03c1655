"""Readers of convolutions, inner products and matrix products."""

from dataclasses import replace
from math import prod

from ..constants import BIAS, DST, SRC, WEIGHTS
from ..problem import GEMM, Argument, Dims, NotReplayed, Operand, Slot, Step, masked
from ..record import Record, read_number
from .reading import Reading, broadcast, create, for_sums, gradient, window


def _layer(
    record: Record,
    shapes: tuple[Dims, Dims, Dims],
    terms: int,
    flops: int,
    before: tuple[Argument, ...] = (),
    after: tuple[Argument, ...] = (),
) -> Reading:
    """Any of the three passes of a layer with weights, from the shapes of src, weights and dst."""
    src, dst = record.operand("src", SRC, shapes[0]), record.operand("dst", DST, shapes[2])
    weights = for_sums(record.operand("wei", WEIGHTS, shapes[1]), terms)
    bias = record.operand("bia", BIAS, dst.dims[1:2]) if record.described("bia") else None
    arguments: tuple[Argument, ...] = record.forward, *before, src, weights, bias, dst, *after
    forward = Reading(create(f"{record.kind}_forward", *arguments), flops)
    operands: tuple[Operand | None, ...]
    match record.propagation:
        case "backward_data":
            operands = gradient(src), weights
        case "backward_weights":
            operands = src, gradient(weights), bias and gradient(bias)
        case "backward":
            raise NotReplayed(f"a {record.kind} has no propagation kind 'backward'")
        case _:
            return forward
    arguments = *before, *operands, gradient(dst), *after, Slot.HINT
    step = create(f"{record.kind}_{record.propagation}", *arguments)
    return Reading(step, flops, forward=forward)


def convolution(record: Record) -> Reading:
    batch, inputs, outputs = record.size("mb"), record.size("ic"), record.size("oc")
    groups = (record.size("g", 1),) if "g" in record.sizes else ()
    kernel, image, result = record.spatial("k", 1), record.spatial("i"), record.spatial("o")
    wide, narrow = (result, image) if record.kind == "deconvolution" else (image, result)
    terms = inputs // prod(groups) * prod(kernel)
    weights = *groups, outputs // prod(groups), inputs // prod(groups), *kernel
    shapes = (batch, inputs, *image), weights, (batch, outputs, *result)
    flops = 2 * batch * outputs * prod(narrow) * terms
    return _layer(record, shapes, terms, flops, (record.algorithm,), window(record, wide, narrow))


def inner_product(record: Record) -> Reading:
    batch, outputs = record.size("mb"), record.size("oc")
    features = record.size("ic"), *record.spatial("i")
    shapes = (batch, *features), (outputs, *features), (batch, outputs)
    return _layer(record, shapes, prod(features), 2 * batch * outputs * prod(features))


def _product(record: Record) -> tuple[Operand, Operand, Operand, int]:
    a, b = record.shapes(2)
    if len(a) < 2 or a[-1] != b[-2]:
        raise NotReplayed(f"the matrices '{record.shape}' cannot be multiplied")
    c = (*broadcast(a[:-2], b[:-2]), a[-2], b[-1])
    return (
        record.operand("src", SRC, a),
        for_sums(record.operand("wei", WEIGHTS, b), a[-1]),
        record.operand("dst", DST, c),
        2 * prod(c) * a[-1],
    )


def matmul(record: Record) -> Reading:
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
    return Reading(create("matmul", src, weights, bias, replace(dst, runtime_mask=dst_mask)), flops)


def gemm(record: Record) -> Reading:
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
    step = Step(
        GEMM, (*transposes, *c.dims, a.dims[1], alpha, *factors, beta, *with_leading(c, "ldc"))
    )
    return Reading(step, flops)
