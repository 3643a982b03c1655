#include "cpu/kernels/winograd.hpp"

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// a * x + y
HWY_INLINE Vector axpy(Real a, Vector x, Vector y) { return hn::MulAdd(hn::Set(d, a), x, y); }

// One-dimensional transforms. The interpolation's divisions are all in the output's, which leaves
// the other two with exact coefficients. Stored weights depend on `weights`, so it cannot change.

/// At the points 0, 1, -1 and infinity.
struct F2 {
  static constexpr int kOutputs = 2, kPoints = 4;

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
  static constexpr int kOutputs = 4, kPoints = 6;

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

/// Applies a one-dimensional transform down the columns of `read(y, x)`, then along the rows, and
/// hands the results to `write(y, x, value)`.
template <int kIn, int kOut, void (&kTransform)(const Vector (&)[kIn], Vector (&)[kOut])>
HWY_INLINE void transform_square(const auto& read, const auto& write) {
  Vector in[kIn], out[kOut], halfway[kOut][kIn];
  TILEDNN_UNROLL for (int x = 0; x < kIn; ++x) {
    TILEDNN_UNROLL for (int y = 0; y < kIn; ++y) in[y] = read(y, x);
    kTransform(in, out);
    TILEDNN_UNROLL for (int y = 0; y < kOut; ++y) halfway[y][x] = out[y];
  }
  TILEDNN_UNROLL for (int y = 0; y < kOut; ++y) {
    kTransform(halfway[y], out);
    TILEDNN_UNROLL for (int x = 0; x < kOut; ++x) write(y, x, out[x]);
  }
}

#define INLINED HWY_ATTR __attribute__((always_inline))

/// The exact test, for patches that fail the quick one.
HWY_NOINLINE bool windows_hold_their_own(const Patch& patch, Dim channels) {
  Real magnitudes[F4::kPoints][F4::kPoints] = {}, largest = 0;
  for (Dim y = patch.rows.begin; y < patch.rows.end; ++y) {
    for (Dim x = patch.cols.begin; x < patch.cols.end; ++x) {
      Vector most = hn::Zero(d);
      for (Dim c = 0; c < channels; c += kLanes)
        most = hn::Max(most, hn::Abs(load(&patch.pixels(y, x) + c, channels - c)));
      magnitudes[y][x] = hn::ReduceMax(d, most);
      largest = std::max(largest, magnitudes[y][x]);
    }
  }
  for (Dim y = 0; y < patch.output_rows; ++y) {
    for (Dim x = 0; x < patch.output_cols; ++x) {
      Real window = 0;
      for (int tap = 0; tap < 9; ++tap)
        window = std::max(window, magnitudes[y + tap / 3][x + tap % 3]);
      if (window * kWinogradSpread < largest) return false;
    }
  }
  return true;
}

/// The largest magnitudes in a patch, and in each of its four middle pixels.
struct Magnitudes {
  Vector patch, middle[2][2];
};

template <class F, bool kWhole>
HWY_INLINE void transform_patch(const Patch& patch, Dim channel, Dim count, Real* to,
                                Dim point_stride, Magnitudes& most) {
  constexpr int kMiddle = F::kOutputs / 2;
  const Grid<const Real> pixels = patch.pixels;
  const Range rows = patch.rows, cols = patch.cols;
  Vector column = hn::Zero(d);
  transform_square<F::kPoints, F::kPoints, F::input>(
      [&](int y, int x) INLINED {
        const bool exists = kWhole || (rows.contains(y) && cols.contains(x));
        const Vector value = exists ? load(&pixels(y, x) + channel, count) : hn::Zero(d);
        const Vector magnitude = hn::Abs(value);
        column = y == 0 ? magnitude : hn::Max(column, magnitude);
        if (y == F::kPoints - 1) most.patch = hn::Max(most.patch, column);
        if ((y == kMiddle || y == kMiddle + 1) && (x == kMiddle || x == kMiddle + 1)) {
          Vector& middle = most.middle[y - kMiddle][x - kMiddle];
          middle = hn::Max(middle, magnitude);
        }
        return value;
      },
      [&](int, int, Vector value) INLINED {
        hn::Store(value, d, to);
        to += point_stride;
      });
}

template <class F>
bool input(const Patch& patch, Dim channels, Real* to, Dim point_stride) {
  const Vector zero = hn::Zero(d);
  Magnitudes most{zero, {{zero, zero}, {zero, zero}}};
  Dim c = 0;
  if (patch.rows.size() == F::kPoints && patch.cols.size() == F::kPoints) {
    for (; c + kLanes <= channels; c += kLanes)
      transform_patch<F, true>(patch, c, kLanes, to + c, point_stride, most);
  }
  for (; c < channels; c += kLanes)
    transform_patch<F, false>(patch, c, channels - c, to + c, point_stride, most);

  // Every window holds one of the middle pixels, and the first windows hold the first of them.
  const bool lower = patch.output_rows > F::kOutputs / 2 + 1;
  const bool right = patch.output_cols > F::kOutputs / 2 + 1;
  const Vector least = hn::MaxOfLanes(d, most.patch) * hn::Set(d, 1 / kWinogradSpread);
  const auto suffices = [&](Vector middle) INLINED { return !hn::AllFalse(d, middle >= least); };
  return (suffices(most.middle[0][0]) && (!right || suffices(most.middle[0][1])) &&
          (!lower || suffices(most.middle[1][0])) &&
          (!lower || !right || suffices(most.middle[1][1]))) ||
         windows_hold_their_own(patch, channels);
}

template <class F>
HWY_INLINE void transform_taps(Grid<const Real> from, Real* to, Dim point_stride, Dim count) {
  transform_square<3, F::kPoints, F::weights>([&](int y, int x)
                                                  INLINED { return load(&from(y, x), count); },
                                              [&](int, int, Vector value) INLINED {
                                                store(value, to, count);
                                                to += point_stride;
                                              });
}

template <class F>
void weights(Grid<const Real> from, Grid<Real> to, Dim depth, Dim cols) {
  for (Dim k = 0; k < depth; ++k) {
    for (Dim c = 0; c < cols; c += kLanes) {
      const Grid<const Real> taps{&from(0, k) + c, 3 * from.row_stride, from.row_stride};
      c + kLanes <= cols ? transform_taps<F>(taps, &to(0, k) + c, to.row_stride, kLanes)
                         : transform_taps<F>(taps, &to(0, k) + c, to.row_stride, cols - c);
    }
  }
}

/// Returns zeros in the lanes whose outputs are all finite, and NaNs in the others.
template <class F>
HWY_INLINE Vector transform_sums(const Real* from, Dim point_stride, Grid<Real> pixels, Dim rows,
                                 Dim cols, Dim count, Vector bias, Vector low, Vector high) {
  Vector faults[2] = {hn::Zero(d), hn::Zero(d)};
  transform_square<F::kPoints, F::kOutputs, F::output>(
      [&](int y, int x) INLINED { return hn::Load(d, from + (y * F::kPoints + x) * point_stride); },
      [&](int y, int x, Vector value) INLINED {
        if (y >= rows || x >= cols) return;
        faults[x % 2] = axpy(0, value, faults[x % 2]);
        store(clamp(value + bias, low, high), &pixels(y, x), count);
      });
  return faults[0] + faults[1];
}

template <class F>
bool output(const Real* from, Dim point_stride, Dim channels, Grid<Real> pixels, Dim rows, Dim cols,
            const Finish& finish) {
  const Vector low = hn::Set(d, finish.low), high = hn::Set(d, finish.high);
  const bool whole = rows == F::kOutputs && cols == F::kOutputs;
  Vector faults = hn::Zero(d);
  for (Dim c = 0; c < channels; c += kLanes, from += kLanes, pixels.data += kLanes) {
    const Dim count = channels - c;
    const Vector bias = finish.bias ? load(finish.bias + c, count) : hn::Zero(d);
    if (whole && count >= kLanes) {
      faults += transform_sums<F>(from, point_stride, pixels, F::kOutputs, F::kOutputs, kLanes,
                                  bias, low, high);
    } else {
      faults += hn::IfThenElseZero(
          hn::FirstN(d, std::min<Dim>(count, kLanes)),
          transform_sums<F>(from, point_stride, pixels, rows, cols, count, bias, low, high));
    }
  }
  return hn::AllFalse(d, hn::IsNaN(faults));
}

void gradient(const Patch& patch, Dim channels, Real* to, Dim point_stride) {
  const Grid<const Real> pixels = patch.pixels;
  const Dim rows = patch.rows.end, cols = patch.cols.end;
  for (Dim c = 0; c < channels; c += kLanes) {
    Real* point = to + c;
    transform_square<F4::kOutputs, F4::kPoints, F4::output_transposed>(
        [&](int y, int x) INLINED {
          return y < rows && x < cols ? load(&pixels(y, x) + c, channels - c) : hn::Zero(d);
        },
        [&](int, int, Vector value) INLINED {
          hn::Store(value, d, point);
          point += point_stride;
        });
  }
}

bool add_taps(Grid<Real> sums, Grid<Real> taps, Dim rows, Dim cols) {
  Vector faults = hn::Zero(d);
  for (Dim row = 0; row < rows; ++row) {
    for (Dim c = 0; c < cols; c += kLanes) {
      Vector fault = hn::Zero(d);
      transform_square<F4::kPoints, 3, F4::weights_transposed>(
          [&](int y, int x) INLINED { return hn::Load(d, &sums(row, y * F4::kPoints + x) + c); },
          [&](int y, int x, Vector value) INLINED {
            fault = axpy(0, value, fault);
            hn::Store(value, d, &sums(row, 3 * y + x) + c);
            __builtin_prefetch(&taps(row, 3 * y + x) + c, 1);
          });
      faults += hn::IfThenElseZero(hn::FirstN(d, std::min<Dim>(cols - c, kLanes)), fault);
    }
  }
  if (!hn::AllFalse(d, hn::IsNaN(faults))) return false;
  for (Dim row = 0; row < rows; ++row) {
    for (Dim tap = 0; tap < 9; ++tap) {
      for (Dim c = 0; c < cols; c += kLanes) {
        Real* to = &taps(row, tap) + c;
        store(load(to, cols - c) + hn::Load(d, &sums(row, tap) + c), to, cols - c);
      }
    }
  }
  return true;
}

template <class F>
constexpr WinogradForm kForm{input<F>, weights<F>, output<F>};

}  // namespace

extern const WinogradKernels winograd_kernels{kForm<F2>, kForm<F4>, gradient, add_taps};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
