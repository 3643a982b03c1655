#include "cpu/tile/pixels.hpp"

#include <bit>
#include <cmath>
#include <optional>
#include <ranges>

#include "cpu/kernels/table.hpp"
#include "cpu/tile/panels.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

SlidingAxis pointwise_axis(Dim size) {
  return {.sources = size, .outputs = size, .runs = {Run{.outputs = size}}};
}

}  // namespace

Pixels::Pixels(const Operation& op, bool all_images)
    : is_transposed_(op.kind == dnnl_deconvolution) {
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  const auto src_strides = spatial_strides(src, op.window.axes);
  const auto dst_strides = spatial_strides(dst, op.window.axes);
  SlidingAxes sliding = sliding_axes(op);
  axes_.reserve(kMaxPixelAxes);
  add_axis({pointwise_axis(all_images ? dst.dims[0] : 1), src.strides[0], dst.strides[0]});
  for (int i = 0; i < 3; ++i) add_axis({std::move(sliding[i]), src_strides[i], dst_strides[i]});

  const Axis& inner = axes_.back();
  inner_ = {inner.outputs, inner.source_step * inner.src_stride, inner.dst_stride, 1};
  is_matrix_ = axes_.size() == 1 && inner.is_pointwise();
  Dim kernel = 1;
  for (Axis& axis : std::views::reverse(axes_)) {
    axis.index_stride = count_;
    axis.tap_stride = kernel;
    is_linear_in_dst_ &= axis.outputs == 1 || axis.dst_stride == count_ * inner_.dst;
    count_ *= axis.outputs;
    kernel *= axis.kernel;
    has_phases_ |= axis.output_step > 1;
    double pairs = 0;
    for (const Run& run : axis.runs) pairs += static_cast<double>(run.outputs) * run.taps;
    live_taps_ *= pairs / axis.outputs;
  }
  density_ = live_taps_ / kernel;
  const bool has_large_images = axes_[0].is_pointwise() && axes_[0].index_stride >= 2048;
  if (has_phases_ || has_large_images) cut_into_bands();
}

/// The phases of a deconvolution share their sources, and the lines of the cache that they write,
/// as an image's borders do with its inside. So one band of the pixels is done before the next.
void Pixels::cut_into_bands() {
  constexpr Dim kLeastPixels = 96, kMostBands = 32;
  Dim in_phase = 1;
  for (const Axis& axis : axes_) in_phase *= ceil_div(axis.outputs, axis.output_step);
  Dim wanted = std::bit_floor<size_t>(std::min(in_phase / kLeastPixels, kMostBands));
  for (Axis& axis : axes_) {
    const Dim bands = std::min(wanted, axis.outputs / axis.output_step);
    if (bands < 2) continue;
    wanted = std::bit_floor<size_t>(wanted / bands);
    if (&axis == axes_.data()) bands_ = bands;
    std::vector<Run> runs;
    runs.reserve(bands + axis.runs.size());
    for (Dim band = 0; band < bands; ++band) {
      const Range outputs = Range{0, axis.outputs}.piece(band, bands);
      for (const Run& run : axis.runs) {
        const auto first_to_reach = [&](Dim output) {
          return ceil_div(std::max<Dim>(output - run.output, 0), axis.output_step);
        };
        const Dim first = first_to_reach(outputs.begin);
        const Dim count = std::min(first_to_reach(outputs.end), run.outputs) - first;
        if (count <= 0) continue;
        runs.push_back({run.output + first * axis.output_step, count, run.tap, run.taps,
                        run.source + first * axis.source_step});
      }
    }
    axis.runs = std::move(runs);
    if (!has_phases_) return;
  }
}

void Pixels::add_axis(Axis axis) {
  if (!axes_.empty()) {
    Axis& outer = axes_.back();
    if (axis.is_pointwise() && axis.outputs == 1) return;
    if (outer.is_pointwise() && outer.outputs == 1) {
      axes_.pop_back();
    } else if (outer.is_pointwise() && axis.is_pointwise() &&
               outer.src_stride == axis.outputs * axis.src_stride &&
               outer.dst_stride == axis.outputs * axis.dst_stride) {
      outer = {pointwise_axis(outer.outputs * axis.outputs), axis.src_stride, axis.dst_stride};
      return;
    }
  }
  axes_.push_back(std::move(axis));
}

Dim Pixels::row_at(double share, Dim depth, Dim slack) const {
  if (share <= 0 || share >= 1) return share <= 0 ? 0 : count_;
  const double store = 24. / std::max<Dim>(depth, 1);  // in taps
  double left = share * count_ * (live_taps_ + store);
  Dim row = 0;
  for_each_region([&](const Region& region) {
    const double each = region.taps + store;
    row += std::clamp<Dim>(std::llround(left / each), 0, region.pixels);
    left -= each * region.pixels;
  });
  for (Dim band = 1; band < bands_; ++band) {
    const Dim start = Range{0, axes_[0].outputs}.piece(band, bands_).begin * axes_[0].index_stride;
    if (std::abs(start - row) <= slack) return start;
  }
  return row;
}

Dim Pixels::list_taps(const Region& region, Range wanted, Dim tap_step, TileTap* taps) const {
  Dim count = 0;
  const auto list = [&](const auto& self, int i, Dim tap, Dim src) -> void {
    const Axis& axis = axes_[i];
    const Run& run = *region.runs[i];
    const Dim step = axis.tap_step * axis.tap_stride;
    const Dim src_step = axis.source_tap_step * axis.src_stride;
    tap += run.tap * axis.tap_stride;
    const Dim gap = wanted.begin - (tap + axis.tap_stride - 1);
    for (Dim t = gap > 0 ? ceil_div(gap, step) : 0; t < run.taps && tap + t * step < wanted.end;
         ++t) {
      if (i + 1 < std::min<Dim>(axes_.size(), kMaxPixelAxes)) {
        self(self, i + 1, tap + t * step, src + t * src_step);
      } else {
        taps[count++] = {src + t * src_step, (tap + t * step - wanted.begin) * tap_step};
      }
    }
  };
  list(list, 0, 0, 0);
  return count;
}

Dim Pixels::list_lines(const Region& region, Range pixels, PixelSteps* lines,
                       PixelSteps& step) const {
  const auto move = [](PixelSteps& at, const PixelSteps& along, Dim steps) {
    at.src += steps * along.src;
    at.dst += steps * along.dst;
    at.index += steps * along.index;
  };
  // The box's axes, innermost first, and the coordinates of the first pixel that is wanted.
  SmallVector<PixelSteps, kMaxPixelAxes> box;
  Dim coordinates[kMaxPixelAxes] = {}, rest = pixels.begin;
  PixelSteps at{};
  for (int i = region.runs.size() - 1; i >= 0; --i) {
    const Axis& axis = axes_[i];
    const Run& run = *region.runs[i];
    at.src += run.source * axis.src_stride;
    move(at, {0, 0, axis.dst_stride, axis.index_stride}, run.output);
    if (run.outputs == 1) continue;
    const Dim coordinate = coordinates[box.size()] = rest ? rest % run.outputs : 0;
    if (rest) rest /= run.outputs;
    box.push_back({run.outputs, axis.source_step * axis.src_stride,
                   axis.output_step * axis.dst_stride, axis.output_step * axis.index_stride});
    move(at, box.back(), coordinate);
  }
  step = box.empty() ? PixelSteps{1, 0, 0, 1} : box[0];

  for (Dim count = 0, left = pixels.size();;) {
    at.count = std::min(left, step.count - coordinates[0]);
    lines[count++] = at;
    left -= at.count;
    if (left == 0) return count;
    int i = 0;
    do {
      move(at, box[i], -coordinates[i]);
      coordinates[i++] = 0;
    } while (coordinates[i] + 1 == box[i].count);
    ++coordinates[i];
    move(at, box[i], 1);
  }
}

Dim Pixels::shift(const Axis& axis, Dim tap) const {
  const Dim reach = tap / axis.tap_stride % axis.kernel * axis.dilation - axis.padding;
  return is_transposed_ ? -reach : reach;
}

Range Pixels::outputs_inside(Dim tap) const {
  const Axis& inner = axes_.back();
  const Dim start = shift(inner, tap);
  const auto first_to_reach = [&](Dim source) {
    return ceil_div(std::max<Dim>(source - start, 0), inner.stride);
  };
  return {first_to_reach(0), first_to_reach(inner.sources)};
}

void Pixels::for_each_line(Range pixels, Dim tap, const auto& visit) const {
  Dim shifts[kMaxPixelAxes], coordinates[kMaxPixelAxes];
  const int last = static_cast<int>(axes_.size()) - 1;
  for (int i = 0; i <= last; ++i) {
    shifts[i] = shift(axes_[i], tap);
    coordinates[i] = pixels.begin / axes_[i].index_stride % axes_[i].outputs;
  }
  for (Dim first = 0; first < pixels.size();) {
    const Dim x = coordinates[last];
    const Range line{x, std::min(axes_[last].outputs, x + pixels.size() - first)};
    Dim offset = shifts[last] * axes_[last].src_stride;
    bool meets = true;
    for (int i = 0; i < last; ++i) {
      const Dim source = coordinates[i] * axes_[i].stride + shifts[i];
      meets &= Range{0, axes_[i].sources}.contains(source);
      offset += source * axes_[i].src_stride;
    }
    visit(first, line, meets ? std::optional(offset) : std::nullopt);
    first += line.size();
    coordinates[last] = 0;
    for (int i = last - 1; i >= 0 && ++coordinates[i] == axes_[i].outputs; --i) coordinates[i] = 0;
  }
}

Dim Pixels::list_met(Range pixels, Dim tap, PixelSteps* lines) const {
  const Range inside = outputs_inside(tap);
  Dim count = 0;
  for_each_line(pixels, tap, [&](Dim first, Range line, std::optional<Dim> offset) {
    const Range met = line & inside;
    if (!offset || met.empty()) return;
    const Dim index = pixels.begin + first + met.begin - line.begin;
    lines[count++] = {met.size(), *offset + met.begin * inner_.src, index * inner_.dst, index};
  });
  return count;
}

void Pixels::pack(const Real* src, Dim channel_stride, Dim depth, Range pixels, Dim tap,
                  Grid<Real> panel) const {
  const auto copy = kernels().map.copy;
  const Range inside = outputs_inside(tap);
  Dim written = 0;
  for_each_line(pixels, tap, [&](Dim first, Range line, std::optional<Dim> offset) {
    const Range met = line & inside;
    if (!offset || met.empty()) return;
    first += met.begin - line.begin;
    clear(panel.from(0, written), depth, first - written);
    copy({src + *offset + met.begin * inner_.src, channel_stride, inner_.src}, panel.from(0, first),
         depth, met.size());
    written = first + met.size();
  });
  clear(panel.from(0, written), depth, pixels.size() - written);
}

void Pixels::pack_runs(const Real* src, Dim channels, Range part, Range pixels, Dim tap,
                       Grid<Real> panel) const {
  const auto copy = kernels().map.copy;
  const Axis& inner = axes_.back();
  const Range whole = outputs_inside(tap) & outputs_inside(tap + inner.kernel - 1);
  for_each_line(pixels, tap, [&](Dim first, Range line, std::optional<Dim> offset) {
    const Grid<Real> to = panel.from(first - line.begin, -part.begin);
    if (!offset) return clear(to.from(line.begin, part.begin), line.size(), part.size());
    const Grid<const Real> from{src + *offset, inner_.src};
    for (Dim x = line.begin; x < line.end;) {
      if (whole.contains(x)) {
        const Dim count = std::min(whole.end, line.end) - x;
        copy(from.from(x, part.begin), to.from(x, part.begin), count, part.size());
        x += count;
        continue;
      }
      for (Dim value = part.begin, t = value / channels; value < part.end; ++t) {
        const bool meets =
            Range{0, inner.sources}.contains(x * inner.stride + t * inner.dilation - inner.padding);
        for (; value < std::min(part.end, (t + 1) * channels); ++value)
          to(x, value) = meets ? from(x, value) : 0;
      }
      ++x;
    }
  });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
