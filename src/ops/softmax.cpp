// Softmax: dst = exp(src) / sum of exp(src) along one axis, or the logarithm of that.
#include "ops/attention.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {

Operation softmax(Pass pass, dnnl_alg_kind_t algorithm, Data given, int axis,
                  const Attributes& attributes) {
  Operation op = start(dnnl_softmax, pass, attributes);
  set_algorithm(op, algorithm, dnnl_softmax_accurate,
                pass.is_backward ? dnnl_softmax_log : kSoftmaxInfAsZero);
  add_same_shape(op, given, DNNL_ARG_DST);
  set_axis(op, DNNL_ARG_DST, axis);
  resolve_data(op, pass.hint);
  add_dropout(op);
  add_attribute_tensors(op, whole_tensor_scales_axes);
  return op;
}

}  // namespace tilednn::ops
