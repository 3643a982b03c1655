// Depthwise and small-group convolution of channels-last data in a narrow type.
//
// A thread goes down a strip, which is a block of channels and of columns whose window stays in L1.
// In each row a few vectors of channels, a slice, are summed by the rolling kernels and then ended.
#pragma once

#include "cpu/epilogue.hpp"
#include "cpu/kernels/word_strips.hpp"
#include "cpu/window/problem.hpp"
#include "cpu/words/ender.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

/// Weights of any type, seen as a matrix of inputs and taps by channels.
class StripWeights {
 public:
  /// Settles `any` weights. Nothing if they are no such matrix.
  static std::optional<StripWeights> of(Operation&, const Problem&, Dim groups_per_vector);

  /// Converts a slice's `channels`. Each of its vectors becomes one of `Real` for each tap.
  void widen(const Buffers&, Range channels, Real* to) const;

 private:
  Slot slot_;
  const Converter* converter_;
  Dim taps_, width_;
  Dim tap_stride_, channel_stride_, vector_stride_;
};

/// Null unless the problem is what a `Band` takes, and has the usual ending.
std::unique_ptr<Plan> plan_bands(const Operation&, const Problem&, const StripWeights&,
                                 const BandKernels&);

class Strips final : public Plan {
 public:
  Strips(Operation, Problem, const StripWeights&, const StripKernels&, Dim groups_per_vector);

  void run(const Buffers&) const override;

 private:
  class Worker;

  /// Taps along the width that are a position apart, so that each position meets them all.
  struct Segment {
    Dim first, taps;  ///< from the left
  };

  /// The source of a tap of an output.
  Dim source_of(int index, Dim output, Dim tap) const {
    const SlidingAxis& axis = problem_.axes[index];
    const Dim reach = tap * axis.dilation - axis.padding;
    return output * axis.stride + (problem_.transposed ? -reach : reach);
  }
  /// Of the taps along the width, that which has the `i`-th source from the left.
  Dim tap_from_left(Dim i) const { return problem_.transposed ? width_.kernel - 1 - i : i; }
  void list_segments();
  void choose_strips();
  /// Which of the widened weights make each word, if only those count for which
  /// `counts(row of the window, tap from the left)`.
  std::span<const int32_t> list_picks(const auto& counts, int32_t* to) const;

  const Problem problem_;
  const SlidingAxis &depth_ = problem_.axes[kDepth], &height_ = problem_.axes[kHeight],
                    &width_ = problem_.axes[kWidth];
  const StripWeights weights_;
  const StripKernels& kernels_;
  const Dim lanes_, groups_;  ///< of a slice
  const Dim rows_per_word_ = problem_.inputs % kernels_.per_word == 0 ? 1 : kernels_.per_word;
  const Dim units_ = problem_.inputs * rows_per_word_ / kernels_.per_word;  ///< words of a group
  const Dim window_rows_ = depth_.kernel * height_.kernel;
  const Dim slice_words_ = ceil_div(window_rows_, rows_per_word_) * units_ * width_.kernel;
  const bool permutes_ = problem_.inputs > 1 || problem_.outputs > 1;
  /// Positions from one output to the next, and columns from one position to the next.
  const Dim rolled_stride_ = !permutes_ && width_.stride == 2 && width_.dilation == 1 ? 2 : 1;
  const Dim position_step_ = width_.stride / rolled_stride_;
  const StripKernels::ByTaps rolls_ = !permutes_           ? kernels_.of_rows[rolled_stride_ - 1]
                                      : rows_per_word_ > 1 ? kernels_.of_permuted_rows
                                                           : kernels_.of_inputs;

  const Slot src_, dst_, zero_points_;
  const dnnl_data_type_t source_type_;
  const Dim source_bytes_;  ///< from its first element to past its last
  /// Whether padding is not 0 once it is in words. Sums then start from minus its share.
  const bool has_offset_ = zero_points_ != kNoSlot || source_type_ == dnnl_s8;
  const Converter* zero_points_type_ = nullptr;
  Dim zero_points_stride_ = 0;
  const Ender ender_;
  std::optional<Epilogue> epilogue_;

  Dim block_slices_, strip_width_;
  std::vector<Segment> segments_;
  std::vector<int32_t> patterns_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
