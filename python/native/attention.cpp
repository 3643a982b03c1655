// Scaled dot-product attention.
#include <oneapi/dnnl/dnnl_tilednn.h>

#include <limits>

#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {
namespace {

Array scalar(void* value, dnnl_data_type_t type, int rank) {
  Array array{.data = value, .type = type};
  raise_to_rank(array, rank);
  return array;
}

}  // namespace

void attend(const Array& query, const Array& key, const Array& value,
            const std::optional<Array>& mask, bool is_causal, double scale, const Array& dst,
            const std::optional<Array>& log_sums) {
  // The primitive's own scale is a float, so doubles get theirs as a first post-op.
  const bool is_wide = query.type == dnnl_f64, selects = mask && mask->type == dnnl_boolean;
  const int masking = DNNL_ARG_ATTR_MULTIPLE_POST_OP(is_wide ? 1 : 0);
  float hidden = -std::numeric_limits<float>::infinity();
  Array transposed = key;
  swap_axes(transposed, key.rank - 2, key.rank - 1);
  const Operand queries(query), keys(transposed), values(value), result(dst), sums(log_sums);
  const Operand factor(is_wide ? std::optional(scalar(&scale, dnnl_f64, dst.rank)) : std::nullopt);
  const Operand other(selects ? scalar(&hidden, dnnl_f32, dst.rank) : mask);
  const Operand condition(selects ? mask : std::nullopt);

  const auto describe = [&] {
    const auto steps = create<Owned<dnnl_post_ops, dnnl_post_ops_destroy>>(dnnl_post_ops_create);
    if (factor) check(dnnl_post_ops_append_binary(steps.get(), dnnl_binary_mul, factor));
    if (other) {
      check(dnnl_post_ops_append_binary_v2(
          steps.get(), selects ? dnnl_binary_select : dnnl_binary_add, other, condition));
    }
    const auto attributes = create<Attributes>(dnnl_primitive_attr_create);
    check(dnnl_primitive_attr_set_post_ops(attributes.get(), steps.get()));
    const unsigned flags =
        dnnl_tilednn_attention_inf_as_zero | (is_causal ? dnnl_tilednn_attention_causal : 0);
    return describe_with(attributes, dnnl_tilednn_attention_primitive_desc_create, queries, keys,
                         values, result, sums, is_wide ? 1 : float(scale), flags, nullptr, nullptr);
  };
  run({{DNNL_ARG_SRC_0, queries},
       {DNNL_ARG_SRC_1, keys},
       {DNNL_ARG_SRC_2, values},
       {DNNL_ARG_DST, result},
       {DNNL_ARG_DST_1, sums},
       {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, factor},
       {masking | DNNL_ARG_SRC_1, other},
       {masking | DNNL_ARG_SRC_2, condition}},
      Key(&attend, is_causal, scale), std::cref(describe));
}

void attend_by_heads(std::array<nb::handle, 6> tensors, bool is_causal, double scale) {
  Array query = view_of(tensors[0]), key = view_of(tensors[1]), value = view_of(tensors[2]);
  std::optional<Array> mask = optional_view_of(tensors[3]);
  Array dst = view_of(tensors[4]), log_sums = view_of(tensors[5]);
  require(key.rank == 4 && key.elements() > 0, "the key must have 4 axes, and elements");
  const auto group = [groups = key.shape[1]](Array& array) {
    require(array.rank == 4 && (array.shape[1] == 1 || array.shape[1] % groups == 0),
            "the heads do not come in groups");
    split_axis(array, 1, array.shape[1] == 1 ? 1 : groups);
  };
  insert_axis(log_sums, log_sums.rank);
  for (Array* array : {&query, &key, &value, &dst, &log_sums}) group(*array);
  if (mask) {
    raise_to_rank(*mask, 4);
    group(*mask);
  }
  attend(query, key, value, mask, is_causal, scale, dst, log_sums);
}

}  // namespace tilednn::python
