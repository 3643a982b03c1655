"""From a logged layout to strides or a format tag."""

import re
from ctypes import c_char_p
from functools import cache
from itertools import count, takewhile
from math import prod

from .constants import RUNTIME
from .library import Library
from .problem import Dims, NotReplayed, Operand

ANY = 1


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
    for axis in (ord(letter) - ord("a") for letter in reversed(operand.tag)):
        strides[axis] = stride
        stride = RUNTIME if RUNTIME in (stride, dims[axis]) else stride * max(dims[axis], 1)
    return tuple(strides[axis] for axis in range(len(dims)))


@cache
def _tags(library: Library) -> dict[str, int]:
    names = (library.value(c_char_p, "fmt_tag2str", value).decode() for value in count())
    return {
        name: value
        for value, name in enumerate(takewhile(lambda name: "unknown" not in name, names))
    }


def _meaning(tag: str, dims: Dims) -> tuple[list[str], list[tuple[str, str]]] | None:
    """The order of the axes with several blocks (a log puts the others anywhere); the blocks."""
    blocks = re.findall(r"(\d+)([a-l])", tag)
    outer = re.sub(r"\d+[a-l]", "", tag).lower()
    if sorted(outer) != [chr(ord("a") + axis) for axis in range(len(dims))]:
        return None
    block = {letter: prod(int(size) for size, axis in blocks if axis == letter) for letter in outer}
    return [letter for letter in outer if dims[ord(letter) - ord("a")] > block[letter]], blocks


def blocked_tag(operand: Operand, peer: Library) -> int:
    """The dnnl_format_tag_t, from the names that the peer knows."""
    tags = _tags(peer)
    if operand.tag in tags:
        return tags[operand.tag]
    meaning = _meaning(operand.tag, operand.dims)
    for name, value in tags.items():
        if _meaning(name, operand.dims) == meaning:
            return value
    raise NotReplayed(
        f"the layout '{operand.tag}' has no format tag, so the C API cannot describe it"
    )
