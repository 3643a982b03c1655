// The map family: kernels that treat each element of a block on its own.
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu {

struct MapKernels {
  /// `to = from`, for any strides. It moves whole vectors when either side has a stride of 1 along
  /// either axis: as a copy, a transpose in registers, a broadcast, or by picking every second value.
  void (*copy)(Grid<const float> from, Grid<float> to, Dim rows, Dim cols);
};

}  // namespace tilednn::cpu
