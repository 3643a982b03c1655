// How a product is cut for the caches and among threads, and what that is expected to cost.
#pragma once

#include "cpu/tile/product.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

constexpr double kMultiplyAdd = 0.5;  ///< cycles per vector

/// The cycles that one term takes for a row. The tile waits for loads if B is one vector.
constexpr double step_cycles(Dim vectors) {
  return vectors * kMultiplyAdd * (vectors == 1 ? 1.35 : 1);
}

/// How B reaches the tile.
enum class Supply {
  kInPlace,
  kStreamed,     ///< in place although it is wide, a few of its rows at a time
  kPacked,       ///< in panels
  kPackedLines,  ///< pixels of few channels, a block at a time, for fewer and longer copies
};

/// The order in which rows reach the tile.
enum class Order {
  kMatrix,
  kRegions,  ///< pixels that keep the same taps go together, from a table
  kLines,    ///< the same, but a long line goes alone and needs no table: for short sums
  kTaps,  ///< each tap meets all the pixels that keep it: for small images, whose regions are tiny
};

/// Fixed by the shape alone, since it decides the order of each sum.
struct Blocking {
  bool dots, paired;  ///< which form of the tile, if not `outer`
  bool packs_a;
  Supply supply;
  Order order;
  Dim dotted_cols;  ///< the last columns, if they are too few for a vector and go by dot products
  Dim tap_chunk, depth_chunk, chunks;  ///< a sum goes a chunk at a time
  Dim strip_rows;                      ///< rows that stay in L1 while they meet a block of B
  Dim block_cols;                      ///< columns whose chunk stays in L2

  /// Estimates for one core: all the arithmetic, and fetching A once and each batch's B once.
  double compute_cycles, a_cycles, b_cycles;

  bool packs_b() const { return supply >= Supply::kPacked; }
  bool sweeps_regions() const { return order == Order::kRegions || order == Order::kLines; }
  /// Whether all the sums of a block are begun before any is ended.
  bool revisits() const { return chunks > 1 || order == Order::kTaps; }
  Dim terms() const { return tap_chunk * depth_chunk; }
  double cycles() const { return compute_cycles + a_cycles + b_cycles; }
};

/// With the faster form of the tile.
Blocking choose_blocking(const Product&);

/// Threads form a grid over the rows and the columns.
struct Split {
  Dim row_parts = 1, col_parts = 1;

  int parts() const { return static_cast<int>(row_parts * col_parts); }
};

/// The grid of at most `threads` whose slowest thread has the least `cycles(Split)`.
Split best_split(Dim threads, Dim rows, Dim cols, const auto& cycles) {
  Split best{std::min(threads, rows), 1};
  for (Dim col_parts = 2; col_parts <= std::min(threads, cols); ++col_parts) {
    const Split split{std::min(threads / col_parts, rows), col_parts};
    if (cycles(split) < cycles(best)) best = split;
  }
  return best;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
