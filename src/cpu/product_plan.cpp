#include "cpu/product_plan.hpp"

#include <cmath>
#include <functional>
#include <tuple>
#include <utility>

#include "cpu/knob.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu {
namespace {

/// Past this many chunks, adding each to one running total would drift.
constexpr Dim kMostChunksInARow = 512;
/// The most sums that wait in the arena between chunks.
constexpr Dim kMostWaitingSums = 64 << 10;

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
        cols_(cols) {
    const TileKernels& tile = plan.kernels_.tile;
    kernel_ = blocking_.dots ? tile.dots : tile.outer;
    const Dim block_cols = std::min(blocking_.block_cols, cols.size());
    width_ = blocking_.dots                ? block_cols
             : p_.b.panel                  ? p_.b.panel
             : cols.size() <= plan.col_unit_ ? plan.col_unit_
                                           : panel_width(cols.size());
    block_cols_ = cols.size() == block_cols ? block_cols : block_cols / width_ * width_;
    panel_size_ = blocking_.tap_chunk * blocking_.depth_chunk * width_;

    if (p_.taps > 1 || p_.row_pixels) taps_ = arena_.take<TileTap>(blocking_.tap_chunk);
    if (p_.row_pixels) {
      lines_ = arena_.take<PixelSteps>(blocking_.strip_rows);
      a_rows_ = arena_.take<Dim>(blocking_.strip_rows);
      c_rows_ = arena_.take<Dim>(blocking_.strip_rows);
    }
    if (blocking_.packs_a) packed_a_ = arena_.take(blocking_.depth_chunk * blocking_.strip_rows);
    if (blocking_.packs_b) {
      packed_b_ = arena_.take(ceil_div(block_cols_, width_) * panel_size_);
    } else if (tile.reads_whole_vectors && !blocking_.dots && !p_.b.panel &&
               cols.size() % plan.kernels_.lanes != 0) {
      packed_b_ = arena_.take(panel_size_);
    }
    if (!plan.fits_destination_ || plan.epilogue_.reads_destination(buffers)) reserve_sums();
  }

  void run(Dim batch, Range rows) {
    at_ = {};
    for (int i = 0; batch > 0; ++i) {
      const Batch& axis = p_.batches[i];
      const Dim index = batch < axis.count ? batch : batch % axis.count;
      batch = batch < axis.count ? 0 : batch / axis.count;
      at_ = {0, at_.a + index * axis.a, at_.b + index * axis.b, at_.c + index * axis.c,
             at_.row + index * axis.row, at_.col + index * axis.col, at_.bias + index * axis.bias};
    }
    cols_.in_pieces(block_cols_, [&](Range cols) {
      rows.in_pieces(block_rows_, [&](Range some_rows) { run_block(some_rows, cols); });
    });
  }

 private:
  /// Sums that cannot be made in the destination wait in the arena, for a strip or for a block.
  void reserve_sums() {
    sums_stride_ = round_up(block_cols_, plan_.kernels_.lanes);
    Dim rows = blocking_.strip_rows;
    if (blocking_.chunks > 1) rows = block_rows_ = round_up(kMostWaitingSums / sums_stride_, rows);
    sums_size_ = std::min(rows, p_.rows) * sums_stride_;
    sums_ = arena_.take(sums_size_);
    if (plan_.chunks_per_subtotal_) totals_ = arena_.take(sums_size_);
  }

  void run_block(Range rows, Range cols) {
    block_ = rows;
    Dim chunk = 0;
    Range{0, std::max<Dim>(p_.depth, 1)}.in_pieces(blocking_.depth_chunk, [&](Range depth) {
      Range{0, p_.taps}.in_pieces(blocking_.tap_chunk, [&](Range taps) {
        start_chunk(chunk++);
        depth_ = depth & Range{0, p_.depth};
        tile_.depth = depth_.size();
        fetch_b(taps, cols);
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

  void fetch_b(Range taps, Range cols) {
    const Factor& b = p_.b;
    const float* batch = buffers_.at(b.slot) + at_.b;
    const float* from = batch + b.offset(cols.begin, taps.begin, depth_.begin);
    if (!blocking_.packs_b) {
      b_ = {from, b.tap_stride, blocking_.dots ? b.stride : b.depth_stride};
      b_panel_stride_ = b.panel ? b.panel_stride : width_;
      return;
    }
    // Batches often share one B.
    const auto block = std::tuple(batch, cols.begin, taps.begin, depth_.begin);
    if (std::exchange(packed_block_, block) == block) return;
    b_panel_stride_ = panel_size_;
    const Dim depth = depth_.size();
    if (blocking_.dots) {
      b_ = {packed_b_, depth, taps.size() * depth};
      for (Dim t = 0; t < taps.size(); ++t) {
        plan_.kernels_.map.copy({from + t * b.tap_stride, b.stride, b.depth_stride},
                                {packed_b_ + t * depth, b_.col_stride}, cols.size(), depth);
      }
      return;
    }
    float* to = packed_b_;
    cols.in_pieces(width_, [&](Range panel) {
      b_ = p_.col_pixels ? pack_pixels(batch + depth_.begin * b.depth_stride, taps, panel, to)
                         : pack_panel(from + (panel.begin - cols.begin) * b.stride, b, taps.size(),
                                      depth, panel.size(), width_, to);
      to += panel_size_;
    });
    b_.data = packed_b_;
  }

  /// Orders taps and depth as the weights do, so that the tile walks those in a straight line.
  Grid<const float> pack_pixels(const float* src, Range taps, Range pixels, float* to) const {
    const Dim depth = depth_.size();
    const Grid<float> panel = p_.a.tap_stride < p_.a.depth_stride
                                  ? Grid<float>{to, width_, taps.size() * width_}
                                  : Grid<float>{to, depth * width_, width_};
    clear_last_vector({to, width_}, taps.size() * depth, pixels.size());
    for (Dim t = 0; t < taps.size(); ++t) {
      p_.col_pixels->pack(src, p_.b.depth_stride, depth, pixels, taps.begin + t,
                          {&panel(t, 0), panel.col_stride});
    }
    return panel;
  }

  void sweep_matrix(Range taps, Range cols) {
    const Factor& a = p_.a;
    tile_.taps = taps_;
    tile_.tap_count = 1;
    tile_.a_step = a.depth_stride;
    tile_.b_step = b_.col_stride;
    const Dim count = taps.size();
    if (!blocking_.dots && count > 1 && a.depth_stride == count * a.tap_stride &&
        b_.col_stride == count * b_.row_stride && blocking_.packs_b) {
      taps_[0] = {};
      tile_.depth *= count;
      tile_.a_step = a.tap_stride;
      tile_.b_step = b_.row_stride;
    } else {
      tile_.tap_count = count;
      for (Dim t = 0; t < count; ++t) taps_[t] = {t * a.tap_stride, t * b_.row_stride};
    }

    block_.in_pieces(blocking_.strip_rows, [&](Range rows) {
      tile_.a = buffers_.at(a.slot) + at_.a + a.offset(rows.begin, taps.begin, depth_.begin);
      tile_.a_rows = {nullptr, a.stride};
      if (packed_a_) {
        plan_.kernels_.map.copy({tile_.a, a.depth_stride, a.stride},
                                {packed_a_, blocking_.strip_rows}, tile_.depth, rows.size());
        tile_.a = packed_a_;
        tile_.a_rows.stride = 1;
        tile_.a_step = blocking_.strip_rows;
      }
      const Grid<float> c =
          sums_ ? waiting_sums(rows)
                : Grid<float>{destination(cols) + rows.begin * p_.c_row_stride, p_.c_row_stride};
      tile_.c_rows = {nullptr, c.row_stride};
      sweep_panels(c.data, rows, cols);
      if (needs_epilogue()) finish(c, {rows.begin, rows.size()}, cols);
    });
  }

  void sweep_regions(Range taps, Range cols) {
    const Pixels& pixels = *p_.row_pixels;
    tile_.taps = taps_;
    tile_.a = buffers_.at(p_.a.slot) + at_.a + depth_.begin * p_.a.depth_stride;
    tile_.a_rows = {a_rows_};
    tile_.a_step = p_.a.depth_stride;
    tile_.b_step = b_.col_stride;
    tile_.c_rows = {sums_ ? nullptr : c_rows_, sums_stride_};
    pixels.for_each_region([&](const Region& region) {
      const Range mine = block_ & Range{region.first, region.first + region.pixels};
      if (mine.empty()) return;
      tile_.tap_count = pixels.list_taps(region, taps, b_.row_stride, taps_);
      for (Range rows{0, mine.begin}; rows.end < mine.end;) {
        // A short last strip joins the one before it in halves.
        rows = {rows.end, rows.end + even_strip(mine.end - rows.end)};
        sweep_lines(region, rows, cols);
      }
    });
  }

  Dim even_strip(Dim left) const {
    const Dim most = blocking_.strip_rows;
    return left <= most ? left : left < most + most / 4 ? most / 2 : most;
  }

  void sweep_lines(const Region& region, Range rows, Range cols) {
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
    float* c = sums_ ? waiting_sums(rows).data : destination(cols);
    sweep_panels(c, rows, cols);
    if (!needs_epilogue()) return;
    row = 0;
    for (const PixelSteps& line : lines) {
      finish({c + tile_.c_rows[row], sums_ ? sums_stride_ : step.dst},
             {line.index, line.count, step.index}, cols);
      row += line.count;
    }
  }

  void sweep_panels(float* c, Range rows, Range cols) {
    tile_.rows = rows.size();
    tile_.b = b_.data;
    cols.in_pieces(width_, [&](Range panel) {
      tile_.cols = panel.size();
      tile_.c = c + (panel.begin - cols.begin);
      if (is_first_ && finish_.bias)
        tile_.finish.bias = finish_.bias + at_.bias + (p_.bias_by_row ? rows : panel).begin;
      const bool overreads = packed_b_ && !blocking_.packs_b && panel.end == cols_.end;
      overreads ? multiply_last_panel() : kernel_(tile_);
      tile_.b += b_panel_stride_;
    });
  }

  /// B is read in place, but whole vectors of this panel would run past its end.
  void multiply_last_panel() {
    Tile tile = tile_;
    Arena arena;
    TileTap* taps = arena.take<TileTap>(tile.tap_count);
    for (Dim t = 0; t < tile.tap_count; ++t) {
      taps[t] = {tile_.taps[t].a, t * tile.depth * width_};
      pack_panel(tile_.b + tile_.taps[t].b, p_.b, 1, tile.depth, tile.cols, width_,
                 packed_b_ + taps[t].b);
    }
    tile.taps = taps;
    tile.b = packed_b_;
    tile.b_step = width_;
    kernel_(tile);
  }

  float* destination(Range cols) const {
    return buffers_.at(plan_.destination_) + at_.c + cols.begin;
  }

  Grid<float> waiting_sums(Range rows) const {
    const Dim row = blocking_.chunks > 1 ? rows.begin - block_.begin : 0;
    return {sums_ + row * sums_stride_, sums_stride_};
  }

  bool needs_epilogue() const { return is_last_ && (sums_ || !plan_.epilogue_.is_all_inlined()); }

  void finish(Grid<float> values, Walk rows, Range cols) const {
    rows.first += at_.row;
    plan_.epilogue_.run(buffers_, values, rows, {at_.col + cols.begin, cols.size()});
  }

  const ProductPlan& plan_;
  const Product& p_;
  const Blocking& blocking_;
  const Buffers& buffers_;
  const Finish finish_;
  void (*kernel_)(const Tile&);
  const Range cols_;
  Dim width_, panel_size_, block_cols_, block_rows_ = p_.rows;

  Arena arena_;
  TileTap only_tap_, *taps_ = &only_tap_;
  PixelSteps* lines_ = nullptr;
  Dim *a_rows_ = nullptr, *c_rows_ = nullptr;
  float *packed_a_ = nullptr, *packed_b_ = nullptr, *sums_ = nullptr, *totals_ = nullptr;
  Dim sums_stride_ = 0, sums_size_ = 0;

  // Where the loops are.
  Batch at_;
  Range block_, depth_;
  bool is_first_, is_last_;
  Grid<const float> b_;  ///< the first panel's rows by (tap, k); for dots, by (tap, column)
  Dim b_panel_stride_;
  std::tuple<const float*, Dim, Dim, Dim> packed_block_{};
  Tile tile_{.bias_by_row = p_.bias_by_row};
};

ProductPlan::ProductPlan(const Operation& op, const Product& product, const Blocking& blocking)
    : product_(product),
      blocking_(blocking),
      batch_count_(product.batch_count()),
      col_unit_(product.b.panel ? product.b.panel : kernels_.lanes),
      chunks_per_subtotal_(blocking.chunks > kMostChunksInARow ? std::sqrt(blocking.chunks) : 0),
      fits_destination_((product.c_col_stride == 1 || product.cols == 1) && !chunks_per_subtotal_),
      epilogue_(op, product.row_axes, product.col_axes, {product.channel_axis, fits_destination_}),
      destination_(op.slot(DNNL_ARG_DST)) {
  name = blocking.dots ? "dots" : product.bias_by_row ? "tile_transposed" : "tile";
}

Split ProductPlan::split_among(int threads) const {
  if (threads == 1) return {};
  const Dim units = ceil_div(product_.cols, col_unit_);
  return best_split(threads, batch_count_ * product_.rows, units, [&](Split split) {
    const double widest = std::min(ceil_div(units, split.col_parts) * col_unit_, product_.cols);
    const double tallest = ceil_div(batch_count_ * product_.rows, split.row_parts);
    const double rows = tallest / batch_count_ / product_.rows;
    const double batches = ceil_div(batch_count_, split.row_parts) / double(batch_count_);
    return widest / product_.cols * (rows * blocking_.compute_cycles + batches * blocking_.b_cycles * KNOB(BW, 2)) +
           rows * blocking_.a_cycles;
  });
}

void ProductPlan::run(const Buffers& buffers) const {
  const Split split = split_among(threads_for(blocking_.cycles()));
  if (split.parts() == 1) {
    Task task(*this, buffers, {0, product_.cols});
    for (Dim batch = 0; batch < batch_count_; ++batch) task.run(batch, {0, product_.rows});
    return;
  }
  // The batch and the row where a part starts.
  const auto start_of = [&](Dim part) {
    const auto [batch, rest] = std::div(part * batch_count_, split.row_parts);
    return std::pair(batch, product_.row_pixels
                                ? product_.row_pixels->row_at(double(rest) / split.row_parts)
                                : rest * product_.rows / split.row_parts);
  };
  parallel_for(split.parts(), [&](int part) {
    const Range units =
        Range{0, ceil_div(product_.cols, col_unit_)}.piece(part % split.col_parts, split.col_parts);
    Task task(*this, buffers, {units.begin * col_unit_, std::min(units.end * col_unit_, product_.cols)});
    const auto [first_batch, first_row] = start_of(part / split.col_parts);
    const auto [last_batch, end_row] = start_of(part / split.col_parts + 1);
    for (Dim batch = first_batch; batch <= last_batch; ++batch) {
      const Range rows{batch == first_batch ? first_row : 0,
                       batch == last_batch ? end_row : product_.rows};
      if (!rows.empty()) task.run(batch, rows);
    }
  });
}

}  // namespace tilednn::cpu
