"""Just enough of the C API, through ctypes, to put the same question to two libraries."""

import ctypes
import os
import re
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

ROOT = Path(__file__).parents[2]
OURS = Path(os.environ.get("TILEDNN_PREFIX", ROOT / "build/dev")) / "lib/libdnnl.so.3"
STOCK = Path(sys.base_prefix) / "lib/libdnnl.so.3"

_TAG_LIST = (ROOT / "include/oneapi/dnnl/c/format_tags.h").read_text().partition("#define")[2]
TAGS = ["undef", "any", *re.findall(r"X\((\w+)\)", _TAG_LIST)]
F32, S8, S4 = 3, 5, 11
RUNTIME = -(2**63)


class Refused(Exception):
    """Its argument is the status."""


def dims(values):
    return (c_int64 * 12)(*values)


class Library:
    def __init__(self, path):
        self.c = ctypes.CDLL(str(path), mode=os.RTLD_LOCAL)
        self.c.dnnl_memory_desc_get_size.restype = c_size_t
        self.c.dnnl_primitive_desc_query_md.restype = c_void_p
        self.c.dnnl_version.restype = POINTER(c_char_p)
        hash_after_three_ints = self.c.dnnl_version()[2]
        assert (b"tileDNN" in hash_after_three_ints) == (Path(path) == OURS)
        self.engine = self.make("engine_create", 1, c_size_t(0))

    def call(self, name, *args):
        if status := getattr(self.c, "dnnl_" + name)(*args):
            raise Refused(status)

    def make(self, name, *args):
        made = c_void_p()
        self.call(name, byref(made), *args)
        return made

    def desc(self, shape, layout="any", data_type=F32):
        """`layout` is a tag or strides."""
        way, value = ("tag", TAGS.index(layout)) if layout in TAGS else ("strides", dims(layout))
        name = "memory_desc_create_with_" + way
        return self.make(name, len(shape), dims(shape), data_type, value)

    def facts(self, desc):
        """All that can be asked of a blocked descriptor."""

        def ask(query, answer):
            self.call("memory_desc_query", desc, query, byref(answer))
            return answer

        def array(query, count):
            return ask(query, POINTER(c_int64)())[:count]

        axes, blocks = ask(256, c_int()).value, ask(263, c_int()).value
        return {
            "dims": array(257, axes),
            "type": ask(258, c_int()).value,
            "offset": ask(259, c_int64()).value,
            "padded": array(260, axes),
            "strides": array(14, axes),
            "blocks": list(zip(array(264, blocks), array(265, blocks), strict=True)),
            "bytes": self.c.dnnl_memory_desc_get_size(desc),
        }
