#include "cpu/blocking.hpp"

#include "cpu/kernels/table.hpp"
#include "cpu/knob.hpp"

namespace tilednn::cpu {
namespace {

// Cycles per vector.
constexpr double kMultiplyAdd = 0.5, kFetch = 2, kTranspose = 4, kGather = 24;

/// The cost of moving a vector's worth of values that lie `stride` apart, from a block whose other
/// axis has `other_stride`.
double move_cycles(Dim stride, Dim other_stride) {
  return stride <= 1 ? kFetch : stride == 2 || other_stride == 1 ? kTranspose : kGather;
}

void cut_sums(const Product& p, Dim most_terms, Blocking& blocking) {
  const Dim lanes = kernels().lanes;
  blocking.tap_chunk = even_piece(p.taps, most_terms);
  Dim depth = even_piece(std::max<Dim>(p.depth, 1), most_terms / blocking.tap_chunk);
  if (depth < p.depth && depth > lanes / 2) depth = std::min(round_up(depth, lanes), p.depth);
  blocking.depth_chunk = depth;
  blocking.chunks = ceil_div(p.taps, blocking.tap_chunk) * ceil_div(std::max<Dim>(p.depth, 1), depth);
}

void size_blocks(const Product& p, Dim most_cols, Blocking& blocking) {
  const Dim width = p.b.panel ? p.b.panel : kernels().tile.max_cols;
  const Dim cols = Dim(KNOB(BLOCK, 96) * 1024) / (blocking.tap_chunk * blocking.depth_chunk);
  blocking.block_cols = std::max<Dim>(std::min(cols, most_cols) / width, 1) * width;
}

double live_terms(const Product& p) {
  return static_cast<double>(p.depth) * p.taps * (p.row_pixels ? p.row_pixels->density() : 1);
}

/// Storing one vector of results.
double store_cycles(const Product& p) {
  if (p.c_col_stride == 1 || p.cols == 1) return 1;
  return 1 + (p.col_pixels ? move_cycles(p.col_pixels->inner().dst, p.c_row_stride) + kFetch
                           : move_cycles(p.c_col_stride, p.c_row_stride));
}

/// Packing one vector of B.
double pack_cycles(const Product& p) {
  if (!p.col_pixels) return move_cycles(p.b.stride, std::min(p.b.depth_stride, p.taps > 1 ? p.b.tap_stride : p.b.depth_stride));
  const PixelSteps& line = p.col_pixels->inner();
  const double pieces = 1 + static_cast<double>(kernels().lanes) / line.count;
  return pieces * move_cycles(line.src, p.b.depth_stride);
}

void estimate_fetching_a(const Product& p, Blocking& blocking) {
  blocking.a_cycles = kFetch * p.batch_count() * p.rows * p.depth / kernels().lanes *
                      (p.row_pixels ? 1 : p.taps) * (blocking.packs_a ? 2 : 1);
}

Blocking block_for_outer(const Product& p) {
  const Kernels& table = kernels();
  const Dim vectors = ceil_div(p.cols, table.lanes);
  Blocking blocking{.dots = false, .strip_rows = Dim(KNOB(STRIP, 48))};

  // B is read in place if its rows are close together, or if too few rows of A share the copy.
  const bool is_on_lanes = !p.col_pixels && (p.b.stride == 1 || p.cols == 1);
  const bool is_compact = p.b.panel || p.b.depth_stride <= table.tile.max_cols ||
                          p.b.depth_stride * p.depth * p.taps <= KNOB(COMPACT, 8192);
  const bool streams_b = is_on_lanes && !is_compact && p.rows <= KNOB(FEW, 12);
  blocking.packs_b = !is_on_lanes || !(is_compact || streams_b);

  // A is copied if each step in depth would fetch a new line for a few values.
  const bool a_is_scattered = p.a.depth_stride >= 16 * p.taps && p.depth > 64;
  blocking.packs_a = a_is_scattered && !p.row_pixels && p.taps == 1 && p.cols > table.tile.max_cols;

  // Streamed rows of B go a few at a time, so that the prefetchers can follow each of them.
  cut_sums(p, streams_b ? KNOB(STREAMS, 16) : a_is_scattered ? KNOB(KCS, 256) : KNOB(KC, 1024), blocking);
  size_blocks(p, streams_b ? 4096 : KNOB(COLS, 1024), blocking);

  const double per_step = std::max(p.rows * kMultiplyAdd * (vectors == 1 ? 1.2 : 1), 4. / vectors) *
                          (a_is_scattered && !blocking.packs_a ? 1.3 : 1);
  blocking.compute_cycles =
      p.batch_count() * vectors * (live_terms(p) * per_step + p.rows * store_cycles(p));
  blocking.b_cycles = (1 + (blocking.packs_b ? pack_cycles(p) : 0)) * p.batch_count() * vectors *
                      p.depth * p.taps;
  estimate_fetching_a(p, blocking);
  return blocking;
}

Blocking block_for_dots(const Product& p) {
  const Dim lanes = kernels().lanes;
  Blocking blocking{.dots = true, .packs_b = p.b.depth_stride != 1, .strip_rows = 48};
  cut_sums(p, 8192, blocking);
  blocking.block_cols = std::clamp<Dim>(65536 / (blocking.tap_chunk * blocking.depth_chunk) / 4 * 4, 4, 1024);

  // Sums are reduced four columns at a time, and loads from L2 do not keep up with the FMAs.
  const double steps = live_terms(p) / p.depth * ceil_div(p.depth, lanes);
  const double per_step = std::max(p.cols * kMultiplyAdd * KNOB(DOTS, 1.4), 1.);
  blocking.compute_cycles = static_cast<double>(p.batch_count()) * p.rows *
                            (steps * per_step + ceil_div(p.cols, 4) * (5 + store_cycles(p)));
  blocking.b_cycles = (1 + (blocking.packs_b ? move_cycles(p.b.depth_stride, p.b.stride) : 0)) *
                      p.batch_count() * p.cols * p.taps * ceil_div(p.depth, lanes);
  estimate_fetching_a(p, blocking);
  return blocking;
}

}  // namespace

Blocking choose_blocking(const Product& p) {
  const Blocking outer = block_for_outer(p);
  if (p.a.depth_stride != 1 || p.b.panel || p.col_pixels || p.depth == 0) return outer;
  const Blocking dots = block_for_dots(p);
  return dots.cycles() < outer.cycles() ? dots : outer;
}

}  // namespace tilednn::cpu
