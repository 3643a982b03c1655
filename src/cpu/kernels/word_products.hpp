// Each adds to `sum`, lane by lane, the products of the elements in two words.
//
// A dot-product instruction is one line of assembly, which only a CPU that has it ever reaches.
// So it needs no instruction set of its own, and Highway has none for Cascade Lake or AVX-VNNI.
#pragma once

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// s16 times s16, into s32.
HWY_INLINE Vector add_shorts(Vector a, Vector b, Vector sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2  // where the compiler would run out of registers
  Vector products;
  asm("vpmaddwd %2, %3, %1; vpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(products.raw)
      : "v"(b.raw), "v"(a.raw));
  return sum;
#else
  const hn::Repartition<int16_t, Floats> shorts;
  const hn::RebindToSigned<Floats> sums;
  const auto products =
      hn::WidenMulPairwiseAdd(sums, hn::BitCast(shorts, a), hn::BitCast(shorts, b));
  return hn::BitCast(d, products + hn::BitCast(sums, sum));
#endif
}

#define TILEDNN_BY_INSTRUCTION(name, instruction)                            \
  HWY_INLINE Vector name(Vector a, Vector b, Vector sum) {                   \
    asm(instruction " %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw)); \
    return sum;                                                              \
  }

// Pairs are bf16 times bf16, into f32. Quads are u8 times s8, into s32.
#if HWY_TARGET == HWY_AVX3
TILEDNN_BY_INSTRUCTION(add_pairs, "vdpbf16ps")
TILEDNN_BY_INSTRUCTION(add_quads, "vpdpbusd")

/// The bf16 of `first` and then those of `second`, by a CPU that has pairs.
HWY_INLINE Vector round_to_pairs(Vector first, Vector second) {
  Vector words;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(words.raw) : "v"(first.raw), "v"(second.raw));
  return words;
}
#elif HWY_TARGET == HWY_AVX2
TILEDNN_BY_INSTRUCTION(add_quads, "%{vex%} vpdpbusd")
#endif

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
