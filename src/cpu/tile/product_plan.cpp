#include "cpu/tile/product_plan.hpp"

#include <cmath>
#include <functional>

#include "cpu/tile/supply.hpp"
#include "cpu/words/words.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Past this many chunks, adding each to one running total would drift.
constexpr Dim kMostChunksInARow = 512;
/// The most sums that wait in the arena between chunks.
constexpr Dim kMostWaitingSums = 64 << 10;
/// What it costs that two threads write to one row.
constexpr double kSeamCycles = 16;

Dim chunks_per_subtotal(const Product& product, const Blocking& blocking) {
  const bool is_exact = product.words && product.words->ender.sums_integers();
  return blocking.chunks > kMostChunksInARow && !is_exact ? std::sqrt(blocking.chunks) : 0;
}

}  // namespace

/// One thread's share. From the outside in, it loops over batches, blocks of columns, chunks of the
/// sum, strips of rows, and panels.
class ProductPlan::Task {
 public:
  Task(const ProductPlan& plan, const Buffers& buffers, Range cols)
      : plan_(plan),
        p_(plan.product_),
        blocking_(plan.blocking_),
        buffers_(buffers),
        finish_(plan.epilogue_.inlined(buffers)),
        cols_(cols),
        supply_(p_, blocking_, cols, arena_) {
    if (p_.taps > 1 || p_.row_pixels) taps_ = arena_.take<TileTap>(blocking_.tap_chunk);
    if (p_.row_pixels) {
      lines_ = arena_.take<PixelSteps>(blocking_.strip_rows);
      a_rows_ = arena_.take<Dim>(blocking_.strip_rows);
      c_rows_ = arena_.take<Dim>(blocking_.strip_rows);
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
      packed_a_ = arena_.take<Real>(tile_.a_plane + words);
    }
    if (ends_in_tile_ ? blocking_.chunks > 1
                      : !plan.fits_destination_ || plan.epilogue_.reads_destination(buffers))
      reserve_sums();
  }

  void run(Dim batch, Range rows) {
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

 private:
  /// Sums that cannot be made in the destination wait in the arena, for a strip or for a block.
  void reserve_sums() {
    sums_stride_ = round_up(supply_.widest_block(), plan_.kernels_.lanes);
    Dim rows = blocking_.strip_rows;
    if (blocking_.chunks > 1) rows = block_rows_ = round_up(kMostWaitingSums / sums_stride_, rows);
    sums_size_ = std::min(rows, p_.rows) * sums_stride_;
    sums_ = arena_.take<Real>(sums_size_);
    if (plan_.chunks_per_subtotal_) totals_ = arena_.take<Real>(sums_size_);
  }

  void run_block(Range rows, Range cols) {
    block_ = rows;
    if (ender_) ender_->start_block(cols + at_.bias);
    Dim chunk = 0;
    Range{0, std::max<Dim>(p_.depth, 1)}.in_pieces(blocking_.depth_chunk, [&](Range depth) {
      Range{0, p_.taps}.in_pieces(blocking_.tap_chunk, [&](Range taps) {
        start_chunk(chunk++);
        depth_ = depth & Range{0, p_.depth};
        supply_.fetch(buffers_.at<Real>(p_.b.slot), at_.b, {taps, depth_}, cols);
        if (ender_) ender_->start_chunk(supply_, taps.size(), depth_.size());
        p_.row_pixels ? sweep_regions(taps, cols) : sweep_matrix(taps, cols);
      });
    });
  }

  /// The first chunk takes the bias, the others add to it, and the last one clamps.
  void start_chunk(Dim chunk) {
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

  void sweep_matrix(Range taps, Range cols) {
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
      const Grid<Real> c =
          sums_ ? waiting_sums(rows) : Grid<Real>{destination(rows, cols), p_.c_row_stride};
      tile_.c_rows = {nullptr, c.row_stride};
      multiply(c.data, rows, cols, rows.begin == block_.begin);
      if (needs_epilogue()) finish(c, {rows.begin, rows.size()}, cols);
    });
  }

  void find_strip(Range rows, Dim tap) {
    const Factor& a = p_.a;
    tile_.a = buffers_.at<Real>(a.slot) + at_.a + a.offset(rows.begin, tap, depth_.begin);
    tile_.a_rows = {nullptr, a.stride};
    // Where A's rows are side by side, the hardware does not see which lines come next.
    if (a.stride == 1)
      tile_.ahead = {tile_.a + (packed_a_ ? rows.size() : tile_.depth * tile_.a_step),
                     a.depth_stride};
    if (packed_a_) {
      plan_.kernels_.map.copy({tile_.a, a.depth_stride, a.stride},
                              {packed_a_, blocking_.strip_rows}, tile_.depth, rows.size());
      tile_.a = packed_a_;
      tile_.a_rows.stride = 1;
      tile_.a_step = blocking_.strip_rows;
    }
  }

  void stage_strip(Range rows) {
    const Factor& a = p_.a;
    const void* source = buffers_.arguments[a.slot];
    stager_->convert(source, at_.a + rows.begin * a.stride, a.stride, rows.size(), depth_,
                     packed_a_, tile_.a_plane);
    tile_.a = packed_a_;
    tile_.a_rows = {nullptr, depth_.size()};
    if (blocking_.chunks == 1 && a.stride == stager_->depth())
      tile_.ahead = stager_->prefetch(source, at_.a + rows.end * a.stride, rows.size());
  }

  void sweep_regions(Range taps, Range cols) {
    const Pixels& pixels = *p_.row_pixels;
    tile_.a = buffers_.at<Real>(p_.a.slot) + at_.a + depth_.begin * p_.a.depth_stride;
    tile_.a_rows = {a_rows_};
    tile_.c_rows = {sums_ ? nullptr : c_rows_, sums_stride_};
    pixels.for_each_region([&](const Region& region) {
      const Range mine = block_ & Range{region.first, region.first + region.pixels};
      if (mine.empty()) return;
      start_taps(pixels.list_taps(region, taps, supply_.tap_step(), taps_));
      if (tile_.tap_count == 0 && !is_first_ && !is_last_ && !totals_) return;
      correct_for_zero_point();
      if (!blocking_.dots && tile_.depth < 16) fuse_taps(tile_, taps_);
      for (Range rows{0, mine.begin}; rows.end < mine.end;) {
        rows = {rows.end, rows.end + even_strip(mine.end - rows.end)};
        sweep_lines(region, rows, cols, rows.begin == mine.begin && rows.size() > 12);
      }
    });
  }

  /// A short last strip shares the one before it.
  Dim even_strip(Dim left) const {
    const Dim most = blocking_.strip_rows;
    return left <= most ? left : left < most + most / 4 ? most / 2 : most;
  }

  void sweep_lines(const Region& region, Range rows, Range cols, bool look_ahead) {
    PixelSteps step;
    const std::span lines(lines_,
                          p_.row_pixels->list_lines(region, rows - region.first, lines_, step));
    Dim row = 0;
    for (const PixelSteps& line : lines) {
      for (Dim i = 0; i < line.count; ++i, ++row) {
        a_rows_[row] = line.src + i * step.src;
        c_rows_[row] = line.dst + i * step.dst;
      }
    }
    Real* c = sums_ ? waiting_sums(rows).data : destination(rows, cols);
    multiply(c, rows, cols, look_ahead);
    if (!needs_epilogue()) return;
    row = 0;
    for (const PixelSteps& line : lines) {
      finish({c + tile_.c_rows[row], sums_ ? sums_stride_ : step.dst},
             {line.index, line.count, step.index}, cols);
      row += line.count;
    }
  }

  void multiply(Real* c, Range rows, Range cols, bool look_ahead) {
    tile_.c = c;
    tile_.rows = rows.size();
    if (is_first_ && finish_.bias)
      tile_.finish.bias = finish_.bias + at_.bias + (p_.bias_by_row ? rows : cols).begin;
    if (ender_) {
      const Rows c_rows{c_rows_, p_.c_row_stride};
      // Rows past the block may be another thread's.
      const Dim ahead = rows.end + rows.size() <= block_.end ? rows.size() * c_rows.stride : 0;
      tile_.finish.bias = correction_;
      tile_.ending = is_last_
                         ? ender_->aim(c, tile_.c_rows, first_result(rows, cols), c_rows, ahead)
                         : nullptr;
    }
    supply_.multiply(tile_, look_ahead);
  }

  /// Where the rows of some results start from, in the destination.
  Dim first_result(Range rows, Range cols) const {
    return at_.c + cols.begin + (p_.row_pixels ? 0 : rows.begin * p_.c_row_stride);
  }

  Real* destination(Range rows, Range cols) const {
    return ends_in_tile_ ? nullptr
                         : buffers_.at<Real>(plan_.destination_) + first_result(rows, cols);
  }

  Grid<Real> waiting_sums(Range rows) const {
    const Dim row = blocking_.chunks > 1 ? rows.begin - block_.begin : 0;
    return {sums_ + row * sums_stride_, sums_stride_};
  }

  bool needs_epilogue() const {
    return is_last_ && !ends_in_tile_ && (sums_ || !plan_.epilogue_.is_all_inlined());
  }

  void finish(Grid<Real> values, Walk rows, Range cols) const {
    rows.first += at_.row;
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

ProductPlan::ProductPlan(const Operation& op, const Product& product, const Blocking& blocking)
    : product_(product),
      blocking_(blocking),
      batch_count_(product.batch_count()),
      col_unit_(product.b.panel ? product.b.panel : kernels_.lanes),
      col_units_(ceil_div(product.cols - blocking.dotted_cols, col_unit_)),
      chunks_per_subtotal_(chunks_per_subtotal(product, blocking)),
      fits_destination_(
          (product.c_col_stride == 1 || product.cols == 1) && !chunks_per_subtotal_ &&
          (!product.words || product.words->ender.route() == Ender::Route::kAsTheyAre)),
      epilogue_(op, product.row_axes, product.col_axes,
                product.words ? Epilogue::Inlining{}
                              : Epilogue::Inlining{product.channel_axis, fits_destination_}),
      destination_(op.slot(DNNL_ARG_DST)) {
  name = product.kernels       ? "words"
         : blocking.dots       ? "dots"
         : product.bias_by_row ? "tile_transposed"
                               : "tile";
}

Split ProductPlan::split_among(int threads) const {
  if (threads == 1) return {};
  const Dim units = col_units_;
  return best_split(threads, batch_count_ * product_.rows, units, [&](Split split) {
    const double widest = std::min(ceil_div(units, split.col_parts) * col_unit_, product_.cols);
    const double tallest = ceil_div(batch_count_ * product_.rows, split.row_parts);
    const double rows = tallest / batch_count_ / product_.rows;
    const double batches = ceil_div(batch_count_, split.row_parts) / double(batch_count_);
    return widest / product_.cols *
               (rows * blocking_.compute_cycles + batches * blocking_.b_cycles * 2) +
           rows * blocking_.a_cycles + (split.col_parts > 1 ? tallest * kSeamCycles : 0);
  });
}

void ProductPlan::run(const Buffers& buffers) const {
  // Short sums take as long to bring through the caches as to compute.
  const double results = double(batch_count_) * product_.rows * product_.cols / kernels_.lanes;
  const Split split = split_among(threads_for(blocking_.cycles() + 2 * results));
  if (split.parts() == 1) {
    Task task(*this, buffers, {0, product_.cols});
    for (Dim batch = 0; batch < batch_count_; ++batch) task.run(batch, {0, product_.rows});
    return;
  }
  // The batch and the row where a part starts.
  const auto start_of = [&](Dim part) {
    const auto [batch, rest] = std::div(part * batch_count_, split.row_parts);
    return std::pair(
        batch, product_.row_pixels
                   ? product_.row_pixels->row_at(double(rest) / split.row_parts, product_.depth)
                   : rest * product_.rows / split.row_parts);
  };
  parallel_for(split.parts(), [&](int part) {
    const Range units = Range{0, col_units_}.piece(part % split.col_parts, split.col_parts);
    Task task(
        *this, buffers,
        {units.begin * col_unit_, units.end == col_units_ ? product_.cols : units.end * col_unit_});
    const auto [first_batch, first_row] = start_of(part / split.col_parts);
    const auto [last_batch, end_row] = start_of(part / split.col_parts + 1);
    for (Dim batch = first_batch; batch <= last_batch; ++batch) {
      const Range rows{batch == first_batch ? first_row : 0,
                       batch == last_batch ? end_row : product_.rows};
      if (!rows.empty()) task.run(batch, rows);
    }
  });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
