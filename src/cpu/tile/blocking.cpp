#include "cpu/tile/blocking.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

// Cycles per vector.
constexpr double kFetch = 2, kTranspose = 4, kGather = 24;

/// Vectors of B that stay in L2, with room for the next block to arrive.
constexpr Dim kBlockVectors = 6 << 10;
/// Whole tiles of every shape, and whole vectors for a transposing store.
constexpr Dim kStripUnit = 48;

/// Moving a vector's worth of values that lie `stride` apart, in a block with `other_stride`.
double move_cycles(Dim stride, Dim other_stride) {
  return stride <= 1 ? kFetch : stride == 2 || other_stride == 1 ? kTranspose : kGather;
}

double store_cycles(const Product& p) {
  if (p.c_col_stride == 1 || p.cols == 1) return 1;
  // Scattered lines are slower to write than to read.
  return 4 * move_cycles(p.col_pixels ? p.col_pixels->inner().dst : p.c_col_stride, p.c_row_stride);
}

double pack_cycles(const Product& p) {
  const Factor& b = p.b;
  if (p.col_pixels) {
    const PixelSteps& line = p.col_pixels->inner();
    return (1 + double(kernels().lanes) / line.count) * move_cycles(line.src, b.depth_stride);
  }
  // Nothing hides the wait for a large B that is packed across its grain.
  const bool waits = b.stride != 1 && p.cols * p.depth * p.taps > 128 << 10;
  const Dim grain = p.taps > 1 ? std::min(b.depth_stride, b.tap_stride) : b.depth_stride;
  return move_cycles(b.stride, grain) * (waits ? 2 : 1);
}

/// The rows of all batches, times the taps that meet the source.
double live_rows(const Product& p) {
  return double(p.batch_count()) * p.rows * p.taps * (p.row_pixels ? p.row_pixels->density() : 1);
}

double fetch_a_cycles(const Product& p) {
  return kFetch * p.batch_count() * p.rows * p.depth * (p.row_pixels ? 1 : p.taps) /
         kernels().lanes;
}

/// Chunks follow the order of the weights, but stay deep enough for the tile's inner loop.
void cut_sums(const Product& p, Dim most_terms, Blocking& blocking) {
  const Factor& weights = p.col_pixels ? p.a : p.b;
  const Dim lanes = kernels().lanes, depth = std::max<Dim>(p.depth, 1);
  const bool taps_inside = weights.tap_stride < weights.depth_stride && !p.depth_pixels;
  const Dim least_depth = std::min(depth, taps_inside ? lanes : most_terms);
  blocking.tap_chunk = even_piece(p.taps, std::max<Dim>(most_terms / least_depth, 1));
  Dim chunk = even_piece(depth, most_terms / blocking.tap_chunk);
  if (chunk < depth) chunk = std::min(round_up(chunk, std::max(lanes, p.a_blocks.size)), depth);
  blocking.depth_chunk = chunk;
  blocking.chunks = ceil_div(p.taps, blocking.tap_chunk) * ceil_div(depth, chunk);
}

/// B is read in place if its rows are close together, or if too few rows of A would share a copy.
Supply choose_supply(const Product& p) {
  if (p.col_pixels) return p.depth < 32 ? Supply::kPackedLines : Supply::kPacked;
  if (p.depth_pixels || p.joiner() || (p.b.stride != 1 && p.cols > 1)) return Supply::kPacked;
  if (p.b.panel || p.b.depth_stride <= p.tile().max_cols ||
      static_cast<double>(p.b.depth_stride) * p.depth * p.taps <= 8 << 10)
    return Supply::kInPlace;
  // A panel that ends inside a line leaves the rest of that line to be fetched again.
  return p.rows <= (p.tile().max_cols % kLineValues ? 24 : 48) ? Supply::kStreamed
                                                               : Supply::kPacked;
}

/// As 49 pixels are three vectors and one dot product.
Dim choose_dotted_cols(const Product& p, const Blocking& blocking) {
  const Dim lanes = kernels().lanes, spare = p.cols % lanes;
  const bool a_is_linear =
      p.a.depth_stride == 1 || (p.a.tap_stride == 1 && p.a.depth_stride == blocking.tap_chunk &&
                                p.col_pixels && p.taps == blocking.tap_chunk);
  const bool can = a_is_linear && !p.kernels && !p.row_pixels && !p.b.panel &&
                   blocking.supply != Supply::kPackedLines;
  const bool pays = spare <= lanes / 4 && p.cols > spare && p.cols < 16 * lanes &&
                    blocking.terms() >= 128 && p.rows >= kStripUnit;
  return can && pays ? spare : 0;
}

/// The columns that one row of A meets.
Dim cols_of_group(const Product& p) { return p.a_panel_stride ? p.b.panel : p.cols; }

/// `step_cycles` for the paired tile, which ends by adding its halves. Infinite if it cannot serve.
double paired_step_cycles(const Product& p, const Blocking& blocking) {
  const Dim halves = ceil_div(2 * cols_of_group(p), kernels().lanes);
  if (!p.tile().paired || halves > TileKernels::kMostHalves || p.a.depth_stride != 1 ||
      p.col_pixels || p.rows < 8 || blocking.depth_chunk < 2)
    return Finish::kInfinity;
  const double padding = double(round_up(blocking.depth_chunk, 2)) / blocking.depth_chunk;
  return (1.06 * padding * step_cycles(halves) + 12. / blocking.terms()) / 2;
}

/// Whether regions are so small that their tiles would wait for longer than it takes to load and
/// store the sums at each tap.
bool suits_taps(const Product& p, const Blocking& blocking, Dim vectors) {
  const Pixels& pixels = *p.row_pixels;
  if (p.rows > 512 || blocking.depth_chunk < 32 || !pixels.can_list_met()) return false;
  // A step takes at least an FMA's latency, and the time to bring B from L2.
  const double least = std::max(4., 2. * vectors), each = vectors * kMultiplyAdd;
  double waiting = 0;
  pixels.for_each_region([&](const Region& region) {
    waiting += region.taps * std::max(least - region.pixels * each, 0.);
  });
  const double revisit = (p.words ? 8 : 4) * vectors * p.rows * pixels.density() + 100;
  return waiting * blocking.depth_chunk > p.taps * revisit;
}

Order choose_order(const Product& p, const Blocking& blocking, Dim vectors) {
  if (!p.row_pixels) return Order::kMatrix;
  if (suits_taps(p, blocking, vectors)) return Order::kTaps;
  const bool is_short = p.depth <= 64 && !p.words && !blocking.paired && !p.a_panel_stride;
  return is_short && p.cols <= 2 * kernels().lanes ? Order::kLines : Order::kRegions;
}

Blocking block_for_outer(const Product& p) {
  const Kernels& table = kernels();
  Blocking blocking{.supply = choose_supply(p)};

  // A is copied if each step in depth would fetch a new line for a few values.
  const bool a_is_scattered = p.a.depth_stride >= kLineValues * p.taps && p.depth > 64;
  blocking.packs_a =
      a_is_scattered && !p.row_pixels && p.taps == 1 && p.cols > 4 * table.tile.max_cols;

  const bool is_streamed = blocking.supply == Supply::kStreamed;
  // Longer chunks are faster, but a very long sum cannot afford their rounding errors.
  const bool is_long = p.depth * p.taps > 32 << 10;
  Dim most_terms = is_long || (blocking.packs_b() && p.taps == 1) ? 1024 : 2304;
  if (a_is_scattered) most_terms = 512;
  // Few rows have few sums to keep, so B can be read in long rows.
  if (p.joiner() && p.b.stride == 1 && p.taps == 1)
    most_terms = std::clamp<Dim>(8 * p.rows, 16, most_terms);
  if (is_streamed) most_terms = p.rows == 1 ? 2 * table.lanes : 128;
  // One tile reads each panel, and a small B is near enough to be read in any order.
  if (is_streamed && p.rows <= 6 && p.cols * p.depth * p.taps <= 1 << 20) most_terms = 512;
  cut_sums(p, most_terms, blocking);

  const Dim width = p.b.panel ? p.b.panel : p.tile().max_cols;
  const Dim cols =
      std::min<Dim>(kBlockVectors * table.lanes / blocking.terms(), is_streamed ? 4096 : 1024);
  blocking.block_cols = std::max<Dim>(cols / width, 1) * width;
  // Short sums go in taller strips, or setting a strip up would take as long as computing it. Many
  // panels share that cost, and a tall strip of them would be written in too many streams.
  const Dim panels = ceil_div(std::clamp<Dim>(p.cols, 1, blocking.block_cols), 2 * width);
  blocking.strip_rows =
      kStripUnit * std::clamp<Dim>(std::min<Dim>(256 / blocking.terms(), 5) / panels, 1, 5);
  // With only a few terms C is the main stream, and the hardware follows few of its rows at once.
  if (blocking.terms() <= 6 && panels > 1 && p.c_col_stride == 1 && !p.words)
    blocking.strip_rows = width > 3 * table.lanes ? 6 : 8;
  blocking.dotted_cols = choose_dotted_cols(p, blocking);
  if (blocking.dotted_cols) blocking.supply = Supply::kPacked;

  const double vectors = ceil_div(p.cols - blocking.dotted_cols, table.lanes);
  const Dim group_vectors = ceil_div(cols_of_group(p), table.lanes);
  const double paired = paired_step_cycles(p, blocking);
  blocking.paired = !blocking.dotted_cols && paired < step_cycles(group_vectors);
  blocking.order = choose_order(p, blocking, std::min(group_vectors, ceil_div(width, table.lanes)));
  if (blocking.order == Order::kLines) blocking.strip_rows = 5 * kStripUnit;
  // A step of the tile takes at least an FMA's latency.
  double step = std::max(blocking.paired ? paired * vectors / group_vectors : step_cycles(vectors),
                         4. / p.rows);
  if (a_is_scattered && !blocking.packs_a) step *= p.a.stride == 1 ? 1.05 : 1.3;
  if (blocking.dotted_cols) step += kFetch / table.lanes;
  const double all_vectors = p.batch_count() * vectors;
  blocking.compute_cycles = live_rows(p) * p.depth * step + all_vectors * p.rows * store_cycles(p);
  blocking.a_cycles = fetch_a_cycles(p) * (blocking.packs_a ? 2 : 1);
  blocking.b_cycles =
      all_vectors * p.depth * p.taps * (1 + (blocking.packs_b() ? pack_cycles(p) : 0));
  return blocking;
}

Blocking block_for_dots(const Product& p) {
  Blocking blocking{.dots = true,
                    .supply = p.b.depth_stride == 1 ? Supply::kInPlace : Supply::kPacked,
                    .order = p.row_pixels ? Order::kRegions : Order::kMatrix,
                    .strip_rows = kStripUnit};
  cut_sums(p, 8192, blocking);
  blocking.block_cols = std::clamp<Dim>(round_up((64 << 10) / blocking.terms(), 4), 4, 1024);

  // Loads from L2 do not keep up with the FMAs, and sums are reduced four columns at a time.
  const double steps = ceil_div(p.depth, kernels().lanes), batches = p.batch_count();
  blocking.compute_cycles = live_rows(p) * steps * std::max(1.4 * kMultiplyAdd * p.cols, 1.) +
                            batches * p.rows * ceil_div(p.cols, 4) * (5 + store_cycles(p));
  blocking.a_cycles = fetch_a_cycles(p);
  blocking.b_cycles = batches * p.cols * p.taps * steps *
                      (1 + (blocking.packs_b() ? move_cycles(p.b.depth_stride, p.b.stride) : 0));
  return blocking;
}

}  // namespace

Blocking choose_blocking(const Product& p) {
  const Blocking outer = block_for_outer(p);
  if (p.a.depth_stride != 1 || p.b.panel || p.col_pixels || p.depth_pixels || p.joiner() ||
      p.depth == 0 || p.a_blocks.size)
    return outer;
  const Blocking dots = block_for_dots(p);
  return dots.cycles() < outer.cycles() ? dots : outer;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
