// The driver of the window family: it turns a block of outputs into sweeps of the kernel.
#pragma once

#include "cpu/threads.hpp"
#include "cpu/window/line.hpp"
#include "cpu/window/runs.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

class Sweeper {
 public:
  Sweeper(Problem, const Arrangement&, const WeightStrides&);

  const char* name() const;
  Dim staged_out_size() const { return staged_out_size_; }

  /// One thread's part of an execution.
  class Pass {
   public:
    /// With no `out`, each block's is staged.
    Pass(const Sweeper&, Arena&, const Real* source, Real* out);

    View<Real> out(const Block&) const;
    /// `weights` is the offset at which those of group 0 are, or would be.
    void run(const Block&, Dim weights);

    /// The caller fills in what its reduction needs, from the weights to the winners.
    Sweep sweep;

   private:
    void sweep_squares(const Block&, Offsets origin);
    void sweep_runs(const Block&, Offsets origin);
    void slide(const Block&, Offsets origin);

    const Sweeper& sweeper_;
    const Real* source_;
    Real* staged_source_;
    bool direct_;
    const Strides& out_;
    Units units_;
    Tap* taps_;
    Range vectors_;  ///< of the block, along the line
  };

  const Problem problem;
  const Arrangement plan;

 private:
  WeightStrides weights_;
  Strides source_;  ///< as the kernel reads it
  Strides staged_out_;
  Dim staged_source_size_ = 0, staged_out_size_, listed_taps_;
  LineLayout line_;
  Slide slide_;
  Lookahead lookahead_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
