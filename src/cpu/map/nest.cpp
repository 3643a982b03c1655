#include "cpu/map/nest.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Elements in a tile: enough to hide the cost of a call, and few enough to share among threads.
constexpr Dim kLeastTile = 4096, kMostTile = 16384, kEnoughTiles = 32;
/// Elements in the smallest tile that is worth keeping loops in their natural order for.
constexpr Dim kFairTile = 256;
/// Sides are cut to whole cache lines.
constexpr Dim kSideMultiple = 16;

/// A loop over a box, or over tiles: `size` steps of `scale` times one of the box's sides.
struct Level {
  Dim size;
  const Box::Side* side;
  Dim scale = 1;
  Dim order = 0;  ///< the smaller, the further inside
};
using Levels = SmallVector<Level, Box::kMaxSides + 2>;

class Shape {
 public:
  Shape(const Box& box, std::span<const Argument> arguments, Slot written)
      : box_(box), arguments_(arguments) {
    for (const Box::Side& side : box.sides)
      loops.push_back({side.size, &side, 1, box.stride(arguments[written], side)});
    sort();
    merge();
  }

  Dim stride(const Level& loop, Slot slot) const {
    return loop.side ? loop.scale * box_.stride(arguments_[slot], *loop.side) : 0;
  }

  void sort() { std::ranges::sort(loops, {}, &Level::order); }

  /// Removes a loop and returns it; one of a single step if there is none.
  Level take(int index) {
    if (index >= loops.size()) return {1, nullptr};
    const Level taken = loops[index];
    std::copy(loops.begin() + index + 1, loops.end(), loops.begin() + index);
    loops.pop_back();
    return taken;
  }

  /// The loop along which an argument is contiguous that `cols` would stride through, or -1.
  int transposed_loop(const Level& cols) const {
    for (Slot slot = 0; slot < std::ssize(arguments_); ++slot) {
      if (stride(cols, slot) <= 1) continue;
      for (int i = 0; i < loops.size(); ++i)
        if (stride(loops[i], slot) == 1) return i;
    }
    return -1;
  }

  /// The innermost loop that makes a fair tile with `cols`, or else the longest.
  int row_loop(const Level& cols) const {
    int longest = 0;
    for (int i = 0; i < loops.size(); ++i) {
      if (loops[i].size * cols.size >= kFairTile) return i;
      if (loops[i].size > loops[longest].size) longest = i;
    }
    return longest;
  }

  Levels loops;

 private:
  bool continues(const Level& inner, const Level& outer) const {
    for (Slot slot = 0; slot < std::ssize(arguments_); ++slot)
      if (stride(outer, slot) != inner.size * stride(inner, slot)) return false;
    return true;
  }

  void merge() {
    for (int i = 1; i < loops.size();) {
      if (continues(loops[i - 1], loops[i])) {
        loops[i - 1].size *= take(i).size;
      } else {
        ++i;
      }
    }
  }

  const Box& box_;
  std::span<const Argument> arguments_;
};

/// The side of the tiles that cut `size` evenly, about `limit` at most.
Dim tile_side(Dim size, Dim limit, Dim multiple) {
  if (size <= limit) return size;
  const Dim side = even_piece(size, limit);
  return side < kSideMultiple ? side : std::min(round_up(side, multiple), size);
}

/// Each column of a transposed tile is a stream for the prefetcher, which follows only so many. But
/// long rows, written in short runs, would crowd into few sets of the cache. Short ones are best
/// written whole, unless the columns lie whole pages apart and so crowd the same way.
Dim transposed_width(Dim rows, Dim cols, Dim col_stride, Dim tile) {
  constexpr Dim kStreams = 32, kRun = 256, kPage = 4096 / sizeof(Real);
  return std::max(cols <= 4 * kStreams && col_stride % kPage == 0 ? kStreams : kRun, tile / rows);
}

}  // namespace

Nest::Nest(const Box& box, std::span<const Argument> arguments, Slot written)
    : tensors_(arguments.size()) {
  Dim elements = 1;
  for (const Box::Side& side : box.sides) elements *= side.size;
  Shape shape(box, arguments, written);
  const Level cols = shape.take(0);
  const int transposed = shape.transposed_loop(cols);
  const bool transposes = transposes_ = transposed >= 0;
  const Level rows = shape.take(transposes ? transposed : shape.row_loop(cols));

  const Dim lanes = kernels().lanes;
  vectors_ = transposes ? elements / lanes : elements / cols.size * ceil_div(cols.size, lanes);
  cycles_per_vector_ = transposes ? 4 : 2;

  // Short rows may lie far apart, so that a tile of them spans much more memory than it holds.
  const Dim most = transposes || cols.size > kSideMultiple ? kMostTile : kLeastTile;
  const Dim tile = std::clamp(elements / kEnoughTiles, kLeastTile, most);
  const bool is_narrow = bits_of(arguments[written].layout.type) <= 16;
  const Dim multiple = is_narrow ? 2 * kSideMultiple : kSideMultiple;
  cols_.whole = tile_side(
      cols.size,
      transposes ? transposed_width(rows.size, cols.size, shape.stride(cols, 0), tile) : tile,
      multiple);
  // A short row may take a line all the same, such as the last channels of a blocked tensor.
  const Dim footprint = std::max(cols_.whole, std::min(shape.stride(rows, written), kSideMultiple));
  rows_.whole = tile_side(rows.size, ceil_div(tile, footprint), multiple);
  if (cols_.whole < cols.size)
    shape.loops.push_back({ceil_div(cols.size, cols_.whole), cols.side, cols_.whole});
  if (rows_.whole < rows.size)
    shape.loops.push_back({ceil_div(rows.size, rows_.whole), rows.side, rows_.whole});
  for (Level& loop : shape.loops) loop.order = shape.stride(loop, written);
  shape.sort();

  loops_ = shape.loops.size();
  table_.reserve((kLoops + loops_) * (tensors_ + 1));
  const auto add_row = [&](Dim count, const auto& value) {
    table_.push_back(count);
    for (Slot slot = 0; slot < tensors_; ++slot) table_.push_back(value(slot));
  };
  add_row(1, [&](Slot slot) { return box.offset(arguments[slot]); });
  add_row(rows.size, [&](Slot slot) { return shape.stride(rows, slot); });
  add_row(cols.size, [&](Slot slot) { return cols.side ? shape.stride(cols, slot) : 1; });
  for (int i = 0; i < loops_; ++i) {
    const Level& loop = shape.loops[i];
    add_row(loop.size, [&](Slot slot) { return shape.stride(loop, slot); });
    tiles_ *= loop.size;
    const auto moves = [&](Edge& edge, const Level& along) {
      if (loop.side == along.side)
        edge = {edge.whole, along.size - (loop.size - 1) * edge.whole, i, loop.size - 1};
    };
    moves(rows_, rows);
    moves(cols_, cols);
  }
  joins_ = !transposes && (cols_.loop == 0 || rows_.loop == 0);
}

void Nest::start(Dim tile, Dim* position, Place* places) const {
  for (int tensor = 0; tensor < tensors_; ++tensor) {
    places[tensor] = {row(kOffsets)[1 + tensor], row(kRowStrides)[1 + tensor],
                      row(kColStrides)[1 + tensor]};
  }
  for (int i = 0; i < loops_; ++i) {
    position[i] = 0;
    if (tile == 0) continue;
    const Dim* loop = row(kLoops + i);
    position[i] = tile % loop[0];
    tile /= loop[0];
    for (int tensor = 0; tensor < tensors_; ++tensor)
      places[tensor].offset += position[i] * loop[1 + tensor];
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
