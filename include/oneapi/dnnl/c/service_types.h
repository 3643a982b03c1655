// Values of the process-wide settings.
#pragma once

// x86 instruction sets. Each value holds the bits of the sets that it includes.
typedef enum {
  dnnl_cpu_isa_default = 0x0,
  dnnl_cpu_isa_sse41 = 0x1,
  dnnl_cpu_isa_avx = 0x3,
  dnnl_cpu_isa_avx2 = 0x7,
  dnnl_cpu_isa_avx2_vnni = 0xf,
  dnnl_cpu_isa_avx2_vnni_2 = 0x1f,
  dnnl_cpu_isa_avx512_core = 0x27,
  dnnl_cpu_isa_avx512_core_vnni = 0x67,
  dnnl_cpu_isa_avx512_core_bf16 = 0xe7,
  dnnl_cpu_isa_avx10_1_512 = 0x1ef,
  dnnl_cpu_isa_avx512_core_fp16 = dnnl_cpu_isa_avx10_1_512,
  dnnl_cpu_isa_avx10_1_512_amx = 0xfef,
  dnnl_cpu_isa_avx512_core_amx = dnnl_cpu_isa_avx10_1_512_amx,
  dnnl_cpu_isa_avx10_1_512_amx_fp16 = 0x1fef,
  dnnl_cpu_isa_avx512_core_amx_fp16 = dnnl_cpu_isa_avx10_1_512_amx_fp16,
  dnnl_cpu_isa_avx10_2 = 0x201ff,
  dnnl_cpu_isa_avx10_2_512 = dnnl_cpu_isa_avx10_2,
  dnnl_cpu_isa_avx10_2_amx_2 = 0x22fff,
  dnnl_cpu_isa_avx10_2_512_amx_2 = dnnl_cpu_isa_avx10_2_amx_2,
} dnnl_cpu_isa_t;

typedef enum {
  dnnl_cpu_isa_no_hints = 0x0,
  dnnl_cpu_isa_prefer_ymm = 0x1,
} dnnl_cpu_isa_hints_t;

#define DNNL_JIT_PROFILE_NONE 0u
#define DNNL_JIT_PROFILE_VTUNE 1u
#define DNNL_JIT_PROFILE_LINUX_PERFMAP 2u
#define DNNL_JIT_PROFILE_LINUX_JITDUMP 4u
#define DNNL_JIT_PROFILE_LINUX_JITDUMP_USE_TSC 8u
#define DNNL_JIT_PROFILE_LINUX_PERF \
  (DNNL_JIT_PROFILE_LINUX_PERFMAP | DNNL_JIT_PROFILE_LINUX_JITDUMP)
