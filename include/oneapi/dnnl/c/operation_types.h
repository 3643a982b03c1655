// Types that say which operation is meant.
#pragma once

typedef enum {
  dnnl_undefined_primitive,
  dnnl_reorder,
  dnnl_shuffle,
  dnnl_concat,
  dnnl_sum,
  dnnl_convolution,
  dnnl_deconvolution,
  dnnl_eltwise,
  dnnl_lrn,
  dnnl_batch_normalization,
  dnnl_inner_product,
  dnnl_rnn,
  dnnl_gemm,
  dnnl_binary,
  dnnl_matmul,
  dnnl_resampling,
  dnnl_pooling,
  dnnl_reduction,
  dnnl_prelu,
  dnnl_softmax,
  dnnl_layer_normalization,
  dnnl_group_normalization,
  dnnl_primitive_kind_max = 0x7fff,
} dnnl_primitive_kind_t;

typedef enum {
  dnnl_prop_kind_undef = 0,
  dnnl_forward_training = 64,  // Keeps what the backward pass needs.
  dnnl_forward_inference = 96,
  dnnl_forward = dnnl_forward_training,
  dnnl_backward = 128,  // Every gradient at once.
  dnnl_backward_data = 160,
  dnnl_backward_weights = 192,
  dnnl_backward_bias = 193,
} dnnl_prop_kind_t;

typedef enum {
  dnnl_alg_kind_undef,

  dnnl_convolution_direct = 0x1,
  dnnl_convolution_winograd = 0x2,
  dnnl_convolution_auto = 0x3,  // The faster of the two.
  dnnl_deconvolution_direct = 0xa,
  dnnl_deconvolution_winograd = 0xb,

  dnnl_eltwise_relu = 0x20,  // x > 0 ? x : alpha x
  dnnl_eltwise_tanh,
  dnnl_eltwise_elu,  // x > 0 ? x : alpha (exp(x) - 1)
  dnnl_eltwise_square,
  dnnl_eltwise_abs,
  dnnl_eltwise_sqrt,
  dnnl_eltwise_linear,       // alpha x + beta
  dnnl_eltwise_soft_relu,    // log(1 + exp(alpha x)) / alpha
  dnnl_eltwise_hardsigmoid,  // clamp(alpha x + beta, 0, 1)
  dnnl_eltwise_logistic,
  dnnl_eltwise_exp,
  dnnl_eltwise_gelu_tanh,
  dnnl_eltwise_swish,  // x logistic(alpha x)
  dnnl_eltwise_log,
  dnnl_eltwise_clip,     // clamp(x, alpha, beta)
  dnnl_eltwise_clip_v2,  // The same, with no gradient at beta.
  dnnl_eltwise_pow,      // alpha x ^ beta
  dnnl_eltwise_gelu_erf,
  dnnl_eltwise_round,      // Ties go to even.
  dnnl_eltwise_mish,       // x tanh(log(1 + exp(x)))
  dnnl_eltwise_hardswish,  // x hardsigmoid(x)

  // The same functions, with the gradient computed from the result.
  dnnl_eltwise_relu_use_dst_for_bwd = 0x100,
  dnnl_eltwise_tanh_use_dst_for_bwd,
  dnnl_eltwise_elu_use_dst_for_bwd,
  dnnl_eltwise_sqrt_use_dst_for_bwd,
  dnnl_eltwise_logistic_use_dst_for_bwd,
  dnnl_eltwise_exp_use_dst_for_bwd,
  dnnl_eltwise_clip_v2_use_dst_for_bwd,

  dnnl_pooling_max = 0x1ff,
  dnnl_pooling_avg_include_padding = 0x2ff,
  dnnl_pooling_avg_exclude_padding = 0x3ff,
  dnnl_lrn_across_channels = 0xaff,
  dnnl_lrn_within_channel = 0xbff,

  // Recurrent cells; lbr is linear before reset.
  dnnl_vanilla_rnn = 0x1fff,
  dnnl_vanilla_lstm = 0x2fff,
  dnnl_vanilla_gru = 0x3fff,
  dnnl_lbr_gru = 0x4fff,
  dnnl_vanilla_augru = 0x5fff,
  dnnl_lbr_augru = 0x6fff,

  // Comparisons give 1 or 0.
  dnnl_binary_add = 0x1fff0,
  dnnl_binary_mul = 0x1fff1,
  dnnl_binary_max = 0x1fff2,
  dnnl_binary_min = 0x1fff3,
  dnnl_binary_div = 0x1fff4,
  dnnl_binary_sub = 0x1fff5,
  dnnl_binary_ge = 0x1fff6,
  dnnl_binary_gt = 0x1fff7,
  dnnl_binary_le = 0x1fff8,
  dnnl_binary_lt = 0x1fff9,
  dnnl_binary_eq = 0x1fffa,
  dnnl_binary_ne = 0x1fffb,
  dnnl_binary_select = 0x1fffc,  // src2 ? src0 : src1

  dnnl_resampling_nearest = 0x2fff0,
  dnnl_resampling_linear = 0x2fff1,

  dnnl_reduction_max,
  dnnl_reduction_min,
  dnnl_reduction_sum,
  dnnl_reduction_mul,
  dnnl_reduction_mean,
  dnnl_reduction_norm_lp_max,
  dnnl_reduction_norm_lp_sum,
  dnnl_reduction_norm_lp_power_p_max,
  dnnl_reduction_norm_lp_power_p_sum,

  dnnl_softmax_accurate = 0x30000,
  dnnl_softmax_log,
} dnnl_alg_kind_t;

typedef enum {
  dnnl_normalization_flags_none = 0,
  dnnl_use_global_stats = 1,  // Mean and variance are inputs.
  dnnl_use_scale = 2,
  dnnl_use_shift = 4,
  dnnl_fuse_norm_relu = 8,
  dnnl_fuse_norm_add_relu = 16,
  dnnl_rms_norm = 32,  // The mean is taken to be zero.
} dnnl_normalization_flags_t;

typedef enum {
  dnnl_rnn_flags_undef = 0x0,
  dnnl_rnn_flags_diff_weights_overwrite = 0x1,  // By default, gradients accumulate.
} dnnl_rnn_flags_t;

typedef enum {
  dnnl_rnn_direction_undef = 0,
  dnnl_unidirectional_left2right,
  dnnl_unidirectional_right2left,
  dnnl_bidirectional_concat,
  dnnl_bidirectional_sum,
} dnnl_rnn_direction_t;
