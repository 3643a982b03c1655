// PReLU backward in one pass: the fold of the slopes' gradient writes the source's as it goes.
#include "cpu/planners.hpp"
#include "cpu/reduce/slab.hpp"
#include "ops/reductions.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace reduce {
namespace {

/// The roles of tensors that have a value for each kept index.
constexpr Role kSlopes = kMean, kSlopesGradient = kVariance;

Tiling::Problem problem_of(const Operation& op) {
  const Layout& src = op.layout(DNNL_ARG_SRC);
  Tiling::Problem problem{
      src,
      ops::reduced_axes(op),
      {Operand(op, DNNL_ARG_SRC), Operand(op, DNNL_ARG_DIFF_DST), Operand(op, DNNL_ARG_DIFF_SRC)},
      1,
      5};
  problem.operands[kSlopes] = Operand(op, DNNL_ARG_WEIGHTS);
  problem.operands[kSlopesGradient] = Operand(op, DNNL_ARG_DIFF_WEIGHTS);
  for (int axis = 0; axis < src.ndims; ++axis) {
    if (!(problem.reduced_axes >> axis & 1)) continue;
    for (const Role role : {kSlopes, kSlopesGradient}) problem.operands[role].strides[axis] = 0;
  }
  return problem;
}

class PreluGradient final : public Plan {
 public:
  explicit PreluGradient(const Operation& op) : tiling_(op, problem_of(op)) {}

  void run(const Buffers& buffers) const override {
    Slab::for_each(tiling_, buffers, [&](Slab& slab) {
      const auto given = [&](Role role) {
        return Grid<Real>{slab.origin(role), 0, tiling_.kept.inner.strides[role]};
      };
      Real* slopes = slab.take();
      kernels().map.copy(given(kSlopes), {slopes, 0}, 1, slab.count());
      slab.block().slope = slopes;
      const Real* totals = slab.fold(1, kernels().reduce.totals.add, [&](Tile& tile, Real* sums) {
        tile.read(kX);
        tile.read(kY);
        tile.aim();
        tiling_.folds->prelu_gradients(tile.block, sums);
        tile.commit();
      });
      kernels().map.copy({totals, 0}, given(kSlopesGradient), 1, slab.count());
    });
  }

 private:
  Tiling tiling_;
};

}  // namespace
}  // namespace reduce

Planned plan_prelu_gradient(const Operation& op) {
  if (!op.is_backward() ||
      op.layout(DNNL_ARG_WEIGHTS).elements() == op.layout(DNNL_ARG_SRC).elements())
    return decline("nothing is summed");
  const bool is_plain = std::ranges::all_of(op.arguments, &Layout::is_plain, &Argument::layout);
  for (const auto& [id, written, layout, was_any] : op.arguments) {
    const bool is_converted = is_plain && bits_of(layout.type) == 16 && id != DNNL_ARG_WEIGHTS &&
                              id != DNNL_ARG_DIFF_WEIGHTS;
    if (layout.type != kRealType && !is_converted) return decline("a type is narrow");
  }
  return reduce::plan_tiled<reduce::PreluGradient>(op);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
