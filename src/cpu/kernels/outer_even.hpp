// The outer-product tile for one or two vectors, and rows that are evenly spaced. Those need no
// pointer each, so a tile may be taller, and what all tiles share is set up once. The sums are
// those of `Outer`, which takes whatever does not suit.
#pragma once

#include "cpu/kernels/outer.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <class Arithmetic>
class EvenOuter {
 public:
  static void run(const Tile& tile) {
    // Long rows need the prefetches of `Outer`, and many at once would share a set of the cache.
    const bool suits = tile.cols <= 2 * kLanes && !tile.a_rows.table && !tile.c_rows.table &&
                       !tile.ahead.data && (tile.depth <= 64 || tile.a_rows.stride == 1);
    if (!suits) return Outer<Arithmetic>::run(tile);
    tile.cols > kLanes ? share_rows<2>(tile) : share_rows<1>(tile);
  }

 private:
  template <int kVectors>
  static void share_rows(const Tile& tile) {
    constexpr int kRows = std::min(16, (kRegisters - 4) / kVectors & -2);
    const Dim even = tile.rows - tile.rows % kRows;
    if (even == 0) return Outer<Arithmetic>::run(tile);
    sweep_rows<kRows, kVectors>(tile, even);
    if (even == tile.rows) return;
    Tile rest = tile;
    rest.rows -= even;
    move_down(rest, even);
    Outer<Arithmetic>::run(rest);
  }

  static HWY_INLINE void move_down(Tile& tile, Dim rows) {
    tile.a += rows * tile.a_rows.stride;
    tile.c += rows * tile.c_rows.stride;
    if (tile.bias_by_row && tile.finish.bias) tile.finish.bias += rows;
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void multiply(const Tile& tile, hn::Mask<Floats> last,
                                  Vector (&sums)[kRows][kVectors]) {
    // Rows are reached from a few pointers, by what an x86 address can add: 1, 2, 3, 4 or 5
    // strides.
    constexpr int kEach = 6, kPointers = (kRows + kEach - 1) / kEach;
    Dim one = tile.a_rows.stride * sizeof(Real), three = 3 * one, five = 5 * one;
    for (const TileTap& tap : std::span(tile.taps, tile.tap_count)) {
      const Real* b = tile.b + tap.b;
      const char* a[kPointers];
      TILEDNN_UNROLL for (int i = 0; i < kPointers; ++i) {
        a[i] = i ? a[i - 1] + 2 * three : reinterpret_cast<const char*>(tile.a + tap.a);
      }
      for (Dim k = tile.depth; k != 0; --k, b += tile.b_step) {
        Vector columns[kVectors];
        TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
          columns[v] = load_column(b + v * kLanes, v == kVectors - 1, last);
        }
        TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
          if (r % kEach == 0) forget(a[r / kEach]), forget(one), forget(three), forget(five);
          const Dim offset = std::array{Dim{0}, one, 2 * one, three, 4 * one, five}[r % kEach];
          const Vector x = hn::Set(d, *reinterpret_cast<const Real*>(a[r / kEach] + offset));
          TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = Arithmetic::add_product(x, columns[v], sums[r][v]);
          }
        }
        TILEDNN_UNROLL for (auto& pointer : a) pointer += tile.a_step * sizeof(Real);
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_NOINLINE void sweep_rows(const Tile& given, Dim rows) {
    Tile tile = given;
    tile.c_rows.table = nullptr;
    const auto last = hn::FirstN(d, tile.cols - (kVectors - 1) * kLanes);
    for (; rows > 0; rows -= kRows) {
      Arithmetic::template compute_block<kRows, kVectors>(
          tile, 0, 0, tile.cols, [&](auto& sums) HWY_ATTR __attribute__((always_inline)) {
            multiply(tile, last, sums);
            forget(tile.c_rows.stride);
          });
      move_down(tile, kRows);
    }
  }
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
