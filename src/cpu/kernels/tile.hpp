// The tile family: C = sum over taps of A[tap] x B[tap].
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Where one tap's matrices start, from `a` and from `b`.
struct TileTap {
  Dim a, b;
};

inline constexpr TileTap kOnlyTap{};

/// Where rows start: as a table lists them, or else at an even stride.
struct Rows {
  const Dim* table;
  Dim stride;

  Dim operator[](Dim row) const { return table ? table[row] : row * stride; }
};

constexpr Dim kPrefetchValues = 2 * kLineValues;

/// Memory that a later call will read. While the tile's first few groups of rows are summed, step
/// `k` of tap `t` in group `i` fetches `kPrefetchValues` at `data + t.b + k * step + i *
/// group_step`.
struct Prefetch {
  const Real* data = nullptr;
  Dim step, group_step = kPrefetchValues;
  Dim groups = 0;  ///< if more are needed than would cover the tile's columns

  /// Rows of `width` with no gaps. All the groups share them out, as one slow and even stream,
  /// which memory delivers a fifth sooner than it does bursts.
  static Prefetch panel(const Real* data, Dim width) { return {data, width, 0}; }
};

struct Ending;

/// c[c_rows[r] + j] = finish(sum over taps t and k < depth of A(t, r, k) * B(t, k, j)), where
/// A(t, r, k) = a[a_rows[r] + t.a + k * a_step]. Either sum may be empty.
struct Tile {
  const Real* a;
  Rows a_rows;
  Dim a_step;
  const Real* b;
  Dim b_step;
  const TileTap* taps = &kOnlyTap;
  Dim tap_count = 1, depth;
  Real* c;
  Rows c_rows;
  Dim rows, cols;
  Finish finish;
  bool bias_by_row = false;
  Prefetch ahead;

  // For tiles on words.
  Dim a_plane = 0;
  const Ending* ending = nullptr;  ///< takes the sums, which are then not stored in `c`
  Dim first_col = 0;               ///< among the ending's
};

/// Columns that lie in panels, `width` each and `stride` apart, from `first` within one of them.
/// `width` and `first` are whole vectors.
struct Panels {
  Dim width, stride, first = 0;
};

/// The order in which an output's terms are added depends on `tap_count` and `depth` alone.
struct TileKernels {
  /// Columns on the lanes: B(t, k, j) = b[t.b + k * b_step + j], for `cols <= max_cols`.
  void (*outer)(const Tile&);
  /// The same sums a row at a time, over any number of columns: for one row, which has too few in
  /// a panel to hide an FMA's latency, and for sums so short that C is the main stream.
  void (*by_rows)(const Tile&, Panels);
  /// Depth on the lanes, for few rows or few columns: B(t, k, j) = b[t.b + j * b_step + k], and
  /// `a_step` is 1.
  void (*dots)(const Tile&);

  int max_cols;
  /// Whether `outer` and `by_rows` read B in whole vectors, past `cols`.
  bool reads_whole_vectors;

  /// As `outer`, but with two terms side by side on the lanes, for columns that fill at most
  /// `kMostHalves` halves of a vector. `a_step` is 1. Null where it would gain nothing.
  void (*paired)(const Tile&) = nullptr;
  static constexpr int kMostHalves = 3;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
