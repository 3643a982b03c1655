// Matmul as a product for the tile.
#include "cpu/tile/matmul.hpp"

#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/tile/product.hpp"

namespace tilednn::cpu {
namespace {

Product describe(const Operation& op) {
  const Layout &src = op.layout(DNNL_ARG_SRC), &weights = op.layout(DNNL_ARG_WEIGHTS),
               &dst = op.layout(DNNL_ARG_DST);
  const int m = dst.ndims - 2, n = dst.ndims - 1;
  Product p{.rows = dst.dims[m],
            .cols = dst.dims[n],
            .depth = src.dims[n],
            .a = {op.slot(DNNL_ARG_SRC), src.strides[m], src.strides[n]},
            .b = weights_factor(op, DNNL_ARG_WEIGHTS, n, m),
            .c_row_stride = dst.strides[m],
            .c_col_stride = dst.strides[n],
            .col_axes = {n},
            .channel_axis = n};
  for (int axis = 0; axis <= m; ++axis) p.row_axes.push_back(axis);

  Dim rows_inside = p.rows;
  for (int axis = m - 1; axis >= 0; --axis) {
    const auto stride = [&](const Layout& x) { return x.dims[axis] == 1 ? 0 : x.strides[axis]; };
    const Batch batch{dst.dims[axis], stride(src), stride(weights), stride(dst), rows_inside};
    rows_inside *= batch.count;
    // Batches that share their weights are just more rows, if those are evenly spaced.
    const bool may_fold = p.batches.empty() && batch.b == 0 && batch.count > 1;
    if (may_fold && p.rows == 1) {
      p.a.stride = batch.a;
      p.c_row_stride = batch.c;
    }
    if (may_fold && batch.a == p.rows * p.a.stride && batch.c == p.rows * p.c_row_stride) {
      p.rows *= batch.count;
    } else {
      p.add_batch(batch);
    }
  }
  return p;
}

constexpr Dim kSmallSide = 64;

/// Planning would take longer than a product that fits in L1.
void multiply_small(Grid<const float> a, Grid<const float> b, Grid<float> c, Dim m, Dim n, Dim k,
                    float beta) {
  const TileKernels& kernel = kernels().tile;
  alignas(kAlignment) float room[kSmallSide * kSmallSide];
  Range{0, n}.in_pieces(kernel.max_cols, [&](Range cols) {
    Grid<const float> panel = b.from(0, cols.begin);
    if (b.col_stride != 1 || (kernel.reads_whole_vectors && cols.size() < kernel.max_cols)) {
      const Factor factor{kNoSlot, b.col_stride, b.row_stride};
      panel = {pack_panel(panel.data, factor, 1, k, cols.size(), kernel.max_cols, room).data,
               kernel.max_cols};
    }
    kernel.outer({.a = a.data,
                  .a_rows = {nullptr, a.row_stride},
                  .a_step = a.col_stride,
                  .b = panel.data,
                  .b_step = panel.row_stride,
                  .depth = k,
                  .c = &c(0, cols.begin),
                  .c_rows = {nullptr, c.row_stride},
                  .rows = m,
                  .cols = cols.size(),
                  .finish = {.beta = beta}});
  });
}

}  // namespace

Planned plan_matmul(Operation& op) {
  if (const char* refusal = why_tile_declines(op, op.layout(DNNL_ARG_WEIGHTS).ndims - 1))
    return decline(refusal);
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (weights.is_any()) weights = best_layout(weights, weights.ndims - 1, weights.ndims - 2);

  const Product product = describe(op);
  if (product.b.panel) return {plan_product(op, {&product, 1})};
  return {plan_product(op, std::array{product, product.transposed()})};
}

void sgemm(Grid<const float> a, Grid<const float> b, Grid<float> c, Dim m, Dim n, Dim k,
           float alpha, float beta) {
  if (alpha == 0 || k == 0) k = 0, alpha = 1;
  if (alpha == 1 && std::max({m, n, k}) <= kSmallSide)
    return multiply_small(a, b, c, m, n, k, beta);
  const auto matrix = [](Grid<const float> grid, Dim rows, Dim cols) {
    return Layout{.ndims = 2,
                  .type = dnnl_f32,
                  .kind = dnnl_blocked,
                  .dims = {rows, cols},
                  .padded_dims = {rows, cols},
                  .strides = {grid.row_stride, grid.col_stride}};
  };
  Operation op{.kind = dnnl_matmul,
               .arguments = {{DNNL_ARG_SRC, false, matrix(a, m, k)},
                             {DNNL_ARG_WEIGHTS, false, matrix(b, k, n)},
                             {DNNL_ARG_DST, true, matrix(c, m, n)}}};
  if (alpha != 1) op.attributes.post_ops.push_back({dnnl_eltwise, dnnl_eltwise_linear, alpha});
  if (beta != 0) op.attributes.post_ops.push_back({.kind = dnnl_sum, .alpha = beta});
  plan_matmul(op).plan->run({{const_cast<float*>(a.data), const_cast<float*>(b.data), c.data}});
}

}  // namespace tilednn::cpu
