// The gradient of a convolution's weights as a product whose depth is the pixels:
// diff_weights[o, (tap, i)] = sum over pixels p of diff_dst[p, o] src[p + tap, i].
#include "cpu/device.hpp"
#include "cpu/planners.hpp"

#include "cpu/tile/product.hpp"
#include "cpu/tile/slices.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

std::unique_ptr<Plan> plan_as_product(Operation forward, const Filters& filters, Dim slices,
                                      const TileKernels* kernels) {
  for (const int id : {DNNL_ARG_SRC, DNNL_ARG_DST}) forward.layout(id).dims[0] /= slices;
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
            .channel_axis = 2,
            .kernels = kernels};
  p.add_batch({.count = filters.groups,
               .a = filters.outputs * diff_dst.strides[1],
               .b = filters.inputs * src.strides[1],
               .c = filters.outputs * cols,
               .row = filters.outputs});
  p.add_batch({.count = slices,
               .a = diff_dst.dims[0] * diff_dst.strides[0],
               .b = src.dims[0] * src.strides[0],
               .c = filters.groups * filters.outputs * cols,
               .row = filters.groups * filters.outputs});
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

  // To the epilogue, the result is the destination.
  std::swap(forward.arguments[p.a.slot].id, forward.arguments[forward.slot(DNNL_ARG_WEIGHTS)].id);
  forward.layout(DNNL_ARG_DST) =
      Layout::strided(std::array{slices * filters.groups, filters.outputs, cols}, src.type);
  if (p.depth_pixels) return plan_product(forward, {&p, 1});
  return plan_product(forward, std::array{p, p.transposed()});
}

}  // namespace

std::unique_ptr<Plan> plan_gradient_as_product(Operation& op, const TileKernels* kernels) {
  const Operation forward = forward_of(op);
  const Layout& diff_dst = op.layout(DNNL_ARG_DIFF_DST);
  // A slice is some whole images, and a few thousand pixels.
  const Filters filters(forward);
  const Dim images = diff_dst.dims[0], pixels = diff_dst.elements() / diff_dst.dims[1];
  Dim slices = most_slices(filters, pixels / 2048);
  while (images % slices != 0) --slices;
  return sum_slices(op, plan_as_product(forward, filters, slices, kernels), slices);
}

Planned plan_tiled_weights_gradient(Operation& op) {
  const Layout& diff_dst = op.layout(DNNL_ARG_DIFF_DST);
  if (!op.layout(DNNL_ARG_SRC).is_plain() || !diff_dst.is_plain())
    return decline("data is blocked");

  op.algorithm = dnnl_convolution_direct;
  if (auto plan = plan_gradient_by_taps(op)) return {std::move(plan)};
  if (auto plan = plan_thin_gradient(op)) return {std::move(plan)};

  // A first layer gains more from the thin plan than it costs to put its outputs on the lanes.
  const Filters filters(forward_of(op));
  const bool is_first_layer = filters.groups == 1 && filters.inputs <= 4 && filters.taps >= 9 &&
                              filters.outputs >= 16 && diff_dst.strides[1] != 1;
  if (diff_dst.elements() > 0 &&
      (is_first_layer || !Pixels(forward_of(op), false).is_linear_in_dst())) {
    return {adapt(device(), op, [&](const Argument& argument) {
      return argument.id == DNNL_ARG_DIFF_DST ? diff_dst.channels_last() : argument.layout;
    })};
  }

  return {plan_gradient_as_product(op)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
