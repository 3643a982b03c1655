// How Winograd's tiles lie over a convolution's images.
#pragma once

#include "core/plan.hpp"
#include "cpu/kernels/winograd.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Tiles of one image that form a rectangle.
struct Band {
  Dim image;
  Range rows, cols;  ///< in tiles
  Dim first;         ///< its first tile's number in the block

  void for_each_tile(const auto& visit) const {
    Dim tile = first;
    for (Dim y = rows.begin; y < rows.end; ++y)
      for (Dim x = cols.begin; x < cols.end; ++x) visit(tile++, y, x);
  }
};

/// A plain tensor of images, and the patch of it that each tile meets.
struct TiledImages {
  /// `id` is the convolution's source or its destination.
  TiledImages(const Operation&, int id, Dim m);

  Grid<Real> pixels(const Buffers& buffers, Dim image, Dim channel) const {
    return {buffers.at<Real>(slot) + image * image_stride + channel * channel_stride, row_stride,
            col_stride};
  }
  /// The image's rows and columns that a band meets.
  Range rows(const Band& band) const { return reach(band.rows, top, height); }
  Range cols(const Band& band) const { return reach(band.cols, left, width); }

  /// The band's pixels with their channels contiguous: in place, or transposed into `arena`. Its
  /// (0, 0) is the image's.
  Grid<const Real> read(const Buffers&, const Band&, Range channels, Arena& arena) const;

  Patch patch(Grid<const Real> image, Dim tile_y, Dim tile_x) const {
    const Dim y = tile_y * m - top, x = tile_x * m - left;
    const Range whole{0, m + halo};
    return {image.from(y, x), whole & (Range{0, height} - y), whole & (Range{0, width} - x),
            std::min(m, output_height - tile_y * m), std::min(m, output_width - tile_x * m)};
  }

  /// Tiles are numbered by image, row and column.
  std::span<const Band> bands(Range tiles, Arena&) const;
  Dim tile_count() const { return images * ceil_div(output_height, m) * ceil_div(output_width, m); }

  Slot slot;
  Dim m, halo = 0, top = 0, left = 0;
  Dim images, height, width, output_height, output_width;
  Dim image_stride, channel_stride, row_stride, col_stride;

 private:
  Range reach(Range tiles, Dim padding, Dim size) const {
    return (Range{tiles.begin * m, tiles.end * m + halo} - padding) & Range{0, size};
  }
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
