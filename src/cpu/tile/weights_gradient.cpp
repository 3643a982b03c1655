// The gradient of a convolution's weights as a product whose depth is the pixels:
// diff_weights[o, (tap, i)] = sum over pixels p of diff_dst[p, o] src[p + tap, i].
#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/tile/convolution.hpp"
#include "cpu/tile/product.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

std::unique_ptr<Plan> plan_as_product(const Operation& forward, const Filters& filters) {
  const Layout &src = forward.layout(DNNL_ARG_SRC), &diff_dst = forward.layout(DNNL_ARG_DST);
  const Dim cols = filters.taps * filters.inputs;
  Product p{.rows = filters.outputs,
            .cols = cols,
            .depth = 0,
            .a = {forward.slot(DNNL_ARG_DST), diff_dst.strides[1]},
            .b = {forward.slot(DNNL_ARG_SRC), src.strides[1]},
            .c_row_stride = cols,
            .c_col_stride = 1,
            .row_axes = {0, 1},
            .col_axes = {2},
            .channel_axis = 2};
  p.add_batch({.count = filters.groups,
               .a = filters.outputs * diff_dst.strides[1],
               .b = filters.inputs * src.strides[1],
               .c = filters.outputs * cols,
               .row = filters.outputs});
  if (diff_dst.elements() > 0) {
    auto pixels = std::make_shared<const Pixels>(forward, true);
    // Where the images do not follow one another evenly, each is a tap.
    p.taps = pixels->is_linear_in_dst() ? 1 : diff_dst.dims[0];
    p.depth = pixels->count() / p.taps;
    p.a.depth_stride = pixels->inner().dst;
    p.a.tap_stride = p.taps > 1 ? diff_dst.strides[0] : 0;
    p.b.depth_stride = pixels->inner().src;
    p.b.tap_stride = p.depth * p.b.depth_stride;
    if (!pixels->is_matrix()) p.depth_pixels = std::move(pixels);
    p.channels = filters.inputs;
  }

  Operation matrix = forward;
  std::swap(matrix.arguments[forward.slot(DNNL_ARG_DST)].id,
            matrix.arguments[forward.slot(DNNL_ARG_WEIGHTS)].id);
  matrix.layout(DNNL_ARG_DST) =
      Layout::strided(std::array{filters.groups, filters.outputs, cols}, src.type);
  if (p.depth_pixels) return plan_product(matrix, {&p, 1});
  return plan_product(matrix, std::array{p, p.transposed()});
}

}  // namespace

Planned plan_tiled_weights_gradient(Operation& op) {
  Layout& weights = op.layout(DNNL_ARG_DIFF_WEIGHTS);
  const Layout& diff_dst = op.layout(DNNL_ARG_DIFF_DST);
  if (!op.layout(DNNL_ARG_SRC).is_plain() || !diff_dst.is_plain())
    return decline("data is blocked");

  const Filters filters(weights, op.window.axes);
  const Layout wanted = filters.gradient_layout(weights);
  if (weights.is_any()) weights = wanted;
  op.algorithm = dnnl_convolution_direct;
  const Operation forward = forward_of(op);
  const bool has_even_pixels =
      diff_dst.elements() == 0 || Pixels(forward, false).is_linear_in_dst();
  Layout origin = weights;
  origin.offset = 0;
  if (origin == wanted && has_even_pixels) return {plan_as_product(forward, filters)};
  return {adapt(device(), op, [&](const Argument& argument) {
    if (argument.id == DNNL_ARG_DIFF_WEIGHTS) return wanted;
    const bool converts = argument.id == DNNL_ARG_DIFF_DST && !has_even_pixels;
    return converts ? diff_dst.channels_last() : argument.layout;
  })};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
