#include "graph/itinerary.hpp"

#include <map>
#include <set>
#include <sstream>

#include "core/names.hpp"
#include "core/text.hpp"
#include "core/verbose.hpp"
#include "graph/arena.hpp"
#include "ops/describe.hpp"
#include "ops/operations.hpp"
#include "ops/repetition.hpp"

namespace tilednn::graph {
namespace {

/// Gives a step the log line that it would have as a primitive. A GPU's steps are only queued.
class Logged final : public Plan {
 public:
  Logged(std::unique_ptr<Plan> plan, const Operation& op)
      : plan_(std::move(plan)),
        kind_(name_of(op.kind)),
        line_(std::string("primitive,exec,cpu,") + kind_ + ',' + plan_->name + ',' +
              ops::describe(op, op) + ',') {
    name = plan_->name;
    scratchpad_bytes = plan_->scratchpad_bytes;
  }

  void run(const Buffers& buffers) const override {
    const double start = verbose::milliseconds();
    plan_->run(buffers);
    if (buffers.submission || !verbose::on(verbose::kExecute)) return;
    verbose::print(kind_, text(line_, verbose::milliseconds() - start), start);
  }
  void for_each_leaf(const Visitor& visit) const override { plan_->for_each_leaf(visit); }

 private:
  std::unique_ptr<Plan> plan_;
  const char* kind_;
  std::string line_;
};

size_t padded(size_t bytes) { return round_up(std::max<size_t>(bytes, 1), kAlignment); }

/// Steps share a loop while they cut each buffer alike, so that no round needs another's results.
std::vector<Range> loops_of(std::span<const Itinerary::Step> steps) {
  constexpr ptrdiff_t kUnlike = -1;
  std::vector<Range> loops;
  std::map<Buffer, ptrdiff_t> advances;
  const auto fits = [&](const Itinerary::Use& use) {
    const auto [known, is_new] = advances.emplace(use.buffer, use.advance);
    if (known->second != use.advance || !use.is_regular()) known->second = kUnlike;
    return is_new || known->second != kUnlike;
  };
  for (Dim index = 0; const auto& [plan, rounds, uses] : steps) {
    if (rounds == 1 || index == 0 || rounds != steps[index - 1].rounds ||
        !std::ranges::all_of(uses, fits)) {
      loops.push_back({index, index});
      advances.clear();
      std::ranges::for_each(uses, fits);
    }
    loops.back().end = ++index;
  }
  return loops;
}

}  // namespace

Buffer Itinerary::given(Slot slot, ptrdiff_t offset) {
  buffers_.push_back({slot, offset});
  return buffers_.size() - 1;
}

Buffer Itinerary::temporary(size_t bytes, bool is_constant) {
  buffers_.push_back({kNoSlot, -1, padded(bytes), is_constant});
  return buffers_.size() - 1;
}

bool Itinerary::is_temporary(Buffer buffer, size_t bytes, bool is_constant) const {
  const Storage& storage = buffers_[buffer];
  return storage.slot == kNoSlot && storage.bytes == padded(bytes) &&
         storage.is_constant == is_constant;
}

Itinerary::Step Itinerary::plan(Operation& whole, Dim rounds) const {
  if (ops::independent_images(whole) % rounds != 0) rounds = 1;
  auto [op, advances] = ops::Round(whole, rounds);
  Step step{ops::plan(device_, op), rounds};
  if (verbose::on(verbose::kExecute))
    step.plan = std::make_unique<Logged>(std::move(step.plan), op);
  for (Slot slot = 0; slot < std::ssize(op.arguments); ++slot) {
    Layout layout = op.arguments[slot].layout;
    if (whole.arguments[slot].layout.is_any()) whole.arguments[slot].layout = layout;
    layout.offset = 0;
    step.uses.push_back(
        {.extent = static_cast<ptrdiff_t>(layout.reach()), .advance = advances[slot]});
  }
  return step;
}

void Itinerary::add(Step step, std::span<const Place> arguments, bool is_constant) {
  for (auto use = step.uses.begin(); const auto& [layout, buffer] : arguments) {
    use->buffer = buffer;
    use++->offset = layout.offset * bits_of(layout.type) / 8;
    Storage& storage = buffers_[buffer];
    if (is_constant || !storage.is_constant || storage.slot != kNoSlot) continue;
    storage.slot = constants_slot_;
    storage.offset = constant_bytes_;
    constant_bytes_ += storage.bytes;
  }
  (is_constant ? constant_steps_ : steps_).push_back(std::move(step));
}

void Itinerary::add_copy(const Place& from, const Place& to, bool is_constant) {
  Operation copy = ops::reorder(from.layout, to.layout, {});
  add(plan(copy), std::array{from, to}, is_constant);
}

size_t Itinerary::allocate(std::span<const Step> steps, std::span<const Range> loops) {
  const auto for_each_temporary = [&](const auto& visit) {
    for (const Range loop : loops)
      for (Dim index = loop.begin; index < loop.end; ++index)
        for (const Use& use : steps[index].uses)
          if (Storage& storage = buffers_[use.buffer]; storage.slot == kNoSlot)
            visit(storage, use, index, loop);
  };
  const auto extend = [](Range& life, Range over) {
    life =
        life.empty() ? over : Range{std::min(life.begin, over.begin), std::max(life.end, over.end)};
  };
  for_each_temporary([&](Storage& storage, const Use&, Dim index, Range) {
    extend(storage.life, {index, index + 1});
  });
  for_each_temporary([&](Storage& storage, const Use& use, Dim, Range loop) {
    storage.holds_one_round =
        use.advance > 0 && use.is_regular() && (storage.life & loop).size() == storage.life.size();
    if (storage.holds_one_round) {
      storage.bytes = padded(use.advance);
    } else {
      extend(storage.life, loop);
    }
  });

  // At each step, those that have ended come before those that begin.
  std::map<std::pair<Dim, bool>, std::set<Buffer>> events;
  for_each_temporary([&](Storage& storage, const Use& use, Dim, Range) {
    events[{storage.life.begin, true}].insert(use.buffer);
    events[{storage.life.end, false}].insert(use.buffer);
  });
  Arena arena;
  for (const auto& [when, buffers] : events) {
    for (const Buffer buffer : buffers) {
      if (Storage& storage = buffers_[buffer]; when.second) {
        storage.offset = arena.take(storage.bytes);
      } else {
        arena.give_back(storage.offset, storage.bytes);
      }
    }
  }
  return arena.size();
}

std::unique_ptr<Plan> Itinerary::program(std::vector<Step>& steps) {
  const std::vector<Range> loops = loops_of(steps);
  auto program = std::make_unique<ops::Program>(device_);
  program->temporary(
      Layout::strided(std::array{static_cast<Dim>(allocate(steps, loops))}, dnnl_u8));
  std::vector<ops::View> views;
  for (const Range loop : loops) {
    for (Step& step : std::span(steps).subspan(loop.begin, loop.size())) {
      views.clear();
      for (const Use& use : step.uses) {
        const Storage& storage = buffers_[use.buffer];
        views.push_back({{},
                         storage.slot,
                         storage.offset + use.offset,
                         storage.holds_one_round ? 0 : use.advance});
      }
      program->add(std::move(step.plan), views);
    }
    program->repeat(loop.size(), steps[loop.begin].rounds);
  }
  program->name = "graph";
  return program;
}

Itinerary::Programs Itinerary::finish() {
  return {constant_steps_.empty() ? nullptr : program(constant_steps_), program(steps_),
          constant_bytes_};
}

}  // namespace tilednn::graph
