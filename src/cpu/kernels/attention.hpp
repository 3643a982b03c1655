// What attention needs besides the tile: a running softmax, and products for a few queries.
#pragma once

#include <array>

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// What becomes of a block of products that has a column for each query. Either part may be null.
struct Masking {
  /// For the vector of queries from `col` on. Each product is scaled, and then has the mask added
  /// to it; or, if the mask is of bytes, becomes `otherwise` where that is 0.
  using Kernel = void (*)(const Masking&, const Grid<Real>& scores, Dim keys, Dim col);
  Kernel kernel;
  const void* mask;
  const Dim* rows;  ///< for each query, where its row of the mask is. Keys are neighbours.
  Real scale, otherwise;

  /// After that, key `k` scores `fill` for query `j` where `k > limits[j]`.
  const Real* limits;
  Real fill;
};

/// Takes a block of scores into a softmax that is under way. Each score `x` becomes its weight,
/// exp(sharpness * (x - peak)), or 0 if that is denormal. A peak may lag a little behind its
/// query's largest score; where it rises, the sum and the results shrink to match. Rows of `scores`
/// and `results` are padded to whole vectors.
struct Weighing {
  Grid<Real> scores, results;
  Dim queries, keys;
  Dim width;       ///< results of each query
  Real sharpness;  ///< positive
  Real *peaks, *sums;
};

constexpr int kFewQueries = 4;  ///< the most in a `Streaming`

/// One pass of a few queries over `keys` rows of a tensor, each of `length` neighbours.
struct Streaming {
  Grid<Real> scores;   ///< by query and key, in rows of whole vectors
  Grid<Real> vectors;  ///< `length` for each query, padded with zeros to whole vectors
  Dim keys, length;
  Grid<const std::byte> tensor;
  Grid<const std::byte> ahead;  ///< as many rows, which are prefetched
};

/// For one type of tensor, by the number of queries less one.
struct StreamingKernels {
  using ByQueries = std::array<void (*)(const Streaming&), kFewQueries>;
  ByQueries score;  ///< scores = vectors x the transposed tensor
  ByQueries mix;    ///< vectors += scores x tensor
};

struct AttentionKernels {
  /// With a column for each query, and `peaks` and `sums` in whole vectors.
  void (*weigh_columns)(const Weighing&, const Masking&);
  /// The same, but row `k` of the weights is words, of the bf16 weights of keys `2k` and `2k + 1`.
  void (*weigh_pairs)(const Weighing&, const Masking&);
  /// With a row for each query.
  void (*weigh_rows)(const Weighing&);

  // These are null if there is none for a type.
  Masking::Kernel (*masking)(dnnl_data_type_t);
  const StreamingKernels* (*streaming)(dnnl_data_type_t);
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
