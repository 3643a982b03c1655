// Highway, for the one instruction set that this file is being compiled for.
//
// Kernels go in `tilednn::cpu::TILEDNN_ISA`, between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE.
// Include every other header before those, so that shared inline code stays on the baseline.
#pragma once

#include <hwy/highway.h>

#include "cpu/kernels/grid.hpp"

/// Loops over registers must unroll fully, or their arrays land in memory.
#define TILEDNN_UNROLL HWY_PRAGMA(GCC unroll 64)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<Real>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats d;
inline constexpr int kLanes = hn::MaxLanes(d);
inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

/// The first `count > 0` values, or a whole vector if there are more; the rest are zeros.
HWY_INLINE Vector load(const Real* from, Dim count) {
  return count >= kLanes ? hn::LoadU(d, from) : hn::LoadN(d, from, count);
}

HWY_INLINE void store(Vector values, Real* to, Dim count) {
  count >= kLanes ? hn::StoreU(values, d, to) : hn::StoreN(values, d, to, count);
}

/// A NaN passes through.
template <class V>
HWY_INLINE V clamp(V x, V low, V high) {
#if HWY_ARCH_X86  // whose maximum and minimum answer with their second operand if either is a NaN
  return hn::Min(high, hn::Max(low, x));
#else
  return hn::IfThenElse(hn::Gt(x, high), high, hn::IfThenElse(hn::Lt(x, low), low, x));
#endif
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
