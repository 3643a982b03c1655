// Matmul with narrow weights, which are never converted as a whole. Against few rows they are
// decoded in registers; against many, and at the edges, a panel at a time for the tile.
#pragma once

#include "cpu/decode/matrices.hpp"
#include "cpu/epilogue.hpp"
#include "cpu/kernels/words.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

class DecodedPlan final : public Plan {
 public:
  static constexpr Dim kBlockCols = 256;

  explicit DecodedPlan(const Operation&);

  void run(const Buffers&) const override;

 private:
  class Task;

  static constexpr Dim kPanelDepth = 128;  ///< so that a decoded panel stays in L1
  static constexpr Dim kPairsDepth =
      512;  ///< of a panel of words, whose sums cost more to put away

  DecodedPlan(const Operation&, const Layout& weights, const Layout& dst, int n);

  /// Null if none can read the weights.
  const DecodeKernels* find_decoders(const Layout& weights, bool in_pairs) const;
  void choose_kernels(const Operation&, const Layout& weights);

  const Kernels& kernels_ = kernels();
  dnnl_data_type_t type_;  ///< of the weights
  Matrices a_, b_, scales_, zeros_;
  /// A product is all the neighbouring matrices of the destination that share their weights.
  Dim matrix_rows_, rows_, cols_, depth_, products_;
  Dim group_;  ///< terms that share a scale and a zero point
  Dim width_;  ///< of a panel
  Dim block_rows_, block_cols_ = kBlockCols;
  Dim slab_ = kPanelDepth;  ///< whole groups, or terms of one
  bool depth_on_lanes_ = b_.col_stride != 1;
  const DecodeKernels* decoders_ = nullptr;  ///< that fill panels
  const DecodeKernels* tiles_ = nullptr;     ///< set if weights are decoded in registers
  const WordTile* pairs_ = nullptr;          ///< set if the factors are multiplied as bf16
  Epilogue epilogue_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
