"""Enough of oneDNN's graph API to run a graph of PyTorch tensors on a library loaded by path."""

import ctypes
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from ctypes import addressof, c_size_t

import torch
from torch import Tensor

from graph_abi import (
    ATTRIBUTES,
    CONSTANT,
    FUSION,
    KINDS,
    STRIDED,
    VARIABLE,
    LogicalTensor,
    Setting,
    encoded,
)
from tilednn.bench.library import CPU_ENGINE, CDims, Library

TYPES = {
    torch.float16: 1,
    torch.bfloat16: 2,
    torch.float32: 3,
    torch.int32: 4,
    torch.int8: 5,
    torch.uint8: 6,
    torch.bool: 8,
}


class Graph:
    """Its handles live until `owner` closes. A parameter is a constant.

    A tensor on PyTorch's meta device gets memory only if it passes between two partitions.
    """

    def __init__(self, library: Library, owner: ExitStack) -> None:
        self._library, self._owner = library, owner
        self._graph = library.create(owner, "graph_graph", "graph_graph_create", CPU_ENGINE)
        self._tensors: dict[int, tuple[Tensor, LogicalTensor]] = {}
        self._kept: list[object] = []
        owner.callback(lambda: self._kept.clear())  # It keeps all of `self`.

    def _logical(self, tensor: Tensor) -> int:
        dims, strides = CDims(*tensor.shape), CDims(*tensor.stride())
        role = CONSTANT if isinstance(tensor, torch.nn.Parameter) else VARIABLE
        logical = LogicalTensor(
            id(tensor), tensor.dim(), dims, TYPES[tensor.dtype], role, STRIDED, strides
        )
        return addressof(self._tensors.setdefault(id(tensor), (tensor, logical))[1])

    def add(
        self,
        kind: str,
        inputs: Sequence[Tensor],
        output: Tensor,
        *more_outputs: Tensor,
        **settings: Setting,
    ) -> Tensor:
        call, name = self._library.call, ctypes.create_string_buffer(kind.encode())
        op = self._library.create(
            self._owner, "graph_op", "graph_op_create", id(output), KINDS[kind], addressof(name)
        )
        for tensor in inputs:
            call("graph_op_add_input", op, self._logical(tensor))
        for tensor in (output, *more_outputs):
            call("graph_op_add_output", op, self._logical(tensor))
        for attribute, value in settings.items():
            setter, values = encoded(attribute, value)
            call(setter, op, ATTRIBUTES[attribute], values.ctypes.data, values.size)
        call("graph_add_op", self._graph, op)
        return output

    def partitions(self) -> list[int]:
        library, count = self._library, c_size_t()
        library.call("graph_graph_finalize", self._graph)
        library.call("graph_graph_filter", self._graph, FUSION)
        library.call("graph_graph_get_partition_num", self._graph, addressof(count))
        partitions = (c_size_t * count.value)()
        library.call("graph_graph_get_partitions", self._graph, count.value, addressof(partitions))
        for partition in partitions:
            self._owner.callback(library.call, "graph_partition_destroy", partition)
        return list(partitions)

    def memory(self, port: int) -> Tensor:
        """Where the values are of the tensor with this `id`."""
        held, logical = self._tensors[port]
        if held.is_meta:
            self._kept.append(held)  # Its `id` must stay its own.
            held = torch.empty_like(held, device="cpu")
            self._tensors[port] = held, logical
        return held

    def _ports(self, partition: int, side: str) -> list[LogicalTensor]:
        count, query = c_size_t(), f"graph_partition_get_{side}_ports"
        self._library.call(f"{query}_num", partition, addressof(count))
        ports = (LogicalTensor * count.value)()
        self._library.call(query, partition, len(ports), addressof(ports))
        return [self._tensors[port.id][1] for port in ports]

    def compile(self, partition: int) -> Callable[[], None]:
        library, owner = self._library, self._owner
        sides = [self._ports(partition, side) for side in ("input", "output")]

        def listed(describe: Callable[[LogicalTensor], int]) -> list[int]:
            lists = [(c_size_t * len(side))(*map(describe, side)) for side in sides]
            self._kept.append(lists)
            return [word for some in lists for word in (len(some), addressof(some))]

        def bound(logical: LogicalTensor) -> int:
            where = addressof(logical), library.engine, self.memory(logical.id).data_ptr()
            return library.create(owner, "graph_tensor", "graph_tensor_create", *where)

        kind = "graph_compiled_partition"
        compiled = library.create(owner, kind, f"{kind}_create", partition)
        ports = listed(addressof)
        library.call("graph_partition_compile", partition, compiled, *ports, library.engine)
        return library.prepared(f"{kind}_execute", compiled, library.stream, *listed(bound))
