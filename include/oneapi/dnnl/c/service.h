// Process-wide settings.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Caps the instruction set, as ONEDNN_MAX_CPU_ISA does. Call it before any other function.
DNNL_API dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa);
DNNL_API dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void);
DNNL_API dnnl_status_t dnnl_set_cpu_isa_hints(dnnl_cpu_isa_hints_t hints);
DNNL_API dnnl_cpu_isa_hints_t dnnl_get_cpu_isa_hints(void);

// For compatibility: tileDNN has no primitive cache, and generates no code for the CPU.
DNNL_API dnnl_status_t dnnl_get_primitive_cache_capacity(int* capacity);
DNNL_API dnnl_status_t dnnl_set_primitive_cache_capacity(int capacity);
DNNL_API dnnl_status_t dnnl_set_jit_dump(int enable);
DNNL_API dnnl_status_t dnnl_set_jit_profiling_flags(unsigned flags);
DNNL_API dnnl_status_t dnnl_set_jit_profiling_jitdumpdir(const char* dir);

#ifdef __cplusplus
}
#endif
