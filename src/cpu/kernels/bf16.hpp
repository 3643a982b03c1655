// Loads and stores for the kernels that take bf16 where it lies, which saves them a pass each way.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/table.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// Such kernels are built only there, and only for floats.
inline constexpr bool kTakesBf16 = kHasCheapMasks && sizeof(Real) == sizeof(float);

using Bf16 = uint16_t;
/// Where kernels do not take bf16, those made for this type are the usual ones, and take no room.
using Narrowest = std::conditional_t<kTakesBf16, Bf16, Real>;
/// As many as two vectors of floats.
inline constexpr hn::Repartition<Bf16, Floats> bf16_pair;

/// Row `row` of a block whose `data` really points at elements of type `T`.
template <class T, class R>
HWY_INLINE auto* row_of(const Grid<R>& grid, Dim row) {
  using Held = std::conditional_t<std::is_const_v<R>, const T, T>;
  return reinterpret_cast<Held*>(grid.data) + row * grid.row_stride;
}

HWY_INLINE Vector load(const Bf16* from, Dim count) {
  return load_elements<Element<dnnl_bf16>>(from, 0, count);
}

HWY_INLINE void store(Vector values, Bf16* to, Dim count) {
  store_elements<Element<dnnl_bf16>>(values, to, 0, count);
}

template <class T>
static HWY_NOINLINE HWY_FLATTEN Vector load_part(const T* from, Dim count) {
  return load(from, count);
}

template <class T>
static HWY_NOINLINE HWY_FLATTEN void store_part(Vector values, T* to, Dim count) {
  store(values, to, count);
}

/// As `load`, for kernels that are too many to each have the long code for a part of a vector.
template <class T>
HWY_INLINE Vector load_compactly(const T* from, Dim count) {
  return kHasCheapMasks || HWY_LIKELY(count >= kLanes) ? load(from, count) : load_part(from, count);
}

template <class T>
HWY_INLINE void store_compactly(Vector values, T* to, Dim count) {
  kHasCheapMasks || HWY_LIKELY(count >= kLanes) ? store(values, to, count)
                                                : store_part(values, to, count);
}

/// The cheapest way to take two vectors is as the even and the odd of `count` elements.
template <class T>
HWY_INLINE Vector load_alternate(const T* from, bool odd, Dim count) {
  const hn::RebindToUnsigned<Floats> words;
  const auto both = hn::BitCast(
      words, count >= 2 * kLanes ? hn::LoadU(bf16_pair, from) : hn::LoadN(bf16_pair, from, count));
  return hn::BitCast(d, odd ? both & hn::Set(words, 0xffff0000) : hn::ShiftLeft<16>(both));
}

/// The reverse. The lower half of a NaN must be 0.
template <class T>
HWY_INLINE void store_alternating(Vector even, Vector odd, T* to, Dim count) {
  const auto both = hn::InterleaveOdd(bf16_pair, rounded_to_bf16(even), rounded_to_bf16(odd));
  count >= 2 * kLanes ? hn::StoreU(both, bf16_pair, to) : hn::StoreN(both, bf16_pair, to, count);
}

/// Whether the CPU has an instruction that rounds to bf16.
inline bool has_bf16_rounding() {
  static const bool has = kTakesBf16 && may_use(dnnl_cpu_isa_avx512_core_bf16);
  return has;
}

/// Rounds two vectors, which is much cheaper than one at a time. It uses that instruction if
/// `is_native`, unless it would flush a denormal.
template <class V>
HWY_INLINE hn::Vec<decltype(bf16_pair)> encode_pair(V first, V second,
                                                    [[maybe_unused]] bool is_native) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (HWY_LIKELY(is_native && _kortestz_mask16_u8(
                                  _mm512_fpclass_ps_mask(first.raw, HWY_X86_FPCLASS_SUBNORMAL),
                                  _mm512_fpclass_ps_mask(second.raw, HWY_X86_FPCLASS_SUBNORMAL)))) {
    hn::Vec<decltype(bf16_pair)> codes;
    asm volatile("vcvtne2ps2bf16 %1, %2, %0" : "=v"(codes.raw) : "v"(first.raw), "v"(second.raw));
    return codes;
  }
#endif
  if (HWY_UNLIKELY(!hn::AllFalse(d, hn::IsEitherNaN(first, second)))) {
    first = with_short_nans(first);
    second = with_short_nans(second);
  }
  return upper_halves(first, second);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
