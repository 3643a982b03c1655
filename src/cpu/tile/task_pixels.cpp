// The sweeps of a product whose rows are a convolution's pixels.
#include <utility>

#include "cpu/tile/task.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

void ProductPlan::Task::sweep_regions(Range taps, Range cols) {
  const Pixels& pixels = *p_.row_pixels;
  pixels.for_each_region([&](const Region& region) {
    const Range mine = block_ & Range{region.first, region.first + region.pixels};
    if (mine.empty()) return;
    start_taps(pixels.list_taps(region, taps, supply_.tap_step(), taps_));
    if (tile_.tap_count == 0 && !is_first_ && !is_last_ && !totals_) return;
    correct_for_zero_point();
    if (p_.a_blocks.size) cut_taps_at_blocks();
    if (!blocking_.dots && !p_.a_blocks.size && tile_.depth <= 24)
      fuse_taps(tile_, taps_, blocking_.paired);
    for (Range rows{0, mine.begin}; rows.end < mine.end;) {
      rows = {rows.end, rows.end + strip_at(region, {rows.end, mine.end})};
      sweep_lines(region, rows, cols, rows.begin == mine.begin && rows.size() > 12);
    }
  });
}

/// How many of the rows that are `left` go in the next strip.
Dim ProductPlan::Task::strip_at(const Region& region, Range left) const {
  constexpr Dim kLongLine = 32;
  const Dim most = blocking_.strip_rows, line = region.line;
  Dim count = left.size();
  if (blocking_.order == Order::kLines && line >= kLongLine)
    count = std::min(count, line - (left.begin - region.first) % line);
  // A short last strip shares the one before it.
  return count <= most ? count : count < most + most / 4 ? most / 2 : most;
}

void ProductPlan::Task::sweep_lines(const Region& region, Range rows, Range cols, bool look_ahead) {
  PixelSteps step;
  const std::span lines(lines_,
                        p_.row_pixels->list_lines(region, rows - region.first, lines_, step));
  tile_.a = first_source();
  Real* c = sums_of(rows, cols).data;
  if (blocking_.order == Order::kLines && lines.size() == 1) {
    tile_.a += lines[0].src;
    if (!sums_) c += lines[0].dst;
    tile_.a_rows = {nullptr, step.src};
    tile_.c_rows = {nullptr, sums_ ? sums_stride_ : step.dst};
  } else {
    Dim row = 0;
    for (const PixelSteps line : lines) {
      for (Dim i = 0; i < line.count; ++i, ++row) {
        a_rows_[row] = line.src + i * step.src;
        c_rows_[row] = line.dst + i * step.dst;
      }
    }
    tile_.a_rows = {a_rows_};
    tile_.c_rows = {sums_ ? nullptr : c_rows_, sums_stride_};
  }
  multiply(c, rows, cols, look_ahead);
  if (!needs_epilogue()) return;
  Dim row = 0;
  for (const PixelSteps& line : lines) {
    finish({c + tile_.c_rows[row], sums_ ? sums_stride_ : step.dst},
           {line.index, line.count, step.index}, cols);
    row += line.count;
  }
}

/// No one tap meets all the rows, so a sweep with no taps starts their sums, and another ends them.
void ProductPlan::Task::sweep_taps(Range taps, Range cols) {
  Finish ending = std::exchange(tile_.finish, {.beta = tile_.finish.beta});
  const bool is_last = std::exchange(is_last_, false);
  if (is_first_ || ending.beta == 0) sweep_matrix({}, cols);

  is_first_ = false;
  const Grid<Real> c = sums_of(block_, cols);
  for (Dim tap = taps.begin; tap < taps.end; ++tap) {
    Dim count = 0;
    for (const PixelSteps line : std::span(lines_, p_.row_pixels->list_met(block_, tap, lines_))) {
      for (Dim i = 0; i < line.count; ++i, ++count) {
        a_rows_[count] = line.src + i * p_.a.stride;
        c_rows_[count] = (line.index + i - block_.begin) * c.row_stride;
      }
    }
    taps_[0] = {0, (tap - taps.begin) * supply_.tap_step()};
    start_taps(1);
    correct_for_zero_point();
    if (p_.a_blocks.size) cut_taps_at_blocks();
    tile_.a = first_source();
    tile_.a_rows = {a_rows_};
    tile_.c_rows = {c_rows_};
    tile_.finish = {.beta = 1};
    multiply(c.data, {0, count}, cols, true);
  }

  ending.beta = 1;
  tile_.finish = ending;
  is_last_ = is_last;
  if (is_last) sweep_matrix({}, cols);
}

/// Each block of a tap's channels becomes a tap of its own.
void ProductPlan::Task::cut_taps_at_blocks() {
  const auto [size, stride] = p_.a_blocks;
  const Dim blocks = tile_.depth / size;
  for (Dim t = tile_.tap_count - 1; t >= 0; --t) {
    const TileTap first = taps_[t];
    for (Dim i = 0; i < blocks; ++i)
      taps_[t * blocks + i] = {first.a + i * stride, first.b + i * size * tile_.b_step};
  }
  tile_.tap_count *= blocks;
  tile_.depth = size;
}

/// The epilogue sees a plain destination, which is moved under each block in turn.
void ProductPlan::Task::finish_blocks(Grid<Real> values, Walk rows, Range cols) const {
  const Dim size = p_.c_blocks.size;
  Buffers moved = buffers_;
  Range{cols.begin / size * size, cols.end}.in_pieces(size, [&](Range block) {
    const Range mine = block & cols;
    moved.arguments[plan_.destination_] =
        buffers_.at<Real>(plan_.destination_) + p_.c_blocks.shift(block.begin);
    plan_.epilogue_.run(moved, values.from(0, mine.begin - cols.begin), rows,
                        {mine.begin, mine.size()});
  });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
