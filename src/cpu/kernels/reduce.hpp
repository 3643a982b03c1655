#pragma once

namespace tilednn::cpu {

struct ReduceKernels {};

}  // namespace tilednn::cpu
