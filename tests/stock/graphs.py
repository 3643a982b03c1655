"""Runs a graph of one operation through either library's C API."""

from ctypes import addressof, byref, c_size_t, c_uint8, c_void_p
from dataclasses import dataclass, field

import numpy as np
from c_api import Refused, dims

from graph_abi import (
    ATTRIBUTES,
    CONSTANT,
    FUSION,
    HOST_SCALAR,
    KINDS,
    STRIDED,
    VARIABLE,
    LogicalTensor,
    encoded,
)

F16, BF16, F32, S32, S8, U8, BOOLEAN, S4, U4, S64 = 1, 2, 3, 4, 5, 6, 8, 11, 12, 16
STORED = {F16: "f2", BF16: "u2", F32: "f4", S32: "i4", S8: "i1", U8: "u1", BOOLEAN: "u1", S64: "i8"}
UNSUPPORTED = "unsupported"


@dataclass
class Input:
    values: np.ndarray
    type: int = F32
    property: int = VARIABLE

    def stored(self, strides):
        values = self.values.transpose(np.argsort(strides)[::-1]).ravel()
        if self.type in {S4, U4}:
            codes = values.astype(int) & 15
            return (codes[::2] | codes[1::2] << 4).astype("u1")
        if self.type == BF16:
            values = values.astype("f4").view("u4") >> 16
        return values.astype(STORED[self.type])

    def __repr__(self):
        return f"{self.type}:{list(self.values.shape)}"


@dataclass
class Case:
    inputs: list
    attributes: dict = field(default_factory=dict)
    types: list | None = None  # of the outputs; one like the first input if None


def _pointers(addresses):
    return c_size_t(len(addresses)), (c_void_p * len(addresses))(*addresses)


def _read(logical, buffer):
    shape, strides = logical.dims[: logical.ndims], logical.strides[: logical.ndims]
    stored = np.dtype(STORED[logical.data_type])
    array = np.ndarray(shape, stored, buffer, strides=[stored.itemsize * s for s in strides])
    if logical.data_type == BF16:
        array = np.array(array.astype("u4") << 16).view("f4")
    return array * 1.0


def _logical(identity, shape, data_type, role, draw):
    if shape is None:
        unknown = dims([-(2**63)] * 12)
        return LogicalTensor(identity, -1, unknown, data_type, role, STRIDED, unknown)
    order, strides, size = list(range(len(shape))), [0] * len(shape), 1
    if draw and role == VARIABLE and data_type in STORED:
        draw.shuffle(order)
        role = draw.choice([VARIABLE, CONSTANT])
    for axis in reversed(order):
        strides[axis], size = size, size * shape[axis]
    return LogicalTensor(identity, len(shape), dims(shape), data_type, role, STRIDED, dims(strides))


def build(library, kind, case, shapes=None, draw=None):
    """The graph, its inputs and its outputs, whose `shapes` are unknown unless they are given.

    With `draw`, each tensor has its axes in any order, and may be a constant.
    """
    op = library.make("graph_op_create", c_size_t(0), KINDS[kind], b"the operation")
    for name, value in case.attributes.items():
        setter, values = encoded(name, value)
        library.call(setter, op, ATTRIBUTES[name], values.ctypes, c_size_t(values.size))
    inputs, outputs = [], []
    for given in case.inputs:
        inputs.append(_logical(len(inputs), given.values.shape, given.type, given.property, draw))
        library.call("graph_op_add_input", op, byref(inputs[-1]))
    for index, data_type in enumerate(case.types or [case.inputs[0].type]):
        shape = shapes and shapes[index]
        outputs.append(_logical(len(inputs) + index, shape, data_type, VARIABLE, draw))
        outputs[-1].property = VARIABLE
        library.call("graph_op_add_output", op, byref(outputs[-1]))

    graph = library.make("graph_graph_create", 1)
    library.call("graph_add_op", graph, op)
    return graph, inputs, outputs


def run(library, kind, case, shapes=None, draw=None):
    """Returns the outputs as floats, or raises `Refused`."""
    graph, inputs, outputs = build(library, kind, case, shapes, draw)
    partition, supported = c_void_p(), c_uint8()
    library.call("graph_graph_finalize", graph)
    library.call("graph_graph_filter", graph, FUSION)
    library.call("graph_graph_get_partitions", graph, c_size_t(1), byref(partition))
    library.call("graph_partition_is_supported", partition, byref(supported))
    if not supported:
        raise Refused(UNSUPPORTED)
    compiled = library.make("graph_compiled_partition_create", partition)
    ports = [_pointers([addressof(port) for port in side]) for side in (inputs, outputs)]
    library.call(
        "graph_partition_compile", partition, compiled, *ports[0], *ports[1], library.engine
    )

    results = []
    for port in outputs:
        query = "graph_compiled_partition_query_logical_tensor"
        library.call(query, compiled, c_size_t(port.id), byref(port))
        size = c_size_t()
        library.call("graph_logical_tensor_get_mem_size", byref(port), byref(size))
        results.append(np.full(size.value + 8, 255, "u1"))

    def tensor(port, array):
        data = c_void_p(array.ctypes.data)
        if port.property == HOST_SCALAR:
            return library.make("graph_tensor_create_scalar", byref(port), data).value
        return library.make("graph_tensor_create", byref(port), library.engine, data).value

    sources = list(map(Input.stored, case.inputs, [port.strides[: port.ndims] for port in inputs]))
    stream = library.make("stream_create", library.engine, 1)
    read = _pointers(list(map(tensor, inputs, sources)))
    written = _pointers(list(map(tensor, outputs, results)))
    library.call("graph_compiled_partition_execute", compiled, stream, *read, *written)
    library.call("stream_wait", stream)
    return list(map(_read, outputs, results))
