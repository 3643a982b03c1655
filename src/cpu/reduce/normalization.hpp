// What the forward and the backward pass of batch, group and layer normalization share.
//
// A layer's scale and shift lie along its reduced axis. The others keep their channels apart, so
// theirs lie along the kept axis; a group's statistics are pooled from those of its channels.
#pragma once

#include "cpu/reduce/slab.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce {

/// An argument that has one value for each channel, from the `first`; `otherwise` if there is none.
inline const Real* channels(const Buffers& buffers, Slot slot, Dim first,
                            const std::vector<Real>& otherwise) {
  return slot == kNoSlot ? otherwise.data() : buffers.at<Real>(slot) + first;
}

class Normalization : public Plan {
 protected:
  /// `data` has the ids of the operands up to the mask.
  Normalization(const Operation&, std::initializer_list<int> data, int passes, int cycles);

  /// Where the slab's groups have their `kMean` or `kVariance`, as a column.
  Grid<Real> statistic(Slab&, Role) const;
  /// Gives each channel its group's value.
  const Real* spread(Slab&, const Grid<const Real>& column) const;
  /// Folds each group's channels, with a kernel of `Form::kAlong`.
  Real* pool(Slab&, FoldKernel, const Real* values) const;
  Dim first_channel(const Slab& slab) const {
    return spans_images_ ? slab.span().first : slab.span().start;
  }
  Dim groups_in(const Slab& slab) const {
    return group_ == 1 ? slab.count() : slab.count() / group_;
  }

  const ReduceKernels& kernels_ = kernels().reduce;
  const TotalKernels& totals_ = kernels_.totals;
  const FoldKernels& pooling_ = kernels_.folds[static_cast<int>(Form::kAlong)];
  const bool spans_images_;  ///< a channel's tiles are of every image, and only channels are kept
  const bool is_layer_, is_given_, is_centered_;
  const Dim group_;  ///< channels in each
  const Real epsilon_;
  const Tiling tiling_;
  const Slot scale_;
  /// As long as either side of a tile.
  const std::vector<Real> zeros_, ones_;
};

Planned plan_normalization_gradient(const Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce
