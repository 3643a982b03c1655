"""Dropout keeps the elements that stock oneDNN keeps, where those are independent."""

from ctypes import Structure, byref, c_float, c_int, c_void_p

import numpy as np
import pytest
from c_api import F32, OURS, STOCK, Library
from problems import TRAINING

U8, S32, S64 = 6, 4, 16
SRC, DST, WEIGHTS, OFFSET, MASK, PROBABILITY, SEED = 1, 17, 33, 507, 509, 510, 511
SHAPE = [37, 37]


class Argument(Structure):
    _fields_ = (("id", c_int), ("memory", c_void_p))


def dropped(path, kind, probability, offset):
    """The destination and the mask. With an offset, the scalars are host scalars."""
    library = Library(path)
    square, bytes_square = library.desc(SHAPE, "ab"), library.desc(SHAPE, "ab", U8)
    on_host = offset is not None
    attr = library.make("primitive_attr_create")
    seed_type = S64 if on_host else S32
    library.call("primitive_attr_set_dropout_v2", attr, bytes_square, seed_type, on_host, on_host)
    parameters = {
        "matmul": (square, square, None, square),
        "eltwise_forward": (TRAINING, 0x21, square, square, c_float(0), c_float(0)),
        "softmax_forward": (TRAINING, 0x30000, square, square, 1),
    }[kind]
    pd = library.make(kind + "_primitive_desc_create", library.engine, *parameters, attr)

    def tensor(desc, array):
        return library.make("memory_create", desc, library.engine, c_void_p(array.ctypes.data))

    def scalar(data_type, array):
        if not on_host:
            return tensor(library.desc([1], "a", data_type), array)
        desc = library.make("memory_desc_create_host_scalar", data_type)
        return library.make("memory_create_host_scalar", desc, c_void_p(array.ctypes.data))

    src = np.random.default_rng(0).random(SHAPE, np.float32)
    dst, mask = np.full(SHAPE, np.nan, np.float32), np.full(SHAPE, 7, np.uint8)
    scalars = {
        PROBABILITY: (F32, np.float32([probability])),
        SEED: (seed_type, np.array([12345], np.int64 if on_host else np.int32)),
    } | ({OFFSET: (S64, np.int64([offset]))} if on_host else {})
    memories = {
        SRC: tensor(square, src),
        DST: tensor(square, dst),
        MASK: tensor(bytes_square, mask),
    }
    memories |= {arg: scalar(*typed) for arg, typed in scalars.items()}
    if kind == "matmul":
        memories[WEIGHTS] = memories[SRC]
    arguments = (Argument * len(memories))(*memories.items())
    stream = library.make("stream_create", library.engine, 1)
    primitive = library.make("primitive_create", pd)
    library.call("primitive_execute", primitive, stream, len(arguments), byref(arguments))
    return dst, mask


@pytest.mark.parametrize("offset", [1, 1 << 33])
@pytest.mark.parametrize("probability", [0, 0.3, 1])
@pytest.mark.parametrize("kind", ["matmul", "eltwise_forward", "softmax_forward"])
def test_masks_and_values_are_stocks(kind, probability, offset):
    ours, stock = (dropped(path, kind, probability, offset) for path in (OURS, STOCK))
    np.testing.assert_array_equal(ours[1], stock[1])
    np.testing.assert_allclose(ours[0], stock[0], rtol=1e-5)
    assert ours[1].mean() == pytest.approx(1 - probability, abs=0.1)


@pytest.mark.parametrize("offset", [None, 0])
@pytest.mark.parametrize("kind", ["matmul", "eltwise_forward", "softmax_forward"])
def test_neighbours_are_independent_with_no_offset(kind, offset):
    mask = dropped(OURS, kind, 0.5, offset)[1].ravel()
    assert mask.mean() == pytest.approx(0.5, abs=0.06)
    assert (mask[1:] == mask[:-1]).mean() == pytest.approx(0.5, abs=0.06)
