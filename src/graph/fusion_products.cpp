// What a product can take into its own operands: quantization before it, and per-channel steps
// after it.
#include <cstring>

#include "graph/fusion.hpp"

namespace tilednn::graph {
namespace {

/// A product's operand as it was before it was dequantized.
struct Quantized {
  Value value;
  Attributes attributes;
  std::vector<Operand> factors;
};

/// The size along each axis of a tensor's scales or zero points.
Shape groups_of(Shape shape, const Quantization& given) {
  const int first = shape.size() - static_cast<int>(given.groups.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Dim group = axis < first ? 1 : given.groups[axis - first];
    shape[axis] = given.mask >> axis & 1 ? shape[axis] / group : 1;
  }
  return shape;
}

/// The reverse, for argument `id`. Nothing if there are groups along other axes than the last two.
std::optional<Quantization> quantization_of(int id, const Shape& whole, const Shape& groups,
                                            dnnl_data_type_t type) {
  Quantization result{id, 0, type};
  const int rank = whole.size();
  for (int axis = 0; axis < rank; ++axis) {
    if (groups[axis] == 1) continue;
    result.mask |= 1 << axis;
    if (groups[axis] == whole[axis]) continue;
    if (axis < rank - 2) return std::nullopt;
    result.groups.resize(2, 1);
    result.groups[axis - (rank - 2)] = whole[axis] / groups[axis];
  }
  return result;
}

/// Whether the node only dequantizes, and has elements that a trail can carry to `result`.
bool is_dequantization(const Network& network, const Node* node, Value result) {
  return is_bare(node, dnnl_reorder) && is_quantized(*node) &&
         node->operand(scales_id(DNNL_ARG_DST)) == kNoValue && is_real(network.type(result)) &&
         elements_of(network.shape(result)) > 0;
}

/// The number in a literal that has only one.
template <class Number>
std::optional<Number> known_number(Network& network, Value value) {
  if (value == kNoValue) return std::nullopt;
  const Tensor& tensor = network.tensors[Trail(network, value).start()];
  if (tensor.literal < 0 || elements_of(tensor.shape) != 1) return std::nullopt;
  Number number;
  std::memcpy(&number, &network.literals[tensor.literal], sizeof number);
  return number;
}

std::optional<Quantized> quantized(Network& network, const Node& product, int id) {
  const Value operand = product.operand(id);
  const Trail trail(network, operand);
  const Node* source = trail.writer();
  if (!is_dequantization(network, source, operand)) return std::nullopt;
  const Value stored = source->operand(DNNL_ARG_SRC);
  if (bits_of(network.type(stored)) > 8) return std::nullopt;

  // A row of 4-bit values cannot start inside a byte, as it might after a reshape, or in a
  // convolution's channels-last copy.
  const auto is_narrow = [&](const Operand& read) { return bits_of(network.type(read.value)) < 8; };
  if (std::ranges::any_of(source->reads, is_narrow) &&
      (trail.regroups() || product.op.kind != dnnl_matmul))
    return std::nullopt;

  Quantized result{trail.forward(stored)};
  const auto carry = [&](std::vector<Quantization> Attributes::* list, int (*row_id)(int)) {
    return std::ranges::all_of(source->op.attributes.*list, [&](const Quantization& given) {
      const Value factor = trail.forward(network.reshaped(source->operand(row_id(given.id)),
                                                          groups_of(network.shape(stored), given)));
      if (factor == kNoValue) return false;
      const auto moved =
          quantization_of(id, network.shape(operand), network.shape(factor), given.type);
      if (moved) (result.attributes.*list).push_back(*moved);
      result.factors.push_back({row_id(id), factor});
      return moved.has_value();
    });
  };
  if (!carry(&Attributes::scales, scales_id) || !carry(&Attributes::zero_points, zero_points_id))
    return std::nullopt;
  return result;
}

void adopt(Node& product, int id, const Quantized& operand) {
  Attributes& attributes = product.op.attributes;
  product.set(id, operand.value);
  for (const Operand& factor : operand.factors) product.reads.push_back(factor);
  for (const Quantization& scales : operand.attributes.scales) attributes.scales.push_back(scales);
  for (const Quantization& points : operand.attributes.zero_points)
    attributes.zero_points.push_back(points);
}

/// One factor for each output channel, or one for all, shaped to broadcast to the weights.
Value along_weights(Network& network, const Node& product, Value factors) {
  if (product.op.kind == dnnl_matmul) return factors;
  if (elements_of(network.shape(factors)) == 1) return network.reshaped(factors, {});
  Shape shape = network.shape(product.operand(DNNL_ARG_WEIGHTS));
  std::fill(shape.end() - product.op.window.axes - 1, shape.end(), 1);
  return network.reshaped(factors, shape);
}

/// The same numbers before they were rounded, if a cast did that.
Value before_cast(Network& network, Value value) {
  const Trail trail(network, value);
  const Node* cast = trail.writer();
  const bool rounds =
      network.type(value) == dnnl_bf16 && is_bare(cast, dnnl_reorder) && !is_quantized(*cast);
  return rounds ? trail.forward(cast->operand(DNNL_ARG_SRC)) : value;
}

/// False if the first step of the epilogue has to stay there.
bool fold_step(Network& network, Node& product, const Fused& step) {
  if (step.post_op.kind != dnnl_binary || step.z != kNoValue) return false;
  const bool is_matmul = product.op.kind == dnnl_matmul;
  const Shape& result = network.shape(product.operand(DNNL_ARG_DST));
  const int axis = is_matmul ? result.size() - 1 : 1;
  const Dim count = elements_of(network.shape(step.y));
  if (count == 0 || count != network.shape(step.y)[axis]) return false;

  const Value weights = product.operand(DNNL_ARG_WEIGHTS), bias = product.operand(DNNL_ARG_BIAS);
  const Value y = is_matmul ? step.y : network.reshaped(step.y, {count});
  const dnnl_data_type_t real = real_type(network.type(weights));
  if (network.type(y) == dnnl_f64 && real != dnnl_f64) return false;
  const auto is_constant = [&](Value value) { return network.tensors[value].is_constant; };
  if (bias != kNoValue && elements_of(network.shape(bias)) > result[axis]) return false;

  const dnnl_alg_kind_t algorithm = step.post_op.algorithm;
  if (algorithm == dnnl_binary_mul || algorithm == dnnl_binary_div) {
    // Rounding bf16 weights again costs no more than the rounding of a bf16 result that it spares.
    const dnnl_data_type_t type = network.type(weights);
    const bool may_round = type == dnnl_bf16 && network.type(product.operand(DNNL_ARG_DST)) == type;
    if (!is_constant(weights) || !is_constant(y) || (type != real && !may_round)) return false;
    const Value scaled = network.binary(algorithm, before_cast(network, weights),
                                        along_weights(network, product, step.y), real);
    product.set(DNNL_ARG_WEIGHTS, type == real ? scaled : network.converted(scaled, type));
    if (bias == kNoValue) return true;
  } else if ((algorithm != dnnl_binary_add && algorithm != dnnl_binary_sub) ||
             (bias == kNoValue && count != result[axis])) {
    return false;
  }
  if (bias != kNoValue) {
    product.set(DNNL_ARG_BIAS, network.binary(algorithm, bias, y, real));
  } else if (algorithm == dnnl_binary_sub) {
    product.set(DNNL_ARG_BIAS, network.eltwise(dnnl_eltwise_linear, y, -1, 0, real));
  } else {
    product.set(DNNL_ARG_BIAS, y);
  }
  return true;
}

}  // namespace

void fold_dequantization(Network& network, Node& node) {
  if (!is_forward_product(node)) return;
  const std::optional<Quantized> weights = quantized(network, node, DNNL_ARG_WEIGHTS);
  if (!weights) return;
  const std::optional<Quantized> src = quantized(network, node, DNNL_ARG_SRC);
  if (src) adopt(node, DNNL_ARG_SRC, *src);
  // Only a matmul has kernels that decode weights as they go.
  if (src || node.op.kind == dnnl_matmul) adopt(node, DNNL_ARG_WEIGHTS, *weights);
}

void fold_quantized_residual(Network& network, Node& node) {
  if (!adds_first(node) || node.epilogue[0].post_op.kind != dnnl_binary) return;
  const Value residual = node.epilogue[0].y, result = node.operand(DNNL_ARG_DST);
  const Trail trail(network, residual);
  const Node* source = trail.writer();
  if (!is_dequantization(network, source, residual) ||
      network.shape(residual) != network.shape(result))
    return;
  const Value stored = source->operand(DNNL_ARG_SRC),
              points = source->operand(zero_points_id(DNNL_ARG_SRC));
  const auto scale = known_number<float>(network, source->operand(scales_id(DNNL_ARG_SRC)));
  const auto point = points == kNoValue ? 0 : known_number<int32_t>(network, points);
  if (scale && point && network.type(stored) == network.type(result) &&
      bits_of(network.type(stored)) == 8)
    node.epilogue[0] = {{.kind = dnnl_sum, .alpha = *scale, .zero_point = *point},
                        trail.forward(stored)};
}

void fold_into_weights(Network& network, Node& node) {
  if (!is_forward_product(node) || !node.op.attributes.post_ops.empty()) return;
  while (!node.epilogue.empty() && fold_step(network, node, node.epilogue.front()))
    node.epilogue.erase(node.epilogue.begin());
}

}  // namespace tilednn::graph
