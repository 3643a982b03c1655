// One node on its way to a plan: the layouts that it is given, and where its results go.
#include "core/error.hpp"
#include "core/names.hpp"
#include "graph/fusion.hpp"
#include "graph/schedule.hpp"

namespace tilednn::graph {
namespace {

constexpr int kAddend = post_op_id(0, DNNL_ARG_SRC_1);

/// The axis along which elements are nearest; -1 if there is only one element.
int innermost(const Layout& layout) {
  int found = -1;
  for (const int axis : layout.order())
    if (layout.dims[axis] > 1) found = axis;
  return found;
}

bool repeats(const Layout& layout) {
  for (int axis = 0; axis < layout.ndims; ++axis)
    if (layout.strides[axis] == 0 && layout.dims[axis] > 1) return true;
  return false;
}

bool is_among(const Node& node, std::initializer_list<dnnl_primitive_kind_t> kinds) {
  return std::ranges::count(kinds, node.op.kind) > 0;
}

}  // namespace

class Schedule::Step {
 public:
  Step(Schedule& schedule, Node& node)
      : schedule_(schedule),
        network_(schedule.network_),
        node_(node),
        is_constant_(schedule.is_constant(node.writes[0].value)) {
    for (const auto [id, value] : node.all_reads())
      entries_[id] = {value, schedule.place(value).layout};
    for (const auto [id, value] : node.writes)
      entries_[id] = {value,
                      Layout::any(dense(network_.tensors[value]).shape(), network_.type(value))};
  }

  void add(Dim rounds) {
    choose_layouts();
    Itinerary& itinerary = schedule_.itinerary_;
    for (const auto [id, value] : node_.writes) schedule_.places_[value] = result_place(id);
    place_addend();
    Operation op = described();
    Itinerary::Step step = itinerary.plan(op, rounds);

    std::vector<Place> arguments;
    std::vector<std::pair<Place, Place>> copies_after;
    for (const auto& [id, written, layout, was_any] : op.arguments) {
      const Value value = entries_[id].value;
      require(written || value != kNoValue, ArgumentName{id}, " is missing");
      if (!written) {
        arguments.push_back(schedule_.place(value, layout));
      } else if (value == kNoValue) {
        arguments.push_back(schedule_.temporary(layout, is_constant_));
      } else if (const Place& own = schedule_.places_[value]; if_laid_out_as(own.layout, layout)) {
        arguments.push_back(own);
      } else {
        // The operation has its own idea of this tensor, as it does of statistics.
        arguments.push_back(schedule_.temporary(layout, is_constant_));
        const Layout seen = layout.reshaped(own.layout.shape()).value_or(layout);
        copies_after.emplace_back(Place{seen, arguments.back().buffer}, own);
      }
    }
    itinerary.add(std::move(step), arguments, is_constant_);
    for (const auto& [from, to] : copies_after) itinerary.add_copy(from, to, is_constant_);
  }

 private:
  struct Entry {
    Value value = kNoValue;
    Layout layout;          ///< as the operation is told it
    Slot output = kNoSlot;  ///< that it is written straight into
    Buffer whole = -1;      ///< or the result of a concat that it is
  };

  Operation described() {
    return node_.described([&](int id) -> const Layout& { return entries_[id].layout; });
  }

  /// Dropout draws by address, so only row-major results give a gradient its forward pass's mask.
  bool draws() const { return node_.op.attributes.dropout != nullptr; }

  void choose_layouts() {
    const Operation natural = described();
    const bool follows_source = !draws() && !repeats(entries_[DNNL_ARG_SRC].layout);
    for (const auto [id, value] : node_.writes) {
      Entry& entry = entries_[id];
      const bool is_settled = follows_source && natural.has(id) && natural.layout(id).is_plain() &&
                              std::ranges::equal(natural.layout(id).shape(), entry.layout.shape());
      entry.layout = is_settled ? Layout::ordered(entry.layout.shape(), entry.layout.type,
                                                  natural.layout(id).order())
                                : entry.layout.row_major();
      // Convolutions are fastest on channels-last data, unless that would cost a copy on both
      // sides.
      if (is_forward_product(node_) && node_.op.kind != dnnl_matmul &&
          !claims_output(entry, false)) {
        entry.layout = entry.layout.channels_last();
        Layout& src = entries_[DNNL_ARG_SRC].layout;
        if (src.dims[1] > 1 && src.strides[1] != 1) src = src.channels_last();
      }
      if (entry.output == kNoSlot && !claims_output(entry, true) && !claims_part(entry))
        allow_reshape(entry);
    }
    if (is_forward_product(node_) && !is_constant_) {
      Entry& weights = entries_[DNNL_ARG_WEIGHTS];
      // A plan may ask for row-major weights, and 4-bit rows must be whole bytes.
      const bool has_whole_rows =
          bits_of(weights.layout.type) >= 8 || weights.layout.shape().back() % 2 == 0;
      if (schedule_.is_constant(weights.value) && has_whole_rows)
        weights.layout = Layout::any(weights.layout.shape(), weights.layout.type);
    }
  }

  /// A pass over memory can transpose as it goes, where other kernels would lose more than a copy.
  bool can_write(const Entry& entry, const Layout& other) const {
    if (draws()) return other == entry.layout;
    return is_among(node_, {dnnl_eltwise, dnnl_binary, dnnl_reorder, dnnl_concat}) ||
           innermost(other) == innermost(entry.layout);
  }

  bool claims_output(Entry& entry, bool even_if_open) {
    if (is_constant_) return false;
    for (const Slot slot : schedule_.roots_[entry.value].outputs) {
      Output& output = schedule_.outputs_[slot];
      if (output.layout.is_any() && !even_if_open) continue;
      const Trail trail(network_, output.value);
      const Layout wanted = !output.layout.is_any()
                                ? output.layout
                                : trail.forward(entry.layout).value_or(output.layout.row_major());
      const std::optional<Layout> layout = trail.backward(wanted);
      if (!layout || !can_write(entry, *layout)) continue;
      output = {output.value, wanted, true};
      entry = {entry.value, *layout, slot};
      return true;
    }
    return false;
  }

  bool claims_part(Entry& entry) {
    const std::optional<Place> part = schedule_.claim_part(
        entry.value, entry.layout, [&](const Layout& layout) { return can_write(entry, layout); });
    if (part) entry = {entry.value, part->layout, kNoSlot, part->buffer};
    return part.has_value();
  }

  /// Spares the copy that a later reshape would need.
  void allow_reshape(Entry& entry) {
    const Value view = schedule_.roots_[entry.value].reshaped_as;
    if (view == kNoValue) return;
    const Trail trail(network_, view);
    if (trail.forward(entry.layout)) return;
    const std::optional<Layout> layout = trail.backward(dense(network_.tensors[view]));
    if (layout && can_write(entry, *layout)) entry.layout = *layout;
  }

  /// The operand that the destination may overwrite, if it lies alike and has no other reader.
  const Entry* overwritable() {
    const bool works_in_place =
        is_among(node_, {dnnl_eltwise, dnnl_binary, dnnl_softmax, dnnl_batch_normalization,
                         dnnl_layer_normalization, dnnl_group_normalization});
    if (!adds_first(node_) && !works_in_place) return nullptr;
    const Entry& entry = entries_[adds_first(node_) ? kAddend : DNNL_ARG_SRC];
    const Root& root = schedule_.roots_[schedule_.root_of(entry.value)];
    const bool is_free =
        entry.layout == entries_[DNNL_ARG_DST].layout && root.reads_left == 1 && !root.part;
    return is_free ? &entry : nullptr;
  }

  Place result_place(int id) {
    Itinerary& itinerary = schedule_.itinerary_;
    const Entry& result = entries_[id];
    if (result.whole >= 0) return {result.layout, result.whole};
    const Entry* old = id == DNNL_ARG_DST ? overwritable() : nullptr;
    const Buffer buffer = old ? schedule_.place(old->value).buffer : -1;
    if (result.output != kNoSlot) {
      if (old && itinerary.slot(buffer) != kNoSlot && !network_.tensors[old->value].is_constant &&
          network_.tensors[schedule_.root_of(old->value)].writer < 0)
        schedule_.in_place.emplace_back(itinerary.slot(buffer), result.output);
      return {result.layout, itinerary.given(result.output)};
    }
    if (!old || !itinerary.is_temporary(buffer, result.layout.bytes(), is_constant_))
      return schedule_.temporary(result.layout, is_constant_);

    auto& copies = schedule_.copies_;
    copies.erase(copies.lower_bound({buffer, 0}), copies.lower_bound({buffer + 1, 0}));
    if (adds_first(node_) && node_.epilogue[0].post_op.kind != dnnl_sum)
      node_.epilogue[0].post_op = {.kind = dnnl_sum, .alpha = 1};
    return {result.layout, buffer};
  }

  /// A `sum` finds its operand in the destination.
  void place_addend() {
    if (!adds_first(node_) || node_.epilogue[0].post_op.kind != dnnl_sum) return;
    const Place from = schedule_.place(entries_.extract(kAddend).mapped().value),
                to = schedule_.places_[node_.operand(DNNL_ARG_DST)];
    if (from.buffer != to.buffer || from.layout != to.layout)
      schedule_.itinerary_.add_copy(from, to, is_constant_);
  }

  Schedule& schedule_;
  Network& network_;
  Node& node_;
  const bool is_constant_;
  std::map<int, Entry> entries_;  ///< by argument id; one that is not there has no layout
};

void Schedule::plan(Node& node, Dim rounds) {
  const bool is_begun = places_[node.writes[0].value].buffer >= 0;
  is_begun ? copy_missing_parts(node) : Step(*this, node).add(rounds);
}

}  // namespace tilednn::graph
