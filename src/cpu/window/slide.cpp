#include "cpu/window/slide.hpp"

#include <numeric>

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

SlideSteps::SlideSteps(const SlidingAxis& axis, bool transposed, int max_taps) {
  const Dim common = std::gcd(axis.stride, axis.dilation);
  tap = axis.stride / common;
  // Sharing loads splits a dilated axis into phases, which must not be too short to fill a tile.
  constexpr Dim kLeastOutputs = 4;
  const Dim unsplit = transposed ? axis.stride : 1;
  const Dim phases = axis.dilation / common;
  const bool shares = axis.kernel > tap && axis.outputs >= kLeastOutputs * phases * unsplit;
  const Dim split = shares ? phases : 1;
  if (shares || phases == 1) taps = even_piece(ceil_div(axis.kernel, tap), max_taps);
  output = split * unsplit;
  source = transposed ? split : split * axis.stride;
  if (transposed) tap = -tap;
}

Slide slide_along(const SlidingAxis& axis, bool transposed, SlideSteps steps, Dim source_stride,
                  Dim weight_stride) {
  Slide slide{steps};
  const Dim gap = std::abs(steps.tap), chains = std::min(gap, axis.kernel);
  for (Dim output = 0; output < std::min(steps.output, axis.outputs); ++output) {
    const Dim first_segment = std::ssize(slide.segments);
    for (Dim chain = 0; chain < chains; ++chain) {
      // Sources rise with a convolution's taps, and fall with a deconvolution's.
      Dim tap = transposed ? axis.kernel - 1 - chain : chain;
      for (Dim left = ceil_div(axis.kernel - chain, gap); left > 0; left -= steps.taps) {
        const Dim reach = tap * axis.dilation - axis.padding;
        if (transposed && (output - reach) % axis.stride != 0) break;
        const Dim source =
            transposed ? (output - reach) / axis.stride : output * axis.stride + reach;
        const Range inside{ceil_signed(-source, steps.source),
                           ceil_signed(axis.sources - source, steps.source)};
        slide.segments.push_back({source * source_stride, tap * weight_stride, inside,
                                  static_cast<int>(std::min(left, steps.taps))});
        tap += steps.taps * steps.tap;
      }
    }
    slide.phases.push_back({output,
                            ceil_div(axis.outputs - output, steps.output),
                            {first_segment, std::ssize(slide.segments)}});
  }
  return slide;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
