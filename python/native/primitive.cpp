#include "primitive.hpp"

#include <oneapi/dnnl/dnnl_tilednn.h>
#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <vector>

#include "recording.hpp"

namespace tilednn::python {
namespace {

using Engine = Owned<dnnl_engine, dnnl_engine_destroy>;
using PostOps = Owned<dnnl_post_ops, dnnl_post_ops_destroy>;
using Primitive = Owned<dnnl_primitive, dnnl_primitive_destroy>;
using Stream = Owned<dnnl_stream, dnnl_stream_destroy>;

// Enough for the layers of a large model, forward and backward.
constexpr std::size_t kMostKeptCalls = 512;
constexpr std::size_t kMostArguments = 20;  // Of an LSTM's backward pass.

dnnl_data_type_t stored_type(const Array& array) {
  return array.type == dnnl_boolean ? dnnl_u8 : array.type;
}

MemoryDesc layout_of(const Array& array) {
  return create<MemoryDesc>(dnnl_memory_desc_create_with_strides, array.rank, array.shape.data(),
                            stored_type(array), array.strides.data());
}

const_dnnl_memory_desc_t layout_of(const Memory& memory) {
  const_dnnl_memory_desc_t layout = nullptr;
  check(dnnl_memory_get_memory_desc(memory.get(), &layout));
  return layout;
}

Memory memory_at(const_dnnl_memory_desc_t layout, void* data) {
  return create<Memory>(dnnl_memory_create, layout, cpu_engine(), data);
}

Memory new_memory(const_dnnl_memory_desc_t layout) {
  return memory_at(layout, DNNL_MEMORY_ALLOCATE);  // NOLINT(performance-no-int-to-ptr)
}

PrimitiveDesc describe_copy(const_dnnl_memory_desc_t from, const_dnnl_memory_desc_t to) {
  return create<PrimitiveDesc>(dnnl_reorder_primitive_desc_create, from, cpu_engine(), to,
                               cpu_engine(), nullptr);
}

// A primitive, and the memory objects that it runs on.
struct Step {
  explicit Step(const PrimitiveDesc& primitive_desc)
      : primitive(create<Primitive>(dnnl_primitive_create, primitive_desc.get())) {}
  Step(const Memory& from, const Memory& to) : Step(describe_copy(layout_of(from), layout_of(to))) {
    bound = {{DNNL_ARG_SRC, from.get()}, {DNNL_ARG_DST, to.get()}};
  }

  void run() const {
    // A stream that lasted would hold on to its largest scratchpad.
    const auto stream = create<Stream>(dnnl_stream_create, cpu_engine(), dnnl_stream_default_flags);
    check(dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(bound.size()),
                                 bound.data()));
    check(dnnl_stream_wait(stream.get()));
  }

  Primitive primitive;
  std::vector<dnnl_exec_arg_t> bound;
};

// A primitive with its conversions. It serves any arguments of the same layouts, on one thread.
class Call {
 public:
  Call(const PrimitiveDesc& primitive_desc, std::span<const Argument> arguments)
      : main_(primitive_desc) {
    for (const auto& [id, operand, convert] : arguments) {
      if (!operand) continue;
      const auto* planned =
          dnnl_primitive_desc_query_md(primitive_desc.get(), dnnl_query_exec_arg_md, id);
      Slot& slot = slots_.emplace_back();
      slot.given = memory_at(packable(operand) ? planned : operand, nullptr);
      if (id == DNNL_ARG_DST || id == DNNL_ARG_DIFF_SRC || id == DNNL_ARG_DIFF_WEIGHTS)
        slot.result_bytes = dnnl_memory_desc_get_size(operand);
      // A primitive does not describe the scales of its attributes.
      if (id < DNNL_ARG_ATTR_SCALES && !dnnl_memory_desc_equal(planned, layout_of(slot.given))) {
        require(convert != Convert::kNever, "an array has the wrong shape or strides");
        slot.converted = new_memory(planned);
        if (convert == Convert::kBefore) before_.emplace_back(slot.given, slot.converted);
        if (convert == Convert::kAfter) after_.emplace_back(slot.converted, slot.given);
      }
      main_.bound.push_back({id, (slot.converted ? slot.converted : slot.given).get()});
    }
  }

  void run(std::span<const Argument> arguments) {
    std::array<void*, kMostArguments> pointers;
    std::size_t at = 0;
    for (const auto& [id, operand, convert] : arguments) {
      if (!operand) continue;
      if (const Array* weights = packable(operand))
        main_.bound[at].memory =
            weights->packings->in_layout(layout_of(slots_[at].given), *weights);
      pointers.at(at++) = operand.data();
    }
    run(std::span(pointers).first(at));
  }

  // One for each operand that is there.
  void run(Pointers pointers) {
    for (std::size_t at = 0; at < pointers.size(); ++at) {
      check(dnnl_memory_set_data_handle(slots_[at].given.get(), pointers[at]));
      ask_for_huge_pages(pointers[at], slots_[at].result_bytes);
    }
    for (const Step& step : before_) step.run();
    main_.run();
    for (const Step& step : after_) step.run();
  }

 private:
  struct Slot {
    Memory given, converted;
    std::size_t result_bytes = 0;
  };

  static const Array* packable(const Operand& operand) {
    const std::optional<Array>& array = operand.array();
    return array && array->packings ? &*array : nullptr;
  }

  std::vector<Slot> slots_;
  Step main_;
  std::vector<Step> before_, after_;
};

}  // namespace

void ask_for_huge_pages(void* result, std::size_t bytes) {
  constexpr std::uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(result) % kHugePage;
  madvise(static_cast<char*>(result) + head, (bytes - head) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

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

dnnl_memory_t Packings::in_layout(const_dnnl_memory_desc_t layout, const Array& plain) {
  const std::lock_guard lock(mutex_);
  for (const Memory& copy : copies_) {
    if (dnnl_memory_desc_equal(layout_of(copy), layout)) return copy.get();
  }
  Memory copy = memory_at(layout_of(plain).get(), plain.data);
  if (!dnnl_memory_desc_equal(layout_of(copy), layout)) {
    Memory packed = new_memory(layout);
    Step(copy, packed).run();
    copy = std::move(packed);
  }
  return copies_.emplace_back(std::move(copy)).get();
}

Operand::Operand(const_dnnl_memory_desc_t desc, void* data)
    : desc_(create<MemoryDesc>(dnnl_memory_desc_clone, desc)), data_(data) {}

Operand::operator const_dnnl_memory_desc_t() const {
  if (desc_ || !array_) return desc_.get();
  desc_ = array_->packings
              ? create<MemoryDesc>(dnnl_memory_desc_create_with_tag, array_->rank,
                                   array_->shape.data(), array_->type, dnnl_format_tag_any)
              : layout_of(*array_);
  return desc_.get();
}

Attributes Fusion::attributes() const {
  auto made = create<Attributes>(dnnl_primitive_attr_create);
  if (allow_bf16) check(dnnl_primitive_attr_set_fpmath_mode(made.get(), dnnl_fpmath_mode_bf16));
  if (scales && scales->array()) {
    check(dnnl_primitive_attr_set_scales(made.get(), DNNL_ARG_WEIGHTS, scales_mask, 0, nullptr,
                                         scales->array()->type));
  }
  const auto post_ops = create<PostOps>(dnnl_post_ops_create);
  if (factors && *factors)
    check(dnnl_post_ops_append_binary(post_ops.get(), dnnl_binary_mul, *factors));
  if (activation) {
    check(dnnl_post_ops_append_eltwise(post_ops.get(), activation->algorithm, activation->alpha,
                                       activation->beta));
  }
  check(dnnl_primitive_attr_set_post_ops(made.get(), post_ops.get()));
  return made;
}

PrimitiveDesc Fusion::refined(PrimitiveDesc primitive_desc) const {
  if (epsilon == 0) return primitive_desc;
  return create<PrimitiveDesc>(dnnl_tilednn_primitive_desc_refine, primitive_desc.get(),
                               dnnl_query_epsilon_f32, epsilon);
}

void execute(const PrimitiveDesc& primitive_desc, const std::vector<Argument>& arguments) {
  rule_out_replay();
  const nb::gil_scoped_release unlocked;
  Call(primitive_desc, arguments).run(arguments);
}

void Key::add(Shape values) {
  add(values.size());
  for (const dnnl_dim_t value : values) add(value);
}

void Key::add(const Argument& argument) {
  const std::optional<Array>& array = argument.operand.array();
  add(array ? argument.id : DNNL_ARG_UNDEF);
  if (!array) return;
  add(array->type);
  add(array->sizes());
  add(Shape(array->strides).first(array->packings ? 0 : array->rank));
}

void Key::add(const Fusion& fusion) {
  add(fusion.allow_bf16);
  add(fusion.scales_mask);
  add(fusion.activation);
  add(fusion.epsilon);
}

void run(std::initializer_list<Argument> arguments, Key&& key,
         const std::function<PrimitiveDesc()>& describe) {
  thread_local ByKey<std::shared_ptr<Call>> calls;
  std::shared_ptr<Call> call;
  {
    const nb::gil_scoped_release unlocked;
    for (const Argument& argument : arguments) key.add(argument);
    auto known = calls.find(key.bytes());
    if (known == calls.end()) {
      if (calls.size() == kMostKeptCalls) calls.clear();
      known = calls.emplace(key.bytes(), std::make_shared<Call>(describe(), arguments)).first;
    }
    call = known->second;
    call->run(arguments);
  }
  Recording* const recording = Recording::current();
  if (!recording) return;
  Recording::Step& step = recording->steps.emplace_back();
  step.work = [call](Pointers pointers) { call->run(pointers); };
  for (const Argument& argument : arguments) {
    if (argument.operand.array()) step.arrays.push_back(*argument.operand.array());
  }
}

void convert(const Array& from, const Array& to) {
  const Operand src(from), dst(to);
  run({{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, Key(&describe_copy),
      [&] { return describe_copy(src, dst); });
}

}  // namespace tilednn::python
