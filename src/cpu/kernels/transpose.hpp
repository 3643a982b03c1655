// Transposes in registers.
#pragma once

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// Values in 128 bits, within which shuffles are cheapest.
inline constexpr int kQuad = 16 / sizeof(Real);

/// Transposes each square of `kQuad` by `kQuad` values where it lies.
HWY_INLINE void transpose_within_quads(Vector (&rows)[kLanes]) {
  const hn::Repartition<double, Floats> pairs;
  TILEDNN_UNROLL
  for (int first = 0; first < kLanes; first += kQuad) {
    Vector* v = rows + first;
    if constexpr (kQuad == 2) {
      const Vector low = hn::InterleaveLower(d, v[0], v[1]);
      v[1] = hn::InterleaveUpper(d, v[0], v[1]);
      v[0] = low;
      continue;
    }
    const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, v[0], v[1]));
    const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, v[2], v[3]));
    const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, v[0], v[1]));
    const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, v[2], v[3]));
    v[0] = hn::BitCast(d, hn::InterleaveLower(pairs, low01, low23));
    v[1] = hn::BitCast(d, hn::InterleaveUpper(pairs, low01, low23));
    v[2] = hn::BitCast(d, hn::InterleaveLower(pairs, high01, high23));
    v[3] = hn::BitCast(d, hn::InterleaveUpper(pairs, high01, high23));
  }
}

/// Moves each such square to its mirror image across the diagonal.
HWY_INLINE void transpose_quads([[maybe_unused]] Vector (&rows)[kLanes]) {
#if HWY_MAX_BYTES > 16
  TILEDNN_UNROLL
  for (int width = kQuad; width < kLanes; width *= 2) {
    Vector zipped[kLanes];
    TILEDNN_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      const int to = 2 * i - i % kQuad;
      zipped[to] = hn::InterleaveLowerBlocks(d, rows[i], rows[i + kLanes / 2]);
      zipped[to + kQuad] = hn::InterleaveUpperBlocks(d, rows[i], rows[i + kLanes / 2]);
    }
    TILEDNN_UNROLL
    for (int i = 0; i < kLanes; ++i) rows[i] = zipped[i];
  }
#endif
}

/// Writes `height <= kHeight` rows of `width <= kWidth` values as `width` rows of `height`. The
/// compiler drops the shuffles that a small tile does not need.
template <int kHeight, int kWidth>
HWY_INLINE void transpose_tile(const Real* from, Dim from_stride, Real* to, Dim to_stride,
                               Dim height, Dim width) {
  const hn::CappedTag<Real, kWidth> row;
  const hn::CappedTag<Real, kHeight> column;
  Vector v[kLanes];
  TILEDNN_UNROLL
  for (int i = 0; i < kLanes; ++i, from += from_stride) {
    v[i] = hn::Zero(d);
    if (i >= kHeight || i >= height) continue;
    v[i] =
        hn::ResizeBitCast(d, width >= kWidth ? hn::LoadU(row, from) : hn::LoadN(row, from, width));
  }
  if constexpr (kHeight < kWidth) transpose_within_quads(v);
  transpose_quads(v);
  if constexpr (kHeight >= kWidth) transpose_within_quads(v);
  TILEDNN_UNROLL
  for (int i = 0; i < kWidth; ++i, to += to_stride) {
    if (i >= width) break;
    auto values = hn::ResizeBitCast(column, v[i]);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // g++ 12 would fuse the cast with a masked store, into one that faults on masked lanes too.
    if (height < kHeight) asm("" : "+v"(values.raw));
#endif
    height >= kHeight ? hn::StoreU(values, column, to) : hn::StoreN(values, column, to, height);
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
