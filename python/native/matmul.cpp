#include <algorithm>

#include "operations.hpp"
#include "product.hpp"
#include "result.hpp"

namespace tilednn::python {
namespace {

// Packed weights have their input's rank, so one copy serves all inputs that fold into rows.
void fold_batch(Array& input, Array& dst) {
  Array rows = input;
  if (merge_axes(rows, 0, rows.rank - 1) && merge_axes(dst, 0, dst.rank - 1)) input = rows;
}

}  // namespace

void check_linear(const Array& weight, nb::handle bias, nb::handle scale, nb::handle activation) {
  const Product product = Product::of_layer(weight, bias, scale, activation);
  require(weight.rank == 2, weight, " must be (out_features, in_features)");
  require_one_each(product.scale, weight.shape[0], weight);
  if (!product.bias || product.bias->rank == 0) return;
  const dnnl_dim_t columns = product.bias->sizes().back();
  require(columns == 1 || columns == weight.shape[0], *product.bias, " does not broadcast to the ",
          weight.shape[0], " outputs of ", weight);
}

nb::object matmul(nb::handle left, nb::handle right, nb::handle addend, nb::handle factors,
                  nb::handle activation, bool allow_bf16, bool is_linear, nb::handle out) {
  Product product(view_of(left, "input"), view_of(right, is_linear ? "weight" : "other"), addend,
                  factors, activation, allow_bf16);
  const Array &input = product.input, &other = product.weight;
  require(input.rank > 0 && other.rank > 0, input, " and ", other, " must each have an axis");

  // As in NumPy, a vector is a matrix whose added axis the result then lacks.
  Array a = input, b = other;
  if (is_linear) swap_axes(b, 0, 1);
  if (other.rank == 1) insert_axis(b, 1);
  const int rank = std::max({a.rank, b.rank, 2});
  raise_to_rank(a, rank);
  raise_to_rank(b, rank);
  require(a.shape[rank - 1] == b.shape[rank - 2], input, " has rows of ", a.shape[rank - 1],
          " values, and ", other, " takes rows of ", b.shape[rank - 2]);
  Dims shape = a.shape;
  for (int axis = 0; axis < rank - 2; ++axis) {
    require(broadcast(shape[axis], b.shape[axis]), "the batch axes of ", input, " and ", other,
            " do not broadcast");
  }
  int result_rank = rank - (input.rank == 1 ? 2 : 1);
  if (other.rank > 1) shape[result_rank++] = b.shape[rank - 1];
  const Shape sizes = Shape(shape).first(result_rank);
  std::optional<Array>& bias = product.bias;
  if (bias) require_broadcasts(*bias, sizes, "the result's");
  require_one_each(product.scale, b.shape[rank - 1], other);

  const Result result(out, dense(product.type, sizes), {input, other, bias, product.scale});
  const auto as_matrices = [&](Array array) {
    raise_to_rank(array, result_rank);
    if (other.rank == 1) insert_axis(array, array.rank);
    if (input.rank == 1) insert_axis(array, array.rank - 1);
    return array;
  };
  Array c = as_matrices(result.array());
  const bool is_bias_per_column = !bias || bias->rank <= 1;
  if (bias) bias = as_matrices(*bias);
  if (b.packings && is_bias_per_column) {
    fold_batch(a, c);
    merge_axes(b, 0, rank - a.rank + 1);
    if (bias) merge_axes(*bias, 0, rank - a.rank + 1);
  }

  const int column_mask = 1 << (a.rank - 1);
  const Operand src(std::move(a)), weights(std::move(b)), dst(std::move(c));
  const Operand scales(std::move(product.scale)), added(std::move(bias));
  run({{DNNL_ARG_SRC, src},
       {DNNL_ARG_WEIGHTS, weights},
       {kScalesArgument, scales},
       {DNNL_ARG_BIAS, added},
       {DNNL_ARG_DST, dst}},
      product.fusion(scales, column_mask), dnnl_matmul_primitive_desc_create, src, weights, added,
      dst);
  return result.finish();
}

}  // namespace tilednn::python
