#include "cpu/reduce/slab.hpp"

#include <bit>
#include <utility>

#include "cpu/codes.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce {
namespace {

constexpr size_t kPrivateBytes = 8192;

/// Merges the totals of consecutive tiles as the leaves of one fixed binary tree. A tree that
/// starts anywhere merges what it can, and another may take up its nodes, with the same result.
class Tree {
 public:
  /// The most nodes that are ever held for this many leaves.
  static int depth(Dim leaves) { return 2 * std::bit_width(static_cast<size_t>(leaves)) + 2; }

  Tree(Arena& arena, Dim leaves, Dim size, MergeKernel merge)
      : nodes_(arena.take<Node>(depth(leaves))),
        memory_(arena.take<Real>(depth(leaves) * size)),
        size_(size),
        merge_(merge) {}

  /// Where the next leaf's totals go.
  Real* top() const { return memory_ + count_ * size_; }
  void push_leaf(Dim index, Dim terms) { push({top(), index, 1, terms}); }
  void take_up(const Tree& next) {
    std::for_each_n(next.nodes_, next.count_, [&](const Node& node) { push(node); });
  }
  const Real* root() {
    while (count_ > 1) merge_top();
    return nodes_[0].totals;
  }

 private:
  struct Node {
    Real* totals;
    Dim first, leaves, terms;
  };

  void push(const Node& node) {
    nodes_[count_++] = node;
    while (count_ > 1 && nodes_[count_ - 2].leaves == nodes_[count_ - 1].leaves &&
           nodes_[count_ - 1].first & nodes_[count_ - 1].leaves)
      merge_top();
  }
  void merge_top() {
    const Node& right = nodes_[--count_];
    Node& left = nodes_[count_ - 1];
    merge_(left.totals, right.totals, size_, left.terms, right.terms);
    left.leaves += right.leaves;
    left.terms += right.terms;
  }

  Node* nodes_;
  Real* memory_;
  Dim size_;
  MergeKernel merge_;
  int count_ = 0;
};

bool is_in_place(const Tiling& tiling, const Buffers& buffers) {
  return std::ranges::any_of(std::array{kX, kY}, [&](Role role) {
    return tiling.has(role) &&
           buffers.arguments[tiling.slots[role]] == buffers.arguments[tiling.slots[kOut]];
  });
}

}  // namespace

Tile::Tile(const Tiling& tiling, const Buffers& buffers, bool streams)
    : tiling_(tiling), buffers_(buffers), streams_(streams) {
  for (Real*& copy : copies_) copy = arena_.take<Real>(tiling.rows().extent * tiling.pitch);
  lines_ = arena_.take<Real>(2 * (tiling.reduced.extent + tiling.lanes));
  block.x_ahead = tiling.x_ahead;
  // Rows are joined in whichever of these a plan sets.
  block.y.data = block.center = block.factor = block.offset = block.slope = nullptr;
  block.mask.data = nullptr;
}

Tile::~Tile() {
  if (streams_) kernels().map.flush_streams();
}

void Tile::read(Role role) {
  Grid<const Real>& operand = role == kX ? block.x : block.y;
  if (const Converter* converter = tiling_.converters[role]) {
    if (!std::exchange(gathered_[role], true))
      converter->load(buffers_.arguments[tiling_.slots[role]], place(role), copies_[role],
                      block.rows, block.cols);
    operand.data = copies_[role];
    operand.row_stride = block.cols;
    return;
  }
  if (tiling_.cols().inner.strides[role] == 1 || block.cols == 1) {
    operand.data = data(role);
    operand.row_stride = tiling_.rows().inner.strides[role];
    return;
  }
  if (!std::exchange(gathered_[role], true) && reduced.count > 0)
    kernels().map.copy(grid(role), {copies_[role], tiling_.pitch}, block.rows, block.cols);
  operand.data = copies_[role];
  operand.row_stride = tiling_.pitch;
}

void Tile::hold_results() {
  block.out.data = copies_[kOut];
  block.out.row_stride = tiling_.converters[kOut] ? block.cols : tiling_.pitch;
  block.out.col_stride = 1;
  block.streams = false;
}

void Tile::aim() {
  if (!writes_directly()) return hold_results();
  block.out.data = data(kOut);
  block.out.row_stride = tiling_.rows().inner.strides[kOut];
  block.out.col_stride = 1;
  block.streams = streams_ && reinterpret_cast<uintptr_t>(block.out.data) % kAlignment == 0 &&
                  block.out.row_stride * tiling_.element_bytes() % kAlignment == 0;
}

void Tile::clear_padding(Role role) const {
  const Side::Axis &channels = tiling_.kept.inner, &pixels = tiling_.reduced.inner;
  if (!tiling_.is_padded[role] || kept.count == channels.size) return;
  const Converter* converter = tiling_.in_bf16 ? kernels().map.converter(dnnl_bf16)
                               : role == kOut  ? tiling_.converters[kOut]
                                               : nullptr;
  clear_block(converter, buffers_.arguments[tiling_.slots[role]],
              {offset(role) + kept.count, pixels.strides[role], 1}, reduced.count,
              channels.size - kept.count);
}

void Tile::write(BlockKernel kernel) {
  aim();
  const Dim rows = block.rows, cols = block.cols;
  const auto is_dense = [&](const auto& grid) { return !grid.data || grid.row_stride == cols; };
  if (joined_ == 1 || rows < joined_ || !is_dense(block.x) || !is_dense(block.y) ||
      !is_dense(block.out) || !is_dense(block.mask)) {
    kernel(block);
    return commit();
  }
  const auto for_each_grid = [&](const auto& visit) {
    const Dim bytes = tiling_.element_bytes();
    visit(block.x, bytes);
    visit(block.y, bytes);
    visit(block.out, bytes);
    visit(block.mask, 1);
  };
  const auto move = [&](Dim elements) {
    for_each_grid([&]<class T>(Grid<T>& grid, Dim bytes) {
      using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
      if (grid.data)
        grid.data = reinterpret_cast<T*>(reinterpret_cast<Byte*>(grid.data) + elements * bytes);
    });
  };
  const auto reshape = [&](Dim height, Dim width) {
    for_each_grid([&](auto& grid, Dim) { grid.row_stride = width; });
    block.rows = height;
    block.cols = width;
  };
  const Dim rest = rows & (joined_ - 1);
  reshape(rows >> std::countr_zero(size_t(joined_)), joined_ * cols);
  kernel(block);
  if (rest > 0) {
    move((rows - rest) * cols);
    reshape(1, rest * cols);
    kernel(block);
    move((rest - rows) * cols);
  }
  reshape(rows, cols);
  commit();
}

void Tile::commit() {
  clear_padding(kOut);
  if (writes_directly()) return;
  if (!tiling_.epilogue) {
    const Converter* converter = tiling_.converters[kOut];
    if (!converter) return kernels().map.copy(block.out, grid(kOut), block.rows, block.cols);
    return converter->store(block.out.data, buffers_.arguments[tiling_.slots[kOut]], place(kOut),
                            block.rows, block.cols);
  }
  const bool along = tiling_.form == Form::kAlong;
  tiling_.epilogue->run(buffers_, block.out, {(along ? kept : reduced).first, block.rows},
                        {(along ? reduced : kept).first, block.cols});
}

Slab::Slab(const Tiling& tiling, const Buffers& buffers, int threads, bool streams)
    : tile_(tiling, buffers, streams),
      threads_(threads),
      lines_(tile_.arena_.take<Real>(kLines * (tiling.kept.extent + tiling.lanes))) {}

void Slab::for_each(const Tiling& tiling, const Buffers& buffers, Visitor<Slab&> visit) {
  const Dim slabs = tiling.kept.spans, runs = tiling.runs;

  const int threads = threads_for(tiling.cycles);
  const bool streams =
      outgrows_caches(tiling.bytes, threads) && tiling.has(kOut) && !is_in_place(tiling, buffers);
  int outer = std::min<Dim>(threads, runs), inner = 1;
  if (threads > 1) {
    const int sharers =
        std::min<Dim>(threads_for(tiling.cycles / slabs / tiling.passes), tiling.reduced.spans);
    // Threads that write short pieces of the same rows prefetch each other's lines.
    const bool interleaves = tiling.form == Form::kAcross && tiling.has(kOut) &&
                             tiling.kept.inner.size * sizeof(Real) < outer * kPrivateBytes &&
                             tiling.kept.outer.empty();
    if ((interleaves ? 0.8 : 1.1) * runs / sharers < ceil_div(runs, outer)) {
      outer = 1;
      inner = sharers;
    }
  }
  parallel_for(outer, [&](int part) {
    Slab slab(tiling, buffers, inner, streams);
    const Range share = Range{0, runs}.piece(part, outer);
    const Dim end = std::min(share.end * tiling.run, slabs);
    for (Dim index = share.begin * tiling.run; index < end; ++index) {
      slab.index_ = index;
      tiling.kept.find(index, slab.tile_.kept);
      slab.tile_.start_slab();
      slab.pitch_ = (slab.count() + tiling.lanes - 1) & -tiling.lanes;
      slab.free_ = slab.lines_;
      visit(slab);
    }
  });
}

void Slab::share(int parts, const auto& visit) {
  const Range steps{0, tile_.tiling_.reduced.spans};
  if (parts == 1) return visit(tile_, 0, steps);
  parallel_for(parts, [&](int part) {
    Tile tile(tile_.tiling_, tile_.buffers_, tile_.streams_);
    tile.block = tile_.block;
    tile.kept = tile_.kept;
    tile.joined_ = tile_.joined_;
    tile.start_slab();
    visit(tile, part, steps.piece(part, parts));
  });
}

void Slab::lengthen_lines() {
  const Tiling& tiling = tile_.tiling_;
  const Dim strip = 4 * tiling.lanes, width = count();
  Dim factor = std::min(tiling.lanes, strip / std::clamp<Dim>(width & -width, 1, strip));
  tile_.joined_ = 1;
  if (factor == 1 || tiling.reduced.extent < (tiling.in_bf16 ? 4 : 16) * factor) return;
  while (factor < tiling.lanes && factor * width < 4 * strip &&
         tiling.reduced.extent >= 32 * factor)
    factor *= 2;
  const Dim pitch = tiling.lanes * tiling.kept.extent;
  if (!long_lines_) long_lines_ = tile_.arena_.take<Real>(4 * pitch);
  Block& block = tile_.block;
  Real* next = long_lines_;
  for (const Real** line : {&block.center, &block.factor, &block.offset, &block.slope}) {
    if (!*line) continue;
    kernels().map.copy({*line, 0}, {next, width}, factor, width);
    *line = std::exchange(next, next + pitch);
  }
  tile_.joined_ = factor;
}

void Slab::for_each_tile(Visitor<Tile&> visit) {
  if (tile_.tiling_.joins_rows) lengthen_lines();
  share(threads_, [&](Tile& tile, int, Range steps) {
    for (Dim step = steps.begin; step < steps.end; ++step) {
      tile.move_to(step);
      visit(tile);
    }
  });
}

void Slab::fold_tiles(Real* totals, Dim size, MergeKernel merge, Visitor<Tile&, Real*> visit) {
  const Dim leaves = tile_.tiling_.reduced.spans;
  int parts = threads_;
  while (parts > 1 && parts * Tree::depth(leaves) * size * sizeof(Real) > Arena::kBytes / 4)
    parts /= 2;
  struct alignas(kAlignment) Part {
    Tree tree;
  };
  Arena arena;
  Part* trees = arena.take<Part>(parts);
  for (int part = 0; part < parts; ++part) new (trees + part) Part{{arena, leaves, size, merge}};

  share(parts, [&](Tile& tile, int part, Range steps) {
    Tree& tree = trees[part].tree;
    for (Dim step = steps.begin; step < steps.end; ++step) {
      tile.move_to(step);
      visit(tile, tree.top());
      tree.push_leaf(step, tile.reduced.count);
    }
  });
  for (int part = 1; part < parts; ++part) trees[0].tree.take_up(trees[part].tree);
  std::copy_n(trees[0].tree.root(), size, totals);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce
