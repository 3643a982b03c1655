// The C++ form of dnnl_graph_ocl.h.
#pragma once

#include "oneapi/dnnl/dnnl_graph.hpp"
#include "oneapi/dnnl/dnnl_graph_ocl.h"
#include "oneapi/dnnl/dnnl_ocl.hpp"

namespace dnnl {
namespace graph {
namespace ocl_interop {

inline allocator make_allocator(dnnl_graph_ocl_allocate_f allocate,
                                dnnl_graph_ocl_deallocate_f deallocate) {
  return allocator(dnnl_detail::create("failed to make an allocator", false,
                                       dnnl_graph_ocl_interop_allocator_create, allocate,
                                       deallocate));
}

inline engine make_engine_with_allocator(cl_device_id device, cl_context context,
                                         const allocator& alloc) {
  return engine(dnnl_detail::create("failed to make an engine", false,
                                    dnnl_graph_ocl_interop_make_engine_with_allocator, device,
                                    context, alloc));
}

inline engine make_engine_with_allocator(cl_device_id device, cl_context context,
                                         const allocator& alloc,
                                         const std::vector<uint8_t>& cache_blob) {
  return engine(
      dnnl_detail::create("failed to make an engine from a cache blob", false,
                          dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator, device,
                          context, alloc, cache_blob.size(), cache_blob));
}

// The caller releases the event.
inline cl_event execute(compiled_partition& compiled, stream& strm,
                        const std::vector<tensor>& inputs, std::vector<tensor>& outputs,
                        const tensor& scratchpad, const std::vector<cl_event>& deps = {}) {
  return dnnl_detail::ask<cl_event>(
      "failed to run a partition", dnnl_graph_ocl_interop_compiled_partition_execute_v2, compiled,
      strm, inputs.size(), dnnl_detail::handles_of(inputs).data(), outputs.size(),
      dnnl_detail::handles_of(outputs).data(), scratchpad.get(true), deps, deps.size());
}

inline cl_event execute(compiled_partition& compiled, stream& strm,
                        const std::vector<tensor>& inputs, std::vector<tensor>& outputs,
                        const std::vector<cl_event>& deps = {}) {
  return execute(compiled, strm, inputs, outputs, tensor(), deps);
}

}  // namespace ocl_interop
}  // namespace graph
}  // namespace dnnl
