// Powers, with the special cases of C's `pow`.
#pragma once

#include "cpu/kernels/math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <int kBits, class V>
HWY_INLINE V leading_bits(V x) {
  const hn::DFromV<V> doubles;
  const hn::RebindToUnsigned<decltype(doubles)> patterns;
  return hn::And(x, hn::BitCast(doubles, hn::Set(patterns, ~uint64_t{0} << (53 - kBits))));
}

/// `log2(mantissa)` as `lead + rest`, where `lead` is short enough to multiply an f32 exactly.
template <class V>
HWY_INLINE void split_log2(V mantissa, V& lead, V& rest) {
  // 2 / ln 2, whole and in two parts. log(mantissa) = 2 atanh s.
  constexpr double kScale = 2 * std::numbers::log2e, kHigh = 0x1.7154p+1;
  constexpr double kLow = 0x1.d94ae0bf85ddfp-17;
  const V one = polynomial(mantissa, 1), f = mantissa - one, inverse = one / (mantissa + one);
  const V s = f * inverse, s_high = leading_bits<14>(s), f_high = leading_bits<39>(f);
  const V s_low = (f - s_high - s_high - s_high * f_high - s_high * (f - f_high)) * inverse;
  const V curve = hn::MulAdd(s * s * s, series<inverse_odd, 1, 11>(s * s), s_low);
  lead = s_high * polynomial(s, kHigh);
  rest = hn::MulAdd(curve, polynomial(s, kScale), s_high * polynomial(s, kLow));
}

/// Splits `y * log2(mantissa * 2^exponent)` into an integer and a fraction, all in doubles. `y` is
/// an f32, so its product with the exponent is exact.
template <class V>
HWY_INLINE void split_power(V mantissa, V exponent, V y, V& whole, V& fraction) {
  V lead = log_of_mantissa(mantissa) * polynomial(y, std::numbers::log2e), rest;
  const V power = y * (exponent + lead), limit = polynomial(y, kFarPower);
  const auto is_far = hn::Abs(power) > limit;
  whole = hn::IfThenElse(is_far, hn::CopySign(limit, power), hn::Round(power));
  fraction = power - whole;
  if constexpr (kIsDouble) {
    split_log2(mantissa, lead, rest);
    fraction = y * exponent - whole + y * lead + y * rest;
  }
  fraction = hn::IfThenZeroElse(is_far, fraction);
}

/// `x^(y + kMore)`, for `x` that is not negative, and a power that is not 0. The logarithm is taken
/// in double precision, since its error grows with the result's exponent.
template <int kMore, class V>
HWY_INLINE V power_of_size(V x, V y) {
  const auto [mantissa, exponent] = decompose(x);
  V whole, fraction;
  if constexpr (sizeof(hn::TFromV<V>) == sizeof(double)) {
    split_power(mantissa, exponent, y + splat(kMore), whole, fraction);
  } else {
    const hn::Repartition<double, hn::DFromV<V>> doubles;
    const hn::Half<hn::DFromV<V>> halves;
    const auto more = hn::Set(doubles, kMore);
    hn::Vec<decltype(doubles)> wholes[2], fractions[2];
    split_power(hn::PromoteLowerTo(doubles, mantissa), hn::PromoteLowerTo(doubles, exponent),
                hn::PromoteLowerTo(doubles, y) + more, wholes[0], fractions[0]);
    split_power(hn::PromoteUpperTo(doubles, mantissa), hn::PromoteUpperTo(doubles, exponent),
                hn::PromoteUpperTo(doubles, y) + more, wholes[1], fractions[1]);
    whole = hn::Combine(d, hn::DemoteTo(halves, wholes[1]), hn::DemoteTo(halves, wholes[0]));
    fraction =
        hn::Combine(d, hn::DemoteTo(halves, fractions[1]), hn::DemoteTo(halves, fractions[0]));
  }
  return hn::IfThenElse(x == splat(1), x, PowerOfTwo(whole).times(exp2_of_fraction(fraction)));
}

/// `x^(y + kMore)`, for a power that is not 0. The sum is not rounded.
template <int kMore = 0>
HWY_INLINE Vector pow(Vector x, Vector y) {
  const Vector half = y * splat(0.5), size = power_of_size<kMore>(hn::Abs(x), y);
  const auto is_whole = hn::Round(y) == y, y_is_even = hn::Round(half) == half;
  const auto is_odd = kMore % 2 ? y_is_even : hn::AndNot(y_is_even, is_whole);
  const auto is_complex = hn::AndNot(is_whole, hn::And(x < hn::Zero(d), hn::IsFinite(x)));
  return hn::IfThenElse(is_complex, hn::NaN(d),
                        hn::IfThenElse(is_odd, hn::CopySign(size, x), size));
}

/// `x^(kHalves / 2)`, for the powers that need no logarithm.
template <int kHalves>
HWY_INLINE Vector simple_power(Vector x) {
  if constexpr (kHalves < 0) {
    return splat(1) / simple_power<-kHalves>(x);
  } else if constexpr (kHalves == 0) {
    return splat(1);
  } else if constexpr (kHalves == 1) {
    // Unlike a square root, this power is positive at -0 and at minus infinity.
    return hn::Sqrt(hn::IfThenElse(hn::IsInf(x), hn::Abs(x), x + hn::Zero(d)));
  } else {
    return x * simple_power<kHalves - 2>(x);
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
