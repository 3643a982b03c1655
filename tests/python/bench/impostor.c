// Passes for tileDNN, with an sgemm whose last output is off by $SGEMM_ERROR times itself.
// Every other function comes from stock oneDNN, which this links.
#include <stdint.h>
#include <stdlib.h>

struct version {
  int major, minor, patch;
  const char* hash;
};

const struct version* dnnl_version(void) {
  static const struct version version = {3, 13, 0, "tileDNN"};
  return &version;
}

int dnnl_sgemm(char transpose_a, char transpose_b, int64_t m, int64_t n, int64_t k, float alpha,
               const float* a, int64_t lda, const float* b, int64_t ldb, float beta, float* c,
               int64_t ldc) {
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      float sum = 0;
      for (int64_t p = 0; p < k; ++p) {
        sum += a[transpose_a == 'N' ? i * lda + p : p * lda + i] *
               b[transpose_b == 'N' ? p * ldb + j : j * ldb + p];
      }
      c[i * ldc + j] = alpha * sum + beta * c[i * ldc + j];
    }
  }
  c[(m - 1) * ldc + n - 1] *= 1 + strtof(getenv("SGEMM_ERROR"), NULL);
  return 0;
}
