// The tile's form for few rows or few columns: dot products, with the depth on the lanes.
#include <array>
#include <utility>

#include "cpu/kernels/tile.hpp"

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr int kMaxRows = kRegisters == 32 ? 6 : 3, kMaxCols = 4;

using Quad = hn::FixedTag<float, 4>;

template <class D>
HWY_INLINE hn::Vec<Quad> add_blocks(D, hn::Vec<D> x) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return x;
  } else {
    const hn::Half<D> half;
    return add_blocks(half, hn::LowerHalf(half, x) + hn::UpperHalf(half, x));
  }
}

/// Lane `i` is the sum of the lanes of `x[i]`, added in the same order whatever `i` is.
HWY_INLINE hn::Vec<Quad> add_lanes(const Vector (&x)[4]) {
  const Vector even = hn::InterleaveLower(d, x[0], x[2]) + hn::InterleaveUpper(d, x[0], x[2]);
  const Vector odd = hn::InterleaveLower(d, x[1], x[3]) + hn::InterleaveUpper(d, x[1], x[3]);
  return add_blocks(d, hn::InterleaveLower(d, even, odd) + hn::InterleaveUpper(d, even, odd));
}

template <int kRows, int kCols>
HWY_INLINE void add_terms(const float* const (&a)[kRows], const float* b, Dim b_step, Dim at,
                          Dim count, Vector (&sums)[kRows][4]) {
  Vector rows[kRows];
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = load(a[r] + at, count);
  TILEDNN_UNROLL for (int j = 0; j < kCols; ++j) {
    const Vector x = load(b + j * b_step, count);
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) sums[r][j] = hn::MulAdd(rows[r], x, sums[r][j]);
  }
}

template <int kRows, int kCols>
void compute(const Tile& tile, Dim row, Dim col) {
  const float* a[kRows];
  Vector sums[kRows][4];
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
    a[r] = tile.a + tile.a_rows[row + r];
    TILEDNN_UNROLL for (int j = 0; j < 4; ++j) sums[r][j] = hn::Zero(d);
  }
  const Dim depth = tile.depth, b_step = tile.b_step;
  for (const TileTap *tap = tile.taps, *end = tap + tile.tap_count; tap != end; ++tap) {
    const float* b = tile.b + tap->b + col * b_step;
    Dim k = 0;
    for (; k + kLanes <= depth; k += kLanes)
      add_terms<kRows, kCols>(a, b + k, b_step, tap->a + k, kLanes, sums);
    if (k < depth) add_terms<kRows, kCols>(a, b + k, b_step, tap->a + k, depth - k, sums);
  }

  const Quad quad;
  const Finish finish = tile.finish;
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
    float* c = tile.c + tile.c_rows[row + r] + col;
    auto x = add_lanes(sums[r]);
    if (finish.bias) {
      x += tile.bias_by_row ? hn::Set(quad, finish.bias[row + r])
                            : hn::LoadN(quad, finish.bias + col, kCols);
    }
    if (finish.beta != 0) x = hn::MulAdd(hn::LoadN(quad, c, kCols), hn::Set(quad, finish.beta), x);
    hn::StoreN(clamp(x, hn::Set(quad, finish.low), hn::Set(quad, finish.high)), quad, c, kCols);
  }
}

template <int... kIndex>
constexpr auto by_shape(std::integer_sequence<int, kIndex...>) {
  return std::array{compute<kIndex / kMaxCols + 1, kIndex % kMaxCols + 1>...};
}

}  // namespace

void dots(const Tile& tile) {
  static constexpr auto kByShape = by_shape(std::make_integer_sequence<int, kMaxRows * kMaxCols>());
  for (Dim col = 0; col < tile.cols; col += kMaxCols) {
    const Dim cols = std::min<Dim>(kMaxCols, tile.cols - col);
    for (Dim row = 0; row < tile.rows; row += kMaxRows) {
      const Dim rows = std::min<Dim>(kMaxRows, tile.rows - row);
      kByShape[(rows - 1) * kMaxCols + cols - 1](tile, row, col);
    }
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
