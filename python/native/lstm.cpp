#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {
namespace {

// A layer's tensors, or their gradients.
struct Layer {
  explicit Layer(const LstmArrays& arrays)
      : src(arrays[0]),
        src_hidden(arrays[1]),
        src_cell(arrays[2]),
        input_weights(arrays[3]),
        hidden_weights(arrays[4]),
        bias(arrays[5]),
        dst(arrays[6]),
        dst_hidden(arrays[7]),
        dst_cell(arrays[8]) {}
  Operand src, src_hidden, src_cell, input_weights, hidden_weights, bias, dst, dst_hidden, dst_cell;
};

dnnl_rnn_direction_t direction_of(bool reverse) {
  return reverse ? dnnl_unidirectional_right2left : dnnl_unidirectional_left2right;
}

// The two null descriptors stand for peephole and projection weights.
PrimitiveDesc describe_forward(const Layer& x, bool reverse, dnnl_prop_kind_t propagation) {
  return describe(dnnl_lstm_forward_primitive_desc_create, propagation, direction_of(reverse),
                  x.src, x.src_hidden, x.src_cell, x.input_weights, x.hidden_weights, nullptr,
                  nullptr, x.bias, x.dst, x.dst_hidden, x.dst_cell, dnnl_rnn_flags_undef);
}

const_dnnl_memory_desc_t workspace_of(const PrimitiveDesc& plan) {
  return dnnl_primitive_desc_query_md(plan.get(), dnnl_query_workspace_md, 0);
}

dnnl_dim_t floats_in(const_dnnl_memory_desc_t desc) {
  return static_cast<dnnl_dim_t>((dnnl_memory_desc_get_size(desc) + sizeof(float) - 1) /
                                 sizeof(float));
}

std::vector<Argument> arguments_of(const Layer& x) {
  return {{DNNL_ARG_SRC_LAYER, x.src},
          {DNNL_ARG_SRC_ITER, x.src_hidden},
          {DNNL_ARG_SRC_ITER_C, x.src_cell},
          {DNNL_ARG_WEIGHTS_LAYER, x.input_weights},
          {DNNL_ARG_WEIGHTS_ITER, x.hidden_weights},
          {DNNL_ARG_BIAS, x.bias},
          {DNNL_ARG_DST_LAYER, x.dst},
          {DNNL_ARG_DST_ITER, x.dst_hidden},
          {DNNL_ARG_DST_ITER_C, x.dst_cell}};
}

}  // namespace

nb::object lstm(const LstmArrays& arrays, bool reverse, bool training, nb::handle allocate) {
  const Layer layer(arrays);
  const PrimitiveDesc plan =
      describe_forward(layer, reverse, training ? dnnl_forward_training : dnnl_forward_inference);
  std::vector<Argument> arguments = arguments_of(layer);
  if (!training) {
    execute(plan, arguments);
    return nb::none();
  }
  const Array saved =
      allocate_array(allocate, 1, {floats_in(workspace_of(plan))}, Order::kRowMajor);
  require(saved.type == dnnl_f32, "`allocate` must give a float32 workspace");
  const Operand workspace(workspace_of(plan), saved.data);
  arguments.push_back({DNNL_ARG_WORKSPACE, workspace});
  execute(plan, arguments);
  return saved.owner;
}

void lstm_backward(const LstmArrays& arrays, const LstmArrays& gradients, bool reverse,
                   nb::handle saved) {
  const Layer x(arrays), dx(gradients);
  const PrimitiveDesc hint = describe_forward(x, reverse, dnnl_forward_training);
  const Array tape = view_of(saved);
  require(tape.type == dnnl_f32 && tape.rank == 1 && tape.strides[0] == 1 &&
              tape.shape[0] == floats_in(workspace_of(hint)),
          "the workspace is not this layer's");
  const Operand workspace(workspace_of(hint), tape.data);

  std::vector<Argument> arguments = arguments_of(x);
  arguments.push_back({DNNL_ARG_WORKSPACE, workspace});
  for (const auto& [id, operand, convert] : arguments_of(dx)) {
    arguments.push_back({id + DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC, operand});
  }
  execute(
      describe(dnnl_lstm_backward_primitive_desc_create, dnnl_backward, direction_of(reverse),
               x.src, x.src_hidden, x.src_cell, x.input_weights, x.hidden_weights, nullptr, nullptr,
               x.bias, x.dst, x.dst_hidden, x.dst_cell, dx.src, dx.src_hidden, dx.src_cell,
               dx.input_weights, dx.hidden_weights, nullptr, nullptr, dx.bias, dx.dst,
               dx.dst_hidden, dx.dst_cell, dnnl_rnn_flags_diff_weights_overwrite, hint.get()),
      arguments);
}

}  // namespace tilednn::python
