#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

struct ReduceKernels {};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
