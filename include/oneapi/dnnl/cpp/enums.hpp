// The enumerations that belong to no class. The C headers say what their values mean.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#define TILEDNN_CONVERT_TO_C(Enum, CEnum) \
  inline CEnum convert_to_c(Enum value) { return static_cast<CEnum>(value); }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators.
#define TILEDNN_BITMASK_OP(Flags, op)                                                \
  constexpr Flags operator op(Flags a, Flags b) {                                    \
    return static_cast<Flags>(static_cast<unsigned>(a) op static_cast<unsigned>(b)); \
  }                                                                                  \
  inline Flags& operator op## = (Flags & a, Flags b) { return a = a op b; }

#define DNNL_DEFINE_BITMASK_OPS(Flags) \
  TILEDNN_BITMASK_OP(Flags, |)         \
  TILEDNN_BITMASK_OP(Flags, &)         \
  TILEDNN_BITMASK_OP(Flags, ^)         \
  constexpr Flags operator~(Flags a) { return static_cast<Flags>(~static_cast<unsigned>(a)); }
// NOLINTEND(bugprone-macro-parentheses)

namespace dnnl {

enum class prop_kind {
  undef = dnnl_prop_kind_undef,
  forward_training = dnnl_forward_training,
  forward_inference = dnnl_forward_inference,
  forward = dnnl_forward,
  backward = dnnl_backward,
  backward_data = dnnl_backward_data,
  backward_weights = dnnl_backward_weights,
  backward_bias = dnnl_backward_bias,
};

enum class algorithm {
  undef = dnnl_alg_kind_undef,
  convolution_direct = dnnl_convolution_direct,
  convolution_winograd = dnnl_convolution_winograd,
  convolution_auto = dnnl_convolution_auto,
  deconvolution_direct = dnnl_deconvolution_direct,
  deconvolution_winograd = dnnl_deconvolution_winograd,
  eltwise_relu = dnnl_eltwise_relu,
  eltwise_tanh = dnnl_eltwise_tanh,
  eltwise_elu = dnnl_eltwise_elu,
  eltwise_square = dnnl_eltwise_square,
  eltwise_abs = dnnl_eltwise_abs,
  eltwise_sqrt = dnnl_eltwise_sqrt,
  eltwise_linear = dnnl_eltwise_linear,
  eltwise_soft_relu = dnnl_eltwise_soft_relu,
  eltwise_hardsigmoid = dnnl_eltwise_hardsigmoid,
  eltwise_logistic = dnnl_eltwise_logistic,
  eltwise_exp = dnnl_eltwise_exp,
  eltwise_gelu_tanh = dnnl_eltwise_gelu_tanh,
  eltwise_swish = dnnl_eltwise_swish,
  eltwise_log = dnnl_eltwise_log,
  eltwise_clip = dnnl_eltwise_clip,
  eltwise_clip_v2 = dnnl_eltwise_clip_v2,
  eltwise_pow = dnnl_eltwise_pow,
  eltwise_gelu_erf = dnnl_eltwise_gelu_erf,
  eltwise_round = dnnl_eltwise_round,
  eltwise_mish = dnnl_eltwise_mish,
  eltwise_hardswish = dnnl_eltwise_hardswish,
  eltwise_relu_use_dst_for_bwd = dnnl_eltwise_relu_use_dst_for_bwd,
  eltwise_tanh_use_dst_for_bwd = dnnl_eltwise_tanh_use_dst_for_bwd,
  eltwise_elu_use_dst_for_bwd = dnnl_eltwise_elu_use_dst_for_bwd,
  eltwise_sqrt_use_dst_for_bwd = dnnl_eltwise_sqrt_use_dst_for_bwd,
  eltwise_logistic_use_dst_for_bwd = dnnl_eltwise_logistic_use_dst_for_bwd,
  eltwise_exp_use_dst_for_bwd = dnnl_eltwise_exp_use_dst_for_bwd,
  eltwise_clip_v2_use_dst_for_bwd = dnnl_eltwise_clip_v2_use_dst_for_bwd,
  pooling_max = dnnl_pooling_max,
  pooling_avg_include_padding = dnnl_pooling_avg_include_padding,
  pooling_avg_exclude_padding = dnnl_pooling_avg_exclude_padding,
  lrn_across_channels = dnnl_lrn_across_channels,
  lrn_within_channel = dnnl_lrn_within_channel,
  vanilla_rnn = dnnl_vanilla_rnn,
  vanilla_lstm = dnnl_vanilla_lstm,
  vanilla_gru = dnnl_vanilla_gru,
  lbr_gru = dnnl_lbr_gru,
  vanilla_augru = dnnl_vanilla_augru,
  lbr_augru = dnnl_lbr_augru,
  binary_add = dnnl_binary_add,
  binary_mul = dnnl_binary_mul,
  binary_max = dnnl_binary_max,
  binary_min = dnnl_binary_min,
  binary_div = dnnl_binary_div,
  binary_sub = dnnl_binary_sub,
  binary_ge = dnnl_binary_ge,
  binary_gt = dnnl_binary_gt,
  binary_le = dnnl_binary_le,
  binary_lt = dnnl_binary_lt,
  binary_eq = dnnl_binary_eq,
  binary_ne = dnnl_binary_ne,
  binary_select = dnnl_binary_select,
  resampling_nearest = dnnl_resampling_nearest,
  resampling_linear = dnnl_resampling_linear,
  reduction_max = dnnl_reduction_max,
  reduction_min = dnnl_reduction_min,
  reduction_sum = dnnl_reduction_sum,
  reduction_mul = dnnl_reduction_mul,
  reduction_mean = dnnl_reduction_mean,
  reduction_norm_lp_max = dnnl_reduction_norm_lp_max,
  reduction_norm_lp_sum = dnnl_reduction_norm_lp_sum,
  reduction_norm_lp_power_p_max = dnnl_reduction_norm_lp_power_p_max,
  reduction_norm_lp_power_p_sum = dnnl_reduction_norm_lp_power_p_sum,
  softmax_accurate = dnnl_softmax_accurate,
  softmax_log = dnnl_softmax_log,
};

enum class normalization_flags : unsigned {
  none = dnnl_normalization_flags_none,
  use_global_stats = dnnl_use_global_stats,
  use_scale = dnnl_use_scale,
  use_shift = dnnl_use_shift,
  fuse_norm_relu = dnnl_fuse_norm_relu,
  fuse_norm_add_relu = dnnl_fuse_norm_add_relu,
  rms_norm = dnnl_rms_norm,
};

enum class rnn_flags : unsigned {
  undef = dnnl_rnn_flags_undef,
  diff_weights_overwrite = dnnl_rnn_flags_diff_weights_overwrite,
};

enum class rnn_direction {
  undef = dnnl_rnn_direction_undef,
  unidirectional_left2right = dnnl_unidirectional_left2right,
  unidirectional_right2left = dnnl_unidirectional_right2left,
  bidirectional_concat = dnnl_bidirectional_concat,
  bidirectional_sum = dnnl_bidirectional_sum,
};

enum class fpmath_mode {
  strict = dnnl_fpmath_mode_strict,
  bf16 = dnnl_fpmath_mode_bf16,
  f16 = dnnl_fpmath_mode_f16,
  any = dnnl_fpmath_mode_any,
  tf32 = dnnl_fpmath_mode_tf32,
};

enum class accumulation_mode {
  strict = dnnl_accumulation_mode_strict,
  relaxed = dnnl_accumulation_mode_relaxed,
  any = dnnl_accumulation_mode_any,
  s32 = dnnl_accumulation_mode_s32,
  f32 = dnnl_accumulation_mode_f32,
  f16 = dnnl_accumulation_mode_f16,
};

enum class scratchpad_mode {
  library = dnnl_scratchpad_mode_library,
  user = dnnl_scratchpad_mode_user,
};

enum class rounding_mode {
  environment = dnnl_rounding_mode_environment,
  stochastic = dnnl_rounding_mode_stochastic,
};

enum class quantization_mode {
  undef = dnnl_quantization_mode_undef,
  static_sazp = dnnl_quantization_mode_static_sazp,
  dynamic_mx = dnnl_quantization_mode_dynamic_mx,
  dynamic_fp = dnnl_quantization_mode_dynamic_fp,
};

enum class query {
  undef = dnnl_query_undef,
  engine = dnnl_query_engine,
  primitive_kind = dnnl_query_primitive_kind,
  num_of_inputs_s32 = dnnl_query_num_of_inputs_s32,
  num_of_outputs_s32 = dnnl_query_num_of_outputs_s32,
  time_estimate_f64 = dnnl_query_time_estimate_f64,
  memory_consumption_s64 = dnnl_query_memory_consumption_s64,
  scratchpad_engine = dnnl_query_scratchpad_engine,
  impl_info_str = dnnl_query_impl_info_str,
  reorder_src_engine = dnnl_query_reorder_src_engine,
  reorder_dst_engine = dnnl_query_reorder_dst_engine,
  prop_kind = dnnl_query_prop_kind,
  cache_blob_id_size_s64 = dnnl_query_cache_blob_id_size_s64,
  cache_blob_id = dnnl_query_cache_blob_id,
  strides = dnnl_query_strides,
  dilations = dnnl_query_dilations,
  padding_l = dnnl_query_padding_l,
  padding_r = dnnl_query_padding_r,
  epsilon_f32 = dnnl_query_epsilon_f32,
  flags = dnnl_query_flags,
  alg_kind = dnnl_query_alg_kind,
  alpha_f32 = dnnl_query_alpha_f32,
  beta_f32 = dnnl_query_beta_f32,
  axis_s32 = dnnl_query_axis_s32,
  local_size_s64 = dnnl_query_local_size_s64,
  k_f32 = dnnl_query_k_f32,
  p_f32 = dnnl_query_p_f32,
  factors = dnnl_query_factors,
  cell_kind = dnnl_query_cell_kind,
  direction = dnnl_query_direction,
  activation_kind = dnnl_query_activation_kind,
  kernel = dnnl_query_kernel,
  group_size_s64 = dnnl_query_group_size_s64,
  src_md = dnnl_query_src_md,
  diff_src_md = dnnl_query_diff_src_md,
  weights_md = dnnl_query_weights_md,
  diff_weights_md = dnnl_query_diff_weights_md,
  dst_md = dnnl_query_dst_md,
  diff_dst_md = dnnl_query_diff_dst_md,
  workspace_md = dnnl_query_workspace_md,
  scratchpad_md = dnnl_query_scratchpad_md,
  exec_arg_md = dnnl_query_exec_arg_md,
  ndims_s32 = dnnl_query_ndims_s32,
  dims = dnnl_query_dims,
  data_type = dnnl_query_data_type,
  submemory_offset_s64 = dnnl_query_submemory_offset_s64,
  padded_dims = dnnl_query_padded_dims,
  padded_offsets = dnnl_query_padded_offsets,
  format_kind = dnnl_query_format_kind,
  inner_nblks_s32 = dnnl_query_inner_nblks_s32,
  inner_blks = dnnl_query_inner_blks,
  inner_idxs = dnnl_query_inner_idxs,
  sparse_encoding = dnnl_query_sparse_encoding,
  nnz_s64 = dnnl_query_nnz_s64,
  num_handles_s32 = dnnl_query_num_handles_s32,
};

TILEDNN_CONVERT_TO_C(prop_kind, dnnl_prop_kind_t)
TILEDNN_CONVERT_TO_C(algorithm, dnnl_alg_kind_t)
TILEDNN_CONVERT_TO_C(normalization_flags, dnnl_normalization_flags_t)
TILEDNN_CONVERT_TO_C(rnn_flags, dnnl_rnn_flags_t)
TILEDNN_CONVERT_TO_C(rnn_direction, dnnl_rnn_direction_t)
TILEDNN_CONVERT_TO_C(fpmath_mode, dnnl_fpmath_mode_t)
TILEDNN_CONVERT_TO_C(accumulation_mode, dnnl_accumulation_mode_t)
TILEDNN_CONVERT_TO_C(scratchpad_mode, dnnl_scratchpad_mode_t)
TILEDNN_CONVERT_TO_C(rounding_mode, dnnl_rounding_mode_t)
TILEDNN_CONVERT_TO_C(quantization_mode, dnnl_quantization_mode_t)
TILEDNN_CONVERT_TO_C(query, dnnl_query_t)
DNNL_DEFINE_BITMASK_OPS(normalization_flags)
DNNL_DEFINE_BITMASK_OPS(rnn_flags)

}  // namespace dnnl
