// The weights that the CPU's recurrences multiply by.
#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/rnn/recurrence.hpp"
#include "cpu/rnn/schedule.hpp"
#include "cpu/tile/panels.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

const void* in_place(const Buffers&, std::span<const float> values) { return values.data(); }

}  // namespace

Planned plan_rnn(Operation& op) {
  if (op.kind == dnnl_reorder) return {ops::plan_recurrent_reorder(device(), op, in_place)};
  if (ops::is_recurrence(op)) return {plan_recurrence(op)};
  const Schedule net(op);
  if (multiplies_words(op, net)) {
    const auto accepts = [](const Layout& weights, bool in_steps) {
      return (!in_steps && weights.is_plain()) || weights == in_panels_of_words(weights);
    };
    const ops::WeightsNeeds needs{accepts, in_panels_of_words,
                                  op.layout(DNNL_ARG_WEIGHTS_ITER).type};
    return {ops::plan_network(device(), op, net, needs, in_place)};
  }
  const auto accepts = [&](const Layout& weights, bool in_steps) {
    const WeightsAxes axes(weights, op.is_backward());
    if (weights.is_plain()) return !in_steps || steps_read_in_place(net, weights, axes);
    return weights.blocks == 1 && weights.block_axes[0] == axes.lanes &&
           weights.block_sizes[0] == panel_width(weights.dims[axes.lanes]);
  };
  const auto in_panels = [&](const Layout& weights) {
    const WeightsAxes axes(weights, op.is_backward());
    return panel_layout(weights, axes.lanes, axes.depth);
  };
  return {ops::plan_network(device(), op, net, {accepts, in_panels}, in_place)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
