// A gradient of small weights has too few values to share among many threads, so its sum over the
// pixels is cut into slices, which the shape fixes.
#pragma once

#include "core/plan.hpp"
#include "cpu/tile/convolution.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// The convolution of whose weights `gradient` is the gradient, with the same slots.
Operation forward_of(Operation gradient);

/// At least 1, and at most `wanted`: as many as have gradients that fit in the caches together.
Dim most_slices(const Filters&, Dim wanted);

/// `plan` writes one dense gradient for each slice, by (slice, group, output, tap, input), or with
/// the outputs last. Returns a plan that leaves their sum in `op`'s gradient, whose layout it
/// settles.
std::unique_ptr<Plan> sum_slices(Operation& op, std::unique_ptr<Plan> plan, Dim slices,
                                 bool outputs_last = false);

/// For plain data, and a destination's gradient whose pixels are evenly spaced in each image. The
/// data are words if there are `kernels`.
std::unique_ptr<Plan> plan_gradient_as_product(Operation&, const TileKernels* kernels = nullptr);

/// Null unless the data are channels-last, and there are enough channels.
std::unique_ptr<Plan> plan_gradient_by_taps(Operation&, const TileKernels* of_words = nullptr);

/// Null unless the weights have few inputs, and the destination's gradient is channels-last.
std::unique_ptr<Plan> plan_thin_gradient(Operation&, const TileKernels* of_words = nullptr);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
