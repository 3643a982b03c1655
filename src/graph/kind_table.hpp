// The one table of the graph API's kinds of operation.
#pragma once

#include "graph/lowering.hpp"

namespace tilednn::graph {

struct AttributeSet {
  constexpr AttributeSet(Attr one) : bits(uint64_t{1} << static_cast<int>(one)) {}
  constexpr AttributeSet(std::initializer_list<AttributeSet> parts = {}) {
    for (const AttributeSet part : parts) bits |= part.bits;
  }
  constexpr bool meets(AttributeSet other) const { return bits & other.bits; }

  uint64_t bits = 0;
};

struct Count {
  constexpr Count(size_t exactly) : least(exactly), most(exactly) {}
  constexpr Count(size_t from, size_t to) : least(from), most(to) {}

  size_t least, most;
};

struct Kind {
  dnnl_graph_op_kind_t id;
  const char* name;
  Count inputs, outputs;
  Lower* lower;
  dnnl_alg_kind_t algorithm{};
  AttributeSet required{}, optional{};
  const char* words = "";  ///< that its `mode`, `qtype` or `weights_format` may be
};

/// Null if the API has no such kind.
const Kind* kind_of(const Op&);

}  // namespace tilednn::graph
