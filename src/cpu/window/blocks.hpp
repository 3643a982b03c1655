// The independent blocks of a destination, and the boxes of pixels that they hold.
#pragma once

#include "cpu/window/arrangement.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

using Box = std::array<Range, 3>;

inline Spatial corner(const Box& box) { return {box[0].begin, box[1].begin, box[2].begin}; }

/// Calls `body(first pixel, count)` on stretches that cover `box`, each of which steps as the width
/// does in two tensors, whose strides are `a` and `b`.
template <class Body>
void for_each_stretch(Box box, const Spatial& a, const Spatial& b, const Body& body) {
  Dim count = box[kWidth].size();
  for (const int i : {kHeight, kDepth}) {
    if (box[i].size() > 1 && (a[i] != count * a[kWidth] || b[i] != count * b[kWidth])) break;
    count *= box[i].size();
    box[i].end = box[i].begin + 1;
  }
  if (count == 0) return;
  for (Dim plane = box[kDepth].begin; plane < box[kDepth].end; ++plane)
    for (Dim row = box[kHeight].begin; row < box[kHeight].end; ++row)
      body(Spatial{plane, row, box[kWidth].begin}, count);
}

/// Sets the arrangement's `block` and `block_groups`.
void choose_block(const Problem&, Arrangement&);

/// The sources along one axis that are to be staged for some `outputs`.
Range staged_sources(const Problem&, int axis, Range outputs);
/// The most that it gives for any block.
Spatial staged_sizes(const Problem&, const Arrangement&);
/// Between the pixels of a staged source.
Dim staged_pitch(const Problem&, const Arrangement&);

struct Block {
  Dim image;
  Range groups;
  Box pixels;
  Range vectors;  ///< along the line
};

class Blocks {
 public:
  Blocks(const Problem&, const Arrangement&);

  /// Visits one thread's share of the blocks, in the order of the source's memory.
  template <class Body>
  void for_each(int part, int parts, const Body& body) const {
    Axes axes = axes_;
    if (parts > 1 && in_strips_) cut_into_bands(axes, parts);
    Dim count = 1;
    for (const Axis& axis : axes) count *= axis.pieces();
    const Range numbers = Range{0, count}.piece(part, parts);

    Dim begins[5]{};
    for (Dim rest = numbers.begin, i = 0; rest > 0; ++i) {
      const Axis& axis = axes[innermost_first_[i]];
      begins[innermost_first_[i]] = rest % axis.pieces() * axis.extent;
      rest /= axis.pieces();
    }
    const auto range = [&](int i) {
      return Range{begins[i], std::min(begins[i] + axes[i].extent, axes[i].size)};
    };
    for (Dim number = numbers.begin; number < numbers.end; ++number) {
      const Range line = range(line_);
      body(Block{begins[kImages],
                 range(kGroups),
                 {range(kDepth), range(kHeight), range(kWidth)},
                 {line.begin / per_vector_, ceil_div(line.end, per_vector_)}});
      for (const int i : innermost_first_) {
        if ((begins[i] += axes[i].extent) < axes[i].size) break;
        begins[i] = 0;
      }
    }
  }

 private:
  static constexpr int kGroups = 3, kImages = 4;
  struct Axis {
    Dim size, extent;

    Dim pieces() const { return extent >= size ? 1 : ceil_div(size, extent); }
  };

  using Axes = std::array<Axis, 5>;

  static void cut_into_bands(Axes&, int parts);

  Axes axes_;
  std::array<int, 5> innermost_first_{kWidth, kHeight, kDepth, kGroups, kImages};
  int line_;
  Dim per_vector_;
  bool in_strips_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
