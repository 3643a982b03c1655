// The loop that the kernel of a function is made of, and the map family's entry points.
#pragma once

#include "cpu/kernels/pass.hpp"
#include "cpu/kernels/runs.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

void copy(const Grid<const Real>& from, const Grid<Real>& to, Dim rows, Dim cols);
void permute(std::span<const Picked>, const Pick*, Grid<const Real> from, Grid<Real> to, Dim rows);
const Converter* converter(dnnl_data_type_t);
PassKernel eltwise_kernel(dnnl_alg_kind_t, bool is_backward, Real& alpha, Real& beta);
void toss(const Coin&, Dim first, Dim count, uint8_t* keeps);
void round_at_random(int32_t seed, const Spacing&, Real* values, Range indices);

HWY_INLINE Vector one_if(hn::Mask<Floats> condition) {
  return hn::IfThenElseZero(condition, hn::Set(d, 1));
}

/// Fills `out`, whose columns are contiguous and which really holds `T`, with
/// `values(row, col, count)`: the next `count` values of that row. `kUnroll` vectors are read
/// before any is stored; for bf16 that must be even. To stream, rows must be aligned to vectors.
template <int kUnroll, class T = Real, class Values>
HWY_INLINE void sweep(Grid<Real> out, Dim rows, Dim cols, const Values& values,
                      bool streams = false) {
  constexpr Dim kStep = kUnroll * kLanes;
  constexpr bool kIsBf16 = std::is_same_v<T, Bf16>;
  using E = std::conditional_t<kIsBf16, Element<dnnl_bf16>, Native<Real>>;
  const Storing how = storing(kIsBf16, streams);
  if constexpr (kUnroll > 1 && !kIsBf16) {
    if (cols == kLineValues) {  // such as a block of channels
      for (Dim row = 0; row < rows; ++row) {
        TILEDNN_UNROLL
        for (Dim col = 0; col < kLineValues; col += kLanes)
          hn::StoreU(values(row, col, kLanes), d, &out.data[row * out.row_stride + col]);
      }
      return;
    }
  }
  for (Dim row = 0; row < rows; ++row) {
    T* to = row_of<T>(out, row);
    Dim col = 0;
    for (; kUnroll > 1 && col < (cols & -kStep); col += kStep) {
      Vector results[kUnroll];
      TILEDNN_UNROLL
      for (int i = 0; i < kUnroll; ++i) results[i] = values(row, col + i * kLanes, kLanes);
      store_runs<E, kUnroll>(results, to + col, how);
    }
    for (; kHasCheapMasks && kUnroll > 2 && !kIsBf16 && col < (cols & -kLanes); col += kLanes)
      store(values(row, col, kLanes), to + col, kLanes);
    // One copy of the function serves whole vectors and the last part of one.
    for (; col < cols; col += kLanes) {
      const Vector result = values(row, col, cols - col);
      if constexpr (kUnroll == 1) {
        if (HWY_LIKELY(cols - col >= kLanes)) {
          store_runs<E, 1>(&result, to + col, how);
          continue;
        }
      }
      store_compactly(result, to + col, cols - col);
    }
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
