#include "graph/kind_table.hpp"

namespace tilednn::graph {
namespace {

using enum Attr;

constexpr size_t kMany = SIZE_MAX;
constexpr AttributeSet kSliding{strides, pads_begin, pads_end}, kImages{auto_pad, data_format},
    kFilters{kImages, groups, weights_format},
    kResizing{sizes, scales, coordinate_transformation_mode, data_format};

#define KIND(name) dnnl_graph_op_##name
// clang-format off
constexpr Kind kKinds[] = {
    // One element at a time.
    {KIND(abs), "Abs", 1, 1, lower_eltwise, dnnl_eltwise_abs},
    {KIND(abs_backward), "AbsBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_abs},
    {KIND(clamp), "Clamp", 1, 1, lower_eltwise, dnnl_eltwise_clip_v2, {min, max}},
    {KIND(clamp_backward), "ClampBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_clip_v2,
     {min, max}, {use_dst}},
    {KIND(elu), "Elu", 1, 1, lower_eltwise, dnnl_eltwise_elu, {alpha}},
    {KIND(elu_backward), "EluBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_elu, {alpha},
     {use_dst}},
    {KIND(exp), "Exp", 1, 1, lower_eltwise, dnnl_eltwise_exp},
    {KIND(gelu), "GELU", 1, 1, lower_eltwise, dnnl_eltwise_gelu_erf, {}, {mode},
     "gelu_erf gelu_tanh"},
    {KIND(gelu_backward), "GELUBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_gelu_erf, {},
     {mode}, "gelu_erf gelu_tanh"},
    {KIND(hard_sigmoid), "HardSigmoid", 1, 1, lower_eltwise, dnnl_eltwise_hardsigmoid,
     {alpha, beta}},
    {KIND(hard_sigmoid_backward), "HardSigmoidBackward", 2, 1, lower_eltwise_backward,
     dnnl_eltwise_hardsigmoid, {alpha, beta}},
    {KIND(hard_swish), "HardSwish", 1, 1, lower_eltwise, dnnl_eltwise_hardswish},
    {KIND(hard_swish_backward), "HardSwishBackward", 2, 1, lower_eltwise_backward,
     dnnl_eltwise_hardswish},
    {KIND(leaky_relu), "LeakyReLU", 1, 1, lower_eltwise, dnnl_eltwise_relu, {alpha}},
    {KIND(log), "Log", 1, 1, lower_eltwise, dnnl_eltwise_log},
    {KIND(mish), "Mish", 1, 1, lower_eltwise, dnnl_eltwise_mish},
    {KIND(mish_backward), "MishBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_mish},
    {KIND(pow), "Pow", 1, 1, lower_eltwise, dnnl_eltwise_pow, {beta}},
    {KIND(reciprocal), "Reciprocal", 1, 1, lower_eltwise, dnnl_eltwise_pow},
    {KIND(relu), "ReLU", 1, 1, lower_eltwise, dnnl_eltwise_relu},
    {KIND(relu_backward), "ReLUBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_relu, {},
     {use_dst}},
    {KIND(round), "Round", 1, 1, lower_eltwise, dnnl_eltwise_round},
    {KIND(sigmoid), "Sigmoid", 1, 1, lower_eltwise, dnnl_eltwise_logistic},
    {KIND(sigmoid_backward), "SigmoidBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_logistic,
     {}, {use_dst}},
    {KIND(softplus), "SoftPlus", 1, 1, lower_eltwise, dnnl_eltwise_soft_relu, {}, {beta}},
    {KIND(softplus_backward), "SoftPlusBackward", 2, 1, lower_eltwise_backward,
     dnnl_eltwise_soft_relu, {}, {beta}},
    {KIND(sqrt), "Sqrt", 1, 1, lower_eltwise, dnnl_eltwise_sqrt},
    {KIND(sqrt_backward), "SqrtBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_sqrt, {},
     {use_dst}},
    {KIND(square), "Square", 1, 1, lower_eltwise, dnnl_eltwise_square},
    {KIND(tanh), "Tanh", 1, 1, lower_eltwise, dnnl_eltwise_tanh},
    {KIND(tanh_backward), "TanhBackward", 2, 1, lower_eltwise_backward, dnnl_eltwise_tanh, {},
     {use_dst}},
    {KIND(dropout), "Dropout", 4, {1, 2}, lower_dropout},

    // With operands that broadcast.
    {KIND(add), "Add", 2, 1, lower_binary, dnnl_binary_add, {}, {auto_broadcast}},
    {KIND(subtract), "Subtract", 2, 1, lower_binary, dnnl_binary_sub, {}, {auto_broadcast}},
    {KIND(multiply), "Multiply", 2, 1, lower_binary, dnnl_binary_mul, {}, {auto_broadcast}},
    {KIND(divide), "Divide", 2, 1, lower_binary, dnnl_binary_div, {}, {auto_broadcast}},
    {KIND(maximum), "Maximum", 2, 1, lower_binary, dnnl_binary_max, {}, {auto_broadcast}},
    {KIND(minimum), "Minimum", 2, 1, lower_binary, dnnl_binary_min, {}, {auto_broadcast}},
    {KIND(greater_equal), "GreaterEqual", 2, 1, lower_binary, dnnl_binary_ge, {}, {auto_broadcast}},
    {KIND(squared_difference), "SquaredDifference", 2, 1, lower_squared_difference, {}, {},
     {auto_broadcast}},
    {KIND(select), "Select", 3, 1, lower_select, {}, {}, {auto_broadcast}},
    {KIND(bias_add), "BiasAdd", 2, 1, lower_bias_add, {}, {}, {data_format}},
    {KIND(prelu), "PReLU", 2, 1, lower_prelu, {}, {}, {data_format, per_channel_broadcast}},
    {KIND(prelu_backward), "PReLUBackward", 3, 2, lower_prelu_backward, {}, {}, {data_format}},

    // Views, copies and conversions.
    {KIND(static_reshape), "StaticReshape", 1, 1, lower_reshape, {}, {shape, special_zero}},
    {KIND(static_transpose), "StaticTranspose", 1, 1, lower_transpose, {}, {order}},
    {dnnl_tilednn_graph_op_slice, "Slice", 1, 1, lower_slice, {}, {pads_begin, shape}},
    {dnnl_tilednn_graph_op_broadcast, "Broadcast", 1, 1, lower_broadcast, {}, {shape}},
    {KIND(concat), "Concat", {1, kMany}, 1, lower_concat, {}, {axis}},
    {KIND(gen_index), "GenIndex", 1, 1, lower_indices, {}, {axis}},
    {KIND(reorder), "Reorder", 1, 1, lower_identity},
    {KIND(type_cast), "TypeCast", 1, 1, lower_identity},
    {KIND(quantize), "Quantize", 1, 1, lower_quantize, {}, {scales}, {qtype, axis, zps},
     "per_tensor per_channel"},
    {KIND(dequantize), "Dequantize", 1, 1, lower_dequantize, {}, {scales}, {qtype, axis, zps},
     "per_tensor per_channel"},
    {KIND(dynamic_quantize), "DynamicQuantize", {2, 3}, 1, lower_quantize, {}, {},
     {qtype, axis, group_shape}, "per_tensor per_channel per_group"},
    {KIND(dynamic_dequantize), "DynamicDequantize", {2, 3}, 1, lower_dequantize, {}, {},
     {qtype, axis, group_shape}, "per_tensor per_channel per_group"},

    // Products. The data gradient of a convolution is its transpose, and the other way round.
    {KIND(matmul), "MatMul", {2, 3}, 1, lower_matmul, {}, {},
     {transpose_a, transpose_b, accumulation_mode}},
    {KIND(convolution), "Convolution", {2, 3}, 1, lower_convolution, {}, {kSliding, dilations},
     {kFilters}, "XIO OIX"},
    {KIND(convolution_backward_data), "ConvolutionBackwardData", {2, 3}, 1, lower_deconvolution, {},
     {kSliding, dilations}, {kFilters, output_padding, dst_shape}, "XIO OIX"},
    {KIND(convolution_backward_weights), "ConvolutionBackwardWeights", {2, 3}, 1,
     lower_weights_gradient, {}, {kSliding, dilations}, {kFilters, weights_shape}, "XIO OIX"},
    {KIND(conv_transpose), "ConvTranspose", {2, 3}, 1, lower_deconvolution, {},
     {kSliding, dilations}, {kFilters, output_padding}, "XOI IOX"},
    {KIND(conv_transpose_backward_data), "ConvTransposeBackwardData", 2, 1, lower_convolution, {},
     {kSliding, dilations}, {kFilters}, "XOI IOX"},
    {KIND(conv_transpose_backward_weights), "ConvTransposeBackwardWeights", {2, 3}, 1,
     lower_weights_gradient, {}, {kSliding, dilations}, {kFilters, weights_shape}, "XOI IOX"},

    // Windows.
    {KIND(max_pool), "MaxPool", 1, 1, lower_pooling, dnnl_pooling_max, {kSliding, kernel},
     {kImages, dilations, rounding_type}},
    {KIND(max_pool_backward), "MaxPoolBackward", 2, 1, lower_pooling_backward, dnnl_pooling_max,
     {kSliding, kernel}, {kImages, dilations}},
    {KIND(avg_pool), "AvgPool", 1, 1, lower_pooling, {}, {kSliding, kernel, exclude_pad},
     {kImages, rounding_type}},
    {KIND(avg_pool_backward), "AvgPoolBackward", {1, 2}, 1, lower_pooling_backward, {},
     {kSliding, kernel, exclude_pad}, {kImages, src_shape}},
    {KIND(interpolate), "Interpolate", {1, 2}, 1, lower_interpolate, {}, {mode}, {kResizing},
     "nearest linear bilinear trilinear"},
    {KIND(interpolate_backward), "InterpolateBackward", {2, 3}, 1, lower_interpolate_backward, {},
     {mode}, {kResizing}, "nearest linear bilinear trilinear"},

    // Statistics.
    {KIND(reduce_l1), "ReduceL1", {1, 2}, 1, lower_reduction, dnnl_reduction_norm_lp_power_p_sum,
     {}, {axes, keep_dims}},
    {KIND(reduce_l2), "ReduceL2", {1, 2}, 1, lower_reduction, dnnl_reduction_norm_lp_sum, {},
     {axes, keep_dims}},
    {KIND(reduce_max), "ReduceMax", {1, 2}, 1, lower_reduction, dnnl_reduction_max, {},
     {axes, keep_dims}},
    {KIND(reduce_mean), "ReduceMean", {1, 2}, 1, lower_reduction, dnnl_reduction_mean, {},
     {axes, keep_dims}},
    {KIND(reduce_min), "ReduceMin", {1, 2}, 1, lower_reduction, dnnl_reduction_min, {},
     {axes, keep_dims}},
    {KIND(reduce_prod), "ReduceProd", {1, 2}, 1, lower_reduction, dnnl_reduction_mul, {},
     {axes, keep_dims}},
    {KIND(reduce_sum), "ReduceSum", {1, 2}, 1, lower_reduction, dnnl_reduction_sum, {},
     {axes, keep_dims}},
    {KIND(bias_add_backward), "BiasAddBackward", 1, 1, lower_bias_gradient, {}, {}, {data_format}},
    {KIND(softmax), "SoftMax", 1, {1, 2}, lower_softmax, dnnl_softmax_accurate, {}, {axis, mode},
     "none inf_as_zero"},
    {KIND(softmax_backward), "SoftMaxBackward", 2, 1, lower_softmax_backward, dnnl_softmax_accurate,
     {}, {axis}},
    {KIND(log_softmax), "LogSoftmax", 1, 1, lower_softmax, dnnl_softmax_log, {}, {axis}},
    {KIND(log_softmax_backward), "LogSoftmaxBackward", 2, 1, lower_softmax_backward,
     dnnl_softmax_log, {}, {axis}},
    {KIND(batch_norm_inference), "BatchNormInference", 5, 1, lower_batch_norm_inference, {},
     {epsilon}, {data_format}},
    {KIND(batch_norm_forward_training), "BatchNormForwardTraining", {3, 5}, 5,
     lower_batch_norm_training, {}, {epsilon}, {data_format, momentum}},
    {KIND(batch_norm_backward), "BatchNormTrainingBackward", {4, 5}, {1, 3},
     lower_batch_norm_backward, {}, {epsilon}, {data_format}},
    {KIND(group_norm), "GroupNorm", {1, 3}, {1, 3}, lower_group_norm, {}, {groups},
     {epsilon, use_affine, keep_stats, data_format}},
    {KIND(layer_norm), "LayerNorm", {1, 3}, {1, 3}, lower_layer_norm, {}, {},
     {epsilon, use_affine, keep_stats, begin_norm_axis}},
    {KIND(layer_norm_backward), "LayerNormBackward", {4, 6}, {1, 3}, lower_layer_norm_backward, {},
     {}, {epsilon, use_affine, begin_norm_axis}},
    {KIND(rms_norm), "RMSNorm", {1, 2}, 1, lower_rms_norm, {}, {}, {epsilon, begin_norm_axis}},

    // Marks, which compute nothing.
    {KIND(end), "End", 1, 0, nullptr},
    {KIND(wildcard), "Wildcard", {0, kMany}, {0, kMany}, nullptr},
};
// clang-format on
#undef KIND

}  // namespace

const Kind* kind_of(const Op& op) {
  const Kind* kind = std::ranges::find(kKinds, op.kind, &Kind::id);
  return kind == std::end(kKinds) ? nullptr : kind;
}

}  // namespace tilednn::graph
