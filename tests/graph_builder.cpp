#include "graph_builder.hpp"

#include <cstring>

#include "harness/tensor.hpp"

namespace harness {
namespace {

using Logical = dnnl::graph::logical_tensor;

DataType type_of(const Logical& tensor) { return DataType(tensor.get_data_type()); }

// The harness has no format for s64, whose values are their own codes.
DataType coded_as(DataType type) { return type == kBoolean ? kU8 : type; }
int bits_of(DataType type) { return type == kS64 ? 64 : format_of(coded_as(type)).bits; }
uint64_t code_of(DataType type, double value) {
  return type == kS64 ? int64_t(value) : encode(coded_as(type), value);
}

double drawn(Random& random, DataType type) {
  if (type == kBoolean) return random.chance(0.5);
  if (!is_integer(type)) return random.value();
  const Format& format = format_of(type == kS32 ? kS8 : type);
  return double(random.between(int64_t(format.lowest), int64_t(format.highest)));
}

std::vector<int64_t> offsets_of(const Logical& tensor) {
  const Dims dims = tensor.get_dims(), strides = tensor.get_strides();
  std::vector<int64_t> offsets{0};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    std::vector<int64_t> inner;
    for (const int64_t offset : offsets)
      for (int64_t i = 0; i < dims[axis]; ++i) inner.push_back(offset + i * strides[axis]);
    offsets = std::move(inner);
  }
  return offsets;
}

// A tensor on the engine under test. What is not written is poison.
class Buffer {
 public:
  explicit Buffer(const Logical& tensor, const std::vector<double>& values = {})
      : logical(tensor),
        offsets_(offsets_of(tensor)),
        bits_(bits_of(type_of(tensor))),
        guarded_(bytes()),
        memory_(tests_gpu() && !is_on_host()
                    ? dnnl::memory(dense({bytes()}, "", kU8), gpu())
                    : dnnl::memory(dense({bytes()}, "", kU8), cpu(), guarded_.data())) {
    write(values);
  }

  void write(const std::vector<double>& values) const {
    auto* mapped = memory_.map_data<std::byte>();
    std::memset(mapped, -1, bytes());
    for (size_t i = 0; i < values.size(); ++i)
      put_code(mapped, bits_, offsets_.at(i), code_of(type_of(logical), values[i]));
    memory_.unmap_data(mapped);
  }

  Array read() const {
    guarded_.check_surroundings();
    Array array{logical.get_dims()};
    auto* mapped = memory_.map_data<std::byte>();
    for (const int64_t offset : offsets_)
      array.values.push_back(decode(coded_as(type_of(logical)), code_at(mapped, bits_, offset)));
    memory_.unmap_data(mapped);
    return array;
  }

  dnnl::graph::tensor tensor() const {
    void* handle = memory_.get_data_handle();
    return is_on_host() ? dnnl::graph::tensor::make_scalar_tensor(logical, handle)
                        : dnnl::graph::tensor(logical, tested(), handle);
  }

  // A copy of `input`, in this buffer.
  dnnl::graph::tensor hold(const Buffer& input) const {
    if (input.bytes() != bytes()) throw std::length_error("an in-place pair differs in size");
    auto *from = input.memory_.map_data<std::byte>(), *to = memory_.map_data<std::byte>();
    std::memcpy(to, from, bytes());
    input.memory_.unmap_data(from);
    memory_.unmap_data(to);
    return {input.logical, tested(), memory_.get_data_handle()};
  }

  Logical logical;

 private:
  bool is_on_host() const {
    return logical.get_property_type() == Logical::property_type::host_scalar;
  }
  int64_t bytes() const {
    return offsets_.empty() ? 1 : ((std::ranges::max(offsets_) + 1) * bits_ + 7) / 8;
  }

  std::vector<int64_t> offsets_;
  int bits_;
  GuardedBuffer guarded_;
  dnnl::memory memory_;
};

void apply(dnnl::graph::op& op, const Setting& setting) {
  const Attr name = setting.name;
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (!std::is_same_v<T, double>)
          op.set_attr(name, value);
        else if (name < Attr::axis)
          op.set_attr(name, float(value));
        else if (name < Attr::exclude_pad)
          op.set_attr(name, int64_t(value));
        else
          op.set_attr(name, value != 0);
      },
      setting.value);
}

}  // namespace

Id GraphBuilder::add_input(const Dims& dims, DataType type, std::vector<double> values,
                           Property property) {
  const Logical tensor(tensors_.size(), Logical::data_type(type), dims,
                       Logical::layout_type::strided, property);
  if (values.empty()) {
    values.resize(offsets_of(tensor).size());
    for (double& value : values) value = drawn(random_, type);
  }
  if (type != kS64)
    for (double& value : values) value = nearest(coded_as(type), value);
  tensors_.push_back({tensor, std::move(values), true});
  return tensor.get_id();
}

Id GraphBuilder::input(const Dims& dims, DataType type, std::vector<double> values) {
  return add_input(dims, type, std::move(values), Property::variable);
}

Id GraphBuilder::constant(const Dims& dims, DataType type, std::vector<double> values) {
  return add_input(dims, type, std::move(values), Property::constant);
}

Id GraphBuilder::host_scalar(double value, DataType type) {
  return add_input({}, type, {value}, Property::host_scalar);
}

void GraphBuilder::lay_out(Id tensor, const Dims& dims, const Dims& strides) {
  Logical& logical = tensors_.at(tensor).logical;
  logical = Logical(tensor, logical.get_data_type(), dims, strides, logical.get_property_type());
}

Id GraphBuilder::op(Kind kind, const std::vector<Id>& inputs, const Settings& settings,
                    DataType type) {
  return op(kind, inputs, settings, std::vector{type})[0];
}

std::vector<Id> GraphBuilder::op(Kind kind, const std::vector<Id>& inputs, const Settings& settings,
                                 const std::vector<DataType>& types) {
  std::vector<Id> outputs;
  for (DataType type : types) {
    if (type == DataType::undef) type = type_of(tensors_.at(inputs.at(0)).logical);
    outputs.push_back(tensors_.size());
    tensors_.push_back({{outputs.back(), Logical::data_type(type), Logical::layout_type::strided}});
  }
  steps_.push_back({kind, inputs, outputs, settings});
  return outputs;
}

std::vector<dnnl::graph::partition> GraphBuilder::partitions(const std::vector<Id>& outputs,
                                                             Policy policy) const {
  dnnl::graph::graph graph(tested().get_kind());
  size_t count = 0;
  const auto add = [&](const Step& step) {
    dnnl::graph::op op(count, step.kind, "op" + std::to_string(count));
    for (const Id input : step.inputs) op.add_input(tensors_.at(input).logical);
    for (const Id output : step.outputs) op.add_output(tensors_.at(output).logical);
    for (const Setting& setting : step.settings) apply(op, setting);
    graph.add_op(op);
    ++count;
  };
  for (const Step& step : steps_) add(step);
  for (const Id output : outputs) add({Kind::End, {output}});
  graph.finalize();
  std::vector<dnnl::graph::partition> found = graph.get_partitions(policy);
  std::erase_if(found, [&](const dnnl::graph::partition& partition) {
    return std::ranges::min(partition.get_ops()) >= steps_.size();  // It only marks an output.
  });
  return found;
}

std::vector<Array> GraphBuilder::run_all(const std::vector<Id>& outputs, Policy policy,
                                         int times) const {
  std::map<Id, Buffer> buffers;
  for (Id id = 0; id < tensors_.size(); ++id)
    if (tensors_[id].is_input) buffers.try_emplace(id, tensors_[id].logical, tensors_[id].values);

  dnnl::stream stream(tested());
  for (const dnnl::graph::partition& partition : partitions(outputs, policy)) {
    std::vector<Logical> read = partition.get_input_ports(), written = partition.get_output_ports();
    std::vector<dnnl::graph::tensor> sources, results;
    for (Logical& port : read) {
      sources.push_back(buffers.at(port.get_id()).tensor());
      port = buffers.at(port.get_id()).logical;
    }
    for (Logical& port : written) port = tensors_.at(port.get_id()).logical;
    const dnnl::graph::compiled_partition compiled = partition.compile(read, written, tested());
    for (const Logical& port : written) {
      const Id id = port.get_id();
      results.push_back(
          buffers.emplace(id, compiled.query_logical_tensor(id)).first->second.tensor());
    }
    const Logical room = compiled.get_scratchpad_logical_tensor();
    const GuardedBuffer guarded(room.get_mem_size());
    const bool lends = !tests_gpu() && guarded.size() > 0 && current_seed() % 3 != 2;
    const auto scratchpad =
        lends ? dnnl::graph::tensor(room, cpu(), guarded.data()) : dnnl::graph::tensor();
    for (int time = 0; time < times; ++time) {
      for (const Logical& port : written) buffers.at(port.get_id()).write({});
      for (const auto& [input, output] : compiled.get_inplace_ports())
        for (size_t i = 0; shares_pairs && i < read.size(); ++i)
          if (read[i].get_id() == input) sources[i] = buffers.at(output).hold(buffers.at(input));
      compiled.execute(stream, sources, results, scratchpad);
      stream.wait();
    }
  }
  std::vector<Array> arrays(outputs.size());
  std::ranges::transform(outputs, arrays.begin(), [&](Id id) { return buffers.at(id).read(); });
  return arrays;
}

}  // namespace harness
