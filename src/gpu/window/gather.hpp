// The window family's mechanisms. Each output gathers its terms, so gradients need no atomics.
#pragma once

#include "gpu/reduce/fold.hpp"

namespace tilednn::gpu {

/// Tap `k` of window `x` lies at `x * stride + k * dilation - padding`.
struct SlidingAxis {
  int axis = -1;  ///< of the data; negative for one of size 1
  Dim kernel = 1, stride = 1, dilation = 1, padding = 0;

  Dim size_in(const Layout& data) const { return axis < 0 ? 1 : data.dims[axis]; }
  Dim pick(const Strides& strides) const { return axis < 0 ? 0 : strides[axis]; }
  /// How much of the padded axis this many windows cover.
  Dim reach(Dim windows) const { return (windows - 1) * stride + (kernel - 1) * dilation + 1; }
};

/// Windows slide along the last three only.
using SlidingAxes = std::array<SlidingAxis, 5>;
constexpr int kFirstSliding = 2;
/// The axis along which a work-item takes several outputs.
constexpr int kRunAxis = 3;

bool is_channels_last(const Layout&);

/// Images, channels and the operation's window, placed to suit the layout that is `walked`.
SlidingAxes sliding_axes(const Operation&, const Layout& walked);

/// For `kernels/gather.cl`: a work-item for each short run of the destination.
class Gather : public IndexedKernel {
 public:
  /// The kernel reads argument `source` as `src`. If `transposed`, that has one element for each
  /// window, and the windows slide over the destination.
  Gather(const Gpu&, const Operation&, const char* name, const SlidingAxes&, int source,
         bool transposed = false);

  /// For a file that ends in `kernels/slide.cl`. `taps` has the strides of a tap's index along
  /// groups, a group's outputs, its inputs, and the three sliding axes.
  void slide(const Strides& taps = Strides(6), Dim group_outputs = 1, Dim group_inputs = 1);
  /// For a kernel that does not `slide`.
  void expect_sums_of(double terms);

  void add_to(ops::Program&) const;

  /// Whether the problem is large enough for work-items to take several outputs.
  bool has_runs() const { return run_ > 1; }

 private:
  SlidingAxes axes_;
  bool transposed_;
  Dim run_ = 1, items_ = 1;
};

/// A fold whose terms are the taps of windows; see `kernels/folded_windows.cl`. Its axes are the
/// five of `pooled`, which has an element for each window, and then three of taps. `src` leads.
Domain domain_of_windows(const SlidingAxes&, const Layout& pooled);
/// Gives such a fold `src`, and says where its padding is.
void bound_windows(Fold&, const SlidingAxes&, const Layout& src, const Layout& pooled);

/// One field of the three sliding axes.
inline Strides each(const SlidingAxes& axes, Dim SlidingAxis::* field) {
  return {axes[2].*field, axes[3].*field, axes[4].*field};
}

}  // namespace tilednn::gpu
