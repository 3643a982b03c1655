#include "graph/compile.hpp"

#include <unordered_map>

#include "core/error.hpp"
#include "core/names.hpp"
#include "graph/fusion.hpp"
#include "graph/kinds.hpp"
#include "graph/rounds.hpp"
#include "graph/schedule.hpp"

namespace tilednn::graph {
namespace {

dnnl_data_type_t type_of(const LogicalTensor& tensor) {
  return tensor.data_type == dnnl_boolean ? dnnl_u8 : tensor.data_type;
}

Shape shape_of(const LogicalTensor& tensor) {
  return {tensor.dims, tensor.dims + std::max(tensor.ndims, 0)};
}

bool are_known(const Dim* values, int count) {
  return count >= 0 && std::all_of(values, values + count, [](Dim value) { return value >= 0; });
}

/// Whether `shape` has those of the tensor's sizes that are known.
bool fits(const LogicalTensor& tensor, const Shape& shape) {
  const auto agree = [](Dim given, Dim size) { return given < 0 || given == size; };
  const bool are_scalars = tensor.ndims + shape.size() == 1 && elements_of(shape) == 1 &&
                           (tensor.ndims == 0 || agree(tensor.dims[0], 1));
  return tensor.ndims < 0 || are_scalars || std::ranges::equal(shape_of(tensor), shape, agree);
}

void settle(LogicalTensor& tensor, const Layout& layout) {
  tensor.layout_type = dnnl_graph_layout_type_strided;
  std::copy_n(layout.strides.begin(), tensor.ndims, tensor.layout.strides);
}

/// Row-major if its strides are not all known.
Layout given_layout(const LogicalTensor& tensor) {
  require(tensor.layout_type != dnnl_graph_layout_type_opaque, "tensor ", tensor.id,
          " has an opaque layout, which this library did not make");
  const Layout rows = dense(shape_of(tensor), type_of(tensor));
  if (tensor.layout_type == dnnl_graph_layout_type_any) return Layout::any(rows.shape(), rows.type);
  const bool has_strides = tensor.layout_type == dnnl_graph_layout_type_strided &&
                           are_known(tensor.layout.strides, tensor.ndims);
  try {
    const Layout layout = has_strides ? layout_of(tensor) : rows;
    layout.check();
    return layout;
  } catch (const Error& error) {
    fail(error.status, "tensor ", tensor.id, ": ", error.what());
  }
}

/// Whether a caller could give both one buffer, and lose nothing that it means to keep.
bool can_become(const LogicalTensor& input, const LogicalTensor& output) {
  return input.property != dnnl_graph_tensor_property_constant &&
         input.property != dnnl_graph_tensor_property_host_scalar &&
         layout_of(input).reach() == layout_of(output).reach();
}

using Tensors = std::unordered_map<size_t, const LogicalTensor*>;

/// The caller's tensor for each of the ports, by id.
Tensors matched(const std::vector<LogicalTensor>& ports, const std::vector<LogicalTensor>& given,
                const char* role) {
  Tensors by_id, found;
  for (const LogicalTensor& tensor : given) by_id.emplace(tensor.id, &tensor);
  for (const LogicalTensor& port : ports) {
    require(by_id.contains(port.id), "the partition's ", role, " ", port.id, " was not given");
    found.emplace(port.id, by_id[port.id]);
  }
  for (const LogicalTensor& tensor : given)
    require(found.contains(tensor.id), "tensor ", tensor.id, " is no ", role, " of the partition");
  return found;
}

/// Lowers a partition's operations in turn, and knows the value of each logical tensor.
class Lowering {
 public:
  Lowering(const Partition& partition, const Tensors& inputs, const Tensors& outputs) {
    for (const LogicalTensor& port : partition.inputs) add_input(port, *inputs.at(port.id));
    for (const Op& op : partition.ops) add(op, outputs);
    for (Node& node : network.nodes) {
      node.op.attributes.fpmath_mode = partition.arithmetic.mode;
      node.op.attributes.fpmath_covers_integers = partition.arithmetic.covers_integers;
    }
  }

  Network network;
  std::unordered_map<size_t, Value> values;

 private:
  void add_input(const LogicalTensor& port, const LogicalTensor& given) {
    if (!are_known(given.dims, given.ndims))
      fail(dnnl_invalid_shape, "the sizes of input ", given.id, " must be known to compile");
    require(given.data_type == port.data_type, "input ", given.id, " is ", name_of(given.data_type),
            ", and the graph has it as ", name_of(port.data_type));
    has_declared_sizes_ &= fits(port, shape_of(given));
    const bool is_constant = given.property == dnnl_graph_tensor_property_constant ||
                             (given.property == dnnl_graph_tensor_property_undef &&
                              port.property == dnnl_graph_tensor_property_constant);
    if (!values.contains(given.id))
      values[given.id] = network.tensor(shape_of(given), type_of(given), is_constant);
  }

  void add(Op op, const Tensors& outputs) {
    network.origin = labels_.emplace_back(label_of(op));
    std::vector<Value> inputs;
    inputs.reserve(op.inputs.size());
    for (const LogicalTensor& input : op.inputs) inputs.push_back(values.at(input.id));
    for (LogicalTensor& output : op.outputs) {
      // What the graph says of sizes holds only for the inputs that it was made for.
      if (!has_declared_sizes_) output.ndims = DNNL_GRAPH_UNKNOWN_NDIMS;
      const auto port = outputs.find(output.id);
      if (port == outputs.end()) continue;
      const LogicalTensor& given = *port->second;
      require(given.data_type == output.data_type, "output ", given.id, " is ",
              name_of(given.data_type), ", and the graph has it as ", name_of(output.data_type));
      if (given.ndims >= 0 && (are_known(given.dims, given.ndims) || output.ndims < 0))
        output = given;
    }
    try {
      const std::vector<Value> results = lower(network, op, inputs);
      for (size_t index = 0; index < op.outputs.size(); ++index) {
        const LogicalTensor& output = op.outputs[index];
        const Shape& shape = network.shape(results.at(index));
        require(fits(output, shape), "its output ", output.id, " would be ", Sizes{shape},
                ", and is given as ", Sizes{shape_of(output)});
        Value value = results[index];
        if (output.ndims >= 0 && output.ndims != shape.size())
          value = network.reshaped(value, output.ndims ? Shape{1} : Shape{});
        values[output.id] = value;
      }
    } catch (const Error& error) {
      fail(error.status == dnnl_invalid_arguments ? dnnl_invalid_shape : error.status,
           network.origin, ": ", error.what());
    }
  }

  std::deque<std::string> labels_;
  bool has_declared_sizes_ = true;
};

}  // namespace

Layout layout_of(const LogicalTensor& tensor) {
  if (tensor.ndims == 0) return dense({}, type_of(tensor));
  return Layout::strided(shape_of(tensor), type_of(tensor),
                         std::span(tensor.layout.strides, tensor.ndims));
}

Compiled compile(const Target& target, const Partition& partition,
                 std::vector<LogicalTensor> inputs, std::vector<LogicalTensor> outputs) {
  Lowering lowering(partition, matched(partition.inputs, inputs, "input"),
                    matched(partition.outputs, outputs, "output"));
  Network& network = lowering.network;
  std::vector<Value> results;
  results.reserve(outputs.size());
  for (const LogicalTensor& output : outputs) results.push_back(lowering.values.at(output.id));
  for (LogicalTensor& input : inputs)
    if (network.tensors[lowering.values.at(input.id)].is_constant)
      input.property = dnnl_graph_tensor_property_constant;
  // Fusion folds only what will be kept, and its own literals are constants again.
  const auto drop_constants = [&] {
    for (Tensor& tensor : network.tensors) tensor.is_constant &= target.keeps_constants;
  };
  drop_constants();
  fuse(network, results);
  drop_constants();

  const Slot first_output = inputs.size(), literals = first_output + outputs.size();
  Itinerary itinerary(target.device, literals + 1);
  Schedule schedule(network, itinerary, literals);
  for (Slot slot = 0; slot < first_output; ++slot) {
    const Layout given = given_layout(inputs[slot]);
    const Layout layout = given.is_any() ? given.row_major() : given;
    settle(inputs[slot], layout);
    schedule.set_input(lowering.values.at(inputs[slot].id), slot, layout);
  }
  for (Slot slot = first_output; slot < literals; ++slot) {
    LogicalTensor& output = outputs[slot - first_output];
    const Value value = results[slot - first_output];
    const Shape& shape = network.shape(value);
    if (!fits(output, shape))
      fail(dnnl_invalid_shape, "output ", output.id, " would be ", Sizes{shape},
           ", and is given as ", Sizes{shape_of(output)});
    if (output.ndims != shape.size()) std::ranges::fill(output.layout.strides, -1);
    output.ndims = shape.size();
    std::ranges::copy(shape, output.dims);
    schedule.set_output(value, slot, given_layout(output));
  }
  schedule.plan(choose_rounds(network, target.cache_bytes));
  for (Slot slot = first_output; slot < literals; ++slot)
    settle(outputs[slot - first_output], schedule.layout(slot));

  std::vector<dnnl_graph_inplace_pair_t> in_place;
  for (const auto& [input, output] : schedule.in_place)
    if (input < first_output && can_become(inputs[input], outputs[output - first_output]))
      in_place.push_back({inputs[input].id, outputs[output - first_output].id});
  auto [prepare, run, constant_bytes] = itinerary.finish();
  return {std::move(inputs),  std::move(outputs), std::move(network.literals), constant_bytes,
          std::move(prepare), std::move(run),     std::move(in_place)};
}

}  // namespace tilednn::graph
