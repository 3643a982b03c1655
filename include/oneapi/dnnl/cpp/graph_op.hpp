// An operation of a graph.
#pragma once

#include "oneapi/dnnl/cpp/graph_tensor.hpp"

namespace dnnl {
namespace graph {

template <bool Condition>
using req = typename std::enable_if<Condition, bool>::type;

class op : public op_handle {
 public:
  enum class kind {
    Abs = dnnl_graph_op_abs,
    AbsBackward = dnnl_graph_op_abs_backward,
    Add = dnnl_graph_op_add,
    AvgPool = dnnl_graph_op_avg_pool,
    AvgPoolBackward = dnnl_graph_op_avg_pool_backward,
    BatchNormForwardTraining = dnnl_graph_op_batch_norm_forward_training,
    BatchNormInference = dnnl_graph_op_batch_norm_inference,
    BatchNormTrainingBackward = dnnl_graph_op_batch_norm_backward,
    BiasAdd = dnnl_graph_op_bias_add,
    BiasAddBackward = dnnl_graph_op_bias_add_backward,
    Clamp = dnnl_graph_op_clamp,
    ClampBackward = dnnl_graph_op_clamp_backward,
    Concat = dnnl_graph_op_concat,
    Convolution = dnnl_graph_op_convolution,
    ConvolutionBackwardData = dnnl_graph_op_convolution_backward_data,
    ConvolutionBackwardWeights = dnnl_graph_op_convolution_backward_weights,
    ConvTranspose = dnnl_graph_op_conv_transpose,
    ConvTransposeBackwardData = dnnl_graph_op_conv_transpose_backward_data,
    ConvTransposeBackwardWeights = dnnl_graph_op_conv_transpose_backward_weights,
    Dequantize = dnnl_graph_op_dequantize,
    Divide = dnnl_graph_op_divide,
    DynamicDequantize = dnnl_graph_op_dynamic_dequantize,
    DynamicQuantize = dnnl_graph_op_dynamic_quantize,
    Elu = dnnl_graph_op_elu,
    EluBackward = dnnl_graph_op_elu_backward,
    End = dnnl_graph_op_end,
    Exp = dnnl_graph_op_exp,
    GELU = dnnl_graph_op_gelu,
    GELUBackward = dnnl_graph_op_gelu_backward,
    GroupNorm = dnnl_graph_op_group_norm,
    HardSigmoid = dnnl_graph_op_hard_sigmoid,
    HardSigmoidBackward = dnnl_graph_op_hard_sigmoid_backward,
    HardSwish = dnnl_graph_op_hard_swish,
    HardSwishBackward = dnnl_graph_op_hard_swish_backward,
    Interpolate = dnnl_graph_op_interpolate,
    InterpolateBackward = dnnl_graph_op_interpolate_backward,
    LayerNorm = dnnl_graph_op_layer_norm,
    LayerNormBackward = dnnl_graph_op_layer_norm_backward,
    LeakyReLU = dnnl_graph_op_leaky_relu,
    Log = dnnl_graph_op_log,
    LogSoftmax = dnnl_graph_op_log_softmax,
    LogSoftmaxBackward = dnnl_graph_op_log_softmax_backward,
    MatMul = dnnl_graph_op_matmul,
    Maximum = dnnl_graph_op_maximum,
    MaxPool = dnnl_graph_op_max_pool,
    MaxPoolBackward = dnnl_graph_op_max_pool_backward,
    Minimum = dnnl_graph_op_minimum,
    Mish = dnnl_graph_op_mish,
    MishBackward = dnnl_graph_op_mish_backward,
    Multiply = dnnl_graph_op_multiply,
    Pow = dnnl_graph_op_pow,
    PReLU = dnnl_graph_op_prelu,
    PReLUBackward = dnnl_graph_op_prelu_backward,
    Quantize = dnnl_graph_op_quantize,
    Reciprocal = dnnl_graph_op_reciprocal,
    ReduceL1 = dnnl_graph_op_reduce_l1,
    ReduceL2 = dnnl_graph_op_reduce_l2,
    ReduceMax = dnnl_graph_op_reduce_max,
    ReduceMean = dnnl_graph_op_reduce_mean,
    ReduceMin = dnnl_graph_op_reduce_min,
    ReduceProd = dnnl_graph_op_reduce_prod,
    ReduceSum = dnnl_graph_op_reduce_sum,
    ReLU = dnnl_graph_op_relu,
    ReLUBackward = dnnl_graph_op_relu_backward,
    Reorder = dnnl_graph_op_reorder,
    Round = dnnl_graph_op_round,
    RMSNorm = dnnl_graph_op_rms_norm,
    Select = dnnl_graph_op_select,
    Sigmoid = dnnl_graph_op_sigmoid,
    SigmoidBackward = dnnl_graph_op_sigmoid_backward,
    SoftMax = dnnl_graph_op_softmax,
    SoftMaxBackward = dnnl_graph_op_softmax_backward,
    SoftPlus = dnnl_graph_op_softplus,
    SoftPlusBackward = dnnl_graph_op_softplus_backward,
    Sqrt = dnnl_graph_op_sqrt,
    SqrtBackward = dnnl_graph_op_sqrt_backward,
    Square = dnnl_graph_op_square,
    SquaredDifference = dnnl_graph_op_squared_difference,
    StaticReshape = dnnl_graph_op_static_reshape,
    StaticTranspose = dnnl_graph_op_static_transpose,
    Subtract = dnnl_graph_op_subtract,
    Tanh = dnnl_graph_op_tanh,
    TanhBackward = dnnl_graph_op_tanh_backward,
    TypeCast = dnnl_graph_op_type_cast,
    Wildcard = dnnl_graph_op_wildcard,
    GenIndex = dnnl_graph_op_gen_index,
    GreaterEqual = dnnl_graph_op_greater_equal,
    Dropout = dnnl_graph_op_dropout,
    LastSymbol = dnnl_graph_op_last_symbol,
    // tileDNN's own.
    Slice = dnnl_tilednn_graph_op_slice,
    Broadcast = dnnl_tilednn_graph_op_broadcast,
  };

  enum class attr {
    undef = dnnl_graph_op_attr_undef,
    alpha = dnnl_graph_op_attr_alpha,
    beta = dnnl_graph_op_attr_beta,
    epsilon = dnnl_graph_op_attr_epsilon,
    max = dnnl_graph_op_attr_max,
    min = dnnl_graph_op_attr_min,
    momentum = dnnl_graph_op_attr_momentum,
    scales = dnnl_graph_op_attr_scales,
    axis = dnnl_graph_op_attr_axis,
    begin_norm_axis = dnnl_graph_op_attr_begin_norm_axis,
    groups = dnnl_graph_op_attr_groups,
    axes = dnnl_graph_op_attr_axes,
    dilations = dnnl_graph_op_attr_dilations,
    dst_shape = dnnl_graph_op_attr_dst_shape,
    kernel = dnnl_graph_op_attr_kernel,
    order = dnnl_graph_op_attr_order,
    output_padding = dnnl_graph_op_attr_output_padding,
    pads_begin = dnnl_graph_op_attr_pads_begin,
    pads_end = dnnl_graph_op_attr_pads_end,
    shape = dnnl_graph_op_attr_shape,
    sizes = dnnl_graph_op_attr_sizes,
    src_shape = dnnl_graph_op_attr_src_shape,
    strides = dnnl_graph_op_attr_strides,
    weights_shape = dnnl_graph_op_attr_weights_shape,
    zps = dnnl_graph_op_attr_zps,
    group_shape = dnnl_graph_op_attr_group_shape,
    exclude_pad = dnnl_graph_op_attr_exclude_pad,
    keep_dims = dnnl_graph_op_attr_keep_dims,
    keep_stats = dnnl_graph_op_attr_keep_stats,
    per_channel_broadcast = dnnl_graph_op_attr_per_channel_broadcast,
    special_zero = dnnl_graph_op_attr_special_zero,
    transpose_a = dnnl_graph_op_attr_transpose_a,
    transpose_b = dnnl_graph_op_attr_transpose_b,
    use_affine = dnnl_graph_op_attr_use_affine,
    use_dst = dnnl_graph_op_attr_use_dst,
    auto_broadcast = dnnl_graph_op_attr_auto_broadcast,
    auto_pad = dnnl_graph_op_attr_auto_pad,
    coordinate_transformation_mode = dnnl_graph_op_attr_coordinate_transformation_mode,
    data_format = dnnl_graph_op_attr_data_format,
    mode = dnnl_graph_op_attr_mode,
    qtype = dnnl_graph_op_attr_qtype,
    rounding_type = dnnl_graph_op_attr_rounding_type,
    weights_format = dnnl_graph_op_attr_weights_format,
    accumulation_mode = dnnl_graph_op_attr_accumulation_mode,
    end = dnnl_graph_op_attr_end,
  };

  op(size_t id, kind what, const std::string& name = "")
      : handle(dnnl_detail::create("failed to make an operation", false, dnnl_graph_op_create, id,
                                   what, name.c_str())) {}
  op(size_t id, kind what, const std::vector<logical_tensor>& inputs,
     const std::vector<logical_tensor>& outputs, const std::string& name = "")
      : op(id, what, name) {
    add_inputs(inputs);
    add_outputs(outputs);
  }

  void add_input(const logical_tensor& input) {
    dnnl_detail::call("could not add an input", dnnl_graph_op_add_input, *this, &input.data);
  }
  void add_output(const logical_tensor& output) {
    dnnl_detail::call("could not add an output", dnnl_graph_op_add_output, *this, &output.data);
  }
  void add_inputs(const std::vector<logical_tensor>& inputs) {
    for (const logical_tensor& input : inputs) add_input(input);
  }
  void add_outputs(const std::vector<logical_tensor>& outputs) {
    for (const logical_tensor& output : outputs) add_output(output);
  }

  template <typename T, req<std::is_same<T, float>::value> = true>
  op& set_attr(attr name, const T& value) {
    return set(dnnl_graph_op_set_attr_f32, name, &value, 1);
  }
  template <typename T, req<std::is_same<T, int64_t>::value> = true>
  op& set_attr(attr name, const T& value) {
    return set(dnnl_graph_op_set_attr_s64, name, &value, 1);
  }
  template <typename T, req<std::is_same<T, bool>::value> = true>
  op& set_attr(attr name, const T& value) {
    const uint8_t flag = value;
    return set(dnnl_graph_op_set_attr_bool, name, &flag, 1);
  }
  template <typename T, req<std::is_same<T, std::string>::value> = true>
  op& set_attr(attr name, const T& value) {
    return set(dnnl_graph_op_set_attr_str, name, value.c_str(), value.size());
  }
  template <typename T, req<std::is_same<T, std::vector<float>>::value> = true>
  op& set_attr(attr name, const T& value) {
    return set(dnnl_graph_op_set_attr_f32, name, value.data(), value.size());
  }
  template <typename T, req<std::is_same<T, std::vector<int64_t>>::value> = true>
  op& set_attr(attr name, const T& value) {
    return set(dnnl_graph_op_set_attr_s64, name, value.data(), value.size());
  }

 private:
  template <typename Setter, typename T>
  op& set(Setter setter, attr name, const T* values, size_t count) {
    dnnl_detail::call("could not set an attribute", setter, *this, name, values, count);
    return *this;
  }
};

}  // namespace graph
}  // namespace dnnl
