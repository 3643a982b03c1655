#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

struct CellKernels {};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
