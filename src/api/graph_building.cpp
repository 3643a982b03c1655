// Operations, graphs and partitions.
#include "api/graph.hpp"
#include "graph/graph.hpp"

using namespace tilednn;
using namespace tilednn::api;

struct dnnl_graph_op : graph::Op {};

struct dnnl_graph_graph : graph::Graph {
  using Graph::Graph;
  std::vector<dnnl_graph_partition> filtered;
};

namespace {

dnnl_graph_partition handle_of(graph::Partition&& partition) {
  return {std::make_shared<graph::Partition>(std::move(partition))};
}

const graph::Partition& contents(const_dnnl_graph_partition_t partition) { return *AT(partition); }

/// An attribute that is one number takes the first, whatever the count.
template <class Stored, class Given>
dnnl_status_t set_numbers(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, const Given* value,
                          size_t count) {
  return guard({"graph"}, [&] {
    if (name < dnnl_graph_op_attr_scales ||
        (name >= dnnl_graph_op_attr_axis && name < dnnl_graph_op_attr_axes))
      count = 1;
    require(value || count == 0, "`value` is null");
    AT(op).attributes[name] = std::vector<Stored>(value, value + count);
  });
}

template <class Items, class Out, class Convert = std::identity>
void copy_out(Items&& items, size_t num, Out* place, Convert convert = {}) {
  require(num == items.size(), "`num` is ", num, ", and there are ", items.size());
  require(place || num == 0, "the array to fill is null");
  std::ranges::transform(items, place, convert);
}

}  // namespace

dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t* op, size_t id, dnnl_graph_op_kind_t kind,
                                   const char* name) {
  return guard({"graph"}, [&] {
    require(op && name, "`op` or `name` is null");
    *op = new dnnl_graph_op{{id, kind, name, {}, {}, {}}};
  });
}

dnnl_status_t dnnl_graph_op_destroy(dnnl_graph_op_t op) {
  delete op;
  return dnnl_success;
}

dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op, const LogicalTensor* input) {
  return guard({"graph"}, [&] { AT(op).inputs.push_back(checked(input)); });
}

dnnl_status_t dnnl_graph_op_add_output(dnnl_graph_op_t op, const LogicalTensor* output) {
  return guard({"graph"}, [&] { AT(op).outputs.push_back(checked(output)); });
}

dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const float* value, size_t count) {
  return set_numbers<float>(op, name, value, count);
}

dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const int64_t* value, size_t count) {
  return set_numbers<Dim>(op, name, value, count);
}

dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                          const uint8_t* value, size_t count) {
  return guard({"graph"}, [&] {
    require(count == 1, "`count` must be 1 for a bool, not ", count);
    AT(op).attributes[name] = std::vector<Dim>{AT(value) != 0};
  });
}

// Programs written for oneDNN pass any count with a C string.
dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const char* value, size_t count) {
  return guard({"graph"}, [&] {
    require(value && count > 0, "`value` is null or empty");
    AT(op).attributes[name] = graph::Word{value};
  });
}

dnnl_status_t dnnl_graph_op_get_id(const_dnnl_graph_op_t op, size_t* id) {
  return guard({"graph"}, [&] { AT(id) = AT(op).id; });
}

dnnl_status_t dnnl_graph_op_get_kind(const_dnnl_graph_op_t op, dnnl_graph_op_kind_t* kind) {
  return guard({"graph"}, [&] { AT(kind) = AT(op).kind; });
}

dnnl_status_t dnnl_graph_graph_create(dnnl_graph_graph_t* graph, dnnl_engine_kind_t kind) {
  return dnnl_graph_graph_create_with_fpmath_mode(graph, kind, dnnl_fpmath_mode_strict);
}

dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t* graph,
                                                       dnnl_engine_kind_t kind,
                                                       dnnl_fpmath_mode_t mode) {
  return guard({"graph"}, [&] {
    auto made = std::make_unique<dnnl_graph_graph>(kind);
    made->set_arithmetic({mode});
    dnnl_graph_graph_t& place = AT(graph);
    place = made.release();
  });
}

dnnl_status_t dnnl_graph_graph_destroy(dnnl_graph_graph_t graph) {
  delete graph;
  return dnnl_success;
}

dnnl_status_t dnnl_graph_graph_set_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t mode,
                                               int apply_to_int) {
  return guard({"graph"}, [&] { AT(graph).set_arithmetic({mode, apply_to_int != 0}); });
}

dnnl_status_t dnnl_graph_graph_get_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t* mode,
                                               int* apply_to_int) {
  return guard({"graph"}, [&] {
    tell(mode, AT(graph).arithmetic().mode);
    tell(apply_to_int, graph->arithmetic().covers_integers);
  });
}

dnnl_status_t dnnl_graph_add_op(dnnl_graph_graph_t graph, dnnl_graph_op_t op) {
  return guard({"graph"}, [&] { AT(graph).add(AT(op)); });
}

dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph) {
  return guard({"graph"}, [&] { AT(graph).finalize(); });
}

dnnl_status_t dnnl_graph_graph_is_finalized(dnnl_graph_graph_t graph, uint8_t* finalized) {
  return guard({"graph"}, [&] { AT(finalized) = AT(graph).is_finalized(); });
}

dnnl_status_t dnnl_graph_graph_filter(dnnl_graph_graph_t graph,
                                      dnnl_graph_partition_policy_t policy) {
  return guard({"graph"}, [&] {
    std::vector partitions = AT(graph).partitions(policy != dnnl_graph_partition_policy_debug);
    graph->filtered.clear();
    for (graph::Partition& partition : partitions)
      graph->filtered.push_back(handle_of(std::move(partition)));
  });
}

dnnl_status_t dnnl_graph_graph_get_partition_num(const_dnnl_graph_graph_t graph, size_t* num) {
  return guard({"graph"}, [&] { AT(num) = AT(graph).filtered.size(); });
}

dnnl_status_t dnnl_graph_graph_get_partitions(dnnl_graph_graph_t graph, size_t num,
                                              dnnl_graph_partition_t* partitions) {
  return guard({"graph"}, [&] {
    std::vector<std::unique_ptr<dnnl_graph_partition>> copies;
    for (const dnnl_graph_partition& kept : AT(graph).filtered)
      copies.push_back(std::make_unique<dnnl_graph_partition>(kept));
    // The array may be longer than the list.
    copy_out(copies, std::min(num, copies.size()), partitions,
             [](auto& copy) { return copy.release(); });
  });
}

dnnl_status_t dnnl_graph_partition_create_with_op(dnnl_graph_partition_t* partition,
                                                  const_dnnl_graph_op_t op,
                                                  dnnl_engine_kind_t kind) {
  return guard({"graph"}, [&] {
    dnnl_graph_partition_t& place = AT(partition);
    place = new dnnl_graph_partition(handle_of(graph::partition_of(AT(op), kind)));
  });
}

dnnl_status_t dnnl_graph_partition_destroy(dnnl_graph_partition_t partition) {
  delete partition;
  return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_get_id(const_dnnl_graph_partition_t partition, size_t* id) {
  return guard({"graph"}, [&] { AT(id) = contents(partition).id; });
}

dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition,
                                                uint8_t* is_supported) {
  return guard({"graph"}, [&] { AT(is_supported) = contents(partition).is_supported; });
}

dnnl_status_t dnnl_graph_partition_get_engine_kind(const_dnnl_graph_partition_t partition,
                                                   dnnl_engine_kind_t* kind) {
  return guard({"graph"}, [&] { AT(kind) = contents(partition).engine_kind; });
}

dnnl_status_t dnnl_graph_partition_get_op_num(const_dnnl_graph_partition_t partition, size_t* num) {
  return guard({"graph"}, [&] { AT(num) = contents(partition).ops.size(); });
}

dnnl_status_t dnnl_graph_partition_get_ops(dnnl_graph_partition_t partition, size_t num,
                                           size_t* ids) {
  return guard({"graph"}, [&] { copy_out(contents(partition).ops, num, ids, &graph::Op::id); });
}

dnnl_status_t dnnl_graph_partition_get_input_ports_num(const_dnnl_graph_partition_t partition,
                                                       size_t* num) {
  return guard({"graph"}, [&] { AT(num) = contents(partition).inputs.size(); });
}

dnnl_status_t dnnl_graph_partition_get_input_ports(const_dnnl_graph_partition_t partition,
                                                   size_t num, LogicalTensor* inputs) {
  return guard({"graph"}, [&] { copy_out(contents(partition).inputs, num, inputs); });
}

dnnl_status_t dnnl_graph_partition_get_output_ports_num(const_dnnl_graph_partition_t partition,
                                                        size_t* num) {
  return guard({"graph"}, [&] { AT(num) = contents(partition).outputs.size(); });
}

dnnl_status_t dnnl_graph_partition_get_output_ports(const_dnnl_graph_partition_t partition,
                                                    size_t num, LogicalTensor* outputs) {
  return guard({"graph"}, [&] { copy_out(contents(partition).outputs, num, outputs); });
}
