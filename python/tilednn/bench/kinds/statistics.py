"""Readers of reduction, softmax and the normalizations."""

from dataclasses import replace
from math import prod

from .. import constants as c
from ..problem import Argument, Dims, Operand, look_up, row_major
from ..record import Record
from .reading import Reading, create, data_and_gradients, gradient, passes, read_axis

EPSILON = 1e-5  # A log does not hold it.


def reduction(record: Record) -> Reading:
    dims, result = record.shapes(2)
    src = replace(record.operand("src", c.SRC, dims), positive=record.algorithm == "reduction_mul")
    parameters = record.number(float, "p"), record.number(float, "eps")
    dst = record.operand("dst", c.DST, result)
    return Reading(create("reduction", record.algorithm, src, dst, *parameters))


def softmax(record: Record) -> Reading:
    (dims,) = record.shapes(1)
    axis = read_axis(record, dims)
    src, dst = record.operand("src", c.SRC, dims), record.operand("dst", c.DST, dims)
    backward: tuple[Argument, ...] = ()
    if record.is_backward:
        diff_dst = gradient(record.operand("diff_dst", c.DST, dims))
        backward = record.algorithm, gradient(src), diff_dst, dst, axis
        src = replace(dst, argument=c.SRC)
    reading = passes(record, (record.algorithm, replace(src, magnitude=4), dst, axis), backward)
    return replace(reading, terms=dims[axis])


def _plain(argument: int, dims: Dims) -> Operand:
    return Operand(argument, dims, tag=row_major(len(dims)))


def _normalization(
    record: Record, dims: Dims, variance: Operand, channels: int, *parameters: Argument
) -> Reading:
    """`parameters` come before epsilon in the C call."""
    letters = record.option("flags", "")
    flags = sum(look_up(c.NORMALIZATION_FLAGS, letter, "flag") for letter in set(letters))
    src, dst, diff_src, diff_dst = data_and_gradients(record, dims)
    # With few values, none is so near 0 that rounding decides the mask of a fused ReLU.
    src = replace(src, coarse=record.is_backward and bool({"R", "A"} & set(letters)))
    statistics = []
    if "G" in letters or record.propagation != "forward_inference":
        variance = replace(variance, is_output="G" not in letters)
        statistics = [replace(variance, positive=True)]
        statistics += [replace(variance, argument=c.MEAN)] * ("M" not in letters)
    scale = [_plain(c.SCALE, (channels,))] * ("C" in letters)
    shift = [_plain(c.SHIFT, (channels,))] * ("H" in letters)
    addend = [replace(src, argument=c.SRC + 1)] * ("A" in letters)
    if record.kind == "layer_normalization":
        parameters = (statistics[0] if statistics else None,)
    tail = *parameters, EPSILON, flags
    reading = passes(
        record, (src, dst, *tail), (record.propagation_kind, diff_src, diff_dst, src, *tail)
    )
    terms = prod(dims) // max(prod(variance.dims), 1)
    implied = *statistics, *scale, *shift, *addend
    forward = replace(reading.forward or reading, terms=terms, implied=implied)
    if not record.is_backward:
        return forward
    # Even for backward_data, oneDNN's batch normalization asks for these.
    learned = (
        replace(gradient(o), is_output=record.propagation == "backward") for o in scale + shift
    )
    known = (replace(statistic, is_output=False) for statistic in statistics)
    implied = *known, *scale, *learned, *map(gradient, addend)
    return replace(reading, terms=terms, implied=implied, forward=forward)


def batch_normalization(record: Record) -> Reading:
    dims = record.image("i")
    return _normalization(record, dims, _plain(c.VARIANCE, dims[1:2]), dims[1])


def group_normalization(record: Record) -> Reading:
    dims, groups = record.image("i"), record.size("g", 1)
    return _normalization(record, dims, _plain(c.VARIANCE, (dims[0], groups)), dims[1], groups)


def layer_normalization(record: Record) -> Reading:
    (dims,) = record.shapes(1)
    rows = dims[:-1] or (1,)
    logged = record.described("stats")
    variance = record.operand("stats", c.VARIANCE, rows) if logged else _plain(c.VARIANCE, rows)
    return _normalization(record, dims, variance, dims[-1])
