// The graph API, for the torch.compile back end. tilednn/_native.pyi states the contracts.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <oneapi/dnnl/dnnl_graph.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>

#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {
namespace {

using LogicalTensor = dnnl_graph_logical_tensor_t;
using Builder = Owned<dnnl_graph_graph, dnnl_graph_graph_destroy>;
using Op = Owned<dnnl_graph_op, dnnl_graph_op_destroy>;
using Partition = Owned<dnnl_graph_partition, dnnl_graph_partition_destroy>;
using Compiled = Owned<dnnl_graph_compiled_partition, dnnl_graph_compiled_partition_destroy>;
using Tensor = Owned<dnnl_graph_tensor, dnnl_graph_tensor_destroy>;

using Sizes = std::vector<dnnl_dim_t>;
using Addresses = std::vector<std::uintptr_t>;
using Attribute = std::pair<std::string_view, nb::handle>;
using Input = std::tuple<std::string_view, Sizes, Sizes, bool>;
using Step =
    std::tuple<std::string_view, std::vector<size_t>, std::string_view, std::vector<Attribute>>;
using Result = std::tuple<size_t, Sizes, Sizes>;

template <typename Number>
using Named = std::pair<std::string_view, Number>;

// clang-format off
#define TYPE(name) {#name, dnnl_##name}
#define KIND(name) {#name, dnnl_graph_op_##name}
#define ATTRIBUTE(name) {#name, dnnl_graph_op_attr_##name}
constexpr auto kTypes = std::to_array<Named<dnnl_data_type_t>>({
    TYPE(f32), TYPE(bf16), TYPE(f16), TYPE(s32), TYPE(boolean)});
constexpr auto kKinds = std::to_array<Named<dnnl_graph_op_kind_t>>({
    KIND(abs), KIND(add), KIND(avg_pool), KIND(batch_norm_inference), KIND(clamp), KIND(concat),
    KIND(conv_transpose), KIND(convolution), KIND(divide), KIND(end), KIND(exp), KIND(gelu),
    KIND(gen_index), KIND(greater_equal), KIND(group_norm), KIND(hard_sigmoid), KIND(hard_swish),
    KIND(interpolate), KIND(layer_norm), KIND(leaky_relu), KIND(log), KIND(log_softmax),
    KIND(matmul), KIND(max_pool), KIND(maximum), KIND(minimum), KIND(mish), KIND(multiply),
    KIND(reciprocal), KIND(reduce_max), KIND(reduce_mean), KIND(reduce_sum), KIND(relu),
    KIND(reorder), KIND(select), KIND(sigmoid), KIND(softmax), KIND(sqrt), KIND(square),
    KIND(static_reshape), KIND(static_transpose), KIND(subtract), KIND(tanh), KIND(type_cast),
    KIND(gelu_backward), KIND(log_softmax_backward), KIND(mish_backward), KIND(relu_backward),
    KIND(sigmoid_backward), KIND(softmax_backward), KIND(tanh_backward),
    {"broadcast", dnnl_tilednn_graph_op_broadcast}, {"slice", dnnl_tilednn_graph_op_slice}});
constexpr auto kAttributes = std::to_array<Named<dnnl_graph_op_attr_t>>({
    ATTRIBUTE(alpha), ATTRIBUTE(axes), ATTRIBUTE(axis), ATTRIBUTE(beta), ATTRIBUTE(data_format),
    ATTRIBUTE(dilations), ATTRIBUTE(epsilon), ATTRIBUTE(exclude_pad), ATTRIBUTE(groups),
    ATTRIBUTE(keep_dims), ATTRIBUTE(keep_stats), ATTRIBUTE(kernel), ATTRIBUTE(max), ATTRIBUTE(min),
    ATTRIBUTE(mode), ATTRIBUTE(order), ATTRIBUTE(output_padding), ATTRIBUTE(pads_begin),
    ATTRIBUTE(pads_end), ATTRIBUTE(shape), ATTRIBUTE(sizes), ATTRIBUTE(special_zero),
    ATTRIBUTE(strides), ATTRIBUTE(transpose_b), ATTRIBUTE(weights_format)});
// clang-format on

auto look_up(const auto& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, [](const auto& entry) { return entry.first; });
  require(found != table.end(), "a graph has an unknown type, kind or attribute");
  return found->second;
}

// The numbers of the attributes are grouped by the type of their values.
void set(const Op& op, dnnl_graph_op_attr_t name, nb::handle value) {
  if (name >= dnnl_graph_op_attr_auto_broadcast) {
    const auto text = nb::cast<std::string_view>(value);
    check(dnnl_graph_op_set_attr_str(op.get(), name, text.data(), text.size()));
  } else if (name >= dnnl_graph_op_attr_exclude_pad) {
    const std::uint8_t flag = nb::cast<bool>(value) ? 1 : 0;
    check(dnnl_graph_op_set_attr_bool(op.get(), name, &flag, 1));
  } else if (name >= dnnl_graph_op_attr_axes) {
    auto sizes = nb::cast<Sizes>(value);
    sizes.reserve(1);  // Even an empty list needs an address.
    check(dnnl_graph_op_set_attr_s64(op.get(), name, sizes.data(), sizes.size()));
  } else if (name >= dnnl_graph_op_attr_axis) {
    const auto number = nb::cast<dnnl_dim_t>(value);
    check(dnnl_graph_op_set_attr_s64(op.get(), name, &number, 1));
  } else {
    const auto number = nb::cast<float>(value);
    check(dnnl_graph_op_set_attr_f32(op.get(), name, &number, 1));
  }
}

LogicalTensor unshaped(size_t id, std::string_view type) {
  return {.id = id,
          .ndims = DNNL_GRAPH_UNKNOWN_NDIMS,
          .dims = {},
          .data_type = look_up(kTypes, type),
          .property = dnnl_graph_tensor_property_variable,
          .layout_type = dnnl_graph_layout_type_any,
          .layout = {}};
}

void lay_out(LogicalTensor& tensor, const Sizes& shape, const Sizes& strides) {
  require(shape.size() <= DNNL_MAX_NDIMS && strides.size() == shape.size(), "too many axes");
  require(std::ranges::count(shape, 0) == 0, "a tensor is empty");
  tensor.ndims = static_cast<int>(shape.size());
  tensor.layout_type = dnnl_graph_layout_type_strided;
  std::ranges::copy(shape, std::begin(tensor.dims));
  std::ranges::copy(strides, std::begin(tensor.layout.strides));
}

size_t bytes_of(const LogicalTensor& tensor) {
  size_t bytes = 0;
  check(dnnl_graph_logical_tensor_get_mem_size(&tensor, &bytes));
  return bytes;
}

// Huge pages spare the faults of a first call, and the TLB misses of streaming packed weights.
void* allocate(size_t bytes, size_t alignment) {
  constexpr size_t kHugePage = 2 << 20;
  const size_t unit = bytes >= kHugePage ? kHugePage : alignment;
  const size_t rounded = (bytes + unit - 1) / unit * unit;
  void* memory = std::aligned_alloc(unit, rounded);
  if (memory && unit == kHugePage) madvise(memory, rounded, MADV_HUGEPAGE);
  return memory;
}

// Never destroyed, as `cpu_engine` is not.
dnnl_engine_t engine() {
  static auto* const made = [] {
    const auto allocator = create<Owned<dnnl_graph_allocator, dnnl_graph_allocator_destroy>>(
        dnnl_graph_allocator_create, allocate, std::free);
    dnnl_engine_t engine = nullptr;
    check(dnnl_graph_make_engine_with_allocator(&engine, dnnl_cpu, 0, allocator.get()));
    return engine;
  }();
  return made;
}

// It grows, and stays with its thread, so that a pass faults no pages in.
void* scratch_of(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  thread_local Owned<void, std::free> memory;
  thread_local size_t capacity = 0;
  if (bytes > capacity) {
    capacity = 0;
    memory.reset();
    memory.reset(allocate(bytes, kCacheLine));
    if (!memory) throw std::bad_alloc();
    capacity = bytes;
  }
  return memory.get();
}

class Graph {
 public:
  Graph(const std::vector<Input>& inputs, const std::vector<Step>& steps,
        const std::vector<Result>& results) {
    std::vector<LogicalTensor> tensors;
    for (const auto& [type, shape, strides, is_constant] : inputs) {
      LogicalTensor& input = tensors.emplace_back(unshaped(tensors.size(), type));
      lay_out(input, shape, strides);
      if (is_constant) input.property = dnnl_graph_tensor_property_constant;
    }
    for (const Step& step : steps) tensors.push_back(unshaped(tensors.size(), std::get<2>(step)));
    inputs_.assign(tensors.begin(), tensors.begin() + std::ssize(inputs));
    for (const auto& [id, shape, strides] : results) {
      lay_out(tensors.at(id), shape, strides);
      outputs_.push_back(tensors[id]);
    }

    const auto builder = create<Builder>(dnnl_graph_graph_create, dnnl_cpu);
    size_t id = inputs.size();
    const auto add = [&](std::string_view kind, std::span<const size_t> operands,
                         std::span<const Attribute> attributes) {
      const auto op = create<Op>(dnnl_graph_op_create, id, look_up(kKinds, kind), "");
      for (const size_t operand : operands)
        check(dnnl_graph_op_add_input(op.get(), &tensors.at(operand)));
      if (id < tensors.size()) check(dnnl_graph_op_add_output(op.get(), &tensors[id]));
      for (const auto& [attribute, value] : attributes)
        set(op, look_up(kAttributes, attribute), value);
      check(dnnl_graph_add_op(builder.get(), op.get()));
      ++id;
    };
    for (const auto& [kind, operands, type, attributes] : steps) add(kind, operands, attributes);
    for (const LogicalTensor& output : outputs_) add("end", {&output.id, 1}, {});
    compile(only_partition_of(builder));
  }

  void run(const Addresses& inputs, const Addresses& outputs) const {
    require(inputs.size() == inputs_.size() && outputs.size() == outputs_.size(),
            "the graph has other numbers of tensors");
    const nb::gil_scoped_release unlocked;
    std::vector<Tensor> tensors;
    std::vector<const_dnnl_graph_tensor_t> handles;
    const auto bind = [&](const LogicalTensor& tensor, void* data) {
      tensors.push_back(create<Tensor>(dnnl_graph_tensor_create, &tensor, engine(), data));
      handles.push_back(tensors.back().get());
    };
    for (size_t i = 0; i < inputs.size(); ++i) bind(inputs_[i], std::bit_cast<void*>(inputs[i]));
    for (size_t i = 0; i < outputs.size(); ++i) bind(outputs_[i], std::bit_cast<void*>(outputs[i]));
    for (size_t i = 0; i < outputs.size(); ++i)
      ask_for_huge_pages(std::bit_cast<void*>(outputs[i]), bytes_of(outputs_[i]));
    bind(scratch_, scratch_of(bytes_of(scratch_)));
    const auto stream = create<Owned<dnnl_stream, dnnl_stream_destroy>>(
        dnnl_stream_create, engine(), dnnl_stream_default_flags);
    check(dnnl_graph_compiled_partition_execute_v2(compiled_.get(), stream.get(), inputs.size(),
                                                   handles.data(), outputs.size(),
                                                   &handles[inputs.size()], handles.back()));
    check(dnnl_stream_wait(stream.get()));
  }

 private:
  static Partition only_partition_of(const Builder& builder) {
    check(dnnl_graph_graph_finalize(builder.get()));
    check(dnnl_graph_graph_filter(builder.get(), dnnl_graph_partition_policy_fusion));
    size_t count = 0;
    check(dnnl_graph_graph_get_partition_num(builder.get(), &count));
    std::vector<dnnl_graph_partition_t> handles(count);
    check(dnnl_graph_graph_get_partitions(builder.get(), count, handles.data()));
    std::vector<Partition> partitions(handles.begin(), handles.end());
    std::erase_if(partitions, [](const Partition& partition) {
      std::uint8_t is_supported = 0;
      check(dnnl_graph_partition_is_supported(partition.get(), &is_supported));
      return is_supported == 0;
    });
    require(partitions.size() == 1, "an operation is not supported");
    return std::move(partitions[0]);
  }

  void compile(const Partition& partition) {
    std::vector<const LogicalTensor*> inputs, outputs;
    for (const LogicalTensor& tensor : inputs_) inputs.push_back(&tensor);
    for (const LogicalTensor& tensor : outputs_) outputs.push_back(&tensor);
    compiled_ = create<Compiled>(dnnl_graph_compiled_partition_create, partition.get());
    check(dnnl_graph_partition_compile(partition.get(), compiled_.get(), inputs.size(),
                                       inputs.data(), outputs.size(), outputs.data(), engine()));
    check(dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(compiled_.get(), &scratch_));
  }

  std::vector<LogicalTensor> inputs_, outputs_;
  LogicalTensor scratch_{};
  Compiled compiled_;
};

}  // namespace

void bind_graph(nb::module_& module) {
  check(dnnl_graph_set_constant_tensor_cache(1));
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<const std::vector<Input>&, const std::vector<Step>&,
                    const std::vector<Result>&>())
      .def("run", &Graph::run);
}

}  // namespace tilednn::python
