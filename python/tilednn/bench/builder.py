"""Turns the parts of a problem into the handles of a library."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_char_p

import numpy as np

from . import constants as c
from .layouts import ANY, blocked_tag, plain_strides, withheld
from .library import PEER, Library, Value
from .problem import Algorithm, Argument, Operand, Problem, Several, Slot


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
