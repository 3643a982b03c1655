#include "cpu/chain.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

namespace {

constexpr int kFunctionCycles = 8;

}  // namespace

Chain::Chain(const Operation& op, ops::StepsDone done) : kernels_(kernels().map) {
  destination_ = find(op, ops::destination_of(op));
  source_ = find(op, ops::source_of(op));
  ops::for_each_step(op, done, [&](const ops::Step& step) { add(op, step); });

  // A plain copy moves bits, which keeps s32 exact.
  const bool copies =
      op.kind == dnnl_reorder && empty() && source_.converter == destination_.converter;
  const int copied_bytes = copies ? bits_of(op.arguments[source_.slot].layout.type) / 8 : 0;
  if (copied_bytes == sizeof(Real)) {
    source_.converter = destination_.converter = nullptr;
  } else {
    copied_bytes_ = copied_bytes;
  }
  if (kernels_.takes_bf16 && !empty()) bf16_ = kernels_.converter(dnnl_bf16);
}

Chain::Tensor Chain::find(const Operation& op, Slot slot) const {
  return {slot, slot == kNoSlot ? nullptr : kernels_.converter(op.arguments[slot].layout.type)};
}

void Chain::add(const Operation& op, const ops::Step& given) {
  if (given.kind == ops::Step::kEltwise) return add_eltwise(given);
  if (given.kind == ops::Step::kDropout) return add_dropout(op);
  Step& step = steps_.emplace_back(Step{.parameters = {Real(given.alpha), Real(given.beta)},
                                        .y = find(op, given.y),
                                        .z = find(op, given.z),
                                        .x_scale = given.x_scale,
                                        .y_scale = given.y_scale,
                                        .y_weight = Real(given.y_weight)});
  if (given.y_type) step.y.converter = kernels_.converter(given.y_type);
  if (given.kind == ops::Step::kEltwiseGradient) {
    step.kernel = kernels_.eltwise(given.algorithm, true, step.parameters);
    cycles_ += kFunctionCycles;
    return;
  }
  step.kernel = given.kind == ops::Step::kPrelu           ? kernels_.prelu
                : given.kind == ops::Step::kPreluGradient ? kernels_.prelu_backward
                                                          : kernels_.binary(given.algorithm);
  step.can_clamp = !step.z;
  cycles_ += given.algorithm == dnnl_binary_div ? 6 : 2;
}

void Chain::add_dropout(const Operation& op) {
  dropout_ = {op.slot(DNNL_ARG_ATTR_DROPOUT_MASK), op.slot(DNNL_ARG_ATTR_DROPOUT_PROBABILITY),
              op.slot(DNNL_ARG_ATTR_DROPOUT_SEED), op.slot(DNNL_ARG_ATTR_DROPOUT_OFFSET),
              op.layout(DNNL_ARG_ATTR_DROPOUT_SEED).type == dnnl_s64};
  steps_.push_back({.kernel = kernels_.binary(dnnl_binary_select), .drops = true});
  cycles_ += 2 * kFunctionCycles;
}

void Chain::add_eltwise(const ops::Step& function) {
  if (!empty() && steps_.back().can_clamp) {
    Step& last = steps_.back();
    last.can_clamp = false;
    if (as_clamp(function, last.parameters.low, last.parameters.high)) return;
  }
  Pass::Parameters parameters{Real(function.alpha), Real(function.beta)};
  const bool clamps = as_clamp(function, parameters.low, parameters.high);
  const PassKernel kernel =
      kernels_.eltwise(clamps ? dnnl_eltwise_clip : function.algorithm, false, parameters);
  steps_.push_back({kernel, parameters});
  if (!clamps) cycles_ += kFunctionCycles;
}

bool Chain::uses(Slot slot) const {
  return slot == dropout_.mask || std::ranges::any_of(steps_, [&](const Step& step) {
           return step.y.slot == slot || step.z.slot == slot;
         });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
