// Softmax and log-softmax, forward and backward.
#include "cpu/planners.hpp"
#include "cpu/reduce/slab.hpp"
#include "ops/attention.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace reduce {
namespace {

Tiling::Problem problem_of(const Operation& op) {
  const auto operand = [&](int id) { return Operand(op, id); };
  const unsigned axis = 1u << op.axis;
  if (!op.is_backward())
    return {
        op.layout(DNNL_ARG_SRC), axis, {operand(DNNL_ARG_SRC), {}, operand(DNNL_ARG_DST)}, 3, 12};
  return {op.layout(DNNL_ARG_DIFF_DST),
          axis,
          {operand(DNNL_ARG_DIFF_DST), operand(DNNL_ARG_DST), operand(DNNL_ARG_DIFF_SRC)},
          2,
          8};
}

class Softmax final : public Plan {
 public:
  explicit Softmax(const Operation& op)
      : tiling_(op, problem_of(op)),
        is_log_(op.algorithm == dnnl_softmax_log),
        gives_zeros_(op.algorithm == ops::kSoftmaxInfAsZero),
        is_backward_(op.is_backward()) {}

  void run(const Buffers& buffers) const override {
    Slab::for_each(tiling_, buffers, [&](Slab& slab) {
      if (is_backward_) return backward(slab);
      Real* peaks = slab.fold(tiling_.folds->maximum, totals_.maximum);
      if (gives_zeros_) std::replace(peaks, peaks + slab.count(), -Finish::kInfinity, Real{0});
      slab.block().center = peaks;
      is_log_ ? subtract_log_of_sum(slab) : divide_by_sum(slab);
    });
  }

 private:
  void divide_by_sum(Slab& slab) const {
    // Exponentials wait in a slab's only tile, or else in the destination if they may.
    const bool is_alone = tiling_.reduced.spans == 1;
    const auto exponentiate = [&](Tile& tile, Real* sums) {
      tile.read(kX);
      is_alone || tiling_.in_bf16 ? tile.hold_results() : tile.aim();
      tiling_.folds->stored_exponentials(tile.block, sums);
    };
    Real* sums = slab.fold(1, totals_.add, exponentiate);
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
    totals_.negated_log(sums, slab.count());
    slab.block().offset = sums;
    slab.for_each_tile([&](Tile& tile) {
      tile.read(kX);
      tile.write(tiling_.maps->translate);
    });
  }

  void backward(Slab& slab) const {
    slab.block().center = slab.fold(1, totals_.add, [&](Tile& tile, Real* sums) {
      tile.read(kX);
      if (is_log_) return tiling_.folds->sum(tile.block, sums);
      tile.read(kY);
      tiling_.folds->dot(tile.block, sums);
    });
    slab.for_each_tile([&](Tile& tile) {
      tile.read(kX);
      tile.read(kY);
      tile.write(is_log_ ? tiling_.maps->log_softmax_gradient : tiling_.maps->softmax_gradient);
    });
  }

  const TotalKernels& totals_ = kernels().reduce.totals;
  Tiling tiling_;
  bool is_log_, gives_zeros_, is_backward_;
};

}  // namespace
}  // namespace reduce

Planned plan_softmax(Operation& op) { return reduce::plan_tiled<reduce::Softmax>(op); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
