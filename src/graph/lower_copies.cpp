// The kinds that show, move or convert elements.
#include "graph/lowering.hpp"

namespace tilednn::graph {
namespace {

/// Gives scales or zero points the source's axes, and says in `how` along which they vary.
Value lined_up(const Lowering& of, Value values, Quantization& how) {
  Network& net = of.net;
  const Shape shape = net.shape(of.inputs[0]), given = net.shape(values);
  const int rank = shape.size();
  const Dim count = elements_of(given);
  how.type = net.type(values);
  if (count == 1) return along(net, values, 0, rank);
  if (!of.is(Attr::qtype, "per_group")) {
    require(of.is(Attr::qtype, "per_channel") && rank > 0,
            "`per_tensor` takes one scale and one zero point, not ", count);
    const int axis = axis_in(rank, of.integer(Attr::axis, 1));
    require(count == shape[axis], "there are ", count, " scales or zero points for the ",
            shape[axis], " channels along axis ", axis);
    how.mask = 1 << axis;
    return along(net, values, axis, rank);
  }
  const Shape group = of.list(Attr::group_shape);
  bool fits = group.size() == rank && given.size() == rank;
  for (int axis = 0; fits && axis < rank; ++axis) {
    fits = group[axis] > 0 && shape[axis] % group[axis] == 0 &&
           (given[axis] == 1 || given[axis] == shape[axis] / group[axis]);
    if (given[axis] != 1) how.mask |= 1 << axis;
    if (group[axis] != 1 || axis >= rank - 2 || !how.groups.empty())
      how.groups.push_back(group[axis]);
  }
  require(fits, "the scales or zero points are ", Sizes{given}, ", which is not ", Sizes{shape},
          " in groups of ", Sizes{group});
  return values;
}

Value literal_zero_points(const Lowering& of) {
  const std::span<const Dim> given = of.integers(Attr::zps);
  if (std::ranges::count(given, 0) == std::ssize(given)) return kNoValue;
  const std::vector<int32_t> points(given.begin(), given.end());
  require(std::ranges::equal(points, given), "`zps` must fit in s32");
  return literal(of.net, {std::ssize(points)}, points);
}

/// `quantized` is the argument that the scales and zero points are of.
Results converted(const Lowering& of, int quantized) {
  const std::span<const float> given = of.reals(Attr::scales);
  const bool is_static = of.inputs.size() == 1;
  const Value scales =
      is_static ? literal(of.net, {std::ssize(given)}, std::vector(given.begin(), given.end()))
                : of.inputs[1];
  const Value points = is_static ? literal_zero_points(of) : of.optional_input(2);
  Attributes attributes{.scales{{quantized}}};
  std::vector<Operand> factors{{scales_id(quantized), lined_up(of, scales, attributes.scales[0])}};
  if (points != kNoValue) {
    attributes.zero_points = {{quantized}};
    factors.push_back({zero_points_id(quantized), lined_up(of, points, attributes.zero_points[0])});
  }
  return {of.net.converted(of.inputs[0], of.type, attributes, factors)};
}

}  // namespace

Results lower_identity(const Lowering& of) { return {of.inputs[0]}; }

Results lower_reshape(const Lowering& of) {
  const Shape from = of.net.shape(of.inputs[0]), given = of.list(Attr::shape);
  Shape to = given;
  if (of.integer(Attr::special_zero))
    for (int axis = 0; axis < to.size(); ++axis)
      if (to[axis] == 0) to[axis] = axis < from.size() ? from[axis] : -2;
  if (Dim* open = std::ranges::find(to, -1); open != to.end()) {
    *open = 1;
    const Dim others = elements_of(to);
    *open = others > 0 ? elements_of(from) / others : -1;
  }
  require(std::ranges::all_of(to, [](Dim size) { return size >= 0; }) &&
              elements_of(to) == elements_of(from),
          Sizes{from}, " cannot take the `shape` ", Sizes{given});
  return {of.net.reshaped(of.inputs[0], to)};
}

Results lower_transpose(const Lowering& of) {
  const int rank = of.net.rank(of.inputs[0]);
  Shape order = of.list(Attr::order);
  if (order.empty())
    for (int axis = rank; axis-- > 0;) order.push_back(axis);
  int named = 0;
  for (Dim& axis : order) named |= 1 << (axis = axis_in(rank, axis));
  require(order.size() == rank && named == (1 << rank) - 1, "`order` must name each of the ", rank,
          " axes once");
  return {of.net.permuted(of.inputs[0], order)};
}

Results lower_slice(const Lowering& of) {
  return {of.net.sliced(of.inputs[0], of.list(Attr::pads_begin), of.list(Attr::shape))};
}

Results lower_broadcast(const Lowering& of) {
  const Shape shape = of.list(Attr::shape);
  require(shape.empty() || std::ranges::min(shape) >= 0, "`shape` is ", Sizes{shape});
  return {of.net.broadcast(of.inputs[0], shape)};
}

Results lower_concat(const Lowering& of) {
  Network& net = of.net;
  Shape joined = net.shape(of.inputs[0]);
  require(!joined.empty(), "scalars have no axis to join along");
  const int axis = axis_in(joined.size(), of.integer(Attr::axis));
  joined[axis] = 0;
  std::vector<Operand> sources;
  for (const Value input : of.inputs) {
    require(net.rank(input) == joined.size(), "the inputs have different numbers of axes");
    require(!__builtin_add_overflow(joined[axis], net.shape(input)[axis], &joined[axis]),
            "the inputs' sizes overflow 64 bits");
    sources.push_back({DNNL_ARG_MULTIPLE_SRC + static_cast<int>(sources.size()), input});
  }
  const Value dst = net.tensor(joined, of.type);
  net.add(
      [axis, count = std::ssize(sources)](const Layouts& layouts, const Attributes& attributes) {
        std::vector<const Layout*> parts(count);
        for (int i = 0; i < count; ++i) parts[i] = &layouts(DNNL_ARG_MULTIPLE_SRC + i);
        return ops::concat(parts, layouts(DNNL_ARG_DST), axis, attributes);
      },
      sources, {{DNNL_ARG_DST, dst}});
  return {dst};
}

Results lower_indices(const Lowering& of) {
  const Shape shape = of.net.shape(of.inputs[0]);
  require(!shape.empty(), "a scalar has no axis to count along");
  return {of.net.indices(shape, axis_in(shape.size(), of.integer(Attr::axis)))};
}

Results lower_quantize(const Lowering& of) { return converted(of, DNNL_ARG_DST); }
Results lower_dequantize(const Lowering& of) { return converted(of, DNNL_ARG_SRC); }

}  // namespace tilednn::graph
