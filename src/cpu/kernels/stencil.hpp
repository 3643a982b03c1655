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
  bool interpolates;  ///< each column has one term or two, and `zero` is -0

  /// Only for columns on the lanes, where `col_terms` has an entry for each vector of them. A term
  /// is then a vector of the source's line, from which each lane picks one value, with a weight of
  /// its own; a weight of 0 picks nothing.
  const LaneIndex* lanes;
  const Real* lane_weights;
  Dim line_length;
};

/// A block of LRN. With w = k + scale * (the sum of x^2 over a window), the result is x / w^beta.
/// Rooms hold what is to be summed. They have one row stride, zeros around the tensor, and a vector
/// to spare. Of a tensor, only each vector's own columns need be contiguous.
struct Response {
  Real k, scale, beta;
  Grid<const Real> x, diff_dst;
  Grid<Real> out;
  Dim rows, cols;
  Dim ahead;  ///< from `x` to what is to be prefetched

  std::span<const Dim> window;  ///< offsets into `from`
  const Real* from;
  Real *to, *direct;
  Dim row_stride;
};

/// "The sum" is that of `from` at `window`.
struct ResponseKernels {
  void (*square)(const Response&);   ///< to = x^2
  void (*add)(const Response&);      ///< to = the sum
  void (*respond)(const Response&);  ///< out = x / w^beta
  /// direct = diff_dst / w^beta, and to = direct * x / w
  void (*terms)(const Response&);
  /// out = direct - 2 beta scale x (the sum)
  void (*gradient)(const Response&);
  /// The whole forward and backward pass, for whole lines along which the window runs. Only its
  /// size counts, and half of that must be less than a vector. The rooms need no zeros.
  void (*lines)(const Response&), (*gradient_of_lines)(const Response&);
};

struct StencilKernels {
  /// Channels are contiguous.
  void (*resample_pixels)(const Resample&);
  /// The same from bf16 to bf16, if the map family `takes_bf16`.
  void (*resample_bf16_pixels)(const Resample&);
  /// The same two, if each output is one term of weight 1.
  void (*copy_pixels)(const Resample&), (*copy_bf16_pixels)(const Resample&);
  /// The destination's columns are contiguous.
  void (*resample_lines)(const Resample&);

  const ResponseKernels& lrn;
  /// For tensors of bf16, if the map family `takes_bf16`.
  const ResponseKernels& bf16_lrn;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
