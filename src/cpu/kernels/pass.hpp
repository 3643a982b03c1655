// What the map family's kernels are given: one sweep over a block.
#pragma once

#include "cpu/kernels/map.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// The most vectors that a formula takes through all its instructions at once.
constexpr int kStripVectors = 16;

/// A block where it lies. Its column stride is 1, or else 0 if it holds `Real` and is only read.
///
/// Plates are filled in where they are used, never copied whole: a wide load of fields that were
/// just stored one by one stalls for longer than a small pass takes.
struct Plate {
  const void* data;
  Dim row_stride, col_stride;
  Dim ahead;  ///< from an element to one that is worth prefetching, or 0
  Held type;

  template <class T>
  T* at(Dim row, Dim col) const {
    return static_cast<T*>(const_cast<void*>(data)) + row * row_stride + col;
  }
  int element_bytes() const {
    constexpr int kBytes[]{sizeof(Real), 2, 2, 1, 1, 4};
    return kBytes[static_cast<int>(type)];
  }
};

/// What `x` becomes. From `kMultiply` on, `y` is first multiplied by `alpha`.
enum class Opcode : uint8_t {
  kClamp,   ///< held between alpha and beta
  kLinear,  ///< alpha x + beta
  kLeak,    ///< x > 0 ? x : alpha x
  kAdd,     ///< x + alpha y
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kAtLeast,  ///< 1 or 0, as are the next five
  kAbove,
  kAtMost,
  kBelow,
  kEqual,
  kUnequal,
  kPrelu,          ///< x > 0 ? x : x y
  kHold,           ///< x, and y becomes the z of the next two
  kSelect,         ///< z != 0 ? x : y
  kPreluGradient,  ///< z > 0 ? x : x y
};

struct Instruction {
  Opcode opcode;
  Real alpha, beta;
  Plate y;  ///< with strides of 0 if it is not used
};

/// `out` is what the instructions make of `x`, and may be any input that has its strides.
///
/// The kernel of an eltwise function takes one instruction, for its parameters and, backward, the
/// gradient of its result. Its `x` is contiguous, and its plates hold `Real`, or bf16 if the
/// family `takes_bf16`.
struct Pass {
  Plate x, out;
  std::span<Instruction> instructions;
  Dim rows, cols;
  /// Results may go straight to memory, which saves reading their cache lines first. Other threads
  /// may see them late, until this one calls `flush_streams`. Rows of `out` must start on a line.
  bool streams;
};

/// Runs a kernel on a pass, whose rows it first makes as long as their gaps allow.
void launch(PassKernel, Pass&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
