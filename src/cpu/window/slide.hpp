// Any stride, dilation or transposition along the sliding axis, as convolutions that have none.
//
// Outputs a certain step apart form a phase. Their sources are a fixed step apart too, and so are
// those of certain taps, which therefore share their loads as one segment.
#pragma once

#include <vector>

#include "cpu/window/problem.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

/// The steps within a phase and within a segment.
struct SlideSteps {
  SlideSteps() = default;
  SlideSteps(const SlidingAxis&, bool transposed, int max_taps);

  Dim output = 1, source = 1;
  Dim tap = 1;   ///< negative for a deconvolution
  Dim taps = 1;  ///< the most that a segment has
};

struct Phase {
  Dim output, outputs;
  Range segments;
};

struct Slide {
  SlideSteps steps;
  std::vector<Phase> phases;
  std::vector<Segment> segments;
};

Slide slide_along(const SlidingAxis&, bool transposed, SlideSteps, Dim source_stride,
                  Dim weight_stride);

/// The least integer that is not below `value / divisor`, for a value of either sign.
constexpr Dim ceil_signed(Dim value, Dim divisor) {
  return value > 0 ? ceil_div(value, divisor) : value / divisor;
}

/// The indices `i < count` for which `first + i * step` is among `wanted`.
inline Range indices_among(Range wanted, Dim first, Dim step, Dim count) {
  const auto below = [&](Dim bound) {
    const Dim distance = std::max<Dim>(bound - first, 0);
    return std::min(count, step == 1 ? distance : ceil_div(distance, step));
  };
  return {below(wanted.begin), below(wanted.end)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
