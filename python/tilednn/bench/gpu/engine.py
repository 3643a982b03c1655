"""A problem on tileDNN's GPU engine, and what its peers have in common with it."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_float, c_void_p
from dataclasses import dataclass

import numpy as np

from ..builder import Builder
from ..check import seeded
from ..layouts import plain_strides
from ..library import Library
from ..problem import Operand, Problem
from ..replay import Array

ALLOCATE = -1


@dataclass(frozen=True)
class Runner:
    launch: Callable[[], object]
    wait: Callable[[], object]
    result: Callable[[], Array]


def inputs_of(problem: Problem) -> dict[int, Array]:
    """Outputs too: a sum post-op reads them, and anything else must overwrite them."""
    return {operand.argument: seeded(problem, operand) for operand in problem.operands}


class DeviceTensors(Builder):
    """A problem's operands in the engine's memory. Their layouts are dense and plain."""

    def __init__(
        self, owner: ExitStack, library: Library, problem: Problem, inputs: dict[int, Array]
    ) -> None:
        super().__init__(owner, library, library)
        self.problem = problem
        self.memories: dict[int, int] = {}
        for operand in problem.operands:
            self.memories[operand.argument] = self.memory(self.descriptor(operand), ALLOCATE)
            with self._mapped(operand) as values:
                values[...] = inputs[operand.argument]

    @contextmanager
    def _mapped(self, operand: Operand) -> Iterator[Array]:
        memory, address = self.memories[operand.argument], c_void_p()
        self.library.call("memory_map_data", memory, ctypes.addressof(address))
        size = int(np.prod(operand.dims))
        flat = np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(c_float)), (size,))
        strides = [flat.itemsize * stride for stride in plain_strides(operand)]
        yield np.lib.stride_tricks.as_strided(flat, operand.dims, strides)
        self.library.call("memory_unmap_data", memory, address.value or 0)

    def runner(self, launch: Callable[[], object]) -> Runner:
        """For work that `launch` puts on the library's stream."""

        def result() -> Array:
            with self._mapped(self.problem.outputs[0]) as values:
                return values.copy()

        return Runner(launch, lambda: self.library.call("stream_wait", self.library.stream), result)


def on_engine(tensors: DeviceTensors) -> Runner:
    library = tensors.library
    arguments = tensors.execution_arguments(tensors.describe(tensors.problem), tensors.memories)
    return tensors.runner(library.prepared("primitive_execute", *arguments))
