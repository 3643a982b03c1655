// PReLU: dst = src > 0 ? src : weights src, where the weights may broadcast.
#include "ops/table.hpp"

namespace tilednn::ops {

Operation prelu(Pass pass, Data given, const Layout& weights, const Layout& diff_weights,
                const Attributes& attributes) {
  Operation op = start(dnnl_prelu, pass, attributes);
  add_same_shape(op, given);
  resolve_data(op, pass.hint);
  Layout& slopes = add(op, DNNL_ARG_WEIGHTS, weights);
  require_broadcasts(op, DNNL_ARG_WEIGHTS, DNNL_ARG_SRC);
  resolve_any(slopes, {&op.layout(DNNL_ARG_SRC)});
  if (op.is_backward()) {
    Layout& gradient = add(op, DNNL_ARG_DIFF_WEIGHTS, diff_weights);
    require_same_shape(op, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_WEIGHTS);
    resolve_any(gradient, {&slopes});
  }
  refuse_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
