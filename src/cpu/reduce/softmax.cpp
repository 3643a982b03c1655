// Softmax and log-softmax, forward and backward.
#include "cpu/planners.hpp"
#include "cpu/reduce/slab.hpp"
#include "ops/attention.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace reduce {
namespace {

/// A tensor whose `axis` is whole blocks, as images of lanes by blocks. Nothing for any other.
std::optional<Layout> lanes_by_blocks(const Layout& layout, int axis, Dim block) {
  if (layout.blocks != 1 || layout.block_of(axis) != block || layout.dims[axis] % block != 0)
    return {};
  Dim sizes[]{1, layout.dims[axis], 1};
  for (int i = 0; i < layout.ndims; ++i)
    if (i != axis) sizes[i < axis ? 0 : 2] *= layout.dims[i];
  const std::optional<Layout> seen = layout.reshaped(sizes);
  if (!seen || (sizes[2] > 1 && seen->strides[2] != block)) return {};
  return Layout::strided(std::array{sizes[0], sizes[2] * block, sizes[1] / block}, layout.type,
                         std::array{seen->strides[0], Dim{1}, seen->strides[1]});
}

/// Unless `block` is 0, the operation's tensors are lanes by blocks.
Tiling::Problem problem_of(const Operation& op, Dim block) {
  const auto operand = [&](int id) { return Operand(op, id); };
  const unsigned axis = 1u << op.axis;
  if (!op.is_backward())
    return {op.layout(DNNL_ARG_SRC),
            axis,
            {operand(DNNL_ARG_SRC), {}, operand(DNNL_ARG_DST)},
            3,
            12,
            block};
  return {op.layout(DNNL_ARG_DIFF_DST),
          axis,
          {operand(DNNL_ARG_DIFF_DST), operand(DNNL_ARG_DST), operand(DNNL_ARG_DIFF_SRC)},
          2,
          8,
          block};
}

class Softmax final : public Plan {
 public:
  explicit Softmax(const Operation& op, Dim block = 0)
      : tiling_(op, problem_of(op, block)),
        block_(block),
        is_log_(op.algorithm == dnnl_softmax_log),
        gives_zeros_(op.algorithm == ops::kSoftmaxInfAsZero),
        is_backward_(op.is_backward()) {}

  void run(const Buffers& buffers) const override {
    Slab::for_each(tiling_, buffers, [&](Slab& slab) {
      if (is_backward_) return backward(slab);
      Real* peaks = slab.fold(tiling_.folds->maximum, totals_.maximum);
      join_lanes(slab, pooling_.maximum, peaks);
      if (gives_zeros_) std::replace(peaks, peaks + slab.count(), -Finish::kInfinity, Real{0});
      slab.block().center = peaks;
      is_log_ ? subtract_log_of_sum(slab) : divide_by_sum(slab);
    });
  }

 private:
  /// Gives each lane of a block the total of them all.
  void join_lanes(Slab& slab, FoldKernel kernel, Real* totals) const {
    if (block_ == 0) return;
    Real* joined = slab.take();
    const Dim rows = slab.count() / block_;
    kernel({.x = {totals, block_}, .rows = rows, .cols = block_}, joined);
    kernels().map.copy({joined, 1, 0}, {totals, block_}, rows, block_);
  }

  void divide_by_sum(Slab& slab) const {
    // Exponentials wait in a slab's only tile, or else in the destination if they may.
    const bool is_alone = tiling_.reduced.spans == 1;
    const auto exponentiate = [&](Tile& tile, Real* sums) {
      tile.read(kX);
      is_alone || tiling_.in_bf16 ? tile.hold_results() : tile.aim();
      tiling_.folds->stored_exponentials(tile.block, sums);
    };
    Real* sums = slab.fold(1, totals_.add, exponentiate);
    join_lanes(slab, pooling_.sum, sums);
    if (gives_zeros_) std::replace(sums, sums + slab.count(), Real{0}, Real{1});
    totals_.invert(sums, slab.count());
    slab.block().factor = sums;
    slab.for_each_tile([&](Tile& tile) {
      if (!is_alone && (tiling_.in_bf16 || !tile.writes_directly())) {
        Arena arena;
        exponentiate(tile, arena.take<Real>(slab.pitch()));
      } else if (!is_alone) {
        tile.aim();
      }
      tile.take_results();
      tile.aim();
      tile.block.streams &= is_alone;
      tiling_.maps->rescale(tile.block);
      tile.commit();
    });
  }

  void subtract_log_of_sum(Slab& slab) const {
    Real* sums = slab.fold(tiling_.folds->exponentials, totals_.add);
    join_lanes(slab, pooling_.sum, sums);
    totals_.negated_log(sums, slab.count());
    slab.block().offset = sums;
    slab.for_each_tile([&](Tile& tile) {
      tile.read(kX);
      tile.write(tiling_.maps->translate);
    });
  }

  void backward(Slab& slab) const {
    Real* dots = slab.fold(1, totals_.add, [&](Tile& tile, Real* sums) {
      tile.read(kX);
      if (is_log_) return tiling_.folds->sum(tile.block, sums);
      tile.read(kY);
      tiling_.folds->dot(tile.block, sums);
    });
    join_lanes(slab, pooling_.sum, dots);
    slab.block().center = dots;
    slab.for_each_tile([&](Tile& tile) {
      tile.read(kX);
      tile.read(kY);
      tile.write(is_log_ ? tiling_.maps->log_softmax_gradient : tiling_.maps->softmax_gradient);
    });
  }

  const TotalKernels& totals_ = kernels().reduce.totals;
  const FoldKernels& pooling_ = kernels().reduce.folds[static_cast<int>(Form::kAlong)];
  Tiling tiling_;
  Dim block_;
  bool is_log_, gives_zeros_, is_backward_;
};

}  // namespace
}  // namespace reduce

Planned plan_softmax(Operation& op) {
  const Dim block = op.arguments[0].layout.block_of(op.axis);
  if (block == 1 || !Chain(op).empty()) return reduce::plan_tiled<reduce::Softmax>(op);
  Operation seen = op;
  seen.axis = 2;
  for (Argument& argument : seen.arguments) {
    const std::optional<Layout> layout = reduce::lanes_by_blocks(argument.layout, op.axis, block);
    if (!layout) return decline("a layout is not whole blocks of the axis");
    argument.layout = *layout;
  }
  return reduce::plan_tiled<reduce::Softmax>(seen, block);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
