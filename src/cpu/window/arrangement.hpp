// What goes on the lanes, which axis the tiles slide along, and how the work is cut into blocks.
#pragma once

#include <optional>

#include "cpu/window/slide.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

enum class Lanes {
  kChannels,  ///< whole groups of one pixel
  kRow,       ///< a row's pixels, of one channel
  kPixels,    ///< a row's pixels, with all their channels
};

struct Arrangement {
  Lanes lanes;
  /// If this is the width, and the lanes lie along it too, a tile is consecutive vectors.
  int slide;
  SlideSteps steps;

  Fetch fetch;
  Dim groups = 1, pixels = 1;  ///< of a vector
  Dim width;                   ///< the lanes in use

  /// A block has at most this many groups, and outputs along each axis.
  Dim block_groups;
  Spatial block;
  /// Whether each block's source is first copied to a channels-last buffer.
  bool stages_source;
  /// Whether the destination's layout lets the kernel write to it.
  bool writes_directly;

  double cycles;

  bool slides_along_line() const { return lanes != Lanes::kChannels && slide == kWidth; }
};

/// The fastest by a cost model. None if the window is too large for the working memory.
std::optional<Arrangement> arrange(const Problem&);

SweepKernel sweep_kernel(const Problem&, Fetch);

/// The sources along one axis that are to be staged for some `outputs`.
Range staged_sources(const Problem&, int axis, Range outputs);
/// The most that it gives for any block.
Spatial staged_sizes(const Problem&, const Arrangement&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
