// Engines, streams and memory objects.
#include "api/boundary.hpp"
#include "core/names.hpp"
#include "cpu/device.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

void require_only_buffer(int index) {
  require(index == 0, "a dense tensor has one buffer, so there is no buffer ", index);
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
  return guard({}, [&] { OBJECT(stream); });
}

dnnl_status_t dnnl_stream_destroy(dnnl_stream_t stream) { return destroy(stream); }

dnnl_status_t dnnl_memory_create(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                 dnnl_engine_t engine, void* handle) {
  return guard({"memory"},
               [&] { create(AT(memory), optional_layout(md), OBJECT(engine), handle); });
}

dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t* memory, const_dnnl_memory_desc_t md,
                                    dnnl_engine_t engine, int nhandles, void** handles) {
  return guard({"memory"}, [&] {
    require(nhandles == 1, "a dense tensor has one buffer, not ", nhandles);
    create(AT(memory), optional_layout(md), OBJECT(engine), AT(handles));
  });
}

dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory) { return destroy(memory); }

dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory,
                                          const_dnnl_memory_desc_t* md) {
  return guard({"memory"}, [&] { lend(AT(md), OBJECT(memory).layout); });
}

dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t* engine) {
  return guard({"memory"}, [&] { lend(AT(engine), OBJECT(memory).engine); });
}

dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void** handle, int index) {
  return guard({"memory"}, [&] {
    require_only_buffer(index);
    // A null memory stands for an argument that is left out, whose buffer is null.
    AT(handle) = memory ? find(memory)->data : nullptr;
  });
}

dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void** handle) {
  return dnnl_memory_get_data_handle_v2(memory, handle, 0);
}

dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void* handle, int index) {
  return guard({"memory"}, [&] {
    require_only_buffer(index);
    require(!Memory::asks_to_allocate(handle), "memory can allocate only when it is created");
    OBJECT(memory).data = handle;
  });
}

dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void* handle) {
  return dnnl_memory_set_data_handle_v2(memory, handle, 0);
}

dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void** mapped, int index) {
  return guard({"memory"}, [&] {
    require_only_buffer(index);
    AT(mapped) = OBJECT(memory).data;
  });
}

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void** mapped) {
  return dnnl_memory_map_data_v2(memory, mapped, 0);
}

dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void* /*mapped*/, int index) {
  return guard({"memory"}, [&] {
    require_only_buffer(index);
    OBJECT(memory);
  });
}

dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void* mapped) {
  return dnnl_memory_unmap_data_v2(memory, mapped, 0);
}
