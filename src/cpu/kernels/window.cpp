#include "cpu/kernels/window.hpp"

namespace tilednn::cpu::TILEDNN_ISA {

extern const WindowKernels window_kernels{};

}  // namespace tilednn::cpu::TILEDNN_ISA
