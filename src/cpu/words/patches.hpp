// A convolution of few channels as a matrix product, whose rows are its windows. Their taps would
// each fill words badly, and be too short a sum for the tile.
#pragma once

#include <optional>

#include "core/operation.hpp"
#include "cpu/kernels/words.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

class Patches {
 public:
  /// The layout that the weights need, which is their own if that will do. Nothing if the operation
  /// is no such convolution.
  static std::optional<Layout> weights_for(const Operation&);

  /// For weights in that layout. Makes `op` a pointwise convolution of a dense source.
  explicit Patches(Operation& op);

  /// Fills dense rows of words with the windows of some pixels, which are counted through all
  /// images. It writes up to a cache line too far.
  void gather(const void* source, std::byte padding, Range pixels, Real* to) const;

 private:
  struct Axis {
    Dim sources = 1, outputs = 1, kernel = 1, stride = 1, dilation = 1, padding = 0;
    Dim bytes = 0;  ///< from one source to the next
  };

  /// Copies a part of each line that the windows of a row of outputs meet.
  void copy_lines(const std::byte* source, std::byte padding, Dim row, Range part, std::byte* to,
                  Dim pitch) const;

  Axis depth_, height_, width_;
  Dim planes_, plane_bytes_, image_bytes_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
