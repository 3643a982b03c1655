// What the tile family computes: a batch of matrix products whose indices each have several axes.
#pragma once

#include "gpu/kernel.hpp"

namespace tilednn::gpu {

/// One axis of an index, and how a step along it moves through the tensors.
struct Axis {
  Dim size;
  std::array<Dim, 2> strides{};  ///< in each factor

  /// The destination's axis that it moves along, from `first` by `step`.
  int along = -1;
  Dim step = 1, first = 0;

  /// The bound whose coordinate it moves, by `shift`.
  int bound = -1;
  Dim shift = 0;

  /// It differs between products that should share a program, so it is never merged or dropped.
  bool varies = false;
};

using Axes = std::vector<Axis>;

/// The first factor is zero unless a coordinate, which starts at `origin`, is in [0, `size`).
struct Bound {
  Dim size, origin;
};

/// destination[batch, i, j] = sum over depth of first[batch, i, depth] second[batch, j, depth],
/// where `i` and `j` are the `lines` of the two factors. Axes may come in any order.
struct Product {
  std::array<View, 2> factors;
  std::array<Dim, 2> starts{};  ///< offsets at index 0, which may be out of bounds
  Axes batch;
  std::array<Axes, 2> lines;
  Axes depth;
  std::vector<Bound> bounds;
};

/// Adds the kernels that take the product through the epilogue of `op`.
void add_product(ops::Program&, const Gpu&, const Operation& op, Product);

}  // namespace tilednn::gpu
