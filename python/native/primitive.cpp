#include "primitive.hpp"

#include <oneapi/dnnl/dnnl_tilednn.h>

#include <new>
#include <vector>

namespace tilednn::python {
namespace {

using Engine = Owned<dnnl_engine, dnnl_engine_destroy>;
using Memory = Owned<dnnl_memory, dnnl_memory_destroy>;
using Primitive = Owned<dnnl_primitive, dnnl_primitive_destroy>;
using Stream = Owned<dnnl_stream, dnnl_stream_destroy>;

}  // namespace

void check(dnnl_status_t status) {
  if (status == dnnl_success) return;
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  require(status != dnnl_invalid_arguments && status != dnnl_unimplemented,
          dnnl_tilednn_last_error());
  throw std::runtime_error(dnnl_tilednn_last_error());
}

dnnl_engine_t cpu_engine() {
  // Never destroyed: a daemon thread may still be computing as the process exits.
  static auto* const engine = create<Engine>(dnnl_engine_create, dnnl_cpu, 0).release();
  return engine;
}

Operand::Operand(const std::optional<Array>& array) {
  if (!array) return;
  desc_ = create<MemoryDesc>(dnnl_memory_desc_create_with_strides, array->rank, array->shape.data(),
                             dnnl_f32, array->strides.data());
  data_ = array->data;
}

Operand::Operand(const_dnnl_memory_desc_t desc, void* data)
    : desc_(create<MemoryDesc>(dnnl_memory_desc_clone, desc)), data_(data) {}

void execute(const PrimitiveDesc& primitive_desc, const std::vector<Argument>& arguments) {
  const nb::gil_scoped_release unlocked;
  std::vector<Memory> memories;
  std::vector<dnnl_exec_arg_t> bound;
  memories.reserve(arguments.size());
  bound.reserve(arguments.size());
  for (const auto& [id, operand] : arguments) {
    if (!operand) continue;
    // Some arguments, a normalization's scale for one, have their layout fixed by the primitive.
    const auto* planned =
        dnnl_primitive_desc_query_md(primitive_desc.get(), dnnl_query_exec_arg_md, id);
    require(dnnl_memory_desc_equal(planned, operand) != 0,
            "an array has the wrong shape or strides");
    memories.push_back(create<Memory>(dnnl_memory_create, operand, cpu_engine(), operand.data()));
    bound.push_back({id, memories.back().get()});
  }
  const auto primitive = create<Primitive>(dnnl_primitive_create, primitive_desc.get());
  const auto stream = create<Stream>(dnnl_stream_create, cpu_engine(), dnnl_stream_default_flags);
  check(dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(bound.size()),
                               bound.data()));
  check(dnnl_stream_wait(stream.get()));
}

}  // namespace tilednn::python
