#include "cpu/kernels/reduce.hpp"

namespace tilednn::cpu::TILEDNN_ISA {

extern const ReduceKernels reduce_kernels{};

}  // namespace tilednn::cpu::TILEDNN_ISA
