"""Enough of oneDNN's graph API to run a graph of PyTorch tensors on a library loaded by path."""

import ctypes
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from ctypes import addressof, c_int, c_int64, c_size_t
from enum import IntEnum

import torch
from torch import Tensor

from tilednn.bench.library import CDims, Library

TYPES = {torch.float16: 1, torch.bfloat16: 2, torch.float32: 3, torch.int32: 4, torch.bool: 8}
CPU, VARIABLE, STRIDED, FUSION = 1, 1, 2, 1


class Kind(IntEnum):
    ADD = 2
    MATMUL = 39
    MULTIPLY = 46
    SOFTMAX = 64
    SELECT = 81
    GEN_INDEX = 84
    GREATER_EQUAL = 85


class LogicalTensor(ctypes.Structure):
    _fields_ = (
        ("id", c_size_t),
        ("ndims", c_int),
        ("dims", CDims),
        ("data_type", c_int),
        ("property", c_int),
        ("layout_type", c_int),
        ("strides", CDims),
    )


class Graph:
    """Its handles live until `owner` closes. Inner tensors are on PyTorch's meta device."""

    def __init__(self, library: Library, owner: ExitStack) -> None:
        self._library, self._owner = library, owner
        self._graph = library.create(owner, "graph_graph", "graph_graph_create", CPU)
        self._tensors: dict[int, tuple[Tensor, LogicalTensor]] = {}

    def _logical(self, tensor: Tensor) -> int:
        dims, strides = CDims(*tensor.shape), CDims(*tensor.stride())
        kind = TYPES[tensor.dtype], VARIABLE, STRIDED
        logical = LogicalTensor(id(tensor), tensor.dim(), dims, *kind, strides)
        return addressof(self._tensors.setdefault(id(tensor), (tensor, logical))[1])

    def add(
        self,
        kind: Kind,
        inputs: Sequence[Tensor],
        output: Tensor,
        axis: int | None = None,
        transpose_b: bool = False,
    ) -> Tensor:
        call, name = self._library.call, ctypes.create_string_buffer(kind.name.encode())
        op = self._library.create(
            self._owner, "graph_op", "graph_op_create", id(output), kind, addressof(name)
        )
        for tensor in inputs:
            call("graph_op_add_input", op, self._logical(tensor))
        call("graph_op_add_output", op, self._logical(output))
        if axis is not None:
            value = c_int64(axis)
            call("graph_op_set_attr_s64", op, 0x30, addressof(value), 1)
        if transpose_b:
            flag = ctypes.c_uint8(1)
            call("graph_op_set_attr_bool", op, 0x66, addressof(flag), 1)
        call("graph_add_op", self._graph, op)
        return output

    def compile(self, result: Tensor) -> Callable[[], None] | None:
        """What computes `result`; None unless the library makes one partition of the graph."""
        library, owner = self._library, self._owner
        count, partition = c_size_t(), c_size_t()
        library.call("graph_graph_finalize", self._graph)
        library.call("graph_graph_filter", self._graph, FUSION)
        library.call("graph_graph_get_partition_num", self._graph, addressof(count))
        if count.value != 1:
            return None
        library.call("graph_graph_get_partitions", self._graph, 1, addressof(partition))
        owner.callback(library.call, "graph_partition_destroy", partition.value)
        library.call("graph_partition_get_input_ports_num", partition.value, addressof(count))
        ports = (LogicalTensor * count.value)()
        library.call(
            "graph_partition_get_input_ports", partition.value, len(ports), addressof(ports)
        )
        inputs = [self._tensors[port.id][0] for port in ports]

        def listed(describe: Callable[[Tensor], int]) -> list[int]:
            lists = [(c_size_t * len(some))(*map(describe, some)) for some in (inputs, [result])]
            owner.callback(lists.clear)
            return [word for some in lists for word in (len(some), addressof(some))]

        def bound(tensor: Tensor) -> int:
            where = self._logical(tensor), library.engine, tensor.data_ptr()
            return library.create(owner, "graph_tensor", "graph_tensor_create", *where)

        kind = "graph_compiled_partition"
        compiled = library.create(owner, kind, f"{kind}_create", partition.value)
        library.call(
            "graph_partition_compile",
            partition.value,
            compiled,
            *listed(self._logical),
            library.engine,
        )
        owner.callback(self._tensors.clear)
        return library.prepared(f"{kind}_execute", compiled, library.stream, *listed(bound))
