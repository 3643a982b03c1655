// Exponentials and logarithms that keep their relative accuracy down to the least denormal, and
// pass a NaN through. Polynomials are minimax fits of the relative error, rounded to f32.
#pragma once

#include <limits>
#include <numbers>

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

inline constexpr hn::RebindToSigned<Floats> integers;
inline constexpr float kLog2e = std::numbers::log2e_v<float>;
inline constexpr int kMantissaBits = 23, kExponentBias = 127;

HWY_INLINE Vector splat(float value) { return hn::Set(d, value); }
HWY_INLINE auto bits(Vector x) { return hn::BitCast(integers, x); }

#if HWY_ARCH_X86  // See `clamp`.
HWY_INLINE Vector at_most(Vector x, float high) { return hn::Min(splat(high), x); }
HWY_INLINE Vector at_least(Vector x, float low) { return hn::Max(splat(low), x); }
#else
HWY_INLINE Vector at_most(Vector x, float high) {
  return hn::IfThenElse(x > splat(high), splat(high), x);
}
HWY_INLINE Vector at_least(Vector x, float low) {
  return hn::IfThenElse(x < splat(low), splat(low), x);
}
#endif

/// `first + x * (second + x * ...)`
template <class V, class T, class... Rest>
HWY_INLINE V polynomial(V x, T first, Rest... rest) {
  const V constant = hn::Set(hn::DFromV<V>(), first);
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, constant);
  }
}

/// Two to the power of the integer nearest `a * b`, which lies between -250 and 250.
class PowerOfTwo {
 public:
  HWY_INLINE PowerOfTwo(Vector a, Vector b) : shifted_(hn::MulAdd(a, b, splat(kShift))) {}
  HWY_INLINE explicit PowerOfTwo(Vector power) : shifted_(power + splat(kShift)) {}

  HWY_INLINE Vector exponent() const { return shifted_ - splat(kShift); }

  HWY_INLINE Vector times(Vector x) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return hn::MulByFloorPow2(x, exponent());
#else  // The power may not fit a float, but its halves do.
    const auto half = hn::ShiftLeft<kMantissaBits>(hn::ShiftRight<1>(bits(shifted_)));
    const auto rest = hn::ShiftLeft<kMantissaBits>(bits(shifted_)) - half;
    return x * hn::BitCast(d, half) * hn::BitCast(d, rest);
#endif
  }

  /// Only for exponents of normal floats.
  HWY_INLINE Vector value() const {
    const auto biased = bits(shifted_) - hn::Set(integers, kExponentBias);
    return hn::BitCast(d, hn::ShiftLeft<kMantissaBits>(biased));
  }

 private:
  /// Adding this rounds to an integer, and leaves it in the low bits with the bias of both halves.
  static constexpr float kShift = 0x1.8p23f + 2 * kExponentBias;
  Vector shifted_;
};

/// A result whose power of two is held apart, so that a product can underflow as a whole.
struct Exponential {
  Vector mantissa;
  PowerOfTwo power;

  HWY_INLINE Vector value() const { return power.times(mantissa); }
};

/// ln 2 in two parts. Any exponent times the first is exact.
inline constexpr float kLn2High = 0x1.62e4p-1f, kLn2Low = std::numbers::ln2 - kLn2High;

/// `x` less the logarithm of `power`.
HWY_INLINE Vector reduced(Vector x, const PowerOfTwo& power) {
  const Vector n = power.exponent();
  return hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
}

/// For `|x| <= 170`.
HWY_INLINE Exponential exp(Vector x) {
  const PowerOfTwo power(x, splat(kLog2e));
  return {polynomial(reduced(x, power), 1.0f, 0.9999997f, 0.49999145f, 0.16667648f, 0.04189853f,
                     0.008289837f),
          power};
}

/// For `|x| <= 0.5`.
HWY_INLINE Vector exp2_of_fraction(Vector x) {
  return polynomial(x, 1.0f, 0.693147f, 0.24022247f, 0.055507112f, 0.009671294f, 0.0013269406f);
}

/// For `|x| <= 250`. It is cheaper than `exp` where the argument has to be rounded anyway.
HWY_INLINE Exponential exp2(Vector x) {
  const PowerOfTwo power(x);
  return {exp2_of_fraction(x - power.exponent()), power};
}

/// `exp(x) - 1`, for `|x| <= 87`.
HWY_INLINE Vector expm1(Vector x) {
  const PowerOfTwo power(x, splat(kLog2e));
  const Vector r = reduced(x, power), scale = power.value();
  const Vector curve =
      polynomial(r, 0.49999997f, 0.16666546f, 0.041667435f, 0.008366272f, 0.0013870696f);
  return hn::MulAdd(scale, hn::MulAdd(r * r, curve, r), scale - splat(1));
}

/// `log(1 + x) / x`, for `x` from 0 to 1.
HWY_INLINE Vector log1p_ratio(Vector x) {
  return polynomial(x, 1.0f, -0.49999648f, 0.3332133f, -0.24857217f, 0.19153848f, -0.13754188f,
                    0.07920883f, -0.0300683f, 0.0053654225f);
}

/// `x = mantissa * 2^exponent`, with a mantissa within a factor of sqrt 2 of 1.
struct Decomposed {
  Vector mantissa, exponent;
};

/// The exponent of 0, of infinity, of a negative number or of a NaN is its logarithm.
HWY_INLINE Decomposed decompose(Vector x) {
  constexpr float kLeastNormal = std::numeric_limits<float>::min();
  const auto split = [](Vector normal) HWY_ATTR {
    const auto distance = bits(normal) - bits(splat(std::numbers::sqrt2_v<float> / 2));
    const auto exponent = hn::ShiftRight<kMantissaBits>(distance);
    return Decomposed{hn::BitCast(d, bits(normal) - hn::ShiftLeft<kMantissaBits>(exponent)),
                      hn::ConvertTo(d, exponent)};
  };
  const auto finite = x < splat(Finish::kInfinity), tiny = x < splat(kLeastNormal);
  if (HWY_LIKELY(hn::AllTrue(d, hn::AndNot(tiny, finite)))) return split(x);

  const auto [mantissa, exponent] = split(hn::IfThenElse(tiny, x * splat(0x1p24f), x));
  const Vector special = hn::IfThenElse(x == hn::Zero(d), splat(-Finish::kInfinity),
                                        hn::IfThenElse(tiny, hn::NaN(d), x));
  return {mantissa, hn::IfThenElse(hn::And(finite, x > hn::Zero(d)),
                                   exponent - hn::IfThenElseZero(tiny, splat(24)), special)};
}

HWY_INLINE Vector log(Vector x) {
  const auto [mantissa, exponent] = decompose(x);
  const Vector f = mantissa - splat(1);
  const Vector curve = polynomial(f, -0.4999999f, 0.33333948f, -0.25001785f, 0.19962157f,
                                  -0.1657003f, 0.14916763f, -0.14309868f, 0.087405376f);
  return hn::MulAdd(exponent, splat(std::numbers::ln2_v<float>), hn::MulAdd(f * f, curve, f));
}

/// `x^y`, for `x` that is not negative, and `y` that is not 0. The logarithm is taken in double
/// precision, since its error grows with the result's exponent.
HWY_INLINE Vector pow(Vector x, Vector y) {
  const hn::Repartition<double, Floats> doubles;
  const hn::Half<Floats> halves;
  const auto [mantissa, exponent] = decompose(x);
  hn::Vec<decltype(halves)> whole[2], fraction[2];
  TILEDNN_UNROLL
  for (int half = 0; half < 2; ++half) {
    const auto widened = [&](Vector v) HWY_ATTR {
      return half ? hn::PromoteUpperTo(doubles, v) : hn::PromoteLowerTo(doubles, v);
    };
    const auto m = widened(mantissa), one = hn::Set(doubles, 1), limit = hn::Set(doubles, 250);
    const auto s = (m - one) / (m + one);  // log m = 2 atanh s
    constexpr double k = 2 * std::numbers::log2e;
    const auto series = polynomial(s * s, k, k / 3, k / 5, k / 7, k / 9, k / 11);
    auto power = hn::MulAdd(s, series, widened(exponent)) * widened(y);
    power = hn::IfThenElse(hn::Abs(power) > limit, hn::CopySign(limit, power), power);
    const auto nearest = hn::Round(power);
    whole[half] = hn::DemoteTo(halves, nearest);
    fraction[half] = hn::DemoteTo(halves, power - nearest);
  }
  const Vector result = PowerOfTwo(hn::Combine(d, whole[1], whole[0]))
                            .times(exp2_of_fraction(hn::Combine(d, fraction[1], fraction[0])));
  return hn::IfThenElse(x == splat(1), x, result);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
