// dnnl_sgemm, on OpenMP or on a caller's thread pool.
#include "api/log.hpp"
#include "cpu/pool.hpp"
#include "cpu/sgemm.hpp"
#include "oneapi/dnnl/dnnl_threadpool.h"

using namespace tilednn;
using namespace tilednn::api;

namespace {

/// A row-major matrix as the caller passes it, which may be stored transposed.
template <class T>
struct Matrix {
  Matrix(char name, char transposition, T* data, Dim rows, Dim cols, Dim leading)
      : transposed(transposition == 'T' || transposition == 't'),
        stored_cols(transposed ? rows : cols),
        leading(leading),
        data(data) {
    require(transposed || transposition == 'N' || transposition == 'n', "`trans", name,
            "` must be 'N' or 'T'");
    require(leading >= std::max<Dim>(stored_cols, 1), "`ld", name, "` is ", leading,
            ", and a stored row of `", name, "` has ", stored_cols, " elements");
    require(data || rows == 0 || cols == 0, "`", name, "` is null");
  }

  cpu::Grid<T> grid() const { return {data, transposed ? 1 : leading, transposed ? leading : 1}; }

  bool transposed;
  Dim stored_cols, leading;
  T* data;
};

void log_sgemm(const Matrix<const float>& a, const Matrix<const float>& b, Dim m, Dim n, Dim k,
               float alpha, float beta, double start) {
  const double end = verbose::milliseconds();
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << "cpu,gemm_api,,undef,src_f32::blocked:" << (a.transposed ? "ba" : "ab")
      << ":f0 wei_f32::blocked:" << (b.transposed ? "ba" : "ab") << ":f0 dst_f32::blocked:ab:f0,";
  if (a.leading != a.stored_cols) out << "lda:" << a.leading << ' ';
  if (b.leading != b.stored_cols) out << "ldb:" << b.leading << ' ';
  if (alpha != 1) out << "attr-scales:src:common:" << alpha << ' ';
  if (beta != 0) out << "attr-post-ops:sum:" << beta << ' ';
  out << ",," << m << 'x' << k << ':' << k << 'x' << n;
  log_timed("gemm_api", "exec", out.str(), start, end);
}

/// Checks the arguments, and returns the work.
auto checked_sgemm(char transa, char transb, Dim m, Dim n, Dim k, float alpha, const float* a,
                   Dim lda, const float* b, Dim ldb, float beta, float* c, Dim ldc) {
  require(m >= 0 && n >= 0 && k >= 0, "`m`, `n` and `k` must not be negative");
  const Matrix left('a', transa, a, m, k, lda), right('b', transb, b, k, n, ldb);
  const Matrix result('c', 'N', c, m, n, ldc);
  return [=] {
    if (m == 0 || n == 0) return;
    const bool logs = verbose::on(verbose::kExecute);
    const double start = logs ? verbose::milliseconds() : 0;
    cpu::sgemm(left.grid(), right.grid(), result.grid(), m, n, k, alpha, beta);
    if (logs) log_sgemm(left, right, m, n, k, alpha, beta, start);
  };
}

}  // namespace

dnnl_status_t dnnl_sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n, dnnl_dim_t k,
                         float alpha, const float* a, dnnl_dim_t lda, const float* b,
                         dnnl_dim_t ldb, float beta, float* c, dnnl_dim_t ldc) {
  return guard({"gemm_api", "exec"}, [&] {
    checked_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)();
  });
}

dnnl_status_t dnnl_threadpool_interop_sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n,
                                            dnnl_dim_t k, float alpha, const float* a,
                                            dnnl_dim_t lda, const float* b, dnnl_dim_t ldb,
                                            float beta, float* c, dnnl_dim_t ldc,
                                            void* threadpool) {
  return guard({"gemm_api", "exec"}, [&] {
    const auto work = checked_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    auto* threads = static_cast<cpu::Pool::Threads*>(threadpool);
    // There is no stream to wait for, so the result is due on return, and one of the pool's own
    // threads must not wait for the pool.
    const auto pool =
        std::make_shared<cpu::Pool>(threads && !threads->get_in_parallel() ? threads : nullptr);
    pool->submit(work);
    pool->wait();
  });
}
