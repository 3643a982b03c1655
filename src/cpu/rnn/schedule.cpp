#include "cpu/rnn/schedule.hpp"

#include <utility>

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

std::array<CellPasses, 2> cells_of(const Operation& op, const ops::Network& net) {
  const CellKernels& cells = kernels().cell;
  if (net.is_lstm) return {cells.lstm, {net.is_quantized ? cells.round_projection : nullptr}};
  if (net.resets_late) return {cells.late_reset_gru};
  if (net.is_gru) return {cells.gru_reset, cells.gru_update};
  if (op.activation == dnnl_eltwise_relu) return {cells.relu};
  return {op.activation == dnnl_eltwise_tanh ? cells.tanh : cells.logistic};
}

}  // namespace

Schedule::Schedule(const Operation& op) : Network(op) {
  constexpr Dim kManySamples = 16;
  constexpr double kMostWeights = 1 << 20;
  const bool stays_cached = double(inputs + states) * double(gates * units) <= kMostWeights;
  // Weights that are used once are not worth packing, and a matmul reads plain ones at full speed.
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS_ITER);
  const bool has_one_stage = !projects && (!is_gru || resets_late);
  steps_take_state = op.is_backward() || steps != 1 || !has_one_stage || is_quantized ||
                     !op.has(DNNL_ARG_SRC_ITER) || !weights.is_plain() || weights.strides[4] != 1;
  steps_take_input = !op.is_backward() && steps_take_state &&
                     (steps == 1 || (batch >= kManySamples && stays_cached));
  if (steps_take_input && op.propagation == dnnl_forward_inference) times = 2;
}

bool steps_read_in_place(const ops::Network& net, const Layout& weights, WeightsAxes axes) {
  constexpr Dim kFewSamples = 2, kFewUses = 32, kFewSteps = 4;
  const bool is_brief = net.steps <= kFewSteps && net.steps * net.batch <= kFewUses;
  if (weights.strides[axes.depth] == 1) return is_brief || net.batch <= kFewSamples;
  const Kernels& table = kernels();
  return is_brief && weights.strides[axes.lanes] == 1 &&
         (!table.tile.reads_whole_vectors || weights.dims[axes.lanes] % table.lanes == 0);
}

Stages::Stages(const Operation& op, const Schedule& net, const WordSteps& words) {
  if (net.steps_take_input)
    add(op, net, words, {0, DNNL_ARG_WEIGHTS_LAYER, {0, net.gates}, kInput, 0});
  for (const ops::Link& link : links_of(net)) add(op, net, words, link);
  const std::array<CellPasses, 2> cells = cells_of(op, net);
  for (int i = 0; i < size(); ++i)
    (*this)[i].cell = op.is_backward() ? cells[size() - 1 - i].backward : cells[i].forward;
}

void Stages::add(const Operation& op, const Schedule& net, const WordSteps& words,
                 const ops::Link& link) {
  const Layout& weights = op.layout(link.weights);
  const WeightsAxes axes(weights, op.is_backward());
  const Dim per_word = words.tile ? words.per_word : 1;
  const Dim cols = weights.dims[axes.lanes];
  if (link.stage == size())
    push_back({cols, words.tile ? weights.block_sizes[0] : panel_width(std::max<Dim>(cols, 1))});
  if (!net.steps_take_state) return;
  for (Dim gate = link.gates.begin; gate < link.gates.end; ++gate) {
    Term term{weights_factor(op, link.weights, axes.lanes, axes.depth),
              gate * weights.strides[3] / per_word,
              weights.strides[1] / per_word,
              ceil_div(weights.dims[axes.depth], per_word),
              link.from,
              link.to + (gate - link.gates.begin) * net.units};
    term.weights.depth_stride /= per_word;
    term.weights.panel_stride /= per_word;
    term.correction = std::exchange(corrections, corrections + round_up(cols, kLineValues));
    if (op.is_backward()) std::swap(term.from, term.to);
    term.adds[0] = term.adds[1] = op.is_backward() && link.stage == 0;
    // Forward, at most two terms share a field, and their sum is the same in either order.
    for (Term& earlier : back().terms)
      if (earlier.to == term.to) term.adds[0] = earlier.adds[1] = true;
    // A GRU's second stage adds to what its first made of the input, as does a step to the tape.
    const bool is_begun = link.to < net.extra && (link.stage > 0 || !net.steps_take_input);
    if (!op.is_backward() && is_begun) term.adds[0] = term.adds[1] = true;
    if (!op.is_backward() && op.has(DNNL_ARG_BIAS) && !net.is_quantized)
      term.bias = link.from == kInput ? gate : link.to == net.extra ? net.gates : kNoBias;
    back().terms.push_back(term);
    back().is_in_panels &= term.weights.panel != 0 && !words.tile;
    weight_vectors += double(term.depth * ceil_div(cols, kernels().lanes));
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
