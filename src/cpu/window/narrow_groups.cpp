// Convolutions and deconvolutions whose groups have too few output channels to fill a vector.
#include <string>

#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/tile/convolution.hpp"
#include "cpu/window/channel_blocks.hpp"
#include "cpu/window/sweep_plan.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace window {
namespace {

/// The weights' group, output and input axes come before the spatial ones, but the first is
/// optional.
int input_axis(const Operation& op) {
  return op.layout(DNNL_ARG_WEIGHTS).ndims - op.window.axes - 1;
}

/// The layout that holds a whole vector for each tap, if the arrangement has one.
std::optional<Layout> vector_layout(const Layout& weights, const Problem& problem,
                                    const Arrangement& plan) {
  if (plan.lanes != Lanes::kChannels || plan.width != kernels().lanes || problem.groups == 1)
    return {};
  const bool blocks_outputs = problem.outputs > 1;
  std::string tag = std::string(blocks_outputs ? "ABcdef" : "Abcdef", weights.ndims);
  tag += std::to_string(plan.groups) + 'a';
  if (blocks_outputs) tag += std::to_string(problem.outputs) + 'b';
  return Layout::spelled(weights.shape(), weights.type, tag);
}

Weights in_place(const Layout& layout, int input, const Problem& problem) {
  return {{layout.strides[0], layout.strides[input - 1], layout.strides[input],
           problem.spatial(layout)}};
}

/// Plain weights can be packed if they are a matrix of output channels by inputs and taps.
std::optional<Weights> packed(const Layout& layout, int input, const Problem& problem) {
  const Dim per_group = layout.strides[0], per_output = layout.strides[input - 1];
  if (problem.groups > 1 && problem.outputs > 1 && per_group != per_output * problem.outputs)
    return {};
  Weights weights{.packs = true, .channel_stride = problem.outputs > 1 ? per_output : per_group};

  Layout vectors = layout;
  Dim taps = 1;
  const SmallVector<int> order = layout.order();
  for (int i = order.size() - 1; i >= 0; --i) {
    const int axis = order[i];
    if (axis < input || layout.dims[axis] == 1) continue;
    if (taps == 1) weights.tap_stride = layout.strides[axis];
    if (layout.strides[axis] != taps * weights.tap_stride) return {};
    vectors.strides[axis] = taps * kernels().lanes;
    taps *= layout.dims[axis];
  }
  weights.strides = {taps * kernels().lanes, 0, vectors.strides[input], problem.spatial(vectors)};
  return weights;
}

Planned plan(Operation& op) {
  Layout layout = op.layout(DNNL_ARG_WEIGHTS);
  const int input = input_axis(op);
  const Dim groups = narrow_groups(op, layout);
  if (op.algorithm == dnnl_convolution_winograd || op.algorithm == dnnl_deconvolution_winograd)
    return decline("the algorithm is not direct");
  if (groups == 0) return decline("groups are wide, or their kernels huge");
  if (op.layout(DNNL_ARG_SRC).elements() == 0) return decline("the source is empty");
  if (!has_plain_data(op)) return by_channel_blocks(op);

  Problem problem(op, Reduction::kWeightedSum, groups);
  const std::optional<Arrangement> arrangement = arrange(problem);
  if (!arrangement) return decline("the window is too large");

  if (!layout.is_plain()) {
    const std::optional<Layout> own = vector_layout(layout, problem, *arrangement);
    if (layout.is_any())
      layout = own ? *own : layout.row_major();
    else if (layout != own)
      return decline("weights are blocked another way");
  }
  const bool needs_packing = layout.is_plain() && arrangement->lanes != Lanes::kRow;
  const std::optional<Weights> weights =
      needs_packing ? packed(layout, input, problem) : in_place(layout, input, problem);
  if (!weights) return {adapt_to_row_major(op, DNNL_ARG_WEIGHTS)};

  op.layout(DNNL_ARG_WEIGHTS) = layout;
  op.algorithm = direct_algorithm(op);
  return {sweep_plan(op, std::move(problem), *arrangement, *weights, 0)};
}

}  // namespace
}  // namespace window

Planned plan_narrow_groups(Operation& op) { return window::plan(op); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
