"""The graph API's names and structures, for ctypes."""

import ctypes
import re
from collections.abc import Sequence
from ctypes import c_int, c_int64, c_size_t
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

VARIABLE, CONSTANT, HOST_SCALAR = 1, 2, 3
STRIDED, FUSION = 2, 1
Setting = str | float | Sequence[float]


def _enumerators(prefix: str) -> dict[str, int]:
    headers = sorted((Path(__file__).parents[1] / "include/oneapi/dnnl").rglob("*graph*.h"))
    text, values, value = "".join(header.read_text() for header in headers), {}, -1
    for name, given in re.findall(rf"^ +{prefix}(\w+)(?: = (\w+))?,", text, re.MULTILINE):
        values[name] = value = int(given, 0) if given else value + 1
    return values


KINDS, ATTRIBUTES = _enumerators("dnnl_graph_op_(?!attr)"), _enumerators("dnnl_graph_op_attr_")


class LogicalTensor(ctypes.Structure):
    _fields_ = (
        ("id", c_size_t),
        ("ndims", c_int),
        ("dims", c_int64 * 12),
        ("data_type", c_int),
        ("property", c_int),
        ("layout_type", c_int),
        ("strides", c_int64 * 12),
    )


def encoded(name: str, value: Setting) -> tuple[str, NDArray[np.generic]]:
    """The function that sets an attribute, without its `dnnl_`, and the elements that it takes."""
    if isinstance(value, str):
        return "graph_op_set_attr_str", np.frombuffer(value.encode() + b"\0", "u1")[:-1]
    # An attribute's number tells its type.
    kind = sum(ATTRIBUTES[name] >= ATTRIBUTES[first] for first in ("axis", "exclude_pad"))
    suffix, element = [("f32", "f4"), ("s64", "i8"), ("bool", "u1")][kind]
    return f"graph_op_set_attr_{suffix}", np.array(value, element)
