// Resampling: dst[n, c, x] is src[n, c] at (x + 1/2) / factor - 1/2, from the nearest pixel or
// interpolated between its neighbours.
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

Layout scaled(const Layout& src, const float* factors) {
  require(factors, "the destination and `factors` are both null");
  Dims dims = src.dims;
  for (int axis = 2; axis < src.ndims; ++axis) {
    const float factor = factors[axis - 2], size = static_cast<float>(dims[axis]) * factor;
    require(factor > 0 && size < 0x1p63f, "factors[", axis - 2, "] is ", factor);
    dims[axis] = static_cast<Dim>(size);
  }
  return Layout::any(std::span(dims).first(src.ndims), src.type);
}

}  // namespace

Operation resampling(Pass pass, dnnl_alg_kind_t algorithm, Data given, const float* factors,
                     const Attributes& attributes) {
  Operation op = start(dnnl_resampling, pass, attributes);
  set_algorithm(op, algorithm, dnnl_resampling_nearest, dnnl_resampling_linear);
  const int src_id = in_pass(op, DNNL_ARG_SRC);
  const Layout& src = add(op, src_id, given.src);
  const Layout described = given.dst.ndims ? given.dst : scaled(src, factors);
  const Layout& dst = add(op, in_pass(op, DNNL_ARG_DST), described);
  require_same_images(op);
  require(src.elements() > 0 || dst.elements() == 0, ArgumentName{src_id}, " is ",
          Sizes{src.shape()}, ", so there is nothing to resample");
  for (int axis = 2; axis < src.ndims; ++axis) {
    // Places are products of the two sizes.
    if (std::max(src.dims[axis], dst.dims[axis]) > INT32_MAX)
      fail(dnnl_unimplemented, "axis ", axis, " is longer than ", INT32_MAX);
    op.factors.push_back(static_cast<float>(dst.dims[axis]) / static_cast<float>(src.dims[axis]));
  }
  resolve_data(op, pass.hint);
  add_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
