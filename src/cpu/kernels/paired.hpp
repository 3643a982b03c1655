// The outer-product tile for few columns. Each column has two lanes, for the even and the odd
// terms, so half a vector of columns fills a whole one, and each load from A serves twice the FMAs.
//
// Its `Arithmetic` is as in outer.hpp, with one plane of 32-bit values.
#pragma once

#include "cpu/kernels/outer.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <class Arithmetic>
class Paired {
 public:
  /// For `TileKernels::paired`. Short vectors are seldom half empty.
  static constexpr auto kernel() noexcept -> void (*)(const Tile&) {
    if constexpr (sizeof(Real) == 4 && kLanes >= 8) return run<>;
    return nullptr;
  }

 private:
  template <int kHalves = TileKernels::kMostHalves>
  static void run(const Tile& tile) {
    if constexpr (kHalves > 1)
      if (2 * tile.cols <= (kHalves - 1) * kLanes) return run<kHalves - 1>(tile);
    sweep_rows<std::min(8, (kRegisters - 4) / kHalves), kHalves>(tile, 0);
  }

  template <int kRows, int kHalves>
  static HWY_NOINLINE void sweep_rows(const Tile& tile, Dim row) {
    for (; row + kRows <= tile.rows; row += kRows) {
      forget(row);
      compute<kRows, kHalves>(tile, row);
    }
    if constexpr (kRows > 1)
      if (row < tile.rows) sweep_rows<kRows / 2, kHalves>(tile, row);
  }

  /// If not `kBoth`, the odd terms are zeros.
  template <bool kBoth, int kRows, int kHalves>
  static HWY_INLINE void add_pair(const Real* const (&a)[kRows], Dim at, const Real* b, Dim b_step,
                                  hn::Mask<Floats> last, Vector (&sums)[kRows][kHalves]) {
    Vector columns[kHalves + 1];
    TILEDNN_UNROLL for (int h = 0; h < kHalves; h += 2, b += kLanes) {
      const Vector even = load_column(b, h + 2 >= kHalves, last);
      const Vector odd = kBoth ? load_column(b + b_step, h + 2 >= kHalves, last) : hn::Zero(d);
      columns[h] = h + 1 < kHalves ? hn::InterleaveEven(d, even, odd)
                                   : hn::InterleaveWholeLower(d, even, odd);
      columns[h + 1] = hn::InterleaveOdd(d, even, odd);
    }
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      double pair = 0;
      hwy::CopyBytes<(kBoth ? 2 : 1) * sizeof(Real)>(a[r] + at, &pair);
      const Vector x = hn::BitCast(d, hn::Set(hn::Repartition<double, Floats>(), pair));
      TILEDNN_UNROLL for (int h = 0; h < kHalves; ++h) {
        sums[r][h] = Arithmetic::add_product(x, columns[h], sums[r][h]);
      }
    }
  }

  template <int kRows, int kHalves>
  static HWY_INLINE void compute(const Tile& tile, Dim row) {
    constexpr int kVectors = (kHalves + 1) / 2;
    const Real* a[kRows];
    Vector parts[kRows][kHalves];
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      a[r] = tile.a + tile.a_rows[row + r];
      forget(a[r]);
      TILEDNN_UNROLL for (int h = 0; h < kHalves; ++h) parts[r][h] = hn::Zero(d);
    }
    const auto last = hn::FirstN(d, tile.cols - (kVectors - 1) * kLanes);
    const Dim b_step = tile.b_step;
    for (const TileTap& tap : std::span(tile.taps, tile.tap_count)) {
      const Real* b = tile.b + tap.b;
      Dim at = tap.a;
      for (const Dim stop = at + (tile.depth & -2); at != stop; at += 2, b += 2 * b_step) {
        forget(at);
        add_pair<true>(a, at, b, b_step, last, parts);
      }
      if (tile.depth & 1) add_pair<false>(a, at, b, b_step, last, parts);
    }
    Vector totals[kRows][kVectors];
    FOR_EACH_SUM {
      const Vector x = parts[r][2 * v], y = parts[r][std::min(2 * v + 1, kHalves - 1)];
      totals[r][v] = 2 * v + 1 < kHalves
                         ? Arithmetic::add(hn::InterleaveEven(d, x, y), hn::InterleaveOdd(d, x, y))
                         : Arithmetic::add(hn::ConcatEven(d, x, x), hn::ConcatOdd(d, x, x));
    }
    Arithmetic::template compute_block<kRows, kVectors>(
        tile, row, 0, tile.cols, [&](auto& sums) HWY_ATTR __attribute__((always_inline)) {
          FOR_EACH_SUM sums[r][v] = Arithmetic::add(sums[r][v], totals[r][v]);
        });
  }
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
