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

/// A tensor or a staged part of one, as offsets from a buffer.
template <class T>
struct View {
  T* data;
  Strides strides;
  Dim origin = 0;  ///< of index 0, which a part need not hold

  Dim offset(Dim image, Dim channel, const Spatial& pixel) const {
    return origin + image * strides.image + channel * strides.channel + dot(pixel, strides.pixel);
  }
  T* at(Dim image, Dim channel, const Spatial& pixel) const {
    return data + offset(image, channel, pixel);
  }
  operator View<const T>() const { return {data, strides, origin}; }
};

/// Copies a box of some channels of one image.
void copy_box(const View<const Real>& from, const View<Real>& to, Dim image, Range channels,
              const Box&);

/// Sets the arrangement's `block`, `block_groups` and `block_images`.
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
  Dim images;  ///< from `image` on

  Range channels(Dim per_group) const { return {groups.begin * per_group, groups.end * per_group}; }
};

class Blocks {
 public:
  /// With `channels_last`, groups are innermost, and the threads take bands of whole rows.
  Blocks(const Problem&, const Spatial& pixels, Dim groups, bool channels_last, Dim images = 1);

  Dim count() const { return count(axes_); }

  /// Visits one thread's share of the blocks, in the order of the source's memory.
  template <class Body>
  void for_each(int part, int parts, const Body& body) const {
    Axes axes = axes_;
    if (parts > 1 && channels_last_) cut_into_bands(axes, parts);
    const Range numbers = Range{0, count(axes)}.piece(part, parts);
    if (numbers.empty()) return;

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
      body(Block{begins[kImages],
                 range(kGroups),
                 {range(kDepth), range(kHeight), range(kWidth)},
                 range(kImages).size()});
      for (const int i : innermost_first_) {
        begins[i] += axes[i].extent;
        if (begins[i] < axes[i].size) break;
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

  static Dim count(const Axes& axes) {
    Dim blocks = 1;
    for (const Axis& axis : axes) blocks *= axis.pieces();
    return blocks;
  }
  static void cut_into_bands(Axes&, int parts);

  Axes axes_;
  std::array<int, 5> innermost_first_{kWidth, kHeight, kDepth, kGroups, kImages};
  bool channels_last_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
