// The C++ form of dnnl_threadpool.h.
#pragma once

#include "oneapi/dnnl/dnnl.hpp"
#include "oneapi/dnnl/dnnl_threadpool.h"
#include "oneapi/dnnl/dnnl_threadpool_iface.hpp"

namespace dnnl {
namespace threadpool_interop {

inline stream make_stream(const engine& eng, threadpool_iface* threadpool) {
  dnnl_stream_t made;
  error::wrap_c_api(dnnl_threadpool_interop_stream_create(&made, eng.get(), threadpool),
                    "failed to make a stream");
  return stream(made);
}

inline threadpool_iface* get_threadpool(const stream& strm) {
  return static_cast<threadpool_iface*>(dnnl_detail::ask<void*>(
      "could not query a stream", dnnl_threadpool_interop_stream_get_threadpool, strm));
}

inline status sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n, dnnl_dim_t k, float alpha,
                    const float* a, dnnl_dim_t lda, const float* b, dnnl_dim_t ldb, float beta,
                    float* c, dnnl_dim_t ldc, threadpool_iface* threadpool) {
  return static_cast<status>(dnnl_threadpool_interop_sgemm(transa, transb, m, n, k, alpha, a, lda,
                                                           b, ldb, beta, c, ldc, threadpool));
}

inline status gemm_u8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n,
                           dnnl_dim_t k, float alpha, const uint8_t* a, dnnl_dim_t lda, uint8_t ao,
                           const int8_t* b, dnnl_dim_t ldb, int8_t bo, float beta, int32_t* c,
                           dnnl_dim_t ldc, const int32_t* co, threadpool_iface* threadpool) {
  return static_cast<status>(dnnl_threadpool_interop_gemm_u8s8s32(transa, transb, offsetc, m, n, k,
                                                                  alpha, a, lda, ao, b, ldb, bo,
                                                                  beta, c, ldc, co, threadpool));
}

inline status gemm_s8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n,
                           dnnl_dim_t k, float alpha, const int8_t* a, dnnl_dim_t lda, int8_t ao,
                           const int8_t* b, dnnl_dim_t ldb, int8_t bo, float beta, int32_t* c,
                           dnnl_dim_t ldc, const int32_t* co, threadpool_iface* threadpool) {
  return static_cast<status>(dnnl_threadpool_interop_gemm_s8s8s32(transa, transb, offsetc, m, n, k,
                                                                  alpha, a, lda, ao, b, ldb, bo,
                                                                  beta, c, ldc, co, threadpool));
}

}  // namespace threadpool_interop
}  // namespace dnnl
