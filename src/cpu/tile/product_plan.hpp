// Runs a product: the loops around the tile.
#pragma once

#include "cpu/epilogue.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/tile/blocking.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

class ProductPlan final : public Plan {
 public:
  ProductPlan(const Operation&, const Product&, const Blocking&);
  void run(const Buffers&) const override;

 private:
  class Task;

  Split split_among(int threads) const;

  const Kernels& kernels_ = kernels();
  Product product_;
  Blocking blocking_;
  Dim batch_count_;
  Dim col_unit_;  ///< threads share out the columns in multiples of this
  Dim col_units_;
  /// In a very long sum, the chunks in each subtotal; else 0.
  Dim chunks_per_subtotal_;
  bool fits_destination_;  ///< the tile can write there
  Epilogue epilogue_;
  Slot destination_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
