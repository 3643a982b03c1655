// Gives each tensor of a fused network a layout and a buffer, and each node a plan.
#pragma once

#include <map>

#include "graph/itinerary.hpp"
#include "graph/lenses.hpp"

namespace tilednn::graph {

class Schedule {
 public:
  /// The network is sorted.
  Schedule(Network&, Itinerary&, Slot literals_slot);

  void set_input(Value, Slot, const Layout&);
  /// A layout that is `any` is left to the value's writer.
  void set_output(Value, Slot, const Layout&);

  /// Each node takes its batch in so many `rounds`, if its layouts allow.
  void plan(std::span<const Dim> rounds);

  /// Of an output, after `plan`.
  Layout layout(Slot slot) const { return outputs_.at(slot).layout; }
  /// Inputs, and the outputs that may have their memory.
  std::vector<std::pair<Slot, Slot>> in_place;

 private:
  struct Output {
    Value value;
    Layout layout;
    bool is_written_directly = false;
  };
  /// A source of a concat, and where it goes in the result.
  struct Part {
    Value source, whole;
    Dims origin;
  };
  /// What is known of a tensor that is not a view.
  struct Root {
    int reads_left = 0;
    Value reshaped_as = kNoValue;  ///< a view that its layout should allow
    std::vector<Slot> outputs;     ///< that it may be written straight into
    std::optional<Part> part;      ///< likewise
  };
  /// Enough of a place to tell it from nearly every other.
  struct Source {
    Buffer buffer;
    Dim offset;
    Dims dims, strides;
    auto operator<=>(const Source&) const = default;
  };
  class Step;

  void plan(Node&, Dim rounds);
  Value root_of(Value);
  bool is_constant(Value value) const { return network_.tensors[value].is_constant; }
  Place temporary(const Layout&, bool is_constant);
  /// Copies its base first if no strides describe a view.
  const Place& place(Value);
  /// The value, in this layout, which has as many elements. It is copied once for all its readers.
  Place place(Value, const Layout&);
  Place copy_of(const Place&, Layout, bool is_constant);

  void offer_parts(const Node& concat);
  /// The first source to be planned gives the whole its order, which is that of `natural`.
  std::optional<Place> claim_part(Value, const Layout& natural,
                                  const std::function<bool(const Layout&)>& can_write);
  void copy_missing_parts(const Node& concat);

  Network& network_;
  Itinerary& itinerary_;
  std::vector<Place> places_;
  std::vector<Value> root_values_;
  std::vector<Root> roots_;
  std::map<Slot, Output> outputs_;
  /// What was copied from there, and the copy.
  std::multimap<Source, std::pair<Layout, Place>> copies_;
};

/// The elements of `layout` under the sizes of `wanted`, if they lie as that says, but for its
/// offset.
std::optional<Layout> if_laid_out_as(const Layout& layout, Layout wanted);

}  // namespace tilednn::graph
