// Stochastic rounding: a result is computed unrounded, moved at random to one of the two nearest
// values of its type, and then stored, which is exact.
#include <utility>

#include "ops/adapter.hpp"
#include "ops/rewrites.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

bool is_rounded(const Operation& op, const Argument& argument) {
  return argument.written && bits_of(argument.layout.type) < 32 &&
         std::ranges::count(op.attributes.stochastically_rounded, argument.id);
}

}  // namespace

bool rounds_stochastically(const Operation& op) {
  return std::ranges::any_of(op.arguments,
                             [&](const Argument& argument) { return is_rounded(op, argument); });
}

void rewrite_stochastic(Program& program, Operation& op) {
  if (op.has(scales_id(DNNL_ARG_DST)) && op.arguments[op.slot(scales_id(DNNL_ARG_DST))].written)
    fail(dnnl_unimplemented, "a destination with dynamic scales cannot be rounded stochastically");
  if (!op.has(DNNL_ARG_ATTR_ROUNDING_SEED))
    add(op, DNNL_ARG_ATTR_ROUNDING_SEED, Layout::vector(1, dnnl_s32));

  Operation step = op;
  step.attributes.stochastically_rounded.clear();
  std::vector<Program::Operand> reads, writes, rounded;
  for (Argument& argument : op.arguments) {
    if (argument.id == DNNL_ARG_ATTR_ROUNDING_SEED) continue;
    Layout& layout = argument.layout;
    if (!is_rounded(op, argument)) {
      (argument.written ? writes : reads).push_back({argument.id, View::of(op, argument.id)});
      continue;
    }
    if (layout.is_any()) layout = with_type(Layout::strided(layout.shape(), dnnl_f32), layout.type);
    const View values =
        program.temporary(Layout::ordered(layout.shape(), real_type_of(op), layout.order()));
    for (PostOp& post_op : step.attributes.post_ops) {
      if (post_op.kind != dnnl_sum) continue;
      View old = View::of(op, argument.id);
      if (post_op.type) old.layout.type = std::exchange(post_op.type, dnnl_data_type_undef);
      program.add_reorder(old, values);
    }
    writes.push_back(rounded.emplace_back(Program::Operand{argument.id, values}));
  }
  const Operation settled = program.add(step, reads, writes);
  op.algorithm = settled.algorithm;
  for (Argument& argument : op.arguments)
    if (argument.layout.is_any()) argument.layout = settled.layout(argument.id);

  for (const auto& [id, values] : rounded) {
    const Dim count = values.layout.elements();
    const dnnl_data_type_t type = op.layout(id).type;
    const auto [smallest, largest] = magnitudes_of(type);
    program.add({.kind = dnnl_eltwise,
                 .algorithm = dnnl_eltwise_round,
                 .alpha = facts_of(type).epsilon,
                 .beta = smallest,
                 .p = largest + is_integer(type)},
                {{DNNL_ARG_ATTR_ROUNDING_SEED, View::of(op, DNNL_ARG_ATTR_ROUNDING_SEED)}},
                {{DNNL_ARG_DST, values.as(Layout::vector(count, values.layout.type))}});
    program.add_reorder(values, View::of(op, id));
  }
}

}  // namespace tilednn::ops
