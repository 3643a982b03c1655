// Everything that follows an operation's own arithmetic: scales, bias, post-ops and the store.
#pragma once

#include "cpu/chain.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Indices `first`, `first + step`, ... of a row-major walk over some axes of the destination.
struct Walk {
  Dim first, count, step = 1;
};

/// Finishes blocks of results while they are in cache. A planner sees the destination as a matrix:
/// some of its axes, flattened, number the rows, and the others the columns.
///
/// The destination and the tensors that the epilogue reads must be plain, with any strides.
class Epilogue {
 public:
  /// What the planner's kernel can do through a `Finish`.
  struct Inlining {
    int channel_axis = -1;  ///< it clamps, and adds a bias along this axis; -1 if it does neither
    bool sum = false;       ///< it honours `beta`, and always writes straight to the destination
  };

  /// Axes are listed outermost first; one of size 1 may be left out.
  Epilogue(const Operation&, const SmallVector<int>& row_axes, const SmallVector<int>& col_axes,
           Inlining);

  /// The head of the chain, for the kernel to apply; its bias starts at index 0 of the channel
  /// axis. `beta` is set only if no later step reads any tensor.
  Finish inlined(const Buffers&) const;

  /// Whether `inlined` is the whole chain.
  bool is_all_inlined() const { return chain_.empty(); }

  /// Whether `run` needs the destination's old values, so that results must not be put there
  /// first: a `sum` that is not inlined, or a post-op tensor that is the destination.
  bool reads_destination(const Buffers&) const;

  /// Applies the rest of the chain to `values`, and stores them in the destination. `values` has
  /// a column stride of 1, may be overwritten, and may be that very block of the destination.
  void run(const Buffers&, const Grid<Real>& values, const Walk& rows, const Walk& cols) const;

 private:
  /// What `inlined` stands for.
  struct Head {
    Head(const Operation&, Inlining);

    Slot bias = kNoSlot;
    Finish finish;
    int post_ops = 0;
  };

  /// How one tensor lies along a flattened list of axes.
  class Track {
   public:
    Track(const Layout& tensor, const Layout& destination, const SmallVector<int>& axes);

    /// Adds the offset of the walk's first index, and returns the stride between its indices. Cuts
    /// the walk short where that stride stops holding.
    Dim follow(Walk&, Dim& offset) const;

   private:
    struct Axis {
      Dim size, stride;
    };
    SmallVector<Axis> axes_;  ///< innermost first, merged where the tensor allows
  };

  struct Matrix {
    Slot slot;
    Track rows, cols;
  };

  Matrix matrix(const Operation&, Slot, const SmallVector<int>& row_axes,
                const SmallVector<int>& col_axes) const;

  Head head_;
  Chain chain_;
  Matrix destination_;
  std::vector<Matrix> operands_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
