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
  const SweepKernel* kernel;
  Dim groups = 1, pixels = 1;  ///< of a vector
  Dim width;                   ///< the lanes in use

  /// A block has at most this many groups, images, and outputs along each axis.
  Dim block_groups, block_images = 1;
  Spatial block;
  /// Whether each block's source is first copied to a channels-last buffer.
  bool stages_source;
  /// Whether the source is channels-last, so that tiles go down strips of few pixels and channels.
  bool in_strips;
  /// Either kernel takes whole pixels, in the order of memory.
  bool streams, in_squares;
  /// Whether the destination's layout lets the kernel write to it.
  bool writes_directly;

  double cycles;

  int cross() const { return kHeight + kWidth - slide; }
  bool slides_along_line() const { return lanes != Lanes::kChannels && slide == kWidth; }
};

/// The most taps that a sweep lists, which are those of the axes that it does not slide along.
double listed_taps(const Problem&, const Arrangement&);

/// The most that a stream lists, and the most that its working memory holds.
double streamed_taps(const Problem&);
constexpr double kMaxStreamedTaps = 1 << 20;

/// The fastest by a cost model. None if the window is too large for the working memory.
std::optional<Arrangement> arrange(const Problem&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
