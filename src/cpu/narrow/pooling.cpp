// Pooling, LRN and resampling that keep their narrow type, or widen it a piece at a time.
#include "cpu/window/pooling.hpp"
#include "cpu/chain.hpp"
#include "cpu/device.hpp"
#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/window/channel_blocks.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace window {
namespace {

/// Whether the operation only takes channels-last data to more of the same type.
bool keeps_type_and_channels(const Operation& op) {
  return op.arguments.size() == 2U + op.has(DNNL_ARG_WORKSPACE) && Chain(op).empty() &&
         std::ranges::all_of(op.arguments, [&](const Argument& argument) {
           const Layout& layout = argument.layout;
           const auto type =
               argument.id == DNNL_ARG_WORKSPACE ? dnnl_u8 : op.layout(DNNL_ARG_SRC).type;
           return layout.is_plain() && layout.strides[1] == 1 &&
                  2 * layout.dims[1] > kernels().lanes && layout.type == type;
         });
}

/// `op` is the transpose, for a backward pass.
Planned plan_pooling(const Operation& op) {
  constexpr double kMaxTaps = 1 << 14;
  const NarrowKernels::OfType* of_type = kernels().narrow->find(op.layout(DNNL_ARG_SRC).type);
  if (!of_type || !keeps_type_and_channels(op))
    return decline("data changes its type, is not channels-last, or has more to go through");
  Problem problem(op, Reduction::kAverage, op.layout(DNNL_ARG_SRC).dims[1]);
  const bool locates = op.has(DNNL_ARG_WORKSPACE), backward = problem.transposed;
  const auto& streams = of_type->streams;
  const auto stream = op.algorithm != dnnl_pooling_max ? streams.average
                      : !locates                       ? streams.maximum
                      : backward                       ? streams.routed_sum
                                                       : streams.located_maximum;
  if (!stream || (locates && problem.strides(op.layout(DNNL_ARG_WORKSPACE)) !=
                                 (backward ? problem.src : problem.dst)))
    return decline("the type has no kernel, or the winners lie another way");
  const bool excludes = op.algorithm == dnnl_pooling_avg_exclude_padding;
  const auto is_odd = [&](const SlidingAxis& axis) {
    return backward ? excludes && meets_padding(axis)
                    : std::ranges::count(axis.runs, 0, &Run::taps) > 0;
  };
  if (problem.taps() > kMaxTaps || std::ranges::any_of(problem.axes, is_odd))
    return decline("a window is huge or all padding, or gradients have several divisors");
  const Real divisor = excludes && !backward ? 0 : problem.taps();
  return {stream_plan(op, std::move(problem), Lanes::kChannels, stream, divisor)};
}

/// With its channels on the lanes, nearest resampling moves bits, so several may pass for a float.
Planned plan_copies(Operation op) {
  if (op.is_backward() || !keeps_type_and_channels(op)) return decline("it does more than copy");
  for (Argument& argument : op.arguments) {
    Layout& layout = argument.layout;
    const Dim together = 8 * sizeof(Real) / bits_of(layout.type);
    for (int axis = 0; axis < layout.ndims; ++axis) {
      Dim& scaled = axis == 1 ? layout.dims[axis] : layout.strides[axis];
      if (scaled % together != 0) return decline("pixels are not whole words");
      scaled /= together;
    }
    if (2 * layout.dims[1] <= kernels().lanes) return decline("channels are few");
    layout.padded_dims = layout.dims;
    layout.type = kRealType;
  }
  return {device().plan(op)};
}

}  // namespace
}  // namespace window

Planned plan_narrow_pixels(Operation& op) {
  if (op.kind != dnnl_pooling && op.kind != dnnl_resampling && op.kind != dnnl_lrn)
    return decline("it is not pooling, resampling or LRN");
  if (op.algorithm == dnnl_lrn_across_channels) return decline("channels mix");
  if (!window::has_plain_data(op)) return window::by_channel_blocks(op);
  if (op.layout(op.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DIFF_SRC).strides[1] != 1)
    return window::by_planes(op);
  if (op.kind == dnnl_pooling)
    return window::plan_pooling(op.is_backward() ? window::transpose_of(op) : op);
  return op.algorithm == dnnl_resampling_nearest ? window::plan_copies(op)
                                                 : decline("it has no kernel for codes");
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
