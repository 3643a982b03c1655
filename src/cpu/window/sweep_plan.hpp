// The plan that sweeps a destination block by block, for convolutions and for pooling.
#pragma once

#include "core/plan.hpp"
#include "cpu/window/line.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

/// How the kernel gets its weights.
struct Weights {
  WeightStrides strides;
  /// Whether plain weights are packed into vectors as they are needed. They are then read as a
  /// matrix of output channels by inputs and taps, with these strides.
  bool packs = false;
  Dim channel_stride = 0, tap_stride = 0;
};

/// A pooling has no weights, and a convolution ignores `divisor`, which is as in a `Sweep`.
std::unique_ptr<Plan> sweep_plan(const Operation&, Problem, const Arrangement&, Weights,
                                 Real divisor);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
