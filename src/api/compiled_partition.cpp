#include "api/compiled_partition.hpp"

#include <unistd.h>

#include <charconv>
#include <cstring>
#include <unordered_set>

#include "api/log.hpp"
#include "api/primitive.hpp"
#include "core/names.hpp"
#include "graph/kinds.hpp"

namespace tilednn::api {
namespace {

/// Enough to hold `bytes` from an aligned address on.
size_t with_slack(size_t bytes) { return bytes ? bytes + kAlignment - 1 : 0; }

/// It goes by the machine's cores, and not by the threads in use, which must not change a plan.
Dim round_bytes(const Engine& engine) {
  constexpr Dim kBytesPerCore = 4 << 20;
  if (engine.kind != dnnl_cpu) return 0;
  const char* given = std::getenv("TILEDNN_GRAPH_ROUND_BYTES");
  if (!given || !*given) return kBytesPerCore * sysconf(_SC_NPROCESSORS_CONF);
  Dim bytes = -1;
  const auto [end, error] = std::from_chars(given, given + std::strlen(given), bytes);
  require(bytes >= 0 && !*end, "TILEDNN_GRAPH_ROUND_BYTES is `", given, "`, which is no size");
  return bytes;
}

}  // namespace

void CompiledPartition::FirstRun::run(const Buffers& buffers) const {
  if (compiled.prepare) compiled.prepare->run(buffers);
  compiled.run->run(buffers);
}

void CompiledPartition::FirstRun::for_each_leaf(const Visitor& visit) const {
  if (compiled.prepare) compiled.prepare->for_each_leaf(visit);
  compiled.run->for_each_leaf(visit);
}

CompiledPartition::CompiledPartition(const graph::Partition& partition, Descriptions inputs,
                                     Descriptions outputs, const Engine& engine)
    : engine_(share(engine)),
      cache_(ConstantCache::of(engine.kind)),
      id_(partition.id),
      input_count_(inputs.size()),
      output_count_(outputs.size()) {
  require(partition.is_supported, graph::label_of(partition.ops[0]).c_str(), " is not supported");
  require(partition.engine_kind == engine.kind, "the partition is for a ",
          name_of(partition.engine_kind), " engine, and this is a ", name_of(engine.kind));
  std::unordered_set<size_t> awaited;
  for (const LogicalTensor& input : partition.inputs) awaited.insert(input.id);
  std::vector<LogicalTensor> reads, writes;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const LogicalTensor& input = checked(inputs[position]);
    logical_tensors_.emplace(input.id, input);
    if (!awaited.erase(input.id)) continue;
    ports_.push_back({input.id, position, false});
    reads.push_back(input);
  }
  for (size_t position = 0; position < outputs.size(); ++position)
    ports_.push_back({writes.emplace_back(checked(outputs[position])).id, position, true});
  if (verbose::on(verbose::kExecute)) log_header();
  compiled_ = graph::compile({engine.device, cache_.capacity() > 0, round_bytes(engine)}, partition,
                             std::move(reads), std::move(writes));

  auto port = ports_.begin();
  for (const auto* side : {&compiled_.inputs, &compiled_.outputs})
    for (const LogicalTensor& tensor : *side) {
      port->is_constant =
          !port->is_output && tensor.property == dnnl_graph_tensor_property_constant;
      port++->reach = graph::layout_of(tensor).reach();
      logical_tensors_[tensor.id] = tensor;
    }
  first_run_.scratchpad_bytes = std::max(
      compiled_.run->scratchpad_bytes, compiled_.prepare ? compiled_.prepare->scratchpad_bytes : 0);

  const std::vector<std::byte> literals = std::move(compiled_.literals);
  const gpu::Port* gpu = gpu::port_of(engine);
  if (gpu) {
    executable_ = std::make_unique<gpu::Executable>(gpu->context, &first_run_);
    executable_->build();
  }
  if (literals.empty()) return;
  literals_ = gpu ? gpu->context.allocate(literals.size(), literals.data())
                  : allocate(cpu_engine(), literals.size());
  if (!gpu) std::memcpy(literals_.get(), literals.data(), literals.size());
}

const LogicalTensor& CompiledPartition::port(size_t id) const {
  const auto found = logical_tensors_.find(id);
  require(found != logical_tensors_.end(), "tensor ", id, " is not a port of the partition");
  return found->second;
}

size_t CompiledPartition::scratchpad_bytes() const {
  return with_slack(first_run_.scratchpad_bytes);
}

void CompiledPartition::check(const dnnl_graph_tensor* tensor, const Port& port) const {
  const auto demand = [&](bool condition, auto... complaint) {
    if (condition) [[likely]]
      return;
    if (port.id == kScratchpadId) fail(dnnl_invalid_arguments, "the scratchpad", complaint...);
    fail(dnnl_invalid_arguments, "tensor ", port.id, complaint...);
  };
  demand(tensor, " is null");
  if (port.reach == 0) return;
  demand(tensor->handle, " has a null buffer");
  demand(tensor->bytes >= port.reach, " holds ", tensor->bytes,
         " bytes, and the partition touches ", port.reach);
  if (!tensor->engine)
    return demand(!port.is_output, " is written, and so cannot be a host scalar");
  const gpu::Port *theirs = gpu::port_of(*tensor->engine), *ours = gpu::port_of(*engine_);
  demand(theirs && ours ? theirs->context.handle() == ours->context.handle() : theirs == ours,
         " is on another engine than the partition");
}

void CompiledPartition::log(double start) const {
  const double end = verbose::milliseconds();
  std::string steps;
  compiled_.run->for_each_leaf(
      [&](const Plan& step) { steps += (steps.empty() ? "" : ";") + std::string(step.name); });
  log_timed("graph", "exec", name_of(engine_->kind) + (',' + std::to_string(id_)) + ',' + steps,
            start, end, "graph");
}

/// Holds all that a run needs, so that the caller may destroy its handles before the run starts.
struct CompiledPartition::Execution {
  std::shared_ptr<const CompiledPartition> of;
  std::vector<void*> handles{};  ///< by slot, and then the scratchpad's
  void* scratchpad = nullptr;    ///< null if it is the stream's
  std::vector<Block> kept{};
  ConstantCache::Key key{};
  ConstantCache::Entry constants{};
  bool prepares = false;

  /// Adds the slots that are the library's, and returns the plan to run.
  const Plan& complete() {
    const graph::Compiled& compiled = of->compiled_;
    if (compiled.prepare) {
      key.owner = of.get();
      for (size_t slot = 0; slot < of->ports_.size(); ++slot)
        if (of->ports_[slot].is_constant) key.inputs.push_back(handles[slot]);
      constants = of->cache_.find(key);
      prepares = !constants.block;
      const size_t bytes = compiled.constant_bytes;
      if (prepares) constants = {allocate(*of->engine_, bytes + kAlignment - 1), bytes, nullptr};
    }
    const Plan& plan = prepares ? static_cast<const Plan&>(of->first_run_) : *compiled.run;
    // A user's allocator is asked each time, since it has a pool of its own.
    if (!scratchpad && plan.scratchpad_bytes > 0 && has_allocator(*of->engine_))
      scratchpad =
          kept.emplace_back(allocate(*of->engine_, with_slack(plan.scratchpad_bytes))).get();
    handles.insert(handles.end(), {of->literals_.get(), constants.block.get(), scratchpad});
    return plan;
  }

  void run_on_cpu(Scratchpads& scratchpads) {
    const double start = verbose::on(verbose::kExecute) ? verbose::milliseconds() : 0;
    const Plan& plan = complete();
    for (void*& own : std::span(handles).last(2)) own = Allocation::aligned(own);
    Buffers buffers = buffers_at(handles);
    buffers.scratchpad = static_cast<std::byte*>(handles.back());
    std::optional<Scratchpads::Loan> loan;
    if (!buffers.scratchpad && plan.scratchpad_bytes > 0)
      buffers.scratchpad = loan.emplace(scratchpads, plan.scratchpad_bytes).data();
    plan.run(buffers);
    if (prepares) of->cache_.offer(std::move(key), constants);
    if (start > 0) of->log(start);
  }

  void submit(gpu::Stream& stream, const gpu::Events& events, Tensors inputs) {
    const Plan& plan = complete();
    gpu::Execution execution(stream, *of->executable_);
    for (size_t slot = 0; slot < handles.size(); ++slot) {
      void*& handle = handles[slot];
      if (!handle) continue;
      const bool is_host_scalar =
          slot < of->compiled_.inputs.size() && !inputs[of->ports_[slot].position]->engine;
      handle = is_host_scalar ? execution.address_of_copy(handle, of->ports_[slot].reach)
                              : execution.address_of(static_cast<cl::Buffer>(handle));
    }
    Buffers buffers = buffers_at(handles);
    buffers.scratchpad = static_cast<std::byte*>(handles.back());
    if (!buffers.scratchpad && plan.scratchpad_bytes > 0)
      buffers.scratchpad = execution.address_of_scratchpad(plan.scratchpad_bytes);
    if (constants.block) kept.push_back(constants.block);
    for (Block& block : kept) execution.keep(std::move(block));

    // Another stream may still be writing the constants.
    std::vector awaited(events.awaited.begin(), events.awaited.end());
    if (constants.written) awaited.push_back(constants.written.get());
    cl::Event done = nullptr;
    execution.run(plan, buffers, {awaited, prepares ? &done : events.done});
    if (!prepares) return;
    constants.written = cl::Owned<cl::Event>(done);
    of->cache_.offer(std::move(key), constants);
    if (events.done) *events.done = cl::share(cl::clRetainEvent, done).release();
  }
};

void CompiledPartition::execute(Stream& stream, Tensors inputs, Tensors outputs,
                                const dnnl_graph_tensor* scratchpad,
                                const gpu::Events& events) const {
  require(inputs.size() >= input_count_ && outputs.size() >= output_count_,
          "the partition was compiled with ", input_count_, " inputs and ", output_count_,
          " outputs, and is given ", inputs.size(), " and ", outputs.size());
  gpu::Stream* on_gpu = gpu::stream_of(stream);
  require(executable_ ? on_gpu && on_gpu->context->is_like(*executable_->context) : !on_gpu,
          "the stream is not of the partition's engine");

  Execution execution{shared_from_this()};
  const auto take = [&, runs_later = on_gpu || stream.queue](const dnnl_graph_tensor* tensor,
                                                             const Port& port) {
    check(tensor, port);
    if (runs_later && tensor->held) execution.kept.push_back(tensor->held);
    return port.reach > 0 ? tensor->handle : nullptr;
  };
  execution.handles.reserve(ports_.size() + 3);
  for (const Port& port : ports_)
    execution.handles.push_back(take((port.is_output ? outputs : inputs)[port.position], port));
  if (scratchpad)
    execution.scratchpad = take(scratchpad, {kScratchpadId, 0, true, false, scratchpad_bytes()});

  if (on_gpu) {
    // A log line times the device's work, so it waits, except on events that only the user can end.
    const bool logs = verbose::on(verbose::kExecute), waits = logs && events.awaited.empty();
    if (waits) cl::call(cl::clFinish, on_gpu->handle());
    const double start = verbose::milliseconds();
    execution.submit(*on_gpu, events, inputs);
    if (waits) cl::call(cl::clFinish, on_gpu->handle());
    if (logs) log(start);
  } else if (Queue* queue = stream.queue.get()) {
    queue->submit(
        [queue, owned = std::move(execution)]() mutable { owned.run_on_cpu(queue->scratchpads); });
  } else {
    execution.run_on_cpu(stream.scratchpads);
  }
}

}  // namespace tilednn::api
