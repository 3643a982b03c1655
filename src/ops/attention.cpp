#include "ops/attention.hpp"

#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

bool attends(const Layout& query, const Layout& key, const Layout& value, const Layout& dst) {
  const int row = dst.ndims - 2, col = dst.ndims - 1;
  if (row < 0 || query.ndims != dst.ndims || key.ndims != dst.ndims || value.ndims != dst.ndims)
    return false;
  for (int axis = 0; axis < row; ++axis) {
    bool is_reached = false;
    for (const Layout* input : {&query, &key, &value}) {
      if (input->dims[axis] != 1 && input->dims[axis] != dst.dims[axis]) return false;
      is_reached |= input->dims[axis] == dst.dims[axis];
    }
    if (!is_reached) return false;
  }
  return query.dims[row] == dst.dims[row] && query.dims[col] == key.dims[row] &&
         key.dims[col] == value.dims[row] && value.dims[col] == dst.dims[col];
}

void add_scalar(Operation& op, int id, const Layout& given) {
  if (given.ndims == 0) return;
  require(op.flags & dnnl_tilednn_attention_causal, "only causal attention has ", ArgumentName{id});
  Layout& row = add(op, id, given);
  require(row.elements() == 1, ArgumentName{id}, " is ", Sizes{row.shape()},
          ", and must have one element");
  if (row.is_any()) row = row.row_major();
}

}  // namespace

Operation attention(Attended given, Attending how, const Attributes& attributes) {
  Operation op = start(dnnl_tilednn_attention, attributes);
  require(how.softmax == dnnl_softmax_accurate || how.softmax == kSoftmaxInfAsZero,
          name_of(how.softmax), " is not an algorithm of attention");
  op.alpha = how.scale;
  if (how.is_causal) op.flags |= dnnl_tilednn_attention_causal;
  if (how.softmax == kSoftmaxInfAsZero) op.flags |= dnnl_tilednn_attention_inf_as_zero;
  add(op, DNNL_ARG_SRC_0, given.query);
  add(op, DNNL_ARG_SRC_1, given.key);
  add(op, DNNL_ARG_SRC_2, given.value);
  add(op, DNNL_ARG_DST, given.dst);
  require(attends(given.query, given.key, given.value, given.dst), "the query (",
          Sizes{given.query.shape()}, ") times the key (", Sizes{given.key.shape()},
          ") times the value (", Sizes{given.value.shape()}, ") does not give DNNL_ARG_DST (",
          Sizes{given.dst.shape()}, ")");
  if (given.log_sums && given.log_sums->ndims > 0) {
    const Layout& sums = add(op, DNNL_ARG_DST_1, *given.log_sums);
    const Layout column = masked(given.dst, ~(1 << (given.dst.ndims - 1)));
    require(std::ranges::equal(sums.shape(), column.shape()), "DNNL_ARG_DST_1 is ",
            Sizes{sums.shape()}, ", and must be ", Sizes{column.shape()});
  }
  for (Argument& argument : op.arguments)
    if (argument.layout.is_any()) argument.layout = argument.layout.row_major();
  add_scalar(op, DNNL_ARG_SHIFT, given.diagonal);
  add_scalar(op, DNNL_ARG_BIAS, given.fill);
  require(!op.has(DNNL_ARG_SHIFT) || given.diagonal.type == dnnl_s32,
          "the diagonal, DNNL_ARG_SHIFT, must be s32");
  if (!attributes.scales.empty() || !attributes.zero_points.empty() ||
      !attributes.stochastically_rounded.empty() ||
      std::ranges::count(attributes.post_ops, dnnl_sum, &PostOp::kind))
    fail(dnnl_unimplemented, "attention takes no scales, zero points, stochastic rounding or sum");

  // The post-ops' tensors are checked against the scores, and laid out like them.
  const Layout dst = op.layout(DNNL_ARG_DST);
  op.layout(DNNL_ARG_DST) = scores_of(op);
  add_attribute_tensors(op);
  op.layout(DNNL_ARG_DST) = dst;
  return op;
}

Layout scores_of(const Operation& op) {
  const Layout& dst = op.layout(DNNL_ARG_DST);
  Dims dims = dst.dims;
  dims[dst.ndims - 1] = op.layout(DNNL_ARG_SRC_1).dims[dst.ndims - 1];
  return Layout::strided(std::span(dims).first(dst.ndims), needs_doubles(op) ? dnnl_f64 : dnnl_f32);
}

}  // namespace tilednn::ops
