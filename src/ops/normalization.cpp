// Normalization: dst = scale (src - mean) / sqrt(variance + epsilon) + shift. The statistics are
// per channel (batch), per image and group of channels (group), or over the last axis (layer).
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

constexpr unsigned kCommonFlags = dnnl_use_global_stats | dnnl_use_scale | dnnl_use_shift;
constexpr unsigned kFusedFlags = dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu;

Operation start_normalization(dnnl_primitive_kind_t kind, Pass pass, Data given, Normalizing how,
                              unsigned known_flags, const Attributes& attributes) {
  require(!pass.is_backward || pass.propagation == dnnl_backward ||
              pass.propagation == dnnl_backward_data,
          "the propagation kind must be backward or backward_data, not ",
          name_of(pass.propagation));
  Operation op = start(kind, pass, attributes);
  require(!(how.flags & ~known_flags), "`flags` has bits that ", name_of(kind),
          " does not take: ", how.flags & ~known_flags);
  op.epsilon = how.epsilon;
  op.flags = how.flags;
  add_same_shape(op, given);
  require_axes(op, DNNL_ARG_SRC, 2, kind == dnnl_layer_normalization ? kMaxAxes : 5);
  return op;
}

void add_statistics(Operation& op, const Layout& layout) {
  if (op.propagation == dnnl_forward_inference && !(op.flags & dnnl_use_global_stats)) return;
  if (!(op.flags & dnnl_rms_norm)) add(op, DNNL_ARG_MEAN, layout);
  add(op, DNNL_ARG_VARIANCE, layout);
}

void add_scale_and_shift(Operation& op, Dim channels, dnnl_data_type_t type,
                         dnnl_data_type_t gradient_type) {
  const auto add_vector = [&](unsigned flag, int id, dnnl_data_type_t of_type) {
    if (op.flags & flag) add(op, id, Layout::vector(channels, of_type));
  };
  add_vector(dnnl_use_scale, DNNL_ARG_SCALE, type);
  if (!op.is_backward()) add_vector(dnnl_use_shift, DNNL_ARG_SHIFT, type);
  if (op.propagation != dnnl_backward) return;
  add_vector(dnnl_use_scale, DNNL_ARG_DIFF_SCALE, gradient_type);
  add_vector(dnnl_use_shift, DNNL_ARG_DIFF_SHIFT, gradient_type);
}

/// One value for each row of `src`: as `described`, or else in the order of the rows.
Layout row_statistics(const Layout& src, const Layout& described) {
  const Sizes rows{src.shape().first(src.ndims - 1)};
  SmallVector<int> order;
  for (const int axis : src.order())
    if (axis != src.ndims - 1) order.push_back(axis);
  const Layout own =
      Layout::ordered(rows.values, described.ndims ? described.type : real_type(src.type), order);
  if (described.ndims == 0) return own;
  if (std::ranges::equal(described.shape(), rows.values))
    return described.is_any() ? own : described;

  // Callers keep the last axis, as 1, or flatten the others.
  std::optional<Layout> reshaped;
  if (described.is_plain() && !described.has_runtime_values() &&
      described.elements() == own.elements())
    reshaped = described.reshaped(rows.values);
  if (!reshaped)
    fail(dnnl_invalid_arguments, "DNNL_ARG_MEAN and DNNL_ARG_VARIANCE must be ", rows,
         ", and `stat` is ", Sizes{described.shape()});
  return *reshaped;
}

}  // namespace

Operation batch_normalization(Pass pass, Data given, Normalizing how,
                              const Attributes& attributes) {
  Operation op = start_normalization(dnnl_batch_normalization, pass, given, how,
                                     kCommonFlags | kFusedFlags, attributes);
  resolve_data(op, pass.hint);
  const Layout& src = op.layout(DNNL_ARG_SRC);
  const dnnl_data_type_t type = real_type(src.type);
  add_statistics(op, Layout::vector(src.dims[1], type));
  add_scale_and_shift(op, src.dims[1], type, type);
  if (op.flags & dnnl_fuse_norm_add_relu) {
    const int like = op.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_DST;
    add(op, op.is_backward() ? DNNL_ARG_DIFF_SRC_1 : DNNL_ARG_SRC_1, op.layout(like));
  }
  if (op.flags & kFusedFlags && op.propagation != dnnl_forward_inference) {
    // Whether the ReLU let each element through.
    Layout passed = Layout::any(src.shape(), dnnl_u8);
    resolve_any(passed, {&src});
    if (src.blocks == 1)
      passed = passed.blocked(src.order(), src.block_axes[0], src.block_sizes[0]);
    add_workspace(op, pass.hint, passed);
  }
  add_attribute_tensors(op);
  return op;
}

Operation group_normalization(Pass pass, Data given, Dim groups, Normalizing how,
                              const Attributes& attributes) {
  Operation op =
      start_normalization(dnnl_group_normalization, pass, given, how, kCommonFlags, attributes);
  resolve_data(op, pass.hint);
  const Layout& src = op.layout(DNNL_ARG_SRC);
  require(groups > 0 && src.dims[1] % groups == 0, "`groups` is ", groups,
          ", which does not divide DNNL_ARG_SRC's ", src.dims[1], " channels");
  op.size = groups;
  const dnnl_data_type_t type = real_type(src.type);
  add_statistics(op, Layout::strided(std::array{src.dims[0], groups}, type));
  add_scale_and_shift(op, src.dims[1], type, type);
  add_attribute_tensors(op, whole_tensor_scales_axes);
  return op;
}

Operation layer_normalization(Pass pass, Data given, LayerVectors vectors, Normalizing how,
                              const Attributes& attributes) {
  Operation op = start_normalization(dnnl_layer_normalization, pass, given, how,
                                     kCommonFlags | dnnl_rms_norm, attributes);
  Layout& src = op.layout(DNNL_ARG_SRC);
  // Its channels are its last axis already.
  if (src.is_any() && !pass.hint && !given.dst.is_plain()) src = src.row_major();
  resolve_data(op, pass.hint);

  add_statistics(op, row_statistics(src, vectors.statistics));
  add_scale_and_shift(op, src.dims[src.ndims - 1], vectors.scale_shift_type,
                      vectors.diff_scale_shift_type);
  add_attribute_tensors(op, whole_tensor_scales_axes);
  return op;
}

}  // namespace tilednn::ops
