"""One problem made ready on one library."""

import mmap
from contextlib import ExitStack, suppress
from ctypes import c_size_t
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from . import constants as c
from .builder import Builder
from .library import Library
from .problem import GEMM, NotReplayed, Operand, Problem, row_major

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
