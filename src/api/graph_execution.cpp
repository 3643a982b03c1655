// Compiling partitions, and running them.
#include "api/compiled_partition.hpp"
#include "api/primitive.hpp"

using namespace tilednn;
using namespace tilednn::api;

/// Null until it is compiled.
struct dnnl_graph_compiled_partition : std::shared_ptr<const CompiledPartition> {};

namespace {

const CompiledPartition& contents(const_dnnl_graph_compiled_partition_t compiled) {
  require(AT(compiled) != nullptr, "the partition has not been compiled");
  return **compiled;
}

template <class T>
std::span<const T> list(const T* items, size_t count) {
  require(items || count == 0, "`inputs` or `outputs` is null");
  return {items, count};
}

}  // namespace

dnnl_status_t dnnl_graph_compiled_partition_create(dnnl_graph_compiled_partition_t* compiled,
                                                   dnnl_graph_partition_t partition) {
  return guard({"graph"}, [&] {
    require(compiled && partition, "`compiled` or `partition` is null");
    *compiled = new dnnl_graph_compiled_partition;
  });
}

dnnl_status_t dnnl_graph_compiled_partition_destroy(dnnl_graph_compiled_partition_t compiled) {
  delete compiled;
  return dnnl_success;
}

dnnl_status_t dnnl_graph_partition_compile(dnnl_graph_partition_t partition,
                                           dnnl_graph_compiled_partition_t compiled,
                                           size_t num_inputs, const LogicalTensor** inputs,
                                           size_t num_outputs, const LogicalTensor** outputs,
                                           dnnl_engine_t engine) {
  return guard({"graph"}, [&] {
    dnnl_graph_compiled_partition& place = AT(compiled);
    place = {std::make_shared<CompiledPartition>(*AT(partition), list(inputs, num_inputs),
                                                 list(outputs, num_outputs), OBJECT(engine))};
  });
}

dnnl_status_t dnnl_graph_compiled_partition_query_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, size_t id, LogicalTensor* logical_tensor) {
  return guard({"graph"}, [&] { AT(logical_tensor) = contents(compiled).port(id); });
}

dnnl_status_t dnnl_graph_compiled_partition_get_inplace_ports(
    const_dnnl_graph_compiled_partition_t compiled, size_t* num,
    const dnnl_graph_inplace_pair_t** pairs) {
  return guard({"graph"}, [&] {
    require(num && pairs, "`num` or `pairs` is null");
    *num = contents(compiled).in_place().size();
    *pairs = contents(compiled).in_place().data();
  });
}

dnnl_status_t dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, LogicalTensor* logical_tensor) {
  return guard({"graph"}, [&] {
    AT(logical_tensor) = {.id = kScratchpadId,
                          .ndims = 1,
                          .dims = {static_cast<Dim>(contents(compiled).scratchpad_bytes())},
                          .data_type = dnnl_u8,
                          .property = dnnl_graph_tensor_property_variable,
                          .layout_type = dnnl_graph_layout_type_strided,
                          .layout = {{1}}};
  });
}

dnnl_status_t dnnl_graph_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t num_inputs,
    const_dnnl_graph_tensor_t* inputs, size_t num_outputs, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad) {
  return guard({"graph", "exec"}, [&] {
    contents(compiled).execute(OBJECT(stream), list(inputs, num_inputs), list(outputs, num_outputs),
                               scratchpad);
  });
}

dnnl_status_t dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled,
                                                    dnnl_stream_t stream, size_t num_inputs,
                                                    const_dnnl_graph_tensor_t* inputs,
                                                    size_t num_outputs,
                                                    const_dnnl_graph_tensor_t* outputs) {
  return dnnl_graph_compiled_partition_execute_v2(compiled, stream, num_inputs, inputs, num_outputs,
                                                  outputs, nullptr);
}

dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t num_inputs,
    const_dnnl_graph_tensor_t* inputs, size_t num_outputs, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad, const cl::Event* deps, int ndeps,
    cl::Event* return_event) {
  return guard({"graph", "exec"}, [&] {
    require(gpu::stream_of(OBJECT(stream)), "the stream is not a GPU's");
    contents(compiled).execute(*find(stream), list(inputs, num_inputs), list(outputs, num_outputs),
                               scratchpad, events_of(deps, ndeps, return_event));
  });
}

dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t num_inputs,
    const_dnnl_graph_tensor_t* inputs, size_t num_outputs, const_dnnl_graph_tensor_t* outputs,
    const cl::Event* deps, int ndeps, cl::Event* return_event) {
  return dnnl_graph_ocl_interop_compiled_partition_execute_v2(compiled, stream, num_inputs, inputs,
                                                              num_outputs, outputs, nullptr, deps,
                                                              ndeps, return_event);
}
