// A rewrite turns one operation into a few others, over views of its arguments and temporaries.
#pragma once

#include "core/plan.hpp"

namespace tilednn::ops {

/// A layout, and where its first element is: some bytes into an argument or into the scratchpad.
struct View {
  Layout layout;
  Slot slot = kNoSlot;  ///< none for the scratchpad
  ptrdiff_t offset = 0;
  ptrdiff_t advance = 0;  ///< how far it moves between the rounds of `Program::repeat`

  static View of(const Operation& op, int id) { return {op.layout(id), op.slot(id)}; }
  /// The same memory seen another way. A difference in `offset` moves the first element.
  View as(const Layout&) const;
};

/// Runs nested plans in turn. Its scratchpad holds the temporaries, and then what they each use.
class Program final : public Plan {
 public:
  explicit Program(const Device& device) : device_(device) {}

  /// For a dense layout.
  View temporary(const Layout&);

  struct Operand {
    int id;
    View view;
  };
  /// Plans a step: `op`, whose table is replaced by what it `reads` and `writes`. Returns it as its
  /// planner settled it. The program takes the name of its first step.
  Operation add(Operation op, const std::vector<Operand>& reads,
                const std::vector<Operand>& writes);
  /// A step that is planned already, with its arguments by slot.
  void add(std::unique_ptr<Plan>, const std::vector<View>& arguments);
  void add_reorder(const View& from, const View& to);
  void add_zeros(const View&);
  /// Makes a loop of the last `steps` steps, with at least one round.
  void repeat(size_t steps, Dim rounds);

  void run(const Buffers&) const override;
  void for_each_leaf(const Visitor&) const override;

 private:
  struct Place {
    Slot slot;
    ptrdiff_t offset, advance;
  };
  struct Step {
    std::unique_ptr<Plan> plan;
    std::vector<Place> places;
    /// Of the loop that it ends.
    size_t steps = 1;
    Dim rounds = 1;
  };

  const Device& device_;
  std::vector<Step> steps_;
  size_t temporary_bytes_ = 0;
};

}  // namespace tilednn::ops
