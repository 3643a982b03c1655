// Plans run operations; devices make plans.
#pragma once

#include <memory>

#include "core/operation.hpp"

namespace tilednn {

constexpr int kMaxArguments = 16 + 2 * kMaxPostOps;
constexpr size_t kAlignment = 64;

/// The memory of one execution.
struct Buffers {
  /// By slot, each argument's first element: a view's offset is already added.
  void* arguments[kMaxArguments];
  /// The plan's `scratchpad_bytes`, aligned to `kAlignment`.
  std::byte* scratchpad;
  /// The slots from `kMaxArguments` on, which only a concat or a sum can have.
  void* const* overflow;

  template <class T = float>
  T* at(Slot slot) const {
    return static_cast<T*>(arguments[slot]);
  }
};

/// Immutable once made, so any threads may run it at once. It keeps no pointer to its operation.
class Plan {
 public:
  virtual ~Plan() = default;
  virtual void run(const Buffers&) const = 0;

  const char* name = "";
  size_t scratchpad_bytes = 0;
};

/// A plan, or the reason why a planner has none.
struct Planned {
  std::unique_ptr<Plan> plan;
  const char* refusal = nullptr;
};

inline Planned decline(const char* reason) { return {nullptr, reason}; }

/// A pure function of the operation and the device's facts. If it accepts, it settles what the
/// operation left open, which is `any` weights and the `auto` algorithm; if not, it changes
/// nothing.
struct Planner {
  const char* name;
  Planned (*plan)(Operation&);
};

class Device {
 public:
  virtual ~Device() = default;
  /// Best first. None for a kind that is always rewritten into another.
  virtual std::span<const Planner> planners(const Operation&) const = 0;
};

/// The plan of the first planner that accepts. Logs each refusal, and throws `unimplemented` with
/// their reasons if all decline.
std::unique_ptr<Plan> first_plan(const Device&, Operation&);

}  // namespace tilednn
