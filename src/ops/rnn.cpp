// RNN: a stack of layers, each of which runs a cell along time in one direction or in both.
#include "ops/rnn.hpp"

#include "ops/rnn_quantization.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Each layer has plans of its own.
constexpr Dim kMostLayers = 1024;

bool attends(dnnl_alg_kind_t cell) { return cell == dnnl_vanilla_augru || cell == dnnl_lbr_augru; }

void add_tensors(Operation& op, const Recurrent& given, bool gradients) {
  const auto put = [&](int id, const Layout* layout, int axes, bool required = false) {
    if (gradients) {
      required = op.has(id);
      require(required || !layout || layout->ndims == 0, ArgumentName{gradient_id(id)},
              " is given, and ", ArgumentName{id}, " is not");
      id = gradient_id(id);
    }
    if (!required && (!layout || layout->ndims == 0)) return;
    add(op, id, layout ? *layout : Layout{});
    require_axes(op, id, axes, axes);
  };
  put(DNNL_ARG_SRC_LAYER, given.src_layer, 3, true);
  put(DNNL_ARG_AUGRU_ATTENTION, given.attention, 3, attends(op.algorithm));
  put(DNNL_ARG_SRC_ITER, given.src_iter, 4);
  put(DNNL_ARG_SRC_ITER_C, given.src_iter_c, 4);
  put(DNNL_ARG_WEIGHTS_LAYER, given.weights_layer, 5, true);
  put(DNNL_ARG_WEIGHTS_ITER, given.weights_iter, 5, true);
  put(DNNL_ARG_WEIGHTS_PEEPHOLE, given.peephole, 4);
  put(DNNL_ARG_WEIGHTS_PROJECTION, given.projection, 4);
  put(DNNL_ARG_BIAS, given.bias, 4);
  put(DNNL_ARG_DST_LAYER, given.dst_layer, 3, true);
  put(DNNL_ARG_DST_ITER, given.dst_iter, 4);
  put(DNNL_ARG_DST_ITER_C, given.dst_iter_c, 4);
}

void check_shapes(const Operation& op, const Network& net) {
  const auto expect = [&](int id, std::initializer_list<Dim> dims) {
    if (!op.has(id)) return;
    require(std::ranges::equal(op.layout(id).shape(), dims), ArgumentName{id}, " is ",
            Sizes{op.layout(id).shape()}, ", and this network needs ", Sizes{dims});
    if (op.is_backward()) require_same_shape(op, gradient_id(id), id);
  };
  const Dim l = net.layers, d = net.directions, n = net.batch;
  require(l > 0 && net.units > 0 && net.outputs > 0,
          "DNNL_ARG_WEIGHTS_ITER or the projection has no layers, or no output channels");
  if (l > kMostLayers)
    fail(dnnl_unimplemented, "there are ", l, " layers, and the limit is ", kMostLayers);
  const bool state_is_free = net.steps == 1 && !net.is_gru;
  expect(DNNL_ARG_WEIGHTS_ITER,
         {l, d, state_is_free ? net.states : net.outputs, net.gates, net.units});
  expect(DNNL_ARG_SRC_LAYER, {net.steps, n, l > 1 ? net.outputs : net.inputs});
  expect(DNNL_ARG_WEIGHTS_LAYER, {l, d, net.inputs, net.gates, net.units});
  expect(DNNL_ARG_WEIGHTS_PEEPHOLE, {l, d, 3, net.units});
  expect(DNNL_ARG_WEIGHTS_PROJECTION, {l, d, net.units, net.outputs});
  expect(DNNL_ARG_BIAS, {l, d, net.gates + net.resets_late, net.units});
  expect(DNNL_ARG_AUGRU_ATTENTION, {net.steps, n, 1});
  expect(DNNL_ARG_SRC_ITER, {l, d, n, net.states});
  expect(DNNL_ARG_SRC_ITER_C, {l, d, n, net.units});
  expect(DNNL_ARG_DST_LAYER,
         {net.steps, n, (op.direction == dnnl_bidirectional_concat ? 2 : 1) * net.outputs});
  expect(DNNL_ARG_DST_ITER, {l, d, n, net.outputs});
  expect(DNNL_ARG_DST_ITER_C, {l, d, n, net.units});
}

}  // namespace

std::optional<Layout> as_words(Layout weights) {
  constexpr int kInputs = 2;
  const Dim count = 32 / bits_of(weights.type);
  const bool is_joined = weights.blocks == 2 && weights.block_axes[0] != kInputs &&
                         weights.block_axes[1] == kInputs && weights.block_sizes[1] == count;
  if (weights.dims[kInputs] % count != 0 || weights.offset % count != 0 ||
      !(is_joined || (weights.is_plain() && weights.strides[kInputs] == 1)))
    return std::nullopt;
  for (int axis = 0; axis < weights.ndims; ++axis) {
    if (axis == kInputs && !is_joined) continue;
    if (weights.strides[axis] % count != 0) return std::nullopt;
    weights.strides[axis] /= count;
  }
  weights.dims[kInputs] /= count;
  weights.padded_dims[kInputs] /= count;
  weights.offset /= count;
  weights.blocks -= is_joined;
  weights.type = dnnl_f32;
  return weights;
}

Network::Network(const Operation& op) {
  const Layout &src = op.layout(DNNL_ARG_SRC_LAYER), &weights = op.layout(DNNL_ARG_WEIGHTS_ITER);
  is_lstm = op.algorithm == dnnl_vanilla_lstm;
  is_gru = !is_lstm && op.algorithm != dnnl_vanilla_rnn;
  resets_late = op.algorithm == dnnl_lbr_gru || op.algorithm == dnnl_lbr_augru;
  starts_reversed = op.direction == dnnl_unidirectional_right2left;
  projects = op.has(DNNL_ARG_WEIGHTS_PROJECTION);
  is_quantized = op.attributes.recurrent != nullptr;
  layers = weights.dims[0];
  directions = starts_reversed || op.direction == dnnl_unidirectional_left2right ? 1 : 2;
  steps = src.dims[0];
  batch = src.dims[1];
  gates = is_lstm ? 4 : is_gru ? 3 : 1;
  inputs = src.dims[2];
  states = weights.dims[2];
  units = weights.dims[4];
  outputs = projects ? op.layout(DNNL_ARG_WEIGHTS_PROJECTION).dims[3] : units;
  require(std::max({steps, states, units, outputs}) <= INT32_MAX,
          "DNNL_ARG_SRC_LAYER's steps, or the weights' channels, exceed ", INT32_MAX);

  times = steps + 2;

  constexpr Dim kLine = kAlignment / sizeof(float);
  const Dim field = round_up(units, kLine);
  const bool trains = op.propagation != dnnl_forward_inference;
  extra = round_up(gates * units, kLine);
  memory = extra + (is_gru || projects ? field : 0);
  peeped = memory + (is_lstm || (trains && attends(op.algorithm)) ? field : 0);
  hidden = peeped + (trains && op.has(DNNL_ARG_WEIGHTS_PEEPHOLE) ? 3 * field : 0);
  // An odd number of lines spreads a batch's records over all the sets of a cache.
  record_size = round_up(hidden + std::max(states, outputs), kLine) | kLine;
}

Layout Network::tape(Dim of_layers) const {
  return Layout::strided(std::array{of_layers, directions, times, batch, record_size}, dnnl_f32);
}

Operation rnn(Pass pass, const Recurrence& given, const Recurrent& tensors,
              const Recurrent* gradients, const Attributes& attributes) {
  Operation op = start(dnnl_rnn, pass, attributes);
  require(!gradients || op.propagation == dnnl_backward,
          "the propagation kind must be backward, not ", name_of(op.propagation));
  require(given.direction >= dnnl_unidirectional_left2right &&
              given.direction <= dnnl_bidirectional_sum,
          "`direction` is ", name_of(given.direction));
  require(given.flags <= dnnl_rnn_flags_diff_weights_overwrite, "`flags` is ", given.flags);
  require(given.cell != dnnl_vanilla_rnn || given.activation == dnnl_eltwise_relu ||
              given.activation == dnnl_eltwise_tanh || given.activation == dnnl_eltwise_logistic,
          "`activation` must be relu, tanh or logistic, not ", name_of(given.activation));
  op.algorithm = given.cell;
  op.direction = given.direction;
  op.flags = given.flags;
  op.activation = given.activation;
  op.alpha = given.alpha;
  op.beta = given.beta;

  add_tensors(op, tensors, false);
  if (gradients) add_tensors(op, *gradients, true);
  const Network net(op);
  check_shapes(op, net);
  settle_types(op, net);
  for (auto& [id, written, layout, was_any] : op.arguments)
    if (layout.is_any() && !is_multiplied(id)) layout = layout.row_major();
  if (op.propagation != dnnl_forward_inference) {
    const Dim bytes = static_cast<Dim>(net.tape(net.layers).bytes());
    const Layout workspace = Layout::vector(bytes, dnnl_u8);
    add(op, DNNL_ARG_WORKSPACE, workspace);
    require(!pass.hint || !pass.hint->has(DNNL_ARG_WORKSPACE) ||
                (pass.hint->algorithm == op.algorithm && pass.hint->direction == op.direction &&
                 pass.hint->layout(DNNL_ARG_WORKSPACE) == workspace),
            "`hint` is another network");
  }
  refuse_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
