#include "gpu/planners.hpp"
#include "gpu/tile/product.hpp"

namespace tilednn::gpu {

void add_matmul(ops::Program& program, const Gpu& gpu, Operation& op) {
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (weights.is_any()) weights = weights.row_major();
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  const Strides a = strides_of(src), b = strides_of(weights);
  const int row = dst.ndims - 2, column = dst.ndims - 1;

  Product product{{View::of(op, DNNL_ARG_SRC), View::of(op, DNNL_ARG_WEIGHTS)}};
  for (int axis = 0; axis < row; ++axis) {
    // Where one factor broadcasts, the batch is just more lines of the other.
    Axes& index = b[axis] == 0 ? product.lines[0] : a[axis] == 0 ? product.lines[1] : product.batch;
    index.push_back({dst.dims[axis], {a[axis], b[axis]}, axis});
  }
  product.lines[0].push_back({dst.dims[row], {a[row], 0}, row});
  product.lines[1].push_back({dst.dims[column], {0, b[column]}, column});
  product.depth = {{src.dims[column], {a[column], b[row]}}};
  add_product(program, gpu, op, std::move(product));
}

}  // namespace tilednn::gpu
