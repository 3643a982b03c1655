// An RNN is a program. Whatever does not wait for an earlier step is a matmul or a reduction over
// all of a layer's steps at once, and the rest is a recurrence.
#include "cpu/device.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/rnn/recurrence.hpp"
#include "cpu/tile/panels.hpp"
#include "ops/program.hpp"
#include "ops/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

using ops::gradient_id;
using ops::View;

struct Axis {
  Dim size, stride;
};

/// A plain tensor that starts `first` values into `whole`.
View part(const View& whole, Dim first, std::initializer_list<Axis> axes) {
  View view{{.type = dnnl_f32, .kind = dnnl_blocked},
            whole.slot,
            whole.offset + first * Dim{sizeof(float)}};
  Layout& layout = view.layout;
  for (const auto [size, stride] : axes) {
    layout.dims[layout.ndims] = layout.padded_dims[layout.ndims] = size;
    layout.strides[layout.ndims++] = stride;
  }
  return view;
}

View transposed(View matrices) {
  matrices.layout = matrices.layout.permuted(std::array{0, 2, 1});
  return matrices;
}

/// Whether the gates of weights, or of a bias, follow each other as one longer axis of outputs.
bool gates_join(const Layout& layout) {
  const int outputs = layout.ndims - 1;
  const Dim size = layout.dims[outputs], block = layout.block_of(outputs);
  return layout.dims[outputs - 1] == 1 ||
         (size % block == 0 &&
          layout.strides[outputs - 1] == size / block * layout.strides[outputs]);
}

class Builder {
 public:
  explicit Builder(Operation& op)
      : op_(op),
        net_(op),
        rows_(net_.steps * net_.batch),
        accumulates_(!(op.flags & dnnl_rnn_flags_diff_weights_overwrite)) {
    for (Argument& argument : op.arguments) views_.push_back(usable(argument));
  }

  std::unique_ptr<Plan> build() {
    const bool keeps_tape = op_.has(DNNL_ARG_WORKSPACE);
    if (!keeps_tape) tape_ = program_->temporary(net_.tape(1));
    if (op_.is_backward()) diff_tape_ = program_->temporary(net_.tape(1));
    if (op_.is_backward()) exchange_outputs(diff_tape_, DNNL_ARG_DIFF_DST_LAYER);
    for (Dim i = 0; i < net_.layers; ++i) {
      layer_ = op_.is_backward() ? net_.layers - 1 - i : i;
      const auto tape_of = [&](Dim layer) {
        if (!keeps_tape) return tape_;
        const Dim size = net_.record(net_.directions, 0);
        return part(view(DNNL_ARG_WORKSPACE), layer * size, {{size, 1}});
      };
      below_ = tape_of(std::max<Dim>(layer_ - 1, 0));
      tape_ = tape_of(layer_);
      op_.is_backward() ? add_backward_layer() : add_forward_layer();
    }
    if (!op_.is_backward()) exchange_outputs(tape_, DNNL_ARG_DST_LAYER);
    for (Slot slot = 0; slot < std::ssize(views_); ++slot)
      if (op_.arguments[slot].written && views_[slot].slot != slot)
        program_->add_reorder(views_[slot], {op_.arguments[slot].layout, slot});
    program_->name = "rnn";
    return std::move(program_);
  }

 private:
  bool can_multiply(int id, const Layout& weights, WeightsAxes axes) const {
    const bool is_layer = id == DNNL_ARG_WEIGHTS_LAYER;
    if (is_layer && op_.is_backward() && !gates_join(weights)) return false;
    if (weights.is_plain()) return is_layer || steps_read_in_place(net_, weights, axes);
    const Dim width = weights.block_sizes[0];
    return weights.blocks == 1 && weights.block_axes[0] == axes.lanes &&
           width % kernels().lanes == 0 && width <= kernels().tile.max_cols;
  }

  /// The argument itself if the program can work on it, and else a copy.
  View usable(Argument& argument) {
    const int id = argument.id;
    Layout& layout = argument.layout;
    Layout wanted = layout.row_major();
    bool suits = layout.is_plain();
    if (id == DNNL_ARG_WEIGHTS_LAYER || id == DNNL_ARG_WEIGHTS_ITER ||
        id == DNNL_ARG_WEIGHTS_PROJECTION) {
      const WeightsAxes axes(layout, op_.is_backward());
      if (layout.elements() > 0) wanted = panel_layout(layout, axes.lanes, axes.depth);
      if (layout.is_any()) layout = wanted;
      suits = can_multiply(id, layout, axes);
    } else if (id == DNNL_ARG_BIAS || id == DNNL_ARG_WEIGHTS_PEEPHOLE) {
      suits &= layout.strides[3] == 1 && gates_join(layout);
    } else if (id == DNNL_ARG_SRC_LAYER || id == DNNL_ARG_DIFF_SRC_LAYER) {
      suits &=
          net_.steps == 1 || net_.batch == 1 || layout.strides[0] == net_.batch * layout.strides[1];
    }
    const View given = View::of(op_, id);
    if (suits) return given;
    const View copy = program_->temporary(wanted);
    if (!argument.written || (accumulates_ && id >= DNNL_ARG_DIFF_WEIGHTS))
      program_->add_reorder(given, copy);
    return copy;
  }

  const View& view(int id) const { return views_[op_.slot(id)]; }

  /// Where a direction of this layer starts, in weights, a bias or a state.
  Dim start(int id, Dim direction) const {
    const Dims& strides = view(id).layout.strides;
    return layer_ * strides[0] + direction * strides[1];
  }

  /// Some gates' weights as a batch of matrices, inputs by outputs: just one, if the gates join.
  View matrices(int id, Dim direction, Range gates) const {
    const Layout& all = view(id).layout;
    const int last = all.ndims - 1;
    const Dim joined = gates.size() > 1 && gates_join(all) ? gates.size() : 1;
    View result = part(view(id), start(id, direction) + gates.begin * all.strides[3],
                       {{gates.size() / joined, all.strides[3]},
                        {all.dims[2], all.strides[2]},
                        {joined * all.dims[last], all.strides[last]}});
    Layout& layout = result.layout;
    layout.padded_dims[1] = all.padded_dims[2];
    layout.padded_dims[2] = joined * all.padded_dims[last];
    layout.blocks = all.blocks;
    layout.block_sizes = all.block_sizes;
    if (all.blocks) layout.block_axes[0] = all.block_axes[0] == last ? 2 : 1;
    return result;
  }

  /// `count` fields of every step's records, each as a matrix; or those of the steps before them.
  View fields(const View& tape, Dim direction, Dim first, Dim count, Dim cols,
              bool before = false) const {
    const Dim time = !before ? 1 : net_.is_reversed(direction) ? 2 : 0;
    return part(tape, net_.record(direction, time) + first,
                {{count, cols}, {rows_, net_.record_size}, {cols, 1}});
  }

  /// The fields that a product with `weights` gives.
  View products(const View& tape, Dim direction, Dim first, const View& weights) const {
    return fields(tape, direction, first, weights.layout.dims[0], weights.layout.dims[2]);
  }

  /// This layer's input or its gradient, as one matrix: argument `id`, or the output in `tape`.
  View input(int id, const View& tape, Dim direction) const {
    if (layer_ > 0) return fields(tape, direction, net_.hidden, 1, net_.inputs);
    const Dims& strides = view(id).layout.strides;
    return part(view(id), 0,
                {{1, 0}, {rows_, strides[net_.batch == 1 ? 0 : 1]}, {net_.inputs, strides[2]}});
  }

  /// `to = op(reads)`, or `to += op(reads)`.
  void emit(Operation op, const std::vector<ops::Program::Operand>& reads, const View& to,
            bool adds) {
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

  /// By time, sample and channel.
  View over_time(const View& tape, Dim direction, Dim first, Dim cols) const {
    return part(
        tape, net_.record(direction, 1) + first,
        {{net_.steps, net_.batch * net_.record_size}, {net_.batch, net_.record_size}, {cols, 1}});
  }

  /// Moves the top layer's output off its tape, or that output's gradient onto one.
  void exchange_outputs(const View& tape, int id) {
    const Dims& strides = view(id).layout.strides;
    const bool sums = op_.direction == dnnl_bidirectional_sum;
    for (Dim direction = 0; direction < net_.directions; ++direction) {
      const View inner = over_time(tape, direction, net_.hidden, net_.outputs);
      const View outer =
          part(view(id), sums ? 0 : direction * net_.outputs * strides[2],
               {{net_.steps, strides[0]}, {net_.batch, strides[1]}, {net_.outputs, strides[2]}});
      op_.is_backward()
          ? program_->add_reorder(outer, inner)
          : emit({dnnl_reorder}, {{DNNL_ARG_SRC, inner}}, outer, sums && direction > 0);
    }
  }

  void add_recurrence() {
    std::vector<ops::Program::Operand> reads, writes{{DNNL_ARG_WORKSPACE, tape_}};
    if (op_.is_backward()) writes.push_back({DNNL_ARG_DIFF_SRC_LAYER, diff_tape_});
    for (const auto& [id, written, layout, was_any] : op_.arguments) {
      if (id == DNNL_ARG_WEIGHTS_LAYER || id == DNNL_ARG_WORKSPACE || id == DNNL_ARG_DIFF_SRC_LAYER)
        continue;
      View of_layer = view(id);
      if (layout.ndims > 3) of_layer.offset += start(id, 0) * Dim{sizeof(float)};
      reads.push_back({id, of_layer});
    }
    program_->add(op_, reads, writes);
  }

  void add_forward_layer() {
    for (Dim direction = 0; direction < net_.directions; ++direction) {
      const View weights = matrices(DNNL_ARG_WEIGHTS_LAYER, direction, {0, net_.gates});
      std::vector<ops::Program::Operand> reads{
          {DNNL_ARG_SRC, input(DNNL_ARG_SRC_LAYER, below_, direction)},
          {DNNL_ARG_WEIGHTS, weights}};
      if (constexpr int id = DNNL_ARG_BIAS; op_.has(id)) {
        const Dim count = weights.layout.dims[0], cols = weights.layout.dims[2];
        reads.push_back(
            {id, part(view(id), start(id, direction), {{count, cols}, {1, 0}, {cols, 1}})});
      }
      emit({dnnl_matmul}, reads, products(tape_, direction, 0, weights), false);
    }
    add_recurrence();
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

  void add_backward_layer() {
    add_recurrence();
    const Range all{0, net_.gates};
    for (Dim direction = 0; direction < net_.directions; ++direction) {
      const auto add_gradient = [&](int id, Range gates, const View& from, Dim to) {
        const View gradient = matrices(gradient_id(id), direction, gates);
        multiply(transposed(from), products(diff_tape_, direction, to, gradient), gradient,
                 accumulates_);
      };
      add_gradient(DNNL_ARG_WEIGHTS_LAYER, all, input(DNNL_ARG_SRC_LAYER, below_, direction), 0);
      for (const auto& [stage, id, gates, from, to] : links_of(net_)) {
        const Dim depth = op_.layout(id).dims[2];
        add_gradient(id, gates, fields(tape_, direction, from, 1, depth, stage == 0), to);
      }
      add_vector_gradient(DNNL_ARG_DIFF_BIAS, direction, all, 0);
      if (net_.resets_late) add_vector_gradient(DNNL_ARG_DIFF_BIAS, direction, {3, 4}, net_.extra);
      add_vector_gradient(DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE, direction, {0, 3}, net_.peeped);
      if (op_.has(DNNL_ARG_DIFF_AUGRU_ATTENTION))
        reduce(over_time(diff_tape_, direction, net_.memory, net_.units),
               view(DNNL_ARG_DIFF_AUGRU_ATTENTION), direction > 0 || layer_ < net_.layers - 1);

      const View weights = matrices(DNNL_ARG_WEIGHTS_LAYER, direction, all);
      multiply(products(diff_tape_, direction, 0, weights), transposed(weights),
               input(DNNL_ARG_DIFF_SRC_LAYER, diff_tape_, direction), layer_ == 0 && direction > 0);
    }
  }

  Operation& op_;
  const ops::Network net_;
  const Dim rows_;
  const bool accumulates_;
  std::unique_ptr<ops::Program> program_ = std::make_unique<ops::Program>(device());
  std::vector<View> views_;  ///< by slot

  /// Inference has one tape for all the layers, as the gradients have.
  View tape_, below_, diff_tape_;
  Dim layer_ = 0;
};

}  // namespace

Planned plan_rnn(Operation& op) {
  return {op.has(DNNL_ARG_WEIGHTS_LAYER) ? Builder(op).build() : plan_recurrence(op)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
