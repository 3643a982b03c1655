// A user's own OpenCL objects, and the profiling of a GPU's stream.
#include "api/primitive.hpp"
#include "gpu/opencl/stream.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

gpu::Context& context_of(const Engine& engine) {
  require(gpu::port_of(engine), "the engine is not a GPU's");
  return gpu::port_of(engine)->context;
}

gpu::Stream& gpu_stream(Stream& stream) {
  require(gpu::stream_of(stream), "the stream is not a GPU's");
  return *gpu::stream_of(stream);
}

const gpu::Storage& storage_of(const Memory& memory) {
  require(memory.on_gpu != nullptr, "the memory is not on a GPU");
  return *memory.on_gpu;
}

void require_buffers(const Engine& engine, dnnl_ocl_interop_memory_kind_t kind) {
  context_of(engine);
  if (kind == dnnl_ocl_interop_usm)
    fail(dnnl_unimplemented, "there is no support for unified shared memory: use buffers");
  require(kind == dnnl_ocl_interop_buffer, "`memory_kind` is neither usm nor buffer");
}

}  // namespace

gpu::Events tilednn::api::events_of(const cl::Event* deps, int ndeps, cl::Event* return_event) {
  require(ndeps == 0 || (ndeps > 0 && deps), "`deps` is null, or `ndeps` is negative");
  require(!std::count(deps, deps + ndeps, nullptr), "an event of `deps` is null");
  return {{deps, static_cast<size_t>(ndeps)}, return_event};
}

dnnl_status_t dnnl_ocl_interop_engine_create(dnnl_engine_t* engine, cl::Device device,
                                             cl::Context context) {
  return guard({}, [&] {
    require(engine && device && context, "`engine`, `device` or `context` is null");
    lend(*engine, gpu::Context::borrowing(device, context).engine);
  });
}

dnnl_status_t dnnl_ocl_interop_engine_get_context(dnnl_engine_t engine, cl::Context* context) {
  return guard({}, [&] { AT(context) = context_of(OBJECT(engine)).handle(); });
}

dnnl_status_t dnnl_ocl_interop_get_device(dnnl_engine_t engine, cl::Device* device) {
  return guard({}, [&] { AT(device) = context_of(OBJECT(engine)).device; });
}

dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob_id(cl::Device device, size_t* size,
                                                        uint8_t* cache_blob_id) {
  return guard({}, [&] {
    require(device, "`device` is null");
    give_blob(gpu::blob_of(device), AT(size), cache_blob_id);
  });
}

dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob(dnnl_engine_t engine, size_t* size,
                                                     uint8_t* cache_blob) {
  return guard({}, [&] {
    give_blob(gpu::blob_of(context_of(OBJECT(engine)).device), AT(size), cache_blob);
  });
}

dnnl_status_t dnnl_ocl_interop_engine_create_from_cache_blob(dnnl_engine_t* engine,
                                                             cl::Device device, cl::Context context,
                                                             size_t size,
                                                             const uint8_t* cache_blob) {
  const dnnl_status_t status = guard({}, [&] {
    require(device, "`device` is null");
    gpu::check_blob(device, {&AT(cache_blob), size});
  });
  return status == dnnl_success ? dnnl_ocl_interop_engine_create(engine, device, context) : status;
}

dnnl_status_t dnnl_ocl_interop_stream_create(dnnl_stream_t* stream, dnnl_engine_t engine,
                                             cl::Queue queue) {
  return guard({}, [&] {
    require(stream && queue, "`stream` or `queue` is null");
    lend(*stream, *new gpu::Stream(context_of(OBJECT(engine)), queue));
  });
}

dnnl_status_t dnnl_ocl_interop_stream_get_command_queue(dnnl_stream_t stream, cl::Queue* queue) {
  return guard({}, [&] { AT(queue) = gpu_stream(OBJECT(stream)).handle(); });
}

dnnl_status_t dnnl_ocl_interop_memory_create(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                             dnnl_engine_t engine,
                                             dnnl_ocl_interop_memory_kind_t memory_kind,
                                             void* handle) {
  const dnnl_status_t status =
      guard({"memory"}, [&] { require_buffers(OBJECT(engine), memory_kind); });
  return status == dnnl_success ? dnnl_memory_create(memory, md, engine, handle) : status;
}

dnnl_status_t dnnl_ocl_interop_memory_create_v2(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                                dnnl_engine_t engine,
                                                dnnl_ocl_interop_memory_kind_t memory_kind,
                                                int nhandles, void** handles) {
  const dnnl_status_t status =
      guard({"memory"}, [&] { require_buffers(OBJECT(engine), memory_kind); });
  return status == dnnl_success ? dnnl_memory_create_v2(memory, md, engine, nhandles, handles)
                                : status;
}

dnnl_status_t dnnl_ocl_interop_memory_get_memory_kind(const_dnnl_memory_t memory,
                                                      dnnl_ocl_interop_memory_kind_t* memory_kind) {
  return guard({"memory"}, [&] {
    storage_of(OBJECT(memory));
    AT(memory_kind) = dnnl_ocl_interop_buffer;
  });
}

dnnl_status_t dnnl_ocl_interop_memory_get_mem_object(const_dnnl_memory_t memory,
                                                     cl::Buffer* mem_object) {
  return guard({"memory"},
               [&] { AT(mem_object) = memory ? storage_of(*find(memory)).buffer(0) : nullptr; });
}

dnnl_status_t dnnl_ocl_interop_memory_set_mem_object(dnnl_memory_t memory, cl::Buffer mem_object) {
  const dnnl_status_t status = guard({"memory"}, [&] { storage_of(OBJECT(memory)); });
  return status == dnnl_success ? dnnl_memory_set_data_handle(memory, mem_object) : status;
}

dnnl_status_t dnnl_ocl_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                 dnnl_stream_t stream, int nargs,
                                                 const dnnl_exec_arg_t* args, const cl::Event* deps,
                                                 int ndeps, cl::Event* return_event) {
  return guard({"primitive", "exec"}, [&] {
    require(nargs == 0 || (nargs > 0 && args), "`args` is null, or `nargs` is negative");
    const gpu::Events events = events_of(deps, ndeps, return_event);
    const Primitive& made = OBJECT(primitive);
    made.execute_in_general(gpu_stream(OBJECT(stream)), {args, static_cast<size_t>(nargs)},
                            made.operation(), events);
  });
}

dnnl_status_t dnnl_reset_profiling(dnnl_stream_t stream) {
  return guard({}, [&] { gpu_stream(OBJECT(stream)).reset_times(); });
}

dnnl_status_t dnnl_query_profiling_data(dnnl_stream_t stream, dnnl_profiling_data_kind_t data_kind,
                                        int* num_entries, uint64_t* data) {
  return guard({}, [&] {
    require(!data || data_kind == dnnl_profiling_data_kind_time, "`data_kind` must be time");
    const std::vector times = gpu_stream(OBJECT(stream)).times();
    int& entries = AT(num_entries);
    if (!data) entries = static_cast<int>(times.size());
    require(entries >= std::ssize(times), "`num_entries` is ", entries, ", and there are ",
            times.size());
    entries = static_cast<int>(times.size());
    if (data) std::ranges::copy(times, data);
  });
}
