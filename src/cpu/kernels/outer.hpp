// The outer-product tile: each step broadcasts a column of A against a few vectors of B.
//
// It is written once for any `Arithmetic`, which has:
// - `kPlanes`, the values of A that meet each value of B, and `kTemporaries`, the registers that a
//   step needs besides the sums and B's;
// - `part(b, plane)`, what of B meets that plane, and `add_product(a, part, sum)`;
// - `add(x, y)` for sums in vectors of any length;
// - `compute_block<kRows, kVectors>(tile, row, col, cols, multiply)`, which starts a block's sums,
//   calls `multiply(sums)`, and finishes them.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "cpu/kernels/simd.hpp"
#include "cpu/kernels/tile.hpp"

// Each stage of a block is one test, and then straight code over all the registers.
#define FOR_EACH_SUM \
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// Hides a value's history, lest the compiler give every row a counter of its own.
HWY_INLINE void forget(auto& value) { asm("" : "+r"(value)); }

HWY_INLINE Vector load_column(const Real* b, bool is_last, hn::Mask<Floats> last) {
  return kHasCheapMasks && is_last ? hn::MaskedLoad(last, d, b) : hn::LoadU(d, b);
}

template <class Arithmetic>
class Outer {
 public:
  static constexpr int kMaxVectors = kRegisters == 32 ? 4 : Arithmetic::kTemporaries == 1 ? 3 : 2;
  static constexpr int kMaxCols = kMaxVectors * kLanes;

  template <int kVectors = kMaxVectors>
  static void run(const Tile& tile) {
    if constexpr (kVectors > 1)
      if (tile.cols <= (kVectors - 1) * kLanes) return run<kVectors - 1>(tile);
    sweep_rows<kVectors>(tile, std::make_integer_sequence<int, max_rows(kVectors)>());
  }

 private:
  /// As many rows as the vector registers can sum, and the scalar registers can point to.
  static constexpr int max_rows(int vectors) {
    return std::min((kRegisters - vectors - Arithmetic::kTemporaries) / vectors,
                    vectors == 1 && Arithmetic::kPlanes == 1 ? 10 : 8);
  }

  /// The tallest tile within `rows`. Doubles make do with a few, which keeps the library small.
  static constexpr Dim built_rows(Dim rows, Dim most) {
    return sizeof(Real) == 4 || rows == most ? rows : rows >= 4 ? 4 : std::min<Dim>(rows, 2);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void add_term(const Tile& tile, const Real* const (&a)[kRows], Dim& at,
                                  const Real*& b, Vector (&sums)[kRows][kVectors], bool masks,
                                  hn::Mask<Floats> last) {
    forget(at);
    TILEDNN_UNROLL for (int plane = 0; plane < Arithmetic::kPlanes; ++plane) {
      forget(b);
      Vector columns[kVectors];
      TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
        columns[v] =
            Arithmetic::part(load_column(b + v * kLanes, masks && v == kVectors - 1, last), plane);
      }
      Dim k = at + plane * tile.a_plane;
      if (plane) forget(k);
      TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vector x = hn::Set(d, a[r][k]);
        TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = Arithmetic::add_product(x, columns[v], sums[r][v]);
        }
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void multiply(const Tile& tile, Dim row, const Real* ahead, Dim ahead_step,
                                  Vector (&sums)[kRows][kVectors]) {
    const Real* a[kRows];
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      a[r] = tile.a + tile.a_rows[row + r];
      forget(a[r]);
    }
    const auto last = hn::FirstN(d, tile.cols - (kVectors - 1) * kLanes);
    const Dim b_step = tile.b_step;
    const std::span taps(tile.taps, tile.tap_count);
    // With one vector every FMA has a load of its own, and the load ports have no time to spare.
    if (kVectors == 1 && ahead == tile.b && tile.cols == kLanes) {
      const Dim a_step = tile.a_step;
      for (const TileTap& tap : taps) {
        const Real* b = tile.b + tap.b;
        for (Dim k = tile.depth, at = tap.a; k != 0; --k, at += a_step, b += b_step)
          add_term(tile, a, at, b, sums, false, last);
      }
      return;
    }
    const volatile Dim a_step = tile.a_step;
    for (const TileTap& tap : taps) {
      const Real *b = tile.b + tap.b, *later = ahead + tap.b;
      // The prefetch counts the steps, since there is no register to spare.
      const Real* const volatile stop = later + tile.depth * ahead_step;
      for (Dim at = tap.a; later != stop; at += a_step, b += b_step, later += ahead_step) {
        forget(later);
        __builtin_prefetch(later, 0, 2);
        if (kVectors * kLanes > kLineValues) __builtin_prefetch(later + kLineValues, 0, 2);
        add_term(tile, a, at, b, sums, true, last);
      }
    }
  }

  template <int kRows, int kVectors>
  static void compute(const Tile& tile, Dim row, const Real* ahead, Dim ahead_step) {
    Arithmetic::template compute_block<kRows, kVectors>(
        tile, row, 0, tile.cols, [&](auto& sums) HWY_ATTR __attribute__((always_inline)) {
          multiply(tile, row, ahead, ahead_step, sums);
        });
  }

  template <int kVectors, int... kIndex>
  static void sweep_rows(const Tile& tile, std::integer_sequence<int, kIndex...>) {
    constexpr Dim kMost = sizeof...(kIndex);
    static constexpr std::array kByRows{compute<built_rows(kIndex + 1, kMost), kVectors>...};
    const bool a_is_one_stream = !tile.a_rows.table && tile.a_rows.stride == tile.depth;
    Prefetch ahead = tile.ahead;
    if (ahead.data && ahead.group_step == 0) {
      ahead.groups = std::max<Dim>(ceil_div(tile.rows, kMost), 1);
      ahead.step = std::min(ceil_div(ahead.step, ahead.groups), kPrefetchValues);
      ahead.group_step = ahead.step * tile.depth;
    }
    for (Dim row = 0, rows = 0, group = 0; row < tile.rows; row += rows, ++group) {
      // The last two tiles share what is left: one with very few rows would wait for B.
      const Dim left = tile.rows - row;
      rows = built_rows(left <= kMost ? left : std::min(kMost, (left + 1) / 2), kMost);
      // Old values arrive while the sums are made.
      for (Dim r = row; tile.finish.beta != 0 && r < row + rows; ++r) {
        TILEDNN_UNROLL for (int col = 0; col < kVectors * kLanes; col += kLineValues) {
          __builtin_prefetch(tile.c + tile.c_rows[r] + col);
        }
      }
      if (ahead.data && ahead.step &&
          (group * kPrefetchValues < tile.cols || group < ahead.groups)) {
        kByRows[rows - 1](tile, row, ahead.data + group * ahead.group_step, ahead.step);
      } else if (a_is_one_stream) {
        kByRows[rows - 1](tile, row, tile.a + (row + 2 * kMost) * tile.depth, kMost);
      } else {
        kByRows[rows - 1](tile, row, tile.b, 1);
      }
    }
  }
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
