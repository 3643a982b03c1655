// Direct convolution and deconvolution as products for the tile.
#include "cpu/tile/convolution.hpp"

#include <utility>

#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/tile/product.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

Filters::Filters(const Layout& weights, int spatial_axes)
    : output_axis(weights.ndims - spatial_axes - 2),
      groups(output_axis ? weights.dims[0] : 1),
      outputs(weights.dims[output_axis]),
      inputs(weights.dims[output_axis + 1]) {
  for (int axis = output_axis + 2; axis < weights.ndims; ++axis) taps *= weights.dims[axis];
}

std::optional<Dim> Filters::tap_stride(const Layout& weights) const {
  Dim stride = 0, inside = 1;
  for (int axis = weights.ndims - 1; axis > output_axis + 1; --axis) {
    if (weights.dims[axis] == 1) continue;
    if (inside == 1) stride = weights.strides[axis];
    if (weights.strides[axis] != stride * inside && inputs > 0) return std::nullopt;
    inside *= weights.dims[axis];
  }
  return stride;
}

Factor Filters::factor(const Operation& op, int id) const {
  return weights_factor(op, id, output_axis, output_axis + 1,
                        tap_stride(op.layout(id)).value_or(0));
}

Product convolution_product(const Operation& op, bool all_images) {
  const Filters filters(op);
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  auto pixels = std::make_shared<const Pixels>(op, all_images);
  Product p{.rows = pixels->count(),
            .cols = filters.outputs,
            .depth = filters.inputs,
            .taps = filters.taps,
            .a = {op.slot(DNNL_ARG_SRC), pixels->inner().src, src.strides[1]},
            .b = filters.factor(op),
            .c_row_stride = pixels->inner().dst,
            .c_col_stride = dst.strides[1],
            .col_axes = {1},
            .channel_axis = 1};
  if (!pixels->is_matrix()) p.row_pixels = std::move(pixels);
  for (int axis = 0; axis < dst.ndims; ++axis)
    if (axis != 1) p.row_axes.push_back(axis);
  p.add_batch({.count = filters.groups,
               .a = filters.inputs * src.strides[1],
               .b = filters.group_stride(op.layout(DNNL_ARG_WEIGHTS)),
               .c = filters.outputs * dst.strides[1],
               .col = filters.outputs,
               .bias = filters.outputs});
  if (!all_images) p.add_batch({dst.dims[0], src.strides[0], 0, dst.strides[0], p.rows});
  return p;
}

namespace {

bool has_phases(const Operation& op) {
  return op.kind == dnnl_deconvolution &&
         std::ranges::max(std::span(op.window.strides).first(op.window.axes)) > 1;
}

/// If `data` has whole blocks of channels, it becomes plain, with its first block where it was.
ChannelBlocks take_blocks(Layout& data) {
  const Dim size = data.block_sizes[0], channels = data.dims[1];
  if (data.blocks != 1 || data.block_axes[0] != 1 || (size != 8 && size != 16) ||
      channels % size != 0 || data.elements() == 0)
    return {};
  data.blocks = 0;
  const Dim stride = std::exchange(data.strides[1], 1);
  return {channels > size ? size : 0, stride};
}

}  // namespace

std::unique_ptr<Plan> plan_with_even_steps(Operation& op) {
  const Filters filters(op);
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  const bool has_uneven_taps = !weights.is_any() && !filters.tap_stride(weights);
  // A phase of a deconvolution writes every other pixel, which must not mean every other value.
  const bool scatters =
      has_phases(op) && filters.outputs > 1 && op.layout(DNNL_ARG_DST).strides[1] != 1;
  if (!has_uneven_taps && !scatters) return nullptr;
  return adapt(device(), op, [&](const Argument& argument) {
    const int id = argument.id;
    const Layout& layout = argument.layout;
    if (id == DNNL_ARG_WEIGHTS && has_uneven_taps) return layout.row_major();
    return scatters && (id == DNNL_ARG_SRC || id == DNNL_ARG_DST) ? layout.channels_last() : layout;
  });
}

Planned plan_tiled_convolution(Operation& op) {
  const Filters filters(op);
  if (const char* refusal = why_tile_declines(op, filters.output_axis)) return decline(refusal);

  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (auto plan = plan_with_even_steps(op)) return {std::move(plan)};
  if (weights.is_any())
    weights = best_layout(weights, filters.output_axis, filters.output_axis + 1);
  op.algorithm = direct_algorithm(op);

  // With pixels on the lanes instead, weights are read in place, and so is a channels-first result.
  const Product product = convolution_product(op);
  if (has_phases(op) || product.b.panel) return {plan_product(op, {&product, 1})};
  const Layout& dst = op.layout(DNNL_ARG_DST);
  if (dst.dims[0] == 1 || dst.strides[1] == 1)
    return {plan_product(op, std::array{product, product.transposed()})};
  return {plan_product(
      op, std::array{product, product.transposed(), convolution_product(op, false).transposed()})};
}

Planned plan_blocked_convolution(Operation& op) {
  const Filters filters(op);
  const bool is_direct = op.algorithm != dnnl_convolution_auto &&
                         op.algorithm != dnnl_convolution_winograd &&
                         op.algorithm != dnnl_deconvolution_winograd;
  if (filters.groups > 1 || (filters.taps > 1 && !is_direct) ||
      op.attributes.fpmath_mode != dnnl_fpmath_mode_strict)
    return decline("another plan may repay converting the data");

  Operation plain = op;
  const ChannelBlocks a_blocks = take_blocks(plain.layout(DNNL_ARG_SRC));
  const ChannelBlocks c_blocks = take_blocks(plain.layout(DNNL_ARG_DST));
  Layout& weights = plain.layout(DNNL_ARG_WEIGHTS);
  if (const char* refusal = why_tile_declines(plain, filters.output_axis)) return decline(refusal);
  if (weights.is_any())
    weights = panel_layout(weights, filters.output_axis, filters.output_axis + 1);
  if (plain.layout(DNNL_ARG_DST).strides[1] != 1 || !filters.tap_stride(weights) ||
      suits_dots(filters.outputs, filters.inputs))
    return decline("the results are few, or not in runs of channels");
  op.layout(DNNL_ARG_WEIGHTS) = weights;
  op.algorithm = direct_algorithm(op);

  Product product = convolution_product(plain);
  if (!product.row_pixels) product.row_pixels = std::make_shared<const Pixels>(plain, true);
  product.a_blocks = a_blocks;
  product.c_blocks = c_blocks;
  return {plan_product(plain, {&product, 1})};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
