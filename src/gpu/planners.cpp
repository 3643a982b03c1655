#include "gpu/planners.hpp"

#include "ops/adapter.hpp"
#include "ops/attention.hpp"
#include "ops/quantization.hpp"

namespace tilednn::gpu {
namespace {

using Planner = PlannerOf<Gpu>;

constexpr Planner kConvolution[]{{"window", plan_narrow_groups}, {"tile", plan_convolution}};
constexpr Planner kWeightsGradient[]{{"window", plan_narrow_weights_gradient},
                                     {"tile", plan_weights_gradient}};

/// For an operation that is no map, and has no blocked layout.
Planned plan_plain(const Gpu& gpu, Operation& op) {
  if (op.normalizes()) return plan_normalization(gpu, op);
  switch (op.kind) {
    case dnnl_matmul:
      return std::ranges::any_of(op.arguments, &Layout::is_sparse, &Argument::layout)
                 ? plan_sparse_matmul(gpu, op)
                 : plan_matmul(gpu, op);
    case dnnl_reduction:
      return plan_reduction(gpu, op);
    case dnnl_softmax:
      return plan_softmax(gpu, op);
    case dnnl_prelu:
      return plan_prelu_gradient(gpu, op);
    case dnnl_pooling:
      return plan_pooling(gpu, op);
    case dnnl_lrn:
      return plan_lrn(gpu, op);
    case dnnl_resampling:
      return plan_resampling(gpu, op);
    default:
      const bool of_weights = op.propagation == dnnl_backward_weights;
      return {first_plan(std::span<const Planner>(of_weights ? kWeightsGradient : kConvolution), op,
                         gpu)};
  }
}

}  // namespace

std::unique_ptr<Plan> Gpu::plan(Operation& op) const {
  // These convert what they must by themselves.
  if (op.kind == dnnl_rnn || op.attributes.recurrent) return plan_rnn(*this, op).plan;
  if (ops::quantizes_outside_epilogue(op)) return ops::plan_dequantized(*this, op).plan;
  if (op.is(dnnl_reorder, dnnl_eltwise, dnnl_binary)) return plan_map(*this, op).plan;
  Planned converted = plan_on_plain_layouts(*this, op);
  return converted.plan ? std::move(converted.plan) : plan_plain(*this, op).plan;
}

std::unique_ptr<Plan> Gpu::shortcut(const Operation& op) const {
  return op.kind == dnnl_tilednn_attention ? plan_attention(*this, op).plan : nullptr;
}

}  // namespace tilednn::gpu
