// One thread's share of a product.
#pragma once

#include "cpu/tile/product_plan.hpp"
#include "cpu/tile/supply.hpp"
#include "cpu/words/words.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// From the outside in, it loops over batches, blocks of columns, chunks of the sum, strips of
/// rows, and panels.
class ProductPlan::Task {
 public:
  Task(const ProductPlan&, const Buffers&, Range cols);
  void run(Dim batch, Range rows);

 private:
  void reserve_sums();
  void run_block(Range rows, Range cols);
  void start_chunk(Dim chunk);

  // Each `Order` takes the block's rows through a chunk.
  void sweep_matrix(Range taps, Range cols);
  void find_strip(Range rows, Dim tap);
  void stage_strip(Range rows);
  void sweep_regions(Range taps, Range cols);
  Dim strip_at(const Region&, Range left) const;
  void sweep_lines(const Region&, Range rows, Range cols, bool look_ahead);
  void sweep_taps(Range taps, Range cols);
  void cut_taps_at_blocks();
  void finish_blocks(Grid<Real> values, Walk rows, Range cols) const;

  void start_taps(Dim count) {
    tile_.taps = taps_;
    tile_.tap_count = count;
    tile_.depth = depth_.size();
    tile_.a_step = p_.a.depth_stride;
    tile_.b_step = supply_.step();
  }
  void correct_for_zero_point() {
    if (ender_) correction_ = ender_->correction(tile_, supply_.tap_step());
  }
  void multiply(Real* c, Range rows, Range cols, bool look_ahead);

  /// For pixels: where the chunk's channels start.
  const Real* first_source() const {
    return buffers_.at<Real>(p_.a.slot) + at_.a + depth_.begin * p_.a.depth_stride +
           p_.a_blocks.shift(depth_.begin);
  }
  /// Where the rows of some results start from, in the destination.
  Dim first_result(Range rows, Range cols) const {
    return at_.c + cols.begin + (blocking_.sweeps_regions() ? 0 : rows.begin * p_.c_row_stride);
  }
  /// Where their sums are made: in the arena, or else in the destination.
  Grid<Real> sums_of(Range rows, Range cols) const {
    if (sums_) {
      const Dim row = blocking_.revisits() ? rows.begin - block_.begin : 0;
      return {sums_ + row * sums_stride_, sums_stride_};
    }
    if (ends_in_tile_) return {nullptr, p_.c_row_stride};
    return {buffers_.at<Real>(plan_.destination_) + first_result(rows, cols), p_.c_row_stride};
  }

  bool needs_epilogue() const {
    return is_last_ && !ends_in_tile_ && (sums_ || !plan_.epilogue_.is_all_inlined());
  }
  void finish(Grid<Real> values, Walk rows, Range cols) const {
    rows.first += at_.row;
    if (p_.c_blocks.size) return finish_blocks(values, rows, cols);
    plan_.epilogue_.run(buffers_, values, rows, {at_.col + cols.begin, cols.size()});
  }

  const ProductPlan& plan_;
  const Product& p_;
  const Blocking& blocking_;
  const Buffers& buffers_;
  const Finish finish_;
  const Range cols_;
  const bool ends_in_tile_ = p_.words && p_.words->ender.route() == Ender::Route::kToDestination;
  const Stager* const stager_ = p_.words && p_.words->stager ? &*p_.words->stager : nullptr;
  Dim block_rows_ = p_.rows;

  Arena arena_;
  PanelSupply supply_;
  std::optional<Ender::Task> ender_;
  const Real* correction_ = nullptr;
  TileTap only_tap_, *taps_ = &only_tap_;
  PixelSteps* lines_ = nullptr;
  Dim *a_rows_ = nullptr, *c_rows_ = nullptr;
  Real *packed_a_ = nullptr, *sums_ = nullptr, *totals_ = nullptr;
  Dim sums_stride_ = 0, sums_size_ = 0;

  // Where the loops are.
  Batch at_;
  Range block_, depth_;
  bool is_first_, is_last_;
  Tile tile_{.bias_by_row = p_.bias_by_row};
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
