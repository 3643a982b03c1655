// One small graph, for tests of how partitions are run.
#pragma once

#include <cstring>
#include <oneapi/dnnl/dnnl_graph.hpp>

#include "api_values.hpp"

namespace harness {

namespace graph = dnnl::graph;
using Logical = graph::logical_tensor;

inline Logical logical(size_t id, const Dims& dims, Logical::property_type property = {}) {
  return {id, Logical::data_type::f32, dims, Logical::layout_type::strided, property};
}

// Floats on any engine.
struct Filled {
  Filled(const Logical& described, const dnnl::engine& engine, float value)
      : memory(dense({int64_t(described.get_mem_size() / sizeof(float))}), engine),
        tensor(described, engine, memory.get_data_handle()) {
    fill(value);
  }

  void fill(float value) const {
    auto* data = memory.map_data<float>();
    std::fill_n(data, memory.get_desc().get_dims()[0], value);
    memory.unmap_data(data);
  }

  // NaN if its elements differ.
  float value() const {
    auto* data = memory.map_data<float>();
    const int64_t size = memory.get_desc().get_dims()[0];
    const float found = std::count(data, data + size, data[0]) == size ? data[0] : NAN;
    memory.unmap_data(data);
    return found;
  }

  dnnl::memory memory;
  graph::tensor tensor;
};

// Sets the capacity of the cache of constants, until the end of the scope.
struct CacheCapacity {
  CacheCapacity(const dnnl::engine& engine, size_t mebibytes) {
    graph::set_constant_tensor_cache_capacity(engine.get_kind(), mebibytes);
  }
  CacheCapacity(const CacheCapacity&) = delete;
  ~CacheCapacity() { dnnl_graph_set_constant_tensor_cache(0); }
};

// y = x |w| |w|, which has a temporary, and a constant to prepare. With x and w all of one value,
// y is x (w side)^2.
struct TwoProducts {
  explicit TwoProducts(const dnnl::engine& engine, int64_t side = 16)
      : engine(engine),
        x(logical(0, {4, side})),
        w(logical(1, {side, side}, Logical::property_type::constant)),
        y(logical(4, {4, side})) {
    using Kind = graph::op::kind;
    const Logical size = logical(2, {side, side}), between = logical(3, {4, side});
    graph::graph whole(engine.get_kind());
    whole.add_op({0, Kind::Abs, {w}, {size}});
    whole.add_op({1, Kind::MatMul, {x, size}, {between}});
    whole.add_op({2, Kind::MatMul, {between, size}, {y}});
    whole.finalize();
    partition = whole.get_partitions().at(0);
    compiled = partition.compile({x, w}, {y}, engine);
  }

  // For x = 1.
  float run(const Filled& weights, const graph::tensor& scratchpad = {}) const {
    const Filled input(x, engine, 1), output(y, engine, 0);
    dnnl::stream stream(engine);
    compiled.execute(stream, {input.tensor, weights.tensor}, {output.tensor}, scratchpad);
    stream.wait();
    return output.value();
  }

  dnnl::engine engine;
  Logical x, w, y;
  graph::partition partition;
  graph::compiled_partition compiled;
};

}  // namespace harness
