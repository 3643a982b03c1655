// Which taps of a sliding window meet the source, for convolutions, their transposes and pooling.
//
// Outputs whose windows lose the same taps to padding form a run. Within a run every offset is
// linear, so kernels need no bounds checks, no zero row and no padded copy.
#pragma once

#include <array>
#include <vector>

#include "core/operation.hpp"

namespace tilednn::cpu {

/// Along one axis: for `i < outputs` and `t < taps`, output `output + i * output_step` takes tap
/// `tap + t * tap_step` times source `source + i * source_step + t * source_tap_step`.
struct Run {
  Dim output = 0, outputs = 1;
  Dim tap = 0, taps = 1;  ///< no taps: the window is all padding
  Dim source = 0;
};

/// One spatial axis. The default is an axis of size 1, which the operation does not have.
struct SlidingAxis {
  Dim sources = 1, outputs = 1, kernel = 1;
  Dim stride = 1, dilation = 1, padding = 0;  ///< a dilation of 1 is none; padding is on the left
  Dim output_step = 1, source_step = 1, tap_step = 1, source_tap_step = 1;
  std::vector<Run> runs;  ///< each output is in exactly one
};

/// Depth, height and width.
using SlidingAxes = std::array<SlidingAxis, 3>;

/// For a convolution, deconvolution or pooling.
SlidingAxes sliding_axes(const Operation&);

/// The strides of a layout's last `axes` axes as depth, height and width, with 0 for those it
/// lacks.
std::array<Dim, 3> spatial_strides(const Layout&, int axes);

}  // namespace tilednn::cpu
