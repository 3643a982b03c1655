#include "core/names.hpp"

#include <ostream>

#include "core/attributes.hpp"
#include "oneapi/dnnl/dnnl_tilednn.h"

namespace tilednn {
namespace {

struct Name {
  unsigned value;
  const char* text;
};

const char* find(std::span<const Name> names, unsigned value, const char* otherwise) {
  const auto found = std::ranges::find(names, value, &Name::value);
  return found == names.end() ? otherwise : found->text;
}

}  // namespace

// An enumerator under its own name, less `dnnl_`; and less a prefix too.
#define N(name) \
  Name { dnnl_##name, #name }
#define P(prefix, name) \
  Name { dnnl_##prefix##_##name, #name }
#define NAMES(Type, label, ...)                   \
  const char* name_of(Type value) {               \
    static constexpr Name kNames[]{__VA_ARGS__};  \
    return find(kNames, value, "unknown " label); \
  }

// clang-format off
NAMES(dnnl_status_t, "status",
      N(success), N(out_of_memory), N(invalid_arguments), N(unimplemented), N(last_impl_reached),
      N(runtime_error), N(not_required), N(invalid_graph), N(invalid_graph_op), N(invalid_shape),
      N(invalid_data_type))
NAMES(dnnl_data_type_t, "dt",
      P(data_type, undef), N(f16), N(bf16), N(f32), N(s32), N(s8), N(u8), N(f64), N(boolean),
      N(f8_e5m2), N(f8_e4m3), N(s4), N(u4), N(e8m0), N(f4_e2m1), N(f4_e3m0), N(s64),
      N(data_type_max))
NAMES(dnnl_format_kind_t, "fmt_kind",
      P(format_kind, undef), P(format_kind, any), N(blocked), P(format_kind, opaque),
      P(format_kind, sparse), P(format_kind, host_scalar), P(format_kind, max))
NAMES(dnnl_sparse_encoding_t, "sparse_encoding",
      P(sparse_encoding, undef), N(csr), N(packed), N(coo))
NAMES(dnnl_engine_kind_t, "engine_kind", Name{dnnl_any_engine, "any"}, N(cpu), N(gpu))
NAMES(dnnl_primitive_kind_t, "prim_kind",
      Name{dnnl_undefined_primitive, "undef"}, N(reorder), N(shuffle), N(concat), N(sum),
      N(convolution), N(deconvolution), N(eltwise), N(lrn), N(batch_normalization),
      N(inner_product), N(rnn), N(gemm), N(binary), N(matmul), N(resampling), N(pooling),
      N(reduction), N(prelu), N(softmax), N(layer_normalization), N(group_normalization),
      Name{dnnl_tilednn_attention, "attention"}, N(primitive_kind_max))
NAMES(dnnl_prop_kind_t, "prop_kind",
      P(prop_kind, undef), N(forward_training), N(forward_inference), N(backward),
      N(backward_data), N(backward_weights), N(backward_bias))
NAMES(dnnl_alg_kind_t, "alg_kind",
      P(alg_kind, undef), N(convolution_direct), N(convolution_winograd), N(convolution_auto),
      N(deconvolution_direct), N(deconvolution_winograd),
      N(eltwise_relu), N(eltwise_tanh), N(eltwise_elu), N(eltwise_square), N(eltwise_abs),
      N(eltwise_sqrt), N(eltwise_linear), N(eltwise_soft_relu), N(eltwise_hardsigmoid),
      N(eltwise_logistic), N(eltwise_exp), N(eltwise_gelu_tanh), N(eltwise_swish), N(eltwise_log),
      N(eltwise_clip), N(eltwise_clip_v2), N(eltwise_pow), N(eltwise_gelu_erf), N(eltwise_round),
      N(eltwise_mish), N(eltwise_hardswish),
      N(eltwise_relu_use_dst_for_bwd), N(eltwise_tanh_use_dst_for_bwd),
      N(eltwise_elu_use_dst_for_bwd), N(eltwise_sqrt_use_dst_for_bwd),
      N(eltwise_logistic_use_dst_for_bwd), N(eltwise_exp_use_dst_for_bwd),
      N(eltwise_clip_v2_use_dst_for_bwd),
      N(pooling_max), N(pooling_avg_include_padding), N(pooling_avg_exclude_padding),
      N(lrn_across_channels), N(lrn_within_channel),
      N(vanilla_rnn), N(vanilla_lstm), N(vanilla_gru), N(lbr_gru), N(vanilla_augru), N(lbr_augru),
      N(binary_add), N(binary_mul), N(binary_max), N(binary_min), N(binary_div), N(binary_sub),
      N(binary_ge), N(binary_gt), N(binary_le), N(binary_lt), N(binary_eq), N(binary_ne),
      N(binary_select), N(resampling_nearest), N(resampling_linear),
      N(reduction_max), N(reduction_min), N(reduction_sum), N(reduction_mul), N(reduction_mean),
      N(reduction_norm_lp_max), N(reduction_norm_lp_sum), N(reduction_norm_lp_power_p_max),
      N(reduction_norm_lp_power_p_sum), N(softmax_accurate), N(softmax_log))
NAMES(dnnl_rnn_flags_t, "rnn_flags", P(rnn_flags, undef), N(rnn_flags_diff_weights_overwrite))
NAMES(dnnl_rnn_direction_t, "rnn_direction",
      P(rnn_direction, undef), N(unidirectional_left2right), N(unidirectional_right2left),
      N(bidirectional_concat), N(bidirectional_sum))
NAMES(dnnl_fpmath_mode_t, "fpmath_mode",
      P(fpmath_mode, strict), P(fpmath_mode, bf16), P(fpmath_mode, f16), P(fpmath_mode, any),
      P(fpmath_mode, tf32))
NAMES(dnnl_accumulation_mode_t, "accumulation_mode",
      P(accumulation_mode, strict), P(accumulation_mode, relaxed), P(accumulation_mode, any),
      P(accumulation_mode, s32), P(accumulation_mode, f32), P(accumulation_mode, f16))
NAMES(dnnl_scratchpad_mode_t, "scratchpad_mode",
      P(scratchpad_mode, library), P(scratchpad_mode, user))
NAMES(dnnl_rounding_mode_t, "rounding_mode",
      P(rounding_mode, environment), P(rounding_mode, stochastic))
NAMES(dnnl_quantization_mode_t, "quantization_mode",
      P(quantization_mode, undef), P(quantization_mode, static_sazp),
      P(quantization_mode, dynamic_mx), P(quantization_mode, dynamic_fp))
NAMES(dnnl_cpu_isa_t, "cpu_isa",
      N(cpu_isa_default), N(cpu_isa_sse41), N(cpu_isa_avx), N(cpu_isa_avx2), N(cpu_isa_avx2_vnni),
      N(cpu_isa_avx2_vnni_2), N(cpu_isa_avx512_core), N(cpu_isa_avx512_core_vnni),
      N(cpu_isa_avx512_core_bf16), N(cpu_isa_avx10_1_512), N(cpu_isa_avx10_1_512_amx),
      N(cpu_isa_avx10_1_512_amx_fp16), N(cpu_isa_avx10_2), N(cpu_isa_avx10_2_amx_2))
NAMES(dnnl_cpu_isa_hints_t, "cpu_isa_hints", N(cpu_isa_no_hints), N(cpu_isa_prefer_ymm))
// clang-format on

const char* name_of(dnnl_format_tag_t tag) {
#define TAG(name) #name,
  static constexpr const char* kTags[]{"undef", "any", TILEDNN_FORMAT_TAGS(TAG) "format_tag_last"};
  return static_cast<size_t>(tag) < std::size(kTags) ? kTags[tag] : "unknown fmt_tag";
}

const char* runtime_name(unsigned runtime) {
  static constexpr Name kNames[]{{DNNL_RUNTIME_NONE, "none"},
                                 {DNNL_RUNTIME_SEQ, "sequential"},
                                 {DNNL_RUNTIME_OMP, "OpenMP"},
                                 {DNNL_RUNTIME_TBB, "TBB"},
                                 {DNNL_RUNTIME_THREADPOOL, "threadpool"},
                                 {DNNL_RUNTIME_OCL, "OpenCL"},
                                 {DNNL_RUNTIME_SYCL, "SYCL"},
                                 {DNNL_RUNTIME_ZE, "Level Zero"}};
  return find(kNames, runtime, "unknown");
}

std::ostream& operator<<(std::ostream& out, Sizes sizes) {
  const char* separator = "";
  for (const Dim size : sizes.values) {
    out << separator;
    size == DNNL_RUNTIME_DIM_VAL ? out << '*' : out << size;
    separator = "x";
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, ArgumentName name) {
#define A(id) \
  Name { DNNL_ARG_##id, "DNNL_ARG_" #id }
  // clang-format off
  static constexpr Name kNames[]{
      A(SRC), A(SRC_1), A(SRC_2), A(SRC_3), A(DST), A(DST_1), A(DST_2),
      A(WEIGHTS), A(WEIGHTS_1), A(WEIGHTS_2), A(WEIGHTS_3), A(BIAS),
      A(MEAN), A(VARIANCE), A(SCALE), A(SHIFT), A(WORKSPACE), A(SCRATCHPAD),
      A(DIFF_SRC), A(DIFF_SRC_1), A(DIFF_SRC_2), A(DIFF_SRC_3),
      A(DIFF_DST), A(DIFF_DST_1), A(DIFF_DST_2),
      A(DIFF_WEIGHTS), A(DIFF_WEIGHTS_1), A(DIFF_WEIGHTS_2), A(DIFF_WEIGHTS_3), A(DIFF_BIAS),
      A(DIFF_SCALE), A(DIFF_SHIFT), A(ATTR_DROPOUT_MASK), A(ATTR_DROPOUT_PROBABILITY),
      A(ATTR_DROPOUT_SEED), A(ATTR_DROPOUT_OFFSET), A(ATTR_ROUNDING_SEED)};
  // clang-format on
  constexpr int kPostOp = DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
  if (const int buffer = name.id >> kBufferShift)
    return out << "buffer " << buffer << " of " << ArgumentName{name.id - buffer_id(0, buffer)};
  if (name.id >= kPostOp)
    out << "DNNL_ARG_ATTR_MULTIPLE_POST_OP(" << name.id / kPostOp - 1 << ") | ";
  if (name.id & DNNL_ARG_ATTR_SCALES) out << "DNNL_ARG_ATTR_SCALES | ";
  if (name.id & DNNL_ARG_ATTR_ZERO_POINTS) out << "DNNL_ARG_ATTR_ZERO_POINTS | ";
  if (name.id & DNNL_ARG_ATTR_POST_OP_DW) out << "DNNL_ARG_ATTR_POST_OP_DW | ";
  const int tensor = name.id % DNNL_ARG_ATTR_SCALES;
  if (tensor >= DNNL_ARG_MULTIPLE_SRC)
    return out << "DNNL_ARG_MULTIPLE_SRC + " << tensor - DNNL_ARG_MULTIPLE_SRC;
  const char* text = find(kNames, tensor, nullptr);
  return text ? out << text : out << "argument " << tensor;
}

}  // namespace tilednn
