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
  explicit PreluGradient(const Operation& op)
      : tiling_(op, problem_of(op)),
        slopes_(Operand(op, DNNL_ARG_WEIGHTS).converter),
        gradient_(Operand(op, DNNL_ARG_DIFF_WEIGHTS).converter) {}

  void run(const Buffers& buffers) const override {
    Slab::for_each(tiling_, buffers, [&](Slab& slab) {
      const auto place = [&](Role role) {
        return Place{tiling_.kept.offset(slab.span(), role), 0, tiling_.kept.inner.strides[role]};
      };
      const auto tensor = [&](Role role) { return buffers.at<Real>(tiling_.slots[role]); };
      const MapKernels& map = kernels().map;
      Real* slopes = slab.take();
      slopes_ ? slopes_->load(tensor(kSlopes), place(kSlopes), slopes, 1, slab.count())
              : map.copy(place(kSlopes).in(tensor(kSlopes)), {slopes, 0}, 1, slab.count());
      slab.block().slope = slopes;
      const Real* totals = slab.fold(1, kernels().reduce.totals.add, [&](Tile& tile, Real* sums) {
        tile.read(kX);
        tile.read(kY);
        tile.aim();
        tiling_.folds->prelu_gradients(tile.block, sums);
        tile.commit();
      });
      const Place to = place(kSlopesGradient);
      gradient_ ? gradient_->store(totals, tensor(kSlopesGradient), to, 1, slab.count())
                : map.copy({totals, 0}, to.in(tensor(kSlopesGradient)), 1, slab.count());
    });
  }

 private:
  Tiling tiling_;
  const Converter *slopes_, *gradient_;  ///< if they are not `Real`
};

}  // namespace
}  // namespace reduce

Planned plan_prelu_gradient(const Operation& op) {
  if (!op.is_backward() ||
      op.layout(DNNL_ARG_WEIGHTS).elements() == op.layout(DNNL_ARG_SRC).elements())
    return decline("nothing is summed");
  for (const auto& [id, written, layout, was_any] : op.arguments)
    if (layout.type != kRealType && bits_of(layout.type) != 16) return decline("a type is narrow");
  return reduce::plan_tiled<reduce::PreluGradient>(op);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
