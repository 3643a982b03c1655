// The functions that make descriptors of operations that normalize.
#include "api/creation.hpp"
#include "ops/attention.hpp"

using namespace tilednn;
using namespace tilednn::api;

dnnl_status_t dnnl_softmax_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, int axis,
    const_dnnl_primitive_attr_t attr) {
  return plan({"softmax"}, pd, engine, attr, [&](const Attributes& attributes) {
    require(algorithm != ops::kSoftmaxInfAsZero, "unknown alg_kind is not an algorithm of softmax");
    return ops::softmax(prop, algorithm, {OBJECT(src), OBJECT(dst)}, axis, attributes);
  });
}

dnnl_status_t dnnl_softmax_backward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_memory_desc_t dst, int axis, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan({"softmax"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::softmax(backward(dnnl_backward_data, hint), algorithm,
                        {OBJECT(diff_src), OBJECT(diff_dst), &OBJECT(dst)}, axis, attributes);
  });
}

dnnl_status_t dnnl_batch_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, float epsilon, unsigned flags,
    const_dnnl_primitive_attr_t attr) {
  return plan({"batch_normalization"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::batch_normalization(prop, {OBJECT(src), OBJECT(dst)}, {epsilon, flags}, attributes);
  });
}

dnnl_status_t dnnl_batch_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_memory_desc_t src, float epsilon, unsigned flags, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan({"batch_normalization"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::batch_normalization(backward(prop, hint),
                                    {OBJECT(diff_src), OBJECT(diff_dst), &OBJECT(src)},
                                    {epsilon, flags}, attributes);
  });
}

dnnl_status_t dnnl_group_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, dnnl_dim_t groups, float epsilon,
    unsigned flags, const_dnnl_primitive_attr_t attr) {
  return plan({"group_normalization"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::group_normalization(prop, {OBJECT(src), OBJECT(dst)}, groups, {epsilon, flags},
                                    attributes);
  });
}

dnnl_status_t dnnl_group_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_memory_desc_t src, dnnl_dim_t groups, float epsilon, unsigned flags,
    const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
  return plan({"group_normalization"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::group_normalization(backward(prop, hint),
                                    {OBJECT(diff_src), OBJECT(diff_dst), &OBJECT(src)}, groups,
                                    {epsilon, flags}, attributes);
  });
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create_v2(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, const_dnnl_memory_desc_t stat,
    dnnl_data_type_t scale_shift_type, float epsilon, unsigned flags,
    const_dnnl_primitive_attr_t attr) {
  return plan({"layer_normalization"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::layer_normalization(prop, {OBJECT(src), OBJECT(dst)},
                                    {optional_layout(stat), scale_shift_type}, {epsilon, flags},
                                    attributes);
  });
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, const_dnnl_memory_desc_t stat,
    float epsilon, unsigned flags, const_dnnl_primitive_attr_t attr) {
  return dnnl_layer_normalization_forward_primitive_desc_create_v2(pd, engine, prop, src, dst, stat,
                                                                   dnnl_f32, epsilon, flags, attr);
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create_v2(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t stat,
    dnnl_data_type_t diff_scale_shift_type, dnnl_data_type_t scale_shift_type, float epsilon,
    unsigned flags, const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
  return plan({"layer_normalization"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::layer_normalization(
        backward(prop, hint), {OBJECT(diff_src), OBJECT(diff_dst), &OBJECT(src)},
        {optional_layout(stat), scale_shift_type, diff_scale_shift_type}, {epsilon, flags},
        attributes);
  });
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t stat, float epsilon, unsigned flags,
    const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
  return dnnl_layer_normalization_backward_primitive_desc_create_v2(
      pd, engine, prop, diff_src, diff_dst, src, stat, dnnl_f32, dnnl_f32, epsilon, flags, hint,
      attr);
}

dnnl_status_t dnnl_lrn_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst,
    dnnl_dim_t local_size, float alpha, float beta, float k, const_dnnl_primitive_attr_t attr) {
  return plan({"lrn"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::lrn(prop, algorithm, {OBJECT(src), OBJECT(dst)}, {local_size, alpha, beta, k},
                    attributes);
  });
}

dnnl_status_t dnnl_lrn_backward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_memory_desc_t src, dnnl_dim_t local_size, float alpha, float beta, float k,
    const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
  return plan({"lrn"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::lrn(backward(dnnl_backward_data, hint), algorithm,
                    {OBJECT(diff_src), OBJECT(diff_dst), &OBJECT(src)},
                    {local_size, alpha, beta, k}, attributes);
  });
}
