// A concat of dense tensors: each row of the destination is a run from every source. Threads share
// out the destination, and so fill it in order.
#include "cpu/chain.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Values in a tile of whole rows, which stays in L1, and in a piece of a longer row.
constexpr Dim kTile = 2048, kLongPiece = 16384;

class Concat final : public Plan {
 public:
  /// `runs` has each source's columns.
  Concat(const Layout& dst, std::vector<Range> runs)
      : copy_({.kind = dnnl_reorder,
               .arguments = {{DNNL_ARG_SRC, false, dst}, {DNNL_ARG_DST, true, dst}}}),
        runs_(std::move(runs)),
        cols_(runs_.back().end),
        rows_(dst.elements() / cols_),
        width_(round_up(even_piece(cols_, kLongPiece), kLineValues)),
        height_(ceil_div(kTile, cols_)),
        bytes_(2. * dst.elements() * bits_of(dst.type) / 8) {
    name = "map";
  }

  void run(const Buffers& buffers) const override {
    const Dim across = ceil_div(cols_, width_), tiles = across * ceil_div(rows_, height_);
    const int threads = threads_for(bytes_ / sizeof(Real) / kernels().lanes);
    const Traffic traffic(bytes_, threads, false);
    parallel_for(threads, [&](int thread) {
      const Range share = Range{0, tiles}.piece(thread, threads);
      for (Dim tile = share.begin; tile < share.end; ++tile)
        fill(buffers, tile / across * height_, Range{0, width_} + tile % across * width_, traffic);
      if (traffic.streams) kernels().map.flush_streams();
    });
  }

 private:
  void fill(const Buffers& buffers, Dim row, Range cols, Traffic traffic) const {
    Buffers pair;
    pair.arguments[1] = buffers.arguments[runs_.size()];
    for (Slot slot = 0; slot < std::ssize(runs_); ++slot) {
      const Range run = runs_[slot], part = run & cols;
      if (part.empty()) continue;
      const Place places[]{{row * run.size() + part.begin - run.begin, run.size(), 1},
                           {row * cols_ + part.begin, cols_, 1}};
      pair.arguments[0] = buffers.arguments[slot];
      copy_.run(pair, places, std::min(height_, rows_ - row), part.size(), traffic);
    }
  }

  Chain copy_;
  std::vector<Range> runs_;
  Dim cols_, rows_, width_, height_;
  double bytes_;
};

/// Whether `layout` has no gaps and no padding, and has its axes in this order.
bool is_dense(const Layout& layout, const SmallVector<int>& order) {
  Dim stride = 1;
  for (int i = 0; i < layout.blocks; ++i) stride *= layout.block_sizes[i];
  for (int i = order.size() - 1; i >= 0; --i) {
    const Dim steps = layout.dims[order[i]] / layout.block_of(order[i]);
    if (steps > 1 && layout.strides[order[i]] != stride) return false;
    stride *= steps;
  }
  return layout.padded_elements() == layout.elements();
}

bool have_same_blocks(const Layout& a, const Layout& b) {
  const auto same = [&](Dims Layout::* list) {
    return std::equal((a.*list).begin(), (a.*list).begin() + a.blocks, (b.*list).begin());
  };
  return a.blocks == b.blocks && same(&Layout::block_sizes) && same(&Layout::block_axes);
}

}  // namespace

Planned plan_concat(const Operation& op) {
  if (!op.attributes.scales.empty() || std::ssize(op.arguments) > kMaxArguments)
    return decline("there are scales, or many sources");
  const Layout& dst = op.layout(DNNL_ARG_DST);
  if (bits_of(dst.type) < 8) return decline("elements share bytes");
  const SmallVector<int> order = dst.order();
  Dim rows = 1;
  for (int i = 0; order[i] != op.axis; ++i) rows *= dst.dims[order[i]] / dst.block_of(order[i]);
  std::vector<Range> runs;
  Dim cols = 0;
  for (const auto& [id, written, layout, was_any] : op.arguments) {
    if (layout.type != dst.type || !have_same_blocks(layout, dst) || !is_dense(layout, order))
      return decline("the tensors are not dense and alike");
    if (!written && rows > 0) runs.push_back({cols, cols += layout.elements() / rows});
  }
  // The general rewrite transposes rows that would leave vectors mostly empty.
  if (cols < 4 * std::ssize(runs) || runs.empty()) return decline("the runs are short");
  return {std::make_unique<Concat>(dst, std::move(runs))};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
