// The elementwise steps of an operation, and how a block of values passes through them.
#pragma once

#include <vector>

#include "core/plan.hpp"
#include "cpu/kernels/map.hpp"
#include "ops/steps.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// The interval that an eltwise post-op or step clamps to, if it does nothing else.
bool as_clamp(const auto& function, Real& low, Real& high) {
  switch (function.algorithm) {
    case dnnl_eltwise_relu:
    case dnnl_eltwise_relu_use_dst_for_bwd:
      if (function.alpha != 0) return false;
      low = 0;
      high = Finish::kInfinity;
      return true;
    case dnnl_eltwise_clip:
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
      low = function.alpha;
      high = function.beta;
      return true;
    default:
      return false;
  }
}

/// How an operation's data reaches a core.
struct Traffic {
  Traffic() = default;
  Traffic(double bytes, int threads, bool reads_results);

  bool prefetches = false;  ///< it outgrows the cores' own caches
  bool streams = false;     ///< as in `Pass`
};

/// Cheap steps run together, in registers. A costly function, or a tensor whose type or strides a
/// pass cannot take, has the block cut into pieces that stay in L1 between passes.
class Chain {
 public:
  explicit Chain(const Operation&, ops::StepsDone = {});

  bool empty() const { return steps_.empty(); }
  Slot destination() const { return destination_.slot; }
  /// Whether any step needs the place of a block in this argument.
  bool uses(Slot) const;
  /// Roughly what the steps cost for each vector.
  int cycles() const { return cycles_; }

  /// `places` has, by slot, this block of the destination and of each argument that a step uses.
  /// `values` may be that block of the destination; all strides are free.
  void run(const Buffers&, const Place* places, const Grid<const Real>& values, Dim rows, Dim cols,
           Traffic = {}) const;

  /// The same, where the values are a block of the operation's source.
  void run(const Buffers&, const Place* places, Dim rows, Dim cols, Traffic) const;

  /// Fills a block of the destination with zeros.
  void clear(const Buffers&, const Place&, Dim rows, Dim cols) const;

 private:
  struct Tensor {
    Slot slot = kNoSlot;
    const Converter* converter = nullptr;

    explicit operator bool() const { return slot != kNoSlot; }
  };

  struct Step {
    Opcode opcode;
    Real alpha, beta;
    PassKernel function = nullptr;  ///< which takes the opcode's place
    Tensor y, z;
    Slot x_scale = kNoSlot, y_scale = kNoSlot;  ///< a binary's own, of one value each
    bool drops = false;  ///< this is dropout, which selects by a mask that it makes
  };

  struct Dropout {
    Slot mask = kNoSlot, probability, seed, offset;
    bool has_long_seed;
  };

  class Pieces;

  Tensor find(const Operation&, Slot) const;
  void add(const Operation&, const ops::Step&);
  void add_eltwise(const ops::Step&);
  void add_dropout(const Operation&);

  const MapKernels& kernels_;
  int copied_bytes_ = 0;  ///< of an element, if the chain only copies narrow ones
  std::vector<Step> steps_;
  Tensor source_, destination_;
  Dropout dropout_{};
  int cycles_ = 0;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
