// Converts several vectors from or to one of narrow codes, which is much cheaper than one at a
// time.
#pragma once

#include "cpu/kernels/bf16.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// How many vectors `encode_run` takes.
template <class E>
inline constexpr int kRunOf = 1;
template <class E>
  requires(std::is_same_v<Real, float> &&
           (std::is_same_v<E, Element<dnnl_bf16>> || std::is_same_v<E, Element<dnnl_s8>> ||
            std::is_same_v<E, Element<dnnl_u8>>))
inline constexpr int kRunOf<E> = sizeof(Real) / sizeof(typename E::Code);

/// The first or the `second` half of two vectors' worth of bf16.
template <class T>
HWY_INLINE Vector load_of_pair(const T* from, bool second) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  const hn::Repartition<int32_t, decltype(bf16_pair)> words;
  const auto order = hn::ShiftLeft<16>(hn::Iota(words, second * kLanes));
  return hn::BitCast(d, hn::Vec<decltype(words)>{_mm512_maskz_permutexvar_epi16(
                            0xaaaaaaaa, order.raw, hn::LoadU(bf16_pair, from).raw)});
#else
  return load(from + second * kLanes, kLanes);
#endif
}

/// The nearest integers of two vectors, saturated to 16 bits; but on x86 the least of those for a
/// NaN, and for what is beyond 32 bits.
template <class V>
HWY_INLINE auto nearest_halves(V first, V second) {
  const auto nearest = [](V x) HWY_ATTR {
#if HWY_ARCH_X86
    return hn::NearestIntInRange(Lanes<int32_t>(), x);
#else
    return hn::NearestInt(x);
#endif
  };
  return hn::ReorderDemote2To(hn::Repartition<int16_t, Floats>(), nearest(first), nearest(second));
}

/// Four vectors as bytes.
template <class Code, class V>
HWY_INLINE auto encode_bytes(const V* x) {
  auto low = nearest_halves(x[0], x[1]), high = nearest_halves(x[2], x[3]);
  const hn::DFromV<decltype(low)> halves;
  if (HWY_ARCH_X86 &&
      HWY_UNLIKELY(!hn::AllFalse(halves, hn::Min(low, high) == hn::Set(halves, INT16_MIN)))) {
    const auto tame = [&](int i) HWY_ATTR {
      return hn::IfThenZeroElse(hn::IsNaN(x[i]), hn::Min(x[i], hn::Set(d, UINT8_MAX)));
    };
    low = nearest_halves(tame(0), tame(1));
    high = nearest_halves(tame(2), tame(3));
  }
  const hn::Repartition<Code, Floats> bytes;
  const auto packed = hn::ReorderDemote2To(bytes, low, high);
  if constexpr (kLanes == 4) return packed;
  // Each 128 bits were packed on their own, and so hold a word from each vector.
  const hn::RebindToSigned<hn::DFromV<V>> words;
  const auto word = hn::Iota(words, 0);
  const auto order =
      hn::ShiftLeft<2>(word & hn::Set(words, kLanes / 4 - 1)) + hn::ShiftRight<kLanes / 8>(word);
  return hn::BitCast(
      bytes, hn::TableLookupLanes(hn::BitCast(words, packed), hn::IndicesFromVec(words, order)));
}

/// As `E::encode`. `is_native` is `has_bf16_rounding()`.
template <class E, class V>
HWY_INLINE auto encode_run(const V* values, [[maybe_unused]] bool is_native) {
  if constexpr (kRunOf<E> == 1) {
    return E::encode(values[0]);
  } else if constexpr (kRunOf<E> == 2) {
    return encode_pair(values[0], values[1], is_native);
  } else {
    return encode_bytes<typename E::Code>(values);
  }
}

enum class Storing : uint8_t {
  kPlain,
  kNative,    ///< bf16, by the CPU's instruction
  kStreamed,  ///< whole vectors of codes go straight to memory, and must be aligned
};

HWY_INLINE Storing storing(bool is_bf16, bool streams) {
  return streams                          ? Storing::kStreamed
         : is_bf16 && has_bf16_rounding() ? Storing::kNative
                                          : Storing::kPlain;
}

/// Stores so many consecutive vectors, in whole runs.
template <class E, int kVectors>
HWY_INLINE void store_runs(const Vector* values, typename E::Code* to, Storing how) {
  constexpr bool kMayBeNative = kTakesBf16 && kRunOf<E> == 2;
  const auto each = [&](bool is_native, const auto& put) HWY_ATTR {
    TILEDNN_UNROLL
    for (int i = 0; i < kVectors; i += kRunOf<E>) {
      const auto codes = encode_run<E>(values + i, is_native);
      put(codes, hn::DFromV<decltype(codes)>(), to + i * kLanes);
    }
  };
  const auto store = [](auto codes, auto tag, auto* at) HWY_ATTR { hn::StoreU(codes, tag, at); };
  const auto stream = [](auto codes, auto tag, auto* at) HWY_ATTR { hn::Stream(codes, tag, at); };
  if constexpr (kMayBeNative) {
    if (HWY_LIKELY(how == Storing::kNative)) {
      each(true, store);
      return;
    }
  }
  if constexpr (std::is_same_v<typename E::Code, Real>) {
    HWY_UNLIKELY(how == Storing::kStreamed) ? each(false, stream) : each(false, store);
  } else {
    each(false, [&](auto codes, auto tag, auto* at) HWY_ATTR {
      if constexpr (sizeof(codes) == sizeof(Vector))
        if (HWY_UNLIKELY(how == Storing::kStreamed)) return stream(codes, tag, at);
      store(codes, tag, at);
    });
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
