// Extreme and inconsistent shapes, types and attributes, for the graph API.
#include "fuzzer.hpp"
#include "graph_builder.hpp"

namespace harness {
namespace {

using Logical = dnnl::graph::logical_tensor;

struct Sketch {
  Kind kind;
  std::vector<Dims> inputs;
  Settings settings{};
  size_t outputs = 1;
};

Settings operator+(Settings first, const Settings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// An operation that is sound while its sizes are ordinary. There is one for each way of lowering.
Sketch draw_sketch(Fuzzer& fuzzer) {
  using enum Kind;
  Random& random = fuzzer.random;
  const Dims x = fuzzer.sizes(4, 6, 2), kernel = fuzzer.sizes(2, 2), row{x[3]};
  const Dims rows{x[0], x[1], x[2]}, groups{x[0], x[1], 1, x[3]}, turned{x[0], x[1], x[3], x[2]};
  const Dims filter{kernel[0], kernel[1], x[3], x[3]}, point{1, 1, x[3], x[3]};
  const Dims larger = fuzzer.sizes(2, 9), part = random_broadcast(random, x);
  const Dims padding = fuzzer.sizes(2, 1, 0), strides = fuzzer.sizes(2, 2);
  const Dims dilations = fuzzer.sizes(2, 1), extra = fuzzer.sizes(2, 0, 0);
  const Setting auto_pad(Attr::auto_pad, random.pick({"None", "None", "SAME_UPPER", "VALID"}));
  const Setting rounding(Attr::rounding_type, random.pick({"floor", "ceil"}));
  const Setting axis(Attr::axis, random.between(-4, 3)), epsilon(Attr::epsilon, 0.5);
  const Setting mode(Attr::mode, random.pick({"nearest", "bilinear"}));
  const Setting counted(Attr::exclude_pad, random.chance(0.5));
  const Settings slides{
      {Attr::strides, strides}, {Attr::pads_begin, padding}, {Attr::pads_end, padding}, auto_pad};
  const Settings stays{{Attr::strides, {1, 1}},
                       {Attr::pads_begin, {0, 0}},
                       {Attr::pads_end, {0, 0}},
                       {Attr::auto_pad, "SAME_LOWER"}};
  const Settings filters{{Attr::dilations, dilations}, {Attr::groups, 1}};
  const Settings window{{Attr::kernel, kernel}};
  return random.pick<Sketch>(
      {{Kind(random.between(0, 0x7f)), std::vector(random.between(1, 3), x)},
       {Clamp, {x}, {{Attr::min, 0}, {Attr::max, 1}}},
       {EluBackward, {x, x}, {{Attr::alpha, 1}}},
       {random.pick({Add, SquaredDifference, GreaterEqual}), {x, part}},
       {Select, {part, x, part}},
       {random.pick({BiasAdd, PReLU}), {x, row}},
       {PReLUBackward, {x, row, x}, {}, 2},
       {StaticReshape, {x}, {{Attr::shape, {0, -1, x[3]}}, {Attr::special_zero, true}}},
       {StaticTranspose, {x}, {{Attr::order, {2, 0, -1, 1}}}},
       {Slice, {x}, {{Attr::pads_begin, {0, 0, 1, 0}}, {Attr::shape, groups}}},
       {Broadcast, {part}, {{Attr::shape, x}}},
       {Concat, {x, x, x}, {axis}},
       {random.pick({GenIndex, SoftMax, LogSoftmax}), {x}, {axis}},
       {Quantize, {x}, {{Attr::scales, std::vector{2.f}}, {Attr::zps, Dims{1}}, axis}},
       {DynamicDequantize, {x, row}, {{Attr::qtype, "per_channel"}, {Attr::axis, 3}}},
       {DynamicDequantize,
        {x, groups},
        {{Attr::qtype, "per_group"}, {Attr::group_shape, {1, 1, x[2], 1}}}},
       {MatMul, {x, turned}},
       {MatMul, {x, random.pick({x, row})}, {{Attr::transpose_b, true}}},
       {Convolution, {x, filter, row}, slides + filters},
       {ConvTranspose, {x, filter}, slides + filters + Settings{{Attr::output_padding, extra}}},
       {ConvTransposeBackwardData, {x, filter}, slides + filters},
       {ConvolutionBackwardData, {x, point}, stays + filters + Settings{{Attr::dst_shape, x}}},
       {random.pick({ConvolutionBackwardWeights, ConvTransposeBackwardWeights}),
        {x, x},
        stays + filters + Settings{{Attr::weights_shape, filter}}},
       {MaxPool, {x}, slides + window + Settings{filters[0], rounding}},
       {AvgPool, {x}, slides + window + Settings{counted, rounding}},
       {MaxPoolBackward, {x, x}, stays + window},
       {AvgPoolBackward, {x}, stays + window + Settings{counted, {Attr::src_shape, x}}},
       {Interpolate, {x}, {mode, {Attr::sizes, larger}}},
       {Interpolate, {x}, {mode, {Attr::scales, std::vector{1.5f, 0.5f}}}},
       {InterpolateBackward, {x, x}, {mode, {Attr::sizes, {x[1], x[2]}}}},
       {random.pick({ReduceL2, ReduceMean, ReduceMax}), {x}, {{Attr::axes, {1, -1}}}},
       {SoftMaxBackward, {x, x}, {axis}},
       {BatchNormInference, {x, row, row, row, row}, {epsilon}},
       {BatchNormForwardTraining, {x, row, row, row, row}, {epsilon, {Attr::momentum, 0.5}}, 5},
       {BatchNormTrainingBackward, {x, x, row, row, row}, {epsilon}, 3},
       {GroupNorm, {x, row, row}, {{Attr::groups, 1}}, 3},
       {LayerNorm, {x, row, row}, {{Attr::begin_norm_axis, -1}}, 3},
       {LayerNormBackward, {x, x, rows, rows, row}, {{Attr::begin_norm_axis, 3}}, 3},
       {RMSNorm, {x, row}, {{Attr::begin_norm_axis, 3}}}});
}

void set(Fuzzer& fuzzer, dnnl::graph::op& op, const Setting& setting) {
  const Attr name = Attr(fuzzer.spoil(int64_t(setting.name)));
  fuzzer.note(text("attr", int(name)));
  const auto give = [&](const auto& value, const auto& shown) {
    fuzzer.note(text(shown));
    op.set_attr(name, value);
  };
  if (const auto* number = std::get_if<double>(&setting.value)) {
    const float real = fuzzer.spoil(float(*number));
    const int64_t integer = fuzzer.spoil(int64_t(*number));
    if (name < Attr::axis) return give(real, real);
    return name < Attr::exclude_pad ? give(integer, integer) : give(integer != 0, integer);
  }
  if (const auto* list = std::get_if<Dims>(&setting.value)) {
    const Dims spoilt = fuzzer.spoil(*list);
    return give(spoilt, join(spoilt, ','));
  }
  if (const auto* word = std::get_if<std::string>(&setting.value))
    return give(fuzzer.strikes() ? word->substr(1) : *word, *word);
  std::vector reals = std::get<std::vector<float>>(setting.value);
  for (float& real : reals) real = fuzzer.spoil(real);
  give(reals, reals[0]);
}

// The sketch, and perhaps operations that it may fuse with.
dnnl::graph::graph draw_graph(Fuzzer& fuzzer) {
  Random& random = fuzzer.random;
  dnnl::graph::graph graph(dnnl::engine::kind::cpu);
  size_t id = 0;
  std::optional<Logical> latest;
  const auto add = [&](Sketch sketch) {
    fuzzer.note(text("kind", int(sketch.kind)));
    dnnl::graph::op op(id++, sketch.kind);
    if (latest) op.add_input(*latest);
    if (fuzzer.strikes()) sketch.inputs.resize(random.between(0, 6), {1});
    for (const Dims& sound : sketch.inputs) {
      const Dims dims = fuzzer.spoil(sound), strides = fuzzer.strides(dims);
      const auto type = Logical::data_type(fuzzer.type());
      const auto property = Logical::property_type(fuzzer.spoil(random.between(1, 2)));
      fuzzer.note(text(join(dims, 'x'), ":type", int(type), ':', join(strides, 'x')));
      op.add_input({id++, type, dims, strides, property});
    }
    for (size_t i = 0; i < sketch.outputs + fuzzer.strikes(); ++i) {
      const auto type = Logical::data_type(fuzzer.type());
      const auto layout = random.pick({Logical::layout_type::strided, Logical::layout_type::any});
      const Logical output = fuzzer.strikes() ? Logical(id++, type, fuzzer.sizes(4, 3), layout)
                                              : Logical(id++, type, layout);
      op.add_output(output);
      if (i == 0) latest = output;
    }
    for (const Setting& setting : sketch.settings) set(fuzzer, op, setting);
    graph.add_op(op);
  };
  add(draw_sketch(fuzzer));
  while (random.chance(0.4)) {
    add(random.pick<Sketch>({{Kind::ReLU, {}},
                             {Kind::Multiply, {{1}}},
                             {Kind::SoftMax, {}, {{Attr::axis, -1}}},
                             {Kind::StaticTranspose, {}, {{Attr::order, {0, 2, 1, 3}}}}}));
  }
  graph.finalize();
  return graph;
}

// Judged by the sizes other than 0, since what a graph holds inside need not be empty.
bool is_small(const Logical& tensor) {
  double elements = 1;
  for (const int64_t size : tensor.get_dims()) elements *= std::max(double(size), 1.0);
  return elements <= Fuzzer::kSmallBytes && tensor.get_mem_size() <= Fuzzer::kSmallBytes;
}

TEST(Fuzz, Graphs) {
  fuzz(3000, [](Fuzzer& fuzzer) {
    const dnnl::graph::partition partition = draw_graph(fuzzer).get_partitions().at(0);
    const std::vector<Logical> ports[]{partition.get_input_ports(), partition.get_output_ports()};
    const dnnl::graph::compiled_partition compiled = partition.compile(ports[0], ports[1], cpu());
    std::vector<dnnl::graph::tensor> tensors[2];
    for (const int side : {0, 1}) {
      for (const Logical& port : ports[side]) {
        const Logical tensor = compiled.query_logical_tensor(port.get_id());
        if (!is_small(tensor)) return;
        tensors[side].emplace_back(tensor, cpu(), fuzzer.buffer(tensor.get_mem_size()));
      }
    }
    fuzzer.note("executed");
    dnnl::stream stream(cpu());
    compiled.execute(stream, tensors[0], tensors[1]);
    stream.wait();
  });
}

}  // namespace
}  // namespace harness
