#include "cpu/chain.hpp"

#include "cpu/kernels/pass.hpp"
#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

namespace {

constexpr int kFunctionCycles = 8;

Opcode opcode_of(const ops::Step& step) {
  if (step.kind == ops::Step::kPrelu) return Opcode::kPrelu;
  if (step.kind == ops::Step::kPreluGradient) return Opcode::kPreluGradient;
  constexpr std::pair<dnnl_alg_kind_t, Opcode> kOthers[]{
      {dnnl_binary_mul, Opcode::kMultiply}, {dnnl_binary_div, Opcode::kDivide},
      {dnnl_binary_max, Opcode::kMaximum},  {dnnl_binary_min, Opcode::kMinimum},
      {dnnl_binary_ge, Opcode::kAtLeast},   {dnnl_binary_gt, Opcode::kAbove},
      {dnnl_binary_le, Opcode::kAtMost},    {dnnl_binary_lt, Opcode::kBelow},
      {dnnl_binary_eq, Opcode::kEqual},     {dnnl_binary_ne, Opcode::kUnequal},
      {dnnl_binary_select, Opcode::kSelect}};
  for (const auto& [algorithm, opcode] : kOthers)
    if (algorithm == step.algorithm) return opcode;
  return Opcode::kAdd;
}

}  // namespace

Traffic::Traffic(double bytes, int threads, bool reads_results)
    : prefetches(bytes > 2. * threads * (1 << 20)),
      streams(outgrows_caches(bytes, threads) && !reads_results) {}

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
}

Chain::Tensor Chain::find(const Operation& op, Slot slot) const {
  return {slot, slot == kNoSlot ? nullptr : kernels_.converter(op.arguments[slot].layout.type)};
}

void Chain::add(const Operation& op, const ops::Step& given) {
  if (given.kind == ops::Step::kEltwise) return add_eltwise(given);
  if (given.kind == ops::Step::kDropout) return add_dropout(op);
  if (given.kind == ops::Step::kEltwiseGradient) {
    Step& step = steps_.emplace_back(
        Step{.alpha = Real(given.alpha), .beta = Real(given.beta), .y = find(op, given.y)});
    step.function = kernels_.eltwise(given.algorithm, true, step.alpha, step.beta);
    cycles_ += kFunctionCycles;
    return;
  }
  Step& step = steps_.emplace_back(
      Step{.opcode = opcode_of(given),
           .alpha = Real(given.algorithm == dnnl_binary_sub ? -given.y_weight : given.y_weight),
           .y = find(op, given.y),
           .z = find(op, given.z),
           .x_scale = given.x_scale,
           .y_scale = given.y_scale});
  if (given.y_type) step.y.converter = kernels_.converter(given.y_type);
  cycles_ += step.opcode == Opcode::kDivide ? 6 : 2;
}

void Chain::add_dropout(const Operation& op) {
  dropout_ = {op.slot(DNNL_ARG_ATTR_DROPOUT_MASK), op.slot(DNNL_ARG_ATTR_DROPOUT_PROBABILITY),
              op.slot(DNNL_ARG_ATTR_DROPOUT_SEED), op.slot(DNNL_ARG_ATTR_DROPOUT_OFFSET),
              op.layout(DNNL_ARG_ATTR_DROPOUT_SEED).type == dnnl_s64};
  steps_.push_back({.opcode = Opcode::kSelect, .alpha = 1, .drops = true});
  cycles_ += 2 * kFunctionCycles;
}

void Chain::add_eltwise(const ops::Step& function) {
  Step& step = steps_.emplace_back(Step{Opcode::kClamp, Real(function.alpha), Real(function.beta)});
  if (as_clamp(function, step.alpha, step.beta)) return;
  step.function = kernels_.eltwise(function.algorithm, false, step.alpha, step.beta);
  step.opcode = function.algorithm == dnnl_eltwise_linear ? Opcode::kLinear : Opcode::kLeak;
  cycles_ += step.function ? kFunctionCycles : 2;
}

bool Chain::uses(Slot slot) const {
  return slot == dropout_.mask || std::ranges::any_of(steps_, [&](const Step& step) {
           return step.y.slot == slot || step.z.slot == slot;
         });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
