#include "graph/lowering.hpp"

namespace tilednn::graph {

Shape Settings::list(Attr name) const {
  const std::span<const Dim> values = integers(name);
  require(values.size() <= kMaxAxes, "`", name_of(name), "` has ", values.size(),
          " values, and a tensor has at most ", kMaxAxes, " axes");
  return {values.data(), values.data() + values.size()};
}

std::optional<Shape> Settings::declared_shape() const {
  const LogicalTensor& output = op.outputs[0];
  if (output.ndims < 0) return std::nullopt;
  const Shape shape(output.dims, output.dims + output.ndims);
  if (std::ranges::any_of(shape, [](Dim size) { return size < 0; })) return std::nullopt;
  return shape;
}

Value Lowering::channels_first(Value data) const {
  const int rank = net.rank(data);
  require(rank >= 2, "data needs a batch and channels, and is ", Sizes{net.shape(data)});
  return is(Attr::data_format, "NCX") ? data : net.permuted(data, moving(rank - 1, 1, rank));
}

Value Lowering::in_data_format(Value data) const {
  const int rank = net.rank(data);
  return is(Attr::data_format, "NCX") ? data : net.permuted(data, moving(1, rank - 1, rank));
}

std::optional<Shape> Lowering::stated_shape(Attr name) const {
  const Shape given = list(name);
  // All zeros is a way to leave it out.
  if (std::ranges::count(given, 0) == given.size()) return declared_shape();
  require(std::ranges::min(given) >= 0, "`", name_of(name), "` is ", Sizes{given});
  return given;
}

int axis_in(int rank, Dim axis) {
  const int axes = std::max(rank, 1);
  require(-axes <= axis && axis < axes, "a tensor of ", rank, " axes has no axis ", axis);
  return static_cast<int>(axis < 0 ? axis + axes : axis);
}

Shape repeated(Dim size, int rank) {
  Shape shape;
  while (shape.size() < rank) shape.push_back(size);
  return shape;
}

Shape moving(int from, int to, int rank) {
  Shape order;
  for (int i = 0; i < rank; ++i) {
    const int among_others = i - (i > to);
    order.push_back(i == to ? from : among_others + (among_others >= from));
  }
  return order;
}

Shape reordered(const Shape& shape, const Shape& order) {
  Shape result;
  for (const Dim axis : order) result.push_back(shape[static_cast<int>(axis)]);
  return result;
}

Value along(Network& net, Value values, int axis, int rank) {
  Shape shape = repeated(1, std::max(rank, 1));
  shape[axis] = elements_of(net.shape(values));
  return net.reshaped(values, shape);
}

Value as_type(Network& net, Value value, dnnl_data_type_t type) {
  if (net.type(value) == type) return value;
  // Mixed precision casts a tensor anew for each of its readers.
  const auto [cast, is_new] = net.casts.try_emplace({value, type});
  if (is_new) cast->second = net.converted(value, type);
  return cast->second;
}

}  // namespace tilednn::graph
