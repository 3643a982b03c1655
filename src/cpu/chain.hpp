// The elementwise steps of an operation, and how a block of values passes through them.
#pragma once

#include <vector>

#include "core/plan.hpp"
#include "cpu/kernels/map.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Where a block lies in an argument, in elements.
struct Place {
  Dim offset, row_stride, col_stride;

  template <class T>
  Grid<T> in(T* buffer) const {
    return {buffer + offset, row_stride, col_stride};
  }
};

/// The interval that a post-op clamps to, if it does nothing else.
bool as_clamp(const PostOp&, float& low, float& high);

/// In order: the source's and the weights' scales, an eltwise's or a binary's own function, the
/// bias, the post-ops, the destination's scale, and the store. Each step is one pass over a piece
/// that stays in L1; the first reads the values, and the last writes the destination.
class Chain {
 public:
  /// The head of the chain that a kernel has already applied.
  struct Done {
    bool bias;
    int post_ops;
  };

  explicit Chain(const Operation&, Done = {});

  bool empty() const { return steps_.empty(); }
  Slot destination() const { return destination_; }
  /// Whether any step reads a block of this argument.
  bool reads(Slot) const;
  /// Roughly what the steps cost for each vector.
  int cycles() const { return cycles_; }

  /// `places` has, by slot, this block of the destination and of each argument that a step reads.
  /// `values` may be that block of the destination; all strides are free. For `streams`, see
  /// `Pass`.
  void run(const Buffers&, const Place* places, const Grid<const float>& values, Dim rows, Dim cols,
           bool streams = false) const;

 private:
  struct Step {
    PassKernel kernel;
    Pass::Parameters parameters;
    Slot operand = kNoSlot;
    Slot x_scale = kNoSlot, y_scale = kNoSlot;  ///< a binary's own, of one value each
    float y_weight = 1;                         ///< sum's
    Slot condition = kNoSlot;                   ///< select's
    bool condition_is_bytes = false;
    bool can_clamp = false;  ///< the kernel could take on a clamp that follows it

    /// Runs a pass whose grids are set, on rows that are as long as their gaps allow.
    void launch(const Buffers&, Pass&, Dim rows, Dim cols, bool streams) const;
  };
  class Pieces;

  void add_binary(dnnl_alg_kind_t, Slot operand, Slot condition = kNoSlot);
  void add_eltwise(const PostOp&);
  void add_post_op(const Operation&, int index);

  const MapKernels& kernels_;
  std::vector<Step> steps_;
  Slot destination_;
  int cycles_ = 0;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
