"""One small problem of each kind, direction and notable flag, as a call that describes it."""

from ctypes import c_float, c_int64, c_void_p

from c_api import RUNTIME, dims

TRAINING, INFERENCE, BACKWARD, BACKWARD_DATA = 64, 96, 128, 160
GLOBAL_STATS, SCALE, SHIFT, RELU, ADD_RELU, RMS = 1, 2, 4, 8, 16, 32


def floats(*values):
    return (c_float * len(values))(*values)


def problems(library):
    """Yields (name, primitive descriptor). Backward passes take the last forward one as a hint."""
    desc, f, hint = library.desc, c_float, None

    def made(name, *args, label=""):
        nonlocal hint
        last = [hint, None] if "backward" in name else [None]
        pd = library.make(name + "_primitive_desc_create", library.engine, *args, *last)
        if "backward" not in name:
            hint = pd
        return f"{name} {label}", pd

    image, small = desc([2, 6, 8, 10], "abcd"), desc([2, 6, 4, 5], "abcd")
    for algorithm in 0x30000, 0x30001:
        yield made("softmax_forward", TRAINING, algorithm, image, image, 1, label=algorithm)
        yield made("softmax_backward", algorithm, image, image, image, 1, label=algorithm)

    for algorithm in 0x20, 0x101:
        shape = f(0.5), f(0)
        yield made("eltwise_forward", TRAINING, algorithm, image, image, *shape, label=algorithm)
        yield made("eltwise_backward", algorithm, image, image, image, *shape, label=algorithm)

    rows, row_statistics = desc([3, 4, 16], "abc"), desc([3, 4], "ab")
    for kind, data, own, flag_sets in [
        ("batch", image, [], [0, SCALE, SHIFT, SCALE | SHIFT | GLOBAL_STATS, RELU]),
        ("batch", desc([5, 3], "ab"), [], [0]),
        ("group", image, [c_int64(3)], [0, SCALE | SHIFT, GLOBAL_STATS]),
        ("layer", rows, [row_statistics], [0, SCALE | SHIFT, GLOBAL_STATS, RMS | SCALE]),
        ("layer", rows, [None], [SHIFT]),
    ]:
        for flags in flag_sets:
            rest, name = [*own, f(0.25), flags], kind + "_normalization"
            for way in INFERENCE, TRAINING:
                yield made(name + "_forward", way, data, data, *rest, label=(way, flags))
            stock_needs_all_gradients = kind == "layer" and flags & (SCALE | SHIFT)
            for way in [BACKWARD] if stock_needs_all_gradients else [BACKWARD, BACKWARD_DATA]:
                yield made(name + "_backward", way, data, data, data, *rest, label=(way, flags))

    for algorithm in 0xAFF, 0xBFF:
        response = c_int64(3), f(0.5), f(0.625), f(2)
        yield made("lrn_forward", TRAINING, algorithm, image, image, *response, label=algorithm)
        yield made("lrn_backward", algorithm, image, image, image, *response, label=algorithm)

    slopes = desc([1, 6, 1, 1], "abcd")
    yield made("prelu_forward", TRAINING, image, slopes, image)
    yield made("prelu_backward", image, slopes, image, slopes, image)
    for algorithm in 0x2FFF4, 0x2FFF8:
        yield made("reduction", algorithm, image, slopes, f(2), f(0.5), label=algorithm)
    yield made("resampling_forward", TRAINING, 0x2FFF0, floats(2, 2), small, None, label="factors")
    yield made("resampling_forward", TRAINING, 0x2FFF1, None, small, image)
    yield made("resampling_backward", 0x2FFF1, None, small, image)
    yield made("shuffle_forward", TRAINING, image, image, 1, c_int64(2))
    yield made("shuffle_backward", image, image, 1, c_int64(2))
    yield made("concat", None, 2, 1, (c_void_p * 2)(image, desc([2, 3, 8, 10], "abcd")))
    yield made("sum", image, 3, floats(1, 2, 3), (c_void_p * 3)(image, image, image))

    late = desc([RUNTIME, 4], "ab"), library.engine, desc([RUNTIME, 4], "ba"), library.engine
    yield "reorder run-time", library.make("reorder_primitive_desc_create", *late, None)

    two, zero = dims([2, 2]), dims([0, 0])
    for algorithm in 0x1FF, 0x2FF:
        window = small, two, two, zero, zero, zero
        yield made("pooling_forward", TRAINING, algorithm, image, *window, label=algorithm)
        yield made("pooling_backward", algorithm, image, *window, label=algorithm)

    bias, kernels = desc([6], "a"), desc([6, 6, 2, 2], "abcd")
    window = two, zero, zero, zero
    for kind, algorithm, src, weights, dst, rest in [
        ("convolution", [1], image, kernels, small, window),
        ("convolution", [1], image, desc([2, 3, 3, 2, 2], "abcde"), small, window),
        ("deconvolution", [0xA], small, kernels, image, window),
        ("inner_product", [], small, desc([6, 6, 4, 5], "abcd"), desc([2, 6], "ab"), []),
    ]:
        yield made(kind + "_forward", TRAINING, *algorithm, src, weights, bias, dst, *rest)
        yield made(kind + "_backward_data", *algorithm, src, weights, dst, *rest)
        yield made(kind + "_backward_weights", *algorithm, src, weights, bias, dst, *rest)
        yield made(kind + "_backward_weights", *algorithm, src, weights, None, dst, *rest)

    sequence, state = desc([5, 2, 4], "abc"), desc([1, 1, 2, 4], "abcd")
    gates, gate_bias = desc([1, 1, 4, 3, 4], "abcde"), desc([1, 1, 3, 4], "abcd")
    forward = sequence, state, gates, gates, gate_bias, sequence, state
    yield made("gru_forward", INFERENCE, 1, *forward, 0, label="inference")
    yield made("gru_forward", TRAINING, 1, *forward, 0)
    transposed = desc([1, 1, 4, 3, 4], "abdec")
    saved = sequence, state, transposed, transposed, gate_bias, sequence, state
    yield made("gru_backward", BACKWARD, 1, *saved, *forward, 1)
    gates, gate_bias = desc([1, 1, 4, 4, 4], "abcde"), desc([1, 1, 4, 4], "abcd")
    weights = gates, gates, desc([1, 1, 3, 4], "abcd"), None, gate_bias
    yield made(
        "lstm_forward", INFERENCE, 2, sequence, state, state, *weights, sequence, None, None, 0
    )
