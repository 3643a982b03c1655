#include "api/primitive.hpp"

#include <cstring>

#include "api/log.hpp"
#include "core/names.hpp"
#include "cpu/device.hpp"
#include "gpu/opencl/stream.hpp"
#include "ops/describe.hpp"
#include "ops/operations.hpp"

namespace tilednn::api {

void Primitive::reject(int id, int buffer, const Memory* memory, size_t reach) {
  require(memory, ArgumentName{id}, " was not passed");
  const ArgumentName name{buffer_id(id, buffer)};
  const Memory::Buffer& held = memory->buffers[buffer];
  require(!memory->on_gpu || held.bytes < reach, name,
          " is on a GPU, and the primitive on the CPU: reorder it to the CPU first");
  require(memory->on_gpu || held.data || held.bytes == 0, name, " has a null buffer");
  fail(dnnl_invalid_arguments, name, " holds ", held.bytes, " bytes (",
       name_of(memory->layout.type), " ", Sizes{memory->layout.shape()},
       "), and the primitive touches ", reach);
}

inline std::byte* Primitive::buffer_of(Given given, int id, int buffer, size_t reach) {
  const Memory* memory = memory_of(given, id);
  if (!memory || !memory->buffers[buffer].data || memory->buffers[buffer].bytes < reach)
      [[unlikely]]
    reject(id, buffer, memory, reach);
  return static_cast<std::byte*>(memory->buffers[buffer].data);
}

Buffers buffers_at(std::span<void* const> addresses) {
  Buffers buffers;
  const size_t held = std::min<size_t>(addresses.size(), kMaxArguments);
  std::copy_n(addresses.data(), held, buffers.arguments);
  buffers.overflow = addresses.data() + held;
  buffers.scratchpad = nullptr;
  return buffers;
}

void Primitive::with_each_need(Given given,
                               const std::function<void(const Need&, Given)>& visit) const {
  std::vector sorted(given.begin(), given.end());
  std::ranges::stable_sort(sorted, {}, &dnnl_exec_arg_t::arg);
  for (const Need& need : needs_)
    visit(need, std::ranges::equal_range(sorted, need.id, {}, &dnnl_exec_arg_t::arg));
}

void give_blob(std::span<const uint8_t> blob, size_t& size, uint8_t* place) {
  require(!place || size >= blob.size(), "`size` is ", size, ", and the blob has ", blob.size());
  if (place) std::ranges::copy(blob, place);
  size = blob.size();
}

void Primitive::prepare() {
  plan_ = ops::plan(engine_.device, op_);
  const gpu::Port* port = gpu::port_of(engine_);
  if (port) executable_ = std::make_shared<gpu::Executable>(port->context, plan_.get());
  is_simple_ = plan_ && !port && op_.arguments.size() <= kMaxArguments;

  const char* device = port ? "opencl" : cpu::kernel_set_name();
  char* end = name_.data();
  for (const char* part : {plan_ ? plan_->name : "deferred", ":", device})
    end = std::copy_n(part, std::min<size_t>(std::strlen(part), &name_.back() - end), end);
  *end = '\0';

  special_answers_ = ops::special_answers(op_);
  if (!plan_) return;
  const bool idle = ops::is_idle(op_);
  needs_.reserve(op_.arguments.size());
  for (const auto& [id, written, layout, was_any] : op_.arguments) {
    const int buffer = id >> kBufferShift;
    const bool is_touched = !idle && !ops::is_internal(op_, id);
    needs_.push_back({id - buffer_id(0, buffer), buffer, is_touched ? layout.reach() : 0,
                      static_cast<size_t>(layout.offset) * (bits_of(layout.type) / 4) / 2});
  }
  if (op_.attributes.scratchpad_mode == dnnl_scratchpad_mode_user && plan_->scratchpad_bytes > 0) {
    const Dim with_slack = plan_->scratchpad_bytes + kAlignment - 1;
    user_scratchpad_ = Layout::vector(with_slack, dnnl_u8);
  }
}

const Primitive& Primitive::share() const {
  handles_.fetch_add(1, std::memory_order_relaxed);
  return *this;
}

void Primitive::release() const {
  if (handles_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

const Layout& Primitive::shown(int id) const {
  for (const ops::Answer& answer : special_answers_)
    if (answer.id == id) return answer.layout;
  if (id == DNNL_ARG_SCRATCHPAD) return user_scratchpad_ ? *user_scratchpad_ : kNoLayout;
  return op_.has(id) && ops::is_described(op_, id) ? op_.layout(id) : kNoLayout;
}

std::string Primitive::log_fields(const Operation& declared) const {
  const dnnl_engine_kind_t from = engine(DNNL_ARG_SRC).kind, to = engine(DNNL_ARG_DST).kind;
  const std::string engines = name_of(from) + (from == to ? "" : '2' + std::string(name_of(to)));
  return engines + ',' + name_of(op_.kind) + ',' + name() + ',' + ops::describe(op_, declared);
}

inline void* Primitive::address(const Need& need, Given given) const {
  return need.reach ? buffer_of(given, need.id, need.buffer, need.reach) + need.offset : nullptr;
}

inline std::byte* Primitive::user_scratchpad(Given given) const {
  if (!user_scratchpad_) return nullptr;
  return Allocation::aligned(buffer_of(given, DNNL_ARG_SCRATCHPAD, 0, user_scratchpad_->dims[0]));
}

inline void Primitive::run(Buffers& buffers, Scratchpads& scratchpads) const {
  if (buffers.scratchpad || plan_->scratchpad_bytes == 0) return plan_->run(buffers);
  const Scratchpads::Loan loan(scratchpads, plan_->scratchpad_bytes);
  buffers.scratchpad = loan.data();
  plan_->run(buffers);
}

/// Holds all that a run needs, so that the caller may destroy its handles before the run starts.
struct Primitive::Execution {
  Execution(const Primitive& of, Given given, const Operation& declared)
      : primitive(&of.share(), std::mem_fn(&Primitive::release)),
        scratchpad(of.user_scratchpad(given)) {
    of.with_each_need(given, [&](const Need& need, Given found) {
      addresses.push_back(of.address(need, found));
    });
    for (const dnnl_exec_arg_t& argument : given)
      if (const Memory* memory = find(argument.memory))
        for (const Memory::Buffer& buffer : memory->buffers)
          if (buffer.owned.size() > 0) kept.push_back(buffer.owned);
    if (verbose::on(verbose::kExecute)) log_fields = of.log_fields(declared);
  }

  void run(Scratchpads& scratchpads) const {
    Buffers buffers = buffers_at(addresses);
    buffers.scratchpad = scratchpad;
    const double start = verbose::milliseconds();
    primitive->run(buffers, scratchpads);
    if (log_fields.empty()) return;
    log_timed(name_of(primitive->op_.kind), "exec", log_fields, start, verbose::milliseconds());
  }

  std::shared_ptr<const Primitive> primitive;
  std::byte* scratchpad;
  std::vector<void*> addresses;
  std::vector<Allocation> kept;
  std::string log_fields;
};

void Primitive::execute_in_general(Stream& stream, Given given, const Operation& declared,
                                   const gpu::Events& events) const {
  if (!plan_) {
    const auto layout_of = [&](int id) -> const Layout& {
      const Memory* memory = memory_of(given, id);
      if (!memory) reject(id, 0, memory, 0);
      return memory->layout;
    };
    const std::unique_ptr<const Primitive, void (*)(const Primitive*)> bound(
        new Primitive(engine_, [&] { return ops::bound(op_, layout_of); }),
        [](const Primitive* primitive) { primitive->release(); });
    if (bound->executable_) bound->executable_->build();
    return bound->execute_in_general(stream, given, op_, events);
  }
  if (executable_) return execute_on_gpu(stream, given, declared, events);
  require(stream.engine.kind == dnnl_cpu, "the stream is a GPU's, and the primitive the CPU's");
  Execution execution(*this, given, declared);
  Queue* queue = stream.queue.get();
  if (!queue) return execution.run(stream.scratchpads);
  queue->submit([queue, owned = std::move(execution)] { owned.run(queue->scratchpads); });
}

inline void Primitive::execute(Stream& stream, Given given, const Operation& declared) const {
  if (!is_simple_ || stream.queue || stream.engine.kind != dnnl_cpu ||
      verbose::on(verbose::kExecute)) [[unlikely]]
    return execute_in_general(stream, given, declared, {});
  Buffers buffers;
  void** argument = buffers.arguments;
  for (const Need& need : needs_) *argument++ = address(need, given);
  buffers.scratchpad = user_scratchpad(given);
  run(buffers, stream.scratchpads);
}

}  // namespace tilednn::api

using namespace tilednn;
using namespace tilednn::api;

namespace {

/// A cache blob holds compiled code, of which a CPU primitive has none.
gpu::Executable& executable_of(const Primitive& primitive) {
  if (!primitive.executable()) fail(dnnl_unimplemented, "a CPU primitive has no cache blob");
  return *primitive.executable();
}

/// A GPU's programs are built from `blob`, or from source if that is empty.
void create_primitive(dnnl_primitive_t& place, const Primitive& made,
                      std::span<const uint8_t> blob) {
  const bool logs = verbose::on(verbose::kCreate);
  const double start = logs ? verbose::milliseconds() : 0;
  if (!blob.empty())
    executable_of(made).build_from(blob);
  else if (made.executable())
    made.executable()->build();
  if (logs)
    log_timed(name_of(made.operation().kind),
              blob.empty() ? "create:cache_miss" : "create:persistent_cache_hit",
              made.log_fields(made.operation()), start,
              verbose::milliseconds() + made.planning_milliseconds);
  lend(place, made.share());
}

}  // namespace

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int nargs, const dnnl_exec_arg_t* args) {
  return guard({"primitive", "exec"}, [&] {
    require(nargs == 0 || (nargs > 0 && args), "`args` is null, or `nargs` is negative");
    const Primitive& made = OBJECT(primitive);
    made.execute(OBJECT(stream), {args, static_cast<size_t>(nargs)}, made.operation());
  });
}

dnnl_status_t dnnl_primitive_create(dnnl_primitive_t* primitive, const_dnnl_primitive_desc_t pd) {
  return guard({"primitive"}, [&] { create_primitive(AT(primitive), OBJECT(pd), {}); });
}

dnnl_status_t dnnl_primitive_get_cache_blob(const_dnnl_primitive_t primitive, size_t* size,
                                            uint8_t* blob) {
  return guard({"primitive"}, [&] {
    require(primitive && size, "`primitive` or `size` is null");
    give_blob(executable_of(*find(primitive)).blob(), *size, blob);
  });
}

dnnl_status_t dnnl_primitive_create_from_cache_blob(dnnl_primitive_t* primitive,
                                                    const_dnnl_primitive_desc_t pd, size_t size,
                                                    const uint8_t* blob) {
  return guard({"primitive"}, [&] {
    require(primitive && pd && blob && size > 0, "`primitive`, `pd` or the blob is null or empty");
    create_primitive(*primitive, *find(pd), {blob, size});
  });
}

dnnl_status_t dnnl_primitive_desc_clone(dnnl_primitive_desc_t* pd,
                                        const_dnnl_primitive_desc_t original) {
  return guard({"primitive"}, [&] {
    dnnl_primitive_desc_t& place = AT(pd);
    lend(place, OBJECT(original).share());
  });
}

dnnl_status_t dnnl_primitive_destroy(dnnl_primitive_t primitive) {
  if (primitive) find(primitive)->release();
  return dnnl_success;
}

dnnl_status_t dnnl_primitive_desc_destroy(dnnl_primitive_desc_t pd) {
  if (pd) find(pd)->release();
  return dnnl_success;
}

dnnl_status_t dnnl_primitive_get_primitive_desc(const_dnnl_primitive_t primitive,
                                                const_dnnl_primitive_desc_t* pd) {
  return guard({"primitive"}, [&] { lend(AT(pd), OBJECT(primitive)); });
}

dnnl_status_t dnnl_primitive_desc_get_attr(const_dnnl_primitive_desc_t pd,
                                           const_dnnl_primitive_attr_t* attr) {
  return guard({"primitive"}, [&] { lend(AT(attr), OBJECT(pd).operation().attributes); });
}

dnnl_status_t dnnl_primitive_desc_next_impl(dnnl_primitive_desc_t pd) {
  const dnnl_status_t status = guard({"primitive"}, [&] { OBJECT(pd); });
  return status == dnnl_success ? dnnl_last_impl_reached : status;
}
