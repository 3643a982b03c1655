#include "cpu/tile/task.hpp"

#include <functional>

namespace tilednn::cpu::inline TILEDNN_PRECISION {

ProductPlan::Task::Task(const ProductPlan& plan, const Buffers& buffers, Range cols)
    : plan_(plan),
      p_(plan.product_),
      blocking_(plan.blocking_),
      buffers_(buffers),
      finish_(plan.epilogue_.inlined(buffers)),
      cols_(cols),
      supply_(p_, blocking_, cols, arena_) {
  if (p_.taps > 1 || p_.row_pixels)
    taps_ = arena_.take<TileTap>(p_.a_blocks.size ? blocking_.terms() / p_.a_blocks.size
                                                  : blocking_.tap_chunk);
  if (p_.row_pixels) {
    const Dim rows = blocking_.sweeps_regions() ? blocking_.strip_rows : p_.rows;
    lines_ = arena_.take<PixelSteps>(rows);
    a_rows_ = arena_.take<Dim>(rows);
    c_rows_ = arena_.take<Dim>(rows);
  }
  if (blocking_.packs_a)
    packed_a_ = arena_.take<Real>(blocking_.depth_chunk * blocking_.strip_rows);
  if (p_.words) {
    ender_.emplace(p_.words->ender, buffers, arena_, supply_.widest_block(), blocking_.tap_chunk,
                   blocking_.depth_chunk);
    tile_.a_plane = p_.words->a_plane;
  }
  if (stager_) {
    const Dim words = blocking_.depth_chunk * blocking_.strip_rows;
    tile_.a_plane = stager_->plane(words);
    packed_a_ = arena_.take<Real>(tile_.a_plane + words + kLineValues);
  }
  if (ends_in_tile_ ? blocking_.revisits()
                    : !plan.fits_destination_ || plan.epilogue_.reads_destination(buffers))
    reserve_sums();
}

void ProductPlan::Task::run(Dim batch, Range rows) {
  at_ = {};
  for (int i = 0; batch > 0; ++i) {
    const Batch& axis = p_.batches[i];
    const Dim index = batch < axis.count ? batch : batch % axis.count;
    batch = batch < axis.count ? 0 : batch / axis.count;
    at_ = {0,
           at_.a + index * axis.a,
           at_.b + index * axis.b,
           at_.c + index * axis.c,
           at_.row + index * axis.row,
           at_.col + index * axis.col,
           at_.bias + index * axis.bias};
  }
  for (Range cols{0, cols_.begin}; cols.end < cols_.end;) {
    cols = supply_.block_at(cols.end);
    rows.in_pieces(block_rows_, [&](Range some_rows) { run_block(some_rows, cols); });
  }
}

/// Sums that cannot be made in the destination wait in the arena, for a strip or for a block.
void ProductPlan::Task::reserve_sums() {
  constexpr Dim kMostWaitingSums = 64 << 10;
  sums_stride_ = round_up(supply_.widest_block(), plan_.kernels_.lanes);
  Dim rows = blocking_.strip_rows;
  if (blocking_.revisits()) rows = block_rows_ = round_up(kMostWaitingSums / sums_stride_, rows);
  sums_size_ = std::min(rows, p_.rows) * sums_stride_;
  sums_ = arena_.take<Real>(sums_size_);
  if (plan_.chunks_per_subtotal_) totals_ = arena_.take<Real>(sums_size_);
}

void ProductPlan::Task::run_block(Range rows, Range cols) {
  block_ = rows;
  if (ender_) ender_->start_block(cols + at_.bias);
  Dim chunk = 0;
  Range{0, std::max<Dim>(p_.depth, 1)}.in_pieces(blocking_.depth_chunk, [&](Range depth) {
    Range{0, p_.taps}.in_pieces(blocking_.tap_chunk, [&](Range taps) {
      start_chunk(chunk++);
      depth_ = depth & Range{0, p_.depth};
      supply_.fetch(buffers_.at<Real>(p_.b.slot), at_.b, {taps, depth_}, cols);
      if (ender_) ender_->start_chunk(supply_, taps.size(), depth_.size());
      if (blocking_.order == Order::kMatrix) return sweep_matrix(taps, cols);
      blocking_.order == Order::kTaps ? sweep_taps(taps, cols) : sweep_regions(taps, cols);
    });
  });
}

/// The first chunk takes the bias, the others add to it, and the last one clamps.
void ProductPlan::Task::start_chunk(Dim chunk) {
  is_first_ = chunk == 0;
  is_last_ = chunk == blocking_.chunks - 1;
  tile_.finish = is_last_ ? finish_ : Finish{};
  tile_.finish.bias = nullptr;
  tile_.finish.beta = is_first_ ? finish_.beta : 1;
  if (!totals_) return;
  if (is_first_) {
    std::fill_n(sums_, sums_size_, 0);
    std::fill_n(totals_, sums_size_, 0);
  } else if (is_last_) {
    std::transform(sums_, sums_ + sums_size_, totals_, sums_, std::plus());
  } else if (chunk % plan_.chunks_per_subtotal_ == 0) {
    std::transform(sums_, sums_ + sums_size_, totals_, totals_, std::plus());
    tile_.finish.beta = 0;
  }
}

void ProductPlan::Task::sweep_matrix(Range taps, Range cols) {
  const Factor& a = p_.a;
  const Dim count = taps.size();
  start_taps(count);
  for (Dim t = 0; t < count; ++t) taps_[t] = {t * a.tap_stride, t * supply_.tap_step()};
  correct_for_zero_point();
  // Where taps lie inside the depth on both sides, the two are one longer depth.
  if (count > 1 && p_.col_pixels && tile_.a_step == count * a.tap_stride &&
      tile_.b_step == count * supply_.tap_step()) {
    tile_.tap_count = 1;
    tile_.depth *= count;
    tile_.a_step = a.tap_stride;
    tile_.b_step = supply_.tap_step();
  }

  block_.in_pieces(blocking_.strip_rows, [&](Range rows) {
    stager_ ? stage_strip(rows) : find_strip(rows, taps.begin);
    const Grid<Real> c = sums_of(rows, cols);
    tile_.c_rows = {nullptr, c.row_stride};
    multiply(c.data, rows, cols, rows.begin == block_.begin && count > 0);
    if (needs_epilogue()) finish(c, {rows.begin, rows.size()}, cols);
  });
}

void ProductPlan::Task::find_strip(Range rows, Dim tap) {
  const Factor& a = p_.a;
  tile_.a = buffers_.at<Real>(a.slot) + at_.a + a.offset(rows.begin, tap, depth_.begin);
  tile_.a_rows = {nullptr, a.stride};
  // Where A's rows are side by side, the hardware does not see which lines come next.
  if (a.stride == 1)
    tile_.ahead = {tile_.a + (packed_a_ ? rows.size() : tile_.depth * tile_.a_step),
                   a.depth_stride};
  if (packed_a_) {
    plan_.kernels_.map.copy({tile_.a, a.depth_stride, a.stride}, {packed_a_, blocking_.strip_rows},
                            tile_.depth, rows.size());
    tile_.a = packed_a_;
    tile_.a_rows.stride = 1;
    tile_.a_step = blocking_.strip_rows;
  }
}

void ProductPlan::Task::stage_strip(Range rows) {
  const Factor& a = p_.a;
  const void* source = buffers_.arguments[a.slot];
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): whatever has a stager has an ender
  const auto padding = ender_->padding();
  stager_->convert(source, at_.a + rows.begin * a.stride, a.stride, rows.size(), depth_, packed_a_,
                   tile_.a_plane, padding);
  tile_.a = packed_a_;
  tile_.a_rows = {nullptr, depth_.size()};
  if (blocking_.chunks == 1 && a.stride == stager_->depth())
    tile_.ahead = stager_->prefetch(source, at_.a + rows.end * a.stride, rows.size());
}

void ProductPlan::Task::multiply(Real* c, Range rows, Range cols, bool look_ahead) {
  tile_.c = c;
  tile_.rows = rows.size();
  if (is_first_ && finish_.bias)
    tile_.finish.bias = finish_.bias + at_.bias + (p_.bias_by_row ? rows : cols).begin;
  if (ender_) {
    const Rows c_rows{blocking_.sweeps_regions() ? c_rows_ : nullptr, p_.c_row_stride};
    // Rows past the block may be another thread's.
    const Dim ahead = rows.end + rows.size() <= block_.end ? rows.size() * c_rows.stride : 0;
    tile_.finish.bias = correction_;
    tile_.ending =
        is_last_ ? ender_->aim(c, tile_.c_rows, first_result(rows, cols), c_rows, ahead) : nullptr;
  }
  supply_.multiply(tile_, look_ahead, p_.a_panel_stride);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
