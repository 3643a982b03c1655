// Engines, streams and memory objects.
#include <cstring>

#include "api/boundary.hpp"
#include "core/names.hpp"
#include "cpu/device.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

auto& buffer(auto& memory, int index) {
  require(index >= 0 && index < memory.layout.buffers(), "the tensor has no buffer ", index);
  require(!memory.layout.is_host_scalar(), "a host scalar has a value, and no buffer");
  return memory.buffers[index];
}

}  // namespace

size_t dnnl_engine_get_count(dnnl_engine_kind_t kind) { return kind == dnnl_cpu; }

dnnl_status_t dnnl_engine_create(dnnl_engine_t* engine, dnnl_engine_kind_t kind, size_t index) {
  return guard({}, [&] {
    static const Engine the_cpu{dnnl_cpu, cpu::device()};
    if (index >= dnnl_engine_get_count(kind))
      fail(dnnl_invalid_arguments, "there is no ", name_of(kind), " engine ", index);
    lend(AT(engine), the_cpu);
  });
}

dnnl_status_t dnnl_engine_get_kind(dnnl_engine_t engine, dnnl_engine_kind_t* kind) {
  return guard({}, [&] { AT(kind) = OBJECT(engine).kind; });
}

dnnl_status_t dnnl_engine_destroy(dnnl_engine_t) { return dnnl_success; }

dnnl_status_t dnnl_stream_create(dnnl_stream_t* stream, dnnl_engine_t engine, unsigned /*flags*/) {
  return guard({}, [&] { create(AT(stream), OBJECT(engine)); });
}

dnnl_status_t dnnl_stream_get_engine(const_dnnl_stream_t stream, dnnl_engine_t* engine) {
  return guard({}, [&] { lend(AT(engine), OBJECT(stream).engine); });
}

dnnl_status_t dnnl_stream_wait(dnnl_stream_t stream) {
  return guard({}, [&] {
    if (const auto& queue = OBJECT(stream).queue) queue->wait();
  });
}

dnnl_status_t dnnl_stream_destroy(dnnl_stream_t stream) { return destroy(stream); }

dnnl_status_t dnnl_memory_create(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                 dnnl_engine_t engine, void* handle) {
  return guard({"memory"}, [&] {
    // It stands for every buffer of a sparse matrix.
    const Layout& layout = optional_layout(md);
    require(!layout.is_sparse() || !handle || Memory::asks_to_allocate(handle),
            "a sparse matrix borrows its buffers through dnnl_memory_create_v2");
    create(AT(memory), layout, OBJECT(engine), std::array{handle, handle, handle});
  });
}

dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                    dnnl_engine_t engine, int nhandles, void** handles) {
  return guard({"memory"}, [&] {
    const Layout& layout = optional_layout(md);
    require(nhandles == layout.buffers(), "`nhandles` must be ", layout.buffers(), ", not ",
            nhandles);
    create(AT(memory), layout, OBJECT(engine), std::span(&AT(handles), nhandles));
  });
}

dnnl_status_t dnnl_memory_create_host_scalar(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                             void* value) {
  return guard({"memory"}, [&] { create(AT(memory), OBJECT(md), value); });
}

dnnl_status_t dnnl_memory_get_host_scalar_value(const_dnnl_memory_t memory, void* value) {
  return guard({"memory"}, [&] {
    require(OBJECT(memory).layout.is_host_scalar(), "the memory is not a host scalar");
    require(value, "`value` is null");
    const Memory::Buffer& held = find(memory)->buffers[0];
    std::memcpy(value, held.data, held.bytes);
  });
}

dnnl_status_t dnnl_memory_set_host_scalar_value(dnnl_memory_t memory, const void* value) {
  return guard({"memory"}, [&] { OBJECT(memory).set_scalar(value); });
}

dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory) { return destroy(memory); }

dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory,
                                          const_dnnl_memory_desc_t* md) {
  return guard({"memory"}, [&] { lend(AT(md), OBJECT(memory).layout); });
}

dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t* engine) {
  return guard({"memory"}, [&] {
    AT(engine) = nullptr;
    if (const Engine* owner = OBJECT(memory).engine) lend(*engine, *owner);
  });
}

dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void** handle, int index) {
  return guard({"memory"}, [&] {
    // A null memory stands for an argument that is left out, whose buffer is null.
    AT(handle) = memory ? buffer(*find(memory), index).data : nullptr;
  });
}

dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void** handle) {
  return dnnl_memory_get_data_handle_v2(memory, handle, 0);
}

dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void* handle, int index) {
  return guard({"memory"}, [&] {
    require(!Memory::asks_to_allocate(handle), "memory can allocate only when it is created");
    buffer(OBJECT(memory), index).data = handle;
  });
}

dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void* handle) {
  return dnnl_memory_set_data_handle_v2(memory, handle, 0);
}

dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void** mapped, int index) {
  return guard({"memory"}, [&] { AT(mapped) = buffer(OBJECT(memory), index).data; });
}

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void** mapped) {
  return dnnl_memory_map_data_v2(memory, mapped, 0);
}

dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void* /*mapped*/, int index) {
  return guard({"memory"}, [&] { buffer(OBJECT(memory), index); });
}

dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void* mapped) {
  return dnnl_memory_unmap_data_v2(memory, mapped, 0);
}
