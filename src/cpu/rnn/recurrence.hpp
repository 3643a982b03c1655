// The part of an RNN that must go step by step.
#pragma once

#include "cpu/kernels/grid.hpp"
#include "ops/rnn.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A network, and how much of it goes step by step.
struct Schedule : ops::Network {
  explicit Schedule(const Operation&);

  /// With enough samples to pay for reading its weights, each step multiplies its own input, while
  /// the gates are in cache. Inference then keeps only the last two steps on its tape.
  bool steps_take_input;
};

/// A product within a step: one field of a record times some gates' weights gives other fields.
struct Link {
  int stage;  ///< 0 reads the record of the step before; 1 reads what the cell made of that
  int weights;
  Range gates;
  Dim from, to;
};

/// The forward pass, the backward pass and the weights' gradients all follow these.
SmallVector<Link, 2> links_of(const ops::Network&);

/// The axes of weights that go on the lanes, and that are summed over, in a pass.
struct WeightsAxes {
  WeightsAxes(const Layout& weights, bool backward)
      : lanes(backward ? 2 : weights.ndims - 1), depth(backward ? weights.ndims - 1 : 2) {}
  int lanes, depth;
};

/// Whether plain weights are better read where they are than copied into panels first.
bool steps_read_in_place(const ops::Network&, const Layout& weights, WeightsAxes);

/// Plans the first layer of an RNN whose DNNL_ARG_WORKSPACE is that layer's tape. Unless the steps
/// take the input, its products and the bias are on the tape already. DNNL_ARG_DIFF_SRC_LAYER is
/// the tape of the gradients. The source and the destination have the direction as a fourth axis.
/// States are plain, and the bias and peepholes are dense.
std::unique_ptr<Plan> plan_recurrence(const Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
