#include "cpu/planners.hpp"

#include "cpu/device.hpp"
#include "cpu/kernels/map.hpp"
#include "ops/adapter.hpp"
#include "ops/attention.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

using Planner = PlannerOf<>;

constexpr Planner kConverted{"converted",
                             [](Operation& op) { return plan_on_plain_layouts(device(), op); }};
constexpr Planner kNarrowGroups{"window", plan_narrow_groups};
constexpr Planner kWords{"words", FOR_FLOATS(plan_words)};
constexpr Planner kTiled{"tile", plan_tiled_convolution};

constexpr Planner kConvolution[]{kNarrowGroups, {"winograd", plan_winograd},        kWords,
                                 kTiled,        {"tile", plan_blocked_convolution}, kConverted};
constexpr Planner kWeightsGradient[]{{"window", plan_narrow_weights_gradient},
                                     {"winograd", plan_winograd_gradient},
                                     kWords,
                                     {"tile", plan_tiled_weights_gradient},
                                     kConverted};
constexpr Planner kRnn[]{{"tile", plan_rnn}, kConverted};
constexpr Planner kReduction[]{{"reduce", plan_reduction}, kConverted};
constexpr Planner kPreluGradient[]{
    {"reduce", [](Operation& op) { return plan_prelu_gradient(op); }}};
constexpr Planner kSoftmax[]{{"reduce", plan_softmax}, kConverted};
constexpr Planner kNormalization[]{{"reduce", plan_normalization}, kConverted};
constexpr Planner kLrn[]{{"window", plan_lrn}, kConverted};
constexpr Planner kResampling[]{{"window", plan_resampling}, kConverted};
constexpr Planner kMatmul[]{{"sparse", plan_sparse_matmul},
                            {"streamed", FOR_FLOATS(plan_streamed)},
                            kWords,
                            {"tile", plan_matmul},
                            kConverted};
constexpr Planner kPooling[]{{"window", plan_pooling}, kConverted};
constexpr Planner kElementwise[]{{"map", plan_elementwise}, kConverted};
constexpr Planner kRounding[]{{"map", plan_rounding}};
constexpr Planner kReorder[]{{"winograd", plan_winograd_weights},
                             {"words", FOR_FLOATS(plan_joined_weights)},
                             {"map", plan_reorder}};

std::span<const Planner> planners(const Operation& op) {
  if (op.kind == dnnl_eltwise && op.has(DNNL_ARG_ATTR_ROUNDING_SEED)) return kRounding;
  if (op.kind == dnnl_rnn || op.attributes.recurrent) return kRnn;
  if (const auto narrow = narrow_planners(op); !narrow.empty()) return narrow;
  switch (op.kind) {
    case dnnl_reduction:
      return kReduction;
    case dnnl_prelu:
      return kPreluGradient;
    case dnnl_softmax:
      return kSoftmax;
    case dnnl_batch_normalization:
    case dnnl_layer_normalization:
    case dnnl_group_normalization:
      return kNormalization;
    case dnnl_lrn:
      return kLrn;
    case dnnl_resampling:
      return kResampling;
    case dnnl_convolution:
    case dnnl_deconvolution:
      if (op.propagation == dnnl_backward_weights) return kWeightsGradient;
      return kConvolution;
    case dnnl_matmul:
      return kMatmul;
    case dnnl_pooling:
      return kPooling;
    case dnnl_eltwise:
    case dnnl_binary:
      return kElementwise;
    case dnnl_reorder:
      return kReorder;
    default:
      return {};
  }
}

}  // namespace

std::unique_ptr<Plan> plan(Operation& op) { return first_plan(planners(op), op); }

std::unique_ptr<Plan> shortcut(const Operation& op) {
  if constexpr (kRealType == dnnl_f32)
    if (op.kind == dnnl_tilednn_attention) return plan_attention(op).plan;
  if (op.kind == dnnl_convolution) return plan_depthwise_gradients(op).plan;
  if (op.kind == dnnl_concat) return plan_concat(op).plan;
  if (op.kind == dnnl_shuffle) return plan_shuffle(op).plan;
  return op.kind == dnnl_prelu ? plan_prelu_gradient(op).plan : nullptr;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
