#include "graph/lenses.hpp"

#include <ranges>

namespace tilednn::graph {
namespace {

/// Longer trails are cut short, so that no graph makes the walks quadratic.
constexpr size_t kLongestTrail = 32;

Shape inverse(const Shape& order) {
  Shape result = order;
  for (int axis = 0; axis < order.size(); ++axis) result[order[axis]] = axis;
  return result;
}

/// Axis `i` of the result is axis `order[i]`.
Layout transposed(const Layout& layout, const Shape& order) {
  SmallVector<int> to;
  for (const Dim axis : inverse(order)) to.push_back(axis);
  return layout.permuted(to);
}

std::optional<Layout> reshaped(const Layout& layout, const Shape& shape) {
  if (std::ranges::equal(layout.shape(), shape)) return layout;
  return layout.reshaped(shape.empty() ? Shape{1} : shape);
}

/// What `part`, which has an element for each group of `from`, becomes if that is reshaped `to`.
std::optional<Shape> regrouped(const Shape& part, const Shape& from, const Shape& to) {
  if (elements_of(from) == 0) return std::nullopt;
  Shape result = to;
  for (int in = 0, out = 0; out < to.size();) {
    if (to[out] == 1) {
      ++out;
      continue;
    }
    // The fewest axes on each side that hold as many elements.
    const int first = out;
    Dim taken = 1, given = to[out++], kept = 1;
    int joined = 0;
    while (taken != given) {
      if (taken > given) {
        given *= to[out++];
      } else {
        joined += from[in] != 1;
        kept *= part[in];
        taken *= from[in++];
      }
    }
    if (kept == taken) continue;
    if (kept != 1 && (joined > 1 || out > first + 1)) return std::nullopt;
    std::fill(&result[first], result.begin() + out, kept);
  }
  return result;
}

Value regrouped(Network& network, Value part, const Shape& from, const Shape& to) {
  const std::optional<Shape> shape = regrouped(network.shape(part), from, to);
  return shape ? network.reshaped(part, *shape) : kNoValue;
}

}  // namespace

std::optional<Layout> through(const Tensor& view, const Layout& base) {
  switch (view.lens.kind) {
    case Lens::kPermuted:
      return transposed(base, view.lens.axes);
    case Lens::kReshaped:
      return reshaped(base, view.shape);
    case Lens::kSliced:
      return base.view(view.shape, view.lens.axes);
    default:
      Layout repeated = base;
      for (int axis = 0; axis < base.ndims; ++axis) {
        if (base.dims[axis] != view.shape[axis]) repeated.strides[axis] = 0;
        repeated.dims[axis] = repeated.padded_dims[axis] = view.shape[axis];
      }
      return repeated;
  }
}

Trail::Trail(Network& network, Value end, bool is_private)
    : network_(network), values_{end}, is_private_(is_private) {
  while (values_.size() < kLongestTrail) {
    const Tensor& tensor = network.tensors[start()];
    if (tensor.base == kNoValue || tensor.lens.kind > Lens::kReshaped) break;
    if (is_private && tensor.uses != 1) break;
    values_.push_back(tensor.base);
  }
}

Node* Trail::writer() const {
  const Tensor& tensor = network_.tensors[start()];
  if (tensor.writer < 0 || (is_private_ && tensor.uses != 1)) return nullptr;
  return &network_.nodes[tensor.writer];
}

bool Trail::has(Lens::Kind kind) const {
  return std::any_of(values_.begin(), values_.end() - 1,
                     [&](Value view) { return network_.tensors[view].lens.kind == kind; });
}

bool Trail::regroups() const {
  const auto long_axes = [&](Value value) {
    return network_.shape(value) | std::views::filter([](Dim size) { return size != 1; });
  };
  return std::any_of(values_.begin(), values_.end() - 1, [&](Value value) {
    const Tensor& view = network_.tensors[value];
    return view.lens.kind == Lens::kReshaped &&
           !std::ranges::equal(long_axes(value), long_axes(view.base));
  });
}

std::optional<Layout> Trail::forward(Layout layout) const {
  std::optional<Layout> result = layout;
  for (size_t i = values_.size() - 1; i-- > 0 && result;)
    result = through(network_.tensors[values_[i]], *result);
  return result;
}

std::optional<Layout> Trail::backward(Layout layout) const {
  std::optional<Layout> result = layout;
  for (size_t i = 0; i + 1 < values_.size() && result; ++i) {
    const Tensor& view = network_.tensors[values_[i]];
    result = view.lens.kind == Lens::kPermuted ? transposed(*result, inverse(view.lens.axes))
                                               : reshaped(*result, network_.shape(view.base));
  }
  return result;
}

Value Trail::forward(Value part) const {
  for (size_t i = values_.size() - 1; i-- > 0 && part != kNoValue;) {
    const Tensor& view = network_.tensors[values_[i]];
    part = view.lens.kind == Lens::kPermuted
               ? network_.permuted(part, view.lens.axes)
               : regrouped(network_, part, network_.shape(view.base), view.shape);
  }
  return part;
}

Value Trail::backward(Value part) const {
  for (size_t i = 0; i + 1 < values_.size() && part != kNoValue; ++i) {
    const Tensor& view = network_.tensors[values_[i]];
    part = view.lens.kind == Lens::kPermuted
               ? network_.permuted(part, inverse(view.lens.axes))
               : regrouped(network_, part, view.shape, network_.shape(view.base));
  }
  return part;
}

}  // namespace tilednn::graph
