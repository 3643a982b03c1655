#include "cpu/kernels/winograd.hpp"

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// a * x + y
HWY_INLINE Vector axpy(Real a, Vector x, Vector y) { return hn::MulAdd(hn::Set(d, a), x, y); }

// One-dimensional transforms. The interpolation's divisions are all in the output's, which leaves
// the other two with exact coefficients. Stored weights depend on `weights`, so it cannot change.

/// For an axis that is left as it is.
struct F1 {
  static constexpr int kOutputs = 1, kTaps = 1, kPoints = 1;

  static HWY_INLINE void same(const Vector (&x)[1], Vector (&y)[1]) { y[0] = x[0]; }
  static constexpr auto &input = same, &weights = same, &output = same;
  static constexpr auto &output_transposed = same, &weights_transposed = same;
};

/// At the points 0, 1, -1 and infinity.
struct F2 {
  static constexpr int kOutputs = 2, kTaps = 3, kPoints = 4;

  static HWY_INLINE void input(const Vector (&x)[4], Vector (&y)[4]) {
    y[0] = x[0] - x[2];
    y[1] = x[1] + x[2];
    y[2] = x[2] - x[1];
    y[3] = x[3] - x[1];
  }
  static HWY_INLINE void weights(const Vector (&x)[3], Vector (&y)[4]) {
    const Vector even = x[0] + x[2];
    y[0] = x[0];
    y[1] = even + x[1];
    y[2] = even - x[1];
    y[3] = x[2];
  }
  static HWY_INLINE void output(const Vector (&x)[4], Vector (&y)[2]) {
    y[0] = axpy(0.5f, x[1] + x[2], x[0]);
    y[1] = axpy(0.5f, x[1] - x[2], x[3]);
  }
};

/// At the points 0, 1, -1, 1/2, -2 and infinity, which lose fewer bits than 0, +-1 and +-2.
struct F4 {
  static constexpr int kOutputs = 4, kTaps = 3, kPoints = 6;

  static HWY_INLINE void input(const Vector (&x)[6], Vector (&y)[6]) {
    const Vector odd = x[3] - x[1], even = x[4] - x[2];
    y[0] = axpy(1.5f, odd, (x[0] - x[2]) + even);
    y[1] = axpy(1.5f, x[3] + x[2], even + odd);
    y[2] = axpy(1.5f, x[3] - x[2], even - odd);
    y[3] = axpy(2, odd, even);
    y[4] = axpy(-0.5f, odd, even);
    y[5] = axpy(1.5f, even, (x[5] - x[3]) - odd);
  }
  static HWY_INLINE void weights(const Vector (&x)[3], Vector (&y)[6]) {
    const Vector even = x[0] + x[2];
    y[0] = x[0];
    y[1] = even + x[1];
    y[2] = even - x[1];
    y[3] = axpy(0.25f, x[2], axpy(0.5f, x[1], x[0]));
    y[4] = axpy(4, x[2], axpy(-2, x[1], x[0]));
    y[5] = x[2];
  }
  static HWY_INLINE void output(const Vector (&x)[6], Vector (&y)[4]) {
    const Vector even = (x[1] - x[2]) * hn::Set(d, 1. / 3);
    const Vector odd = (x[1] + x[2]) * hn::Set(d, 1. / 3);
    y[0] = axpy(1. / 15, axpy(-16, x[3], x[4]), even + x[0]);
    y[1] = axpy(-2. / 15, axpy(4, x[3], x[4]), odd);
    y[2] = axpy(4. / 15, x[4] - x[3], even);
    y[3] = axpy(-2. / 15, axpy(4, x[4], x[3]), odd + x[5]);
  }

  static HWY_INLINE void output_transposed(const Vector (&x)[4], Vector (&y)[6]) {
    const Vector even = x[0] + x[2], odd = x[1] + x[3];
    y[0] = x[0];
    y[1] = (odd + even) * hn::Set(d, 1. / 3);
    y[2] = (odd - even) * hn::Set(d, 1. / 3);
    y[3] = axpy(2, axpy(2, axpy(2, x[0], x[1]), x[2]), x[3]) * hn::Set(d, -2. / 15);
    y[4] = axpy(-2, axpy(-2, axpy(-2, x[3], x[2]), x[1]), x[0]) * hn::Set(d, 1. / 15);
    y[5] = x[3];
  }
  static HWY_INLINE void weights_transposed(const Vector (&x)[6], Vector (&y)[3]) {
    const Vector even = x[1] + x[2];
    y[0] = (x[0] + even) + (x[3] + x[4]);
    y[1] = axpy(0.5f, x[3], axpy(-2, x[4], x[1] - x[2]));
    y[2] = axpy(0.25f, x[3], axpy(4, x[4], even + x[5]));
  }
};

template <int kIn, int kOut>
using Transform = void(const Vector (&)[kIn], Vector (&)[kOut]);

/// Applies one transform down the columns of `read(y, x)`, then another along the rows, and hands
/// the results to `write(y, x, value)`.
template <auto& kDown, auto& kAcross, int kRows, int kNewRows, int kCols, int kNewCols>
HWY_INLINE void apply(Transform<kRows, kNewRows>&, Transform<kCols, kNewCols>&, const auto& read,
                      const auto& write) {
  Vector column[kRows], new_column[kNewRows], halfway[kNewRows][kCols], new_row[kNewCols];
  TILEDNN_UNROLL for (int x = 0; x < kCols; ++x) {
    TILEDNN_UNROLL for (int y = 0; y < kRows; ++y) column[y] = read(y, x);
    kDown(column, new_column);
    TILEDNN_UNROLL for (int y = 0; y < kNewRows; ++y) halfway[y][x] = new_column[y];
  }
  TILEDNN_UNROLL for (int y = 0; y < kNewRows; ++y) {
    kAcross(halfway[y], new_row);
    TILEDNN_UNROLL for (int x = 0; x < kNewCols; ++x) write(y, x, new_row[x]);
  }
}

template <auto& kDown, auto& kAcross>
HWY_INLINE void transform(const auto& read, const auto& write) {
  apply<kDown, kAcross>(kDown, kAcross, read, write);
}

#define INLINED HWY_ATTR __attribute__((always_inline))

/// `Y` goes down the rows, and `X` along the columns.
template <class Y, class X>
struct Form {
  /// The largest magnitudes in a patch, and in each of its middle pixels.
  struct Magnitudes {
    Vector patch, middle[2][2];
  };

  template <bool kWhole>
  static HWY_INLINE void transform_patch(const Patch& patch, Dim channel, Dim count, Real* to,
                                         Dim point_stride, Magnitudes& most) {
    const Grid<const Real> pixels = patch.at;
    const Range rows = patch.rows, cols = patch.cols;
    Vector column = hn::Zero(d);
    transform<Y::input, X::input>(
        [&](int y, int x) INLINED {
          const bool exists = kWhole || (rows.contains(y) && cols.contains(x));
          const Vector value = exists ? load(&pixels(y, x) + channel, count) : hn::Zero(d);
          // In this order a NaN hides no other value, though it may meet no tap.
          const Vector magnitude = hn::Abs(value);
          column = hn::Max(magnitude, y == 0 ? hn::Zero(d) : column);
          if (y == Y::kPoints - 1) most.patch = hn::Max(column, most.patch);
          const unsigned down = y - Y::kOutputs / 2, across = x - X::kOutputs / 2;
          if (down < 2 && across < 2)
            most.middle[down][across] = hn::Max(magnitude, most.middle[down][across]);
          return value;
        },
        [&](int, int, Vector value) INLINED {
          hn::Store(value, d, to);
          to += point_stride;
        });
  }

  static bool input(const Patch& patch, Dim channels, Real* to, Dim point_stride, Real& largest) {
    const Vector zero = hn::Zero(d);
    Magnitudes most{hn::Set(d, largest), {{zero, zero}, {zero, zero}}};
    Dim c = 0;
    if (patch.rows.size() == Y::kPoints && patch.cols.size() == X::kPoints) {
      for (; c + kLanes <= channels; c += kLanes)
        transform_patch<true>(patch, c, kLanes, to + c, point_stride, most);
    }
    for (; c < channels; c += kLanes)
      transform_patch<false>(patch, c, channels - c, to + c, point_stride, most);
    most.patch = hn::MaxOfLanes(d, most.patch);
    largest = hn::GetLane(most.patch);

    // Every window holds one of the middle pixels, and the first windows hold the first of them.
    const bool lower = patch.output_rows > Y::kOutputs / 2 + 1;
    const bool right = patch.output_cols > X::kOutputs / 2 + 1;
    const Vector least = most.patch * hn::Set(d, 1 / kWinogradSpread);
    const auto suffices = [&](Vector middle) INLINED { return !hn::AllFalse(d, middle >= least); };
    return suffices(most.middle[0][0]) && (!right || suffices(most.middle[0][1])) &&
           (!lower || suffices(most.middle[1][0])) &&
           (!lower || !right || suffices(most.middle[1][1]));
  }

  static HWY_INLINE void transform_taps(Grid<const Real> from, Range rows, Range cols, Real* to,
                                        Dim point_stride, Dim count) {
    transform<Y::weights, X::weights>(
        [&](int y, int x) INLINED {
          return rows.contains(y) && cols.contains(x) ? load(&from(y, x), count) : hn::Zero(d);
        },
        [&](int, int, Vector value) INLINED {
          store(value, to, count);
          to += point_stride;
        });
  }

  static void weights(const Sheet<const Real>& taps, Dim k_stride, Grid<Real> to, Dim depth,
                      Dim cols) {
    const Range rows = taps.rows, across = taps.cols;
    const bool is_whole = rows.size() == Y::kTaps && across.size() == X::kTaps;
    for (Dim k = 0; k < depth; ++k) {
      for (Dim c = 0; c < cols; c += kLanes) {
        Grid<const Real> from = taps.at;
        from.data += k * k_stride + c;
        is_whole&& c + kLanes <= cols
            ? transform_taps(from, {0, Y::kTaps}, {0, X::kTaps}, &to(0, k) + c, to.row_stride,
                             kLanes)
            : transform_taps(from, rows, across, &to(0, k) + c, to.row_stride, cols - c);
      }
    }
  }

  /// Returns zeros in the lanes whose outputs are all finite, and NaNs in the others.
  static HWY_INLINE Vector transform_sums(const Real* from, Dim point_stride, Grid<Real> pixels,
                                          Range rows, Range cols, Dim count, Vector bias,
                                          Vector low, Vector high) {
    Vector faults[2] = {hn::Zero(d), hn::Zero(d)};
    transform<Y::output, X::output>(
        [&](int y, int x)
            INLINED { return hn::Load(d, from + (y * X::kPoints + x) * point_stride); },
        [&](int y, int x, Vector value) INLINED {
          if (!rows.contains(y) || !cols.contains(x)) return;
          faults[x % 2] = axpy(0, value, faults[x % 2]);
          store(clamp(value + bias, low, high), &pixels(y, x), count);
        });
    return faults[0] + faults[1];
  }

  static unsigned output(const Real* from, Dim point_stride, Dim channels, const Sheet<Real>& tile,
                         const Finish& finish) {
    const Vector low = hn::Set(d, finish.low), high = hn::Set(d, finish.high);
    Grid<Real> pixels = tile.at;
    const Range rows = tile.rows, cols = tile.cols;
    const bool whole = rows.size() == Y::kOutputs && cols.size() == X::kOutputs;
    unsigned faulty = 0;
    for (Dim c = 0; c < channels; c += kLanes, from += kLanes, pixels.data += kLanes) {
      const Dim count = channels - c;
      const Vector bias = finish.bias ? load(finish.bias + c, count) : hn::Zero(d);
      const Vector faults =
          whole && count >= kLanes
              ? transform_sums(from, point_stride, pixels, {0, Y::kOutputs}, {0, X::kOutputs},
                               kLanes, bias, low, high)
              : hn::IfThenElseZero(
                    hn::FirstN(d, std::min<Dim>(count, kLanes)),
                    transform_sums(from, point_stride, pixels, rows, cols, count, bias, low, high));
      if (HWY_UNLIKELY(!hn::AllFalse(d, hn::IsNaN(faults)))) faulty |= 1U << c / kLanes;
    }
    return faulty;
  }

  static void gradient(const Sheet<const Real>& tile, Dim channels, Real* to, Dim point_stride) {
    const Grid<const Real> pixels = tile.at;
    const Range rows = tile.rows, cols = tile.cols;
    for (Dim c = 0; c < channels; c += kLanes) {
      Real* point = to + c;
      transform<Y::output_transposed, X::output_transposed>(
          [&](int y, int x) INLINED {
            return rows.contains(y) && cols.contains(x) ? load(&pixels(y, x) + c, channels - c)
                                                        : hn::Zero(d);
          },
          [&](int, int, Vector value) INLINED {
            hn::Store(value, d, point);
            point += point_stride;
          });
    }
  }

  static bool add_taps(Grid<Real> sums, const Sheet<Real>& taps, Dim row_stride, Dim rows,
                       Dim cols) {
    const Grid<Real> first = taps.at;
    Vector faults = hn::Zero(d);
    for (Dim row = 0; row < rows; ++row) {
      for (Dim c = 0; c < cols; c += kLanes) {
        Vector fault = hn::Zero(d);
        transform<Y::weights_transposed, X::weights_transposed>(
            [&](int y, int x) INLINED { return hn::Load(d, &sums(row, y * X::kPoints + x) + c); },
            [&](int y, int x, Vector value) INLINED {
              fault = axpy(0, value, fault);
              hn::Store(value, d, &sums(row, y * X::kTaps + x) + c);
              __builtin_prefetch(&first(y, x) + row * row_stride + c, 1);
            });
        faults += hn::IfThenElseZero(hn::FirstN(d, std::min<Dim>(cols - c, kLanes)), fault);
      }
    }
    if (!hn::AllFalse(d, hn::IsNaN(faults))) return false;
    const Range down = taps.rows, across = taps.cols;
    for (Dim row = 0; row < rows; ++row) {
      for (Dim y = down.begin; y < down.end; ++y) {
        for (Dim x = across.begin; x < across.end; ++x) {
          const Real* from = &sums(row, y * X::kTaps + x);
          Real* to = &first(y, x) + row * row_stride;
          for (Dim c = 0; c < cols; c += kLanes)
            store(load(to + c, cols - c) + hn::Load(d, from + c), to + c, cols - c);
        }
      }
    }
    return true;
  }
};

bool reaches(const Real* pixel, Dim channels, Real least) {
  for (Dim c = 0; c < channels; c += kLanes)
    if (!hn::AllFalse(d, hn::Abs(load(pixel + c, channels - c)) >= hn::Set(d, least))) return true;
  return false;
}

template <class F>
constexpr WinogradForm kForward{F::input, F::weights, F::output};
template <class F>
constexpr WinogradForm kBothWays{F::input, F::weights, F::output, F::gradient, F::add_taps};

}  // namespace

extern const WinogradKernels winograd_kernels{kForward<Form<F2, F2>>, kBothWays<Form<F4, F4>>,
                                              kBothWays<Form<F1, F4>>, reaches};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
