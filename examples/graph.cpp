// Two graphs: a convolution block, and attention. Each runs as one fused step, which
// ONEDNN_VERBOSE=1 shows.
#include <iostream>
#include <map>
#include <oneapi/dnnl/dnnl_graph.hpp>
#include <vector>

using namespace dnnl::graph;
using Dims = logical_tensor::dims;
using Kind = op::kind;
constexpr auto kF32 = logical_tensor::data_type::f32;
constexpr auto kStrided = logical_tensor::layout_type::strided;
constexpr auto kConstant = logical_tensor::property_type::constant;

// A result, whose sizes are inferred.
logical_tensor result(size_t id) { return {id, kF32, kStrided}; }

// Fills each input with the value that is given for its id, and returns the first element of the
// output.
float run(const std::vector<op>& ops, const std::map<size_t, float>& values) {
  const engine cpu(engine::kind::cpu, 0);
  graph whole(cpu.get_kind());
  for (const op& each : ops) whole.add_op(each);
  whole.finalize();

  // Every operation here is supported, so there is one partition.
  const partition part = whole.get_partitions().at(0);
  const std::vector<logical_tensor> ports = part.get_input_ports();
  const logical_tensor last = part.get_output_ports().at(0);
  const compiled_partition compiled = part.compile(ports, {last}, cpu);

  std::vector<tensor> inputs;
  for (const logical_tensor& port : ports) {
    auto* data = static_cast<float*>(inputs.emplace_back(port, cpu).get_data_handle());
    std::fill_n(data, port.get_mem_size() / sizeof(float), values.at(port.get_id()));
  }
  const tensor output(compiled.query_logical_tensor(last.get_id()), cpu);
  stream queue(cpu);
  compiled.execute(queue, inputs, {output});
  queue.wait();
  return *static_cast<const float*>(output.get_data_handle());
}

// relu(convolution(x) + x), channels last. At the corner a window holds 4 pixels of 64 channels.
float convolution_block() {
  const logical_tensor image(0, kF32, {1, 28, 28, 64}, kStrided);
  const logical_tensor filters(1, kF32, {3, 3, 64, 64}, kStrided, kConstant);
  op convolution(0, Kind::Convolution, {image, filters}, {result(2)}, "conv");
  for (const op::attr name :
       {op::attr::strides, op::attr::dilations, op::attr::pads_begin, op::attr::pads_end})
    convolution.set_attr(name, Dims{1, 1});
  return run({convolution, op(1, Kind::Add, {result(2), image}, {result(3)}),
              op(2, Kind::ReLU, {result(3)}, {result(4)})},
             {{0, 1.0F}, {1, 1.0F / 64}});
}

// softmax(query key^T / 8) value, which averages the values.
float attention() {
  const auto heads = [](size_t id) { return logical_tensor(id, kF32, {1, 12, 128, 64}, kStrided); };
  const logical_tensor divisor(3, kF32, Dims{1}, kStrided);
  op scores(0, Kind::MatMul, {heads(0), heads(1)}, {result(4)}, "scores");
  scores.set_attr(op::attr::transpose_b, true);
  op softmax(2, Kind::SoftMax, {result(5)}, {result(6)});
  softmax.set_attr(op::attr::axis, int64_t{-1});
  return run({scores, op(1, Kind::Divide, {result(4), divisor}, {result(5)}), softmax,
              op(3, Kind::MatMul, {result(6), heads(2)}, {result(7)})},
             {{0, 1.0F}, {1, 0.5F}, {2, 3.0F}, {3, 8.0F}});
}

int main() try {
  set_constant_tensor_cache(1);  // So that constant weights are packed only once.
  const float corner = convolution_block(), average = attention();
  std::cout << "convolution " << corner << "\nattention " << average << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
