// Kernels that make each value from listed neighbours in its own tensor: resampling and LRN.
#pragma once

#include <span>
#include <type_traits>

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A sparse matrix: output `i` is the weighted sum of `terms[starts[i]]` up to
/// `terms[starts[i+1]]`.
struct Stencil {
  struct Term {
    Dim offset;
    Real weight;
  };

  const Dim* starts;
  const Term* terms;

  std::span<const Term> operator[](Dim i) const {
    return {terms + starts[i], terms + starts[i + 1]};
  }
};

using LaneIndex = std::conditional_t<sizeof(Real) == sizeof(int32_t), int32_t, int64_t>;

/// to(channel, row, col) = zero + sum over terms r of the row and c of the column of
/// r.weight * c.weight * from[channel * from_channel + r.offset + c.offset]
struct Resample {
  const Real* from;
  Real* to;
  Dim from_channel, to_channel, to_row, to_col;
  Dim channels, rows, cols;
  Stencil row_terms, col_terms;
  Real zero;

  /// Only for columns on the lanes, where `col_terms` has an entry for each vector of them. A term
  /// is then a vector of the source's line, from which each lane picks one value, with a weight of
  /// its own; a weight of 0 picks nothing.
  const LaneIndex* lanes;
  const Real* lane_weights;
  Dim line_length;
};

/// A block of LRN. With w = k + scale * (the sum of x^2 at `window`), the result is x / w^beta.
/// `x`, `direct` and `shared` have one row stride, zeros around the tensor, and a vector to spare.
struct Response {
  std::span<const Dim> window;
  Real k, scale, beta;
  const Real* x;
  Real *direct, *shared;
  Dim row_stride;
  Grid<const Real> diff_dst;
  Grid<const Real> ahead;  ///< where the next block is likely to be read from
  Grid<Real> out;
  Dim rows, cols;
};

struct ResponseKernels {
  void (*respond)(const Response&);
  /// direct = diff_dst / w^beta, and shared = direct * x / w
  void (*terms)(const Response&);
  /// out = direct - 2 beta scale x (the sum of `shared` at `window`)
  void (*gradient)(const Response&);
};

struct StencilKernels {
  /// Channels are contiguous.
  void (*resample_pixels)(const Resample&);
  /// The same from bf16 to bf16, if the map family `takes_bf16`.
  void (*resample_bf16_pixels)(const Resample&);
  /// The same in `Real`, if each output is one term of weight 1.
  void (*copy_pixels)(const Resample&);
  /// The destination's columns are contiguous.
  void (*resample_lines)(const Resample&);

  ResponseKernels lrn;
  /// For a `diff_dst`, an `ahead` and an `out` of bf16, if the map family `takes_bf16`.
  ResponseKernels bf16_lrn;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
