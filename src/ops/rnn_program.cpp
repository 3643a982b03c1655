#include "ops/rnn_program.hpp"

#include "ops/table.hpp"

namespace tilednn::ops {

SmallVector<Link, 2> links_of(const Network& net) {
  constexpr int kIter = DNNL_ARG_WEIGHTS_ITER;
  const Link first{0, kIter, {0, net.is_gru ? 2 : net.gates}, net.hidden, 0};
  if (net.projects) return {first, {1, DNNL_ARG_WEIGHTS_PROJECTION, {0, 1}, net.extra, net.hidden}};
  if (net.resets_late) return {first, {0, kIter, {2, 3}, net.hidden, net.extra}};
  if (net.is_gru) return {first, {1, kIter, {2, 3}, net.extra, 2 * net.units}};
  return {first};
}

namespace {

using Operands = std::vector<Program::Operand>;

View transposed(View matrices) {
  matrices.layout = matrices.layout.permuted(std::array{0, 2, 1});
  return matrices;
}

/// A reorder that quantizes tells a projection from a state by its blocks.
Layout any_weights(Layout best, dnnl_data_type_t type) {
  best.type = type;
  const bool needs_blocks = type == dnnl_s8 && best.ndims == 4 && best.is_plain();
  return needs_blocks ? best.blocked(std::array{0, 1, 2, 3}, 3, kAlignment) : best;
}

class Builder : NetworkViews {
 public:
  Builder(const Device& device, Operation& op, const Network& net, const WeightsNeeds& needs)
      : NetworkViews(op, net),
        needs_(needs),
        program_(std::make_unique<Program>(device)),
        accumulates_(!(op.flags & dnnl_rnn_flags_diff_weights_overwrite)) {
    for (Argument& argument : op.arguments) views_.push_back(usable(argument));
  }

  std::unique_ptr<Plan> build() {
    op_.is_backward() ? add_backward_pass() : add_forward_pass();
    for (Slot slot = 0; slot < std::ssize(views_); ++slot)
      if (op_.arguments[slot].written && views_[slot].slot != slot)
        convert(op_.arguments[slot].id, views_[slot], {op_.arguments[slot].layout, slot}, true);
    program_->name = "rnn";
    return std::move(program_);
  }

 private:
  bool can_multiply(int id, const Layout& weights) const {
    const bool in_matmul =
        id == DNNL_ARG_WEIGHTS_LAYER ? !net_.steps_take_input : !net_.steps_take_state;
    if (in_matmul && op_.is_backward() && !gates_join(weights)) return false;
    return needs_.accepts(weights, !in_matmul);
  }

  /// Into the program's f32, or `out` of it.
  void convert(int id, View from, View to, bool out) {
    if (is_multiplied(id) && needs_.type != dnnl_f32)
      if (const auto given = as_words(from.layout), wanted = as_words(to.layout); given && wanted)
        from.layout = *given, to.layout = *wanted;
    Operation reorder{dnnl_reorder};
    if (net_.is_quantized && is_data(id))
      reorder.attributes.post_ops =
          out ? Codes(op_).counts_to(to.layout.type) : Codes(op_).counts_from(from.layout.type);
    emit(std::move(reorder), {{DNNL_ARG_SRC, from}}, to, false);
  }

  /// The argument itself if the program can work on it, and else a copy.
  View usable(Argument& argument) {
    const int id = argument.id;
    Layout& layout = argument.layout;
    Layout wanted = layout.row_major();
    wanted.type = is_multiplied(id) ? needs_.type : dnnl_f32;
    bool suits = layout.is_plain();
    if (is_multiplied(id)) {
      if (layout.elements() > 0 && (net_.steps_take_state || layout.is_any()))
        wanted = needs_.best(wanted);
      if (layout.is_any()) layout = any_weights(wanted, layout.type);
      suits = can_multiply(id, layout);
    } else if (id == DNNL_ARG_BIAS || id == DNNL_ARG_WEIGHTS_PEEPHOLE) {
      suits &= layout.strides[3] == 1 && gates_join(layout);
    } else if (id == DNNL_ARG_SRC_LAYER && net_.steps_take_input) {
      suits &= layout.strides[2] == 1;
    } else if (id == DNNL_ARG_SRC_LAYER || id == DNNL_ARG_DIFF_SRC_LAYER) {
      suits &=
          net_.steps == 1 || net_.batch == 1 || layout.strides[0] == net_.batch * layout.strides[1];
    }
    const View given = View::of(op_, id);
    if (id == DNNL_ARG_WORKSPACE) return {{.type = dnnl_f32}, given.slot};
    if (suits && layout.type == wanted.type && !(net_.is_quantized && is_data(id))) return given;
    const View copy = program_->temporary(wanted);
    if (!argument.written || (accumulates_ && id >= DNNL_ARG_DIFF_WEIGHTS))
      convert(id, given, copy, false);
    return copy;
  }

  /// `to = op(reads)`, or `to += op(reads)`.
  void emit(Operation op, const Operands& reads, const View& to, bool adds) {
    if (adds) op.attributes.post_ops.push_back({.kind = dnnl_sum, .alpha = 1});
    program_->add(std::move(op), reads, {{DNNL_ARG_DST, to}});
  }

  void multiply(const View& a, const View& b, const View& to, bool adds) {
    emit({dnnl_matmul}, {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}}, to, adds);
  }

  void reduce(const View& from, const View& to, bool adds) {
    emit({.kind = dnnl_reduction, .algorithm = dnnl_reduction_sum}, {{DNNL_ARG_SRC, from}}, to,
         adds);
  }

  /// `own` replaces the arguments of the same ids.
  void add_recurrence(const Operands& own) {
    Operands others;
    for (const auto& [id, written, layout, was_any] : op_.arguments) {
      if (std::ranges::count(own, id, &Program::Operand::id)) continue;
      others.push_back({id, view(id)});
      if (layout.ndims > 3)
        others.back().view.offset += start(id, 0) * bits_of(view(id).layout.type) / 8;
    }
    Operation recurrence = op_;
    if (net_.is_quantized) {
      others.push_back({kSumScales, part(constants_, 0, {{scales_, 1}})});
      if (!op_.has(DNNL_ARG_SRC_ITER))
        others.push_back({DNNL_ARG_SRC_ITER,
                          part(constants_, scales_,
                               {{1, 0}, {net_.directions, 0}, {net_.batch, 0}, {net_.states, 0}})});
      recurrence.alpha = Codes(op_).lowest;
    }
    program_->add(std::move(recurrence), others, own);
  }

  /// `input` times the weights of a link, onto the tape. `bias` is the first gate of that, if any.
  void add_product(const View& input, const Link& link, std::optional<Dim> bias, const View& tape,
                   Dim direction) {
    const View weights = matrices(link.weights, direction, link.gates);
    Operands reads{{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, weights}};
    if (constexpr int id = DNNL_ARG_BIAS; bias && op_.has(id) && !net_.is_quantized) {
      const Dim count = weights.layout.dims[0], cols = weights.layout.dims[2];
      reads.push_back({id, part(view(id), start(id, direction) + *bias * net_.units,
                                {{count, cols}, {1, 0}, {cols, 1}})});
    }
    Operation product{dnnl_matmul};
    View sums = products(tape, direction, link.to, weights);
    if (needs_.type != dnnl_f32)
      reads[0].view = narrowed(input, narrow_[link.weights == DNNL_ARG_WEIGHTS_ITER]);
    if (needs_.type == dnnl_s8) sums.layout.type = dnnl_s32;
    if (needs_.type == dnnl_s8 && Codes(op_).shift != 0) {
      product.attributes.zero_points = {
          {.id = DNNL_ARG_SRC, .type = dnnl_s32, .in_epilogue = false}};
      reads.push_back(
          {zero_points_id(DNNL_ARG_SRC), part(constants_, scales_ + 1, {{1, 1}, {1, 1}, {1, 1}})});
      reads.back().view.layout.type = dnnl_s32;
    }
    emit(std::move(product), reads, sums, !bias);
  }

  /// Those that the steps do not take.
  void add_products(const View& input, const View& tape, Dim direction) {
    if (net_.steps_take_input) return;
    add_product(matrix_of(input, direction), {0, DNNL_ARG_WEIGHTS_LAYER, {0, net_.gates}, 0, 0}, 0,
                tape, direction);
    if (net_.steps_take_state) return;
    const View& states = view(DNNL_ARG_SRC_ITER);
    const Dims& strides = states.layout.strides;
    const View state = part(states, start(DNNL_ARG_SRC_ITER, direction),
                            {{1, 0}, {net_.batch, strides[2]}, {net_.states, strides[3]}});
    for (const Link& link : links_of(net_))
      add_product(state, link, link.to > 0 ? std::optional(net_.gates) : std::nullopt, tape,
                  direction);
  }

  /// `input` in the type of the network's, in a temporary that `room` keeps for the next layer.
  View narrowed(const View& input, View& room) {
    if (room.layout.ndims == 0)
      room = program_->temporary(
          Layout::strided(input.layout.shape(), op_.layout(DNNL_ARG_SRC_LAYER).type));
    convert(DNNL_ARG_SRC_LAYER, input, room, true);
    return room;
  }

  void add_forward_pass() {
    const bool trains = op_.has(DNNL_ARG_WORKSPACE), sums = op_.direction == dnnl_bidirectional_sum;
    View tape = trains ? View{} : program_->temporary(net_.tape(1));
    View input = sequences(DNNL_ARG_SRC_LAYER, net_.inputs), between_layers[2];
    for (layer_ = 0; layer_ < net_.layers; ++layer_) {
      View& output = between_layers[layer_ % 2];
      if (layer_ == net_.layers - 1 && !sums) {
        output = sequences(DNNL_ARG_DST_LAYER, net_.outputs);
      } else if (layer_ < 2) {
        const std::array dims{net_.steps, net_.batch, net_.outputs, net_.directions};
        output = program_->temporary(Layout::spelled(dims, dnnl_f32, "dabc"));
      }
      if (trains) tape = tape_of(layer_);
      for (Dim direction = 0; direction < net_.directions; ++direction)
        add_products(input, tape, direction);
      add_recurrence(
          {{DNNL_ARG_SRC_LAYER, input}, {DNNL_ARG_DST_LAYER, output}, {DNNL_ARG_WORKSPACE, tape}});
      input = output;
    }
    if (!sums) return;
    emit({.kind = dnnl_binary, .algorithm = dnnl_binary_add},
         {{DNNL_ARG_SRC_0, one_of(input, 0)}, {DNNL_ARG_SRC_1, one_of(input, 1)}},
         view(DNNL_ARG_DST_LAYER), false);
  }

  /// For a bias or peepholes: the sums over all steps of the fields from `first`.
  void add_vector_gradient(int id, Dim direction, Range gates, Dim first) {
    if (!op_.has(id)) return;
    const Dims& strides = view(id).layout.strides;
    reduce(fields(diff_tape_, direction, first, gates.size(), net_.units),
           part(view(id), start(id, direction) + gates.begin * strides[2],
                {{gates.size(), strides[2]}, {1, 0}, {net_.units, strides[3]}}),
           accumulates_);
  }

  void add_weights_gradients(const View& input, const View& tape, Dim direction) {
    const auto add_gradient = [&](int id, Range gates, const View& from, Dim to) {
      const View gradient = matrices(gradient_id(id), direction, gates);
      multiply(transposed(from), products(diff_tape_, direction, to, gradient), gradient,
               accumulates_);
    };
    add_gradient(DNNL_ARG_WEIGHTS_LAYER, {0, net_.gates}, matrix_of(input, direction), 0);
    for (const auto& [stage, id, gates, from, to] : links_of(net_))
      add_gradient(id, gates, fields(tape, direction, from, 1, op_.layout(id).dims[2], stage == 0),
                   to);
    add_vector_gradient(DNNL_ARG_DIFF_BIAS, direction, {0, net_.gates}, 0);
    if (net_.resets_late) add_vector_gradient(DNNL_ARG_DIFF_BIAS, direction, {3, 4}, net_.extra);
    add_vector_gradient(DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE, direction, {0, 3}, net_.peeped);
  }

  /// The layers take turns on one tape, on which each leaves the gradient of the output below.
  void add_backward_pass() {
    diff_tape_ = program_->temporary(net_.tape(1));
    const View diff_output = sequences(diff_tape_, net_.hidden, net_.outputs);
    program_->add_reorder(sequences(DNNL_ARG_DIFF_DST_LAYER, net_.outputs), diff_output);
    for (layer_ = net_.layers - 1; layer_ >= 0; --layer_) {
      const View input = layer_ > 0 ? sequences(tape_of(layer_ - 1), net_.hidden, net_.inputs)
                                    : sequences(DNNL_ARG_SRC_LAYER, net_.inputs);
      const View diff_input =
          layer_ > 0 ? diff_output : sequences(DNNL_ARG_DIFF_SRC_LAYER, net_.inputs);
      add_recurrence(
          {{DNNL_ARG_WORKSPACE, tape_of(layer_)}, {DNNL_ARG_DIFF_SRC_LAYER, diff_tape_}});
      for (Dim direction = 0; direction < net_.directions; ++direction) {
        add_weights_gradients(input, tape_of(layer_), direction);
        if (op_.has(DNNL_ARG_DIFF_AUGRU_ATTENTION))
          reduce(one_of(sequences(diff_tape_, net_.memory, net_.units), direction),
                 view(DNNL_ARG_DIFF_AUGRU_ATTENTION), direction > 0 || layer_ < net_.layers - 1);
        const View weights = matrices(DNNL_ARG_WEIGHTS_LAYER, direction, {0, net_.gates});
        multiply(products(diff_tape_, direction, 0, weights), transposed(weights),
                 matrix_of(diff_input, direction), layer_ == 0 && direction > 0);
      }
    }
  }

  const WeightsNeeds& needs_;
  std::unique_ptr<Program> program_;
  const bool accumulates_;
  const View constants_{{.type = dnnl_f32}, static_cast<Slot>(op_.arguments.size())};
  const Dim scales_ = net_.gates * net_.units + (net_.projects ? net_.outputs : 0);  ///< among them
  View diff_tape_;
  View narrow_[2];  ///< a layer's input, and its state
};

}  // namespace

std::unique_ptr<Plan> plan_network(const Device& device, Operation& op, const Network& net,
                                   const WeightsNeeds& needs, Publish publish) {
  std::unique_ptr<Plan> plan = Builder(device, op, net, needs).build();
  if (!net.is_quantized) return plan;
  return with_constants(std::move(plan), std::ssize(op.arguments), constants_of(op, net), publish);
}

}  // namespace tilednn::ops
