// The gradient of an average is a sum over the windows that hold each pixel.
#include "cpu/device.hpp"
#include "cpu/window/pooling.hpp"
#include "cpu/window/sweep_plan.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// The taps of a window that are not padding.
Dim taps_inside(const SlidingAxis& transposed, Dim window) {
  return indices_among({0, transposed.outputs}, window * transposed.stride - transposed.padding,
                       transposed.dilation, transposed.kernel)
      .size();
}

bool is_one_whole_window(const SlidingAxis& axis) {
  return axis.sources == 1 && taps_inside(axis, 0) == axis.outputs;
}

std::unique_ptr<Plan> broadcast(Operation op, double divisor) {
  op.kind = dnnl_eltwise;
  op.algorithm = dnnl_eltwise_linear;
  op.alpha = 1 / divisor;
  op.window = {};
  const Layout& to = op.layout(DNNL_ARG_DST);
  Layout& from = op.layout(DNNL_ARG_SRC);
  from.dims = from.padded_dims = to.dims;
  std::fill(from.strides.begin() + 2, from.strides.end(), 0);
  return device().plan(op);
}

Planned sum_windows(const Operation& op, Problem problem, Real divisor) {
  const std::optional<Arrangement> arrangement = arrange(problem);
  if (!arrangement) return decline("too many windows overlap");
  return {sweep_plan(op, std::move(problem), *arrangement, {}, divisor)};
}

/// For windows whose divisors differ: each gradient is divided first, into the scratchpad.
class DividedFirst final : public Plan {
 public:
  DividedFirst(const Operation& op, Problem problem, const Layout& divided,
               std::unique_ptr<Plan> sum)
      : problem_(std::move(problem)),
        gradients_(op.slot(DNNL_ARG_SRC)),
        divisors_at_(round_up(divided.bytes(), kAlignment)),
        sum_(std::move(sum)) {
    Dims plane = divided.dims;
    plane[0] = plane[1] = 1;
    const Layout divisors = Layout::strided({plane.data(), divided.shape().size()}, divided.type);
    Operation divide{.kind = dnnl_binary, .algorithm = dnnl_binary_div};
    divide.arguments = {{DNNL_ARG_SRC_0, false, op.layout(DNNL_ARG_SRC)},
                        {DNNL_ARG_SRC_1, false, divisors},
                        {DNNL_ARG_DST, true, divided}};
    divide_ = device().plan(divide);
    name = sum_->name;
    scratchpad_bytes = divisors_at_ + divisors.bytes();
  }

  void run(const Buffers& buffers) const override {
    Real* const divisors = reinterpret_cast<Real*>(buffers.scratchpad + divisors_at_);
    const auto& [depth, height, width] = problem_.axes;
    for (Dim col = 0; col < width.sources; ++col) divisors[col] = taps_inside(width, col);
    for (Dim row = depth.sources * height.sources - 1; row >= 0; --row) {
      const Dim taps =
          taps_inside(depth, row / height.sources) * taps_inside(height, row % height.sources);
      for (Dim col = 0; col < width.sources; ++col)
        divisors[row * width.sources + col] = taps * divisors[col];
    }
    divide_->run({{buffers.arguments[gradients_], divisors, buffers.scratchpad}});
    Buffers divided = buffers;
    divided.arguments[gradients_] = buffers.scratchpad;
    sum_->run(divided);
  }

 private:
  Problem problem_;
  Slot gradients_;
  Dim divisors_at_;
  std::unique_ptr<Plan> divide_, sum_;
};

}  // namespace

/// Only the first and the last window along an axis can have the most padding.
bool meets_padding(const SlidingAxis& axis) {
  return std::min(taps_inside(axis, 0), taps_inside(axis, axis.sources - 1)) < axis.kernel;
}

Planned average_gradient(Operation& backward, const Operation& op, Problem problem,
                         bool counts_padding) {
  const double taps = problem.taps();
  const Layout& gradients = op.layout(DNNL_ARG_SRC);
  // An eltwise's factor is a float.
  if (std::is_same_v<Real, float> && std::ranges::all_of(problem.axes, is_one_whole_window))
    return {broadcast(op, counts_padding ? taps : volume(problem.sizes(&SlidingAxis::outputs)))};
  // Only a stream, which needs channels-last data, takes windows that overlap by the thousand.
  if (problem.src.channel != 1 && !arrange(problem))
    return {adapt(device(), backward,
                  [](const Argument& each) { return each.layout.channels_last(); })};
  if (counts_padding || gradients.elements() == 0 ||
      std::ranges::none_of(problem.axes, meets_padding))
    return sum_windows(op, std::move(problem), taps);

  Operation divided = op;
  const Layout& dense = divided.layout(DNNL_ARG_SRC) =
      problem.dst.channel == 1 ? gradients.channels_last() : gradients.row_major();
  Planned sum = sum_windows(divided, {divided, Reduction::kAverage, problem.groups}, 1);
  if (sum.plan)
    sum.plan = std::make_unique<DividedFirst>(op, std::move(problem), dense, std::move(sum.plan));
  return sum;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
