// Functions of two or three inputs, and the map family's table.
#include <hwy/cache_control.h>

#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

using Function = Vector(Vector x, Vector y);

template <dnnl_alg_kind_t kAlgorithm>
HWY_INLINE Vector combine(Vector x, Vector y) {
  const Vector one = hn::Set(d, 1);
  switch (kAlgorithm) {
    case dnnl_binary_add:
      return x + y;
    case dnnl_binary_sub:
      return x - y;
    case dnnl_binary_mul:
      return x * y;
    case dnnl_binary_div:
      return x / y;
    case dnnl_binary_max:
      return hn::IfThenElse(hn::Or(x > y, hn::IsNaN(x)), x, y);
    case dnnl_binary_min:
      return hn::IfThenElse(hn::Or(x < y, hn::IsNaN(x)), x, y);
    case dnnl_binary_ge:
      return hn::IfThenElseZero(x >= y, one);
    case dnnl_binary_gt:
      return hn::IfThenElseZero(x > y, one);
    case dnnl_binary_le:
      return hn::IfThenElseZero(x <= y, one);
    case dnnl_binary_lt:
      return hn::IfThenElseZero(x < y, one);
    case dnnl_binary_eq:
      return hn::IfThenElseZero(x == y, one);
    default:
      return hn::IfThenZeroElse(x == y, one);
  }
}

HWY_INLINE Vector prelu(Vector x, Vector y) { return hn::IfThenElse(x > hn::Zero(d), x, x * y); }

/// An input times its scale, which is free: these passes wait for memory, not for the multiplier.
template <class Reader>
struct Scaled {
  HWY_INLINE Scaled(const Grid<const Real>& from, Real by, bool is_bf16)
      : read{from}, scale(hn::Set(d, by)) {
    if constexpr (std::is_same_v<Reader, Contiguous>) read.is_bf16 = is_bf16;
  }

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    return read(row, col, count) * scale;
  }

  Reader read;
  Vector scale;
};

template <Function f, class Y>
struct Combined {
  HWY_INLINE Combined(const Pass& p, unsigned bf16)
      : x(p.x, p.x_scale, bf16 & Pass::kX), y(p.y, p.y_scale, bf16 & Pass::kY), c(*p.parameters) {}

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    return clamp(f(x(row, col, count), y(row, col, count)), c.low, c.high);
  }

  Scaled<Contiguous> x;
  Scaled<Y> y;
  Constants c;
};

template <Function f>
void binary_pass(const Pass& p) {
  if (p.y.col_stride == 0) return sweep<2, Combined<f, Repeated>>(p);
  sweep<2, Combined<f, Contiguous>>(p);
}

using Choice = Vector(Vector x, Vector y, Vector z);

HWY_INLINE Vector select(Vector x, Vector y, Vector z) {
  return hn::IfThenElse(z == hn::Zero(d), y, x);
}

HWY_INLINE Vector prelu_backward(Vector x, Vector y, Vector z) {
  return hn::IfThenElse(z > hn::Zero(d), x, x * y);
}

template <Choice f, class Y>
struct Chosen {
  HWY_INLINE Chosen(const Pass& p, unsigned bf16)
      : x(p.x, p.x_scale, bf16 & Pass::kX), y(p.y, p.y_scale, bf16 & Pass::kY), z{p.z} {}

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    return f(x(row, col, count), y(row, col, count), z(row, col, count));
  }

  Scaled<Contiguous> x;
  Scaled<Y> y;
  Contiguous z;
};

template <Choice f>
void ternary_pass(const Pass& p) {
  if (p.y.col_stride == 0) return sweep<1, Chosen<f, Repeated>>(p);
  sweep<1, Chosen<f, Contiguous>>(p);
}

void unchanged_pass(const Pass& p) {
  sweep<4>(p.out, p.rows, p.cols, Contiguous{p.x}, p.streams, p.ahead);
}

template <dnnl_alg_kind_t... kAlgorithms>
PassKernel find_kernel(dnnl_alg_kind_t algorithm) {
  PassKernel kernel = nullptr;
  ((kernel = algorithm == kAlgorithms ? binary_pass<combine<kAlgorithms>> : kernel), ...);
  return kernel;
}

PassKernel binary_kernel(dnnl_alg_kind_t algorithm) {
  if (algorithm == dnnl_binary_select) return ternary_pass<select>;
  return find_kernel<dnnl_binary_add, dnnl_binary_sub, dnnl_binary_mul, dnnl_binary_div,
                     dnnl_binary_max, dnnl_binary_min, dnnl_binary_ge, dnnl_binary_gt,
                     dnnl_binary_le, dnnl_binary_lt, dnnl_binary_eq, dnnl_binary_ne>(algorithm);
}

}  // namespace

extern const MapKernels map_kernels{.copy = copy,
                                    .permute = permute,
                                    .converter = converter,
                                    .eltwise = eltwise_kernel,
                                    .binary = binary_kernel,
                                    .unchanged = unchanged_pass,
                                    .prelu = binary_pass<prelu>,
                                    .prelu_backward = ternary_pass<prelu_backward>,
                                    .toss = toss,
                                    .round_at_random = round_at_random,
                                    .flush_streams = hwy::FlushStream,
                                    .takes_bf16 = kTakesBf16};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
