// Layouts and operands, taken through the views of a network in either direction.
#pragma once

#include "graph/network.hpp"

namespace tilednn::graph {

/// The layout of a view whose base has `base`; nothing if no strides describe it.
std::optional<Layout> through(const Tensor& view, const Layout& base);

/// The transposes and reshapes that lead to a value, which lose no element and repeat none.
class Trail {
 public:
  /// With `is_private`, it goes back only through tensors that have no other use.
  Trail(Network&, Value end, bool is_private = false);

  /// The tensor that it starts from, and the node that writes that; null if none does, or if a
  /// private trail shares it.
  Value start() const { return values_.back(); }
  Node* writer() const;
  std::span<const Value> values() const { return values_; }
  bool has(Lens::Kind) const;
  /// Whether a reshape does more than add or drop axes of size 1.
  bool regroups() const;

  // From the start to the end, and back. Nothing if no strides describe the result.
  std::optional<Layout> forward(Layout) const;
  std::optional<Layout> backward(Layout) const;

  // The same for a tensor that has an element for each group of elements, as scales and broadcast
  // operands do. `kNoValue` if a reshape would cut across the groups.
  Value forward(Value) const;
  Value backward(Value) const;

 private:
  Network& network_;
  std::vector<Value> values_;  ///< from the end back to the start
  bool is_private_;
};

}  // namespace tilednn::graph
