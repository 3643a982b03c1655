"""What a reader returns, and the pieces that readers share."""

from dataclasses import dataclass, replace
from math import log2

from ..constants import DIFF, DIFF_SCALE, DIFF_SHIFT, DST, SCALE, SHIFT, SRC
from ..problem import Argument, Dims, NotReplayed, Operand, Slot, Step
from ..record import Record


@dataclass(frozen=True)
class Reading:
    step: Step
    flops: int = 0  # Where that says something.
    terms: int = 1  # Of a sum that every output depends on, such as a variance.
    implied: tuple[Operand, ...] = ()  # Operands that the step does not name.
    forward: "Reading | None" = None  # The pass that a backward one follows.


def create(name: str, *arguments: Argument) -> Step:
    return Step(f"{name}_primitive_desc_create", (Slot.ENGINE, *arguments))


def passes(
    record: Record, forward: tuple[Argument, ...], backward: tuple[Argument, ...], name: str = ""
) -> Reading:
    """The pass that the record names, given the arguments of both."""
    name = name or record.kind
    reading = Reading(create(f"{name}_forward", record.forward, *forward))
    if not record.is_backward:
        return reading
    return Reading(create(f"{name}_backward", *backward, Slot.HINT), forward=reading)


def gradient(operand: Operand) -> Operand:
    special = {SCALE: DIFF_SCALE, SHIFT: DIFF_SHIFT}
    argument = special.get(operand.argument, operand.argument + DIFF)
    return Operand(argument, operand.dims, operand.type, operand.tag, operand.strides)


def for_sums(weights: Operand, terms: int) -> Operand:
    """Scaled by a power of two that keeps sums near 1, where no activation is flat or infinite."""
    return replace(weights, magnitude=2.0 ** -round(log2(max(terms, 1)) / 2))


def window(record: Record, wide: Dims, narrow: Dims) -> tuple[Dims, Dims, Dims, Dims]:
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


def broadcast(a: Dims, b: Dims) -> Dims:
    return tuple(y if x == 1 else x for x, y in zip(a, b, strict=True))


def data_and_gradients(record: Record, dims: Dims) -> tuple[Operand, Operand, Operand, Operand]:
    """Src, dst, diff_src and diff_dst, where they have one shape. A log may name only two."""
    src = record.operand("data" if record.described("data") else "src", SRC, dims, as_chosen=True)
    dst = replace(src, argument=DST)
    logged_dst = record.operand("dst", DST, dims) if record.described("dst") else None
    if not record.is_backward:
        return src, logged_dst or dst, gradient(src), gradient(dst)
    name = "diff" if record.described("diff") else "diff_src"
    diff_dst = logged_dst or record.operand(name, DST, dims, as_chosen=True)
    return src, dst, gradient(record.operand(name, SRC, dims)), gradient(diff_dst)


def read_axis(record: Record, dims: Dims) -> int:
    axis = record.number(int, "axis")
    if axis not in range(len(dims)):
        raise NotReplayed(f"there is no axis {axis} in {len(dims)} dimensions")
    return axis
