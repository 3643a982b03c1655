// Kernels that read and write bf16, f16, s8 or u8 themselves: windows on channels-last data, and
// the cheapest maps. Only for floats.
#pragma once

#include <array>
#include <span>

#include "cpu/kernels/map.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

struct Sweep;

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
  struct OfType {
    dnnl_data_type_t type;
    /// Streams whose `source` and `out` have this type, and which take all the channels of their
    /// `line`. Winners are bytes. Only an average and a routed sum may have no taps.
    struct Streams {
      void (*average)(const Sweep&);
      void (*maximum)(const Sweep&);  ///< a NaN if any source is
      /// Null but for floats.
      void (*located_maximum)(const Sweep&), (*routed_sum)(const Sweep&);
    };
    const Streams& streams;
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
  /// There is a tensor for each factor, none of which is a NaN, and then the destination.
  void (*sum_bf16)(std::span<const Real> factors, void* const* tensors, Range indices);
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
