#include "ops/steps.hpp"

#include "ops/quantization.hpp"

namespace tilednn::ops {
namespace {

Step own_function(const Operation& op) {
  if (op.kind == dnnl_eltwise) {
    return {op.is_backward() ? Step::kEltwiseGradient : Step::kEltwise,
            op.algorithm,
            op.slot(DNNL_ARG_DIFF_DST),
            kNoSlot,
            op.alpha,
            op.beta};
  }
  return {.kind = op.is_backward() ? Step::kPreluGradient : Step::kBinary,
          .algorithm = op.algorithm,
          .y = op.slot(DNNL_ARG_SRC_1),
          .z = op.slot(DNNL_ARG_SRC_2),
          .x_scale = op.slot(scales_id(DNNL_ARG_SRC_0)),
          .y_scale = op.slot(scales_id(DNNL_ARG_SRC_1))};
}

Step step_of_post_op(const Operation& op, int index) {
  const PostOp& post_op = op.attributes.post_ops[index];
  const auto tensor = [&](int id) { return op.slot(post_op_id(index, id)); };
  switch (post_op.kind) {
    case dnnl_eltwise:
      return {Step::kEltwise, post_op.algorithm, kNoSlot, kNoSlot, post_op.alpha, post_op.beta};
    case dnnl_binary:
      return {Step::kBinary, post_op.algorithm, tensor(DNNL_ARG_SRC_1), tensor(DNNL_ARG_SRC_2)};
    case dnnl_prelu:
      return {.kind = Step::kPrelu, .y = tensor(DNNL_ARG_WEIGHTS)};
    default:
      // A sum adds the destination, unless it comes with a tensor of its own.
      const Slot own = tensor(DNNL_ARG_SRC_1);
      return {.kind = Step::kBinary,
              .algorithm = dnnl_binary_add,
              .y = own == kNoSlot ? destination_of(op) : own,
              .y_weight = post_op.alpha,
              .y_type = post_op.type};
  }
}

}  // namespace

void for_each_step(const Operation& op, StepsDone done,
                   const std::function<void(const Step&)>& visit) {
  const auto combine = [&](dnnl_alg_kind_t algorithm, int id) {
    if (const Slot y = op.slot(id); y != kNoSlot) visit({Step::kBinary, algorithm, y});
  };
  const auto quantize = [&](dnnl_alg_kind_t algorithm, int id) {
    if (is_in_epilogue(op, id)) combine(algorithm, id);
  };
  if (op.is(dnnl_eltwise, dnnl_binary)) {
    visit(own_function(op));
  } else {
    quantize(dnnl_binary_sub, zero_points_id(DNNL_ARG_SRC));
    quantize(dnnl_binary_mul, scales_id(DNNL_ARG_SRC));
    quantize(dnnl_binary_mul, scales_id(DNNL_ARG_WEIGHTS));
  }
  if (!done.bias) combine(dnnl_binary_add, DNNL_ARG_BIAS);
  if (op.has(DNNL_ARG_ATTR_DROPOUT_SEED)) visit({Step::kDropout});
  for (int i = done.post_ops; i < std::ssize(op.attributes.post_ops); ++i) {
    const Step step = step_of_post_op(op, i);
    // What the destination held, NaN included, does not matter to a sum of scale 0.
    if (step.y_weight != 0 || step.y != destination_of(op)) visit(step);
    if (const double shift = step.y_weight * op.attributes.post_ops[i].zero_point; shift != 0)
      visit({Step::kEltwise, dnnl_eltwise_linear, kNoSlot, kNoSlot, 1, -shift});
  }
  quantize(dnnl_binary_div, scales_id(DNNL_ARG_DST));
  quantize(dnnl_binary_add, zero_points_id(DNNL_ARG_DST));
}

}  // namespace tilednn::ops
