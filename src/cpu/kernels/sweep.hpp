// The loop that every map kernel is made of, and the family's entry points.
#pragma once

#include "cpu/kernels/bf16.hpp"
#include "cpu/kernels/map.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

void copy(const Grid<const Real>& from, const Grid<Real>& to, Dim rows, Dim cols);
void permute(std::span<const Picked>, const Pick*, Grid<const Real> from, Grid<Real> to, Dim rows);
const Converter* converter(dnnl_data_type_t);
PassKernel eltwise_kernel(dnnl_alg_kind_t, bool is_backward, Pass::Parameters&);
void toss(const Coin&, Dim first, Dim count, uint8_t* keeps);
void round_at_random(int32_t seed, const Spacing&, Real* values, Range indices);

HWY_INLINE void put(Vector values, Real* to, bool streams) {
  HWY_UNLIKELY(streams) ? hn::Stream(values, d, to) : hn::StoreU(values, d, to);
}

/// For `kVectors` vectors from (row, col).
template <int kVectors>
HWY_INLINE void prefetch(const Ahead& ahead, Dim row, Dim col) {
  if (!ahead.first.data) return;
  TILEDNN_UNROLL
  for (Dim i = 0; i < kVectors * kLanes; i += kLineValues) {
    __builtin_prefetch(ahead.first.data + row * ahead.first.row_stride + col + i);
    __builtin_prefetch(ahead.second.data + row * ahead.second.row_stride + col + i);
  }
}

/// Fills `out`, whose columns are contiguous, with `values(row, col, count)`: the next `count`
/// values of that row. `kUnroll` vectors are read before any is stored. To stream, rows must be
/// aligned to vectors.
template <int kUnroll, class Values>
HWY_INLINE void sweep(Grid<Real> out, Dim rows, Dim cols, const Values& values,
                      bool streams = false, Ahead ahead = {}) {
  constexpr Dim kStep = kUnroll * kLanes;
  const Dim unrolled = cols & -kStep, whole = cols & -kLanes, rest = cols & (kLanes - 1);
  Real* to = out.data;
  if (kUnroll > 1 && cols == kLineValues) {  // such as a block of channels
    for (Dim row = 0; row < rows; ++row, to += out.row_stride) {
      TILEDNN_UNROLL
      for (Dim col = 0; col < kLineValues; col += kLanes)
        put(values(row, col, kLanes), to + col, streams);
    }
    return;
  }
  for (Dim row = 0; row < rows; ++row, to += out.row_stride) {
    Dim col = 0;
    for (; col < unrolled; col += kStep) {
      prefetch<kUnroll>(ahead, row, col);
      Vector results[kUnroll];
      TILEDNN_UNROLL
      for (int i = 0; i < kUnroll; ++i) results[i] = values(row, col + i * kLanes, kLanes);
      TILEDNN_UNROLL
      for (int i = 0; i < kUnroll; ++i) put(results[i], to + col + i * kLanes, streams);
    }
    for (; kUnroll > 1 && col < whole; col += kLanes) {
      prefetch<1>(ahead, row, col);
      put(values(row, col, kLanes), to + col, streams);
    }
    if (rest) hn::StoreN(values(row, whole, rest), d, to + whole, rest);
  }
}

/// The same, where `out` may hold bf16, which is cheaper to round two vectors at a time.
template <class Values>
HWY_INLINE void sweep_pairs(Grid<Real> out, bool is_bf16, Dim rows, Dim cols,
                            const Values& values) {
  const bool is_native = has_bf16_rounding();
  for (Dim row = 0; row < rows; ++row) {
    Real* reals = row_of<Real>(out, row);
    Bf16* codes = row_of<Bf16>(out, row);
    Dim col = 0;
    for (; col + 2 * kLanes <= cols; col += 2 * kLanes) {
      const Vector first = values(row, col, kLanes), second = values(row, col + kLanes, kLanes);
      if (HWY_LIKELY(is_bf16)) {
        if (!store_pair(first, second, codes + col, is_native)) break;
      } else {
        hn::StoreU(first, d, reals + col);
        hn::StoreU(second, d, reals + col + kLanes);
      }
    }
    for (; col < cols; col += kLanes) {
      const Vector last = values(row, col, cols - col);
      is_bf16 ? store(last, codes + col, cols - col) : store(last, reals + col, cols - col);
    }
  }
}

/// One loop serves every mix of types, by branches that never change their way.
template <class Values>
HWY_NOINLINE HWY_FLATTEN void sweep_mixed(const Pass& pass) {
  sweep_pairs(pass.out, pass.bf16 & Pass::kOut, pass.rows, pass.cols, Values(pass, pass.bf16));
}

/// `Values` is made from the pass and its `bf16`.
template <int kUnroll, class Values>
HWY_INLINE void sweep(const Pass& pass) {
  if constexpr (kTakesBf16)
    if (pass.bf16) return sweep_mixed<Values>(pass);
  sweep<kUnroll>(pass.out, pass.rows, pass.cols, Values(pass, 0), pass.streams, pass.ahead);
}

/// Reads a block whose columns are contiguous.
struct Contiguous {
  Grid<const Real> from;
  bool is_bf16 = false;

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    return HWY_LIKELY(is_bf16) ? load(row_of<Bf16>(from, row) + col, count)
                               : load(row_of<Real>(from, row) + col, count);
  }
};

/// Reads a block that has one value for each row.
struct Repeated {
  Grid<const Real> from;

  HWY_INLINE Vector operator()(Dim row, Dim, Dim) const {
    return hn::Set(d, from.data[row * from.row_stride]);
  }
};

/// `Pass::Parameters` in every lane.
struct Constants {
  HWY_INLINE explicit Constants(const Pass::Parameters& given)
      : alpha(hn::Set(d, given.alpha)),
        beta(hn::Set(d, given.beta)),
        low(hn::Set(d, given.low)),
        high(hn::Set(d, given.high)) {}

  Vector alpha, beta, low, high;
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
