#include "ops/program.hpp"

#include "ops/operations.hpp"

namespace tilednn::ops {
namespace {

std::byte* start_of(const Buffers& buffers, Slot slot) {
  if (slot == kNoSlot) return buffers.scratchpad;
  if (slot < kMaxArguments) return buffers.at<std::byte>(slot);
  return static_cast<std::byte*>(buffers.overflow[slot - kMaxArguments]);
}

}  // namespace

View View::as(const Layout& other) const {
  return {other, slot, offset + (other.offset - layout.offset) * bits_of(other.type) / 8};
}

View Program::temporary(const Layout& layout) {
  const View view{layout, kNoSlot, static_cast<ptrdiff_t>(temporary_bytes_)};
  const size_t bytes = round_up(layout.bytes(), kAlignment);
  temporary_bytes_ += bytes;
  scratchpad_bytes += bytes;
  return view;
}

Operation Program::add(Operation op, const std::vector<Operand>& reads,
                       const std::vector<Operand>& writes) {
  std::vector<View> views;
  op.arguments.clear();
  op.arguments.reserve(reads.size() + writes.size());
  for (const std::vector<Operand>* operands : {&reads, &writes}) {
    for (const auto& [id, view] : *operands) {
      op.arguments.push_back({id, operands == &writes, view.layout});
      views.push_back(view);
    }
  }
  add(plan(device_, op), views);
  return op;
}

void Program::add(std::unique_ptr<Plan> plan, const std::vector<View>& arguments) {
  if (steps_.empty()) name = plan->name;
  scratchpad_bytes = std::max(scratchpad_bytes, temporary_bytes_ + plan->scratchpad_bytes);
  Step& step = steps_.emplace_back(Step{std::move(plan)});
  for (const View& view : arguments) step.places.push_back({view.slot, view.offset, view.advance});
}

void Program::repeat(size_t steps, Dim rounds) {
  steps_.back().steps = steps;
  steps_.back().rounds = rounds;
}

void Program::add_reorder(const View& from, const View& to) {
  add({dnnl_reorder}, {{DNNL_ARG_SRC, from}}, {{DNNL_ARG_DST, to}});
}

void Program::add_zeros(const View& view) {
  // Nothing is less than itself, not even NaN.
  add({.kind = dnnl_binary, .algorithm = dnnl_binary_lt},
      {{DNNL_ARG_SRC_0, view}, {DNNL_ARG_SRC_1, view}}, {{DNNL_ARG_DST, view}});
}

void Program::run(const Buffers& outer) const {
  Buffers inner;
  inner.scratchpad = outer.scratchpad + temporary_bytes_;
  inner.submission = outer.submission;
  std::vector<void*> overflow;
  const auto run_step = [&](const Step& step, Dim round) {
    overflow.clear();
    void** argument = inner.arguments;
    for (const auto& [slot, offset, advance] : step.places) {
      void* address = start_of(outer, slot) + offset + round * advance;
      if (argument < std::end(inner.arguments)) {
        *argument++ = address;
      } else {
        overflow.push_back(address);
      }
    }
    inner.overflow = overflow.data();
    step.plan->run(inner);
  };
  for (const Step& last : steps_) {
    run_step(last, 0);
    for (Dim round = 1; round < last.rounds; ++round)
      for (const Step& step : std::span(&last + 1 - last.steps, last.steps)) run_step(step, round);
  }
}

void Program::for_each_leaf(const Visitor& visit) const {
  for (const Step& step : steps_) step.plan->for_each_leaf(visit);
}

}  // namespace tilednn::ops
