// Engines with a user's allocator, and the memory that graphs get from any engine.
#include <list>

#include "api/graph.hpp"
#include "gpu/opencl/context.hpp"

using namespace tilednn;
using namespace tilednn::api;

struct dnnl_graph_allocator {
  struct OnHost {
    dnnl_graph_host_allocate_f allocate = nullptr;
    dnnl_graph_host_deallocate_f deallocate = nullptr;
    bool operator==(const OnHost&) const = default;
  } host;
  gpu::Context::Allocator device;
};

namespace {

/// Any engine of the CPU but `cpu_engine()`.
struct HostEngine : Engine {
  dnnl_graph_allocator::OnHost allocator;
};

/// There is one for each pair of functions, and like the CPU's own it is never destroyed.
const Engine& host_engine(dnnl_graph_allocator::OnHost allocator) {
  static auto& engines = *new std::list<HostEngine>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto known = std::ranges::find(engines, allocator, &HostEngine::allocator);
  return known != engines.end() ? *known
                                : engines.emplace_back(HostEngine{cpu_engine(), allocator});
}

/// Gives the allocator to the GPU's engine that `make` makes.
dnnl_status_t with_allocator(dnnl_engine_t* engine, const_dnnl_graph_allocator_t allocator,
                             const auto& make) {
  dnnl_status_t status = guard({"graph"}, [&] { AT(allocator); });
  if (status == dnnl_success) status = make();
  if (status == dnnl_success) gpu::port_of(*find(*engine))->context.allocator = allocator->device;
  return status;
}

void* require_memory(void* memory, size_t bytes) {
  if (!memory) fail(dnnl_out_of_memory, "the allocator returned null for ", bytes, " bytes");
  return memory;
}

}  // namespace

std::shared_ptr<const Engine> tilednn::api::share(const Engine& engine) {
  const gpu::Port* port = gpu::port_of(engine);
  return {port ? port->context.shared_from_this() : nullptr, &engine};
}

bool tilednn::api::has_allocator(const Engine& engine) {
  const gpu::Port* port = gpu::port_of(engine);
  return port ? port->context.allocator.allocate != nullptr : &engine != &cpu_engine();
}

Block tilednn::api::allocate(const Engine& engine, size_t bytes) {
  if (const gpu::Port* port = gpu::port_of(engine)) {
    const std::shared_ptr context = port->context.shared_from_this();
    if (!has_allocator(engine)) return context->allocate(bytes);
    bytes = round_up(bytes, sizeof(uint32_t));  // as Context::allocate does
    void* buffer =
        context->allocator.allocate(bytes, kAlignment, context->device, context->handle());
    // Executions keep their blocks until they have run, so there is no event to wait for.
    Block block(require_memory(buffer, bytes), [context](void* freed) {
      context->allocator.deallocate(freed, context->device, context->handle(), nullptr);
    });
    context->share_buffer(buffer);  // throws unless it is a cl_mem
    return block;
  }
  if (!has_allocator(engine)) {
    const auto heap = std::make_shared<Allocation>(bytes);
    return {heap, heap->data()};
  }
  const auto& [get, put] = static_cast<const HostEngine&>(engine).allocator;
  return {require_memory(get(bytes, kAlignment), bytes), put};
}

dnnl_status_t dnnl_graph_allocator_create(dnnl_graph_allocator_t* allocator,
                                          dnnl_graph_host_allocate_f allocate,
                                          dnnl_graph_host_deallocate_f deallocate) {
  return guard({"graph"}, [&] {
    dnnl_graph_allocator_t& place = AT(allocator);
    place = new dnnl_graph_allocator;
    if (allocate && deallocate) place->host = {allocate, deallocate};
  });
}

dnnl_status_t dnnl_graph_ocl_interop_allocator_create(dnnl_graph_allocator_t* allocator,
                                                      dnnl_graph_ocl_allocate_f allocate,
                                                      dnnl_graph_ocl_deallocate_f deallocate) {
  const dnnl_status_t status = dnnl_graph_allocator_create(allocator, nullptr, nullptr);
  if (status == dnnl_success && allocate && deallocate)
    (*allocator)->device = {allocate, deallocate};
  return status;
}

dnnl_status_t dnnl_graph_allocator_destroy(dnnl_graph_allocator_t allocator) {
  delete allocator;
  return dnnl_success;
}

dnnl_status_t dnnl_graph_make_engine_with_allocator(dnnl_engine_t* engine, dnnl_engine_kind_t kind,
                                                    size_t index,
                                                    const_dnnl_graph_allocator_t allocator) {
  dnnl_engine_t plain = nullptr;
  if (const dnnl_status_t status = dnnl_engine_create(&plain, kind, index)) return status;
  const gpu::Port* port = gpu::port_of(*find(plain));
  if (port && allocator && allocator->device.allocate)
    return dnnl_graph_ocl_interop_make_engine_with_allocator(engine, port->context.device,
                                                             port->context.handle(), allocator);
  return guard({"graph"}, [&] {
    const bool is_used = AT(allocator).host.allocate && !port;
    lend(AT(engine), is_used ? host_engine(allocator->host) : *find(plain));
  });
}

dnnl_status_t dnnl_graph_ocl_interop_make_engine_with_allocator(
    dnnl_engine_t* engine, cl::Device device, cl::Context context,
    const_dnnl_graph_allocator_t allocator) {
  return with_allocator(engine, allocator,
                        [&] { return dnnl_ocl_interop_engine_create(engine, device, context); });
}

dnnl_status_t dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator(
    dnnl_engine_t* engine, cl::Device device, cl::Context context,
    const_dnnl_graph_allocator_t allocator, size_t size, const uint8_t* cache_blob) {
  return with_allocator(engine, allocator, [&] {
    return dnnl_ocl_interop_engine_create_from_cache_blob(engine, device, context, size,
                                                          cache_blob);
  });
}
