// The window family: kernels that slide over pixels, and mix few channels or none.
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu {

struct WindowKernels {};

}  // namespace tilednn::cpu
