// How the vectors of an arrangement lie on their line.
#pragma once

#include <vector>

#include "cpu/window/arrangement.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

/// Where a kernel finds its weights: by vector or group, by channel of a group, and by tap.
struct WeightStrides {
  Dim group = 0, output = 0, input = 0;
  Spatial tap{};
};

struct LineLayout {
  /// `source` has the strides of what the kernel reads, which may be a staged copy.
  LineLayout(const Problem&, const Arrangement&, const Strides& source, const WeightStrides&);

  Line line;  ///< lacks its patterns
  std::vector<Lane> patterns;
  /// A group's input channels, times the taps along the width if the lanes lie along it.
  std::vector<Tap> taps;
  Offsets step;  ///< from one vector to the next
  /// The full vectors that no tap takes off the line.
  Range interior;
};

/// What the kernel is to prefetch, as in a `Sweep`.
struct Lookahead {
  Lookahead(const Problem&, const Arrangement&, const LineLayout&);

  SmallVector<Dim, 8> sources;
  Dim out = 0;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
