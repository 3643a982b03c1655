#include "cpu/kernels/cell.hpp"

namespace tilednn::cpu::TILEDNN_ISA {

extern const CellKernels cell_kernels{};

}  // namespace tilednn::cpu::TILEDNN_ISA
