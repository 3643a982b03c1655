// Every planner of the CPU. Their order for each operation is in planners.cpp.
#pragma once

#include "core/plan.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// For a planner that is compiled only for floats.
#define FOR_FLOATS(planner)                                  \
  [](Operation& op) {                                        \
    if constexpr (kRealType == dnnl_f32) return planner(op); \
    return decline("it needs doubles");                      \
  }

// Tile family.
Planned plan_winograd(Operation&);
Planned plan_tiled_convolution(Operation&);
Planned plan_blocked_convolution(Operation&);
Planned plan_matmul(Operation&);
/// Either, in bf16 or int8.
Planned plan_words(Operation&);
/// A matmul with narrow weights; only where `Real` is float.
Planned plan_decoded(Operation&);
/// The same for few rows against large weights with contiguous columns, in f32 too. It goes before
/// the planners that would pack those weights.
Planned plan_streamed(Operation&);
/// A transposed source against few columns, as the transpose of the product: the source is then
/// the weights of few rows.
Planned plan_turned(Operation&);
/// A reorder into weights that have a Winograd appendix.
Planned plan_winograd_weights(Operation&);
Planned plan_winograd_gradient(Operation&);
Planned plan_tiled_weights_gradient(Operation&);
Planned plan_sparse_matmul(Operation&);
Planned plan_rnn(Operation&);
Planned plan_joined_weights(Operation&);
/// Only where `Real` is float.
Planned plan_attention(const Operation&);

// Reduce family.
Planned plan_reduction(Operation&);
Planned plan_softmax(Operation&);
Planned plan_prelu_gradient(const Operation&);
Planned plan_normalization(Operation&);

// Window family.
Planned plan_narrow_weights_gradient(Operation&);
/// The gradients of both the weights and the bias, in one pass.
Planned plan_depthwise_gradients(const Operation&);
Planned plan_lrn(Operation&);
Planned plan_resampling(Operation&);
Planned plan_narrow_groups(Operation&);
Planned plan_pooling(Operation&);
/// For channels-last data in narrow types; only for floats.
Planned plan_narrow_strips(Operation&);
Planned plan_narrow_pixels(Operation&);

// Map family.
Planned plan_reorder(Operation&);
Planned plan_elementwise(Operation&);
Planned plan_concat(const Operation&);
Planned plan_shuffle(const Operation&);
Planned plan_rounding(Operation&);

/// None if the kernels can take the operation's types and quantization as they are.
std::span<const PlannerOf<>> narrow_planners(const Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
