#include "cpu/sgemm.hpp"

#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/tile/panels.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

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

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
