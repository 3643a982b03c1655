"""Recurrent networks give stock oneDNN's results and gradients."""

from ctypes import Structure, c_float, c_int, c_void_p

import numpy as np
import pytest
from c_api import OURS, STOCK, Library

TRAINING, BACKWARD, TANH, WORKSPACE, GRADIENT, WORKSPACE_QUERY = 64, 128, 0x21, 64, 128, 135
X, H0, C0, ATTENTION, Y, H, C, W, U, PEEPHOLE, PROJECTION, BIAS = (
    *(1, 2, 3, 4),
    *(17, 18, 19),
    *(33, 34, 35, 36, 41),
)
SIMPLE = [X, H0, W, U, BIAS, Y, H]
ATTENDING = [X, H0, ATTENTION, W, U, BIAS, Y, H]
ARGUMENTS = {
    "vanilla_rnn": SIMPLE,
    "lstm": [X, H0, C0, W, U, PEEPHOLE, PROJECTION, BIAS, Y, H, C],
    "gru": SIMPLE,
    "lbr_gru": SIMPLE,
    "augru": ATTENDING,
    "lbr_augru": ATTENDING,
}
LEFT_TO_RIGHT, CONCAT, SUM = 1, 3, 4


class Argument(Structure):
    _fields_ = (("id", c_int), ("memory", c_void_p))


def shapes_of(cell, direction):
    steps, batch, units = 4, 3, 21
    stack = (1 if "augru" in cell else 2, 2 if direction >= CONCAT else 1)
    gates = {"vanilla_rnn": 1, "lstm": 4}.get(cell, 3)
    outputs = 18 if cell == "lstm" else units
    return {
        X: (steps, batch, outputs),
        ATTENTION: (steps, batch, 1),
        Y: (steps, batch, outputs * (2 if direction == CONCAT else 1)),
        **dict.fromkeys((H0, H), (*stack, batch, outputs)),
        **dict.fromkeys((C0, C), (*stack, batch, units)),
        **dict.fromkeys((W, U), (*stack, outputs, gates, units)),
        PEEPHOLE: (*stack, 3, units),
        PROJECTION: (*stack, units, outputs),
        BIAS: (*stack, gates + cell.startswith("lbr"), units),
    }


def run(library, cell, direction, arrays, ids, *hint):
    """Executes one pass on `arrays`, each of which is described as it lies."""
    descs = {
        i: library.desc(arrays[i].shape, [stride // 4 for stride in arrays[i].strides]) for i in ids
    }
    before, after = ([TANH], [c_float(0)] * 2) if cell == "vanilla_rnn" else ([], [])
    name = f"{cell}_{'backward' if hint else 'forward'}_primitive_desc_create"
    head = [library.engine, BACKWARD if hint else TRAINING, *before, direction]
    pd = library.make(name, *head, *descs.values(), 0, *after, *hint, None)
    descs[WORKSPACE] = c_void_p(library.c.dnnl_primitive_desc_query_md(pd, WORKSPACE_QUERY, 0))
    size = library.c.dnnl_memory_desc_get_size(descs[WORKSPACE])
    arrays.setdefault(WORKSPACE, np.zeros(size, np.uint8))
    arguments = [
        Argument(
            i, library.make("memory_create", d, library.engine, c_void_p(arrays[i].ctypes.data))
        )
        for i, d in descs.items()
    ]
    stream = library.make("stream_create", library.engine, 1)
    table = (Argument * len(arguments))(*arguments)
    library.call(
        "primitive_execute", library.make("primitive_create", pd), stream, len(table), table
    )
    return pd


def train(path, cell, direction, attention):
    random, library = np.random.default_rng(1), Library(path)
    ids, shapes = ARGUMENTS[cell], shapes_of(cell, direction)
    both = ids + [i + GRADIENT for i in ids]
    arrays = {i: random.uniform(-0.5, 0.5, shapes[i % GRADIENT]).astype(np.float32) for i in both}
    if ATTENTION in ids:
        arrays[ATTENTION] *= attention
    forward = run(library, cell, direction, arrays, ids)
    for i in {W, U, PROJECTION} & set(ids):  # Stock's backward pass wants the inputs innermost.
        arrays[i] = np.moveaxis(np.moveaxis(arrays[i], 2, -1).copy(), -1, 2)
    run(library, cell, direction, arrays, both, forward)
    return {i: arrays[i] for i in both}


def assert_same(cell, direction, ids, attention=1):
    ours, stock = (train(path, cell, direction, attention) for path in (OURS, STOCK))
    for i in ids:
        np.testing.assert_allclose(ours[i], stock[i], atol=1e-5, rtol=1e-5, err_msg=f"argument {i}")


@pytest.mark.parametrize("cell", ["vanilla_rnn", "lstm", "gru", "lbr_gru"])
@pytest.mark.parametrize("direction", range(LEFT_TO_RIGHT, SUM + 1))
def test_training_gives_stocks_values(cell, direction):
    assert_same(cell, direction, [Y, H] + [i + GRADIENT for i in ARGUMENTS[cell]])


@pytest.mark.parametrize("cell", ["augru", "lbr_augru"])
def test_attention_gives_stocks_outputs(cell):
    """Stock runs one direction only, and its gradients are not derivatives under attention."""
    assert_same(cell, LEFT_TO_RIGHT, [Y, H])
    assert_same(cell, LEFT_TO_RIGHT, [i + GRADIENT for i in SIMPLE], attention=0)
