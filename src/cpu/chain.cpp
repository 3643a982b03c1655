#include "cpu/chain.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

namespace {

constexpr int kFunctionCycles = 8;

}  // namespace

bool as_clamp(const PostOp& post_op, Real& low, Real& high) {
  if (post_op.kind != dnnl_eltwise) return false;
  switch (post_op.algorithm) {
    case dnnl_eltwise_relu:
    case dnnl_eltwise_relu_use_dst_for_bwd:
      if (post_op.alpha != 0) return false;
      low = 0;
      high = Finish::kInfinity;
      return true;
    case dnnl_eltwise_clip:
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
      low = post_op.alpha;
      high = post_op.beta;
      return true;
    default:
      return false;
  }
}

Chain::Chain(const Operation& op, Done done) : kernels_(kernels().map) {
  destination_ = find(op, op.has(DNNL_ARG_DIFF_SRC) ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
  source_ = find(op, op.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DST);
  add_own_function(op);
  if (!done.bias) add_binary(dnnl_binary_add, find(op, DNNL_ARG_BIAS));
  if (op.has(DNNL_ARG_ATTR_DROPOUT_SEED)) add_dropout(op);
  for (int i = done.post_ops; i < std::ssize(op.attributes.post_ops); ++i) add_post_op(op, i);
  add_binary(dnnl_binary_div, find(op, scales_id(DNNL_ARG_DST)));

  // A plain copy moves bits, which keeps s32 exact.
  const bool copies =
      op.kind == dnnl_reorder && empty() && source_.converter == destination_.converter;
  if (copies && bits_of(op.arguments[source_.slot].layout.type) == 8 * sizeof(Real))
    source_.converter = destination_.converter = nullptr;
}

Chain::Tensor Chain::find(const Operation& op, int id) const {
  const Slot slot = op.slot(id);
  return {slot, slot == kNoSlot ? nullptr : kernels_.converter(op.arguments[slot].layout.type)};
}

void Chain::add_own_function(const Operation& op) {
  if (op.kind == dnnl_binary) {
    add_binary(op.algorithm, find(op, DNNL_ARG_SRC_1), find(op, DNNL_ARG_SRC_2));
    Step& step = steps_.back();
    step.x_scale = op.slot(scales_id(DNNL_ARG_SRC_0));
    step.y_scale = op.slot(scales_id(DNNL_ARG_SRC_1));
    if (op.is_backward()) step.kernel = kernels_.prelu_backward;
  } else if (op.kind == dnnl_eltwise && op.is_backward()) {
    Step step{.parameters = {op.alpha, op.beta}, .y = find(op, DNNL_ARG_DIFF_DST)};
    step.kernel = kernels_.eltwise(op.algorithm, true, step.parameters);
    steps_.push_back(step);
    cycles_ += kFunctionCycles;
  } else if (op.kind == dnnl_eltwise) {
    add_eltwise({dnnl_eltwise, op.algorithm, op.alpha, op.beta});
  } else {
    add_binary(dnnl_binary_mul, find(op, scales_id(DNNL_ARG_SRC)));
    add_binary(dnnl_binary_mul, find(op, scales_id(DNNL_ARG_WEIGHTS)));
  }
}

void Chain::add_binary(dnnl_alg_kind_t algorithm, Tensor y, Tensor z) {
  if (!y) return;
  steps_.push_back({.kernel = kernels_.binary(algorithm), .y = y, .z = z, .can_clamp = !z});
  cycles_ += algorithm == dnnl_binary_div ? 6 : 2;
}

void Chain::add_dropout(const Operation& op) {
  dropout_ = {op.slot(DNNL_ARG_ATTR_DROPOUT_MASK), op.slot(DNNL_ARG_ATTR_DROPOUT_PROBABILITY),
              op.slot(DNNL_ARG_ATTR_DROPOUT_SEED), op.slot(DNNL_ARG_ATTR_DROPOUT_OFFSET),
              op.layout(DNNL_ARG_ATTR_DROPOUT_SEED).type == dnnl_s64};
  steps_.push_back({.kernel = kernels_.binary(dnnl_binary_select), .drops = true});
  cycles_ += 2 * kFunctionCycles;
}

void Chain::add_eltwise(const PostOp& function) {
  if (!empty() && steps_.back().can_clamp) {
    Step& last = steps_.back();
    last.can_clamp = false;
    if (as_clamp(function, last.parameters.low, last.parameters.high)) return;
  }
  Pass::Parameters parameters{function.alpha, function.beta};
  const bool clamps = as_clamp(function, parameters.low, parameters.high);
  const PassKernel kernel =
      kernels_.eltwise(clamps ? dnnl_eltwise_clip : function.algorithm, false, parameters);
  steps_.push_back({kernel, parameters});
  if (!clamps) cycles_ += kFunctionCycles;
}

void Chain::add_post_op(const Operation& op, int index) {
  const PostOp& post_op = op.attributes.post_ops[index];
  const auto tensor = [&](int id) { return find(op, post_op_id(index, id)); };
  switch (post_op.kind) {
    case dnnl_eltwise:
      return add_eltwise(post_op);
    case dnnl_binary:
      return add_binary(post_op.algorithm, tensor(DNNL_ARG_SRC_1), tensor(DNNL_ARG_SRC_2));
    case dnnl_prelu:
      add_binary(dnnl_binary_mul, tensor(DNNL_ARG_WEIGHTS));
      steps_.back().kernel = kernels_.prelu;
      return;
    default:
      // A sum adds the destination, unless it comes with a tensor of its own.
      const Tensor own = tensor(DNNL_ARG_SRC_1);
      if (!own && post_op.alpha == 0) return;
      add_binary(dnnl_binary_add, own ? own : destination_);
      steps_.back().y_weight = post_op.alpha;
  }
}

bool Chain::uses(Slot slot) const {
  return slot == dropout_.mask || std::ranges::any_of(steps_, [&](const Step& step) {
           return step.y.slot == slot || step.z.slot == slot;
         });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
