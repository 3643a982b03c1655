// The functions of dnnl_graph_ocl.h, declared as those of opencl.h are.
#pragma once

#include "oneapi/dnnl/c/opencl.h"
#include "oneapi/dnnl/dnnl_graph_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// A buffer is a cl_mem. It may be reused once `event` is complete, or at once if that is null.
typedef void* (*dnnl_graph_ocl_allocate_f)(size_t size, size_t alignment,
                                           struct _cl_device_id* device,
                                           struct _cl_context* context);
typedef void (*dnnl_graph_ocl_deallocate_f)(void* buffer, struct _cl_device_id* device,
                                            struct _cl_context* context, struct _cl_event* event);

DNNL_API dnnl_status_t dnnl_graph_ocl_interop_allocator_create(
    dnnl_graph_allocator_t* allocator, dnnl_graph_ocl_allocate_f allocate,
    dnnl_graph_ocl_deallocate_f deallocate);
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_with_allocator(
    dnnl_engine_t* engine, struct _cl_device_id* device, struct _cl_context* context,
    const_dnnl_graph_allocator_t allocator);
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator(
    dnnl_engine_t* engine, struct _cl_device_id* device, struct _cl_context* context,
    const_dnnl_graph_allocator_t allocator, size_t size, const uint8_t* cache_blob);

// Runs after `deps`. Unless `return_event` is null it gets an event, which the caller releases.
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t num_inputs,
    const_dnnl_graph_tensor_t* inputs, size_t num_outputs, const_dnnl_graph_tensor_t* outputs,
    struct _cl_event* const* deps, int ndeps, struct _cl_event** return_event);
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t num_inputs,
    const_dnnl_graph_tensor_t* inputs, size_t num_outputs, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad, struct _cl_event* const* deps, int ndeps,
    struct _cl_event** return_event);

#ifdef __cplusplus
}
#endif
