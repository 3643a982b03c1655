// Pooling that takes one window at a time, of any size.
#pragma once

#include "core/plan.hpp"
#include "cpu/window/problem.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

double fold_cycles(const Problem&);

/// `divisor` is as in a `Sweep`.
std::unique_ptr<Plan> fold_plan(const Operation&, Problem, Real divisor);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
