// What the kernels of narrow types share, and their entry points.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/narrow.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): it is a template's name
/// Instantiates an entry point.
#define TILEDNN_FOR_NARROW_TYPES(kernel)                  \
  template decltype(kernel<dnnl_bf16>) kernel<dnnl_bf16>; \
  template decltype(kernel<dnnl_f16>) kernel<dnnl_f16>;   \
  template decltype(kernel<dnnl_s8>) kernel<dnnl_s8>;     \
  template decltype(kernel<dnnl_u8>) kernel<dnnl_u8>
// NOLINTEND(bugprone-macro-parentheses)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <dnnl_data_type_t>
struct Pooling {
  static const NarrowKernels::OfType::Streams kStreams;
};
void interleave(const Interleaved&);
void transpose_halves(const uint16_t*, Dim, uint16_t*, Dim, Dim, Dim);

/// For what was computed from values whose NaNs bf16 holds, if that is the type.
template <class E>
HWY_INLINE auto encode_result(Vector result) {
  if constexpr (std::is_same_v<E, Element<dnnl_bf16>>)
    return hn::LowerHalf(upper_halves(result, result));
  else
    return E::encode(result);
}

template <class E>
HWY_INLINE void store_result(Vector result, typename E::Code* to) {
  hn::StoreU(encode_result<E>(result), Lanes<typename E::Code>(), to);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
