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

  if (plan.fetch != Fetch::kInOrder) {
    patterns.assign(spread * lanes, fetched - 1);
    const Dim channels = plan.width / plan.pixels;
    for (Dim pixel = 0; pixel < plan.pixels; ++pixel)
      for (Dim channel = 0; channel < channels; ++channel)
        patterns[pixel % spread * lanes + pixel * channels + channel] =
            pixel / spread * advance + channel / problem.outputs * problem.inputs;
  }

  taps.reserve(problem.inputs * axis.kernel);
  Dim least_shift = 0, most_shift = 0;
  for (Dim input = 0; input < problem.inputs; ++input) {
    for (Dim tap = 0; tap < axis.kernel; ++tap) {
      const Dim reach = tap * axis.dilation - axis.padding;
      const Dim pixel = problem.transposed ? ceil_signed(-reach, spread) : reach;
      const Dim shift = pixel * pitch + (has_channels ? input : 0);
      const Dim pattern = problem.transposed ? pixel * spread + reach : 0;
      taps.push_back({pixel * pitch + input * source.channel,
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

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
