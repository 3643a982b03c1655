// Exponentials and logarithms that keep their relative accuracy down to the least denormal, and
// pass a NaN through. Polynomials for f32 are minimax fits; those for f64 are Taylor series.
#pragma once

#include <bit>
#include <limits>
#include <numbers>

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

inline constexpr bool kIsDouble = sizeof(Real) == sizeof(double);
inline constexpr hn::RebindToUnsigned<Floats> bit_patterns;
inline constexpr Real kLog2e = std::numbers::log2e_v<Real>, kLn2 = std::numbers::ln2_v<Real>;
inline constexpr int kMantissaBits = std::numeric_limits<Real>::digits - 1;
inline constexpr int kExponentBias = std::numeric_limits<Real>::max_exponent - 1;

/// The largest size of an argument of `exp2`, far beyond both overflow and underflow.
inline constexpr Real kFarPower = 2 * kExponentBias - 4;
/// 1 is lost when it is added to this power of two.
inline constexpr Real kDwarfingPower = kMantissaBits + 9;
/// Two to minus this power is 0, and so is its product with a modest number.
inline constexpr int kVanishingPower = kExponentBias + kMantissaBits + 25;
/// Whether there is an instruction to multiply by a power of two.
inline constexpr bool kScales = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

HWY_INLINE Vector splat(Real value) { return hn::Set(d, value); }
HWY_INLINE auto bits(Vector x) { return hn::BitCast(bit_patterns, x); }

HWY_INLINE Vector at_most(Vector x, Real high) { return at_most(x, splat(high)); }
HWY_INLINE Vector at_least(Vector x, Real low) { return at_least(x, splat(low)); }

/// `first + x * (second + x * ...)`
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, double first, Rest... rest) {
  const V constant = hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(first));
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, constant);
  }
}

constexpr double inverse_factorial(int n) { return n > 1 ? inverse_factorial(n - 1) / n : 1; }
constexpr double inverse_odd(int n) { return 1.0 / (2 * n + 1); }

/// `term(kFirst) + x * (term(kFirst + 1) + x * ...)`, up to `term(kLast)`.
template <double term(int), int kFirst, int kLast, class V>
HWY_INLINE V series(V x) {
  constexpr double kTerm = term(kFirst);
  if constexpr (kFirst == kLast) {
    return polynomial(x, kTerm);
  } else {
    return hn::MulAdd(series<term, kFirst + 1, kLast>(x), x, polynomial(x, kTerm));
  }
}

/// Two to the power of the integer nearest `a * b`, whose size is `kFarPower` at most.
class PowerOfTwo {
 public:
  HWY_INLINE PowerOfTwo(Vector a, Vector b)
      : shifted_(hn::MulAdd(a, b, splat(kShift))), exponent_(shifted_ - splat(kShift)) {}
  HWY_INLINE explicit PowerOfTwo(Vector power)
      : shifted_(power + splat(kShift)),
        exponent_(kScales ? hn::Round(power) : shifted_ - splat(kShift)) {}

  HWY_INLINE Vector exponent() const { return exponent_; }

  HWY_INLINE Vector times(Vector x) const {
    if constexpr (kScales) return hn::MulByFloorPow2(x, exponent_);
    // The power may be out of range, but its halves are not.
    const auto half = hn::ShiftLeft<kMantissaBits>(hn::ShiftRight<1>(bits(shifted_)));
    const auto rest = hn::ShiftLeft<kMantissaBits>(bits(shifted_)) - half;
    return x * hn::BitCast(d, half) * hn::BitCast(d, rest);
  }

  /// Only for the exponents of normal numbers, here and below.
  HWY_INLINE Vector times_normal(Vector x) const { return kScales ? times(x) : x * value(); }

  HWY_INLINE Vector value() const {
    if constexpr (kScales) return times(splat(1));
    const auto biased = bits(shifted_) - hn::Set(bit_patterns, kExponentBias);
    return hn::BitCast(d, hn::ShiftLeft<kMantissaBits>(biased));
  }

 private:
  /// Adding this rounds to an integer, and leaves it in the low bits with the bias of both halves.
  static constexpr Real kShift = (int64_t{3} << (kMantissaBits - 1)) + 2 * kExponentBias;
  Vector shifted_, exponent_;
};

/// A result whose power of two is held apart, so that a product can underflow as a whole.
struct Exponential {
  Vector mantissa;
  PowerOfTwo power;

  HWY_INLINE Vector value() const { return power.times(mantissa); }
};

/// `x` less the logarithm of `power`.
HWY_INLINE Vector reduced(Vector x, const PowerOfTwo& power) {
  // Any exponent times the first part of ln 2 is exact.
  constexpr Real kHigh = kIsDouble ? 0x1.62e42feep-1 : 0x1.62e4p-1;
  constexpr Real kLow = kIsDouble ? 0x1.a39ef35793c76p-33 : std::numbers::ln2 - kHigh;
  const Vector n = power.exponent();
  return hn::NegMulAdd(n, splat(kLow), hn::NegMulAdd(n, splat(kHigh), x));
}

/// For `|x| <= ln 2 / 2`.
HWY_INLINE Vector exp_of_fraction(Vector x) {
  if constexpr (kIsDouble) return series<inverse_factorial, 0, 13>(x);
  return polynomial(x, 1, 0.9999997, 0.49999145, 0.16667648, 0.04189853, 0.008289837);
}

/// `k * 2^x`, for `|x| <= 0.5`.
HWY_INLINE Vector exp2_of_fraction(Vector x, double k = 1) {
  if constexpr (kIsDouble) return splat(k) * exp_of_fraction(x * splat(kLn2));
  return polynomial(x, k, k * 0.693147, k * 0.24022247, k * 0.055507112, k * 0.009671294,
                    k * 0.0013269406);
}

constexpr double two_to(int n) { return std::bit_cast<double>(uint64_t(1023 + n) << 52); }

/// `k * 2^x` in the fewest steps, for a power of two `k`. `x` is at most `kLeast + 2 *
/// kExponentBias
/// - 1`; one below `kLeast` may be taken for that.
template <int kLeast, class V>
HWY_INLINE V quick_exp2(V x, double k = 1) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (sizeof(hn::TFromV<V>) == sizeof(float)) {
    // What is left of an infinity is 0, so nothing has to be clamped.
    const V fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
    return hn::MulByFloorPow2(polynomial(fraction, k, k * 0.6931513, k * 0.2401646, k * 0.055799514,
                                         k * 0.009017481, k * 0.0018669526),
                              x);
  }
#endif
  // The power is moved into the normal range, and the polynomial as far the other way.
  const V shift = splat((int64_t{3} << (kMantissaBits - 1)) + 1 - kLeast);
  const V held = at_least(x, kLeast), shifted = held + shift;
  return exp2_of_fraction(held - (shifted - shift), k * two_to(kLeast + kExponentBias - 1)) *
         hn::BitCast(d, hn::ShiftLeft<kMantissaBits>(bits(shifted)));
}

/// For `|x| <= kFarPower * ln 2`.
HWY_INLINE Exponential exp(Vector x) {
  const PowerOfTwo power(x, splat(kLog2e));
  return {exp_of_fraction(reduced(x, power)), power};
}

HWY_INLINE Vector exp_of_any(Vector x) {
  return exp(clamp(x, splat(-kFarPower * kLn2), splat(kFarPower * kLn2))).value();
}

/// For `|x| <= kFarPower`. It is cheaper than `exp` where the argument has to be rounded anyway.
HWY_INLINE Exponential exp2(Vector x) {
  const PowerOfTwo power(x);
  return {exp2_of_fraction(x - power.exponent()), power};
}

/// `exp(x) - 1`, where `exp(x)` is a normal number.
HWY_INLINE Vector expm1(Vector x) {
  const PowerOfTwo power(x, splat(kLog2e));
  const Vector r = reduced(x, power), scale = power.value();
  const Vector curve =
      kIsDouble ? series<inverse_factorial, 2, 13>(r)
                : polynomial(r, 0.49999997, 0.16666546, 0.041667435, 0.008366272, 0.0013870696);
  return hn::MulAdd(scale, hn::MulAdd(r * r, curve, r), scale - splat(1));
}

/// With `|x| = r + n ln 2 / 2` and `c = r coth r`, `exp(2 |x|)` is `2^n (c + r) / (c - r)`, whose
/// division is merged with tanh's own.
HWY_INLINE Vector tanh(Vector x) {
  const Vector size = at_most(hn::Abs(x), kDwarfingPower * kLn2 / 2);
  const PowerOfTwo power(size, splat(2 * kLog2e));
  const Vector r = hn::NegMulAdd(power.exponent(), splat(kLn2 / 2), size);
  const Vector c = kIsDouble ? polynomial(r * r, 1, 1. / 3, -1. / 45, 2. / 945, -1. / 4725,
                                          2. / 93555, -1382. / 638512875)
                             : polynomial(r * r, 1, 0.3333326, -0.0221365);
  const Vector growth = hn::MulSub(power.value(), splat(0.5), splat(0.5)), sum = c + r;
  return hn::CopySignToAbs(hn::MulAdd(growth, sum, r) / hn::MulAdd(growth, sum, c), x);
}

HWY_INLINE Vector logistic(Vector x) {
  const Vector odds = exp(clamp(x, splat(-kFarPower * kLn2), splat(kDwarfingPower * kLn2))).value();
  return odds / (odds + splat(1));
}

/// The standard normal distribution, at `distance` from its mean.
struct Bell {
  HWY_INLINE explicit Bell(Vector x)
      : distance(at_most(hn::Abs(x), kIsDouble ? 39 : 15)), height(height_at(distance)) {}

  /// The probability beyond `distance`, times `factor`, over `height`.
  HWY_INLINE Vector tail(Vector factor) const {
    const Vector a = distance;
    if constexpr (kIsDouble) {
      return factor *
             polynomial(a, 0.5, 0.7012748976691562, 0.48647539418389835, 0.21192426792614139,
                        0.06270419574899436, 0.01285231616474175, 0.001784204778938382,
                        0.00015433184140119764, 6.4549011364069795e-06) /
             polynomial(a, 1, 2.2004343561412125, 2.2286433881917636, 1.3677930290397955,
                        0.5626585041439465, 0.161616044905764, 0.03260283319820792,
                        0.004488518147041437, 0.0003868525578646371, 1.618003769509802e-05);
    }
    return factor * polynomial(a, 0.5, 0.34494522, 0.109779045, 0.014746862) /
           polynomial(a, 1, 1.4877714, 0.9066695, 0.27482072, 0.036975194);
  }

  static HWY_INLINE Exponential height_at(Vector a) {
    const Vector slope = a * splat(-kLog2e / 2);
    const PowerOfTwo power(slope, a);
    return {exp2_of_fraction(hn::MulSub(slope, a, power.exponent())), power};
  }

  Vector distance;
  Exponential height;  ///< exp(-distance^2 / 2)
};

/// `log(1 + x) / x`, for `x` from 0 to 1.
HWY_INLINE Vector log1p_ratio(Vector x) {
  if constexpr (kIsDouble) {  // log(1 + x) = 2 atanh s
    const Vector inverse = splat(1) / (x + splat(2)), s = x * inverse;
    return (inverse + inverse) * series<inverse_odd, 0, 16>(s * s);
  }
  return polynomial(x, 1, -0.49999648, 0.3332133, -0.24857217, 0.19153848, -0.13754188, 0.07920883,
                    -0.0300683, 0.0053654225);
}

/// `x = mantissa * 2^exponent`, with a mantissa within a factor of sqrt 2 of 1.
struct Decomposed {
  Vector mantissa, exponent;
};

HWY_INLINE Decomposed decompose_normal(Vector x) {
  const auto distance = bits(x) - bits(splat(std::numbers::sqrt2_v<Real> / 2));
  const auto exponent =
      hn::ShiftRight<kMantissaBits>(hn::BitCast(hn::RebindToSigned<Floats>(), distance));
  const auto scale = hn::BitCast(bit_patterns, hn::ShiftLeft<kMantissaBits>(exponent));
  return {hn::BitCast(d, bits(x) - scale), hn::ConvertTo(d, exponent)};
}

/// The exponent of 0, of infinity, of a negative number or of a NaN is its logarithm.
HWY_INLINE Decomposed decompose(Vector x) {
  const auto finite = x < splat(Finish::kInfinity);
  const auto tiny = x < splat(std::numeric_limits<Real>::min());
  if (HWY_LIKELY(hn::AllTrue(d, hn::AndNot(tiny, finite)))) return decompose_normal(x);

  const auto [mantissa, exponent] = decompose_normal(hn::IfThenElse(tiny, x * splat(0x1p64), x));
  const Vector special = hn::IfThenElse(x == hn::Zero(d), splat(-Finish::kInfinity),
                                        hn::IfThenElse(tiny, hn::NaN(d), x));
  return {mantissa, hn::IfThenElse(hn::And(finite, x > hn::Zero(d)),
                                   exponent - hn::IfThenElseZero(tiny, splat(64)), special)};
}

/// The logarithm of a mantissa that is held in doubles, to a few more bits than `Real` has.
template <class V>
HWY_INLINE V log_of_mantissa(V mantissa) {
  const V one = polynomial(mantissa, 1), s = (mantissa - one) / (mantissa + one);
  const V square = s * s, twice = s + s;
  return hn::MulAdd(twice * square, series<inverse_odd, 1, kIsDouble ? 10 : 5>(square), twice);
}

HWY_INLINE Vector log(Vector x) {
  const auto [mantissa, exponent] = decompose(x);
  if constexpr (kIsDouble) return hn::MulAdd(exponent, splat(kLn2), log_of_mantissa(mantissa));
  const Vector f = mantissa - splat(1);
  const Vector curve = polynomial(f, -0.4999999, 0.33333948, -0.25001785, 0.19962157, -0.1657003,
                                  0.14916763, -0.14309868, 0.087405376);
  return hn::MulAdd(exponent, splat(kLn2), hn::MulAdd(f * f, curve, f));
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
