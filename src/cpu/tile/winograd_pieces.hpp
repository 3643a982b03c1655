// Any kernel is a sum of shifted pieces of at most 3 x 3 taps, whose products Winograd's algorithm
// adds up before it transforms them back.
#pragma once

#include <array>
#include <vector>

#include "cpu/kernels/table.hpp"
#include "cpu/kernels/winograd.hpp"
#include "cpu/tile/convolution.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A kernel's last two axes of more than one tap are transformed, as rows and columns. If it has
/// only one, that is the columns. Along the axis of planes, each tap is a piece of its own.
enum { kPlanes, kRows, kCols };

/// Stored weights depend on how kernels are cut, and on the order of the pieces.
class KernelPieces {
 public:
  static constexpr Dim kMost = 32;

  struct Axis {
    int index = -1;  ///< among the spatial axes, if it is one
    Dim taps = 1, tap_step = 0;
    Dim m = 1;       ///< outputs in a tile; 1 if the axis is not transformed
    Dim stride = 1;  ///< from one window to the next, in taps: 1, or 2 if it is transformed

    Dim points() const { return m == 1 ? 1 : m + 2; }
    /// The pixels that a tile's windows hold.
    Dim extent() const { return (m - 1) * stride + taps; }
  };

  /// A piece along one axis: each `t` in `places` holds tap `start + t * stride`.
  struct Cut {
    Dim start;
    Range places;
  };

  struct Piece {
    Dim plane;
    Cut rows, cols;
    uint64_t points;  ///< a bit for each that its taps meet: at the others its transform is zero
  };

  KernelPieces(const Operation&, Dim m);
  /// For opaque weights.
  explicit KernelPieces(const Layout& weights);

  /// What opaque weights that hold this transform are marked with; 0 if none can.
  int code() const;
  bool is_line() const { return axes[kRows].m == 1; }
  const WinogradForm& form() const;
  const char* name() const;
  Dim count() const { return std::ssize(list); }
  bool has_all_taps(const Piece& piece) const {
    return piece.points == (uint64_t{1} << points) - 1;
  }

  /// The taps of a piece, where the kernel's are `step` apart in row-major order.
  template <class T>
  Sheet<T> taps_of(const Piece& piece, T* kernel, Dim step) const {
    const Axis &down = axes[kRows], &across = axes[kCols];
    const Dim first = piece.plane * axes[kPlanes].tap_step + piece.rows.start * down.tap_step +
                      piece.cols.start * across.tap_step;
    return {{kernel + first * step, down.stride * down.tap_step * step,
             across.stride * across.tap_step * step},
            piece.rows.places,
            piece.cols.places};
  }

  std::array<Axis, 3> axes;
  std::vector<Piece> list;  ///< the first has the most taps; empty if the layer cannot be cut
  Dim points;               ///< of one piece
  Dim products = 0;         ///< for a tile: the points that all the pieces meet

 private:
  KernelPieces(const Window&, Dim m);
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
