#pragma once

namespace tilednn::cpu {

struct CellKernels {};

}  // namespace tilednn::cpu
