#include "cpu/tile/winograd_direct.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Terms of a sum whose packed weights stay in L2.
constexpr Dim kTerms = 576;

/// Gives `tile` the taps of one plane and the rows of one band, and runs it.
void convolve_tile(const TiledImages& src, const Band& one, Grid<const Real> source, Dim tap_stride,
                   Grid<Real> image, Tile tile) {
  const auto& [planes, down, across] = src.axes;
  const auto offset = [](const auto& grid, Dim y, Dim x) { return &grid(y, x) - grid.data; };
  Arena arena;
  TileTap* taps = arena.take<TileTap>(down.taps * across.taps);
  for (Dim y = 0; y < down.taps; ++y) {
    for (Dim x = 0; x < across.taps; ++x) {
      taps[y * across.taps + x] = {offset(source, y, x),
                                   (y * down.tap_step + x * across.tap_step) * tap_stride};
    }
  }
  Dim a_rows[16], c_rows[16];
  const Range rows = down.outputs_in(one.ys, one.rows.begin);
  const Range cols = across.outputs_in(one.xs, one.cols.begin);
  for (Dim y = rows.begin; y < rows.end; ++y) {
    for (Dim x = cols.begin; x < cols.end; ++x, ++tile.rows) {
      a_rows[tile.rows] = offset(source, y * down.stride, x * across.stride);
      c_rows[tile.rows] = offset(image, one.rows.begin * down.m + y, one.cols.begin * across.m + x);
    }
  }
  tile.a = source.data;
  tile.a_rows = {a_rows};
  tile.c = image.data;
  tile.c_rows = {c_rows};
  tile.taps = taps;
  tile.tap_count = down.taps * across.taps;
  kernels().tile.outer(tile);
}

}  // namespace

void convolve_directly(const Buffers& buffers, const TiledImages& src,
                       const WinogradWeights& weights, Dim group, Range outputs,
                       std::span<const Band> tiles, Grid<Real> image, const Finish& finish) {
  const Filters& filters = weights.filters;
  const TiledImages::Axis& planes = src.axes[kPlanes];
  Range{0, filters.inputs}.in_pieces(
      round_up(kTerms / filters.taps, kLineValues), [&](Range inputs) {
        Arena packing;
        const Grid<const Real> taps = weights.taps(buffers, group, outputs, inputs, packing);
        for (const Band& one : tiles) {
          for (Dim plane = 0; plane < planes.taps; ++plane) {
            Arena arena;
            Finish ending =
                inputs.end == filters.inputs && plane == planes.taps - 1 ? finish : Finish{};
            ending.beta = inputs.begin == 0 && plane == 0 ? 0 : 1;
            convolve_tile(src, one,
                          src.padded(buffers, one, plane, inputs + group * filters.inputs, arena),
                          taps.row_stride, image,
                          {.a_step = 1,
                           .b = &taps(plane * planes.tap_step, 0),
                           .b_step = taps.col_stride,
                           .depth = inputs.size(),
                           .cols = outputs.size(),
                           .finish = ending});
          }
        }
      });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
