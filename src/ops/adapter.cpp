#include "ops/adapter.hpp"

namespace tilednn {
namespace {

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
Layout as_summand(const Operation& op, Layout destination) {
  if (const dnnl_data_type_t type = find_sum(op)->type) destination.type = type;
  return destination;
}

/// The scratchpad holds the converted arguments, and then what the nested plans use in turn.
class Adapter final : public Plan {
 public:
  Adapter(const Device& device, const Operation& outer, const Operation& inner,
          std::unique_ptr<Plan> plan)
      : plan_(std::move(plan)), slots_(outer.arguments.size()) {
    size_t nested_bytes = plan_->scratchpad_bytes;
    const auto convert = [&](const Layout& from, const Layout& to) {
      std::unique_ptr<Plan> reorder = plan_conversion(device, from, to);
      nested_bytes = std::max(nested_bytes, reorder->scratchpad_bytes);
      return reorder;
    };
    for (Slot slot = 0; slot < slots_; ++slot) {
      const Argument& given = outer.arguments[slot];
      const Layout& wanted = inner.arguments[slot].layout;
      if (given.layout == wanted) continue;
      Conversion& conversion = conversions_.emplace_back(Conversion{slot, nested_offset_});
      nested_offset_ +=
          round_up((wanted.is_sparse() ? wanted.buffer(0) : wanted).bytes(), kAlignment);
      if (wanted.is_sparse() ? wanted.sparsity.stored == 0 : wanted.elements() == 0) continue;
      if (!given.written) conversion.before = convert(given.layout, wanted);
      if (given.written && given.id == DNNL_ARG_DST && find_sum(outer))
        conversion.before = convert(as_summand(outer, given.layout), as_summand(inner, wanted));
      if (given.written) conversion.after = convert(wanted, given.layout);
    }
    name = plan_->name;
    scratchpad_bytes = nested_offset_ + nested_bytes;
  }

  void run(const Buffers& outer) const override {
    Buffers inner, pair;
    std::copy_n(outer.arguments, slots_, inner.arguments);
    inner.scratchpad = pair.scratchpad = outer.scratchpad + nested_offset_;
    inner.submission = pair.submission = outer.submission;
    const auto convert = [&](const Plan* reorder, const Buffers& from, const Buffers& to,
                             Slot slot) {
      if (!reorder) return;
      pair.arguments[0] = from.arguments[slot];
      pair.arguments[1] = to.arguments[slot];
      reorder->run(pair);
    };
    for (const Conversion& conversion : conversions_) {
      inner.arguments[conversion.slot] = outer.scratchpad + conversion.offset;
      convert(conversion.before.get(), outer, inner, conversion.slot);
    }
    plan_->run(inner);
    for (const Conversion& conversion : conversions_)
      convert(conversion.after.get(), inner, outer, conversion.slot);
  }

  void for_each_leaf(const Visitor& visit) const override {
    plan_->for_each_leaf(visit);
    for (const Conversion& conversion : conversions_)
      for (const Plan* reorder : {conversion.before.get(), conversion.after.get()})
        if (reorder) reorder->for_each_leaf(visit);
  }

 private:
  struct Conversion {
    Slot slot;
    size_t offset;
    std::unique_ptr<Plan> before, after;
  };

  std::unique_ptr<Plan> plan_;
  int slots_;
  std::vector<Conversion> conversions_;
  size_t nested_offset_ = 0;
};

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
  return std::make_unique<Adapter>(device, operation, inner, std::move(plan));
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
