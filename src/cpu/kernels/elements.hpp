// A trait for each data type, and loads and stores that convert to and from `Real`.
//
// `Element<type>` has the `Code` that holds one element (a 4-bit one in the low half of a byte),
// `decode`, which is exact unless `Real` is too short, and `encode`, which rounds once: to nearest,
// with ties to even.
#pragma once

#include <atomic>

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <class T>
using Lanes = hn::Rebind<T, Floats>;
template <class T>
using VectorOf = hn::Vec<Lanes<T>>;

/// The bits of a `Real`.
using RealBits = hwy::MakeSigned<Real>;
inline constexpr int kRealFraction = hwy::MantissaBits<Real>();
inline constexpr int kRealBias = std::numeric_limits<Real>::max_exponent - 1;

template <class T>
HWY_INLINE VectorOf<T> all(int64_t value) {
  return hn::Set(Lanes<T>(), static_cast<T>(value));
}

template <class V>
HWY_INLINE Vector to_real(V values) {
  using T = hn::TFromV<V>;
  if constexpr (std::is_same_v<T, Real>) {
    return values;
  } else if constexpr (sizeof(T) < sizeof(int32_t)) {
    return to_real(hn::PromoteTo(Lanes<int32_t>(), values));
  } else if constexpr (sizeof(T) < sizeof(Real)) {
    return hn::PromoteTo(d, values);
  } else {
    return hn::ConvertTo(d, values);
  }
}

template <class Code>
HWY_INLINE VectorOf<Code> low_bits(VectorOf<RealBits> bits) {
  return hn::TruncateTo(Lanes<Code>(), hn::BitCast(hn::RebindToUnsigned<Floats>(), bits));
}

/// Added to this, a small number is rounded into the lowest bits.
inline constexpr Real kIntegerBias = Real{3} * (RealBits{1} << (kRealFraction - 1));

/// Rounds floats to the bf16 in their upper halves. The lower half of a NaN must be 0.
template <class V>
HWY_INLINE auto rounded_to_bf16(V x) {
  const hn::RebindToSigned<hn::DFromV<V>> integers;
  const auto bits = hn::BitCast(integers, x), half = hn::Set(integers, 0x8000);
  // Half a step is added to all but the ties that are even already, which have none of these bits.
  // AVX-512 tests for any of them at once.
  const auto others = hn::Set(integers, 0x17fff);
  return hn::BitCast(hn::Repartition<uint16_t, hn::DFromV<V>>(),
                     HWY_TARGET <= HWY_AVX3
                         ? hn::MaskedAddOr(bits, hn::TestBit(bits, others), bits, half)
                         : bits + hn::IfThenZeroElse((bits & others) == hn::Zero(integers), half));
}

/// The same, from two vectors to one of bf16.
template <class V>
HWY_INLINE auto upper_halves(V first, V second) {
  return hn::ConcatOdd(hn::Repartition<uint16_t, hn::DFromV<V>>(), rounded_to_bf16(second),
                       rounded_to_bf16(first));
}

/// Makes each NaN one that bf16 holds.
template <class V>
HWY_INLINE V with_short_nans(V x) {
  const V nan = hn::OrAnd(hn::BitCast(d, all<RealBits>(0x7fc0 << 16)), x, hn::SignBit(d));
  return hn::IfThenElse(hn::IsNaN(x), nan, x);
}

template <class V>
HWY_INLINE VectorOf<float> from_bf16_bits(V codes) {
  const Lanes<uint32_t> words;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3  // where one shuffle also zeroes the lower halves
  if constexpr (sizeof(codes) == 32) {
    const auto order = hn::ShiftLeft<16>(hn::Iota(words, 0));
    return {_mm512_castsi512_ps(
        _mm512_maskz_permutexvar_epi16(0xaaaaaaaa, order.raw, _mm512_castsi256_si512(codes.raw)))};
  }
#endif
  return hn::BitCast(Lanes<float>(), hn::ShiftLeft<16>(hn::PromoteTo(words, codes)));
}

/// Integers saturate, and a NaN becomes 0.
template <class T>
struct Native {
  using Code = T;
  static constexpr int kBits = 8 * sizeof(T);

  static HWY_INLINE Vector decode(VectorOf<T> codes) { return to_real(codes); }
  static HWY_INLINE VectorOf<T> encode(Vector x) {
    if constexpr (std::is_same_v<T, Real>) {
      return x;
    } else if constexpr (sizeof(T) < sizeof(int32_t)) {
      const Vector least = hn::Set(d, std::numeric_limits<T>::min());
      Vector held = hn::Min(x, hn::Set(d, std::numeric_limits<T>::max()));
      if constexpr (std::is_signed_v<T>) held = hn::Max(held, least);
      held = hn::IfThenElseZero(std::is_signed_v<T> ? x == x : x > least, held);
      const auto bits = hn::BitCast(Lanes<RealBits>(), held + hn::Set(d, kIntegerBias));
      return hn::BitCast(Lanes<T>(), low_bits<hwy::MakeUnsigned<T>>(bits));
    } else {
      if constexpr (std::is_integral_v<T>) x = hn::IfThenZeroElse(hn::IsNaN(x), hn::Round(x));
      if constexpr (sizeof(T) < sizeof(Real)) {
        return hn::DemoteTo(Lanes<T>(), x);
      } else {
        return hn::ConvertTo(Lanes<T>(), x);
      }
    }
  }
};

template <int kLeast>
struct Nibble {
  using Code = uint8_t;
  static constexpr int kBits = 4;

  static HWY_INLINE Vector decode(VectorOf<Code> codes) {
    return to_real(
        hn::Add(hn::PromoteTo(Lanes<int32_t>(), codes ^ all<Code>(-kLeast)), all<int32_t>(kLeast)));
  }
  static HWY_INLINE VectorOf<Code> encode(Vector x) {
    const Vector held = clamp(x, hn::Set(d, kLeast), hn::Set(d, kLeast + 15));
    return hn::BitCast(Lanes<Code>(), Native<int8_t>::encode(held)) & all<Code>(15);
  }
};

HWY_INLINE VectorOf<float> from_f16_bits(VectorOf<uint16_t> bits) {
  const Lanes<float> floats;
  const auto values = hn::PromoteTo(floats, hn::BitCast(Lanes<hwy::float16_t>(), bits));
#if HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
  return values;
#else  // where Highway takes the top exponent for a finite one
  const auto is_special = hn::Ge(hn::Abs(values), hn::Set(floats, 0x1p16f));
  return values | hn::IfThenElseZero(is_special, hn::Inf(floats));
#endif
}

/// A sign, an exponent and a fraction, with denormals. Magnitudes past the largest take the code
/// `kOverflow`, and a NaN `kNan`.
template <int kExponent, int kFraction, int kOverflow, int kNan>
struct Floating {
  static constexpr int kBits = 1 + kExponent + kFraction, kBias = (1 << (kExponent - 1)) - 1;
  static constexpr int kSign = 1 << (kBits - 1);
  using Code = std::conditional_t<kBits == 16, uint16_t, uint8_t>;

  static HWY_INLINE Vector decode(VectorOf<Code> codes) {
    if constexpr (kExponent == 8) {
      return to_real(from_bf16_bits(codes));
    } else if constexpr (kBits == 16) {
      return to_real(from_f16_bits(codes));
    } else {
      const auto wide = hn::PromoteTo(Lanes<uint16_t>(), codes);
      auto half = hn::ShiftLeft<16 - kBits>(wide);
      if constexpr (kExponent == 5) return to_real(from_f16_bits(half));
      // The exponent goes to the low end of f16's, where denormals line up.
      const auto magnitude = wide & all<uint16_t>(kSign - 1);
      half = hn::OrAnd(hn::ShiftLeft<10 - kFraction>(magnitude), half, all<uint16_t>(0x8000));
      if constexpr (kBits == 8)
        half |= hn::IfThenElseZero(magnitude == all<uint16_t>(kNan), all<uint16_t>(0x7e00));
      return to_real(from_f16_bits(half)) * hn::Set(d, 1 << (15 - kBias));
    }
  }

  static HWY_INLINE VectorOf<Code> encode(Vector x) {
    if constexpr (kFraction == 10 && std::is_same_v<Real, float>) {
      return hn::BitCast(Lanes<Code>(), hn::DemoteTo(Lanes<hwy::float16_t>(), x));
    } else if constexpr (kExponent == 8 && std::is_same_v<Real, float>) {
      const Vector held = with_short_nans(x);
      return hn::LowerHalf(upper_halves(held, held));
    } else {
      const Lanes<RealBits> integers;
      constexpr int kDropped = kRealFraction - kFraction;
      constexpr RealBits kRebias = RealBits{kRealBias - kBias} << kRealFraction;
      const Vector size = hn::Abs(x);
      const auto bits = hn::BitCast(integers, size) - all<RealBits>(kRebias);
      const auto is_odd = hn::ShiftRight<kDropped>(bits) & all<RealBits>(1);
      auto code = hn::ShiftRight<kDropped>(bits + is_odd +
                                           all<RealBits>((RealBits{1} << (kDropped - 1)) - 1));
      if constexpr (kRebias != 0) {
        // Added to this, a denormal is rounded into the lowest bits.
        const auto large = all<RealBits>(kRebias + (RealBits{kDropped + 1} << kRealFraction));
        const auto denormal = hn::BitCast(integers, size + hn::BitCast(d, large)) - large;
        code = hn::IfThenElse(bits < all<RealBits>(RealBits{1} << kRealFraction), denormal,
                              hn::Min(code, all<RealBits>(kOverflow)));
      }
      code = hn::IfThenElse(hn::RebindMask(integers, hn::IsNaN(x)), all<RealBits>(kNan), code);
      const auto sign = hn::ShiftRight<8 * sizeof(Real) - kBits>(hn::BitCast(integers, x));
      return low_bits<Code>(hn::OrAnd(code, sign, all<RealBits>(kSign)));
    }
  }
};

/// Only f32's exponent: a magnitude is rounded down, and one past the range becomes a NaN.
struct Exponent {
  using Code = uint8_t;
  static constexpr int kBits = 8;

  static HWY_INLINE Vector decode(VectorOf<Code> codes) {
    const auto wide = hn::PromoteTo(Lanes<int32_t>(), codes);
    // The top bit of the fraction makes 2^-127 of the least code, and a NaN of the greatest.
    const auto is_end = ((wide + all<int32_t>(1)) & all<int32_t>(254)) == all<int32_t>(0);
    const auto bits = hn::ShiftLeft<23>(wide) | hn::IfThenElseZero(is_end, all<int32_t>(1 << 22));
    return to_real(hn::BitCast(Lanes<float>(), bits));
  }
  static HWY_INLINE VectorOf<Code> encode(Vector x) {
    const auto field = hn::ShiftRight<kRealFraction>(hn::BitCast(Lanes<RealBits>(), hn::Abs(x)));
    return low_bits<Code>(
        hn::Clamp(field - all<RealBits>(kRealBias - 127), all<RealBits>(0), all<RealBits>(255)));
  }
};

// clang-format off
template <dnnl_data_type_t> struct Element;
template <> struct Element<dnnl_f32> : Native<float> {};
template <> struct Element<dnnl_s32> : Native<int32_t> {};
template <> struct Element<dnnl_s8> : Native<int8_t> {};
template <> struct Element<dnnl_u8> : Native<uint8_t> {};
template <> struct Element<dnnl_s4> : Nibble<-8> {};
template <> struct Element<dnnl_u4> : Nibble<0> {};
template <> struct Element<dnnl_bf16> : Floating<8, 7, 0x7f80, 0x7fc0> {};
template <> struct Element<dnnl_f16> : Floating<5, 10, 0x7c00, 0x7e00> {};
template <> struct Element<dnnl_f8_e5m2> : Floating<5, 2, 0x7c, 0x7e> {};
template <> struct Element<dnnl_f8_e4m3> : Floating<4, 3, 0x7f, 0x7f> {};
template <> struct Element<dnnl_f4_e2m1> : Floating<2, 1, 7, 7> {};
template <> struct Element<dnnl_f4_e3m0> : Floating<3, 0, 7, 7> {};
template <> struct Element<dnnl_e8m0> : Exponent {};
// clang-format on

/// Of two 4-bit elements, the first is the low half of their byte.
template <class E>
HWY_INLINE typename E::Code code_at(const void* tensor, Dim index) {
  const auto* codes = static_cast<const typename E::Code*>(tensor);
  if constexpr (E::kBits == 4) return codes[index >> 1] >> 4 * (index & 1) & 15;
  return codes[index];
}

/// Another thread may be writing the other half of the byte.
template <class E>
HWY_INLINE void put_code(typename E::Code code, void* tensor, Dim index) {
  auto* codes = static_cast<typename E::Code*>(tensor);
  if constexpr (E::kBits == 4) {
    const std::atomic_ref byte(codes[index >> 1]);
    const int shift = 4 * (index & 1);
    byte.fetch_xor((byte.load(std::memory_order_relaxed) ^ code << shift) & 15 << shift,
                   std::memory_order_relaxed);
  } else {
    codes[index] = code;
  }
}

/// `count` elements, at most a vector, `stride` apart from `index` on; the other lanes decode 0.
template <class E>
HWY_INLINE Vector load_elements(const void* tensor, Dim index, Dim count = kLanes, Dim stride = 1) {
  using Code = typename E::Code;
  const Lanes<Code> lanes;
  const auto* codes = static_cast<const Code*>(tensor);
  if constexpr (E::kBits == 4) {
    if (stride == 1 && ((index | count) & 1) == 0) {
      const hn::Half<Lanes<Code>> bytes;
      const hn::Repartition<uint16_t, Lanes<Code>> pairs;
      const auto both =
          hn::PromoteTo(pairs, count >= kLanes ? hn::LoadU(bytes, codes + (index >> 1))
                                               : hn::LoadN(bytes, codes + (index >> 1), count / 2));
      return E::decode(hn::BitCast(lanes, both | hn::ShiftLeft<4>(both)) & all<Code>(15));
    }
  } else if (stride == 1) {
    if constexpr (std::is_same_v<E, Element<dnnl_bf16>> && kLanes == 8 && sizeof(Real) == 4) {
      // A load into both halves is free, and leaves one shuffle within each.
      const hn::Repartition<Code, Floats> pair;
      const auto order = hn::Iota(Lanes<int32_t>(), 0) * all<int32_t>(0x2020000);
      if (count >= kLanes)
        return hn::BitCast(d, hn::TableLookupBytesOr0(hn::LoadDup128(pair, codes + index),
                                                      order + all<int32_t>(0x1008080)));
    }
    return E::decode(count >= kLanes ? hn::LoadU(lanes, codes + index)
                                     : hn::LoadN(lanes, codes + index, count));
  }
  Code gathered[kLanes]{};
  for (Dim i = 0; i < std::min<Dim>(count, kLanes); ++i)
    gathered[i] = code_at<E>(tensor, index + i * stride);
  return E::decode(hn::LoadU(lanes, gathered));
}

template <class E>
HWY_INLINE void store_elements(Vector values, void* tensor, Dim index, Dim count = kLanes,
                               Dim stride = 1) {
  using Code = typename E::Code;
  const Lanes<Code> lanes;
  auto* to = static_cast<Code*>(tensor);
  const auto codes = E::encode(values);
  if constexpr (E::kBits == 4) {
    if (stride == 1 && ((index | count) & 1) == 0) {
      const hn::Half<Lanes<Code>> bytes;
      const auto pairs = hn::BitCast(hn::Repartition<uint16_t, Lanes<Code>>(), codes);
      const auto both = hn::TruncateTo(bytes, pairs | hn::ShiftRight<4>(pairs));
      return count >= kLanes ? hn::StoreU(both, bytes, to + (index >> 1))
                             : hn::StoreN(both, bytes, to + (index >> 1), count / 2);
    }
  } else if (stride == 1) {
    return count >= kLanes ? hn::StoreU(codes, lanes, to + index)
                           : hn::StoreN(codes, lanes, to + index, count);
  }
  Code spilled[kLanes];
  hn::StoreU(codes, lanes, spilled);
  for (Dim i = 0; i < std::min<Dim>(count, kLanes); ++i)
    put_code<E>(spilled[i], tensor, index + i * stride);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
