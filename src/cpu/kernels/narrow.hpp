// Kernels that read and write bf16, f16, s8 or u8 themselves: windows on channels-last data, and
// transposes. Only for floats.
#pragma once

#include <array>
#include <span>

#include "cpu/kernels/map.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

struct Sweep;

/// Fills `to` with a run for each of the `starts`: `length` neighbours from there in `from`, each
/// followed by its fellows in the next rows. Offsets count elements.
struct Interleaved {
  static constexpr Dim kUnit = 16;

  const void* from;
  void* to;
  std::span<const int32_t> starts;
  Dim length;  ///< whole units
  Dim rows;    ///< 2 or 4
  Dim row_stride;
  Dim bytes;  ///< of an element: 1, 2 or 4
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
  void (*interleave)(const Interleaved&);
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
