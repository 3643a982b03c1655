// What a primitive does only on a GPU: building its programs, and queueing them.
#include "api/log.hpp"
#include "api/primitive.hpp"
#include "core/names.hpp"
#include "gpu/opencl/stream.hpp"
#include "ops/describe.hpp"

namespace tilednn::api {

const Engine& reordering_engine(const Engine& from, const Engine& to) {
  const gpu::Port *source = gpu::port_of(from), *destination = gpu::port_of(to);
  if (!source) return destination ? destination->context.from_host : cpu_engine();
  if (!destination) return source->context.to_host;
  if (source->context.handle() != destination->context.handle())
    fail(dnnl_unimplemented, "a reorder cannot join two OpenCL contexts: go through the CPU");
  return source->context.engine;
}

const Engine& Primitive::engine(int id) const {
  const gpu::Port* port = gpu::port_of(engine_);
  if (!port) return engine_;
  return id != DNNL_ARG_UNDEF && id == port->host_argument ? cpu_engine() : port->context.engine;
}

std::byte* Primitive::address_on_gpu(gpu::Execution& execution, const Need& need,
                                     Given given) const {
  if (!need.reach) return nullptr;
  const Memory* memory = memory_of(given, need.id);
  if (!memory || memory->buffers[need.buffer].bytes < need.reach)
    reject(need.id, need.buffer, memory, need.reach);
  const gpu::Port& port = *gpu::port_of(engine_);
  const ArgumentName name{buffer_id(need.id, need.buffer)};

  if (const gpu::Storage* storage = memory->on_gpu.get()) {
    require(need.id != port.host_argument, name, " is on a GPU, and the reorder expects the CPU");
    require(storage->context->handle() == port.context.handle(), name,
            " is on another GPU engine than the primitive");
    require(storage->buffer(need.buffer), name, " has a null buffer");
    return execution.address_of(storage->buffer(need.buffer)) + need.offset;
  }

  // Host scalars are copied now, as are the scales and zero points of a reorder between engines.
  const bool is_input =
      need.id != DNNL_ARG_SCRATCHPAD && !op_.arguments[&need - needs_.data()].written;
  const bool is_value = !memory->engine || (port.host_argument && need.id != DNNL_ARG_SRC);
  require((is_input && is_value) || need.id == port.host_argument, name,
          " is on the CPU, and the primitive on a GPU: reorder it to the GPU first");
  const auto& [data, bytes, owned] = memory->buffers[need.buffer];
  require(data, name, " has a null buffer");
  if (need.id != port.host_argument)
    return execution.address_of_copy(data, need.reach) + need.offset;
  if (owned.size() > 0) execution.keep(std::make_shared<Allocation>(owned));
  return static_cast<std::byte*>(data) + need.offset;
}

void Primitive::submit(gpu::Stream& stream, Given given, const gpu::Events& events) const {
  gpu::Execution execution(stream, *executable_);
  std::vector<void*> addresses;
  addresses.reserve(needs_.size());
  with_each_need(given, [&](const Need& need, Given found) {
    addresses.push_back(address_on_gpu(execution, need, found));
  });
  Buffers buffers = buffers_at(addresses);
  if (const size_t bytes = plan_->scratchpad_bytes; user_scratchpad_) {
    const Need need{DNNL_ARG_SCRATCHPAD, 0, user_scratchpad_->bytes(), 0};
    buffers.scratchpad = address_on_gpu(execution, need, given);
  } else if (bytes > 0) {
    buffers.scratchpad = execution.address_of_scratchpad(bytes);
  }
  execution.run(*plan_, buffers, events);
}

void Primitive::execute_on_gpu(Stream& any_stream, Given given, const Operation& declared,
                               const gpu::Events& events) const {
  gpu::Stream* stream = gpu::stream_of(any_stream);
  require(stream && stream->context->is_like(*executable_->context),
          "the stream is not of the primitive's GPU engine");
  if (!verbose::on(verbose::kExecute)) return submit(*stream, given, events);
  // A log line times the device's work, so it waits, except on events that only the user can end.
  const auto drain = [&] {
    if (events.awaited.empty()) cl::call(cl::clFinish, stream->handle());
  };
  drain();
  const double start = verbose::milliseconds();
  submit(*stream, given, events);
  drain();
  log_timed(name_of(op_.kind), "exec", log_fields(declared), start, verbose::milliseconds());
}

}  // namespace tilednn::api
