// The order of the rules, and the identities that prepare for them.
#include "graph/fusion.hpp"

namespace tilednn::graph {
namespace {

/// The graph API spells swish as x sigmoid(x), which would keep x from its producer's epilogue.
void find_swish(Network& network, Node& node) {
  if (!is_bare(&node, dnnl_binary) || node.op.algorithm != dnnl_binary_mul) return;
  const Value result = node.operand(DNNL_ARG_DST);
  for (const int side : {0, 1}) {
    const Value x = node.operand(DNNL_ARG_SRC_0 + side), y = node.operand(DNNL_ARG_SRC_1 - side);
    const Trail trail(network, y, true);
    const Node* gate = trail.start() == y ? trail.writer() : nullptr;
    if (is_bare(gate, dnnl_eltwise) && gate->op.algorithm == dnnl_eltwise_logistic &&
        gate->operand(DNNL_ARG_SRC) == x && is_real(network.type(y)))
      return network.replace(result,
                             network.eltwise(dnnl_eltwise_swish, x, 1, 0, network.type(result)));
  }
}

/// After a product, a batch normalization with given statistics is three per-channel steps.
void spell_out_normalization(Network& network, Node& node) {
  if (!is_bare(&node, dnnl_batch_normalization) || !(node.op.flags & dnnl_use_global_stats)) return;
  const Value x = node.operand(DNNL_ARG_SRC), result = node.operand(DNNL_ARG_DST);
  const Node* producer = Trail(network, x, true).writer();
  if (!producer || !is_forward_product(*producer) || network.type(x) == dnnl_f64) return;
  if (node.operand(DNNL_ARG_SCALE) == kNoValue || node.operand(DNNL_ARG_SHIFT) == kNoValue) return;

  Shape per_channel = network.shape(x);
  for (int axis = 0; axis < per_channel.size(); ++axis)
    if (axis != 1) per_channel[axis] = 1;
  const auto combine = [&](dnnl_alg_kind_t algorithm, Value value, int id,
                           dnnl_data_type_t type = dnnl_f32) {
    return network.binary(algorithm, value, network.reshaped(node.operand(id), per_channel), type);
  };
  const Value variance = network.reshaped(node.operand(DNNL_ARG_VARIANCE), per_channel);
  const Value deviation = network.eltwise(
      dnnl_eltwise_sqrt, network.eltwise(dnnl_eltwise_linear, variance, 1, node.op.epsilon));
  const Value factor = network.binary(
      dnnl_binary_div, network.reshaped(node.operand(DNNL_ARG_SCALE), per_channel), deviation);
  const Value scaled =
      network.binary(dnnl_binary_mul, combine(dnnl_binary_sub, x, DNNL_ARG_MEAN), factor);
  network.replace(result, combine(dnnl_binary_add, scaled, DNNL_ARG_SHIFT, network.type(result)));
}

}  // namespace

void fuse(Network& network, std::span<const Value> outputs) {
  using Rule = void (*)(Network&, Node&);
  const auto pass = [&](std::initializer_list<Rule> rules) {
    network.sort(outputs);
    for (size_t index = 0, count = network.nodes.size(); index < count; ++index) {
      network.origin = network.nodes[index].origin;
      for (const Rule rule : rules) rule(network, network.nodes[index]);
    }
  };
  pass({find_swish, spell_out_normalization});
  pass({find_attention, fold_into_epilogue});
  pass({fold_dequantization, fold_into_weights, fold_quantized_residual});
  network.sort(outputs);
}

}  // namespace tilednn::graph
