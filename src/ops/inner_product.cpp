// Inner product: dst[n, o] = bias[o] + sum over i, x of weights[o, i, x] src[n, i, x].
#include "ops/flattening.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Makes matrices of the factors' scales and zero points that have their axes. False if some vary
/// along axes that are flattened.
bool flatten_quantization(Operation& product) {
  for (const auto row_id : {scales_id, zero_points_id}) {
    for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS}) {
      if (!product.has(row_id(id)) || is_in_epilogue(product, row_id(id))) continue;
      Layout& row = product.layout(row_id(id));
      if (row.ndims > 2) {
        if (row.elements() != row.dims[0]) return false;
        row = Layout::strided(row.shape().first(2), row.type);
      }
      if (id == DNNL_ARG_WEIGHTS) row = row.permuted(kTranspose);
    }
  }
  return true;
}

/// Null unless the source and the weights flatten alike.
std::unique_ptr<Plan> plan_as_matmul(const Device& device, Operation& op) {
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  const Flattening flattening(op.layout(DNNL_ARG_SRC));
  const std::optional<Layout> src_matrix = flattening.matrix(op.layout(DNNL_ARG_SRC));
  const std::optional<Layout> weights_matrix = flattening.matrix(weights);
  if (!src_matrix || !weights_matrix) return nullptr;

  Operation product = op;
  if (!flatten_quantization(product)) return nullptr;
  product.kind = dnnl_matmul;
  product.layout(DNNL_ARG_SRC) = *src_matrix;
  product.layout(DNNL_ARG_WEIGHTS) = weights_matrix->permuted(kTranspose);
  std::unique_ptr<Plan> plan = device.plan(product);
  if (!weights.is_any()) return plan;
  const auto settled =
      flattening.tensor(product.layout(DNNL_ARG_WEIGHTS).permuted(kTranspose), weights);
  if (!settled) return nullptr;
  weights = *settled;
  return plan;
}

/// Its kernel covers the image, so its destination is one pixel.
std::unique_ptr<Plan> plan_as_convolution(const Device& device, Operation& op) {
  const Layout& src = op.layout(DNNL_ARG_SRC);
  Operation convolution = op;
  convolution.kind = dnnl_convolution;
  convolution.algorithm = dnnl_convolution_direct;
  convolution.window.axes = src.ndims - 2;
  std::copy(src.dims.begin() + 2, src.dims.end(), convolution.window.kernel.begin());
  convolution.window.strides.fill(1);
  for (Argument& argument : convolution.arguments)
    for (Layout& layout = argument.layout; layout.ndims < src.ndims; ++layout.ndims)
      layout.dims[layout.ndims] = layout.padded_dims[layout.ndims] = layout.strides[layout.ndims] =
          1;
  std::unique_ptr<Plan> plan = device.plan(convolution);
  op.layout(DNNL_ARG_WEIGHTS) = convolution.layout(DNNL_ARG_WEIGHTS);
  return plan;
}

/// A kernel needs taps, so the sum over nothing is planned as one over no channels.
std::unique_ptr<Plan> plan_without_pixels(const Device& device, Operation& op) {
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (weights.is_any()) weights = weights.row_major();
  Operation same = op;
  for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS}) {
    Layout& layout = same.layout(id);
    layout = masked(layout, 1, layout.type);
    layout.resize(1, 0);
  }
  return plan_inner_product(device, same);
}

}  // namespace

Operation inner_product(Pass pass, Weighted given, const Attributes& attributes) {
  Operation op = start(dnnl_inner_product, pass, attributes);
  const ArgumentName src_name{in_pass(op, DNNL_ARG_SRC)}, dst_name{in_pass(op, DNNL_ARG_DST)},
      weights_name{in_pass(op, DNNL_ARG_WEIGHTS)};
  Layout& src = add(op, src_name.id, given.src);
  const Layout& weights = add(op, weights_name.id, given.weights);
  Layout& dst = add(op, dst_name.id, given.dst);

  require_axes(op, src_name.id, 2, 5);
  require(std::ranges::equal(weights.shape().subspan(1), src.shape().subspan(1)), weights_name,
          " is ", Sizes{weights.shape()}, ", and after its first axis must match the source's ",
          Sizes{src.shape()});
  require(dst.ndims == 2 && dst.dims[0] == src.dims[0] && dst.dims[1] == weights.dims[0], dst_name,
          " must be ", src.dims[0], "x", weights.dims[0], ", and is ", Sizes{dst.shape()});

  if (pass.hint && pass.hint->layout(DNNL_ARG_SRC).ndims == src.ndims) {
    resolve_any(src, {&pass.hint->layout(DNNL_ARG_SRC)});
    resolve_any(dst, {&pass.hint->layout(DNNL_ARG_DST)});
  }
  // The source takes the order of the weights' reduced axes, so that the two flatten alike.
  if (src.is_any() && !weights.is_any()) {
    SmallVector<int> order = weights.order();
    int* first = std::ranges::find(order, 0);
    std::rotate(order.begin(), first, first + 1);
    src = Layout::ordered(src.shape(), src.type, order);
  }
  resolve_any(src, {});
  resolve_any(dst, {});
  add_channel_bias(op, given.bias);
  add_attribute_tensors(op, channel_scales_axes);
  return op;
}

std::unique_ptr<Plan> plan_inner_product(const Device& device, Operation& op) {
  if (std::ranges::count(op.layout(DNNL_ARG_SRC).shape().subspan(2), 0))
    return plan_without_pixels(device, op);
  std::unique_ptr<Plan> plan = plan_as_matmul(device, op);
  return plan ? std::move(plan) : plan_as_convolution(device, op);
}

}  // namespace tilednn::ops
