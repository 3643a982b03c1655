"""Readers of the operations that move data, or work on each element or window."""

import re
from dataclasses import replace

from ..constants import DST, MULTIPLE_SRC, SRC, WEIGHTS
from ..problem import Dims, Operand, Several, Slot, Step
from ..record import Record, read_number
from .reading import (
    Reading,
    broadcast,
    create,
    data_and_gradients,
    gradient,
    passes,
    read_axis,
    window,
)

# A log does not hold them. These make the sum of squares matter.
LRN_ALPHA, LRN_K = 1.0, 1.0


def reorder(record: Record) -> Reading:
    (dims,) = record.shapes(1)
    src, dst = record.operand("src", SRC, dims), record.operand("dst", DST, dims)
    return Reading(Step("reorder_primitive_desc_create", (src, Slot.ENGINE, dst, Slot.ENGINE)))


def eltwise(record: Record) -> Reading:
    src, dst, diff_src, diff_dst = data_and_gradients(record, *record.shapes(1))
    positive = bool(re.match(r"eltwise_(sqrt|log$|pow)", record.algorithm))
    src = replace(src, magnitude=4, positive=positive)
    data = dst if record.algorithm.endswith("use_dst_for_bwd") else src
    parameters = record.number(float, "alpha"), record.number(float, "beta")
    return passes(
        record,
        (record.algorithm, src, dst, *parameters),
        (record.algorithm, diff_src, diff_dst, data, *parameters),
    )


def binary(record: Record) -> Reading:
    shapes = record.shapes(3 if record.algorithm == "binary_select" else 2)
    sources = [record.operand("src", SRC + index, dims, index) for index, dims in enumerate(shapes)]
    second = replace(sources[1], positive=record.algorithm == "binary_div")
    condition = sources[2] if len(sources) == 3 else None
    dst = record.operand("dst", DST, broadcast(shapes[0], shapes[1]))
    arguments = Slot.ENGINE, record.algorithm, sources[0], second, condition, dst
    return Reading(Step("binary_primitive_desc_create_v2", arguments))


def prelu(record: Record) -> Reading:
    dims, slope_dims = record.shapes(2)
    src, dst, diff_src, diff_dst = data_and_gradients(record, dims)
    if diff_dst.tag != src.tag:  # oneDNN would walk both gradients in the layout of src.
        diff_src, diff_dst = gradient(src), gradient(dst)
    slopes = record.operand("wei", WEIGHTS, slope_dims)
    learned = record.operand("diff_wei", WEIGHTS, slope_dims) if record.is_backward else slopes
    return passes(record, (src, slopes, dst), (src, slopes, diff_src, gradient(learned), diff_dst))


def lrn(record: Record) -> Reading:
    src, dst, diff_src, diff_dst = data_and_gradients(record, record.image("i"))
    beta = read_number(float, record.shape.partition("beta")[2], "beta")
    parameters = record.size("ls"), LRN_ALPHA, beta, LRN_K
    return passes(
        record,
        (record.algorithm, src, dst, *parameters),
        (record.algorithm, diff_src, diff_dst, src, *parameters),
    )


def shuffle(record: Record) -> Reading:
    (dims,) = record.shapes(1)
    src = record.operand("data", SRC, dims, as_chosen=True)
    dst = replace(src, argument=DST)
    parameters = record.number(int, "axis"), record.number(int, "group")
    return passes(record, (src, dst, *parameters), (gradient(src), gradient(dst), *parameters))


def _resized(record: Record) -> tuple[Operand, Operand, Operand]:
    """Src, dst and diff_src. A backward line has gradients alone, and src may not be `any`."""
    return (
        record.operand("src", SRC, record.image("i"), as_chosen=True),
        record.operand("dst", DST, record.image("o")),
        gradient(record.operand("src", SRC, record.image("i"))),
    )


def pooling(record: Record) -> Reading:
    src, dst, diff_src = _resized(record)
    strides, dilations, left, right = window(record, src.dims[2:], dst.dims[2:])
    shape = strides, record.spatial("k", 1), dilations, left, right
    return passes(
        record,
        (record.algorithm, src, dst, *shape),
        (record.algorithm, diff_src, gradient(dst), *shape),
    )


def resampling(record: Record) -> Reading:
    src, dst, diff_src = _resized(record)
    return passes(
        record,
        (record.algorithm, None, src, dst),
        (record.algorithm, None, diff_src, gradient(dst)),
    )


def _sources(record: Record, shapes: list[Dims]) -> Several:
    return Several(
        tuple(record.operand("src", MULTIPLE_SRC + i, dims, i) for i, dims in enumerate(shapes))
    )


def concat(record: Record) -> Reading:
    shapes = record.shapes(len(record.described("src")) or 1)
    axis = read_axis(record, shapes[0])
    dims = *shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :]
    dst = record.operand("dst", DST, dims)
    return Reading(create("concat", dst, len(shapes), axis, _sources(record, shapes)))


def sum_of(record: Record) -> Reading:
    """A log does not hold the scales."""
    shapes = record.shapes(1) * (len(record.described("src")) or 1)
    dst, scales = record.operand("dst", DST, shapes[0]), Several((1.0,) * len(shapes))
    step = create("sum", dst, len(shapes), scales, _sources(record, shapes))
    return Reading(step, terms=len(shapes))
