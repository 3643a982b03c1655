// The backward passes of the operations that have weights, as rewrites. A device needs one planner
// of its own for them all: the gradient of a convolution's weights.
#include <numeric>

#include "ops/flattening.hpp"
#include "ops/rewrites.hpp"

namespace tilednn::ops {
namespace {

/// A convolution's weights as its transpose sees them, and the other way round.
Layout with_channels_swapped(const Layout& weights, const Window& window) {
  int axes[kMaxAxes];
  std::iota(axes, axes + kMaxAxes, 0);
  const int inputs = weights.ndims - window.axes - 1;
  std::swap(axes[inputs - 1], axes[inputs]);
  return weights.without_winograd().permuted({axes, static_cast<size_t>(weights.ndims)});
}

/// Plans `step` for a convolution or deconvolution `op`, and settles in `op` what that settled.
void add_convolution(Program& program, Operation& op, Operation step, bool swaps_channels,
                     const std::vector<Program::Operand>& reads, const Program::Operand& written) {
  const bool allows_winograd =
      op.algorithm != dnnl_convolution_direct && op.algorithm != dnnl_deconvolution_direct;
  step.algorithm = op.algorithm == dnnl_convolution_auto ? dnnl_convolution_auto
                   : allows_winograd                     ? dnnl_convolution_winograd
                                                         : dnnl_convolution_direct;
  step.window = op.window;
  step.attributes.fpmath_mode = op.attributes.fpmath_mode;
  step = program.add(std::move(step), reads, {written});

  const int id = op.has(DNNL_ARG_WEIGHTS) ? DNNL_ARG_WEIGHTS : DNNL_ARG_DIFF_WEIGHTS;
  if (Layout& weights = op.layout(id); weights.is_any())
    weights = swaps_channels ? with_channels_swapped(step.layout(id), op.window) : step.layout(id);
  const bool is_winograd =
      step.algorithm == dnnl_convolution_winograd || step.algorithm == dnnl_deconvolution_winograd;
  if (op.kind == dnnl_convolution) {
    op.algorithm = is_winograd ? dnnl_convolution_winograd : dnnl_convolution_direct;
  } else {
    op.algorithm = is_winograd ? dnnl_deconvolution_winograd : dnnl_deconvolution_direct;
  }
}

View swapped_weights(const Operation& op, int id) {
  return {with_channels_swapped(op.layout(id), op.window), op.slot(id)};
}

/// Convolution and deconvolution are each other's transpose.
void add_data_gradient(Program& program, Operation& op) {
  const auto transpose = op.kind == dnnl_convolution ? dnnl_deconvolution : dnnl_convolution;
  add_convolution(program, op, {transpose, dnnl_forward_training}, true,
                  {{DNNL_ARG_SRC, View::of(op, DNNL_ARG_DIFF_DST)},
                   {DNNL_ARG_WEIGHTS, swapped_weights(op, DNNL_ARG_WEIGHTS)}},
                  {DNNL_ARG_DST, View::of(op, DNNL_ARG_DIFF_SRC)});
}

/// As the device's own operation.
void add_weights_gradient(Program& program, Operation& op) {
  const bool swaps = op.kind == dnnl_deconvolution;
  add_convolution(program, op, {dnnl_convolution, dnnl_backward_weights}, swaps,
                  {{DNNL_ARG_SRC, View::of(op, swaps ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC)},
                   {DNNL_ARG_DIFF_DST, View::of(op, swaps ? DNNL_ARG_SRC : DNNL_ARG_DIFF_DST)}},
                  {DNNL_ARG_DIFF_WEIGHTS, swaps ? swapped_weights(op, DNNL_ARG_DIFF_WEIGHTS)
                                                : View::of(op, DNNL_ARG_DIFF_WEIGHTS)});
}

/// diff_src = diff_dst x weights, or diff_weights = diff_dst' x src.
void add_inner_product_gradient(Program& program, Operation& op) {
  const bool of_data = op.propagation == dnnl_backward_data;
  const int data_id = of_data ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC;
  const int weights_id = of_data ? DNNL_ARG_WEIGHTS : DNNL_ARG_DIFF_WEIGHTS;
  const Flattening flattening(op.layout(data_id));
  Layout& weights = op.layout(weights_id);
  if (weights.is_any()) weights = flattening.dense(weights);
  if (op.layout(of_data ? data_id : weights_id).elements() == 0) return;

  // A tensor that does not flatten goes through a temporary that does.
  const auto flattens = [&](const View& view) {
    return flattening.matrix(view.layout).has_value();
  };
  const auto flat = [&](const View& view) {
    return flattens(view) ? view : program.temporary(flattening.dense(view.layout));
  };
  const auto matrix = [&](const View& view) { return view.as(*flattening.matrix(view.layout)); };
  const View factor = View::of(op, of_data ? weights_id : data_id), flat_factor = flat(factor);
  const View result = View::of(op, of_data ? data_id : weights_id), flat_result = flat(result);
  const View diff_dst = View::of(op, DNNL_ARG_DIFF_DST);

  if (!flattens(factor)) program.add_reorder(factor, flat_factor);
  program.add(
      {.kind = dnnl_matmul, .attributes{.fpmath_mode = op.attributes.fpmath_mode}},
      {{DNNL_ARG_SRC, of_data ? diff_dst : diff_dst.as(diff_dst.layout.permuted(kTranspose))},
       {DNNL_ARG_WEIGHTS, matrix(flat_factor)}},
      {{DNNL_ARG_DST, matrix(flat_result)}});
  if (!flattens(result)) program.add_reorder(flat_result, result);
}

}  // namespace

std::unique_ptr<Plan> plan_gradient(const Device& device, Operation& op) {
  const bool of_data = op.propagation == dnnl_backward_data;
  if (op.kind == dnnl_convolution && !of_data && !op.has(DNNL_ARG_DIFF_BIAS))
    return device.plan(op);
  // A device may get both gradients in one pass, if it is told a layout.
  if (op.kind == dnnl_convolution && !of_data && op.layout(DNNL_ARG_DIFF_WEIGHTS).is_any()) {
    Operation plain = op;
    plain.layout(DNNL_ARG_DIFF_WEIGHTS) = op.layout(DNNL_ARG_DIFF_WEIGHTS).row_major();
    if (std::unique_ptr<Plan> plan = device.shortcut(plain)) {
      op = std::move(plain);
      return plan;
    }
  }

  auto program = std::make_unique<Program>(device);
  if (op.kind == dnnl_inner_product) {
    add_inner_product_gradient(*program, op);
  } else {
    of_data ? add_data_gradient(*program, op) : add_weights_gradient(*program, op);
  }
  if (op.has(DNNL_ARG_DIFF_BIAS)) {
    program->add({.kind = dnnl_reduction, .algorithm = dnnl_reduction_sum},
                 {{DNNL_ARG_SRC, View::of(op, DNNL_ARG_DIFF_DST)}},
                 {{DNNL_ARG_DST, View::of(op, DNNL_ARG_DIFF_BIAS)}});
  }
  return program;
}

}  // namespace tilednn::ops
