// The gradient of weights with few inputs, whose taps and inputs would leave lanes empty and cost
// as much to pack as to multiply. They are the rows, the outputs are on the lanes, and both sides
// are read in place.
#include <bit>

#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/blocking.hpp"
#include "cpu/tile/slices.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Writes one dense gradient, by (group, tap, input, output), for each slice of the pixels.
class ThinGradient final : public Plan {
 public:
  ThinGradient(const Operation& forward, Dim slices, const TileKernels& tile)
      : tile_(tile),
        filters_(forward),
        pixels_(forward, true),
        src_(forward.slot(DNNL_ARG_SRC)),
        diff_dst_(forward.slot(DNNL_ARG_DST)),
        gradient_(forward.slot(DNNL_ARG_WEIGHTS)),
        channel_stride_(forward.layout(DNNL_ARG_SRC).strides[1]),
        slices_(slices) {
    name = "tile_thin";
  }

  void run(const Buffers& buffers) const override {
    const Dim panels = filters_.groups * panels_;
    const double cycles =
        kMultiplyAdd * pixels_.count() * rows_ * panels * width_ / kernels().lanes;
    parallel_ranges(slices_ * panels, cycles, [&](Range mine) {
      for (Dim slice = mine.begin / panels; slice * panels < mine.end; ++slice)
        sum_slice(buffers, slice, (mine - slice * panels) & Range{0, panels});
    });
  }

 private:
  /// `panels` are numbered through all groups.
  void sum_slice(const Buffers& buffers, Dim slice, Range panels) const {
    constexpr Dim kChunk = 1024;  // pixels, whose gradients stay in L2
    const Dim inputs = filters_.inputs, outputs = filters_.outputs;
    Arena arena;
    auto *taps = arena.take<TileTap>(filters_.taps), *alike = arena.take<TileTap>(kChunk);
    Dim *a_rows = arena.take<Dim>(rows_), *c_rows = arena.take<Dim>(rows_);
    auto* lines = arena.take<PixelSteps>(kChunk);
    Tile tile{.a_rows = {a_rows}, .taps = alike, .c_rows = {c_rows}, .finish = {.beta = 1}};
    const auto for_each_panel = [&](const auto& visit) {
      Dim group = panels.begin / panels_, col = panels.begin % panels_ * width_;
      for (Dim i = 0; i < panels.size(); ++i) {
        tile.a = buffers.at<Real>(src_) + group * inputs * channel_stride_;
        tile.b = buffers.at<Real>(diff_dst_) + group * outputs + col;
        tile.c =
            buffers.at<Real>(gradient_) + (slice * filters_.groups + group) * rows_ * outputs + col;
        tile.cols = std::min(width_, outputs - col);
        visit();
        col += width_;
        if (col >= outputs) col = 0, ++group;
      }
    };

    for_each_panel([&] { clear({tile.c, outputs}, rows_, tile.cols); });
    const Range all = Range{0, pixels_.count()}.piece(slice, slices_);
    pixels_.for_each_region([&](const Region& region) {
      const Range mine = (all - region.first) & Range{0, region.pixels};
      if (mine.empty()) return;
      const Dim live = pixels_.list_taps(region, {0, filters_.taps}, inputs * outputs, taps);
      tile.rows = 0;
      for (const TileTap& tap : std::span(taps, live)) {
        for (Dim input = 0; input < inputs; ++input, ++tile.rows) {
          a_rows[tile.rows] = tap.a + input * channel_stride_;
          c_rows[tile.rows] = tap.b + input * outputs;
        }
      }
      mine.in_pieces(kChunk, [&](Range chunk) {
        PixelSteps step;
        const Dim count = pixels_.list_lines(region, chunk, lines, step);
        tile.a_step = step.src;
        tile.b_step = step.dst;
        // Lines of one length are the taps of one tile.
        for (Dim i = 0; i < count;) {
          tile.depth = lines[i].count;
          for (tile.tap_count = 0; i < count && lines[i].count == tile.depth; ++i)
            alike[tile.tap_count++] = {lines[i].src, lines[i].dst};
          for_each_panel([&] { tile_.outer(tile); });
        }
      });
    });
  }

  const TileKernels& tile_;
  const Filters filters_;
  const Pixels pixels_;
  const Slot src_, diff_dst_, gradient_;
  const Dim channel_stride_, slices_;
  const Dim rows_ = filters_.taps * filters_.inputs;
  const Dim width_ = panel_width(filters_.outputs), panels_ = ceil_div(filters_.outputs, width_);
};

}  // namespace

std::unique_ptr<Plan> plan_thin_gradient(Operation& op, const TileKernels* of_words) {
  const TileKernels& tile = of_words ? *of_words : kernels().tile;
  const Operation forward = forward_of(op);
  const Filters filters(forward);
  const Layout& diff_dst = op.layout(DNNL_ARG_DIFF_DST);
  const Dim lanes = kernels().lanes, rows = filters.taps * filters.inputs;
  const bool can_read = diff_dst.elements() > 0 && diff_dst.strides[1] == 1 &&
                        (!tile.reads_whole_vectors || filters.outputs % lanes == 0);
  const auto fill = [&](Dim count) { return double(count) / double(round_up(count, lanes)); };
  const bool is_thin = rows > 0 && filters.inputs <= 64 && rows * filters.outputs <= 48 << 10 &&
                       fill(filters.outputs) >= 0.8 * fill(rows);
  if (!can_read || !is_thin) return nullptr;
  const Dim slices =
      std::bit_floor<size_t>(most_slices(filters, diff_dst.elements() / diff_dst.dims[1] / 512));
  return sum_slices(op, std::make_unique<ThinGradient>(forward, slices, tile), slices, true);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
