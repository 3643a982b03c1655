"""Each kind of primitive answers queries, and is logged, as stock oneDNN's is."""

from ctypes import POINTER, byref, c_float, c_int, c_int64, c_void_p

import pytest
from c_api import OURS, STOCK, Library
from problems import BACKWARD_DATA, problems

QUERIES = {
    "kind": (2, c_int),
    "inputs": (3, c_int),
    "outputs": (4, c_int),
    "propagation": (11, c_int),
    "epsilon": (18, c_float),
    "flags": (19, c_int),
    "algorithm": (20, c_int),
    "alpha": (21, c_float),
    "beta": (22, c_float),
    "axis": (23, c_int),
    "local size": (24, c_int64),
    "k": (25, c_float),
    "p": (26, c_float),
    "cell": (28, c_int),
    "direction": (29, c_int),
    "activation": (30, c_int),
    "group size": (32, c_int64),
}
ARRAYS = {"strides": (14, c_int64), "factors": (27, c_float), "kernel": (31, c_int64)}
LISTS = dict(enumerate(["src", "diff_src", "weights", "diff_weights", "dst", "diff_dst"], 129))
TENSORS = [1, 2, 3, 17, 18, 19, 33, 34, 35, 36, 41]
ARGUMENTS = [*TENSORS, *(128 + tensor for tensor in TENSORS), 49, 50, 51, 52, 255, 256, 1024, 1025]
BY_ARGUMENT = 255
NORMALIZATIONS = 9, 21


def answers(library, pd):
    found = {}
    for name, (query, kind) in QUERIES.items():
        if library.c.dnnl_primitive_desc_query(pd, query, 0, byref(value := kind())) == 0:
            found[name] = value.value
    for name, (query, kind) in ARRAYS.items():
        if library.c.dnnl_primitive_desc_query(pd, query, 0, byref(array := POINTER(kind)())) == 0:
            found[name] = array[:2]
    if found.get("kind") in NORMALIZATIONS and found["propagation"] == BACKWARD_DATA:
        del found["outputs"]  # Stock counts the gradients of scale and shift, which it leaves out.
    tensors = {(name, i): (query, i) for query, name in LISTS.items() for i in range(5)}
    for name, question in (tensors | {arg: (BY_ARGUMENT, arg) for arg in ARGUMENTS}).items():
        desc = c_void_p(library.c.dnnl_primitive_desc_query_md(pd, *question))
        if library.c.dnnl_memory_desc_get_size(desc):
            found[name] = library.facts(desc)
    return found


@pytest.fixture(scope="module")
def libraries():
    return Library(OURS), Library(STOCK)


def test_queries_have_stocks_answers(libraries):
    ours, stock = ([(name, answers(side, pd)) for name, pd in problems(side)] for side in libraries)
    differences = [
        (name, key, mine.get(key), theirs.get(key))
        for (name, mine), (_, theirs) in zip(ours, stock, strict=True)
        for key in mine | theirs
        if mine.get(key) != theirs.get(key)
    ]
    assert differences == []


def test_log_lines_are_stocks(libraries, capfd):
    def lines(library):
        made = [pd for _, pd in problems(library)]
        library.call("set_verbose", 2)
        for pd in made:
            library.make("primitive_create", pd)
        library.call("set_verbose", 0)
        fields = [line.split(",") for line in capfd.readouterr().out.splitlines()]
        events = "create:cache_miss", "create:cache_hit"
        created = [[line[5], *line[7:-1]] for line in fields if line[3:] and line[3] in events]
        assert len(created) == len(made)
        return created

    ours, stock = map(lines, libraries)
    assert ours == stock
