// A graph, run partition by partition as a framework would, with either headers on either library.
#include <map>
#include <oneapi/dnnl/dnnl_graph.hpp>

#include "client.h"

using namespace dnnl::graph;
using Dims = logical_tensor::dims;
using Layout = logical_tensor::layout_type;

int main() {
  const auto f32 = logical_tensor::data_type::f32;
  const auto constant = logical_tensor::property_type::constant;
  const logical_tensor x(0, f32, {1, kInputs, kSide, kSide}, Layout::strided);
  const logical_tensor w(1, f32, {kOutputs, kInputs, 3, 3}, Layout::strided, constant);
  const logical_tensor b(2, f32, Dims{kOutputs}, Layout::strided, constant);
  const logical_tensor sum(3, f32, Layout::any);
  const logical_tensor y(4, f32, {1, kOutputs, kSide, kSide}, Layout::strided);
  op convolution(0, op::kind::Convolution, {x, w, b}, {sum}, "convolution");
  convolution.set_attr(op::attr::data_format, std::string("NCX"))
      .set_attr(op::attr::weights_format, std::string("OIX"))
      .set_attr(op::attr::groups, int64_t{1});
  for (op::attr name :
       {op::attr::strides, op::attr::dilations, op::attr::pads_begin, op::attr::pads_end})
    convolution.set_attr(name, Dims{1, 1});

  graph whole(engine::kind::cpu);
  CHECK(whole.add_op(op(1, op::kind::ReLU), false) == status::invalid_graph_op);
  whole.add_op(op(1, op::kind::ReLU, {sum}, {y}));
  whole.add_op(convolution);
  whole.add_op(op(2, op::kind::End, {y}, {}));
  whole.finalize();

  const engine cpu = make_engine_with_allocator(engine::kind::cpu, 0, allocator());
  stream queue(cpu);
  for (auto policy : {partition::policy::fusion, partition::policy::debug}) {
    fill_inputs();
    set_constant_tensor_cache(1);
    std::map<size_t, tensor> tensors{{0, tensor(x, cpu, src)},
                                     {1, tensor(w, cpu, weights)},
                                     {2, tensor(b, cpu, bias)},
                                     {4, tensor(y, cpu, dst)}};
    for (const partition& part : whole.get_partitions(policy)) {
      CHECK(part.is_supported() == (part.get_ops() != std::vector<size_t>{2}));
      if (!part.is_supported()) continue;
      std::vector<logical_tensor> ports = part.get_input_ports();
      std::vector<tensor> inputs;
      for (logical_tensor& port : ports) {
        inputs.push_back(tensors.at(port.get_id()));
        port = inputs.back().get_logical_tensor();
      }
      const size_t id = part.get_output_ports().at(0).get_id();
      const compiled_partition compiled = part.compile(ports, part.get_output_ports(), cpu);
      tensors.emplace(id, tensor(compiled.query_logical_tensor(id), cpu));
      compiled.execute(queue, inputs, {tensors.at(id)});
    }
    queue.wait();
    check_result_within(0.01F);  // A graph may choose Winograd, which is not exact on integers.
  }
  report();
}
