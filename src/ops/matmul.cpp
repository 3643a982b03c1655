// Matmul: dst[b, m, n] = bias[b, m, n] + sum over k of src[b, m, k] weights[b, k, n], where b is
// any number of batch axes, along which each input may broadcast.
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

std::optional<int> scales_axes(const Operation& op, const Quantization& scales) {
  const Layout& layout = op.layout(scales.id);
  int axes = 0;
  for (int axis = 0; axis < layout.ndims; ++axis)
    if (layout.dims[axis] != 1) axes |= scales.mask & 1 << axis;
  const int reduced = layout.ndims - (scales.id == DNNL_ARG_SRC ? 1 : 2);
  if (scales.id != DNNL_ARG_DST && axes >> reduced & 1) return std::nullopt;
  return axes;
}

bool multiply(const Layout& src, const Layout& weights, const Layout& dst) {
  const int row = dst.ndims - 2, col = dst.ndims - 1;
  if (row < 0 || src.ndims != dst.ndims || weights.ndims != dst.ndims) return false;
  for (int axis = 0; axis < row; ++axis) {
    const Dim a = src.dims[axis], b = weights.dims[axis], c = dst.dims[axis];
    if (!agree(a == 1 ? b : a, c) || !agree(b == 1 ? a : b, c)) return false;
  }
  return agree(src.dims[row], dst.dims[row]) && agree(weights.dims[col], dst.dims[col]) &&
         agree(src.dims[col], weights.dims[row]);
}

/// A matmul has no channels, so its `any` is row-major.
void resolve(Layout& layout) {
  if (layout.is_any()) layout = layout.row_major();
}

/// One factor may be sparse, and its lists of indices then have rows too.
void add_indices(Operation& op) {
  const int id = op.layout(DNNL_ARG_SRC).is_sparse() ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS;
  const Layout& factor = op.layout(id);
  if (id == DNNL_ARG_SRC && op.layout(DNNL_ARG_WEIGHTS).is_sparse())
    fail(dnnl_unimplemented, "only one factor of a matmul may be sparse");
  const auto is_wider = [](const Argument& other) { return other.layout.type == dnnl_f64; };
  if (factor.is_sparse() && factor.type != dnnl_f64 && std::ranges::any_of(op.arguments, is_wider))
    fail(dnnl_unimplemented, "the sparse factor of an f64 matmul must be f64");
  if (factor.is_sparse() &&
      std::max({factor.sparsity.stored, factor.dims[0], factor.dims[1]}) > INT32_MAX)
    fail(dnnl_unimplemented, "the sizes and `nnz` of a sparse factor must fit in s32");
  for (int i = 1; i < factor.buffers(); ++i) add(op, buffer_id(id, i), factor.buffer(i));
}

}  // namespace

Operation matmul(Weighted given, const Attributes& attributes) {
  Operation op = start(dnnl_matmul, attributes);
  Layout& src = add(op, DNNL_ARG_SRC, given.src);
  const Layout& weights = add(op, DNNL_ARG_WEIGHTS, given.weights);
  Layout& dst = add(op, DNNL_ARG_DST, given.dst);
  require(multiply(src, weights, dst), "DNNL_ARG_SRC (", Sizes{src.shape()},
          ") times DNNL_ARG_WEIGHTS (", Sizes{weights.shape()}, ") does not give DNNL_ARG_DST (",
          Sizes{dst.shape()}, ")");
  resolve(src);
  resolve(dst);
  if (given.bias.ndims > 0) resolve(add_broadcast(op, DNNL_ARG_BIAS, given.bias));
  add_indices(op);
  add_dropout(op);
  add_attribute_tensors(op, scales_axes);
  return op;
}

}  // namespace tilednn::ops
