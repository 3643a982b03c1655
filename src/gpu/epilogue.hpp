// Generates the end of every kernel from an operation's elementwise steps.
#pragma once

#include "gpu/kernel.hpp"
#include "ops/steps.hpp"

namespace tilednn::gpu {

/// A tensor's strides along the axes by which a kernel names an element of the destination.
using StridesOf = std::function<Strides(const Argument&)>;

/// Gives the kernel the destination, and
///
///     void finish(const Arguments* a, real x, const Index at[PLACE_AXES]);
///
/// which takes `x` through the steps and stores it at `at`; `stepped` returns it instead. The axes
/// are the destination's own, unless `StridesOf` merges, splits or reorders them. Only kernels
/// whose tensors are plain can leave it out.
void add_epilogue(Kernel&, const Operation&, const StridesOf& = {}, ops::StepsDone = {});

}  // namespace tilednn::gpu
