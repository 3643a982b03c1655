"""One reader per kind of operation: from a record to the C call that creates it."""

import re
from collections.abc import Callable

from ..attributes import read_attributes
from ..constants import BIAS, DIFF, WEIGHTS
from ..problem import GEMM, Attributes, NotReplayed, Operand, Problem
from ..record import Record
from . import maps, products, recurrent, statistics
from .reading import Reading

KINDS: dict[str, Callable[[Record], Reading]] = {
    "convolution": products.convolution,
    "deconvolution": products.convolution,
    "inner_product": products.inner_product,
    "matmul": products.matmul,
    "gemm_api": products.gemm,
    "reorder": maps.reorder,
    "eltwise": maps.eltwise,
    "binary": maps.binary,
    "prelu": maps.prelu,
    "lrn": maps.lrn,
    "shuffle": maps.shuffle,
    "pooling": maps.pooling,
    "resampling": maps.resampling,
    "concat": maps.concat,
    "sum": maps.sum_of,
    "reduction": statistics.reduction,
    "softmax": statistics.softmax,
    "batch_normalization": statistics.batch_normalization,
    "group_normalization": statistics.group_normalization,
    "layer_normalization": statistics.layer_normalization,
    "rnn": recurrent.rnn,
}
KEEPS_MORE_IN_TRAINING = re.compile(r"pooling|lrn|rnn|\w+_normalization")
SHOWN_OPTIONS = re.compile(r"(?:axis|group|flags):\S+|bidirectional_\w+|right2left")


def _short_shape(shape: str) -> str:
    if "kw" not in shape:
        return shape
    shape = re.sub(r"(?<=\d)(o[dhw]-?\d+|s[dhw]1(?!\d)|[dp][dhw]0)", "", shape)
    axes = re.findall(r"_i[dhw][^_]*", shape)
    same = {re.sub(r"(?<=[iksdp])[dhw](?=-?\d)", "", axis) for axis in axes}
    if len(axes) > 1 and len(same) == 1:
        return f"{shape.removesuffix(''.join(axes))}_{len(axes)}d{same.pop()}"
    return shape


def _label(record: Record, operands: tuple[Operand, ...]) -> str:
    """The record without what is usual: f32, `any`, unit strides, no padding, repeated axes."""
    main = [operand for operand in operands if operand.argument & ~DIFF != BIAS]
    words = [record.option("alg", record.kind).removesuffix("_direct"), _short_shape(record.shape)]
    words += [record.propagation] * record.is_backward
    if record.propagation == "forward_training" and KEEPS_MORE_IN_TRAINING.match(record.kind):
        words.append("training")
    words += SHOWN_OPTIONS.findall(record.auxiliary)
    if record.kind == "rnn":
        words += re.findall(r" wei_(peephole|proj)[:_]f", record.descriptors)
        main = [operand for operand in main if operand.argument == WEIGHTS]
    if any(operand.type != "f32" for operand in main):
        words.append(":".join(operand.type for operand in main))
    if any(operand.tag != "any" for operand in main):
        words.append(":".join(operand.tag for operand in main))
    words += ["strided"] * any(operand.strides for operand in main if record.kind != "gemm_api")
    words += ["run-time"] * any(operand.runtime_mask for operand in main)
    words += ["bias"] * bool(record.described("bia"))
    words.append(
        re.sub(r"attr-scratchpad:\w+|attr-(post-ops:)?|eltwise_|binary_", "", record.attributes)
    )
    return " ".join(" ".join(words).split())


def _problem(record: Record, reading: Reading, attribute_text: str) -> Problem:
    step = reading.step
    operands = tuple(dict.fromkeys(step.operands + reading.implied))
    attributes = (
        Attributes() if step.function == GEMM else read_attributes(attribute_text, operands)
    )
    return Problem(
        record.kind,
        step,
        operands + attributes.operands,
        attributes,
        reading.flops,
        reading.terms,
        _label(record, step.operands),
        _problem(record, reading.forward, "") if reading.forward else None,
    )


def read_problem(record: Record) -> Problem:
    if record.engine.partition(":")[0] != "cpu":
        raise NotReplayed(
            f"it ran on the engine '{record.engine}', and tilednn-bench compares CPU engines"
        )
    if record.kind not in KINDS:
        raise NotReplayed(f"unknown kind of operation '{record.kind}'")
    return _problem(record, KINDS[record.kind](record), record.attributes)
