// The tile's form for few rows or few columns: dot products, with the depth on the lanes.
#include <array>
#include <utility>

#include "cpu/kernels/tile.hpp"

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr int kMaxRows = kRegisters == 32 ? 6 : 3, kMaxCols = 16 / sizeof(Real);

/// 128 bits, which hold one sum for each column.
using Quad = hn::FixedTag<Real, kMaxCols>;

template <class D>
HWY_INLINE hn::Vec<Quad> add_blocks(D, hn::Vec<D> x) {
  if constexpr (hn::MaxLanes(D()) == kMaxCols) {
    return x;
  } else {
    const hn::Half<D> half;
    return add_blocks(half, hn::LowerHalf(half, x) + hn::UpperHalf(half, x));
  }
}

/// Lane `i` is the sum of the lanes of `x[i]`, added in the same order whatever `i` is.
HWY_INLINE hn::Vec<Quad> add_lanes(const Vector (&x)[kMaxCols]) {
  const auto add_pairs = [](Vector first, Vector second) HWY_ATTR {
    return hn::InterleaveLower(d, first, second) + hn::InterleaveUpper(d, first, second);
  };
  if (kMaxCols == 2) return add_blocks(d, add_pairs(x[0], x[1]));
  return add_blocks(d,
                    add_pairs(add_pairs(x[0], x[kMaxCols - 2]), add_pairs(x[1], x[kMaxCols - 1])));
}

template <int kRows, int kCols>
HWY_INLINE void add_terms(const Real* const (&a)[kRows], const Real* b, Dim b_step, Dim at,
                          Dim count, Vector (&sums)[kRows][kMaxCols]) {
  Vector rows[kRows];
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = load(a[r] + at, count);
  TILEDNN_UNROLL for (int j = 0; j < kCols; ++j) {
    const Vector x = load(b + j * b_step, count);
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) sums[r][j] = hn::MulAdd(rows[r], x, sums[r][j]);
  }
}

template <int kRows, int kCols>
void compute(const Tile& tile, Dim row, Dim col) {
  const Real* a[kRows];
  Vector sums[kRows][kMaxCols];
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
    a[r] = tile.a + tile.a_rows[row + r];
    TILEDNN_UNROLL for (int j = 0; j < kMaxCols; ++j) sums[r][j] = hn::Zero(d);
  }
  const Dim depth = tile.depth, b_step = tile.b_step;
  for (const TileTap *tap = tile.taps, *end = tap + tile.tap_count; tap != end; ++tap) {
    const Real* b = tile.b + tap->b + col * b_step;
    Dim k = 0;
    for (; k + kLanes <= depth; k += kLanes)
      add_terms<kRows, kCols>(a, b + k, b_step, tap->a + k, kLanes, sums);
    if (k < depth) add_terms<kRows, kCols>(a, b + k, b_step, tap->a + k, depth - k, sums);
  }

  const Quad quad;
  const Finish finish = tile.finish;
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
    Real* c = tile.c + tile.c_rows[row + r] + col;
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
