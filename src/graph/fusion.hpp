// The rules that make fewer nodes of many. Each looks at one node of a sorted network.
#pragma once

#include "core/types.hpp"
#include "graph/lenses.hpp"
#include "ops/quantization.hpp"

namespace tilednn::graph {

/// Applies them all, and leaves the network sorted.
void fuse(Network&, std::span<const Value> outputs);

/// Makes an elementwise node a step in the epilogue of the node that feeds it.
void fold_into_epilogue(Network&, Node&);
/// Makes one node of a matmul, the softmax before it and the matmul before that.
void find_attention(Network&, Node&);
/// Lets a product read quantized tensors in place of their dequantized copies.
void fold_dequantization(Network&, Node&);
/// Moves the per-channel steps that start a product's epilogue into its bias and weights.
void fold_into_weights(Network&, Node&);
/// Lets a product add a quantized residual as it lies, by a `sum` whose operand is what its
/// destination must hold beforehand.
void fold_quantized_residual(Network&, Node&);

inline bool is_forward_product(const Node& node) {
  return ops::is_product(node.op) && !node.op.is_backward();
}

/// Whether it is a product whose epilogue starts by adding a tensor.
inline bool adds_first(const Node& node) {
  if (!is_forward_product(node) || !node.op.attributes.post_ops.empty() || node.epilogue.empty())
    return false;
  const PostOp& first = node.epilogue[0].post_op;
  return first.algorithm == dnnl_binary_add || first.kind == dnnl_sum;
}

inline bool is_quantized(const Node& node) {
  return !node.op.attributes.scales.empty() || !node.op.attributes.zero_points.empty();
}

/// Whether the node is this kind of forward operation and nothing more.
inline bool is_bare(const Node* node, dnnl_primitive_kind_t kind) {
  return node && node->op.kind == kind && !node->op.is_backward() && node->epilogue.empty() &&
         node->op.attributes.post_ops.empty() && !node->op.attributes.dropout;
}

/// The types whose rounding a fused step may skip.
constexpr bool is_real(dnnl_data_type_t type) {
  return type == dnnl_f32 || type == dnnl_bf16 || type == dnnl_f16 || type == dnnl_f64;
}

}  // namespace tilednn::graph
