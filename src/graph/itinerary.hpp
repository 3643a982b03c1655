// Planned steps on buffers that have no addresses yet, and the programs that they become.
#pragma once

#include "ops/program.hpp"

namespace tilednn::graph {

using Buffer = int;

/// Where a tensor is. Its layout's offset counts from the start of the buffer.
struct Place {
  Layout layout;
  Buffer buffer = -1;
};

class Itinerary {
 public:
  /// Constant steps run once, before the others; they keep their results in `constants_slot`.
  Itinerary(const Device& device, Slot constants_slot)
      : device_(device), constants_slot_(constants_slot) {}

  /// Memory of the caller's.
  Buffer given(Slot, ptrdiff_t offset = 0);
  Buffer temporary(size_t bytes, bool is_constant);
  /// Whether it is a temporary of this size that steps of this kind write.
  bool is_temporary(Buffer, size_t bytes, bool is_constant) const;
  /// `kNoSlot` for a temporary.
  Slot slot(Buffer buffer) const { return buffers_[buffer].slot; }

  /// The bytes of a buffer that a step's first round touches, and how far each round moves them.
  struct Use {
    Buffer buffer;
    ptrdiff_t offset, extent, advance;

    /// Whether each round keeps to its own `advance` bytes, or all rounds read the same.
    bool is_regular() const { return advance == 0 || offset + extent <= advance; }
  };
  struct Step {
    std::unique_ptr<Plan> plan;
    Dim rounds;
    std::vector<Use> uses;
  };
  /// Plans `op`, in `rounds` if its images lie one after another, and settles what it left open.
  /// The step then gets its arguments by slot.
  Step plan(Operation& op, Dim rounds = 1) const;
  void add(Step, std::span<const Place> arguments, bool is_constant);
  void add_copy(const Place& from, const Place& to, bool is_constant);

  struct Programs {
    std::unique_ptr<Plan> prepare, run;
    size_t constant_bytes;
  };
  /// Temporaries share memory where their lives do not overlap.
  Programs finish();

 private:
  struct Storage {
    Slot slot;
    ptrdiff_t offset;  ///< -1 until it has one
    size_t bytes;
    bool is_constant;
    Range life;                    ///< in steps
    bool holds_one_round = false;  ///< as it may if it lives inside a loop
  };

  /// Gives temporaries their offsets. Returns the bytes that they need.
  size_t allocate(std::span<const Step>, std::span<const Range> loops);
  std::unique_ptr<Plan> program(std::vector<Step>&);

  const Device& device_;
  Slot constants_slot_;
  size_t constant_bytes_ = 0;
  std::vector<Storage> buffers_;
  std::vector<Step> constant_steps_, steps_;
};

}  // namespace tilednn::graph
