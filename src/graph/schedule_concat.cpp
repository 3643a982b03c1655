// A concat's sources are written straight into their parts of its result, where they can be.
#include "graph/schedule.hpp"

namespace tilednn::graph {
namespace {

/// Visits each source with the index at which it starts.
void for_each_part(const Network& network, const Node& concat, const auto& visit) {
  Dims origin{};
  for (const Operand& source : concat.reads) {
    visit(source.value, origin);
    origin[concat.op.axis] += network.shape(source.value)[concat.op.axis];
  }
}

Place part_of(const Place& whole, const Shape& shape, const Dims& origin) {
  return {whole.layout.view(shape, origin), whole.buffer};
}

}  // namespace

void Schedule::offer_parts(const Node& concat) {
  const Value whole = concat.operand(DNNL_ARG_DST);
  const dnnl_data_type_t type = network_.type(whole);
  // Others have a claim on the layout of a result that is reshaped or is the caller's.
  if (is_constant(whole) || bits_of(type) < 8 || roots_[whole].reshaped_as != kNoValue ||
      !roots_[whole].outputs.empty())
    return;
  for_each_part(network_, concat, [&](Value source, const Dims& origin) {
    Root& root = roots_[Trail(network_, source).start()];
    if (!root.part && !is_constant(source) && network_.type(source) == type)
      root.part = {source, whole, origin};
  });
}

std::optional<Place> Schedule::claim_part(Value value, const Layout& natural,
                                          const std::function<bool(const Layout&)>& can_write) {
  const std::optional<Part>& part = roots_[value].part;
  if (!part) return std::nullopt;
  const Trail trail(network_, part->source);
  const std::optional<Layout> seen = trail.forward(natural);
  if (!seen) return std::nullopt;
  Place whole = places_[part->whole];
  if (whole.buffer < 0)
    whole.layout = Layout::ordered(network_.shape(part->whole), natural.type, seen->order());
  const std::optional<Layout> layout =
      trail.backward(part_of(whole, network_.shape(part->source), part->origin).layout);
  if (!layout || !can_write(*layout)) return std::nullopt;
  if (whole.buffer < 0) {
    whole = places_[part->whole] = temporary(whole.layout, false);
    ++roots_[part->whole].reads_left;  // Its parts have readers too, so nothing may overwrite it.
  }
  return Place{*layout, whole.buffer};
}

void Schedule::copy_missing_parts(const Node& concat) {
  const Place whole = places_[concat.operand(DNNL_ARG_DST)];
  for_each_part(network_, concat, [&](Value source, const Dims& origin) {
    const Place part = part_of(whole, network_.shape(source), origin), own = place(source);
    if (own.buffer != part.buffer || own.layout != part.layout)
      itinerary_.add_copy(own, part, false);
  });
}

}  // namespace tilednn::graph
