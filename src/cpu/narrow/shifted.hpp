// Integer matmuls whose weights are not plain s8: unsigned, of 4 bits, or with zero points.
#pragma once

#include "core/plan.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Only for floats.
Planned plan_shifted(Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
