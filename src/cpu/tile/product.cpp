#include "cpu/tile/product.hpp"

#include <utility>

#include "cpu/tile/blocking.hpp"
#include "cpu/tile/product_plan.hpp"
#include "cpu/words/words.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

const TileKernels& Product::tile() const { return kernels ? *kernels : cpu::kernels().tile; }

const Joiner* Product::joiner() const { return words && words->joiner ? &*words->joiner : nullptr; }

void Product::add_batch(const Batch& outer) {
  if (outer.count == 1) return;
  const auto continues = [&](Dim Batch::* step) {
    return outer.*step == batches.back().*step * batches.back().count;
  };
  constexpr Dim Batch::* kSteps[]{&Batch::a,   &Batch::b,   &Batch::c,
                                  &Batch::row, &Batch::col, &Batch::bias};
  if (!batches.empty() && std::ranges::all_of(kSteps, continues)) {
    batches.back().count *= outer.count;
  } else {
    batches.push_back(outer);
  }
}

Dim Product::batch_count() const {
  Dim count = 1;
  for (const Batch& batch : batches) count *= batch.count;
  return count;
}

Product Product::transposed() const {
  Product t = *this;
  for (Batch& batch : t.batches) {
    std::swap(batch.a, batch.b);
    std::swap(batch.row, batch.col);
  }
  std::swap(t.rows, t.cols);
  std::swap(t.a, t.b);
  std::swap(t.c_row_stride, t.c_col_stride);
  std::swap(t.row_pixels, t.col_pixels);
  std::swap(t.row_axes, t.col_axes);
  t.bias_by_row = !bias_by_row;
  if (t.col_pixels && !t.col_pixels->is_linear_in_dst()) t.c_col_stride = 0;
  return t;
}

void Product::join_groups() {
  if (batches.size() != 1 || !row_pixels || a.depth_stride != 1 || c_col_stride != 1 || joiner())
    return;
  const Batch groups = batches[0];
  const bool is_one_panel = b.panel ? cols <= b.panel : cols <= tile().max_cols;
  const bool may_be_ragged = b.panel && !words;
  if (groups.col != cols || groups.a == 0 || !is_one_panel ||
      (cols % cpu::kernels().lanes != 0 && !may_be_ragged))
    return;
  batches.pop_back();
  a_panel_stride = groups.a;
  b.panel = cols;
  b.panel_stride = groups.b;
  cols *= groups.count;
}

std::unique_ptr<Plan> plan_product(const Operation& op, std::span<const Product> candidates) {
  const Product* best = nullptr;
  Blocking best_blocking{};
  for (const Product& candidate : candidates) {
    const Blocking blocking = choose_blocking(candidate);
    if (!best || blocking.cycles() < best_blocking.cycles()) {
      best = &candidate;
      best_blocking = blocking;
    }
  }

  if (best->batches.empty() || best_blocking.dots)
    return std::make_unique<ProductPlan>(op, *best, best_blocking);
  Product joined = *best;
  joined.join_groups();
  return std::make_unique<ProductPlan>(
      op, joined, joined.a_panel_stride ? choose_blocking(joined) : best_blocking);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
