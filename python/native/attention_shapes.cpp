// The shapes of PyTorch's scaled_dot_product_attention, as views of one rank.
#include <algorithm>
#include <cmath>

#include "operations.hpp"
#include "result.hpp"

namespace tilednn::python {

nb::object attention(nb::handle queries, nb::handle keys, nb::handle values, nb::handle attn_mask,
                     bool is_causal, nb::handle scale, bool enable_gqa, nb::handle out) {
  const Array query = view_of(queries, "query"), key = view_of(keys, "key");
  const Array value = view_of(values, "value");
  std::optional<Array> mask = optional_view_of(attn_mask, "attn_mask");
  require_floating(query);
  for (const Array* input : {&query, &key, &value}) {
    require(input->rank >= 2, *input, " must be (..., length, features)");
    require_type(input->type == query.type, query, " is ", query.type, " and ", *input, " is ",
                 input->type, ": convert one of them");
  }
  if (mask && mask->type != dnnl_boolean) require_parameter_type(mask, query.type);

  Array q = query, k = key, v = value;
  const int rank = std::max({q.rank, k.rank, v.rank});
  const int head = rank - 3, row = rank - 2, column = rank - 1;
  for (Array* input : {&q, &k, &v}) raise_to_rank(*input, rank);
  require(q.shape[column] == k.shape[column], query, " and ", key, " differ in their last size");
  require(k.shape[row] == v.shape[row], key, " and ", value, " differ in length");

  // Each head of keys and values then serves a group of the query's.
  const dnnl_dim_t groups = enable_gqa && head >= 0 ? std::max(k.shape[head], v.shape[head]) : 1;
  const bool is_grouped = groups > 1 && groups != q.shape[head];
  require(!is_grouped || q.shape[head] % groups == 0, "the heads of ", key, " and ", value,
          " do not divide those of ", query);
  Dims shape = q.shape;
  for (int axis = 0; axis < row; ++axis) {
    dnnl_dim_t size = is_grouped && axis == head ? groups : shape[axis];
    require(broadcast(size, k.shape[axis]) && broadcast(size, v.shape[axis]), "the batch axes of ",
            query, ", ", key, " and ", value, " do not broadcast",
            axis == head && !enable_gqa ? ". For fewer heads of keys, pass enable_gqa=True" : "");
    if (!is_grouped || axis != head) shape[axis] = size;
  }
  shape[column] = k.shape[row];
  if (mask) require_broadcasts(*mask, Shape(shape).first(rank), "the scores'");
  shape[column] = v.shape[column];
  const double factor = scale.is_none() ? 1 / std::sqrt(std::max<double>(q.shape[column], 1))
                                        : number_from<double>(scale, "scale");

  const Result result(out, dense(query.type, Shape(shape).first(rank)), {query, key, value, mask});
  Array dst = result.array();
  if (mask) raise_to_rank(*mask, rank);
  for (Array* array : {&q, &k, &v, &dst, mask ? &*mask : nullptr}) {
    if (array && is_grouped) split_axis(*array, head, array->shape[head] == 1 ? 1 : groups);
  }
  attend(q, k, v, mask, is_causal, factor, dst);
  return result.finish();
}

}  // namespace tilednn::python
