// Attention is a matmul of the softmax of a matmul, whose epilogue has taken in scales and masks.
#include "graph/fusion.hpp"
#include "ops/attention.hpp"

namespace tilednn::graph {
namespace {

/// The node that writes `value` for this use alone, seen through reshapes that keep its rows.
const Node* row_writer(Network& network, Value value) {
  const Trail trail(network, value, true);
  const Shape &from = network.shape(trail.start()), &to = network.shape(value);
  const bool keeps_rows = !trail.has(Lens::kPermuted) && !from.empty() && from.back() == to.back();
  return keeps_rows && is_real(network.type(value)) ? trail.writer() : nullptr;
}

const Node* binary_writer(const Network& network, Value value) {
  const int writer = network.tensors[value].writer;
  return writer >= 0 && is_bare(&network.nodes[writer], dnnl_binary) ? &network.nodes[writer]
                                                                     : nullptr;
}

/// Whether each element of `value` is its index along `axis` of `shape`.
bool is_index(const Network& network, Value value, const Shape& shape, int axis) {
  const Tensor& tensor = network.tensors[value];
  return tensor.counts && tensor.shape.size() == shape.size() &&
         tensor.shape[axis] == shape[axis] && elements_of(tensor.shape) == shape[axis];
}

/// If `condition` is `row + diagonal >= column`: the diagonal, or `kNoValue` for 0.
std::optional<Value> causal_diagonal(Network& network, Value condition, const Shape& scores) {
  const Node* compare = binary_writer(network, condition);
  const int rank = scores.size();
  if (!compare || compare->op.algorithm != dnnl_binary_ge ||
      !is_index(network, compare->operand(DNNL_ARG_SRC_1), scores, rank - 1))
    return std::nullopt;

  Value rows = compare->operand(DNNL_ARG_SRC_0), diagonal = kNoValue;
  // The documented form adds one length and subtracts another.
  for (int terms = 0; terms < 2 && binary_writer(network, rows); ++terms) {
    const Node& shift = *binary_writer(network, rows);
    const dnnl_alg_kind_t algorithm = shift.op.algorithm;
    const Value term = shift.operand(DNNL_ARG_SRC_1);
    if ((algorithm != dnnl_binary_add && algorithm != dnnl_binary_sub) ||
        network.type(rows) != dnnl_s32 || network.type(term) != dnnl_s32 ||
        elements_of(network.shape(term)) != 1)
      return std::nullopt;
    diagonal = network.binary(algorithm, diagonal == kNoValue ? network.scalar(0) : diagonal, term,
                              dnnl_s32);
    rows = shift.operand(DNNL_ARG_SRC_0);
  }
  return is_index(network, rows, scores, rank - 2) ? std::optional(diagonal) : std::nullopt;
}

bool is_plain_matmul(const Network& network, const Node* node) {
  return node && node->op.kind == dnnl_matmul && !node->is_sealed && !is_quantized(*node) &&
         node->op.attributes.post_ops.empty() && node->operand(DNNL_ARG_BIAS) == kNoValue &&
         is_real(network.type(node->operand(DNNL_ARG_SRC))) &&
         is_real(network.type(node->operand(DNNL_ARG_WEIGHTS)));
}

}  // namespace

void find_attention(Network& network, Node& node) {
  if (!is_plain_matmul(network, &node)) return;
  const Value weights = node.operand(DNNL_ARG_SRC), result = node.operand(DNNL_ARG_DST);
  const Node* softmax = row_writer(network, weights);
  if (!is_bare(softmax, dnnl_softmax) || softmax->op.algorithm == dnnl_softmax_log ||
      softmax->op.axis != network.rank(softmax->operand(DNNL_ARG_SRC)) - 1)
    return;
  const Node* product = row_writer(network, softmax->operand(DNNL_ARG_SRC));
  if (!is_plain_matmul(network, product)) return;
  const Shape& scores = network.shape(product->operand(DNNL_ARG_DST));
  // Values with more of a batch than the scores would have them computed again.
  if (scores != network.shape(weights) ||
      !std::equal(scores.begin(), scores.end() - 1, network.shape(result).begin()))
    return;

  std::vector<Fused> epilogue = product->epilogue;
  std::optional<Value> diagonal;
  Value fill = kNoValue;
  if (!epilogue.empty() && epilogue.back().z != kNoValue &&
      elements_of(network.shape(epilogue.back().y)) == 1)
    diagonal = causal_diagonal(network, epilogue.back().z, scores);
  if (diagonal) {
    fill = epilogue.back().y;
    epilogue.pop_back();
  }
  const ops::Attending how{1, diagonal.has_value(), softmax->op.algorithm};
  network.add(
      [how](const Layouts& at, const Attributes& attributes) {
        return ops::attention({at(DNNL_ARG_SRC_0), at(DNNL_ARG_SRC_1), at(DNNL_ARG_SRC_2),
                               at(DNNL_ARG_DST), at(DNNL_ARG_SHIFT), at(DNNL_ARG_BIAS)},
                              how, attributes);
      },
      {{DNNL_ARG_SRC_0, product->operand(DNNL_ARG_SRC)},
       {DNNL_ARG_SRC_1, product->operand(DNNL_ARG_WEIGHTS)},
       {DNNL_ARG_SRC_2, node.operand(DNNL_ARG_WEIGHTS)},
       {DNNL_ARG_SHIFT, diagonal.value_or(kNoValue)},
       {DNNL_ARG_BIAS, fill}},
      {{DNNL_ARG_DST, result}}, product->op.attributes);
  network.nodes.back().epilogue = std::move(epilogue);
  network.tensors[result].is_constant &= network.tensors[weights].is_constant;
}

}  // namespace tilednn::graph
