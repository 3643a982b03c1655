// The tile's forms for few rows and narrow weights, which are decoded in registers.
#pragma once

#include <array>

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

constexpr int kDecodedRows = 4;  ///< the most in a tile

/// c(r, j) += sum over k < depth of a(r, k) * scales(g, j) * (B(k, j) - zeros(g, j)), where g is
/// k / group. Column strides are 1.
struct CodedTile {
  Grid<const Real> a;
  const std::byte* b;
  Dim b_step;  ///< in bytes, along the axis that is not on the lanes
  Dim depth, group;
  Grid<const Real> scales, zeros;
  Grid<Real> c;
  /// Memory that a later call will read, and how far its fetching moves with each step.
  const std::byte* ahead;
  Dim ahead_step;
};

/// Which of a tile's `scales` and `zeros` are read. Each kind includes the one before it.
enum class Coding { kPlain, kScaled, kShifted };

struct DecodeKernels {
  Dim cols;                                                      ///< in every tile
  std::array<void (*)(const CodedTile&), kDecodedRows> by_rows;  ///< less one
  /// Stores the dequantized weights of one group in `c`, which lies as B does. It reads no A, and
  /// what is on the lanes is whole vectors. It fetches what lies `ahead_step` further on.
  void (*dequantize)(const CodedTile&, Dim cols);
};

/// Null if there are none. With the depth on the lanes, `depth` and `group` are whole vectors, and
/// a step is a vector of each column. Otherwise a step is a row of B, and `scales` are always read.
using FindDecodeKernels = const DecodeKernels* (*)(dnnl_data_type_t, Coding, bool depth_on_lanes);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
