// The CPU as the rest of the library sees it.
#pragma once

#include "core/plan.hpp"

namespace tilednn::cpu {

const Device& device();

/// The best instruction set that the CPU has and the user's limit allows.
dnnl_cpu_isa_t effective_isa();
/// Overrides ONEDNN_MAX_CPU_ISA. Throws once kernels have been picked.
void limit_isa(dnnl_cpu_isa_t);
/// The name of the kernel table in use, such as "avx2".
const char* kernel_set_name();
/// The most threads that an execution would use now.
int max_threads();

}  // namespace tilednn::cpu
