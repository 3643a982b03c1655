#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// `c = alpha * a * b + beta * c`, where `a` is m x k. As in BLAS, a factor of 0 means that its
/// operands are not read.
void sgemm(Grid<const float> a, Grid<const float> b, Grid<float> c, Dim m, Dim n, Dim k,
           float alpha, float beta);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
