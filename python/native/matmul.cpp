#include <algorithm>

#include "activation.hpp"
#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {
namespace {

using Attributes = Owned<dnnl_primitive_attr, dnnl_primitive_attr_destroy>;
using PostOps = Owned<dnnl_post_ops, dnnl_post_ops_destroy>;

Attributes attributes_for(std::string_view activation) {
  if (activation.empty()) return nullptr;
  const Activation& function = activation_named(activation);
  const auto post_ops = create<PostOps>(dnnl_post_ops_create);
  check(dnnl_post_ops_append_eltwise(post_ops.get(), function.algorithm, function.alpha, 0.0F));
  auto attributes = create<Attributes>(dnnl_primitive_attr_create);
  check(dnnl_primitive_attr_set_post_ops(attributes.get(), post_ops.get()));
  return attributes;
}

// Adds leading axes of size 1, as broadcasting does.
void raise_to_rank(Array& array, int rank) {
  require(array.rank <= rank, "the bias has more axes than the product");
  const int added = rank - array.rank;
  for (Dims* dims : {&array.shape, &array.strides}) {
    std::shift_right(dims->begin(), dims->end(), added);
    std::fill_n(dims->begin(), added, 1);
  }
  array.rank = rank;
}

}  // namespace

nb::object matmul(nb::handle a, nb::handle b, nb::handle bias, std::string_view activation,
                  nb::handle allocate) {
  const Array left = view_of(a);
  const Array right = view_of(b);
  const int rank = left.rank;
  require(rank >= 2 && right.rank == rank, "the matrices must have the same rank, at least 2");
  require(std::equal(left.shape.begin(), left.shape.begin() + rank - 2, right.shape.begin()),
          "the matrices must have the same batch sizes");
  std::optional<Array> addend = optional_view_of(bias);
  if (addend) raise_to_rank(*addend, rank);

  Dims shape = left.shape;
  shape[rank - 1] = right.shape[rank - 1];
  const Array product = allocate_array(allocate, rank, shape, Order::kRowMajor);
  const Operand src(left), weights(right), added(addend), dst(product);
  execute(create<PrimitiveDesc>(dnnl_matmul_primitive_desc_create, cpu_engine(), src, weights,
                                added, dst, attributes_for(activation).get()),
          {{DNNL_ARG_SRC, src},
           {DNNL_ARG_WEIGHTS, weights},
           {DNNL_ARG_BIAS, added},
           {DNNL_ARG_DST, dst}});
  return product.owner;
}

}  // namespace tilednn::python
