// Arithmetic on lines of totals.
#include "cpu/kernels/powers.hpp"
#include "cpu/kernels/reduce_cursor.hpp"
#include "cpu/kernels/reductions.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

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
  const Vector share = splat(right_terms / (left_terms + right_terms));
  const Vector weight = splat(left_terms * right_terms / (left_terms + right_terms));
  for (Dim i = 0; i < half; i += kLanes) {
    const Vector a = hn::LoadU(d, left + i), b = hn::LoadU(d, right + i);
    const Vector gap = b - a;
    const Vector apart = hn::LoadU(d, left + half + i) + hn::LoadU(d, right + half + i);
    hn::StoreU(hn::IfThenElse(hn::IsFinite(gap), hn::MulAdd(gap, share, a), a + b), d, left + i);
    hn::StoreU(hn::MulAdd(gap * weight, gap, apart), d, left + half + i);
  }
}

HWY_INLINE Mask is_central(Vector sum, Vector squares, Real terms) {
  return hn::And(sum * sum <= squares * splat(terms * Real{0.75}),
                 hn::IsFinite(sum * sum + squares));
}

bool are_central(const Real* moments, Dim half, Real terms) {
  for (Dim i = 0; i < half; i += kLanes)
    if (!hn::AllTrue(
            d, is_central(hn::LoadU(d, moments + i), hn::LoadU(d, moments + half + i), terms)))
      return false;
  return true;
}

void settle_moments(Real* moments, const Real* deviations, Dim half, Real terms) {
  for (Dim i = 0; i < half; i += kLanes) {
    const Vector raw_sum = hn::LoadU(d, moments + i),
                 raw_squares = hn::LoadU(d, moments + half + i);
    const Mask central = is_central(raw_sum, raw_squares, terms);
    const Vector guess = hn::IfThenZeroElse(central, raw_sum * splat(1 / terms));
    const Vector sum = hn::IfThenElse(central, raw_sum, hn::LoadU(d, deviations + i));
    const Vector error = sum / splat(terms);
    const Vector squares = hn::NegMulAdd(
        sum, error, hn::IfThenElse(central, raw_squares, hn::LoadU(d, deviations + half + i)));
    hn::StoreU(hn::IfThenElse(hn::IsFinite(error), guess + error, guess), d, moments + i);
    hn::StoreU(hn::IfThenZeroElse(squares < hn::Zero(d), squares), d, moments + half + i);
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
    return degree == 2 ? hn::Sqrt(total) : any_power(total, splat(1 / degree));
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

HWY_NOINLINE Vector any_power(Vector x, Vector y) { return pow(x, y); }

const reduce::TotalKernels total_kernels{
    merge<Sum>, merge<Product>, merge<Maximum>, add_moments, are_central, settle_moments,
    divide,     invert,         negated_log,    root,        product,     inverse_deviation};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
