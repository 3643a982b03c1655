// Checks and lowers an operation by its row in the table of kinds.
#pragma once

#include "graph/network.hpp"
#include "graph/op.hpp"

namespace tilednn::graph {

/// Such as `MatMul "fc1" (id 7)`, for errors.
std::string label_of(const Op&);

/// Throws `invalid_graph_op` unless its operands and attributes are those of its kind.
void check(const Op&);

/// Whether `lower` serves it, as far as can be told without shapes.
bool is_supported(const Op&);

/// Adds what a supported operation computes, and returns its outputs, whose shapes it infers. A
/// boolean tensor is u8. Throws `invalid_arguments` if the shapes do not fit.
std::vector<Value> lower(Network&, const Op&, std::span<const Value> inputs);

}  // namespace tilednn::graph
