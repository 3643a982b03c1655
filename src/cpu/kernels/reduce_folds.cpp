// Folds a block into totals, and works on those.
#include "cpu/kernels/powers.hpp"
#include "cpu/kernels/reduce_cursor.hpp"
#include "cpu/kernels/reductions.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

struct Product {
  static constexpr Real kNeutral = 1;
  static HWY_INLINE Vector step(Vector product, Vector x) { return product * x; }
};

/// A term takes the values at a cursor into a total. `Merge` joins two totals.
template <class Operator>
struct Term {
  using Merge = Operator;
};

template <class Operator>
struct Values : Term<Operator> {
  static HWY_INLINE Vector take(Vector total, auto at) { return Operator::step(total, at.x()); }
};
struct Negated : Term<Maximum> {
  static HWY_INLINE Vector take(Vector most, auto at) {
    return Maximum::step(most, hn::Neg(at.x()));
  }
};
struct Magnitudes : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) { return sum + hn::Abs(at.x()); }
};
struct Squares : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    const Vector x = at.x();
    return hn::MulAdd(x, x, sum);
  }
};
HWY_NOINLINE Vector power(Vector x, Vector y) { return pow(x, y); }
struct Powers : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return sum + power(hn::Abs(at.x()), at.parameter());
  }
};
struct Deviations : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    const Vector deviation = at.x() - at.center() * at.parameter();
    return hn::MulAdd(deviation, deviation, sum);
  }
};
template <bool kStored>
struct Exponentials : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    const Vector value = fading_exp(at.x() - at.center());
    if constexpr (kStored) at.write(value);
    return sum + value;
  }
};
struct Dot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) { return hn::MulAdd(at.x(), at.y(), sum); }
};
struct Scaled : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) { return hn::MulAdd(at.x(), at.scale(), sum); }
};
struct CenteredDot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return hn::MulAdd(at.x(), at.y() - at.center(), sum);
  }
};
struct ScaledCenteredDot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return hn::MulAdd(at.x() * at.scale(), at.y() - at.center(), sum);
  }
};
struct NormalizedDot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return hn::MulAdd(at.x(), at.scale() * (at.y() - at.shift()), sum);
  }
};

/// The totals, lane by lane, of `steps` vectors along the reduced axis.
template <class T>
HWY_INLINE Vector fold_line(auto at, Dim steps) {
  Vector total = splat(T::Merge::kNeutral);
  Dim step = 0;
  if (steps >= 4) {
    Vector totals[4]{total, total, total, total};
    for (; step + 4 <= steps; step += 4) {
      TILEDNN_UNROLL
      for (int i = 0; i < 4; ++i) totals[i] = T::take(totals[i], at.after(step + i));
    }
    total =
        T::Merge::step(T::Merge::step(totals[0], totals[1]), T::Merge::step(totals[2], totals[3]));
  }
  for (; step < steps; ++step) total = T::take(total, at.after(step));
  return total;
}

/// Lane `i` is the total of all lanes of `rows[i]`, which costs two shuffles for each row.
template <class Merge>
HWY_INLINE Vector fold_lanes(Vector* rows, int count) {
  for (int lanes = kLanes; lanes > 1; lanes /= 2, count = (count + 1) >> 1) {
    for (int i = 0; i < count; i += 2) {
      const Vector low = rows[i], high = rows[std::min(i + 1, count - 1)];
      rows[i >> 1] = Merge::step(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
    }
  }
  return rows[0];
}

template <class T>
void fold_along(const Block& given, Real* totals) {
  using At = Cursor<Form::kAlong>;
  const Block block = given;
  const Dim whole = block.cols & -kLanes, rest = block.cols & (kLanes - 1);
  for (Dim first = 0; first < block.rows; first += kLanes) {
    const int count = std::min<Dim>(kLanes, block.rows - first);
    Vector rows[kLanes];
    for (int i = 0; i < count; ++i) {
      const Vector total = fold_line<T>(At{block, first + i, 0, kLanes}, whole / kLanes);
      rows[i] = rest ? hn::IfThenElse(hn::FirstN(d, rest),
                                      T::take(total, At{block, first + i, whole, rest}), total)
                     : total;
    }
    hn::StoreU(fold_lanes<typename T::Merge>(rows, count), d, totals + first);
  }
}

template <class T>
void fold_across(const Block& given, Real* totals) {
  using At = Cursor<Form::kAcross>;
  const Block block = given;
  Dim col = 0;
  for (; col + 4 * kLanes <= block.cols; col += 4 * kLanes) {
    const Vector neutral = splat(T::Merge::kNeutral);
    Vector strip[4]{neutral, neutral, neutral, neutral};
    for (Dim row = 0; row < block.rows; ++row) {
      TILEDNN_UNROLL
      for (int i = 0; i < 4; ++i)
        strip[i] = T::take(strip[i], At{block, row, col + i * kLanes, kLanes});
    }
    TILEDNN_UNROLL
    for (int i = 0; i < 4; ++i) hn::StoreU(strip[i], d, totals + col + i * kLanes);
  }
  for (; col < block.cols; col += kLanes)
    hn::StoreU(fold_line<T>(At{block, 0, col, block.cols - col}, block.rows), d, totals + col);
}

template <Form kForm, class T>
constexpr reduce::FoldKernel kFold = kForm == Form::kAlong ? fold_along<T> : fold_across<T>;

template <Form kForm>
constexpr reduce::FoldKernels kFolds{kFold<kForm, Values<Sum>>,
                                     kFold<kForm, Values<Product>>,
                                     kFold<kForm, Values<Maximum>>,
                                     kFold<kForm, Negated>,
                                     kFold<kForm, Magnitudes>,
                                     kFold<kForm, Squares>,
                                     kFold<kForm, Powers>,
                                     kFold<kForm, Deviations>,
                                     kFold<kForm, Exponentials<false>>,
                                     kFold<kForm, Exponentials<true>>,
                                     kFold<kForm, Dot>,
                                     kFold<kForm, Scaled>,
                                     kFold<kForm, CenteredDot>,
                                     kFold<kForm, ScaledCenteredDot>,
                                     kFold<kForm, NormalizedDot>};

/// Writes `value(i)` at each `i` that starts a vector.
HWY_INLINE void fill(Real* out, Dim count, const auto& value) {
  for (Dim i = 0; i < count; i += kLanes) hn::StoreU(value(i), d, out + i);
}

HWY_INLINE void update(Real* totals, Dim count, const auto& function) {
  fill(totals, count, [&](Dim i) HWY_ATTR { return function(hn::LoadU(d, totals + i)); });
}

template <class Merge>
void merge(Real* left, const Real* right, Dim count, Real, Real) {
  fill(left, count, [&](Dim i) HWY_ATTR {
    return Merge::step(hn::LoadU(d, left + i), hn::LoadU(d, right + i));
  });
}

void add_moments(Real* left, const Real* right, Dim count, Real left_terms, Real right_terms) {
  const Dim half = count / 2;
  const Vector per_left = splat(1 / left_terms), per_right = splat(1 / right_terms);
  const Vector weight = splat(left_terms * right_terms / (left_terms + right_terms));
  for (Dim i = 0; i < half; i += kLanes) {
    const Vector a = hn::LoadU(d, left + i), b = hn::LoadU(d, right + i);
    const Vector gap = a * per_left - b * per_right;
    const Vector apart = hn::LoadU(d, left + half + i) + hn::LoadU(d, right + half + i);
    hn::StoreU(a + b, d, left + i);
    hn::StoreU(hn::MulAdd(gap * weight, gap, apart), d, left + half + i);
  }
}

void divide(Real* totals, Dim count, Real divisor) {
  update(totals, count, [&](Vector total) HWY_ATTR { return total / splat(divisor); });
}

void invert(Real* totals, Dim count) {
  update(totals, count, [](Vector total) HWY_ATTR { return splat(1) / total; });
}

void negated_log(Real* totals, Dim count) {
  update(totals, count, [](Vector total) HWY_ATTR { return hn::Zero(d) - log(total); });
}

void root(Real* totals, Dim count, Real least, Real addend, Real degree) {
  update(totals, count, [&](Vector total) HWY_ATTR {
    total = at_least(total, least) + splat(addend);
    if (degree == 1) return total;
    return degree == 2 ? hn::Sqrt(total) : power(total, splat(1 / degree));
  });
}

void product(const Real* a, const Real* b, Real factor, Real* out, Dim count) {
  fill(out, count, [&](Dim i) HWY_ATTR {
    return load(a + i, count - i) * load(b + i, count - i) * splat(factor);
  });
}

void inverse_deviation(const Real* variance, Real epsilon, const Real* scale, Real* out,
                       Dim count) {
  fill(out, count, [&](Dim i) HWY_ATTR {
    return load(scale + i, count - i) / hn::Sqrt(load(variance + i, count - i) + splat(epsilon));
  });
}

}  // namespace

const reduce::FoldKernels fold_kernels[2]{kFolds<Form::kAlong>, kFolds<Form::kAcross>};
const reduce::TotalKernels total_kernels{merge<Sum>, merge<Product>,   merge<Maximum>, add_moments,
                                         divide,     invert,           negated_log,    root,
                                         product,    inverse_deviation};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
