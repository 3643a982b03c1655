// Reduction: each element of dst combines the elements of src along the axes where dst has size 1.
#include <cmath>

#include "ops/table.hpp"

namespace tilednn::ops {

Operation reduction(dnnl_alg_kind_t algorithm, Data given, float p, float epsilon,
                    const Attributes& attributes) {
  Operation op = start(dnnl_reduction, attributes);
  set_algorithm(op, algorithm, dnnl_reduction_max, dnnl_reduction_norm_lp_power_p_sum);
  require(algorithm < dnnl_reduction_norm_lp_max || (p >= 1 && std::isfinite(p)),
          "a norm needs a finite p >= 1, and `p` is ", p);
  op.p = p;
  op.epsilon = epsilon;
  add(op, DNNL_ARG_SRC, given.src);
  add(op, DNNL_ARG_DST, given.dst);
  require_broadcasts(op, DNNL_ARG_DST, DNNL_ARG_SRC);
  resolve_data(op, nullptr);
  add_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
