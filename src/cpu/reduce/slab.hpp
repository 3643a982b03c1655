// Runs passes over the tiles of a slab, on as many threads as pay.
#pragma once

#include <utility>

#include "cpu/kernels/table.hpp"
#include "cpu/reduce/tiling.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce {

/// One thread's window on the operands. It gathers and scatters those that are not contiguous,
/// and converts those of other types.
class Tile {
 public:
  Tile(const Tiling&, const Buffers&, bool streams);
  ~Tile();

  /// Where this tile starts in an operand.
  Dim offset(Role role) const {
    return tiling_.kept.offset(kept, role) + tiling_.reduced.offset(reduced, role);
  }
  template <class T = Real>
  T* origin(Role role) const {
    return buffers_.at<T>(tiling_.slots[role]) + offset(role);
  }
  /// The same, as the kernels take `kX`, `kY` or `kOut`.
  Real* data(Role role) const {
    return tiling_.in_bf16 ? reinterpret_cast<Real*>(origin<uint16_t>(role)) : origin(role);
  }
  Place place(Role role) const {
    return {offset(role), tiling_.rows().inner.strides[role], tiling_.cols().inner.strides[role]};
  }
  Grid<Real> grid(Role role) const {
    return place(role).in(buffers_.at<Real>(tiling_.slots[role]));
  }

  /// Points the block's `x` or `y` at this tile of `kX` or `kY`.
  void read(Role);
  /// Points the block at this tile of `kMask`, if there is one.
  void find_mask() {
    if (!tiling_.has(kMask)) return;
    block.mask.data = origin<uint8_t>(kMask);
    block.mask.row_stride = tiling_.rows().inner.strides[kMask];
  }

  /// Points the block's `out` at the tile's own memory.
  void hold_results();
  /// Points the block's `out` at where `commit` expects results.
  void aim();
  /// Takes the block's `out` through the epilogue to `kOut`.
  void commit();
  /// Zeroes the lanes that a blocked operand has beyond its last channel.
  void clear_padding(Role) const;
  void write(BlockKernel);
  /// Whether `aim` points at `kOut` itself.
  bool writes_directly() const {
    return !tiling_.epilogue && !tiling_.converters[kOut] &&
           tiling_.cols().inner.strides[kOut] == 1;
  }
  /// Points the block's `x` at its `out`.
  void take_results() {
    block.x.data = block.out.data;
    block.x.row_stride = block.out.row_stride;
  }

  /// Room for two lines with a value for each reduced index.
  Real* lines() const { return lines_; }

  Block block;
  Side::Span kept, reduced;

 private:
  friend class Slab;

  void move_to(Dim step) {
    if (step == step_) return;
    step_ = step;
    tiling_.reduced.find(step, reduced);
    (tiling_.form == Form::kAlong ? block.cols : block.rows) = reduced.count;
    gathered_[kX] = gathered_[kY] = false;
  }
  void start_slab() {
    (tiling_.form == Form::kAlong ? block.rows : block.cols) = kept.count;
    step_ = -1;
  }

  const Tiling& tiling_;
  const Buffers& buffers_;
  Arena arena_;
  Real* copies_[kOut + 1];
  Real* lines_;
  bool gathered_[kY + 1];
  bool streams_;
  Dim step_;
  Dim joined_ = 1;  ///< how many rows the block's lines are repeated for
};

/// Calls a function object that outlives it.
template <class... Arguments>
class Visitor {
 public:
  template <class F>
  Visitor(const F& function)
      : function_(&function), call_([](const void* f, Arguments... arguments) {
          (*static_cast<const F*>(f))(arguments...);
        }) {}
  void operator()(Arguments... arguments) const { call_(function_, arguments...); }

 private:
  const void* function_;
  void (*call_)(const void*, Arguments...);
};

class Slab {
 public:
  /// How many lines of totals `take` can hand out.
  static constexpr int kLines = 24;

  /// Shares out the slabs among threads or, if they are too few, the tiles of each.
  static void for_each(const Tiling&, const Buffers&, Visitor<Slab&>);

  /// For the operands that vary only with the kept indices.
  Real* origin(Role role) const {
    const Tiling& tiling = tile_.tiling_;
    return tile_.buffers_.at<Real>(tiling.slots[role]) + tiling.kept.offset(span(), role);
  }
  const Side::Span& span() const { return tile_.kept; }
  Dim index() const { return index_; }
  Dim count() const { return span().count; }
  /// The length of a line: a value for each kept index, in whole vectors.
  Dim pitch() const { return pitch_; }
  /// Memory for consecutive lines, until the slab ends.
  Real* take(int lines = 1) { return std::exchange(free_, free_ + lines * pitch_); }

  /// The lines and parameters that are set here reach every tile.
  Block& block() { return tile_.block; }

  /// Has `visit(tile, totals)` write `lines` lines for each tile, and merges them in pairs.
  template <class Visit>
  Real* fold(int lines, MergeKernel merge, const Visit& visit) {
    Real* totals = take(lines);
    if (tile_.tiling_.reduced.spans > 1) {
      fold_tiles(totals, lines * pitch_, merge, visit);
    } else {
      tile_.move_to(0);
      visit(tile_, totals);
    }
    return totals;
  }
  /// The same, with one kernel that reads `kX`.
  Real* fold(FoldKernel kernel, MergeKernel merge) {
    return fold(1, merge, [&](Tile& tile, Real* totals) {
      tile.read(kX);
      kernel(tile.block, totals);
    });
  }

  void for_each_tile(Visitor<Tile&>);

 private:
  Slab(const Tiling&, const Buffers&, int threads, bool streams);

  /// Repeats the block's lines, so that short rows can be mapped several at a time.
  void lengthen_lines();
  void fold_tiles(Real* totals, Dim size, MergeKernel, Visitor<Tile&, Real*>);
  /// Calls `visit(tile, part, steps)` on each of `parts` threads.
  void share(int parts, const auto& visit);

  Tile tile_;
  int threads_;
  Dim index_, pitch_;
  Real *lines_, *free_;
  Real* long_lines_ = nullptr;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce
