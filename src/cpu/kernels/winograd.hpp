// The transforms of Winograd's F(m, 3), along both axes of an image or along one, with channels on
// the lanes.
//
// Along a transformed axis, a tile of m outputs needs a patch of m + 2 inputs. Between the
// transforms, each point of a patch is a matrix product of its own, which the tile family computes.
// The first point meets only the first of the three taps and the first output, and the last point
// only the last.
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A tile is spoilt if its patches' largest magnitude is more than this times one of its windows'.
constexpr Real kWinogradSpread = 16;

/// Pixels or taps, by row and column, each of which is contiguous channels.
template <class T>
struct Sheet {
  Grid<T> at;
  Range rows, cols;  ///< those that exist; the others are zeros
};

struct Patch : Sheet<const Real> {
  Dim output_rows, output_cols;  ///< the windows that count end before these
};

struct WinogradForm {
  /// Writes point `p` of channel `c` to `to[p * point_stride + c]`, in whole vectors, and raises
  /// `largest` to the patch's largest magnitude. Returns true only if each window of three taps
  /// holds a value within `kWinogradSpread` of that; false proves nothing.
  bool (*input)(const Patch&, Dim channels, Real* to, Dim point_stride, Real& largest);

  /// The taps are `k_stride` further on for each k. `to` is by (point, k), with `cols` channels.
  void (*weights)(const Sheet<const Real>& taps, Dim k_stride, Grid<Real> to, Dim depth, Dim cols);

  /// Reads whole vectors at `from[p * point_stride + c]`, and writes the pixels that exist. Returns
  /// a bit for each vector of channels in which one was not finite before `finish`, whose `beta`
  /// must be 0.
  unsigned (*output)(const Real* from, Dim point_stride, Dim channels, const Sheet<Real>& pixels,
                     const Finish&);

  // The transposes of the last two transforms, for the gradient of the weights. F(2, 3) has none.

  /// Takes a tile of outputs to the points, as `input` does a patch.
  void (*gradient)(const Sheet<const Real>&, Dim channels, Real* to, Dim point_stride);
  /// Adds `sums`, by (row, point), to the taps, which are `row_stride` further on for each row.
  /// Adds nothing, and returns false, if any result is not finite. Overwrites `sums`.
  bool (*add_taps)(Grid<Real> sums, const Sheet<Real>& taps, Dim row_stride, Dim rows, Dim cols);
};

struct WinogradKernels {
  WinogradForm f2, f4;
  WinogradForm line;  ///< F(4, 3) along the columns alone

  /// Whether the magnitude of some channel is at least `least`.
  bool (*reaches)(const Real* pixel, Dim channels, Real least);
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
