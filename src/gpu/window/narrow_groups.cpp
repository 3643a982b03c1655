// Convolutions and deconvolutions whose groups are too narrow to fill a tile.
#include <utility>

#include "gpu/planners.hpp"
#include "gpu/window/gather.hpp"
#include "ops/quantization.hpp"

namespace tilednn::gpu {
namespace {

/// Of the weights.
constexpr int kGroups = 0, kOutputs = 1, kInputs = 2;

/// The weights with an axis of groups, even if there is only one.
Layout grouped(const Operation& op, Layout weights) {
  if (weights.ndims == op.window.axes + 3) return weights;
  for (Dims* each : {&weights.dims, &weights.padded_dims, &weights.strides}) {
    std::shift_right(each->begin(), each->end(), 1);
    each->front() = 1;
  }
  ++weights.ndims;
  return weights;
}

/// So that neighbouring channels have neighbouring weights.
Layout with_channels_innermost(const Layout& weights) {
  SmallVector<int> order;
  for (int axis = kInputs; axis < kInputs + weights.ndims; ++axis)
    order.push_back(axis % weights.ndims);
  return Layout::ordered(weights.shape(), weights.type, order);
}

/// Returns the weights, `grouped`.
Layout settle(Operation& op, int weights_id, const Layout& dst) {
  if (Layout& weights = op.layout(weights_id); weights.is_any())
    weights = is_channels_last(dst) ? with_channels_innermost(weights) : weights.row_major();
  op.algorithm = op.kind == dnnl_convolution ? dnnl_convolution_direct : dnnl_deconvolution_direct;
  return grouped(op, op.layout(weights_id));
}

/// Along groups, outputs, inputs and the three sliding axes.
Strides strides_of_weights(const Layout& weights, const SlidingAxes& axes) {
  const Strides own = strides_of(weights), like_data(own.begin() + 1, own.end());
  Strides strides(own.begin(), own.begin() + kInputs + 1);
  for (const SlidingAxis& axis : std::span(axes).subspan(kFirstSliding))
    strides.push_back(axis.pick(like_data));
  return strides;
}

}  // namespace

bool has_narrow_groups(const Operation& op) {
  const Layout& weights = op.layout(op.is_backward() ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS);
  const Dims dims = grouped(op, weights).dims;
  if (dims[kGroups] == 1) return std::max(dims[kInputs], dims[kOutputs]) <= 2;
  return dims[kInputs] == 1 || std::max(dims[kInputs], dims[kOutputs]) <= 8;
}

void add_narrow_groups(ops::Program& program, const Gpu& gpu, Operation& op) {
  const Layout& dst = op.layout(DNNL_ARG_DST);
  const Layout given = settle(op, DNNL_ARG_WEIGHTS, dst);

  const SlidingAxes axes = sliding_axes(op, dst);
  Gather gather(gpu, op, "narrow_groups", axes, DNNL_ARG_SRC, op.kind == dnnl_deconvolution);
  View weights{given, op.slot(DNNL_ARG_WEIGHTS)};
  if (const Layout best = with_channels_innermost(given);
      is_channels_last(dst) && gather.has_runs() && given != best) {
    const View reordered = program.temporary(best);
    program.add_reorder(std::exchange(weights, reordered), reordered);
  }
  gather.constant("INTEGERS", ops::multiplies_integers(op));
  gather.reads("weights", weights);
  gather.slide(strides_of_weights(weights.layout, axes), given.dims[kOutputs], given.dims[kInputs]);
  gather.epilogue();
  gather.add_to(program);
  program.name = "window";
}

void add_narrow_weights_gradient(ops::Program& program, const Gpu& gpu, Operation& op) {
  const Layout& diff_dst = op.layout(DNNL_ARG_DIFF_DST);
  const Layout weights = settle(op, DNNL_ARG_DIFF_WEIGHTS, diff_dst);
  const SlidingAxes axes = sliding_axes(op, diff_dst);
  const Strides of_weights = strides_of_weights(weights, axes);

  // Channels become groups, and two more axes count a group's outputs and inputs.
  Domain domain = domain_of_windows(axes, diff_dst);
  domain.reduced = 0b11101;
  domain.sizes[1] = weights.dims[kGroups];
  domain.sizes.insert(domain.sizes.end(), {weights.dims[kOutputs], weights.dims[kInputs]});
  for (Strides& position : domain.positions) position.resize(domain.sizes.size());
  domain.strides_of = [&, of_data = domain.strides_of](const Argument& argument) -> Strides {
    const Strides& w = of_weights;
    if (argument.written)
      return {0, w[kGroups], 0, 0, 0, w[3], w[4], w[5], w[kOutputs], w[kInputs]};
    Strides strides = of_data(argument);
    const bool is_source = argument.id == DNNL_ARG_SRC;
    strides.insert(strides.end(), {is_source ? 0 : strides[1], is_source ? strides[1] : 0});
    strides[1] *= weights.dims[is_source ? kInputs : kOutputs];
    return strides;
  };

  // A row of the fold takes the innermost taps together, as many as its registers hold.
  constexpr Dim kMostSums = 9;
  Dim sums = 1;
  for (int i = 4; i >= kRunAxis; --i) {
    const bool fits = sums * axes[i].kernel <= kMostSums;
    if (fits) sums *= std::exchange(domain.sizes[i + 3], 1);
  }
  Fold fold(gpu, op, "narrow_weights_gradient", domain);
  fold.constant("SUMS", sums);
  fold.constant("COLUMNS", axes[4].kernel / domain.sizes[7]);
  fold.values("dilations", each(axes, &SlidingAxis::dilation));
  const Strides of_src = domain.strides_of(op.arguments[op.slot(DNNL_ARG_SRC)]);
  fold.values("src_steps", std::span(of_src).subspan(6, 2));
  fold.values("weights_steps", std::span(of_weights).last(2));
  bound_windows(fold, axes, op.layout(DNNL_ARG_SRC), diff_dst);
  fold.argument("diff_dst", DNNL_ARG_DIFF_DST);
  fold.argument("diff_weights", DNNL_ARG_DIFF_WEIGHTS);
  fold.add_to(program, "window", {static_cast<int>(sums)});
}

}  // namespace tilednn::gpu
