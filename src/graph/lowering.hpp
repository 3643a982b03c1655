// What the table of kinds shares with the functions that lower each family.
#pragma once

#include <optional>

#include "core/error.hpp"
#include "core/names.hpp"
#include "graph/kinds.hpp"
#include "ops/operations.hpp"

namespace tilednn::graph {

// clang-format off
#define TILEDNN_GRAPH_ATTRIBUTES(X)                                                              \
  X(alpha) X(beta) X(epsilon) X(max) X(min) X(momentum) X(scales) X(axis) X(begin_norm_axis)     \
  X(groups) X(axes) X(dilations) X(dst_shape) X(kernel) X(order) X(output_padding) X(pads_begin) \
  X(pads_end) X(shape) X(sizes) X(src_shape) X(strides) X(weights_shape) X(zps) X(group_shape)   \
  X(exclude_pad) X(keep_dims) X(keep_stats) X(per_channel_broadcast) X(special_zero)             \
  X(transpose_a) X(transpose_b) X(use_affine) X(use_dst) X(auto_broadcast) X(auto_pad)           \
  X(coordinate_transformation_mode) X(data_format) X(mode) X(qtype) X(rounding_type)             \
  X(weights_format) X(accumulation_mode)
// clang-format on

/// The API's attributes, numbered without gaps.
enum class Attr {
#define TILEDNN_ENUMERATOR(name) name,
  TILEDNN_GRAPH_ATTRIBUTES(TILEDNN_ENUMERATOR)
#undef TILEDNN_ENUMERATOR
};

const char* name_of(Attr);

/// Reads the attributes of an operation that has passed `check`.
struct Settings {
  const Op& op;

  bool has(Attr) const;
  // A list that is left out is empty.
  std::span<const float> reals(Attr) const;
  std::span<const Dim> integers(Attr) const;
  Shape list(Attr) const;
  float real(Attr name, float otherwise = 0) const {
    return has(name) ? reals(name)[0] : otherwise;
  }
  Dim integer(Attr name, Dim otherwise = 0) const {
    return has(name) ? integers(name)[0] : otherwise;
  }
  /// Whether it is given, and is `word` in either case.
  bool is(Attr, std::string_view word) const;
  /// The first output's, if the caller has given all its sizes.
  std::optional<Shape> declared_shape() const;
};

/// One operation, on its way into a network.
struct Lowering : Settings {
  Network& net;
  std::span<const Value> inputs;
  dnnl_alg_kind_t algorithm;  ///< from its row
  dnnl_data_type_t type;      ///< to compute its first output in

  Value optional_input(size_t index) const {
    return index < inputs.size() ? inputs[index] : kNoValue;
  }
  /// A view in the operations' order, N C X, of data in the operation's `data_format`; and back.
  Value channels_first(Value) const;
  Value in_data_format(Value) const;
  /// The shape that the attribute gives, else the declared one, which a tensor of sizes must match.
  std::optional<Shape> stated_shape(Attr) const;
};

/// There may be more than the operation has outputs, and they may have other types.
using Results = std::vector<Value>;
using Lower = Results(const Lowering&);

Lower lower_eltwise, lower_eltwise_backward, lower_binary, lower_squared_difference, lower_select,
    lower_bias_add, lower_prelu, lower_prelu_backward, lower_dropout;
Lower lower_identity, lower_reshape, lower_transpose, lower_slice, lower_broadcast, lower_concat,
    lower_indices, lower_quantize, lower_dequantize;
Lower lower_matmul, lower_convolution, lower_deconvolution, lower_weights_gradient, lower_pooling,
    lower_pooling_backward, lower_interpolate, lower_interpolate_backward;
Lower lower_reduction, lower_bias_gradient, lower_softmax, lower_softmax_backward,
    lower_batch_norm_inference, lower_batch_norm_training, lower_batch_norm_backward,
    lower_group_norm, lower_layer_norm, lower_rms_norm, lower_layer_norm_backward;

/// Counts a negative axis from the end. A scalar has the one axis of a vector.
int axis_in(int rank, Dim axis);
Shape repeated(Dim size, int rank);
/// The order of a permutation that takes axis `from` to `to`, and keeps the others in turn.
Shape moving(int from, int to, int rank);
Shape reordered(const Shape&, const Shape& order);
/// A view of `rank` axes that holds all the elements along `axis`.
Value along(Network&, Value, int axis, int rank);
/// With no node if it has the type already.
Value as_type(Network&, Value, dnnl_data_type_t);

template <class Number>
Value literal(Network& net, const Shape& shape, const std::vector<Number>& values) {
  static_assert(sizeof(Number) == 4);
  return net.literal(shape, std::is_integral_v<Number> ? dnnl_s32 : dnnl_f32,
                     std::as_bytes(std::span(values)));
}

inline ops::Weighted factors(const Layouts& of) {
  return {of(DNNL_ARG_SRC), of(DNNL_ARG_WEIGHTS), of(DNNL_ARG_BIAS), of(DNNL_ARG_DST)};
}
inline ops::Data forward_data(const Layouts& of) { return {of(DNNL_ARG_SRC), of(DNNL_ARG_DST)}; }
/// `saved` is the argument that is read of the forward pass, if one is.
inline ops::Data backward_data(const Layouts& of, int saved = DNNL_ARG_UNDEF) {
  return {of(DNNL_ARG_DIFF_SRC), of(DNNL_ARG_DIFF_DST), saved ? &of(saved) : nullptr};
}

}  // namespace tilednn::graph
