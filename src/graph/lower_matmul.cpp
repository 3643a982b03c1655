// MatMul, with NumPy's rules for vectors and batches.
#include "graph/lowering.hpp"

namespace tilednn::graph {

Results lower_matmul(const Lowering& of) {
  Network& net = of.net;
  const int a_rank = net.rank(of.inputs[0]), b_rank = net.rank(of.inputs[1]);
  require(a_rank > 0 && b_rank > 0, "a factor cannot be a scalar");
  const int rank = std::max({a_rank, b_rank, 2}), rows = rank - 2, columns = rank - 1;
  const auto factor = [&](Value given, Attr transposes, int depth) {
    if (net.rank(given) == 1) return along(net, given, depth, rank);
    const Value raised = net.raised(given, rank);
    return of.integer(transposes) ? net.permuted(raised, moving(rows, columns, rank)) : raised;
  };
  const Value a = factor(of.inputs[0], Attr::transpose_a, columns);
  const Value b = factor(of.inputs[1], Attr::transpose_b, rows);
  Shape left = net.shape(a), right = net.shape(b);
  require(left[columns] == right[rows], Sizes{left}, " cannot be multiplied by ", Sizes{right});
  left[columns] = right[rows] = 1;
  const Shape shape = broadcast_shape(left, right);

  // The result, and so the bias, lacks the axis that a vector was given.
  const auto is_kept = [&](int axis) {
    return !(axis == rows && a_rank == 1) && !(axis == columns && b_rank == 1);
  };
  Shape result;
  for (int axis = 0; axis < rank; ++axis)
    if (is_kept(axis)) result.push_back(shape[axis]);
  Value bias = of.optional_input(2);
  if (bias != kNoValue) {
    Shape given = net.shape(bias), padded = repeated(1, rank);
    for (int axis = rank; axis-- > 0 && !given.empty();) {
      if (!is_kept(axis)) continue;
      padded[axis] = given.back();
      given.pop_back();
    }
    require(elements_of(given) == 1, "the bias is ", Sizes{net.shape(bias)}, ", and the result ",
            Sizes{result});
    bias = net.reshaped(bias, padded);
  }

  const Value dst = net.tensor(shape, of.type);
  net.add([](const Layouts& layouts,
             const Attributes& attributes) { return ops::matmul(factors(layouts), attributes); },
          {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_BIAS, bias}}, {{DNNL_ARG_DST, dst}});
  return {net.reshaped(dst, result)};
}

}  // namespace tilednn::graph
