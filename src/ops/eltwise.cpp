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

Operation eltwise(dnnl_prop_kind_t propagation, dnnl_alg_kind_t algorithm, const Layout& given_src,
                  const Layout& given_dst, float alpha, float beta, const Attributes& attributes) {
  Operation op = start_forward(dnnl_eltwise, propagation, attributes);
  check_eltwise(algorithm, alpha, beta);
  op.algorithm = algorithm;
  op.alpha = alpha;
  op.beta = beta;
  Layout& src = add(op, DNNL_ARG_SRC, given_src);
  Layout& dst = add(op, DNNL_ARG_DST, given_dst);
  require_same_shape(src, dst);
  resolve_any(src, {&dst});
  resolve_any(dst, {&src});
  add_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
