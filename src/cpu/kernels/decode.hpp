// The tile's forms for few rows and narrow weights, which are decoded in registers.
#pragma once

#include <array>

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

constexpr int kDecodedRows = 4;  ///< the most in a tile

/// c(r, j) += sum over k < depth of a(r, k) * scales(g, j) * (B(k, j) - zeros(g, j)), where g is
/// k / group. Column strides are 1.
struct CodedTile {
  dnnl_data_type_t type;  ///< of B
  Grid<const Real> a;
  const std::byte* b;
  Dim b_step;  ///< in bytes, along the axis that is not on the lanes
  Dim depth, group;
  Grid<const Real> scales, zeros;
  Grid<Real> c;
  /// Memory that a later call will read, and how far its fetching moves with each row of B, or with
  /// each step if the depth is on the lanes.
  const std::byte* ahead;
  Dim ahead_step;
};

/// Which of a tile's `scales` and `zeros` are read. Each kind includes the one before it.
enum class Coding { kPlain, kScaled, kShifted };

/// With the depth on the lanes, a step is a vector of each column. Otherwise it is a row of B, or
/// two for pairs. `scales` and `zeros` may be read although the coding has none.
struct DecodeKernels {
  Dim cols;   ///< in every tile
  Dim terms;  ///< in a step; `depth` and `group` are whole steps
  std::array<void (*)(const CodedTile&), kDecodedRows> by_rows;  ///< less one
  /// Stores the dequantized weights of one group in `c`, which lies as B does. It reads no A, and
  /// what is on the lanes is whole vectors. It fetches what lies `ahead_step` further on. Null for
  /// pairs.
  void (*dequantize)(const CodedTile&, Dim cols);
  /// Whether the tiles of some columns can take their zero points. Null if they take any.
  bool (*can_shift)(const CodedTile&, Dim cols);
};

/// How a tile multiplies. For pairs, A is in words of bf16, and weights may be rounded to bf16.
struct DecodedForm {
  bool depth_on_lanes, in_pairs;
};

/// Null if there are none.
using FindDecodeKernels = const DecodeKernels* (*)(dnnl_data_type_t, Coding, DecodedForm);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
