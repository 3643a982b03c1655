#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {

void lstm(std::array<nb::handle, 3> inputs, nb::handle for_input, nb::handle for_hidden,
          nb::handle addend, bool reverse, std::array<nb::handle, 3> outputs) {
  const Operand src(inputs[0]), src_hidden(inputs[1]), src_cell(inputs[2]);
  const Operand input_weights(for_input), hidden_weights(for_hidden), bias(addend);
  const Operand dst(outputs[0]), dst_hidden(outputs[1]), dst_cell(outputs[2]);
  execute(describe(dnnl_lstm_forward_primitive_desc_create, dnnl_forward_inference,
                   reverse ? dnnl_unidirectional_right2left : dnnl_unidirectional_left2right, src,
                   src_hidden, src_cell, input_weights, hidden_weights, /*peephole=*/nullptr,
                   /*projection=*/nullptr, bias, dst, dst_hidden, dst_cell, /*flags=*/0U),
          {{DNNL_ARG_SRC_LAYER, src},
           {DNNL_ARG_SRC_ITER, src_hidden},
           {DNNL_ARG_SRC_ITER_C, src_cell},
           {DNNL_ARG_WEIGHTS_LAYER, input_weights},
           {DNNL_ARG_WEIGHTS_ITER, hidden_weights},
           {DNNL_ARG_BIAS, bias},
           {DNNL_ARG_DST_LAYER, dst},
           {DNNL_ARG_DST_ITER, dst_hidden},
           {DNNL_ARG_DST_ITER_C, dst_cell}});
}

}  // namespace tilednn::python
