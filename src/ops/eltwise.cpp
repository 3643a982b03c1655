// Eltwise: dst = f(src), one element at a time.
#include "ops/table.hpp"

namespace tilednn::ops {

void check_eltwise(dnnl_alg_kind_t algorithm, float alpha, float beta) {
  require((algorithm >= dnnl_eltwise_relu && algorithm <= dnnl_eltwise_hardswish) ||
              (algorithm >= dnnl_eltwise_relu_use_dst_for_bwd &&
               algorithm <= dnnl_eltwise_clip_v2_use_dst_for_bwd),
          name_of(algorithm), " is not an algorithm of eltwise");
  if (algorithm == dnnl_eltwise_clip || algorithm == dnnl_eltwise_clip_v2 ||
      algorithm == dnnl_eltwise_clip_v2_use_dst_for_bwd)
    require(alpha <= beta, "a clip needs alpha <= beta, and they are ", alpha, " and ", beta);
  // Otherwise the result would not tell on which side of zero the source was.
  if (algorithm == dnnl_eltwise_relu_use_dst_for_bwd ||
      algorithm == dnnl_eltwise_elu_use_dst_for_bwd)
    require(alpha >= 0, name_of(algorithm), " needs alpha >= 0, and it is ", alpha);
}

Operation eltwise(Pass pass, dnnl_alg_kind_t algorithm, Data given, float alpha, float beta,
                  const Attributes& attributes) {
  Operation op = start(dnnl_eltwise, pass, attributes);
  check_eltwise(algorithm, alpha, beta);
  require(!pass.is_backward || algorithm != dnnl_eltwise_round, "eltwise_round has no gradient");
  op.algorithm = algorithm;
  op.alpha = alpha;
  op.beta = beta;
  add_same_shape(op, given,
                 algorithm >= dnnl_eltwise_relu_use_dst_for_bwd ? DNNL_ARG_DST : DNNL_ARG_SRC);
  resolve_data(op, pass.hint);
  add_dropout(op);
  add_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
