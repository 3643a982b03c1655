// Kernels that read and write bf16, f16, s8 or u8 themselves: windows on channels-last data, and
// the cheapest maps. Only for floats.
#pragma once

#include <array>
#include <span>

#include "cpu/kernels/map.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Channels, as vectors that each take `step` of them. The last takes what is left.
struct ChannelVectors {
  Dim channels, step;
};

/// Some pixels of a row of the source. For each vector of channels they become `positions`
/// consecutive vectors of `to`, of which those that are not `inside` are zeros.
struct Staging {
  const void* source;
  Dim offset, pixel_step;  ///< of position 0, and between positions
  ChannelVectors vectors;
  Range inside;
  Dim positions;
  const Real* zero_points;  ///< by channel, with a vector to spare; or null
  Dim vector_size;          ///< in `to`
};

/// Consecutive outputs of a convolution's row, for several vectors of channels. They are
/// `clamp(sum * scale + bias, low, high) / divisor + addend`, rounded to the type of `out`.
/// If that is bf16, the lower half of every NaN that is read must be 0.
struct Strip {
  /// A row of the window that is not padding.
  struct Row {
    Dim source, weight;
  };
  /// Output `p` takes tap `k` of it from the staged vector `p + k` after `source`.
  struct Segment {
    Dim source, weight;
    int taps;
    int pattern;  ///< where `patterns` lists the staged lane that each lane takes
  };
  enum Factor { kScale, kBias, kDivisor, kAddend, kFactors };

  std::span<const Row> rows;
  std::span<const Segment> segments;  ///< the longest first
  const Real *staged, *weights;
  Dim tap_step;                     ///< between the weights of a segment
  Dim vector_size, vector_weights;  ///< from one vector of channels to the next
  const int32_t* patterns;
  std::array<const Real*, kFactors> factors;  ///< by channel, with a vector to spare

  /// Factors are tame if they are finite, divisors are positive and addends are below this.
  static constexpr Real kMaxTameAddend = 1 << 20;

  std::array<bool, kFactors> has;  ///< a bias is always there
  Real low, high;

  void* out;
  dnnl_data_type_t type;  ///< f32, or one that a source can have
  Dim offset, pixel_step;
  ChannelVectors vectors;
  int outputs;

  /// Cache lines that are prefetched along the way, in bytes from `ahead`.
  const char* ahead;
  std::span<const Dim> lines;
  Dim lines_per_vector;
};

struct StripKernel {
  int outputs;  ///< it reads the sources of so many, however few it stores
  void (*in_order)(const Strip&);
  void (*permuted)(const Strip&);
};

/// Windows that have the same taps, of which there is at least one. Both tensors have one type.
struct Pooled {
  const void* source;
  void* out;
  std::span<const Dim> taps;
  Dim source_offset, source_step, out_offset, out_step;
  Dim pixels, channels;
  Real scale;  ///< of a sum
};

/// `out = clamp(f(x * x_scale, y * y_scale), low, high)`, for a block whose columns are contiguous.
/// The tensors have one type, and only bytes have scales, with which their results are finite.
struct Mapped {
  enum Function { kFirst, kSum, kProduct } function;
  const void *x, *y;
  void* out;
  Place x_place, y_place, out_place;
  Dim rows, cols;
  Real x_scale, y_scale, low, high;
};

struct NarrowKernels {
  /// For a depthwise window of at most three rows of three taps, with a stride of 1 or 2: it reads
  /// the source itself, whose columns are the staging's positions. Floats keep their type and take
  /// only a bias and a clamp. Bytes become bytes, and their factors are tame.
  using Roll = void (*)(const Staging&, const Strip&, Dim stride, Dim row_ahead);

  struct OfType {
    dnnl_data_type_t type;
    void (*stage)(const Staging&, Real* to);
    Roll roll;
    void (*average)(const Pooled&);
    void (*maximum)(const Pooled&);  ///< a NaN if any source is
    void (*map)(const Mapped&);
  };

  /// Null for any other type.
  const OfType* find(dnnl_data_type_t type) const {
    const auto* found = std::ranges::find(types, type, &OfType::type);
    return found == types.end() ? nullptr : found;
  }

  std::array<OfType, 4> types;
  /// Writes `height` rows of `width` 16-bit elements as `width` rows of `height`.
  void (*transpose_halves)(const uint16_t* from, Dim from_stride, uint16_t* to, Dim to_stride,
                           Dim height, Dim width);
  std::array<StripKernel, 3> strips;  ///< from the shortest
  int max_taps;                       ///< of a segment
  bool rolls_partial_vectors;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
