// A graph as its caller describes it.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/base.hpp"
#include "oneapi/dnnl/dnnl_graph_types.h"

namespace tilednn::graph {

using LogicalTensor = dnnl_graph_logical_tensor_t;

/// A type of its own, because libstdc++ takes a variant of only vectors and strings never to be
/// without a value, and then destroys garbage when a copy finds no memory.
struct Word {
  std::string text;

  bool operator==(const Word&) const = default;
};

/// A single number is a list of one, and a bool is a number.
using Attribute = std::variant<std::vector<float>, std::vector<Dim>, Word>;

struct Op {
  size_t id;
  dnnl_graph_op_kind_t kind;
  std::string name;
  std::vector<LogicalTensor> inputs, outputs;
  std::map<dnnl_graph_op_attr_t, Attribute> attributes;
};

struct Arithmetic {
  dnnl_fpmath_mode_t mode = dnnl_fpmath_mode_strict;
  bool covers_integers = false;
};

struct Partition {
  size_t id;
  dnnl_engine_kind_t engine_kind;
  Arithmetic arithmetic;
  bool is_supported;
  std::vector<Op> ops;  ///< each after those whose results it reads
  std::vector<LogicalTensor> inputs, outputs;
};

}  // namespace tilednn::graph
