#include "gpu/planners.hpp"

#include "ops/adapter.hpp"
#include "ops/attention.hpp"
#include "ops/quantization.hpp"

namespace tilednn::gpu {
namespace {

using Planner = PlannerOf<Gpu>;

constexpr Planner kMap[]{{"map", plan_map}};
constexpr Planner kConvolution[]{{"window", plan_narrow_groups}, {"tile", plan_convolution}};
constexpr Planner kWeightsGradient[]{{"window", plan_narrow_weights_gradient},
                                     {"tile", plan_weights_gradient}};
constexpr Planner kMatmul[]{{"tile", plan_matmul}};
constexpr Planner kSparseMatmul[]{{"sparse", plan_sparse_matmul}};
constexpr Planner kReduction[]{{"reduce", plan_reduction}};
constexpr Planner kSoftmax[]{{"reduce", plan_softmax}};
constexpr Planner kNormalization[]{{"reduce", plan_normalization}};
constexpr Planner kPreluGradient[]{{"reduce", plan_prelu_gradient}};
constexpr Planner kPooling[]{{"window", plan_pooling}};
constexpr Planner kLrn[]{{"window", plan_lrn}};
constexpr Planner kResampling[]{{"window", plan_resampling}};

std::span<const Planner> planners(const Operation& op) {
  switch (op.kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
      if (op.propagation == dnnl_backward_weights) return kWeightsGradient;
      return kConvolution;
    case dnnl_matmul:
      if (std::ranges::any_of(op.arguments, &Layout::is_sparse, &Argument::layout))
        return kSparseMatmul;
      return kMatmul;
    case dnnl_reduction:
      return kReduction;
    case dnnl_softmax:
      return kSoftmax;
    case dnnl_batch_normalization:
    case dnnl_layer_normalization:
    case dnnl_group_normalization:
      return kNormalization;
    case dnnl_prelu:
      return kPreluGradient;
    case dnnl_pooling:
      return kPooling;
    case dnnl_lrn:
      return kLrn;
    case dnnl_resampling:
      return kResampling;
    default:
      return kMap;
  }
}

}  // namespace

std::unique_ptr<Plan> Gpu::plan(Operation& op) const {
  // These convert what they must by themselves.
  if (op.kind == dnnl_rnn || op.attributes.recurrent) return plan_rnn(*this, op).plan;
  if (ops::quantizes_outside_epilogue(op)) return ops::plan_dequantized(*this, op).plan;
  const std::span<const Planner> list = planners(op);
  if (list.data() != kMap)
    if (Planned converted = plan_on_plain_layouts(*this, op); converted.plan)
      return std::move(converted.plan);
  return first_plan(list, op, *this);
}

std::unique_ptr<Plan> Gpu::shortcut(const Operation& op) const {
  return op.kind == dnnl_tilednn_attention ? plan_attention(*this, op).plan : nullptr;
}

}  // namespace tilednn::gpu
