// How sums of words are rounded and stored.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/word_products.hpp"
#include "cpu/kernels/words.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <class T>
HWY_INLINE void store_codes(VectorOf<T> codes, T* to, Dim count) {
  count >= kLanes ? hn::StoreU(codes, Lanes<T>(), to) : hn::StoreN(codes, Lanes<T>(), to, count);
}

#if HWY_TARGET == HWY_AVX3  // where Highway takes three times as many instructions
HWY_INLINE VectorOf<int32_t> nearest(Vector x) { return {_mm512_maskz_cvtps_epi32(0xffff, x.raw)}; }
#endif

/// The low bytes of the nearest integers, for small values. A NaN becomes 0.
HWY_INLINE VectorOf<uint8_t> nearest_bytes(Vector x) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_maskz_cvtepi32_epi8(0xffff, nearest(x).raw)};
#elif HWY_TARGET == HWY_AVX2
  return low_bits<uint8_t>({_mm256_cvtps_epi32(x.raw)});
#else
  return low_bits<uint8_t>(hn::NearestInt(hn::IfThenZeroElse(hn::IsNaN(x), x)));
#endif
}

/// The codes of values that are within the range of an integer `kType`.
template <dnnl_data_type_t kType>
HWY_INLINE auto encode(Vector x) {
  using Code = typename Element<kType>::Code;
  if constexpr (sizeof(Code) == 1) {
    return hn::BitCast(Lanes<Code>(), nearest_bytes(x));
  } else {
    return Element<kType>::encode(x);
  }
}

/// The same, by a CPU that has the tile for pairs.
template <dnnl_data_type_t kType>
HWY_INLINE auto encode_after_pairs(Vector x) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kType == dnnl_bf16) {
    VectorOf<uint16_t> codes;
    asm("vcvtneps2bf16 %1, %0" : "=v"(codes.raw) : "v"(x.raw));
    return codes;
  } else
#endif
    return encode<kType>(x);
}

template <dnnl_data_type_t kSums, dnnl_data_type_t kOut>
HWY_INLINE void store_one(Vector x, typename Element<kOut>::Code* to, Dim count) {
  store_codes(kSums == dnnl_s32 ? encode<kOut>(x) : encode_after_pairs<kOut>(x), to, count);
}

/// Stores two vectors, of which the second has `count` values. On AVX-512, bf16 and bytes may have
/// a negative `count`, which cuts the first short.
template <dnnl_data_type_t kSums, dnnl_data_type_t kOut>
HWY_INLINE void store_two(Vector first, Vector second, typename Element<kOut>::Code* to,
                          Dim count) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kSums == dnnl_f32 && kOut == dnnl_bf16) {
    const hn::Repartition<uint16_t, Floats> halves;
    const auto codes = hn::BitCast(halves, round_to_pairs(first, second));
    return count >= kLanes ? hn::StoreU(codes, halves, to)
                           : hn::StoreN(codes, halves, to, kLanes + count);
  } else if constexpr (kOut == dnnl_u8) {
    const hn::Repartition<uint16_t, Floats> halves;
    const hn::Rebind<uint8_t, decltype(halves)> bytes;
    const auto codes =
        hn::TruncateTo(bytes, hn::ConcatEven(halves, hn::BitCast(halves, nearest(second)),
                                             hn::BitCast(halves, nearest(first))));
    return count >= kLanes ? hn::StoreU(codes, bytes, to)
                           : hn::StoreN(codes, bytes, to, kLanes + count);
  }
#endif
  store_one<kSums, kOut>(first, to, kLanes);
  store_one<kSums, kOut>(second, to + kLanes, count);
}

/// What an `Ending` that `is_usual` does to two vectors of columns, for a kernel that still has
/// their sums in registers. It gives the same bits. Only for AVX-512.
template <class Sum>
class UsualEnding {
  static constexpr bool kScales = std::is_integral_v<Sum>;

 public:
  using Code = std::conditional_t<kScales, uint8_t, uint16_t>;

  HWY_INLINE UsualEnding(const Ending& ending, Dim col)
      : scales_(ending.scales + col),
        bias_(ending.bias + col),
        factor_(hn::Set(d, ending.factor)),
        shift_(hn::Set(d, ending.shift)),
        low_(hn::Set(d, ending.low)),
        high_(hn::Set(d, ending.high)) {}

  /// For vectors `v` and `v + 1`, of which `cols` are stored.
  HWY_INLINE void store(const Vector* sums, int v, Code* row, Dim cols = 2 * kLanes) const {
    store_two<kScales ? dnnl_s32 : dnnl_f32, kScales ? dnnl_u8 : dnnl_bf16>(
        result(sums[v], v), result(sums[v + 1], v + 1), row + v * kLanes, cols - kLanes);
  }

 private:
  HWY_INLINE Vector result(Vector x, int v) const {
    const Vector bias = hn::LoadU(d, bias_ + v * kLanes);
    if constexpr (!kScales) return clamp(x + bias, low_, high_);
    x = hn::MulAdd(to_real(hn::BitCast(Lanes<int32_t>(), x)), hn::LoadU(d, scales_ + v * kLanes),
                   bias);
    return clamp(hn::MulAdd(x, factor_, shift_), low_, high_);
  }

  const Real *scales_, *bias_;
  Vector factor_, shift_, low_, high_;
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
