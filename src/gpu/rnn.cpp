// A recurrence is a few matmuls and a cell, planned once and launched at each step.
#include "gpu/kernel.hpp"
#include "gpu/planners.hpp"
#include "ops/rnn_program.hpp"

namespace tilednn::gpu {
namespace {

using ops::Link;
using ops::part;
using ops::Program;

constexpr Dim kGroup = 128;
constexpr int kTape = DNNL_ARG_WORKSPACE, kDiffTape = DNNL_ARG_DIFF_SRC_LAYER;

/// Adds one direction of a recurrence to a program.
class Sequence {
 public:
  Sequence(const Gpu& gpu, const Operation& op, Dim direction)
      : gpu_(gpu), op_(op), net_(op), links_(links_of(net_)), direction_(direction) {}

  void add_forward_pass(Program& program) const {
    const Dim last = net_.steps - 1;
    load(program, DNNL_ARG_SRC_ITER, field(kTape, -1, net_.hidden, net_.states));
    if (net_.is_lstm) load(program, DNNL_ARG_SRC_ITER_C, field(kTape, -1, net_.memory, net_.units));
    add_steps(program);
    save(program, field(kTape, last, net_.hidden, net_.outputs), DNNL_ARG_DST_ITER);
    save(program, field(kTape, last, net_.memory, net_.units), DNNL_ARG_DST_ITER_C);

    const auto sequence = [&](int id, Dim first, const Dims& strides) {
      return part(View::of(op_, id), first,
                  {{net_.steps, strides[0]}, {net_.batch, strides[1]}, {net_.outputs, strides[2]}});
    };
    const Dims& strides = op_.layout(DNNL_ARG_DST_LAYER).strides;
    program.add_reorder(sequence(kTape, net_.record(direction_, 1) + net_.hidden,
                                 {net_.record(0, 1), net_.record_size, 1}),
                        sequence(DNNL_ARG_DST_LAYER, direction_ * strides[3], strides));
  }

  /// Each step's gradient holds the part from the layer above, and the rest is added to it.
  void add_backward_pass(Program& program) const {
    const Dim last = net_.steps - 1;
    const View first_state = field(kDiffTape, -1, net_.hidden, net_.states);
    program.add_zeros(first_state);
    if (net_.is_lstm)
      load(program, DNNL_ARG_DIFF_DST_ITER_C, field(kDiffTape, last, net_.memory, net_.units));
    if (op_.has(DNNL_ARG_DIFF_DST_ITER))
      program.add({.kind = dnnl_reorder, .attributes{{{.kind = dnnl_sum, .alpha = 1}}}},
                  {{DNNL_ARG_SRC, matrix(DNNL_ARG_DIFF_DST_ITER)}},
                  {{DNNL_ARG_DST, field(kDiffTape, last, net_.hidden, net_.outputs)}});
    add_steps(program);
    save(program, first_state, DNNL_ARG_DIFF_SRC_ITER);
    save(program, field(kDiffTape, -1, net_.memory, net_.units), DNNL_ARG_DIFF_SRC_ITER_C);
  }

 private:
  View field(int tape, Dim step, Dim first, Dim cols) const {
    return part(View::of(op_, tape), net_.record(direction_, net_.time(direction_, step)) + first,
                {{net_.batch, net_.record_size}, {cols, 1}});
  }

  /// This direction's share of a tensor whose axes start with the layer and the direction.
  View matrix(int id, Dim first, Dim rows, Dim cols) const {
    const Layout& all = op_.layout(id);
    return part(View::of(op_, id), direction_ * all.strides[1] + first,
                {{rows, all.strides[2]}, {cols, all.strides[all.ndims - 1]}});
  }
  View matrix(int id) const {
    return matrix(id, 0, op_.layout(id).dims[2], op_.layout(id).dims[3]);
  }

  void load(Program& program, int state, const View& to) const {
    op_.has(state) ? program.add_reorder(matrix(state), to) : program.add_zeros(to);
  }
  void save(Program& program, const View& from, int state) const {
    if (op_.has(state)) program.add_reorder(from, matrix(state));
  }

  void add_steps(Program& program) const {
    if (net_.steps == 0 || net_.batch == 0) return;
    const bool backward = op_.is_backward();
    const Dim first = backward ? net_.steps - 1 : 0;
    auto step = std::make_unique<Program>(gpu_);
    for (int i = 0, stages = links_.back().stage + 1; i < stages; ++i) {
      const int stage = backward ? stages - 1 - i : i;
      if (backward) add_cell(*step, stage, first);
      for (const Link& link : links_)
        if (link.stage == stage) add_product(*step, link, first);
      if (!backward) add_cell(*step, stage, first);
    }

    const Dim forth = net_.is_reversed(direction_) == backward ? 1 : -1;
    std::vector<View> arguments;
    for (const auto& [id, written, layout, was_any] : op_.arguments) {
      const Dim stride = id == kTape || id == kDiffTape   ? net_.record(0, 1)
                         : id == DNNL_ARG_AUGRU_ATTENTION ? layout.strides[0]
                                                          : 0;
      arguments.emplace_back(View::of(op_, id)).advance = forth * stride * Dim{sizeof(float)};
    }
    program.add(std::move(step), arguments);
    program.repeat(1, net_.steps);
  }

  void add_product(Program& program, const Link& link, Dim step) const {
    const bool backward = op_.is_backward();
    const Layout& all = op_.layout(link.weights);
    const Dim depth = all.dims[2], cols = link.gates.size() * all.dims[all.ndims - 1];
    const int tape = backward ? kDiffTape : kTape;
    View from = field(tape, link.stage == 0 ? step - 1 : step, link.from, depth);
    View to = field(tape, step, link.to, cols);
    View weights = matrix(link.weights, link.gates.begin * all.strides[3], depth, cols);
    if (backward) {
      std::swap(from, to);
      weights.layout = weights.layout.permuted(std::array{1, 0});
    }

    Operation product{dnnl_matmul};
    if (backward ? link.stage == 0 : link.to < net_.extra)
      product.attributes.post_ops.push_back({.kind = dnnl_sum, .alpha = 1});
    std::vector<Program::Operand> reads{{DNNL_ARG_SRC, from}, {DNNL_ARG_WEIGHTS, weights}};
    if (constexpr int id = DNNL_ARG_BIAS; !backward && link.to == net_.extra && op_.has(id))
      reads.push_back({id, matrix(id, net_.gates * op_.layout(id).strides[2], 1, cols)});
    program.add(std::move(product), reads, {{DNNL_ARG_DST, to}});
  }

  /// The function of `kernels/cell.cl` that follows a stage's products, or null.
  const char* cell_of(int stage) const {
    if (net_.is_lstm) return stage == 0 ? "lstm" : net_.is_quantized ? "round_projection" : nullptr;
    if (net_.resets_late) return "late_reset_gru";
    if (net_.is_gru) return stage == 0 ? "gru_reset" : "gru_update";
    if (op_.activation == dnnl_eltwise_relu) return "rectified";
    return op_.activation == dnnl_eltwise_tanh ? "hyperbolic" : "sigmoid";
  }

  void add_cell(Program& program, int stage, Dim step) const {
    if (!cell_of(stage)) return;
    Kernel kernel(gpu_, op_, "cell");
    kernel.constant("CELL", std::string(cell_of(stage)) + (op_.is_backward() ? "_gradient" : ""));
    const int written = op_.is_backward() ? kDiffTape : kTape;
    kernel.writes("now", field(kTape, step, 0, net_.record_size));
    kernel.reads("before", field(kTape, step - 1, 0, net_.record_size));
    kernel.writes("diff", field(written, step, 0, net_.record_size));
    kernel.writes("diff_before", field(written, step - 1, 0, net_.record_size));
    if (op_.has(DNNL_ARG_WEIGHTS_PEEPHOLE))
      kernel.reads("peephole", matrix(DNNL_ARG_WEIGHTS_PEEPHOLE));
    if (constexpr int id = DNNL_ARG_AUGRU_ATTENTION; op_.has(id)) {
      const Dims& strides = op_.layout(id).strides;
      kernel.reads("attention",
                   part(View::of(op_, id), (net_.time(direction_, step) - 1) * strides[0],
                        {{net_.batch, strides[1]}}));
      kernel.value("attention_stride", strides[1]);
    }
    if (net_.is_quantized) add_quantization(kernel);
    const Dim cols = net_.projects && stage == 1 ? net_.outputs : net_.units;
    kernel.value("count", net_.batch * cols);
    kernel.divisor("cols", cols);
    kernel.value("units", net_.units);
    kernel.value("record_size", net_.record_size);
    kernel.value("extra", net_.extra);
    kernel.value("memory", net_.memory);
    kernel.value("peeped", net_.peeped);
    kernel.value("hidden", net_.hidden);
    kernel.value("output", net_.projects ? net_.extra : net_.hidden);
    kernel.real("alpha", op_.alpha);
    kernel.add_to(program, "rnn", net_.batch * cols, kGroup);
  }

  void add_quantization(Kernel& kernel) const {
    kernel.reads("scales", View::of(op_, ops::kSumScales));
    if (op_.has(DNNL_ARG_BIAS)) kernel.reads("bias", matrix(DNNL_ARG_BIAS));
    kernel.real("scale", op_.attributes.recurrent->data_scale);
    kernel.real("shift", op_.attributes.recurrent->data_shift);
    kernel.real("lowest", op_.alpha);
    kernel.real("highest", op_.alpha + ops::kCodeSpan);
  }

  const Gpu& gpu_;
  const Operation& op_;
  const ops::Network net_;
  const SmallVector<Link, 2> links_;
  Dim direction_;
};

const void* uploaded(const Buffers& buffers, std::span<const float> values) {
  return buffers.submission->address_of_copy(values.data(), values.size_bytes());
}

}  // namespace

std::unique_ptr<Plan> plan_rnn(const Gpu& gpu, Operation& op) {
  if (op.kind == dnnl_reorder) return ops::plan_recurrent_reorder(gpu, op, uploaded);
  const ops::Network net(op);
  if (!ops::is_recurrence(op)) {
    const auto accepts = [](const Layout& weights, bool in_steps) {
      return weights.is_plain() && (!in_steps || weights.ndims == 4 || ops::gates_join(weights));
    };
    return ops::plan_network(gpu, op, net, {accepts, &Layout::row_major}, uploaded);
  }
  auto program = std::make_unique<Program>(gpu);
  for (Dim direction = 0; direction < net.directions; ++direction) {
    const Sequence sequence(gpu, op, direction);
    op.is_backward() ? sequence.add_backward_pass(*program) : sequence.add_forward_pass(*program);
  }
  return program;
}

}  // namespace tilednn::gpu
