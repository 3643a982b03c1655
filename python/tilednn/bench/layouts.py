"""From a logged layout to strides or a format tag."""

import re
from ctypes import c_char_p
from functools import cache
from itertools import count, takewhile
from math import prod

from .constants import RUNTIME
from .library import Library
from .problem import Dims, NotReplayed, Operand

# The axes from the outermost, then each inner block's size and axis.
Tag = tuple[list[int], list[tuple[int, int]]]
ANY = 1
BLOCK = r"(\d+)([a-l])"


def _axis(letter: str) -> int:
    return ord(letter) - ord("a")


def withheld(operand: Operand) -> Dims:
    return tuple(
        RUNTIME if operand.runtime_mask >> axis & 1 else size
        for axis, size in enumerate(operand.dims)
    )


def plain_strides(operand: Operand) -> Dims:
    """A stride that depends on a run-time size is itself set at run time."""
    if operand.strides:
        return tuple(
            RUNTIME if operand.runtime_mask and stride != 1 else stride
            for stride in operand.strides
        )
    dims, strides, stride = withheld(operand), {}, 1
    for axis in map(_axis, reversed(operand.tag)):
        strides[axis] = stride
        stride = RUNTIME if RUNTIME in (stride, dims[axis]) else stride * max(dims[axis], 1)
    return tuple(strides[axis] for axis in range(len(dims)))


def _parse(tag: str) -> Tag:
    outer = [_axis(letter) for letter in re.sub(BLOCK, "", tag).lower()]
    return outer, [(int(size), _axis(letter)) for size, letter in re.findall(BLOCK, tag)]


@cache
def _tags(library: Library) -> dict[int, Tag]:
    names = (library.value(c_char_p, "fmt_tag2str", value).decode() for value in count())
    known = takewhile(lambda name: "unknown" not in name, names)
    return {value: _parse(name) for value, name in enumerate(known)}


def blocked_tag(operand: Operand, peer: Library) -> tuple[int, Dims]:
    """A dnnl_format_tag_t, and which of the operand's axes each of the tag's stands for."""
    outer, blocks = _parse(operand.tag)
    axes = range(len(outer))
    block = [prod(size for size, blocked in blocks if blocked == axis) for axis in axes]

    def order(candidate: list[int]) -> list[int]:
        """A log may put an axis with only one block anywhere."""
        return [axis for axis in candidate if operand.dims[axis] > block[axis]]

    for value, (tag_outer, tag_blocks) in _tags(peer).items():
        if sorted(tag_outer) != list(axes):
            continue
        if tag_blocks == blocks and order(tag_outer) == order(outer):
            return value, tuple(axes)
        renamed = tuple(outer[tag_outer.index(axis)] for axis in axes)
        if [(size, renamed[axis]) for size, axis in tag_blocks] == blocks:
            return value, renamed
    raise NotReplayed(f"the layout '{operand.tag}' has no format tag, so the C API cannot make it")
