// What the window family needs to know of a convolution, deconvolution or pooling.
#pragma once

#include "core/plan.hpp"
#include "cpu/kernels/window.hpp"
#include "cpu/taps.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

/// Depth, height and width.
using Spatial = std::array<Dim, 3>;
constexpr int kDepth = 0, kHeight = 1, kWidth = 2;

constexpr Dim volume(const Spatial& sizes) { return sizes[0] * sizes[1] * sizes[2]; }
constexpr Dim dot(const Spatial& a, const Spatial& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
constexpr Spatial dense_strides(const Spatial& sizes, Dim innermost) {
  return {sizes[1] * sizes[2] * innermost, sizes[2] * innermost, innermost};
}

/// From a window's first source to its last.
constexpr Dim span(const SlidingAxis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }

struct Strides {
  Dim image = 0, channel = 0;
  Spatial pixel{};

  bool operator==(const Strides&) const = default;
};

struct Problem {
  /// The source and the destination must be plain.
  Problem(const Operation&, Reduction, Dim group_count);

  /// Of a tensor whose last axes are the operation's spatial ones.
  Spatial spatial(const Layout&) const;
  /// Of a tensor that has a batch and channels too.
  Strides strides(const Layout&) const;
  Spatial sizes(Dim SlidingAxis::* size) const {
    return {axes[0].*size, axes[1].*size, axes[2].*size};
  }
  Dim channels() const { return groups * outputs; }
  /// Of the destination, in all its images.
  Dim pixels() const { return images * volume(sizes(&SlidingAxis::outputs)); }
  /// The terms of each output, padding included.
  double taps() const { return 1.0 * inputs * axes[0].kernel * axes[1].kernel * axes[2].kernel; }

  bool has_weights() const {
    return reduction == Reduction::kWeightedSum || reduction == Reduction::kWeightsGradient;
  }

  Reduction reduction;
  bool transposed, has_bias_gradient;
  Dim images, groups;
  Dim inputs, outputs;  ///< channels of a group
  /// Axes of a single pixel come first, so that the last is as long as can be.
  SlidingAxes axes;
  Strides src, dst;

 private:
  int given_axes_;
  std::array<int, 3> order_{kDepth, kHeight, kWidth};
};

/// The number of a convolution's groups, if they are narrow enough for this family, or else 0.
Dim narrow_groups(const Operation&, const Layout& weights);

/// Whether every argument is plain, except perhaps the weights or their gradient.
bool has_plain_data(const Operation&);

/// Plans again, with one argument converted.
std::unique_ptr<Plan> adapt_to_row_major(Operation&, int id);

/// The destination's batch and spatial axes, which number its pixels.
SmallVector<int> pixel_axes(const Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
