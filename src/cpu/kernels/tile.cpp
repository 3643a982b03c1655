// The tile's arithmetic on `Real`.
#include "cpu/kernels/tile.hpp"

#include "cpu/kernels/dots.hpp"
#include "cpu/kernels/outer_even.hpp"
#include "cpu/kernels/paired.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

struct OnReals {
  static constexpr int kPlanes = 1, kTemporaries = HWY_NATIVE_FMA ? 1 : 2;

  static HWY_INLINE Vector part(Vector b, int) { return b; }
  static HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
    return hn::MulAdd(a, b, sum);
  }
  template <class V>
  static HWY_INLINE V add(V x, V y) {
    return x + y;
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void compute_block(const Tile& tile, Dim row, Dim col, Dim cols,
                                       const auto& multiply) {
    Vector sums[kRows][kVectors];

    const Finish& finish = tile.finish;
    const Dim tail = cols - (kVectors - 1) * kLanes;
    const auto count = [tail](int v) { return v == kVectors - 1 ? tail : kLanes; };
    if (!finish.bias) {
      FOR_EACH_SUM sums[r][v] = hn::Zero(d);
    } else if (tile.bias_by_row) {
      FOR_EACH_SUM sums[r][v] = hn::Set(d, finish.bias[row + r]);
    } else {
      FOR_EACH_SUM sums[r][v] = r ? sums[0][v] : load(finish.bias + col + v * kLanes, count(v));
    }
    multiply(sums);

    Real* c[kRows];
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) c[r] = tile.c + tile.c_rows[row + r] + col;
    if (finish.beta != 0) {
      const Vector beta = hn::Set(d, finish.beta);
      FOR_EACH_SUM sums[r][v] = hn::MulAdd(load(c[r] + v * kLanes, count(v)), beta, sums[r][v]);
    }
    if (finish.low != -Finish::kInfinity) {
      const Vector low = hn::Set(d, finish.low);
      FOR_EACH_SUM sums[r][v] = at_least(sums[r][v], low);
    }
    if (finish.high != Finish::kInfinity) {
      const Vector high = hn::Set(d, finish.high);
      FOR_EACH_SUM sums[r][v] = at_most(sums[r][v], high);
    }
    if (tail == kLanes) {
      FOR_EACH_SUM hn::StoreU(sums[r][v], d, c[r] + v * kLanes);
    } else {
      FOR_EACH_SUM store(sums[r][v], c[r] + v * kLanes, count(v));
    }
  }

  template <int kRows>
  static HWY_INLINE void finish_dots(const Tile& tile, Dim row, Dim col, int cols,
                                     const hn::Vec<Quad> (&sums)[kRows]) {
    const Quad quad;
    const Finish finish = tile.finish;
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      Real* c = tile.c + tile.c_rows[row + r] + col;
      auto x = sums[r];
      if (finish.bias) {
        x += tile.bias_by_row ? hn::Set(quad, finish.bias[row + r])
                              : hn::LoadN(quad, finish.bias + col, cols);
      }
      if (finish.beta != 0) x = hn::MulAdd(hn::LoadN(quad, c, cols), hn::Set(quad, finish.beta), x);
      hn::StoreN(clamp(x, hn::Set(quad, finish.low), hn::Set(quad, finish.high)), quad, c, cols);
    }
  }
};

/// As many sums as two FMA units have under way.
constexpr int kRowVectors = 8;

/// `b` and `panels` move on to the next block.
template <int kVectors = kRowVectors>
void compute_row(const Tile& tile, Dim row, Range cols, const Real*& b, Panels& panels) {
  if constexpr (kVectors > 1)
    if (cols.size() <= (kVectors - 1) * kLanes)
      return compute_row<kVectors - 1>(tile, row, cols, b, panels);
  const Real* columns[kVectors];
  TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
    columns[v] = b + panels.first;
    panels.first += kLanes;
    if (panels.first == panels.width) b += panels.stride, panels.first = 0;
  }
  const auto last = hn::FirstN(d, cols.size() - (kVectors - 1) * kLanes);
  OnReals::compute_block<1, kVectors>(tile, row, cols.begin, cols.size(), [&](auto& sums) HWY_ATTR {
    const volatile Dim a_step = tile.a_step, b_step = tile.b_step;  // There are no registers left.
    for (const TileTap& tap : std::span(tile.taps, tile.tap_count)) {
      const Real* a = tile.a + tile.a_rows[row] + tap.a;
      for (Dim k = tile.depth, at = tap.b; k > 0; --k, a += a_step, at += b_step) {
        forget(at);
        const Vector x = hn::Set(d, *a);
        TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[0][v] =
              hn::MulAdd(x, load_column(columns[v] + at, v == kVectors - 1, last), sums[0][v]);
        }
      }
    }
  });
}

void by_rows(const Tile& tile, Panels panels) {
  const Dim most = kLanes * even_piece(ceil_div(tile.cols, kLanes), kRowVectors);
  for (Dim row = 0; row < tile.rows; ++row) {
    const Real* b = tile.b;
    Panels left = panels;
    for (Dim col = 0; col < tile.cols; col += most)
      compute_row(tile, row, {col, std::min(col + most, tile.cols)}, b, left);
  }
}

void outer(const Tile& tile) {
  if constexpr (sizeof(Real) == 4 && kLanes >= 8) return EvenOuter<OnReals>::run(tile);
  Outer<OnReals>::run(tile);
}

}  // namespace

extern const TileKernels tile_kernels{outer,
                                      by_rows,
                                      Dots<OnReals>::run,
                                      Outer<OnReals>::kMaxCols,
                                      !kHasCheapMasks,
                                      Paired<OnReals>::kernel()};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
