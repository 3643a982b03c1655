#include "cpu/window/line.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

LineLayout::LineLayout(const Problem& problem, const Arrangement& plan, const Strides& source,
                       const WeightStrides& weights) {
  const int lanes = kernels().lanes, fetched = plan.fetch == Fetch::kPaired ? 2 * lanes : lanes;
  const bool has_channels = plan.lanes != Lanes::kRow, has_pixels = plan.lanes != Lanes::kChannels;
  const SlidingAxis point, &axis = has_pixels ? problem.axes[kWidth] : point;
  const Dim pitch = source.pixel[kWidth];
  // A deconvolution's tap serves one in every `spread` pixels, and has a pattern for each choice.
  const Dim spread = problem.transposed ? axis.stride : 1;
  const Dim advance = (problem.transposed ? 1 : axis.stride) * pitch;

  line.sources = (axis.sources - 1) * pitch + (has_channels ? problem.groups * problem.inputs : 1);
  line.outputs = axis.outputs * (has_channels ? problem.channels() : 1);
  line.reach = spread > 1 ? fetched - 1 : fetched;
  if (axis.sources == 0) line.sources = 0;
  step = has_pixels ? Offsets{plan.pixels / spread * advance, plan.width}
                    : Offsets{plan.groups * problem.inputs, plan.width, weights.group, plan.width};

  // Where it can, each input of a group has a pattern too, so that loads stay aligned.
  const bool picks_input = !has_pixels && plan.groups * problem.inputs <= fetched;
  if (plan.fetch != Fetch::kInOrder) {
    patterns.assign((picks_input ? problem.inputs : spread) * lanes, fetched - 1);
    const Dim channels = plan.width / plan.pixels;
    for (Dim pixel = 0; pixel < plan.pixels; ++pixel)
      for (Dim channel = 0; channel < channels; ++channel)
        patterns[pixel % spread * lanes + pixel * channels + channel] =
            pixel / spread * advance + channel / problem.outputs * problem.inputs;
    if (picks_input)
      for (size_t i = lanes; i < patterns.size(); ++i)
        patterns[i] = std::min<Lane>(patterns[i - lanes] + 1, fetched - 1);
  }

  taps.reserve(problem.inputs * axis.kernel);
  Dim least_shift = 0, most_shift = 0;
  for (Dim input = 0; input < problem.inputs; ++input) {
    const Dim skipped = picks_input ? 0 : input;
    for (Dim tap = 0; tap < axis.kernel; ++tap) {
      const Dim reach = tap * axis.dilation - axis.padding;
      const Dim pixel = problem.transposed ? ceil_signed(-reach, spread) : reach;
      const Dim shift = pixel * pitch + (has_channels ? skipped : 0);
      const Dim pattern = input - skipped + (problem.transposed ? pixel * spread + reach : 0);
      taps.push_back({pixel * pitch + skipped * source.channel,
                      input * weights.input + tap * weights.tap[kWidth],
                      static_cast<int32_t>(shift), static_cast<int32_t>(pattern * lanes)});
      least_shift = std::min(least_shift, shift);
      most_shift = std::max(most_shift, shift);
    }
  }
  if (plan.slides_along_line())
    interior = indices_among({-least_shift, line.sources - most_shift - fetched + 1}, 0,
                             step.source, line.outputs / plan.width);
}

Lookahead::Lookahead(const Problem& problem, const Arrangement& plan, const LineLayout& line) {
  // Prefetching costs a little while tensors stay in the caches, and halves the time once not.
  constexpr double kValuesForSources = 4 << 20, kValuesForOutputs = 8 << 20;
  const double values = 1.0 * problem.pixels() * problem.channels() +
                        1.0 * problem.images * volume(problem.sizes(&SlidingAxis::sources)) *
                            problem.groups * problem.inputs;
  if (values < kValuesForSources || plan.stages_source || plan.streams) return;
  if (plan.in_squares) {
    const SlidingAxis& width = problem.axes[kWidth];
    if (values < kValuesForOutputs || plan.block_groups < problem.groups || width.dilation > 1)
      return;
    constexpr Dim kLeastValues = 32 * kLineValues;
    const Spatial& from = problem.src.pixel;
    const Dim cols = std::max<Dim>(plan.kernel->outputs, kLeastValues / problem.groups);
    const Dim shared = problem.transposed ? 1 : width.kernel - width.stride;
    const Dim skipped = problem.transposed ? cols / width.stride : cols * width.stride;
    sources.push_back(shared * from[kHeight] + (shared + skipped) * from[kWidth]);
    out = cols * problem.dst.pixel[kWidth];
    return;
  }

  // The next tile is in the next row of a strip, or else further along the sliding axis.
  const SlidingAxis &along = problem.axes[plan.slide], &across = problem.axes[plan.cross()];
  const Dim along_stride = problem.src.pixel[plan.slide];
  const Dim across_stride = problem.src.pixel[plan.cross()];
  const auto fresh = [&](const SlidingAxis& axis) {
    return problem.transposed ? 1 : std::min(axis.stride, axis.kernel);
  };
  Dim rows = 1, cols = plan.slides_along_line() ? 1 : fresh(along);
  Offsets next;
  if (plan.in_strips && across.outputs > 1) {
    rows = fresh(across);
    const Dim shared = problem.transposed ? 0 : (across.kernel - rows) * across.dilation;
    next = {(shared + across.source_step) * across_stride,
            across.output_step * problem.dst.pixel[plan.cross()]};
  } else {
    const Offsets step{plan.steps.source * along_stride,
                       plan.steps.output * problem.dst.pixel[plan.slide]};
    next = (plan.slides_along_line() ? line.step : step) * plan.kernel->outputs;
  }
  const Dim halves = plan.fetch == Fetch::kPaired ? 2 : 1;
  if (rows * cols * halves > 8) return;
  for (Dim row = 0; row < rows; ++row)
    for (Dim col = 0; col < cols; ++col)
      for (Dim half = 0; half < halves; ++half)
        sources.push_back(next.source + row * across_stride + col * along_stride +
                          half * kernels().lanes);
  if (values >= kValuesForOutputs) out = next.out;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
