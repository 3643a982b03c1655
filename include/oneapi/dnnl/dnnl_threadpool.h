// Running on a program's own threads. Each `threadpool` is a
// dnnl::threadpool_interop::threadpool_iface, or null for the calling thread alone.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// The pool must outlive the stream. If it is asynchronous, so is the stream.
DNNL_API dnnl_status_t dnnl_threadpool_interop_stream_create(dnnl_stream_t* stream,
                                                             dnnl_engine_t engine,
                                                             void* threadpool);
DNNL_API dnnl_status_t dnnl_threadpool_interop_stream_get_threadpool(dnnl_stream_t stream,
                                                                     void** threadpool);

// A setting of the calling thread. It has no effect: every primitive suits a pool of any size.
DNNL_API dnnl_status_t dnnl_threadpool_interop_set_max_concurrency(int max_concurrency);
DNNL_API dnnl_status_t dnnl_threadpool_interop_get_max_concurrency(int* max_concurrency);

// As in c/gemm.h. The result is there on return, whatever the pool.
DNNL_API dnnl_status_t dnnl_threadpool_interop_sgemm(char transa, char transb, dnnl_dim_t m,
                                                     dnnl_dim_t n, dnnl_dim_t k, float alpha,
                                                     const float* a, dnnl_dim_t lda, const float* b,
                                                     dnnl_dim_t ldb, float beta, float* c,
                                                     dnnl_dim_t ldc, void* threadpool);
DNNL_API dnnl_status_t dnnl_threadpool_interop_gemm_u8s8s32(
    char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n, dnnl_dim_t k, float alpha,
    const uint8_t* a, dnnl_dim_t lda, uint8_t ao, const int8_t* b, dnnl_dim_t ldb, int8_t bo,
    float beta, int32_t* c, dnnl_dim_t ldc, const int32_t* co, void* threadpool);
DNNL_API dnnl_status_t dnnl_threadpool_interop_gemm_s8s8s32(
    char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n, dnnl_dim_t k, float alpha,
    const int8_t* a, dnnl_dim_t lda, int8_t ao, const int8_t* b, dnnl_dim_t ldb, int8_t bo,
    float beta, int32_t* c, dnnl_dim_t ldc, const int32_t* co, void* threadpool);

#ifdef __cplusplus
}
#endif
