#include "api/primitive.hpp"

#include <cstring>

#include "api/log.hpp"
#include "core/names.hpp"
#include "cpu/device.hpp"
#include "ops/describe.hpp"
#include "ops/operations.hpp"

namespace tilednn::api {
namespace {

using Given = std::span<const dnnl_exec_arg_t>;

const Memory* memory_of(Given given, int id) {
  for (const dnnl_exec_arg_t& argument : given)
    if (argument.arg == id) return find(argument.memory);
  return nullptr;
}

[[noreturn, gnu::cold]] void reject(int id, const Memory* memory, size_t reach) {
  require(memory, ArgumentName{id}, " was not passed");
  require(memory->data || memory->bytes == 0, ArgumentName{id}, " has a null buffer");
  fail(dnnl_invalid_arguments, ArgumentName{id}, " holds ", memory->bytes, " bytes (",
       name_of(memory->layout.type), " ", Sizes{memory->layout.shape()},
       "), and the primitive touches ", reach);
}

/// The start of an argument's buffer, of which `reach > 0` bytes will be touched.
std::byte* buffer_of(Given given, int id, size_t reach) {
  const Memory* memory = memory_of(given, id);
  if (!memory || !memory->data || memory->bytes < reach) [[unlikely]]
    reject(id, memory, reach);
  return static_cast<std::byte*>(memory->data);
}

}  // namespace

void Primitive::prepare() {
  plan_ = ops::plan(engine_.device, op_);

  char* end = name_.data();
  for (const char* part : {plan_ ? plan_->name : "deferred", ":", cpu::kernel_set_name()})
    end = std::copy_n(part, std::min<size_t>(std::strlen(part), &name_.back() - end), end);
  *end = '\0';

  bias_ = ops::channel_bias(op_);
  if (!plan_) return;
  const bool idle = ops::is_idle(op_);
  needs_.reserve(op_.arguments.size());
  for (const auto& [id, written, layout, was_any] : op_.arguments)
    needs_.push_back({id, idle ? 0 : layout.reach(),
                      static_cast<size_t>(layout.offset * (bits_of(layout.type) / 8))});
  if (op_.attributes.scratchpad_mode == dnnl_scratchpad_mode_user && plan_->scratchpad_bytes > 0) {
    const Dim with_slack = plan_->scratchpad_bytes + kAlignment - 1;
    user_scratchpad_ = Layout::strided({&with_slack, 1}, dnnl_u8);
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
  if ((id == DNNL_ARG_BIAS || id == DNNL_ARG_DIFF_BIAS) && bias_ && op_.has(id)) return *bias_;
  if (id == DNNL_ARG_SCRATCHPAD) return user_scratchpad_ ? *user_scratchpad_ : kNoLayout;
  // The caller gives scales and slopes as a mask, and never describes them.
  const bool is_slopes = id > DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE &&
                         id % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE == DNNL_ARG_WEIGHTS;
  return op_.has(id) && !is_slopes && !(id & DNNL_ARG_ATTR_SCALES) ? op_.layout(id) : kNoLayout;
}

std::string Primitive::log_fields(const Operation& declared) const {
  return std::string(name_of(engine_.kind)) + ',' + name_of(op_.kind) + ',' + name() + ',' +
         ops::describe(op_, declared);
}

inline void Primitive::run(Stream& stream, Given given) const {
  Buffers buffers;
  for (Slot slot = 0; slot < std::ssize(needs_); ++slot) {
    const auto [id, reach, offset] = needs_[slot];
    buffers.arguments[slot] = reach ? buffer_of(given, id, reach) + offset : nullptr;
  }
  if (plan_->scratchpad_bytes == 0) {
    buffers.scratchpad = nullptr;
    plan_->run(buffers);
  } else if (user_scratchpad_) {
    const size_t bytes = user_scratchpad_->dims[0];
    buffers.scratchpad = Allocation::aligned(buffer_of(given, DNNL_ARG_SCRATCHPAD, bytes));
    plan_->run(buffers);
  } else {
    const Stream::Scratchpad scratchpad(stream, plan_->scratchpad_bytes);
    buffers.scratchpad = scratchpad.data();
    plan_->run(buffers);
  }
}

void Primitive::run_deferred_or_logged(Stream& stream, Given given,
                                       const Operation& declared) const {
  if (!plan_) {
    const auto layout_of = [&](int id) -> const Layout& {
      const Memory* memory = memory_of(given, id);
      if (!memory) reject(id, memory, 0);
      return memory->layout;
    };
    const Primitive bound(engine_, [&] { return ops::bound(op_, layout_of); });
    return bound.run_deferred_or_logged(stream, given, op_);
  }
  if (!verbose::on(verbose::kExecute)) return run(stream, given);
  const double start = verbose::milliseconds();
  run(stream, given);
  const double end = verbose::milliseconds();
  log_timed(name_of(op_.kind), "exec", log_fields(declared), start, end);
}

inline void Primitive::execute(Stream& stream, Given given) const {
  if (!plan_ || verbose::on(verbose::kExecute)) [[unlikely]]
    return run_deferred_or_logged(stream, given, op_);
  run(stream, given);
}

}  // namespace tilednn::api

using namespace tilednn;
using namespace tilednn::api;

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int nargs, const dnnl_exec_arg_t* args) {
  return guard({"primitive", "exec"}, [&] {
    require(nargs == 0 || (nargs > 0 && args), "`args` is null, or `nargs` is negative");
    OBJECT(primitive).execute(OBJECT(stream), {args, static_cast<size_t>(nargs)});
  });
}

dnnl_status_t dnnl_primitive_create(dnnl_primitive_t* primitive, const_dnnl_primitive_desc_t pd) {
  return guard({"primitive"}, [&] {
    dnnl_primitive_t& place = AT(primitive);
    lend(place, OBJECT(pd).share());
    if (!verbose::on(verbose::kCreate)) return;
    const Primitive& made = *find(pd);
    const double now = verbose::milliseconds();
    log_timed(name_of(made.operation().kind), "create:cache_miss",
              made.log_fields(made.operation()), now, now + made.planning_milliseconds);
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
