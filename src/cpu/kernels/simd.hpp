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
/// Whether a part of a vector of any type costs one masked access.
inline constexpr bool kHasCheapMasks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

/// The first `count > 0` values, or a whole vector if there are more; the rest are zeros.
HWY_INLINE Vector load(const Real* from, Dim count) {
  return count >= kLanes ? hn::LoadU(d, from) : hn::LoadN(d, from, count);
}

HWY_INLINE void store(Vector values, Real* to, Dim count) {
  count >= kLanes ? hn::StoreU(values, d, to) : hn::StoreN(values, d, to, count);
}

// A NaN passes through these. On x86 a maximum or minimum with one is its second operand.
template <class V>
HWY_INLINE V at_least(V x, V low) {
  return HWY_ARCH_X86 ? hn::Max(low, x) : hn::IfThenElse(hn::Lt(x, low), low, x);
}
template <class V>
HWY_INLINE V at_most(V x, V high) {
  return HWY_ARCH_X86 ? hn::Min(high, x) : hn::IfThenElse(hn::Gt(x, high), high, x);
}
template <class V>
HWY_INLINE V clamp(V x, V low, V high) {
  return at_most(at_least(x, low), high);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
