"""One problem made ready on one library."""

import ctypes
import mmap
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from ctypes import c_char_p, c_size_t
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from . import constants as c
from .layouts import ANY, blocked_tag, plain_strides, withheld
from .library import PEER, Library, Value
from .problem import (
    GEMM,
    Algorithm,
    Argument,
    NotReplayed,
    Operand,
    Problem,
    Several,
    Slot,
    row_major,
)

Array = NDArray[np.float32]
# Operands start this far apart within a page, so that their loads and stores do not alias.
STAGGER = 9 * 64
HUGE_PAGE = 2 * 2**20


def _zeros(size: int, offset: int) -> NDArray[np.uint8]:
    """On huge pages: the luck of small ones in the L2 cache sets a library apart from itself."""
    try:
        pages = mmap.mmap(-1, offset + size + 2 * HUGE_PAGE, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise NotReplayed(f"there is no memory for an operand of {size} bytes") from None
    with suppress(OSError):  # Only advice.
        pages.madvise(mmap.MADV_HUGEPAGE)
    whole = np.frombuffer(pages, np.uint8)
    return whole[-whole.ctypes.data % HUGE_PAGE + offset :]


class Builder:
    """Makes the handles of a library, which live until `owner` closes."""

    def __init__(self, owner: ExitStack, library: Library, peer: Library) -> None:
        self.owner, self.library, self.peer = owner, library, peer
        self._hint = 0

    def create(self, kind: str, name: str, *arguments: Value) -> int:
        return self.library.create(self.owner, kind, name, *arguments)

    def descriptor(self, operand: Operand) -> int:
        def make(function: str, *arguments: Value) -> int:
            return self.create("memory_desc", f"memory_desc_{function}", *arguments)

        dims, type_ = withheld(operand), c.TYPES[operand.type]
        if operand.tag == "any":
            return make("create_with_tag", len(dims), dims, type_, ANY)
        if operand.tag.isalpha():
            return make("create_with_strides", len(dims), dims, type_, plain_strides(operand))
        tag, axes = blocked_tag(operand, self.peer)
        tagged = make("create_with_tag", len(dims), tuple(dims[axis] for axis in axes), type_, tag)
        permutation = (ctypes.c_int * len(axes))(*axes)
        return make("permute_axes", tagged, ctypes.addressof(permutation))

    def memory(self, descriptor: int, address: int) -> int:
        return self.create("memory", "memory_create", descriptor, self.library.engine, address)

    def _array(self, element: type[np.generic], values: Sequence[object]) -> int:
        array = np.array(values, element)
        self.owner.callback(len, array)  # Keeps it alive.
        return int(array.ctypes.data)

    def resolve(self, argument: Argument) -> Value:
        match argument:
            case None:
                return 0
            case Slot.ENGINE:
                return self.library.engine
            case Slot.HINT:
                return self._hint
            case Several(items):
                handles = [self.descriptor(item) for item in items if isinstance(item, Operand)]
                return self._array(np.intp, handles) if handles else self._array(np.float32, items)
            case Operand():
                return self.descriptor(argument)
            case Algorithm() if self.library.name == PEER:  # Its CPU engine has no Winograd on x86.
                return c.ALGORITHMS[argument.replace("winograd", "direct")]
            case Algorithm():
                return c.ALGORITHMS[argument]
        return argument

    def describe(self, problem: Problem) -> int:
        arguments = self.creation_arguments(problem)
        return self.create("primitive_desc", problem.create.function, *arguments)

    def creation_arguments(self, problem: Problem) -> list[Value]:
        self._hint = self.describe(problem.forward) if problem.forward else 0
        attributes = self.create("primitive_attr", "primitive_attr_create")
        post_ops = self.create("post_ops", "post_ops_create")
        for handle, steps in (
            (attributes, problem.attributes.settings),
            (post_ops, problem.attributes.post_ops),
        ):
            for step in steps:
                self.library.call(step.function, handle, *map(self.resolve, step.arguments))
        self.library.call("primitive_attr_set_post_ops", attributes, post_ops)
        return [*map(self.resolve, problem.create.arguments), attributes]

    def implementation_of(self, primitive_desc: int) -> str:
        name = c_char_p()
        self.library.call(
            "primitive_desc_query",
            primitive_desc,
            c.QUERY_IMPLEMENTATION,
            0,
            ctypes.addressof(name),
        )
        return (name.value or b"").decode()

    def execution_arguments(self, primitive_desc: int, memories: dict[int, int]) -> list[Value]:
        table = self._array(np.intp, [word for pair in memories.items() for word in pair])
        primitive = self.create("primitive", "primitive_create", primitive_desc)
        return [primitive, self.library.stream, len(memories), table]

    def reorder(self, src: int, src_address: int, dst: int, dst_address: int) -> None:
        engine = self.library.engine
        primitive_desc = self.create(
            "primitive_desc", "reorder_primitive_desc_create", src, engine, dst, engine, 0
        )
        memories = {c.SRC: self.memory(src, src_address), c.DST: self.memory(dst, dst_address)}
        self.library.call("primitive_execute", *self.execution_arguments(primitive_desc, memories))


class Replay(Builder):
    """`call` runs the problem, on buffers that start as zeros."""

    def __init__(self, owner: ExitStack, library: Library, peer: Library, problem: Problem) -> None:
        super().__init__(owner, library, peer)
        self.problem = problem
        self._descriptors: dict[int, int] = {}
        self._buffers: dict[int, NDArray[np.uint8]] = {}
        if problem.create.function == GEMM:
            self._prepare_gemm(problem)
        else:
            self._prepare_primitive(problem)

    def _prepare_gemm(self, problem: Problem) -> None:
        self.implementation = GEMM
        arguments = [
            self._allocate(a.argument, self.descriptor(a))
            if isinstance(a, Operand)
            else self.resolve(a)
            for a in problem.create.arguments
        ]
        self.call = self.library.bind(self.owner, GEMM, arguments)

    def _prepare_primitive(self, problem: Problem) -> None:
        primitive_desc = self.describe(problem)
        self.implementation = self.implementation_of(primitive_desc)

        def chosen(argument: int) -> int:
            return int(
                self.library.value(
                    c_size_t, "primitive_desc_query_md", primitive_desc, c.QUERY_ARGUMENT, argument
                )
            )

        descriptors = {
            o.argument: chosen(o.argument)
            if o.tag == "any"
            else self.descriptor(replace(o, runtime_mask=0))
            for o in problem.operands
        }
        descriptors |= {
            extra: chosen(extra)
            for extra in (c.WORKSPACE, c.SCRATCHPAD)
            if self._size(chosen(extra))
        }
        memories = {
            a: self.memory(descriptor, self._allocate(a, descriptor))
            for a, descriptor in descriptors.items()
        }
        self.call = self.library.bind(
            self.owner, "primitive_execute", self.execution_arguments(primitive_desc, memories)
        )

    def _size(self, descriptor: int) -> int:
        return (
            int(self.library.value(c_size_t, "memory_desc_get_size", descriptor))
            if descriptor
            else 0
        )

    def _allocate(self, argument: int, descriptor: int) -> int:
        offset = len(self._buffers) * STAGGER % mmap.PAGESIZE
        self._descriptors[argument] = descriptor
        self._buffers[argument] = _zeros(self._size(descriptor), offset)
        return int(self._buffers[argument].ctypes.data)

    def _copy(self, operand: Operand, values: Array, inward: bool) -> None:
        """The peer converts each layout that both can name, so no fault of ours cancels itself."""
        with ExitStack() as owner:
            chosen = operand.tag == "any"
            builder = Builder(owner, self.library if chosen else self.peer, self.peer)
            held = (
                self._descriptors[operand.argument]
                if chosen
                else builder.descriptor(replace(operand, runtime_mask=0))
            )
            plain = builder.descriptor(Operand(0, operand.dims, tag=row_major(len(operand.dims))))
            ends = [
                (plain, values.ctypes.data),
                (held, self._buffers[operand.argument].ctypes.data),
            ]
            source, target = ends if inward else ends[::-1]
            builder.reorder(*source, *target)

    def write(self, operand: Operand, values: Array) -> None:
        # An axis of stride 0 holds one value, and threads must not race to say which.
        first = tuple(slice(None if stride else 1) for stride in operand.strides)
        repeated = np.ascontiguousarray(np.broadcast_to(values[first], operand.dims))
        self._copy(operand, repeated, inward=True)

    def read(self, operand: Operand) -> Array:
        values = np.empty(operand.dims, np.float32)
        self._copy(operand, values, inward=False)
        return values

    @property
    def workspace(self) -> NDArray[np.uint8]:
        """Empty if there is none."""
        size = self._size(self._descriptors.get(c.WORKSPACE, 0))
        return self._buffers[c.WORKSPACE][:size] if size else np.empty(0, np.uint8)

    def run(self, count: int = 1) -> float:
        """Seconds per call."""
        return self.library.repeat(self.call, count)
