// How Winograd's tiles lie over a convolution's images.
//
// Outputs that are a dilation apart form a phase, which meets the source as if there were no
// dilation. Each plane of outputs is a phase too. Pixels are numbered within their phase, from the
// first tap of its first tile's first window.
#pragma once

#include "cpu/threads.hpp"
#include "cpu/tile/winograd_pieces.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Tiles of one phase that form a rectangle.
struct Band {
  Dim image;
  std::array<Dim, 3> phases;
  Range ys, xs;      ///< the outputs of the phase
  Range rows, cols;  ///< in tiles
  Dim first;         ///< its first tile's number in the block

  void for_each_tile(const auto& visit) const {
    Dim tile = first;
    for (Dim y = rows.begin; y < rows.end; ++y)
      for (Dim x = cols.begin; x < cols.end; ++x) visit(tile++, y, x);
  }
  Band only(Dim y, Dim x) const { return {image, phases, ys, xs, {y, y + 1}, {x, x + 1}}; }
};

/// A plain tensor of images, and the patches of it that each tile meets.
class TiledImages {
 public:
  struct Axis : KernelPieces::Axis {
    Dim size = 1, pitch = 0;  ///< of the tensor; the second in elements
    Dim outputs = 1, phases = 1, tiles = 1;
    /// Outputs that the first tile lacks. If tiles have two to spare, one goes at each end, since a
    /// tile with no first or last output has no use for that point.
    Dim lead = 0;
    /// Pixel `i` of a phase is the tensor's `phase * shift - padding + i * step`.
    Dim shift = 1, padding = 0, step = 1;
    Range reach{0, 1};  ///< the pixels in the first tile's patches

    Dim spare_outputs() const { return tiles * m - ceil_div(outputs, phases); }
    Dim origin(Dim phase) const { return phase * shift - padding; }
    /// Those of a phase's `outputs` that lie in a tile, from its start.
    Range outputs_in(Range outputs, Dim tile) const { return (outputs - tile * m) & Range{0, m}; }
    /// The tensor's pixels in the patches of some tiles.
    Range pixels(Dim phase, Range tiles) const;
    /// The points of a patch that starts at pixel `first`, and whose pixels exist.
    Range points_in(Range pixels, Dim first) const {
      const Dim halves = stride - 1;
      return Range{(pixels.begin - first + halves) >> halves,
                   (pixels.end - first + halves) >> halves} &
             Range{0, points()};
    }
  };

  /// `id` is the convolution's source or its destination.
  TiledImages(const Operation&, int id, const KernelPieces&);

  /// Whether its pixels can be used where they lie.
  bool is_in_place() const { return channel_stride_ == 1 && !converter_; }
  /// Whether neither its channels nor the pixels in a row of a phase are contiguous.
  bool is_scattered() const {
    return channel_stride_ != 1 && axes[kCols].size > 1 &&
           axes[kCols].step * axes[kCols].pitch != 1;
  }

  /// The pixels of one plane that a band meets, where they lie if they are `Real`.
  Sheet<Real> sheet(const Buffers&, const Band&, Dim plane, Dim channel) const;
  /// The same with their channels contiguous: in place, or converted and transposed into `arena`.
  Sheet<const Real> read(const Buffers&, const Band&, Dim plane, Range channels,
                         Arena& arena) const;
  /// The pixels in the windows of a band of one tile, from (0, 0), with zeros for the padding and
  /// up to the end of a cache line.
  Grid<const Real> padded(const Buffers&, const Band&, Dim plane, Range channels, Arena&) const;

  Patch patch(const Sheet<const Real>& sheet, const Band& band, Dim tile_y, Dim tile_x,
              const KernelPieces::Piece& piece) const {
    const Axis &down = axes[kRows], &across = axes[kCols];
    const Dim y = tile_y * down.m * down.stride + piece.rows.start;
    const Dim x = tile_x * across.m * across.stride + piece.cols.start;
    return {
        {{&sheet.at(y, x), sheet.at.row_stride * down.stride, sheet.at.col_stride * across.stride},
         down.points_in(sheet.rows, y),
         across.points_in(sheet.cols, x)},
        down.outputs_in(band.ys, tile_y).end,
        across.outputs_in(band.xs, tile_x).end};
  }
  /// The outputs of one tile, in an image of its phase.
  template <class T>
  Sheet<T> tile(Grid<T> image, const Band& band, Dim y, Dim x) const {
    const Axis &down = axes[kRows], &across = axes[kCols];
    return {image.from(y * down.m, x * across.m), down.outputs_in(band.ys, y),
            across.outputs_in(band.xs, x)};
  }

  /// Whether each of a tile's windows holds a value within `kWinogradSpread` of `largest`.
  bool is_calm(std::span<const Sheet<const Real>> planes, const Band&, Dim tile_y, Dim tile_x,
               Dim channels, Real largest) const;

  /// Tiles are numbered by image, phase, row and column.
  std::span<const Band> bands(Range tiles, Arena&) const;
  Dim tile_count() const;
  /// Of all the pieces' points in all the tiles, about how many some output needs.
  double needed_products(const KernelPieces&) const;

  std::array<Axis, 3> axes;

 private:
  /// In elements, and for the phase's pixel (0, 0).
  Place place(const Band&, Dim plane, Dim channel) const;

  Slot slot_;
  const Converter* converter_;
  Dim images_, image_stride_, channel_stride_;
};

/// The tiles of a block whose outputs need each point, as rows of its product.
class TilesByNeed {
 public:
  struct Lists {
    Rows points, sums;  ///< those that need the point come first
    Dim needing;
  };

  TilesByNeed(const TiledImages& dst, std::span<const Band>, Dim tiles, Dim points_stride,
              Dim sums_stride, Arena&);

  const Lists& at(Dim point) const { return lists_[kinds_[point]]; }

 private:
  /// Along each axis a point is the first, in the middle, or the last.
  Lists lists_[3 * 3];
  uint8_t kinds_[6 * 6];
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
