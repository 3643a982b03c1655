"""The values of the C API that a log names."""

SRC, DST, WEIGHTS, BIAS, WORKSPACE, SCRATCHPAD = 1, 17, 33, 41, 64, 80
MEAN, VARIANCE, SCALE, SHIFT, DIFF_SCALE, DIFF_SHIFT = 49, 50, 51, 52, 255, 256
DIFF = 128  # From any other argument to its gradient.
MULTIPLE_SRC, SCALES, ZERO_POINTS, POST_OP = 1024, 4096, 8192, 32768
QUERY_IMPLEMENTATION, QUERY_ARGUMENT = 8, 255
RUNTIME = -(2**63)
MAX_RANK = 12


def _numbered(names: str, first: int, pattern: str = "{}") -> dict[str, int]:
    return {pattern.format(name): value for value, name in enumerate(names.split(), first)}


STATUSES = _numbered(
    "success out_of_memory invalid_arguments unimplemented last_impl_reached runtime_error", 0
)
TYPES = _numbered(
    "undef f16 bf16 f32 s32 s8 u8 f64 boolean f8_e5m2 f8_e4m3 s4 u4 e8m0 f4_e2m1 f4_e3m0 s64", 0
)
PROPAGATIONS = {
    "forward_training": 64,
    "forward_inference": 96,
    "backward": 128,
    "backward_data": 160,
    "backward_weights": 192,
}
NORMALIZATION_FLAGS = {letter: 1 << bit for bit, letter in enumerate("GCHRAM")}
DIRECTIONS = _numbered(
    "unidirectional_left2right unidirectional_right2left bidirectional_concat bidirectional_sum", 1
)
OUTPUT_NAMES = {
    argument: name
    for names in (
        _numbered("dst dst_iter dst_iter_c", DST),
        _numbered("mean variance", MEAN),
        _numbered("src src_1 src_iter_c", DIFF + SRC, "diff_{}"),
        _numbered("weights weights_iter peephole projection", DIFF + WEIGHTS, "diff_{}"),
        {"diff_bias": DIFF + BIAS, "diff_scale": DIFF_SCALE, "diff_shift": DIFF_SHIFT},
    )
    for name, argument in names.items()
}
SCRATCHPAD_MODES = _numbered("library user", 0)
FPMATH_MODES = _numbered("strict bf16 f16 any tf32", 0)
ACCUMULATION_MODES = _numbered("strict relaxed any s32 f32 f16", 0)
ALGORITHMS = {
    **_numbered("direct winograd auto", 0x1, "convolution_{}"),
    **_numbered("direct winograd", 0xA, "deconvolution_{}"),
    **_numbered(
        "relu tanh elu square abs sqrt linear soft_relu hardsigmoid logistic exp gelu_tanh swish "
        "log clip clip_v2 pow gelu_erf round mish hardswish",
        0x20,
        "eltwise_{}",
    ),
    **_numbered("relu tanh elu sqrt logistic exp clip_v2", 0x100, "eltwise_{}_use_dst_for_bwd"),
    **_numbered("add mul max min div sub ge gt le lt eq ne select", 0x1FFF0, "binary_{}"),
    **_numbered(
        "max min sum mul mean norm_lp_max norm_lp_sum norm_lp_power_p_max norm_lp_power_p_sum",
        0x2FFF2,
        "reduction_{}",
    ),
    **_numbered("nearest linear", 0x2FFF0, "resampling_{}"),
    **_numbered("accurate log", 0x30000, "softmax_{}"),
    "lrn_across_channels": 0xAFF,
    "lrn_within_channel": 0xBFF,
    "pooling_max": 0x1FF,
    "pooling_avg_include_padding": 0x2FF,
    "pooling_avg_exclude_padding": 0x3FF,
}
