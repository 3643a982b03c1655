// Data such as nChw16c needs no conversion where channels do not mix: each of its blocks of
// channels is a channels-last tensor.
#pragma once

#include "core/plan.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

/// The size of the one block of a layout that blocks nothing but `axis`, or 0.
Dim block_along(const Layout&, int axis);

/// Plans the operation on one block. A convolution must be depthwise.
Planned by_channel_blocks(Operation&);

/// Cuts planar data into pieces of a few channels, so that their conversions stay in cache.
Planned by_planes(Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
