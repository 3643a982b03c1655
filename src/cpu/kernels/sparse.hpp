// The tile's form for a sparse A, whose rows are lists of values and of the rows of B they weigh.
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A matrix in compressed rows: those of row `r` are entries `starts[r]` up to `starts[r + 1]`.
struct SparseRows {
  const Real* values;
  const int32_t *indices, *starts;
};

struct SparseKernels {
  /// c(r, j) = the sum over the entries `e` of row `r` of values[e] * b(indices[e], j), for
  /// `cols <= max_cols`. Columns are contiguous.
  void (*multiply)(const SparseRows&, const Grid<const Real>& b, const Grid<Real>& c, Dim rows,
                   Dim cols);
  /// Whether each index is at least 0, and below `limit`.
  bool (*are_below)(const int32_t* indices, Dim count, Dim limit);
  int max_cols;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
