// An RNN is a program. Whatever does not wait for an earlier step is a matmul or a reduction over
// all of a layer's steps at once, and the rest is a recurrence, which the device plans.
#pragma once

#include "ops/rnn_quantization.hpp"
#include "ops/rnn_views.hpp"

namespace tilednn::ops {

/// A product within a step: one field of a record times some gates' weights gives other fields.
struct Link {
  int stage;  ///< 0 reads the record of the step before; 1 reads what the cell made of that
  int weights;
  Range gates;
  Dim from, to;
};

/// The forward pass, the backward pass and the weights' gradients all follow these.
SmallVector<Link, 2> links_of(const Network&);

/// What a device asks of the weights that it multiplies by.
struct WeightsNeeds {
  /// `in_steps` is false for those of a matmul over all steps.
  std::function<bool(const Layout&, bool in_steps)> accepts;
  std::function<Layout(const Layout&)> best;
  /// Or the narrow type of them all, if the device multiplies that. Sums of bytes are then s32.
  dnnl_data_type_t type = dnnl_f32;
};

/// Hands each layer to the device as a recurrence, in f32: all else is converted at each call.
std::unique_ptr<Plan> plan_network(const Device&, Operation&, const Network&, const WeightsNeeds&,
                                   Publish);

/// A recurrence is the first layer of an RNN whose DNNL_ARG_WORKSPACE is that layer's tape. Unless
/// the steps take the input, its products and the bias are on the tape already; so are the state's.
/// DNNL_ARG_DIFF_SRC_LAYER is the tape of the gradients. The source and the destination have the
/// direction as a fourth axis. States are plain, and the bias and peepholes are dense.
///
/// If it is quantized, its data are counts, and no product adds the bias. `kSumScales` has
/// `constants_of` the network, and `alpha` is the lowest code.
inline bool is_recurrence(const Operation& op) {
  return op.has(DNNL_ARG_WORKSPACE) && op.layout(DNNL_ARG_WORKSPACE).type == dnnl_f32;
}

constexpr int kSumScales = scales_id(DNNL_ARG_WEIGHTS);

}  // namespace tilednn::ops
