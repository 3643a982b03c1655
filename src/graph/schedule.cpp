// Where tensors are: views of their roots, and copies where no view will do.
#include "graph/schedule.hpp"

#include "core/error.hpp"

namespace tilednn::graph {
namespace {

/// Whether some layouts of its base would not allow a view.
bool joins_axes(const Network& network, const Tensor& view) {
  if (view.base == kNoValue || view.lens.kind != Lens::kReshaped) return false;
  const Layout rows = dense(network.shape(view.base), dnnl_u8);
  SmallVector<int> reversed = rows.order();
  std::ranges::reverse(reversed);
  return !through(view, Layout::ordered(rows.shape(), dnnl_u8, reversed));
}

}  // namespace

std::optional<Layout> if_laid_out_as(const Layout& layout, Layout wanted) {
  wanted.offset = layout.offset;
  if (layout == wanted || layout.reshaped(wanted.shape()) == wanted) return wanted;
  return std::nullopt;
}

Schedule::Schedule(Network& network, Itinerary& itinerary, Slot literals_slot)
    : network_(network),
      itinerary_(itinerary),
      places_(network.tensors.size()),
      root_values_(network.tensors.size(), kNoValue),
      roots_(network.tensors.size()) {
  for (Value value = 0; value < std::ssize(network.tensors); ++value) {
    const Tensor& tensor = network.tensors[value];
    if (tensor.uses == 0) continue;
    if (tensor.literal >= 0)
      places_[value] = {dense(tensor), itinerary.given(literals_slot, tensor.literal)};
    if (!joins_axes(network, tensor)) continue;
    Value& wish = roots_[Trail(network, value).start()].reshaped_as;
    if (wish == kNoValue) wish = value;
  }
  for (const Node& node : network.nodes)
    for (const Operand& read : node.all_reads()) ++roots_[root_of(read.value)].reads_left;
}

void Schedule::set_input(Value value, Slot slot, const Layout& layout) {
  places_[value] = {layout, itinerary_.given(slot)};
}

void Schedule::set_output(Value value, Slot slot, const Layout& layout) {
  outputs_[slot] = {value, layout};
  ++roots_[root_of(value)].reads_left;
  roots_[Trail(network_, value).start()].outputs.push_back(slot);
}

void Schedule::plan(std::span<const Dim> rounds) {
  for (const Node& node : network_.nodes)
    if (node.op.kind == dnnl_concat) offer_parts(node);
  for (size_t index = 0; index < rounds.size(); ++index) {
    Node& node = network_.nodes[index];
    const std::vector<Operand> reads = node.all_reads();
    try {
      plan(node, rounds[index]);
    } catch (const Error& error) {
      fail(error.status, node.origin, ": ", error.what());
    }
    for (const Operand& read : reads) --roots_[root_of(read.value)].reads_left;
  }
  for (auto& [slot, output] : outputs_) {
    if (output.is_written_directly) continue;
    if (output.layout.is_any()) output.layout = output.layout.row_major();
    itinerary_.add_copy(place(output.value), {output.layout, itinerary_.given(slot)}, false);
  }
}

Value Schedule::root_of(Value value) {
  std::vector<Value> views;
  for (; root_values_[value] == kNoValue && network_.tensors[value].base != kNoValue;
       value = network_.tensors[value].base)
    views.push_back(value);
  const Value root = root_values_[value] == kNoValue ? value : root_values_[value];
  for (const Value view : views) root_values_[view] = root;
  return root;
}

Place Schedule::temporary(const Layout& layout, bool is_constant) {
  return {layout, itinerary_.temporary(layout.bytes(), is_constant)};
}

const Place& Schedule::place(Value value) {
  std::vector<Value> views;
  for (Value view = value; places_[view].buffer < 0; view = network_.tensors[view].base)
    views.push_back(view);
  for (; !views.empty(); views.pop_back()) {
    const Tensor& view = network_.tensors[views.back()];
    Place base = places_[view.base];
    if (!through(view, base.layout))
      base = copy_of(base, base.layout.row_major(), is_constant(view.base));
    places_[views.back()] = {through(view, base.layout).value_or(base.layout), base.buffer};
  }
  return places_[value];
}

Place Schedule::place(Value value, const Layout& wanted) {
  Place own = place(value);
  if (const auto layout = if_laid_out_as(own.layout, wanted)) return {*layout, own.buffer};
  if (!own.layout.reshaped(wanted.shape()))
    own = copy_of(own, own.layout.row_major(), is_constant(value));
  own.layout = own.layout.reshaped(wanted.shape()).value_or(own.layout);
  return copy_of(own, wanted, is_constant(value));
}

Place Schedule::copy_of(const Place& source, Layout layout, bool is_constant) {
  layout.offset = 0;
  const Source key{source.buffer, source.layout.offset, source.layout.dims, source.layout.strides};
  for (auto [at, end] = copies_.equal_range(key); at != end; ++at)
    if (const auto& [from, copy] = at->second; from == source.layout && copy.layout == layout)
      return copy;
  const Place copy = temporary(layout, is_constant);
  itinerary_.add_copy(source, copy, is_constant);
  copies_.emplace(key, std::pair(source.layout, copy));
  return copy;
}

}  // namespace tilednn::graph
