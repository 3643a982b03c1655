#include "cpu/tile/product_plan.hpp"

#include <cmath>

#include "cpu/tile/task.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Past this many chunks, adding each to one running total would drift.
constexpr Dim kMostChunksInARow = 512;
/// What it costs that two threads write to one row.
constexpr double kSeamCycles = 16;

Dim chunks_per_subtotal(const Product& product, const Blocking& blocking) {
  const bool is_exact = product.words && product.words->ender.sums_integers();
  return blocking.chunks > kMostChunksInARow && !is_exact ? std::sqrt(blocking.chunks) : 0;
}

}  // namespace

ProductPlan::ProductPlan(const Operation& op, const Product& product, const Blocking& blocking)
    : product_(product),
      blocking_(blocking),
      batch_count_(product.batch_count()),
      col_unit_(product.b.panel ? product.b.panel : kernels_.lanes),
      col_units_(ceil_div(product.cols - blocking.dotted_cols, col_unit_)),
      chunks_per_subtotal_(chunks_per_subtotal(product, blocking)),
      fits_destination_(
          (product.c_col_stride == 1 || product.cols == 1) && !chunks_per_subtotal_ &&
          !product.c_blocks.size &&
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
        batch, blocking_.sweeps_regions()
                   ? product_.row_pixels->row_at(double(rest) / split.row_parts, product_.depth,
                                                 product_.rows / split.row_parts / 10)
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
