// From a partition and its callers' tensors to plans.
#pragma once

#include "core/plan.hpp"
#include "graph/op.hpp"

namespace tilednn::graph {

/// The slots of both plans are the inputs, the outputs, the literals and the prepared constants.
struct Compiled {
  std::vector<LogicalTensor> inputs, outputs;  ///< in the caller's order, all known and strided
  std::vector<std::byte> literals;
  size_t constant_bytes = 0;
  std::unique_ptr<Plan> prepare;  ///< writes the constants, from constant inputs; may be null
  std::unique_ptr<Plan> run;
  std::vector<dnnl_graph_inplace_pair_t> in_place;
};

struct Target {
  const Device& device;
  /// If not, every input counts as a variable, and nothing is prepared.
  bool keeps_constants;
  /// What a few images may take up, if they are to stay in cache from layer to layer; else 0.
  Dim cache_bytes;
};

Compiled compile(const Target&, const Partition&, std::vector<LogicalTensor> inputs,
                 std::vector<LogicalTensor> outputs);

/// For a strided tensor whose sizes are known. A scalar is a vector of one, and a boolean is u8.
Layout layout_of(const LogicalTensor&);

}  // namespace tilednn::graph
