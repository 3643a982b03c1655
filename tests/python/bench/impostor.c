// Passes for tileDNN, with an sgemm whose last output is off by $SGEMM_ERROR times itself, and
// primitives that add 0.001 to the first element of each <id> in $WRONG_ARGUMENTS. All else comes
// from stock oneDNN, which this links.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct version {
  int major, minor, patch;
  const char* hash;
};

const struct version* dnnl_version(void) {
  static const struct version version = {3, 13, 0, "tileDNN"};
  return &version;
}

struct argument {
  int id;
  void* memory;
};

int dnnl_memory_get_data_handle(void* memory, float** data);

int dnnl_primitive_execute(void* primitive, void* stream, int count, struct argument* arguments) {
  int (*stock)(void*, void*, int, struct argument*) = dlsym(RTLD_NEXT, "dnnl_primitive_execute");
  const int status = stock(primitive, stream, count, arguments);
  const char* wrong = getenv("WRONG_ARGUMENTS");
  for (int i = 0; wrong && i < count; ++i) {
    float* data = NULL;
    char word[16];
    snprintf(word, sizeof word, "<%d>", arguments[i].id);
    if (!strstr(wrong, word)) continue;
    dnnl_memory_get_data_handle(arguments[i].memory, &data);
    data[0] += 0.001F;
  }
  return status;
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
