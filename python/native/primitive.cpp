#include "primitive.hpp"

#include <oneapi/dnnl/dnnl_tilednn.h>

#include <new>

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
  desc = create<MemoryDesc>(dnnl_memory_desc_create_with_strides, array->rank, array->shape.data(),
                            dnnl_f32, array->strides.data());
  data = array->data;
}

void execute(const PrimitiveDesc& primitive_desc, const Operands& operands) {
  const nb::gil_scoped_release unlocked;
  std::array<Memory, 4> memories;
  std::array<dnnl_exec_arg_t, 4> arguments{};
  int count = 0;
  const auto bind = [&](int id, const Operand& operand) {
    if (!operand.desc) return;
    memories[count] =
        create<Memory>(dnnl_memory_create, operand.desc.get(), cpu_engine(), operand.data);
    arguments[count] = {id, memories[count].get()};
    ++count;
  };
  bind(DNNL_ARG_SRC, operands.src);
  bind(DNNL_ARG_WEIGHTS, operands.weights);
  bind(DNNL_ARG_BIAS, operands.bias);
  bind(DNNL_ARG_DST, operands.dst);

  const auto primitive = create<Primitive>(dnnl_primitive_create, primitive_desc.get());
  const auto stream = create<Stream>(dnnl_stream_create, cpu_engine(), dnnl_stream_default_flags);
  check(dnnl_primitive_execute(primitive.get(), stream.get(), count, arguments.data()));
  check(dnnl_stream_wait(stream.get()));
}

}  // namespace tilednn::python
