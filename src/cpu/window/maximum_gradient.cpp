// The gradient of a maximum goes to the pixel that won. So each pixel sums the gradients of the
// windows that hold it, and whose winner is its own tap. Wide windows have too many taps to try,
// and scatter their gradients instead.
#include "cpu/device.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/blocks.hpp"
#include "cpu/window/pooling.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

class Scattered final : public Plan {
 public:
  Scattered(const Operation& op, Problem problem)
      : problem_(std::move(problem)),
        blocks_(problem_, problem_.sizes(&SlidingAxis::outputs),
                problem_.dst.channel == 1 ? 8 * kLineValues : kernels().lanes, false),
        gradients_(op.slot(DNNL_ARG_SRC)),
        workspace_(op.slot(DNNL_ARG_WORKSPACE)),
        result_(op.slot(DNNL_ARG_DST)),
        cycles_(0.2 * op.layout(DNNL_ARG_DST).elements() +
                4.0 * op.layout(DNNL_ARG_SRC).elements()) {
    name = "window:scatter";
    job_.winners_are_bytes = op.layout(DNNL_ARG_WORKSPACE).type == dnnl_u8;
    job_.out_channel = problem_.dst.channel;
    for (int i = 0; i < 3; ++i) {
      const SlidingAxis& axis = problem_.axes[i];
      job_.axes[i] = {axis.sources,
                      axis.outputs,
                      axis.kernel,
                      axis.stride,
                      axis.dilation,
                      axis.padding,
                      {problem_.src.pixel[i], problem_.dst.pixel[i]}};
    }
  }

  void run(const Buffers& buffers) const override {
    const int parts = threads_for(cycles_);
    parallel_for(parts, [&](int part) {
      blocks_.for_each(part, parts, [&](const Block& block) {
        constexpr Real kZero = 0;
        const View<Real> out{buffers.at<Real>(result_), problem_.dst};
        copy_box({&kZero, {}}, out, block.image, block.groups, block.pixels);
        const Dim first = block.image * problem_.src.image + block.groups.begin;
        Scatter job = job_;
        job.gradients = buffers.at<Real>(gradients_) + first;
        job.winners = buffers.at<uint8_t>(workspace_) + first * (job.winners_are_bytes ? 1 : 4);
        job.out = out.at(block.image, block.groups.begin, {});
        job.channels = block.groups.size();
        kernels().window.scatter(job);
      });
    });
  }

 private:
  Problem problem_;
  Blocks blocks_;
  Slot gradients_, workspace_, result_;
  double cycles_;
  Scatter job_{};
};

/// Whether a lane can hold every position along each axis, and can divide the numbers of taps.
bool fits_lanes(const Problem& problem) {
  return problem.taps() < Windows::kMaxReach &&
         std::ranges::all_of(
             problem.axes,
             [&](const SlidingAxis& axis) {
               const double reach =
                   1.0 * axis.sources * axis.stride + problem.taps() * axis.dilation + axis.outputs;
               return axis.padding >= 0 && reach + axis.padding < Line::kMaxPosition;
             });
}

bool scatters(const Problem& problem) {
  constexpr double kMaxTriedTaps = 32;
  const Dim reach = dot(problem.sizes(&SlidingAxis::outputs), problem.dst.pixel) +
                    std::min<Dim>(problem.groups - 1, kernels().lanes) * problem.dst.channel;
  return problem.taps() > kMaxTriedTaps && fits_lanes(problem) && reach < Line::kMaxPosition;
}

/// Rows take more work for each tap, so that where many windows overlap it pays to transpose.
bool has_rows_on_lanes(const Problem& problem) {
  constexpr double kManyWindows = 16;
  const Windows windows = windows_along(problem.axes[kWidth]);
  return (problem.dst.channel != 1 || problem.groups == 1) && fits_lanes(problem) &&
         std::max(windows.stride, windows.span) < Windows::kMaxReach &&
         (streamed_taps(problem) < kManyWindows || problem.groups < kernels().lanes);
}

}  // namespace

Planned maximum_gradient(Operation& op, const Operation& transpose, Problem problem) {
  const bool wide = scatters(problem), of_rows = !wide && has_rows_on_lanes(problem);
  if (!wide && streamed_taps(problem) > kMaxStreamedTaps)
    return decline("too many windows overlap");
  const auto is_on_lanes = [&](const Strides& strides, Dim width) {
    return of_rows ? strides.pixel[kWidth] == 1 || width == 1 : strides.channel == 1;
  };
  const Layout& gradients = transpose.layout(DNNL_ARG_SRC);
  Layout winners = op.layout(DNNL_ARG_WORKSPACE);
  winners.type = gradients.type;
  winners.offset = gradients.offset;
  const bool reads = winners == gradients && is_on_lanes(problem.src, problem.axes[kWidth].sources);
  const bool writes = wide || is_on_lanes(problem.dst, problem.axes[kWidth].outputs);
  if (!reads || !writes)
    return {adapt(device(), op, [&](const Argument& argument) {
      if (argument.written ? writes : reads) return argument.layout;
      return of_rows ? argument.layout.row_major() : argument.layout.channels_last();
    })};
  if (wide) return {std::make_unique<Scattered>(transpose, std::move(problem))};
  const WindowKernels& table = kernels().window;
  return {stream_plan(transpose, std::move(problem), of_rows ? Lanes::kRow : Lanes::kChannels,
                      of_rows ? table.route_rows : table.route_channels, 0)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
