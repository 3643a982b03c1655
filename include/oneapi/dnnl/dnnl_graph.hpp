// The C++ form of dnnl_graph.h.
#pragma once

// Programs written for oneDNN count on getting these from here.
#include <limits>
#include <utility>

#include "oneapi/dnnl/cpp/graph_op.hpp"

namespace dnnl_detail {

inline std::vector<const_dnnl_graph_tensor_t> handles_of(
    const std::vector<dnnl::graph::tensor>& tensors) {
  std::vector<const_dnnl_graph_tensor_t> handles(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) handles[i] = tensors[i].get();
  return handles;
}

// For a list that one function counts and another copies.
template <typename Item, typename Owner, typename Count, typename C, typename Element>
std::vector<Item> listed(Count count, dnnl_status_t (*copy)(C, size_t, Element*),
                         const Owner& owner) {
  const char* failure = "could not query a graph or its partition";
  std::vector<Element> list(dnnl_detail::ask<size_t>(failure, count, owner));
  if (!list.empty()) dnnl_detail::call(failure, copy, owner, list.size(), list.data());
  return {list.begin(), list.end()};
}

}  // namespace dnnl_detail

namespace dnnl {
namespace graph {

enum class status {
  success = dnnl_success,
  out_of_memory = dnnl_out_of_memory,
  invalid_arguments = dnnl_invalid_arguments,
  unimplemented = dnnl_unimplemented,
  last_impl_reached = dnnl_last_impl_reached,
  runtime_error = dnnl_runtime_error,
  not_required = dnnl_not_required,
  invalid_graph = dnnl_invalid_graph,
  invalid_graph_op = dnnl_invalid_graph_op,
  invalid_shape = dnnl_invalid_shape,
  invalid_data_type = dnnl_invalid_data_type,
};

class compiled_partition : public compiled_partition_handle {
 public:
  compiled_partition() = default;
  compiled_partition(dnnl_graph_compiled_partition_t owned) : handle(owned) {}

  logical_tensor query_logical_tensor(size_t id) const {
    return logical_tensor(
        ask<dnnl_graph_logical_tensor_t>(dnnl_graph_compiled_partition_query_logical_tensor, id));
  }

  logical_tensor get_scratchpad_logical_tensor() const {
    return logical_tensor(ask<dnnl_graph_logical_tensor_t>(
        dnnl_graph_compiled_partition_get_scratchpad_logical_tensor));
  }

  // The ids of an input, and of an output that may be given its memory.
  std::vector<std::pair<size_t, size_t>> get_inplace_ports() const {
    size_t count = 0;
    const auto* pairs = ask<const dnnl_graph_inplace_pair_t*>(
        dnnl_graph_compiled_partition_get_inplace_ports, &count);
    std::vector<std::pair<size_t, size_t>> ids(count);
    for (size_t i = 0; i < count; ++i) ids[i] = {pairs[i].input_id, pairs[i].output_id};
    return ids;
  }

  void execute(stream& strm, const std::vector<tensor>& inputs, const std::vector<tensor>& outputs,
               const tensor& scratchpad = tensor()) const {
    dnnl_detail::call("failed to run a partition", dnnl_graph_compiled_partition_execute_v2, *this,
                      strm, inputs.size(), dnnl_detail::handles_of(inputs).data(), outputs.size(),
                      dnnl_detail::handles_of(outputs).data(), scratchpad.get(true));
  }

 private:
  template <typename Answer, typename Getter, typename... Args>
  Answer ask(Getter getter, const Args&... args) const {
    return dnnl_detail::ask<Answer>("could not query a compiled partition", getter, *this, args...);
  }
};

class partition : public partition_handle {
 public:
  enum class policy {
    fusion = dnnl_graph_partition_policy_fusion,
    debug = dnnl_graph_partition_policy_debug,
  };

  partition() = default;
  partition(dnnl_graph_partition_t owned) : handle(owned) {}
  partition(const op& only, engine::kind kind)
      : handle(dnnl_detail::create("failed to make a partition", false,
                                   dnnl_graph_partition_create_with_op, only, kind)) {}

  size_t get_id() const { return ask(dnnl_graph_partition_get_id); }
  size_t get_ops_num() const { return ask(dnnl_graph_partition_get_op_num); }
  bool is_supported() const { return ask(dnnl_graph_partition_is_supported) != 0; }
  engine::kind get_engine_kind() const {
    return static_cast<engine::kind>(ask(dnnl_graph_partition_get_engine_kind));
  }

  std::vector<size_t> get_ops() const {
    return dnnl_detail::listed<size_t>(dnnl_graph_partition_get_op_num,
                                       dnnl_graph_partition_get_ops, *this);
  }
  std::vector<logical_tensor> get_input_ports() const {
    return dnnl_detail::listed<logical_tensor>(dnnl_graph_partition_get_input_ports_num,
                                               dnnl_graph_partition_get_input_ports, *this);
  }
  std::vector<logical_tensor> get_output_ports() const {
    return dnnl_detail::listed<logical_tensor>(dnnl_graph_partition_get_output_ports_num,
                                               dnnl_graph_partition_get_output_ports, *this);
  }

  compiled_partition compile(const std::vector<logical_tensor>& inputs,
                             const std::vector<logical_tensor>& outputs, const engine& eng) const {
    const char* failure = "failed to compile a partition";
    compiled_partition compiled =
        dnnl_detail::create(failure, false, dnnl_graph_compiled_partition_create, *this);
    dnnl_detail::call(failure, dnnl_graph_partition_compile, *this, compiled, inputs.size(),
                      pointers_to(inputs).data(), outputs.size(), pointers_to(outputs).data(), eng);
    return compiled;
  }

 private:
  template <typename Answer>
  Answer ask(dnnl_status_t (*getter)(const_dnnl_graph_partition_t, Answer*)) const {
    return dnnl_detail::ask<Answer>("could not query a partition", getter, *this);
  }

  static std::vector<const dnnl_graph_logical_tensor_t*> pointers_to(
      const std::vector<logical_tensor>& tensors) {
    std::vector<const dnnl_graph_logical_tensor_t*> pointers(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) pointers[i] = &tensors[i].data;
    return pointers;
  }
};

class graph : public graph_handle {
 public:
  graph(engine::kind kind)
      : handle(
            dnnl_detail::create("failed to make a graph", false, dnnl_graph_graph_create, kind)) {}
  graph(engine::kind kind, fpmath_mode mode) : graph(kind) { set_fpmath_mode(mode); }

  void set_fpmath_mode(fpmath_mode mode, bool apply_to_int = false) {
    dnnl_detail::call("could not set a graph's arithmetic", dnnl_graph_graph_set_fpmath_mode, *this,
                      mode, apply_to_int);
  }

  void get_fpmath_mode(fpmath_mode& mode, bool& apply_to_int) const {
    dnnl_fpmath_mode_t value{};
    apply_to_int = dnnl_detail::ask<int>("could not query a graph",
                                         dnnl_graph_graph_get_fpmath_mode, *this, &value) != 0;
    mode = static_cast<fpmath_mode>(value);
  }

  status add_op(const op& added, bool allow_exception = true) {
    const dnnl_status_t code = dnnl_graph_add_op(get(), added.get());
    if (allow_exception) error::wrap_c_api(code, "could not add an operation");
    return static_cast<status>(code);
  }

  void finalize() {
    dnnl_detail::call("could not finalize a graph", dnnl_graph_graph_finalize, *this);
  }

  bool is_finalized() const {
    return dnnl_detail::ask<uint8_t>("could not query a graph", dnnl_graph_graph_is_finalized,
                                     *this) != 0;
  }

  std::vector<partition> get_partitions(partition::policy policy = partition::policy::fusion) {
    const char* failure = "could not partition a graph";
    dnnl_detail::call(failure, dnnl_graph_graph_filter, *this, policy);
    struct not_yet_owned {
      ~not_yet_owned() {
        for (dnnl_graph_partition_t each : list) dnnl_graph_partition_destroy(each);
      }
      std::vector<dnnl_graph_partition_t> list;
    } found;
    found.list.resize(dnnl_detail::ask<size_t>(failure, dnnl_graph_graph_get_partition_num, *this));
    std::vector<partition> partitions(found.list.size());
    if (partitions.empty()) return partitions;
    dnnl_detail::call(failure, dnnl_graph_graph_get_partitions, *this, partitions.size(),
                      found.list.data());
    while (!found.list.empty()) {
      dnnl_graph_partition_t last = found.list.back();
      found.list.pop_back();
      partitions[found.list.size()].reset(last);
    }
    return partitions;
  }
};

inline int get_compiled_partition_cache_capacity() {
  return dnnl_detail::ask<int>("could not get a capacity",
                               dnnl_graph_get_compiled_partition_cache_capacity);
}

inline void set_compiled_partition_cache_capacity(int capacity) {
  dnnl_detail::call("could not set a capacity", dnnl_graph_set_compiled_partition_cache_capacity,
                    capacity);
}

inline int get_constant_tensor_cache() {
  return dnnl_detail::ask<int>("could not query the cache", dnnl_graph_get_constant_tensor_cache);
}

inline void set_constant_tensor_cache(int flag) {
  dnnl_detail::call("could not switch the cache", dnnl_graph_set_constant_tensor_cache, flag);
}

inline size_t get_constant_tensor_cache_capacity(engine::kind kind) {
  return dnnl_detail::ask<size_t>("could not get a capacity",
                                  dnnl_graph_get_constant_tensor_cache_capacity, kind);
}

inline void set_constant_tensor_cache_capacity(engine::kind kind, size_t size) {
  dnnl_detail::call("could not set a capacity", dnnl_graph_set_constant_tensor_cache_capacity, kind,
                    size);
}

enum class graph_dump_mode : unsigned {
  none = dnnl_graph_dump_mode_none,
  subgraph = dnnl_graph_dump_mode_subgraph,
  graph = dnnl_graph_dump_mode_graph,
};
DNNL_DEFINE_BITMASK_OPS(graph_dump_mode)

inline status set_dump_mode(graph_dump_mode modes) {
  return static_cast<status>(dnnl_graph_set_dump_mode(static_cast<dnnl_graph_dump_mode_t>(modes)));
}

}  // namespace graph
}  // namespace dnnl

namespace oneapi {
namespace dnnl = ::dnnl;  // NOLINT(misc-unused-alias-decls)
}
