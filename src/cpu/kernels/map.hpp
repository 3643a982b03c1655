// The map family: kernels that treat each element of a block on its own.
#pragma once

#include <span>
#include <type_traits>

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

constexpr dnnl_data_type_t kRealType = std::is_same_v<Real, float> ? dnnl_f32 : dnnl_f64;

/// Values in a piece of a block. A few such buffers and the operands' own lines share L1.
constexpr Dim kPiece = 8192 / sizeof(Real);

/// Where a block lies in an argument, in elements.
struct Place {
  Dim offset, row_stride, col_stride;

  template <class T>
  Grid<T> in(T* buffer) const {
    return {buffer + offset, row_stride, col_stride};
  }
};

/// The types that a pass takes where they lie, which for doubles is only their own.
enum class Held : uint8_t { kReal, kBf16, kF16, kS8, kU8, kS32, kNone };

// See pass.hpp.
enum class Opcode : uint8_t;
struct Pass;
using PassKernel = void (*)(const Pass&);

/// Moves a piece between a tensor of another type, with any strides, and dense rows of `Real`.
struct Converter {
  void (*load)(const void* tensor, const Place&, Real* to, Dim rows, Dim cols);
  /// Rounds to nearest, ties to even. Integers saturate, and a NaN becomes 0.
  void (*store)(const Real* from, void* tensor, const Place&, Dim rows, Dim cols);
  Held type;
  int bits;
};

/// What decides dropout's mask, besides an element's index.
struct Coin {
  uint64_t seed, offset;
  uint32_t threshold;  ///< an element is kept if its random number is greater
};

/// `count` neighbours in a row, at most a vector, and which of them each lane takes: none if -1.
struct Pick {
  Dim offset, count;
  std::conditional_t<sizeof(Real) == sizeof(int32_t), int32_t, int64_t> lanes[kLineValues];
};

/// `count` neighbours in a row, at most a vector, which are the result of so many `picks`.
struct Picked {
  Dim offset, count, picks;
};

/// The values of a type below `largest` are `max(epsilon 2^exponent, smallest)` apart.
struct Spacing {
  Real epsilon, smallest, largest;
};

struct MapKernels {
  /// `to = from`, for any strides. It moves whole vectors when either side has a stride of 1 along
  /// either axis: as a copy, a transpose in registers, a broadcast, or by picking every second
  /// value. Other strides are gathered or scattered. The blocks must not overlap.
  void (*copy)(const Grid<const Real>& from, const Grid<Real>& to, Dim rows, Dim cols);

  /// Fills `vectors` in each row of `to` from that row of `from`, by consecutive `picks`. A lane
  /// that takes nothing is 0.
  void (*permute)(std::span<const Picked> vectors, const Pick* picks, Grid<const Real> from,
                  Grid<Real> to, Dim rows);

  /// Null for `Real` itself.
  const Converter* (*converter)(dnnl_data_type_t);

  /// Runs any list of instructions, on plates of any types.
  PassKernel evaluate;
  /// The best kernel of an algorithm for these parameters, which it may rewrite for that kernel;
  /// null if it is one instruction. Backward, `x` is what the forward pass saved.
  PassKernel (*eltwise)(dnnl_alg_kind_t, bool is_backward, Real& alpha, Real& beta);

  /// Sets `keeps` to 1 or 0, for `count` indices from `first`.
  void (*toss)(const Coin&, Dim first, Dim count, uint8_t* keeps);
  /// Moves each of these values to one of its two neighbours of that spacing, keeping its mean. The
  /// first index is a multiple of `kPiece`.
  void (*round_at_random)(int32_t seed, const Spacing&, Real* values, Range indices);
  void (*flush_streams)();
  /// Whether eltwise functions, LRN and resampling can read and write bf16 themselves.
  bool takes_bf16;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
