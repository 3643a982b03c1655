#include "ops/adapter.hpp"

#include "ops/program.hpp"

namespace tilednn {
namespace {

using ops::View;

std::unique_ptr<Plan> plan_conversion(const Device& device, const Layout& from, const Layout& to) {
  if (from.is_sparse()) return plan_conversion(device, from.buffer(0), to.buffer(0));
  Operation reorder{.kind = dnnl_reorder,
                    .arguments = {{DNNL_ARG_SRC, false, from}, {DNNL_ARG_DST, true, to}}};
  return device.plan(reorder);
}

bool needs_conversion(const Argument& argument) {
  return !argument.layout.is_plain() && !argument.layout.is_any() && !argument.layout.is_sparse();
}

const PostOp* find_sum(const Operation& op) {
  const auto sum = std::ranges::find(op.attributes.post_ops, dnnl_sum, &PostOp::kind);
  return sum == op.attributes.post_ops.end() ? nullptr : &*sum;
}

/// The destination as the operation's sum post-op reads it.
View as_summand(const Operation& op, View destination) {
  if (const dnnl_data_type_t type = find_sum(op)->type) destination.layout.type = type;
  return destination;
}

/// Runs `plan`, which is of `inner`, on temporaries in the place of the arguments that differ.
std::unique_ptr<Plan> with_conversions(const Device& device, const Operation& outer,
                                       const Operation& inner, std::unique_ptr<Plan> plan) {
  auto program = std::make_unique<ops::Program>(device);
  const auto convert = [&](const View& from, const View& to) {
    if (to.layout.is_sparse() ? to.layout.sparsity.stored > 0 : to.layout.elements() > 0)
      program->add(plan_conversion(device, from.layout, to.layout), {from, to});
  };
  std::vector<View> views;
  views.reserve(outer.arguments.size());
  for (Slot slot = 0; slot < std::ssize(outer.arguments); ++slot) {
    const auto& [id, written, layout, was_any] = outer.arguments[slot];
    const Layout& wanted = inner.arguments[slot].layout;
    const View given{layout, slot};
    const View& used = views.emplace_back(layout == wanted ? given : program->temporary(wanted));
    if (used.slot == slot) continue;
    if (!written) convert(given, used);
    if (written && id == DNNL_ARG_DST && find_sum(outer))
      convert(as_summand(outer, given), as_summand(inner, used));
  }
  const char* name = plan->name;
  program->add(std::move(plan), views);
  program->name = name;
  for (Slot slot = 0; slot < std::ssize(views); ++slot)
    if (outer.arguments[slot].written && views[slot].slot != slot)
      convert(views[slot], {outer.arguments[slot].layout, slot});
  return program;
}

}  // namespace

Layout with_type(Layout layout, dnnl_data_type_t type) {
  if (layout.type == type) return layout;
  layout = layout.without_winograd();
  layout.type = type;
  const auto starts_inside_byte = [](Dim stride) { return stride > 1 && stride % 2 != 0; };
  if (bits_of(type) >= 8 || std::ranges::none_of(layout.strides, starts_inside_byte)) return layout;
  const SmallVector<int> order = layout.order();
  return layout.blocked(order, order.back(), 2);
}

std::unique_ptr<Plan> adapt(const Device& device, Operation& operation,
                            const WantedLayout& wanted) {
  Operation inner = operation;
  for (Argument& argument : inner.arguments) argument.layout = wanted(argument);
  const auto changes_type = [&](int id) {
    return inner.has(id) && inner.layout(id).type != operation.layout(id).type;
  };
  if (changes_type(DNNL_ARG_DST))
    for (PostOp& post_op : inner.attributes.post_ops) post_op.type = dnnl_data_type_undef;
  // Weights that are converted at each call should not be transformed ahead as well.
  if (changes_type(DNNL_ARG_WEIGHTS) && inner.propagation == dnnl_forward_inference)
    inner.propagation = dnnl_forward_training;
  std::unique_ptr<Plan> plan = device.plan(inner);

  operation.algorithm = inner.algorithm;
  bool converts = false;
  for (Slot slot = 0; slot < std::ssize(inner.arguments); ++slot) {
    Layout& given = operation.arguments[slot].layout;
    if (given.is_any()) given = with_type(inner.arguments[slot].layout, given.type);
    converts |= given != inner.arguments[slot].layout;
  }
  if (!converts) return plan;
  return with_conversions(device, operation, inner, std::move(plan));
}

Planned plan_on_plain_layouts(const Device& device, Operation& op) {
  if (std::ranges::none_of(op.arguments, needs_conversion)) return decline("layouts are plain");
  // Data first: the weights may be blocked just as the inner plan likes them.
  const auto is_blocked_data = [](const Argument& argument) {
    return argument.id != DNNL_ARG_WEIGHTS && needs_conversion(argument);
  };
  const bool data_only = std::ranges::any_of(op.arguments, is_blocked_data);
  return {adapt(device, op, [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    if (!(data_only ? is_blocked_data(argument) : needs_conversion(argument))) return layout;
    const bool has_pixels = op.window.axes > 0 && argument.id != DNNL_ARG_WEIGHTS;
    return has_pixels ? layout.channels_last() : layout.row_major();
  })};
}

}  // namespace tilednn
