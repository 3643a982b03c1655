// The GEMM calls, on OpenMP or on a caller's thread pool.
#include "ops/gemm.hpp"

#include "api/log.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "cpu/pool.hpp"
#include "cpu/sgemm.hpp"
#include "oneapi/dnnl/dnnl_threadpool.h"

using namespace tilednn;
using namespace tilednn::api;

namespace {

/// A row-major matrix as the caller passes it, which may be stored transposed.
struct Matrix {
  Matrix(char name, char transposition, dnnl_data_type_t type, const void* data, Dim rows, Dim cols,
         Dim leading)
      : transposed(transposition == 'T' || transposition == 't'),
        type(type),
        data(const_cast<void*>(data)),
        rows(rows),
        cols(cols),
        leading(leading) {
    require(rows >= 0 && cols >= 0, "`m`, `n` and `k` must not be negative");
    require(transposed || transposition == 'N' || transposition == 'n', "`trans", name,
            "` must be 'N' or 'T'");
    require(leading >= std::max<Dim>(stored_cols(), 1), "`ld", name, "` is ", leading,
            ", and a stored row of `", name, "` has ", stored_cols(), " elements");
    require(data || rows == 0 || cols == 0, "`", name, "` is null");
  }

  Dim stored_cols() const { return transposed ? rows : cols; }
  std::array<Dim, 2> strides() const {
    return {transposed ? 1 : leading, transposed ? leading : 1};
  }
  cpu::Grid<float> grid() const { return {static_cast<float*>(data), strides()[0], strides()[1]}; }
  Layout layout(Dim of_rows, Dim of_cols) const {
    return Layout::strided(std::array{of_rows, of_cols}, type, strides());
  }

  bool transposed;
  dnnl_data_type_t type;
  void* data;
  Dim rows, cols, leading;
};

/// What only the calls for integers take.
struct Offsets {
  int32_t of_a = 0;
  int8_t of_b = 0;
  const int32_t* of_c = nullptr;
  Dim rows = 0, cols = 0;  ///< of `of_c`
};

/// A call whose arguments have been checked.
struct Call {
  void run() const {
    if (c.rows == 0 || c.cols == 0) return;
    const bool logs = verbose::on(verbose::kExecute);
    const double start = logs ? verbose::milliseconds() : 0;
    if (a.type == dnnl_f32)
      cpu::sgemm(a.grid(), b.grid(), c.grid(), c.rows, c.cols, a.cols, alpha, beta);
    else
      run_narrow();
    if (logs) log(start, verbose::milliseconds());
  }

  /// There is no stream to wait for, so the result is due on return, and one of the pool's own
  /// threads must not wait for the pool.
  void run_on(void* threadpool) const {
    auto* threads = static_cast<cpu::Pool::Threads*>(threadpool);
    const auto pool =
        std::make_shared<cpu::Pool>(threads && !threads->get_in_parallel() ? threads : nullptr);
    pool->submit([*this] { run(); });
    pool->wait();
  }

  void run_narrow() const {
    const Dim depth = alpha == 0 ? 0 : a.cols;
    ops::Gemm gemm{.a = a.layout(c.rows, depth),
                   .b = b.layout(depth, c.cols),
                   .c = c.layout(c.rows, c.cols),
                   .alpha = depth == 0 ? 1 : alpha,
                   .beta = beta,
                   .a_has_point = offsets.of_a != 0,
                   .b_has_point = offsets.of_b != 0};
    if (std::ranges::any_of(std::span(offsets.of_c, offsets.rows * offsets.cols), std::identity{}))
      gemm.offsets = Layout::strided(std::array{offsets.rows, offsets.cols}, dnnl_s32);
    const std::unique_ptr<Plan> plan = ops::plan_gemm(cpu_engine().device, gemm);
    const Allocation scratchpad(plan->scratchpad_bytes);
    Offsets own = offsets;
    plan->run({{a.data, b.data, c.data, const_cast<int32_t*>(own.of_c), &own.of_a, &own.of_b},
               scratchpad.data()});
  }

  void log(double start, double end) const {
    Text out;
    const auto put = [&](const char* name, const Matrix& matrix) {
      out << name << name_of(matrix.type) << "::blocked:" << (matrix.transposed ? "ba" : "ab")
          << ":f0";
    };
    put("cpu,gemm_api,,undef,src_", a);
    put(" wei_", b);
    put(" dst_", c);
    out << ',';
    if (a.leading != a.stored_cols()) out << "lda:" << a.leading << ' ';
    if (b.leading != b.stored_cols()) out << "ldb:" << b.leading << ' ';
    if (alpha != 1) out << "attr-scales:src:common:" << alpha << ' ';
    if (beta != 0) out << "attr-post-ops:sum:" << beta << ' ';
    out << ",," << a.rows << 'x' << a.cols << ':' << b.rows << 'x' << b.cols;
    log_timed("gemm_api", "exec", out.str(), start, end);
  }

  Matrix a, b, c;
  float alpha, beta;
  Offsets offsets{};
};

Call of_floats(dnnl_data_type_t type, char transa, char transb, Dim m, Dim n, Dim k, float alpha,
               const void* a, Dim lda, const void* b, Dim ldb, float beta, float* c, Dim ldc) {
  return {{'a', transa, type, a, m, k, lda},
          {'b', transb, type, b, k, n, ldb},
          {'c', 'N', dnnl_f32, c, m, n, ldc},
          alpha,
          beta};
}

Offsets checked_offsets(char offsetc, Dim m, Dim n, int32_t ao, int8_t bo, const int32_t* co) {
  const auto is = [&](std::string_view letters) { return letters.find(offsetc) != letters.npos; };
  require(is("FfCcRr"), "`offsetc` must be 'F', 'C' or 'R'");
  require(co || m == 0 || n == 0, "`co` is null");
  return {ao, bo, co, is("Cc") ? m : 1, is("Rr") ? n : 1};
}

}  // namespace

dnnl_status_t dnnl_sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n, dnnl_dim_t k,
                         float alpha, const float* a, dnnl_dim_t lda, const float* b,
                         dnnl_dim_t ldb, float beta, float* c, dnnl_dim_t ldc) {
  return guard({"gemm_api", "exec"}, [&] {
    of_floats(dnnl_f32, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc).run();
  });
}

dnnl_status_t dnnl_threadpool_interop_sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n,
                                            dnnl_dim_t k, float alpha, const float* a,
                                            dnnl_dim_t lda, const float* b, dnnl_dim_t ldb,
                                            float beta, float* c, dnnl_dim_t ldc,
                                            void* threadpool) {
  return guard({"gemm_api", "exec"}, [&] {
    of_floats(dnnl_f32, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
        .run_on(threadpool);
  });
}

// oneDNN exports this and declares it in no header, so each caller has a declaration of its own,
// with which one of ours could clash.
extern "C" DNNL_API dnnl_status_t dnnl_gemm_bf16bf16f32(char transa, char transb, Dim m, Dim n,
                                                        Dim k, float alpha, const uint16_t* a,
                                                        Dim lda, const uint16_t* b, Dim ldb,
                                                        float beta, float* c, Dim ldc) {
  return guard({"gemm_api", "exec"}, [&] {
    of_floats(dnnl_bf16, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc).run();
  });
}

// The four calls for integers differ only in the type of `a`, and in whether a pool comes last.
#define INTEGER_GEMM(name, A, type, running, ...)                                                \
  dnnl_status_t name(char transa, char transb, char offsetc, Dim m, Dim n, Dim k, float alpha,   \
                     const A* a, Dim lda, A ao, const int8_t* b, Dim ldb, int8_t bo, float beta, \
                     int32_t* c, Dim ldc, const int32_t* co __VA_OPT__(, ) __VA_ARGS__) {        \
    return guard({"gemm_api", "exec"}, [&] {                                                     \
      const Call call{{'a', transa, type, a, m, k, lda},                                         \
                      {'b', transb, dnnl_s8, b, k, n, ldb},                                      \
                      {'c', 'N', dnnl_s32, c, m, n, ldc},                                        \
                      alpha,                                                                     \
                      beta,                                                                      \
                      checked_offsets(offsetc, m, n, ao, bo, co)};                               \
      call.running;                                                                              \
    });                                                                                          \
  }

INTEGER_GEMM(dnnl_gemm_u8s8s32, uint8_t, dnnl_u8, run())
INTEGER_GEMM(dnnl_gemm_s8s8s32, int8_t, dnnl_s8, run())
INTEGER_GEMM(dnnl_threadpool_interop_gemm_u8s8s32, uint8_t, dnnl_u8, run_on(pool), void* pool)
INTEGER_GEMM(dnnl_threadpool_interop_gemm_s8s8s32, int8_t, dnnl_s8, run_on(pool), void* pool)
