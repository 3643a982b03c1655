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

struct Block {
  Dim image;
  Range groups;
  Box pixels;
  Range vectors;  ///< along the line
};

/// Blocks are numbered in the order of the source's memory, unless they had better share weights.
class Blocks {
 public:
  Blocks(const Problem& problem, const Arrangement& plan, bool shares_weights)
      : line_(plan.lanes == Lanes::kChannels ? kGroups : kWidth),
        per_vector_(plan.lanes == Lanes::kChannels ? plan.groups : plan.pixels) {
    for (const int i : {kDepth, kHeight, kWidth})
      axes_[i] = {problem.axes[i].outputs, plan.block[i]};
    axes_[kGroups] = {problem.groups, plan.block_groups};
    axes_[kImages] = {problem.images, 1};
    if (shares_weights)
      innermost_first_ = {kWidth, kHeight, kDepth, kImages, kGroups};
    else if (plan.lanes == Lanes::kChannels && !plan.stages_source)
      innermost_first_ = {kGroups, kWidth, kHeight, kDepth, kImages};
    for (const Axis& axis : axes_) count_ *= ceil_div(axis.size, axis.extent);
  }

  Dim count() const { return count_; }

  template <class Body>
  void for_each(Range numbers, const Body& body) const {
    Dim begins[5]{};
    for (Dim rest = numbers.begin, i = 0; rest > 0; ++i) {
      const Axis& axis = axes_[innermost_first_[i]];
      const Dim pieces = ceil_div(axis.size, axis.extent);
      begins[innermost_first_[i]] = rest % pieces * axis.extent;
      rest /= pieces;
    }
    const auto range = [&](int i) {
      return Range{begins[i], std::min(begins[i] + axes_[i].extent, axes_[i].size)};
    };
    for (Dim number = numbers.begin; number < numbers.end; ++number) {
      const Range line = range(line_);
      body(Block{begins[kImages],
                 range(kGroups),
                 {range(kDepth), range(kHeight), range(kWidth)},
                 {line.begin / per_vector_, ceil_div(line.end, per_vector_)}});
      for (const int i : innermost_first_) {
        if ((begins[i] += axes_[i].extent) < axes_[i].size) break;
        begins[i] = 0;
      }
    }
  }

 private:
  static constexpr int kGroups = 3, kImages = 4;
  struct Axis {
    Dim size, extent;
  };

  std::array<Axis, 5> axes_;
  std::array<int, 5> innermost_first_{kWidth, kHeight, kDepth, kGroups, kImages};
  int line_;
  Dim per_vector_, count_ = 1;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
