// Pooling slides tiles if its windows are small and many, and folds them one by one if not.
#include "cpu/window/pooling.hpp"
#include "cpu/planners.hpp"
#include "cpu/window/channel_blocks.hpp"
#include "cpu/window/fold_plan.hpp"
#include "cpu/window/sweep_plan.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace window {
namespace {

/// A tile adds its taps in single precision, so longer sums would drift.
constexpr double kMaxSweptTaps = 512;

Reduction reduction_of(const Operation& op) {
  if (op.algorithm != dnnl_pooling_max) return Reduction::kAverage;
  return op.has(DNNL_ARG_WORKSPACE) ? Reduction::kLocatedMaximum : Reduction::kMaximum;
}

/// Whether the result of some window depends on how many of its taps are padding.
bool must_count_taps(const Operation& op, const SlidingAxes& axes) {
  if (op.algorithm == dnnl_pooling_avg_include_padding) return false;
  return std::ranges::any_of(axes, [&](const SlidingAxis& axis) {
    const Dim enough = op.algorithm == dnnl_pooling_max ? 1 : axis.kernel;
    return std::ranges::any_of(axis.runs, [&](const Run& run) { return run.taps < enough; });
  });
}

Planned plan_backward(Operation& op) {
  const Operation transpose = transpose_of(op);
  Problem problem(transpose, reduction_of(op), op.layout(DNNL_ARG_DIFF_SRC).dims[1]);
  if (op.algorithm == dnnl_pooling_max) return maximum_gradient(op, transpose, std::move(problem));
  return average_gradient(op, transpose, std::move(problem),
                          op.algorithm == dnnl_pooling_avg_include_padding);
}

Planned plan(Operation& op) {
  if (!has_plain_data(op)) return by_channel_blocks(op);
  if (op.is_backward()) return plan_backward(op);
  Problem problem(op, reduction_of(op), op.layout(DNNL_ARG_DST).dims[1]);
  const Spatial kernel = problem.sizes(&SlidingAxis::kernel);
  const double taps = problem.taps();
  const Real divisor = must_count_taps(op, problem.axes) ? 0 : taps;

  const auto arrangement = taps <= kMaxSweptTaps ? arrange(problem) : std::nullopt;
  if (!arrangement || fold_cycles(problem) < arrangement->cycles)
    return {fold_plan(op, std::move(problem), divisor)};
  const Weights tap_indices{{.tap = dense_strides(kernel, 1)}};
  return {sweep_plan(op, std::move(problem), *arrangement, tap_indices, divisor)};
}

}  // namespace

Operation transpose_of(const Operation& op) {
  Operation transpose = op;
  transpose.kind = dnnl_deconvolution;
  transpose.propagation = dnnl_forward_inference;
  transpose.arguments[op.slot(DNNL_ARG_DIFF_DST)].id = DNNL_ARG_SRC;
  transpose.arguments[op.slot(DNNL_ARG_DIFF_SRC)].id = DNNL_ARG_DST;
  return transpose;
}

}  // namespace window

Planned plan_pooling(Operation& op) { return window::plan(op); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
