// Pooling with no epilogue, whose kernel is a stream: narrow types, and the gradient of a maximum.
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/pooling.hpp"
#include "cpu/window/runs.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// Whole rows, so few that a block stays in cache while the phases of its strides fill it.
Blocks blocks_of(const Problem& problem, Lanes lanes, int parts) {
  constexpr Dim kLeastCols = 64, kValues = (128 << 10) / sizeof(Real);
  const bool of_channels = lanes == Lanes::kChannels;
  Dim groups = of_channels ? problem.groups : SweepKernels::kStreamedPixels;
  // Channels are cut only if pixels are few.
  constexpr Dim kLeastChannels = 128;
  if (of_channels && problem.pixels() < parts)
    groups = std::min(groups, round_up(ceil_div(groups, parts), kLeastChannels));
  Dim room = kValues / groups;
  Spatial pixels;
  for (const int i : {kWidth, kHeight, kDepth}) {
    const SlidingAxis& axis = problem.axes[i];
    const Dim least = i == kWidth ? kLeastCols : 1;
    pixels[i] = std::min(axis.outputs, round_up(std::max(room, least), axis.stride));
    room /= pixels[i];
  }
  room = std::max<Dim>(room, 1);
  return {problem, pixels, of_channels ? groups : groups * room, of_channels,
          of_channels ? room : 1};
}

class StreamPlan final : public Plan {
 public:
  StreamPlan(const Operation& op, Problem problem, Lanes lanes, void (*stream)(const Sweep&),
             Real divisor)
      : problem_(std::move(problem)),
        lanes_(lanes),
        stream_(stream),

        units_(units_of(problem_.src.pixel, problem_.dst.pixel,
                        dense_strides(problem_.sizes(&SlidingAxis::kernel), 1))),
        src_(op.slot(DNNL_ARG_SRC)),
        workspace_(op.slot(DNNL_ARG_WORKSPACE)),
        dst_(op.slot(DNNL_ARG_DST)),
        taps_(static_cast<Dim>(streamed_taps(problem_))),
        cycles_(1.0 * problem_.pixels() * problem_.groups * (2 + taps_) / kernels().lanes /
                (op.layout(DNNL_ARG_SRC).type == kRealType ? 1 : 2)) {
    name = op.layout(DNNL_ARG_SRC).type != kRealType ? "window:narrow"
           : lanes == Lanes::kChannels               ? "window:channels"
                                                     : "window:row";
    sweep_.divisor = divisor;
    sweep_.winners_are_bytes =
        workspace_ != kNoSlot && op.layout(DNNL_ARG_WORKSPACE).type == dnnl_u8;
    if (lanes == Lanes::kRow) sweep_.windows = windows_along(problem_.axes[kWidth]);
  }

  void run(const Buffers& buffers) const override {
    const int parts = threads_for(cycles_);
    const Blocks blocks = blocks_of(problem_, lanes_, parts);
    parallel_for(parts, [&](int part) {
      Arena arena;
      Tap* const taps = arena.take<Tap>(taps_);
      Sweep sweep = sweep_;
      sweep.source = buffers.at<Real>(src_);
      if (workspace_ != kNoSlot) sweep.winners = buffers.at<void>(workspace_);
      sweep.out = buffers.at<Real>(dst_);
      const Dim width = kernels().lanes;
      const Offsets image{problem_.src.image, problem_.dst.image};
      const bool of_rows = lanes_ == Lanes::kRow;
      blocks.for_each(part, parts, [&](const Block& block) {
        sweep.groups = of_rows ? Loop{block.groups, {problem_.src.channel, problem_.dst.channel}}
                               : Loop{{0, block.images}, image};
        const Dim first = of_rows ? 0 : block.groups.begin;
        sweep.line.outputs = block.groups.size();
        sweep.vectors = {{0, ceil_div(block.groups.size(), width)}, {width, width}};
        stream_box(problem_, block.pixels, units_, image * block.image + Offsets{first, first},
                   lanes_, taps, sweep, stream_);
      });
    });
  }

 private:
  Problem problem_;
  Lanes lanes_;
  void (*stream_)(const Sweep&);

  Units units_;
  Slot src_, workspace_, dst_;
  Dim taps_;
  double cycles_;
  Sweep sweep_{};
};

}  // namespace

Windows windows_along(const SlidingAxis& axis) {
  // A single window may as well be a whole row from the next.
  const Dim stride = axis.sources == 1 ? axis.outputs + std::abs(axis.padding) : axis.stride;
  return {axis.sources,
          stride,
          axis.dilation,
          span(axis),
          axis.padding,
          ceil_div(span(axis), stride),
          ceil_div(kernels().lanes - 1, stride)};
}

std::unique_ptr<Plan> stream_plan(const Operation& op, Problem problem, Lanes lanes,
                                  void (*stream)(const Sweep&), Real divisor) {
  return std::make_unique<StreamPlan>(op, std::move(problem), lanes, stream, divisor);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
