// The three transforms of Winograd's F(m x m, 3 x 3), with channels on the lanes.
//
// A tile of m x m outputs needs a patch of (m + 2) x (m + 2) inputs. Between the transforms, each
// of the (m + 2)^2 points is a matrix product of its own, which the tile family computes.
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A patch is spoilt if its largest magnitude is more than this times that of one of its windows.
constexpr Real kWinogradSpread = 16;

/// Pixel (y, x) is `pixels.data + y * row_stride + x * col_stride`, with contiguous channels.
struct Patch {
  Grid<const Real> pixels;
  Range rows, cols;              ///< the pixels that exist; the others are zeros
  Dim output_rows, output_cols;  ///< the windows that count
};

struct WinogradForm {
  /// Writes point `p` of channel `c` to `to[p * point_stride + c]`, in whole vectors. Returns
  /// false if the patch is spoilt: its rounding errors would swamp some window's own terms.
  bool (*input)(const Patch&, Dim channels, Real* to, Dim point_stride);

  /// `from` is (tap, k), and `to` is (point, k); each element is `cols` contiguous channels.
  void (*weights)(Grid<const Real> from, Grid<Real> to, Dim depth, Dim cols);

  /// Reads whole vectors at `from[p * point_stride + c]`, and writes `rows x cols` pixels. Returns
  /// false if any of them was not finite before `finish`, whose `beta` must be 0.
  bool (*output)(const Real* from, Dim point_stride, Dim channels, Grid<Real> pixels, Dim rows,
                 Dim cols, const Finish&);
};

struct WinogradKernels {
  WinogradForm f2, f4;

  // The transposes of F(4, 3)'s last two transforms, for the gradient of the weights.

  /// Takes a tile of 4 x 4 outputs to the points, as `input` does a patch.
  void (*gradient)(const Patch&, Dim channels, Real* to, Dim point_stride);
  /// Adds `sums`, by (row, point), to `taps`, by (row, tap); each element is `cols` contiguous
  /// channels. Adds nothing, and returns false, if any result is not finite. Overwrites `sums`.
  bool (*add_taps)(Grid<Real> sums, Grid<Real> taps, Dim rows, Dim cols);

  const WinogradForm& operator[](Dim m) const { return m == 2 ? f2 : f4; }
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
