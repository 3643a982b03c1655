// Process-wide settings, and the matrix products that need no primitive.
#pragma once

#include <string>

#include "oneapi/dnnl/cpp/enums.hpp"
#include "oneapi/dnnl/cpp/handle.hpp"

namespace dnnl {

enum class status {
  success = dnnl_success,
  out_of_memory = dnnl_out_of_memory,
  invalid_arguments = dnnl_invalid_arguments,
  unimplemented = dnnl_unimplemented,
  last_impl_reached = dnnl_last_impl_reached,
  runtime_error = dnnl_runtime_error,
  not_required = dnnl_not_required,
};

enum class cpu_isa {
  isa_default = dnnl_cpu_isa_default,
  sse41 = dnnl_cpu_isa_sse41,
  avx = dnnl_cpu_isa_avx,
  avx2 = dnnl_cpu_isa_avx2,
  avx2_vnni = dnnl_cpu_isa_avx2_vnni,
  avx2_vnni_2 = dnnl_cpu_isa_avx2_vnni_2,
  avx512_core = dnnl_cpu_isa_avx512_core,
  avx512_core_vnni = dnnl_cpu_isa_avx512_core_vnni,
  avx512_core_bf16 = dnnl_cpu_isa_avx512_core_bf16,
  avx10_1_512 = dnnl_cpu_isa_avx10_1_512,
  avx512_core_fp16 = dnnl_cpu_isa_avx512_core_fp16,
  avx10_1_512_amx = dnnl_cpu_isa_avx10_1_512_amx,
  avx512_core_amx = dnnl_cpu_isa_avx512_core_amx,
  avx10_1_512_amx_fp16 = dnnl_cpu_isa_avx10_1_512_amx_fp16,
  avx512_core_amx_fp16 = dnnl_cpu_isa_avx512_core_amx_fp16,
  avx10_2 = dnnl_cpu_isa_avx10_2,
  avx10_2_512 = dnnl_cpu_isa_avx10_2_512,
  avx10_2_amx_2 = dnnl_cpu_isa_avx10_2_amx_2,
  avx10_2_512_amx_2 = dnnl_cpu_isa_avx10_2_512_amx_2,
};

enum class cpu_isa_hints {
  no_hints = dnnl_cpu_isa_no_hints,
  prefer_ymm = dnnl_cpu_isa_prefer_ymm,
};

using version_t = dnnl_version_t;
inline const version_t* version() { return dnnl_version(); }

inline status set_verbose(int level) { return static_cast<status>(dnnl_set_verbose(level)); }
inline bool verbose_profiling_enabled() {
  int enabled = 0;
  return dnnl_verbose_profiling_enabled(&enabled) == dnnl_success && enabled != 0;
}

inline status set_default_fpmath_mode(fpmath_mode mode) {
  return static_cast<status>(dnnl_set_default_fpmath_mode(convert_to_c(mode)));
}
inline fpmath_mode get_default_fpmath_mode() {
  return static_cast<fpmath_mode>(dnnl_detail::ask<dnnl_fpmath_mode_t>(
      "could not get the default fpmath mode", dnnl_get_default_fpmath_mode));
}

inline status set_max_cpu_isa(cpu_isa isa) {
  return static_cast<status>(dnnl_set_max_cpu_isa(static_cast<dnnl_cpu_isa_t>(isa)));
}
inline cpu_isa get_effective_cpu_isa() {
  return static_cast<cpu_isa>(dnnl_get_effective_cpu_isa());
}

inline status set_cpu_isa_hints(cpu_isa_hints hints) {
  return static_cast<status>(dnnl_set_cpu_isa_hints(static_cast<dnnl_cpu_isa_hints_t>(hints)));
}
inline cpu_isa_hints get_cpu_isa_hints() {
  return static_cast<cpu_isa_hints>(dnnl_get_cpu_isa_hints());
}

inline void set_primitive_cache_capacity(int capacity) {
  dnnl_detail::call("could not set the cache's capacity", dnnl_set_primitive_cache_capacity,
                    capacity);
}
inline int get_primitive_cache_capacity() {
  return dnnl_detail::ask<int>("could not get the cache's capacity",
                               dnnl_get_primitive_cache_capacity);
}

inline status set_jit_dump(int enable) { return static_cast<status>(dnnl_set_jit_dump(enable)); }
inline status set_jit_profiling_flags(unsigned flags) {
  return static_cast<status>(dnnl_set_jit_profiling_flags(flags));
}
inline status set_jit_profiling_jitdumpdir(const std::string& dir) {
  return static_cast<status>(dnnl_set_jit_profiling_jitdumpdir(dir.c_str()));
}

inline status sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n, dnnl_dim_t k, float alpha,
                    const float* a, dnnl_dim_t lda, const float* b, dnnl_dim_t ldb, float beta,
                    float* c, dnnl_dim_t ldc) {
  return static_cast<status>(
      dnnl_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc));
}

inline status gemm_u8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n,
                           dnnl_dim_t k, float alpha, const uint8_t* a, dnnl_dim_t lda, uint8_t ao,
                           const int8_t* b, dnnl_dim_t ldb, int8_t bo, float beta, int32_t* c,
                           dnnl_dim_t ldc, const int32_t* co) {
  return static_cast<status>(dnnl_gemm_u8s8s32(transa, transb, offsetc, m, n, k, alpha, a, lda, ao,
                                               b, ldb, bo, beta, c, ldc, co));
}

inline status gemm_s8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n,
                           dnnl_dim_t k, float alpha, const int8_t* a, dnnl_dim_t lda, int8_t ao,
                           const int8_t* b, dnnl_dim_t ldb, int8_t bo, float beta, int32_t* c,
                           dnnl_dim_t ldc, const int32_t* co) {
  return static_cast<status>(dnnl_gemm_s8s8s32(transa, transb, offsetc, m, n, k, alpha, a, lda, ao,
                                               b, ldb, bo, beta, c, ldc, co));
}

}  // namespace dnnl
