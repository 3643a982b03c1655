// Brings B to the tile a block at a time: in place, or packed into the arena.
#pragma once

#include <optional>
#include <tuple>

#include "cpu/threads.hpp"
#include "cpu/tile/blocking.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Some terms of each sum.
struct Chunk {
  Range taps, depth;
};

/// With few channels, a run of taps that follow one another in both operands becomes one deeper
/// tap. Any other run that is longer than the depth changes places with it, unless the tile
/// `keeps_steps`. `taps` are the tile's.
void fuse_taps(Tile&, TileTap* taps, bool keeps_steps);

/// One thread's supply, for its share of the columns.
class PanelSupply {
 public:
  PanelSupply(const Product&, const Blocking&, Range cols, Arena&);

  /// The block of columns that starts at `col`. The last one includes the dotted columns.
  Range block_at(Dim col) const {
    return {col, col + block_cols_ < lane_cols_.end ? col + block_cols_ : cols_.end};
  }
  Dim widest_block() const { return block_cols_ + blocking_.dotted_cols; }

  /// Makes a chunk of a block ready. Its batch starts at `start` in the tensor.
  void fetch(const Real* tensor, Dim start, Chunk, Range block);
  /// In the block that is ready, the distances between taps, and the tile's `b_step`.
  Dim tap_step() const { return panel_.row_stride; }
  Dim step() const { return panel_.col_stride; }

  /// Runs `tile` on each panel of that block; its `c` and bias are those of the first column. If
  /// `look_ahead`, it fetches the next block meanwhile, instead of what `tile.ahead` names. Its `a`
  /// moves by `a_panel_stride` for each panel.
  void multiply(Tile& tile, bool look_ahead, Dim a_panel_stride = 0) const;

 private:
  void pack(const Real* b, Chunk);
  Grid<const Real> pack_one(const Real* b, Chunk, Range cols, Dim width, Real* to) const;
  Grid<const Real> pack_windows(const Real* b, Chunk, Range cols, Dim width, Real* to) const;
  void join(const Real* tensor, Dim start, Chunk);
  /// The column, tap and depth at which the next block starts, if this batch has one.
  std::optional<std::array<Dim, 3>> next_block(Chunk) const;
  void find_next_block(const Real* b, Chunk);
  void multiply_copy(Tile) const;

  const Product& p_;
  const Blocking& blocking_;
  const TileKernels& kernel_;
  void (*const form_)(const Tile&) = blocking_.dots     ? kernel_.dots
                                     : blocking_.paired ? kernel_.paired
                                                        : kernel_.outer;
  const Range cols_, lane_cols_;  ///< all of the thread's, and all but the dotted ones
  Dim width_, block_cols_;
  Real* packed_ = nullptr;
  /// For the last panel, where the tile cannot read it as it reads the others.
  Real* last_panel_ = nullptr;

  Range block_;
  Grid<const Real> panel_;  ///< the first one, by (tap, k); for dots, by (tap, column)
  Dim panel_stride_;
  Prefetch ahead_;
  Dim ahead_panel_stride_;
  std::tuple<Dim, Dim, Dim, Dim> packed_from_{-1, 0, 0, 0};
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
