// What follows a producer, element by element, happens in its epilogue.
#include "graph/fusion.hpp"

namespace tilednn::graph {
namespace {

/// Leaves room for a subtraction from the other side, which is two steps.
constexpr size_t kLongestEpilogue = kMaxPostOps - 2;

/// Whether it is a conversion that quantizes, or to a type that may not hold its source.
bool ends_in_rounding(const Network& network, const Node& node) {
  if (node.op.kind != dnnl_reorder) return false;
  const int bits = bits_of(network.type(node.operand(DNNL_ARG_DST)));
  return bits < std::max(32, bits_of(network.type(node.operand(DNNL_ARG_SRC)))) ||
         node.operand(scales_id(DNNL_ARG_DST)) != kNoValue;
}

bool has_open_epilogue(const Network& network, const Node& node, Value result) {
  constexpr dnnl_primitive_kind_t kEndInEpilogue[]{
      dnnl_convolution, dnnl_deconvolution,       dnnl_matmul,
      dnnl_pooling,     dnnl_resampling,          dnnl_softmax,
      dnnl_reduction,   dnnl_batch_normalization, dnnl_layer_normalization,
      dnnl_eltwise,     dnnl_group_normalization, dnnl_binary,
      dnnl_reorder};
  const Operation& op = node.op;
  const auto is_only_use = [&](const Operand& written) {
    return written.value == result ? written.id == DNNL_ARG_DST
                                   : network.tensors[written.value].uses == 0;
  };
  return std::ranges::count(kEndInEpilogue, op.kind) && !op.is_backward() && !node.is_sealed &&
         !ends_in_rounding(network, node) && is_real(network.type(result)) &&
         std::ranges::all_of(node.writes, is_only_use) &&
         op.attributes.post_ops.size() + node.epilogue.size() < kLongestEpilogue;
}

/// Adds a tensor's scale or zero point to `to`, which writes that tensor before `trail`'s views.
bool take_quantization(Network& network, const Node& from, const Trail& trail, Node& to) {
  const Attributes& given = from.op.attributes;
  const auto can_move = [&](const Quantization& factor) {
    return factor.id == DNNL_ARG_DST && factor.groups.empty() &&
           (factor.mask == 0 || trail.values().size() == 1);
  };
  if (!std::ranges::all_of(given.scales, can_move) ||
      !std::ranges::all_of(given.zero_points, can_move))
    return false;
  if (is_quantized(from) && !is_forward_product(to) && to.op.kind != dnnl_reorder) return false;
  for (const Quantization& scales : given.scales) to.op.attributes.scales.push_back(scales);
  for (const Quantization& points : given.zero_points)
    to.op.attributes.zero_points.push_back(points);
  for (const Operand& factor : from.reads)
    if (factor.id != DNNL_ARG_SRC) to.reads.push_back(factor);
  to.is_sealed = ends_in_rounding(network, from);
  return true;
}

/// Adds what `from` does with its operand `id` to the epilogue of `to`. False if it cannot.
bool take_steps(Network& network, const Node& from, int id, const Trail& trail, Node& to) {
  const Operation& op = from.op;
  const auto eltwise = [&](dnnl_alg_kind_t algorithm, float alpha, float beta) {
    to.epilogue.push_back({{dnnl_eltwise, algorithm, alpha, beta}});
  };
  if (op.kind == dnnl_reorder) return take_quantization(network, from, trail, to);
  if (op.kind == dnnl_eltwise) return eltwise(op.algorithm, op.alpha, op.beta), true;

  const bool is_second = id == DNNL_ARG_SRC_1;
  const int other = op.kind == dnnl_prelu ? DNNL_ARG_WEIGHTS
                    : is_second           ? DNNL_ARG_SRC_0
                                          : DNNL_ARG_SRC_1;
  Fused step{{op.kind, op.algorithm}, trail.backward(from.operand(other))};
  if (step.y == kNoValue) return false;
  if (op.kind == dnnl_prelu) {
    for (int axis = 0; axis < network.rank(step.y); ++axis)
      step.post_op.mask |= (network.shape(step.y)[axis] != 1) << axis;
  }
  switch (op.algorithm) {
    case dnnl_binary_select:
      step.z = trail.backward(from.operand(DNNL_ARG_SRC_2));
      if (step.z == kNoValue) return false;
      if (is_second) step.z = network.binary(dnnl_binary_eq, step.z, network.scalar(0));
      break;
    case dnnl_binary_sub:
      if (!is_second) break;
      eltwise(dnnl_eltwise_linear, -1, -0.0F);
      step.post_op.algorithm = dnnl_binary_add;
      break;
    case dnnl_binary_add:
    case dnnl_binary_mul:
    case dnnl_binary_max:
    case dnnl_binary_min:
      break;
    default:
      if (is_second) return false;
  }
  to.epilogue.push_back(step);
  return true;
}

bool fold_through(Network& network, Node& node, int id, bool only_into_products) {
  const Value x = node.operand(id), result = node.operand(DNNL_ARG_DST);
  if (x == kNoValue || network.shape(x) != network.shape(result) ||
      network.tensors[x].is_constant != network.tensors[result].is_constant)
    return false;
  const Trail trail(network, x, true);
  Node* producer = trail.writer();
  if (!producer || (only_into_products && !is_forward_product(*producer)) ||
      !has_open_epilogue(network, *producer, trail.start()) ||
      !take_steps(network, node, id, trail, *producer))
    return false;

  // The result takes the operand's place, and the producer takes the node's turn.
  Tensor& tensor = network.tensors[result];
  const int turn = tensor.writer;
  for (const Value value : trail.values()) network.tensors[value].type = tensor.type;
  if (trail.start() == x) {
    producer->set(DNNL_ARG_DST, result);
  } else {
    tensor.writer = -1;
    tensor.base = network.tensors[x].base;
    tensor.lens = network.tensors[x].lens;
  }
  node = std::move(*producer);
  for (const Operand& written : node.writes) network.tensors[written.value].writer = turn;
  return true;
}

}  // namespace

void fold_into_epilogue(Network& network, Node& node) {
  const dnnl_primitive_kind_t kind = node.op.kind;
  const bool is_elementwise =
      kind == dnnl_eltwise || kind == dnnl_binary || kind == dnnl_prelu || kind == dnnl_reorder;
  if (!is_elementwise || !is_bare(&node, kind)) return;
  // A product's epilogue is free; any other is part of a pass over memory.
  for (const bool only_into_products : {true, false})
    for (const int id : {DNNL_ARG_SRC_0, DNNL_ARG_SRC_1})
      if (fold_through(network, node, id, only_into_products)) return;
}

}  // namespace tilednn::graph
