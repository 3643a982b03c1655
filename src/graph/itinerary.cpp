#include "graph/itinerary.hpp"

#include <map>
#include <set>
#include <sstream>

#include "core/names.hpp"
#include "core/verbose.hpp"
#include "ops/describe.hpp"
#include "ops/operations.hpp"

namespace tilednn::graph {
namespace {

/// Hands out ranges of one block: the smallest gap that fits, else the top.
class Arena {
 public:
  size_t take(size_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) {
      size_ = std::max(size_, top_ += bytes);
      return top_ - bytes;
    }
    const auto [size, start] = *best;
    close(gaps_.find(start));
    if (size > bytes) open(start + bytes, size - bytes);
    return start;
  }

  void give_back(size_t start, size_t bytes) {
    if (const auto next = gaps_.find(start + bytes); next != gaps_.end()) bytes += close(next);
    if (auto before = gaps_.lower_bound(start); before != gaps_.begin()) {
      if (--before; before->first + before->second == start) {
        start = before->first;
        bytes += close(before);
      }
    }
    if (start + bytes == top_) {
      top_ = start;
    } else {
      open(start, bytes);
    }
  }

  size_t size() const { return size_; }

 private:
  using Gaps = std::map<size_t, size_t>;

  void open(size_t start, size_t bytes) {
    gaps_.emplace(start, bytes);
    by_size_.emplace(bytes, start);
  }
  size_t close(Gaps::iterator gap) {
    const size_t bytes = gap->second;
    by_size_.erase({bytes, gap->first});
    gaps_.erase(gap);
    return bytes;
  }

  Gaps gaps_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t top_ = 0, size_ = 0;
};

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
    std::ostringstream time;
    time.imbue(std::locale::classic());
    time << verbose::milliseconds() - start;
    verbose::print(kind_, line_ + time.str(), start);
  }
  void for_each_leaf(const Visitor& visit) const override { plan_->for_each_leaf(visit); }

 private:
  std::unique_ptr<Plan> plan_;
  const char* kind_;
  std::string line_;
};

size_t padded(size_t bytes) { return round_up(std::max<size_t>(bytes, 1), kAlignment); }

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

std::unique_ptr<Plan> Itinerary::plan(Operation& op) const {
  std::unique_ptr<Plan> plan = ops::plan(device_, op);
  if (!verbose::on(verbose::kExecute)) return plan;
  return std::make_unique<Logged>(std::move(plan), op);
}

void Itinerary::add(std::unique_ptr<Plan> plan, std::span<const Place> arguments,
                    bool is_constant) {
  Step& step = (is_constant ? constant_steps_ : steps_).emplace_back(Step{std::move(plan)});
  for (const auto& [layout, buffer] : arguments) {
    step.arguments.emplace_back(buffer, layout.offset * bits_of(layout.type) / 8);
    Storage& storage = buffers_[buffer];
    if (is_constant || !storage.is_constant || storage.slot != kNoSlot) continue;
    storage.slot = constants_slot_;
    storage.offset = constant_bytes_;
    constant_bytes_ += storage.bytes;
  }
}

void Itinerary::add_copy(const Place& from, const Place& to, bool is_constant) {
  Operation copy = ops::reorder(from.layout, to.layout, {});
  add(plan(copy), std::array{from, to}, is_constant);
}

std::unique_ptr<Plan> Itinerary::program(std::vector<Step>& steps) {
  for (size_t index = 0; index < steps.size(); ++index)
    for (const auto& [buffer, offset] : steps[index].arguments) buffers_[buffer].last_step = index;
  Arena arena;
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const auto& [buffer, offset] : steps[index].arguments)
      if (Storage& storage = buffers_[buffer]; storage.offset < 0)
        storage.offset = arena.take(storage.bytes);
    for (const auto& [buffer, offset] : steps[index].arguments) {
      Storage& storage = buffers_[buffer];
      if (storage.slot != kNoSlot || storage.last_step != index) continue;
      arena.give_back(storage.offset, storage.bytes);
      storage.last_step = steps.size();  // The step may name it again.
    }
  }

  auto program = std::make_unique<ops::Program>(device_);
  program->temporary(Layout::strided(std::array{static_cast<Dim>(arena.size())}, dnnl_u8));
  std::vector<ops::View> views;
  for (Step& step : steps) {
    views.clear();
    for (const auto& [buffer, offset] : step.arguments)
      views.push_back({{}, buffers_[buffer].slot, buffers_[buffer].offset + offset});
    program->add(std::move(step.plan), views);
  }
  program->name = "graph";
  return program;
}

Itinerary::Programs Itinerary::finish() {
  return {constant_steps_.empty() ? nullptr : program(constant_steps_), program(steps_),
          constant_bytes_};
}

}  // namespace tilednn::graph
