// Products of row-major matrices: c (m x n) = alpha * a (m x k) * b (k x n) + beta * c.
// `transa` and `transb` are 'T' for a matrix that is stored transposed, and otherwise 'N'.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API dnnl_status_t dnnl_sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n,
                                  dnnl_dim_t k, float alpha, const float* a, dnnl_dim_t lda,
                                  const float* b, dnnl_dim_t ldb, float beta, float* c,
                                  dnnl_dim_t ldc);

// These subtract `ao` from a and `bo` from b, and add `co` to the result. `offsetc` says whether
// `co` is one value ('F'), a column of m ('C') or a row of n ('R').
DNNL_API dnnl_status_t dnnl_gemm_u8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m,
                                         dnnl_dim_t n, dnnl_dim_t k, float alpha, const uint8_t* a,
                                         dnnl_dim_t lda, uint8_t ao, const int8_t* b,
                                         dnnl_dim_t ldb, int8_t bo, float beta, int32_t* c,
                                         dnnl_dim_t ldc, const int32_t* co);
DNNL_API dnnl_status_t dnnl_gemm_s8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m,
                                         dnnl_dim_t n, dnnl_dim_t k, float alpha, const int8_t* a,
                                         dnnl_dim_t lda, int8_t ao, const int8_t* b, dnnl_dim_t ldb,
                                         int8_t bo, float beta, int32_t* c, dnnl_dim_t ldc,
                                         const int32_t* co);

#ifdef __cplusplus
}
#endif
