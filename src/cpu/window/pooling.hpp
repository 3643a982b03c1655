// What the planners of pooling share.
#pragma once

#include "cpu/window/arrangement.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

/// A backward pass as a deconvolution from the destination's gradient, as DNNL_ARG_SRC, to the
/// source's, as DNNL_ARG_DST. The problem of a gradient is that of its transpose.
Operation transpose_of(const Operation&);

Planned maximum_gradient(Operation&, const Operation& transpose, Problem);
Planned average_gradient(Operation&, const Operation& transpose, Problem, bool counts_padding);

/// For an axis of a transpose: whether any window holds padding.
bool meets_padding(const SlidingAxis&);
Windows windows_along(const SlidingAxis&);

/// Runs `stream` and nothing else. `divisor` is as in a `Sweep`.
std::unique_ptr<Plan> stream_plan(const Operation&, Problem, Lanes, void (*stream)(const Sweep&),
                                  Real divisor);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
