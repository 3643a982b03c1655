// Makes the kernel of a pass from a function of one vector.
#pragma once

#include "cpu/kernels/math.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

struct Constants {
  Vector alpha, beta;
};

using Function = Vector(Vector, const Constants&);

/// `f(x)`, times the gradient if `kChains`. If `kMixed`, any plate may hold bf16: one loop serves
/// every mix, by branches that never change their way.
template <Function f, bool kChains, bool kMixed>
struct Applied {
  HWY_INLINE explicit Applied(const Pass& pass, const Instruction& step)
      : x(pass.x), y(step.y), out(pass.out), c{splat(step.alpha), splat(step.beta)} {}

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    if (!kMixed) __builtin_prefetch(out.at<Real>(row, col) + out.ahead);
    const Vector result = f(read(x, row, col, count), c);
    if (!kChains) return result;
    return result * (y.col_stride ? read(y, row, col, count) : splat(*y.at<Real>(row, 0)));
  }

  static HWY_INLINE Vector read(const Plate& from, Dim row, Dim col, Dim count) {
    if (kMixed && HWY_LIKELY(from.type == Held::kBf16)) return load(from.at<Bf16>(row, col), count);
    if (!kMixed) __builtin_prefetch(from.at<Real>(row, col) + from.ahead);
    return load_compactly(from.at<Real>(row, col), count);
  }

  Plate x, y, out;
  Constants c;
};

template <class Values>
HWY_NOINLINE HWY_FLATTEN void apply_mixed(const Pass& pass) {
  const Values values(pass, pass.instructions[0]);
  const bool is_bf16 = pass.out.type == Held::kBf16, is_native = has_bf16_rounding();
  for (Dim row = 0, rows = pass.rows, cols = pass.cols; row < rows; ++row) {
    Real* reals = values.out.template at<Real>(row, 0);
    Bf16* codes = values.out.template at<Bf16>(row, 0);
    Dim col = 0;
    for (; col + 2 * kLanes <= cols; col += 2 * kLanes) {
      const Vector first = values(row, col, kLanes), second = values(row, col + kLanes, kLanes);
      if (HWY_LIKELY(is_bf16)) {
        hn::StoreU(encode_pair(first, second, is_native), bf16_pair, codes + col);
      } else {
        hn::StoreU(first, d, reals + col);
        hn::StoreU(second, d, reals + col + kLanes);
      }
    }
    for (; col < cols; col += kLanes) {
      const Vector last = values(row, col, cols - col);
      is_bf16 ? store_part(last, codes + col, cols - col) : store(last, reals + col, cols - col);
    }
  }
}

/// Doubles are too seldom used to pay for the room that unrolled loops take.
template <Function f, int kUnroll = 1, bool kChains = false>
HWY_FLATTEN void forward(const Pass& pass) {
  const Instruction& step = pass.instructions[0];
  if constexpr (kTakesBf16)
    if (pass.x.type != Held::kReal || pass.out.type != Held::kReal || step.y.type != Held::kReal)
      return apply_mixed<Applied<f, kChains, true>>(pass);
  sweep<kIsDouble ? 1 : kUnroll>({pass.out.at<Real>(0, 0), pass.out.row_stride}, pass.rows,
                                 pass.cols, Applied<f, kChains, false>(pass, step), pass.streams);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
