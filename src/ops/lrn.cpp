// Local response normalization: dst = src / (k + alpha mean of src^2) ^ beta, where the mean is
// over a window of channels, or of pixels.
#include "ops/table.hpp"

namespace tilednn::ops {

Operation lrn(Pass pass, dnnl_alg_kind_t algorithm, Data given, LocalResponse response,
              const Attributes& attributes) {
  Operation op = start(dnnl_lrn, pass, attributes);
  set_algorithm(op, algorithm, dnnl_lrn_across_channels, dnnl_lrn_within_channel);
  require(response.size > 0 && response.size <= INT32_MAX, "`local_size` is ", response.size,
          ", outside 1 to ", INT32_MAX);
  op.size = response.size;
  op.alpha = response.alpha;
  op.beta = response.beta;
  op.p = response.k;
  add_same_shape(op, given);
  require_axes(op, DNNL_ARG_SRC, 2, 5);
  resolve_data(op, pass.hint);
  refuse_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
