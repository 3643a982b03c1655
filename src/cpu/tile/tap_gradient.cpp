// The gradient of weights as one product for each tap, over the pixels at which that tap meets the
// source. So padding costs nothing, and channels-last data are read in place.
#include <bit>

#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/blocking.hpp"
#include "cpu/tile/slices.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Writes one dense gradient for each slice of the pixels. The channels that are last in it go on
/// the lanes, and the others are the rows.
class TapGradient final : public Plan {
 public:
  TapGradient(const Operation& forward, Dim slices, bool outputs_last, const TileKernels& tile)
      : tile_(tile),
        filters_(forward),
        pixels_(forward, true),
        a_(side(forward, outputs_last)),
        b_(side(forward, !outputs_last)),
        gradient_(forward.slot(DNNL_ARG_WEIGHTS)),
        slices_(slices),
        row_stride_(b_.channels * (outputs_last ? 1 : filters_.taps)),
        tap_stride_(b_.channels * (outputs_last ? a_.channels : 1)) {
    name = "tile_taps";
  }

  void run(const Buffers& buffers) const override {
    const Dim panels = filters_.groups * panels_, all_panels = slices_ * panels;
    const Dim rows = filters_.taps * a_.channels, lanes = kernels().lanes;
    const double cycles = kMultiplyAdd * pixels_.count() * rows * panels * width_ / lanes;
    const Split split = best_split(threads_for(cycles), rows, all_panels, [&](Split parts) {
      // Threads that share a panel each fetch its data, and a narrower last one is less work.
      const bool is_even = b_.channels % width_ == 0 || parts.col_parts <= all_panels / panels_;
      return (ceil_div(rows, parts.row_parts) + 24.) *
             (ceil_div(all_panels, parts.col_parts) + (is_even ? 0 : 0.25));
    });
    parallel_for(split.parts(), [&](int part) {
      const Range mine = Range{0, all_panels}.piece(part % split.col_parts, split.col_parts);
      const Range my_rows = Range{0, rows}.piece(part / split.col_parts, split.row_parts);
      for (Dim slice = mine.begin / panels; slice * panels < mine.end; ++slice)
        sum_slice(buffers, slice, my_rows, (mine - slice * panels) & Range{0, panels});
    });
  }

 private:
  /// The source, or the destination's gradient.
  struct Side {
    Slot slot;
    Dim channels;  ///< in a group
    Dim PixelSteps::* offset;
  };

  Side side(const Operation& forward, bool is_source) const {
    if (is_source) return {forward.slot(DNNL_ARG_SRC), filters_.inputs, &PixelSteps::src};
    return {forward.slot(DNNL_ARG_DST), filters_.outputs, &PixelSteps::dst};
  }

  /// `rows` are by (tap, channel), and `panels` are numbered through all groups.
  void sum_slice(const Buffers& buffers, Dim slice, Range rows, Range panels) const {
    // A chunk stays in L2 while all taps meet it, or in L1 if L2 would deliver lines that a panel
    // only partly uses. It is whole lines of pixels, unless those are long.
    const Dim most = filters_.taps == 1 && width_ % kLineValues ? 96 : 512;
    const Dim unit = pixels_.inner().count <= most ? pixels_.inner().count : 1;
    const Range units = Range{0, pixels_.count() / unit}.piece(slice, slices_);
    const Dim size = filters_.groups * filters_.taps * a_.channels * b_.channels;
    Real* gradient = buffers.at<Real>(gradient_) + slice * size;
    units.in_pieces(even_piece(units.size(), most / unit), [&](Range chunk) {
      sum_chunk(buffers, {chunk.begin * unit, chunk.end * unit}, chunk.begin == units.begin,
                gradient, rows, panels);
    });
  }

  void sum_chunk(const Buffers& buffers, Range pixels, bool is_first, Real* gradient, Range rows,
                 Range panels) const {
    Arena arena;
    const Range taps{rows.begin / a_.channels, ceil_div(rows.end, a_.channels)};
    auto* lines = arena.take<PixelSteps>(taps.size() * (pixels.size() / pixels_.inner().count + 2));
    Dim* starts = arena.take<Dim>(taps.size() + 1);  // of each tap's lines
    starts[0] = 0;
    for (Dim t = 0; t < taps.size(); ++t)
      starts[t + 1] = starts[t] + pixels_.list_met(pixels, taps.begin + t, lines + starts[t]);
    const std::span all_lines(lines, starts[taps.size()]);

    TileTap* terms = arena.take<TileTap>(all_lines.size());
    std::ranges::transform(all_lines, terms, [&](const PixelSteps& line) {
      return TileTap{line.*a_.offset, line.*b_.offset};
    });

    Tile tile{.a_rows = {nullptr, 1},
              .a_step = pixels_.inner().*a_.offset,
              .b_step = pixels_.inner().*b_.offset,
              .c_rows = {nullptr, row_stride_}};
    // Lines of one length are the taps of one tile.
    const auto add_lines = [&](Range left) {
      for (tile.finish.beta = !is_first; !left.empty() || tile.finish.beta == 0;
           tile.finish.beta = 1) {
        tile.taps = terms + left.begin;
        tile.depth = left.empty() ? 0 : lines[left.begin].count;
        while (!left.empty() && lines[left.begin].count == tile.depth) ++left.begin;
        tile.tap_count = terms + left.begin - tile.taps;
        tile_.outer(tile);
      }
    };
    for (Dim panel = panels.begin; panel < panels.end; ++panel) {
      const Dim group = panel / panels_, col = panel % panels_ * width_;
      tile.cols = std::min(width_, b_.channels - col);
      tile.b = buffers.at<Real>(b_.slot) + group * b_.channels + col;
      Real* c = gradient + group * filters_.taps * a_.channels * b_.channels + col;
      for (Dim tap = taps.begin; tap < taps.end; ++tap) {
        const Range mine = Range{0, a_.channels} & (rows - tap * a_.channels);
        tile.a = buffers.at<Real>(a_.slot) + group * a_.channels + mine.begin;
        tile.c = c + tap * tap_stride_ + mine.begin * row_stride_;
        tile.rows = mine.size();
        // The first tap fetches the next chunk. Narrow panels have no loads to spare for that.
        const bool looks_ahead = tap == taps.begin && tile.cols > kLineValues;
        tile.ahead = {looks_ahead ? tile.b + pixels.size() * tile.b_step : nullptr, tile.b_step};
        add_lines({starts[tap - taps.begin], starts[tap - taps.begin + 1]});
      }
    }
  }

  const TileKernels& tile_;
  const Filters filters_;
  const Pixels pixels_;
  const Side a_, b_;
  const Slot gradient_;
  const Dim slices_, row_stride_, tap_stride_;
  const Dim width_ = panel_width(b_.channels, tile_), panels_ = ceil_div(b_.channels, width_);
};

}  // namespace

std::unique_ptr<Plan> plan_gradient_by_taps(Operation& op, const TileKernels* of_words) {
  const Operation forward = forward_of(op);
  const Filters filters(forward);
  const auto is_channels_last = [&](int id) {
    const Layout& layout = op.layout(id);
    return layout.elements() > 0 && layout.strides[1] == 1;
  };
  // With one tap nothing is shared, so large factors are better packed.
  const bool suits =
      filters.taps == 1 ? filters.inputs <= 64 && filters.outputs <= 768 : filters.taps <= 512;
  if (!suits || std::min(filters.inputs, filters.outputs) < 12 || !is_channels_last(DNNL_ARG_SRC) ||
      !is_channels_last(DNNL_ARG_DIFF_DST) || !Pixels(forward, true).is_linear_in_dst())
    return nullptr;

  // Fuller vectors, whose loads do not cross lines, are worth a reorder of the result.
  const Dim lanes = kernels().lanes;
  const auto rate = [&](Dim cols) {
    return cols / step_cycles(ceil_div(cols, lanes)) * (cols % lanes ? 0.9 : 1);
  };
  const Layout& weights = op.layout(DNNL_ARG_DIFF_WEIGHTS);
  const bool inputs_are_last = !weights.is_any() && weights.strides[filters.output_axis + 1] == 1;
  const bool outputs_last =
      rate(filters.outputs) >= rate(filters.inputs) * (inputs_are_last ? 1.1 : 0.98);
  const TileKernels& tile = of_words ? *of_words : kernels().tile;
  if (tile.reads_whole_vectors && (outputs_last ? filters.outputs : filters.inputs) % lanes != 0)
    return nullptr;
  const Dim pixels = op.layout(DNNL_ARG_DIFF_DST).elements() / (filters.groups * filters.outputs);
  const Dim slices = std::bit_floor<size_t>(
      most_slices(filters, std::min(pixels / 512, (256 << 10) / weights.elements())));
  // A slice's chunks go into one total, which would drift after some hundreds.
  if (pixels / slices > 512 * (filters.taps == 1 ? 96 : 256)) return nullptr;
  auto plan = std::make_unique<TapGradient>(forward, slices, outputs_last, tile);
  return sum_slices(op, std::move(plan), slices, outputs_last);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
