"""Which arrays are taken and given back, what is copied, and what bad calls are told."""

import array
import ctypes
import inspect
import pickle
import re
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import tilednn


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def test_all_works_without_pytorch(run_python):
    run_python("""
        import sys
        sys.modules["torch"] = None
        import tilednn
        assert "tilednn._native" not in sys.modules
        import numpy as np

        values = np.random.default_rng(0)
        x, w = values.standard_normal((2, 4, 6, 6)), values.standard_normal((5, 4, 3, 3))
        windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
        expected = np.einsum("nchwij,ocij->nohw", windows, w)
        np.testing.assert_allclose(tilednn.conv(x, w), expected)
        np.testing.assert_allclose(tilednn.Conv(w, activation="relu")(x), expected.clip(0))
        np.testing.assert_allclose(tilednn.pool(x, 3, 1), windows.max((4, 5)))
        np.testing.assert_allclose(tilednn.matmul(x, x[0, 0]), x @ x[0, 0])
        np.testing.assert_allclose(tilednn.softmax(x), np.exp(x) / np.exp(x).sum(3)[..., None])
        assert tilednn.softmax(memoryview(x)).shape == x.shape
    """)


@pytest.mark.parametrize(
    "vector",
    [
        array.array("f", [1, 2]),
        memoryview(array.array("d", [1, 0, 2]))[::2],
        (ctypes.c_float * 2)(1, 2),
        (ctypes.c_float.__ctype_be__ * 2)(1, 2),
        bytes([1, 2]),
    ],
)
def test_a_plain_buffer_gives_a_memoryview(vector):
    result = tilednn.matmul(vector, np.array([[1, 2], [3, 4]], np.int8))
    assert type(result) is memoryview
    assert result.tolist() == [7, 10]


class DLPackOnly:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


class WithNamespace(DLPackOnly):
    def __array_namespace__(self):
        return type(self)

    @classmethod
    def from_dlpack(cls, other):
        return cls(np.from_dlpack(other))


def test_dlpack_alone_is_enough():
    a = np.arange(6, dtype=np.float32).reshape(2, 3)[::-1]
    b = np.broadcast_to(a[0], (3, 3))
    result = tilednn.matmul(WithNamespace(a), DLPackOnly(b))
    assert type(result) is WithNamespace
    np.testing.assert_array_equal(result.values, a @ b)
    np.testing.assert_array_equal(tilednn.matmul(DLPackOnly(a), b), a @ b, strict=True)
    out = DLPackOnly(ones(2, 3))
    assert tilednn.matmul(a, b, out=out) is out
    np.testing.assert_array_equal(out.values, a @ b)


class Unversioned(DLPackOnly):
    def __dlpack__(self):
        return self.values.__dlpack__()


class Copying(DLPackOnly):
    def __dlpack__(self, **options):
        return self.values.__dlpack__(copy=True, **options)


class Altered(DLPackOnly):
    """Adds to fields of the versioned tensor, which are given by their offsets."""

    VERSION, DATA, DEVICE, LANES, BYTE_OFFSET = 0, 32, 40, 54, 72

    def __init__(self, values, changes):
        self.values, self.changes = values, changes

    def __dlpack__(self, **options):
        capsule = self.values.__dlpack__(**options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
        start = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        for offset, change in self.changes.items():
            ctypes.c_int64.from_address(start + offset).value += change
        return capsule


def test_what_dlpack_allows_is_read_and_given_back():
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    offset, pinned = {Altered.DATA: -256, Altered.BYTE_OFFSET: 256}, {Altered.DEVICE: 2}
    lenders = Unversioned(a), Copying(a), Altered(a, offset), Altered(a, pinned)
    holders = sys.getrefcount(a)
    for lender in lenders:
        np.testing.assert_array_equal(tilednn.matmul(lender, a.T), a @ a.T)
    assert sys.getrefcount(a) == holders


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (Altered.VERSION, "version 2 of DLPack"),
        (Altered.DEVICE, "not on the CPU"),
        (Altered.LANES, "element type"),
    ],
)
def test_what_dlpack_tells_apart_is_refused(field, message):
    with pytest.raises(TypeError, match=message):
        tilednn.softmax(Altered(ones(3), {field: 1}))


def test_an_out_whose_writes_would_be_lost_is_refused():
    frozen = ones(3)
    frozen.flags.writeable = False
    for out in (DLPackOnly(frozen), Copying(ones(3))):
        with pytest.raises(ValueError, match="read-only"):
            tilednn.softmax(ones(3), out=out)


def test_strided_arrays_are_not_copied(run_python):
    run_python("""
        import numpy as np, resource, tilednn

        def peak_mib():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

        whole, out = np.ones((2, 4096, 4096), np.float32)
        unaligned = np.ndarray(whole.shape, np.float32, bytearray(whole.nbytes + 1), offset=1)
        unaligned[...] = 1
        tilednn.matmul(whole[:512, :512], whole[0, :512])
        before = peak_mib()
        broadcast = np.broadcast_to(whole[0], whole.shape)
        for view in (whole, whole.T, whole[::2, 1:], broadcast, unaligned):
            assert (tilednn.matmul(view, whole[0, : view.shape[1]]) == view.shape[1]).all()
        tilednn.softmax(whole, out=out)
        tilednn.softmax(whole, out=unaligned)
        tilednn.layer_norm(out, 4096, out=out)
        assert peak_mib() - before < 16
    """)


def test_a_layer_packs_once_for_winograd(run_python):
    log = run_python("""
        import os
        os.environ["ONEDNN_VERBOSE"] = "1"
        import numpy as np, tilednn

        layer = tilednn.Conv(np.ones((64, 64, 3, 3), np.float32), padding=1)
        for batch in (1, 2, 1, 3):
            layer(np.ones((batch, 64, 56, 56), np.float32))
    """).stdout
    assert len(re.findall("exec,cpu,reorder,.* dst:f32:.*opaque", log)) == log.count("reorder") == 1
    assert log.count("exec,cpu,convolution,winograd") == 4


def test_nothing_leaks():
    x, grown = ones(2, 4, 6, 6), array.array("f", [1, 2])

    def calls():
        tilednn.Conv(ones(4, 4, 3, 3))(x[::-1])
        tilednn.softmax(WithNamespace(x))
        tilednn.softmax(x, out=x[::-1])
        tilednn.softmax(grown)
        with pytest.raises(ValueError, match="no axis"):
            tilednn.softmax(x, 7)

    calls()
    references = sys.getrefcount(x)
    tracemalloc.start()
    for _ in range(1000):
        calls()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert sys.getrefcount(x) == references
    assert held < 200_000
    grown.append(3)  # Fails while a buffer is lent.


def test_other_threads_run_meanwhile():
    a, out = ones(1500, 1500), np.zeros((1500, 1500), np.float32)
    worker = threading.Thread(target=lambda: [tilednn.matmul(a, a, out=out) for _ in range(3)])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The worker now loses the GIL only by giving it up.
    try:
        worker.start()
        assert worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
        worker.join()
    assert (out == 1500).all()


@pytest.mark.parametrize("name", tilednn.__all__)
def test_each_has_a_docstring_and_types(name):
    public = getattr(tilednn, name)
    assert name in dir(tilednn)
    assert public.__doc__
    for parameter in inspect.signature(public).parameters.values():
        assert parameter.annotation is not parameter.empty


X, W = ones(1, 4, 6, 6), ones(8, 4, 3, 3)
X_IS, W_IS = "`input` of shape (1, 4, 6, 6)", "`weight` of shape (8, 4, 3, 3)"
READ_ONLY = np.frombuffer(bytes(16), np.float32)
REPEATED = np.lib.stride_tricks.as_strided(ones(4), strides=[0])
DAMAGED = pickle.dumps(tilednn.Linear(ones(1, 77)), 0).replace(b"I77", b"I78")

BAD_VALUES = [
    (lambda: tilednn.conv(X, W, groups=2), f"{X_IS} has 4 channels, but {W_IS} with groups=2"),
    (lambda: tilednn.conv(X, W, groups=3), "`groups` is 3, which does not divide"),
    (lambda: tilednn.conv(X[0, 0], W), "`input` of shape (6, 6) must have as many axes as"),
    (lambda: tilednn.conv(X, W, ones(7)), "`bias` of shape (7,) must have one value for each of"),
    (lambda: tilednn.conv(X, W, scale=ones()), "`scale` of shape () must have one value"),
    (lambda: tilednn.conv(X, W, stride=0), "`stride` is 0"),
    (lambda: tilednn.conv(X, W, stride=(1, 1, 1)), "`stride` is (1, 1, 1), and there are 2"),
    (lambda: tilednn.conv(X, W, dilation=3), f"{W_IS} leaves no output from {X_IS}"),
    (lambda: tilednn.conv(X, W, padding="full"), "`padding` must be 'same', 'valid' or"),
    (lambda: tilednn.conv(X, W, stride=2, padding="same"), "needs a `stride` of 1"),
    (lambda: tilednn.conv(X, W, padding=2**31 - 1), "is too large"),
    (lambda: tilednn.conv(X, W, activation="swish"), "`activation` is 'swish', and must be one"),
    (lambda: tilednn.conv(X, W, algorithm="fft"), "`algorithm` must be"),
    (lambda: tilednn.conv(X, W, out=X), "`out` of shape (1, 4, 6, 6) must have the result's shape"),
    (lambda: tilednn.conv_transpose(X, W[:4], output_padding=1), "`output_padding` is 1"),
    (lambda: tilednn.Conv(W)(X[:, :3]), f"has 3 channels, but {W_IS}"),
    (lambda: tilednn.Conv(W, stride=0), "`stride` is 0"),
    (lambda: tilednn.Conv(W, stride=2, padding="same"), "needs a `stride` of 1"),
    (lambda: tilednn.Conv(W, groups=-1), "`groups` is -1, which does not divide"),
    (lambda: tilednn.Conv(ones()), "`weight` of shape () must have 3, 4 or 5 axes"),
    (lambda: tilednn.Conv(W, ones(4)), "`bias` of shape (4,) must have one value for each of"),
    (lambda: tilednn.ConvTranspose(W, scale=ones(8)), "`scale` of shape (8,) must have one value"),
    (lambda: tilednn.ConvTranspose(W, output_padding=1), "`output_padding` is 1"),
    (lambda: tilednn.Linear(W), f"{W_IS} must be (out_features, in_features)"),
    (lambda: tilednn.Linear(ones(5, 7), ones(7)), "`bias` of shape (7,) does not broadcast to"),
    (lambda: tilednn.Linear(ones(5, 7), scale=ones(7)), "`scale` of shape (7,) must have one"),
    (lambda: tilednn.Linear(ones(5, 7), activation="swish"), "`activation` is 'swish'"),
    (lambda: pickle.loads(DAMAGED), "the pickle of a layer is damaged"),
    (lambda: tilednn.Linear(ones(5, 7))(X), "of 6 values, and `weight` of shape (5, 7) takes"),
    (lambda: tilednn.matmul(X, W), f"{X_IS} has rows of 6 values, and `other` of shape (8, 4, 3"),
    (lambda: tilednn.matmul(X, ones(3, 6, 2)), "and `other` of shape (3, 6, 2) do not broadcast"),
    (lambda: tilednn.matmul(X, X, ones(5)), "`bias` of shape (5,) does not broadcast to"),
    (lambda: tilednn.matmul(X, ones()), "must each have an axis"),
    (lambda: tilednn.attention(X, W, W), "and `key` of shape (8, 4, 3, 3) differ in their last"),
    (
        lambda: tilednn.attention(X, X, X[:, :, :2]),
        "`value` of shape (1, 4, 2, 6) differ in length",
    ),
    (lambda: tilednn.attention(X, X[:, :2], X[:, :2]), "pass enable_gqa=True"),
    (lambda: tilednn.attention(X, X[:, :3], X[:, :3], enable_gqa=True), "do not divide those of"),
    (lambda: tilednn.attention(X, X, X, ones(5)), "`attn_mask` of shape (5,) does not broadcast"),
    (lambda: tilednn.pool(X, 7), f"`kernel_size` 7 leaves no output from {X_IS}"),
    (lambda: tilednn.pool(X, 2, padding=2), "`padding` is 2, more than half of `kernel_size`"),
    (lambda: tilednn.pool(X, (2,)), f"{X_IS} must be (batch, channels, ...)"),
    (lambda: tilednn.pool(X, 2, mode="min"), "`mode` must be"),
    (lambda: tilednn.softmax(X, 4), f"`dim` is 4, which is no axis of {X_IS}"),
    (lambda: tilednn.softmax(ones(*[1] * 13)), "`input` has 13 axes"),
    (lambda: tilednn.softmax(ones(4), out=READ_ONLY), "`out` of shape (4,) is read-only"),
    (lambda: tilednn.softmax(ones(4), out=DLPackOnly(READ_ONLY)), "is read-only"),
    (lambda: tilednn.softmax(ones(4), out=REPEATED), "`out` of shape (4,) is broadcast"),
    (lambda: tilednn.layer_norm(X, (4, 6)), "`normalized_shape` is (4, 6), which are not the"),
    (lambda: tilednn.layer_norm(X, 6, ones(4)), "`weight` of shape (4,) must have shape (6,)"),
    (lambda: tilednn.rms_norm(X, 6, eps=-1), "`eps`"),
    (lambda: tilednn.group_norm(X, 3), "`num_groups` is 3, which does not divide the channels"),
    (lambda: tilednn.batch_norm(X, None, None), "`running_mean` and `running_var` are both"),
    (lambda: tilednn.batch_norm(X, ones(4), ones(5)), "`running_var` of shape (5,) must have"),
    (
        lambda: tilednn.batch_norm(X, READ_ONLY, ones(4), training=True),
        "`running_mean` of shape (4,) is read-only",
    ),
]
BAD_TYPES = [
    (lambda: tilednn.conv(X, W.astype(float)), f"{X_IS} is float32 and {W_IS} is float64"),
    (lambda: tilednn.conv(X, W, np.ones(8)), "`bias` of shape (8,) is float64, and must be"),
    (lambda: tilednn.Conv(W, np.ones(8)), "`bias` of shape (8,) is float64, and must be"),
    (lambda: tilednn.Linear(np.ones((2, 2), int)), "`weight` of shape (2, 2) must hold floats"),
    (lambda: tilednn.conv(X, [[1.0]]), "`weight` is not an array"),
    (lambda: tilednn.conv(X, None), "`weight` is not an array"),
    (lambda: tilednn.conv(X, W, stride=1.5), "`stride` must be an integer"),
    (lambda: tilednn.conv(X, W, groups="1"), "`groups` must be an integer"),
    (lambda: tilednn.conv(X, W, activation=abs), "`activation` must be a name"),
    (lambda: tilednn.matmul(X, X.astype(int)), "`other` of shape (1, 4, 6, 6) must hold floats"),
    (lambda: tilednn.softmax(X.astype(complex)), "`input` has an element type that no operation"),
    (lambda: tilednn.softmax(X.astype(np.int8)), f"{X_IS} must hold floats, not int8"),
    (lambda: tilednn.softmax(X, out=X.astype(np.int8)), "`out` of shape (1, 4, 6, 6) is int8"),
    (lambda: tilednn.layer_norm(X, 6, eps="small"), "`eps` must be a number"),
]


@pytest.mark.parametrize(
    ("kind", "call", "message"),
    [(ValueError, *case) for case in BAD_VALUES] + [(TypeError, *case) for case in BAD_TYPES],
)
def test_a_bad_call_is_told_why(kind, call, message):
    with pytest.raises(kind, match=re.escape(message)):
        call()
    assert (X == 1).all()
