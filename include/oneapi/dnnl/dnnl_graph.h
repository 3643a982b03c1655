// The graph API: describe operations, ask for partitions, compile each for its shapes, and run it.
#pragma once

#include "oneapi/dnnl/dnnl_common.h"
#include "oneapi/dnnl/dnnl_graph_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// The engine's graphs get their scratchpads, constants and tensors from the allocator, which may be
// destroyed at once. Null functions mean the heap.
DNNL_API dnnl_status_t dnnl_graph_allocator_create(dnnl_graph_allocator_t* allocator,
                                                   dnnl_graph_host_allocate_f allocate,
                                                   dnnl_graph_host_deallocate_f deallocate);
DNNL_API dnnl_status_t dnnl_graph_allocator_destroy(dnnl_graph_allocator_t allocator);
DNNL_API dnnl_status_t
dnnl_graph_make_engine_with_allocator(dnnl_engine_t* engine, dnnl_engine_kind_t kind, size_t index,
                                      const_dnnl_graph_allocator_t allocator);

// Sizes are unknown unless given, and strides are row-major unless given.
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init(dnnl_graph_logical_tensor_t* logical_tensor,
                                                      size_t id, dnnl_data_type_t type,
                                                      int32_t ndims,
                                                      dnnl_graph_layout_type_t layout,
                                                      dnnl_graph_tensor_property_t property);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init_with_dims(
    dnnl_graph_logical_tensor_t* logical_tensor, size_t id, dnnl_data_type_t type, int32_t ndims,
    const dnnl_dims_t dims, dnnl_graph_layout_type_t layout, dnnl_graph_tensor_property_t property);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init_with_strides(
    dnnl_graph_logical_tensor_t* logical_tensor, size_t id, dnnl_data_type_t type, int32_t ndims,
    const dnnl_dims_t dims, const dnnl_dims_t strides, dnnl_graph_tensor_property_t property);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_get_mem_size(
    const dnnl_graph_logical_tensor_t* logical_tensor, size_t* size);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_is_equal(const dnnl_graph_logical_tensor_t* a,
                                                          const dnnl_graph_logical_tensor_t* b,
                                                          uint8_t* is_equal);

// A handle is a buffer to borrow, DNNL_MEMORY_NONE or DNNL_MEMORY_ALLOCATE. On a GPU a buffer is a
// cl_mem. A scalar copies its value, and has no buffer.
DNNL_API dnnl_status_t dnnl_graph_tensor_create(dnnl_graph_tensor_t* tensor,
                                                const dnnl_graph_logical_tensor_t* logical_tensor,
                                                dnnl_engine_t engine, void* handle);
DNNL_API dnnl_status_t dnnl_graph_tensor_create_scalar(
    dnnl_graph_tensor_t* tensor, const dnnl_graph_logical_tensor_t* logical_tensor, void* handle);
DNNL_API dnnl_status_t dnnl_graph_tensor_destroy(dnnl_graph_tensor_t tensor);
DNNL_API dnnl_status_t dnnl_graph_tensor_get_data_handle(const_dnnl_graph_tensor_t tensor,
                                                         void** handle);
DNNL_API dnnl_status_t dnnl_graph_tensor_set_data_handle(dnnl_graph_tensor_t tensor, void* handle);
DNNL_API dnnl_status_t dnnl_graph_tensor_get_engine(const_dnnl_graph_tensor_t tensor,
                                                    dnnl_engine_t* engine);
DNNL_API dnnl_status_t dnnl_graph_tensor_get_logical_tensor(
    const_dnnl_graph_tensor_t tensor, dnnl_graph_logical_tensor_t* logical_tensor);

// The name appears in errors. An operation is checked when it is added to a graph.
DNNL_API dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t* op, size_t id,
                                            dnnl_graph_op_kind_t kind, const char* name);
DNNL_API dnnl_status_t dnnl_graph_op_destroy(dnnl_graph_op_t op);
DNNL_API dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op,
                                               const dnnl_graph_logical_tensor_t* input);
DNNL_API dnnl_status_t dnnl_graph_op_add_output(dnnl_graph_op_t op,
                                                const dnnl_graph_logical_tensor_t* output);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const float* value, size_t count);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                   const uint8_t* value, size_t count);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const int64_t* value, size_t count);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const char* value, size_t count);
DNNL_API dnnl_status_t dnnl_graph_op_get_id(const_dnnl_graph_op_t op, size_t* id);
DNNL_API dnnl_status_t dnnl_graph_op_get_kind(const_dnnl_graph_op_t op, dnnl_graph_op_kind_t* kind);

// Operations that are compiled together. Each `num` must be what its query says.
DNNL_API dnnl_status_t dnnl_graph_partition_create_with_op(dnnl_graph_partition_t* partition,
                                                           const_dnnl_graph_op_t op,
                                                           dnnl_engine_kind_t kind);
DNNL_API dnnl_status_t dnnl_graph_partition_destroy(dnnl_graph_partition_t partition);
DNNL_API dnnl_status_t dnnl_graph_partition_get_op_num(const_dnnl_graph_partition_t partition,
                                                       size_t* num);
DNNL_API dnnl_status_t dnnl_graph_partition_get_ops(dnnl_graph_partition_t partition, size_t num,
                                                    size_t* ids);
DNNL_API dnnl_status_t dnnl_graph_partition_get_id(const_dnnl_graph_partition_t partition,
                                                   size_t* id);

// Takes a tensor for each port, in any order. Inputs are strided and of known sizes. An output's
// sizes may be unknown, and its layout `any`.
DNNL_API dnnl_status_t dnnl_graph_partition_compile(
    dnnl_graph_partition_t partition, dnnl_graph_compiled_partition_t compiled, size_t num_inputs,
    const dnnl_graph_logical_tensor_t** inputs, size_t num_outputs,
    const dnnl_graph_logical_tensor_t** outputs, dnnl_engine_t engine);
DNNL_API dnnl_status_t
dnnl_graph_partition_get_input_ports_num(const_dnnl_graph_partition_t partition, size_t* num);
DNNL_API dnnl_status_t dnnl_graph_partition_get_input_ports(const_dnnl_graph_partition_t partition,
                                                            size_t num,
                                                            dnnl_graph_logical_tensor_t* inputs);
DNNL_API dnnl_status_t
dnnl_graph_partition_get_output_ports_num(const_dnnl_graph_partition_t partition, size_t* num);
DNNL_API dnnl_status_t dnnl_graph_partition_get_output_ports(const_dnnl_graph_partition_t partition,
                                                             size_t num,
                                                             dnnl_graph_logical_tensor_t* outputs);
DNNL_API dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition,
                                                         uint8_t* is_supported);
DNNL_API dnnl_status_t dnnl_graph_partition_get_engine_kind(const_dnnl_graph_partition_t partition,
                                                            dnnl_engine_kind_t* kind);

// Empty until it is compiled into.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_create(
    dnnl_graph_compiled_partition_t* compiled, dnnl_graph_partition_t partition);

// The tensors are in the order in which they were compiled. A null scratchpad is the library's.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t num_inputs,
    const_dnnl_graph_tensor_t* inputs, size_t num_outputs, const_dnnl_graph_tensor_t* outputs);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t num_inputs,
    const_dnnl_graph_tensor_t* inputs, size_t num_outputs, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad);
DNNL_API dnnl_status_t
dnnl_graph_compiled_partition_destroy(dnnl_graph_compiled_partition_t compiled);

// A port's sizes and strides, as compiled. The pairs live as long as the compiled partition.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_query_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, size_t id,
    dnnl_graph_logical_tensor_t* logical_tensor);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_get_inplace_ports(
    const_dnnl_graph_compiled_partition_t compiled, size_t* num,
    const dnnl_graph_inplace_pair_t** pairs);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_graph_logical_tensor_t* logical_tensor);

// A graph copies its operations, in any order, until it is finalized.
DNNL_API dnnl_status_t dnnl_graph_graph_create(dnnl_graph_graph_t* graph, dnnl_engine_kind_t kind);
DNNL_API dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t* graph,
                                                                dnnl_engine_kind_t kind,
                                                                dnnl_fpmath_mode_t mode);
DNNL_API dnnl_status_t dnnl_graph_graph_destroy(dnnl_graph_graph_t graph);
DNNL_API dnnl_status_t dnnl_graph_graph_set_fpmath_mode(dnnl_graph_graph_t graph,
                                                        dnnl_fpmath_mode_t mode, int apply_to_int);
DNNL_API dnnl_status_t dnnl_graph_graph_get_fpmath_mode(dnnl_graph_graph_t graph,
                                                        dnnl_fpmath_mode_t* mode,
                                                        int* apply_to_int);
DNNL_API dnnl_status_t dnnl_graph_add_op(dnnl_graph_graph_t graph, dnnl_graph_op_t op);
DNNL_API dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph);
DNNL_API dnnl_status_t dnnl_graph_graph_is_finalized(dnnl_graph_graph_t graph, uint8_t* finalized);

// Cuts a finalized graph into partitions, each after those whose results it reads. The caller
// destroys those that it gets.
DNNL_API dnnl_status_t dnnl_graph_graph_filter(dnnl_graph_graph_t graph,
                                               dnnl_graph_partition_policy_t policy);
DNNL_API dnnl_status_t dnnl_graph_graph_get_partition_num(const_dnnl_graph_graph_t graph,
                                                          size_t* num);
DNNL_API dnnl_status_t dnnl_graph_graph_get_partitions(dnnl_graph_graph_t graph, size_t num,
                                                       dnnl_graph_partition_t* partitions);

// Kept only to be read back: no compiled partition is cached.
DNNL_API dnnl_status_t dnnl_graph_get_compiled_partition_cache_capacity(int* capacity);
DNNL_API dnnl_status_t dnnl_graph_set_compiled_partition_cache_capacity(int capacity);

// The cache keeps what is computed from constant inputs, such as packed weights. It is off until
// its capacity, in MiB, is set; the flag sets every capacity to none or to no limit.
DNNL_API dnnl_status_t dnnl_graph_set_constant_tensor_cache(int flag);
DNNL_API dnnl_status_t dnnl_graph_get_constant_tensor_cache(int* flag);
DNNL_API dnnl_status_t dnnl_graph_set_constant_tensor_cache_capacity(dnnl_engine_kind_t kind,
                                                                     size_t size);
DNNL_API dnnl_status_t dnnl_graph_get_constant_tensor_cache_capacity(dnnl_engine_kind_t kind,
                                                                     size_t* size);

// Nothing is dumped.
DNNL_API dnnl_status_t dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_t modes);

#ifdef __cplusplus
}
#endif
