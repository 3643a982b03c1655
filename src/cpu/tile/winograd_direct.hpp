// The direct sums for single tiles that Winograd's algorithm would spoil.
#pragma once

#include "cpu/tile/winograd.hpp"
#include "cpu/tile/winograd_tiles.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Computes some `outputs` of a group, within one panel, for bands of one tile each. `image` and
/// the bias start at the first of those channels.
void convolve_directly(const Buffers&, const TiledImages& src, const WinogradWeights&, Dim group,
                       Range outputs, std::span<const Band> tiles, Grid<Real> image, const Finish&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
