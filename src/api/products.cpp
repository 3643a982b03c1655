// The functions that make descriptors of products with weights.
#include "api/creation.hpp"
#include "core/names.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

struct Handles {
  const_dnnl_memory_desc_t src, weights, bias, dst;
};

dnnl_status_t plan_convolution(dnnl_primitive_kind_t kind, dnnl_primitive_desc_t* pd,
                               dnnl_engine_t engine, ops::Pass pass, dnnl_alg_kind_t algorithm,
                               Handles given, ops::Sliding sliding,
                               const_dnnl_primitive_attr_t attr,
                               const char* function = __builtin_FUNCTION()) {
  return plan({name_of(kind), "create", function}, pd, engine, attr,
              [&](const Attributes& attributes) {
                return ops::convolution(kind, pass, algorithm,
                                        {optional_layout(given.src), optional_layout(given.weights),
                                         optional_layout(given.bias), optional_layout(given.dst)},
                                        sliding, attributes);
              });
}

}  // namespace

dnnl_status_t dnnl_convolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_attr_t attr) {
  return plan_convolution(dnnl_convolution, pd, engine, prop, algorithm, {src, weights, bias, dst},
                          {strides, dilations, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_convolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan_convolution(dnnl_convolution, pd, engine, backward(dnnl_backward_data, hint),
                          algorithm, {diff_src, weights, nullptr, diff_dst},
                          {strides, dilations, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_convolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t diff_weights,
    const_dnnl_memory_desc_t diff_bias, const_dnnl_memory_desc_t diff_dst,
    const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t padding_l,
    const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan_convolution(dnnl_convolution, pd, engine, backward(dnnl_backward_weights, hint),
                          algorithm, {src, diff_weights, diff_bias, diff_dst},
                          {strides, dilations, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_deconvolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_attr_t attr) {
  return plan_convolution(dnnl_deconvolution, pd, engine, prop, algorithm,
                          {src, weights, bias, dst}, {strides, dilations, padding_l, padding_r},
                          attr);
}

dnnl_status_t dnnl_deconvolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan_convolution(dnnl_deconvolution, pd, engine, backward(dnnl_backward_data, hint),
                          algorithm, {diff_src, weights, nullptr, diff_dst},
                          {strides, dilations, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_deconvolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t diff_weights,
    const_dnnl_memory_desc_t diff_bias, const_dnnl_memory_desc_t diff_dst,
    const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t padding_l,
    const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan_convolution(dnnl_deconvolution, pd, engine, backward(dnnl_backward_weights, hint),
                          algorithm, {src, diff_weights, diff_bias, diff_dst},
                          {strides, dilations, padding_l, padding_r}, attr);
}

dnnl_status_t dnnl_inner_product_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t bias,
    const_dnnl_memory_desc_t dst, const_dnnl_primitive_attr_t attr) {
  return plan({"inner_product"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::inner_product(
        prop, {OBJECT(src), OBJECT(weights), optional_layout(bias), OBJECT(dst)}, attributes);
  });
}

dnnl_status_t dnnl_inner_product_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, const_dnnl_memory_desc_t diff_src,
    const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
  return plan({"inner_product"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::inner_product(backward(dnnl_backward_data, hint),
                              {OBJECT(diff_src), OBJECT(weights), kNoLayout, OBJECT(diff_dst)},
                              attributes);
  });
}

dnnl_status_t dnnl_inner_product_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, const_dnnl_memory_desc_t src,
    const_dnnl_memory_desc_t diff_weights, const_dnnl_memory_desc_t diff_bias,
    const_dnnl_memory_desc_t diff_dst, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan({"inner_product"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::inner_product(
        backward(dnnl_backward_weights, hint),
        {OBJECT(src), OBJECT(diff_weights), optional_layout(diff_bias), OBJECT(diff_dst)},
        attributes);
  });
}

dnnl_status_t dnnl_matmul_primitive_desc_create(dnnl_primitive_desc_t* pd, dnnl_engine_t engine,
                                                const_dnnl_memory_desc_t src,
                                                const_dnnl_memory_desc_t weights,
                                                const_dnnl_memory_desc_t bias,
                                                const_dnnl_memory_desc_t dst,
                                                const_dnnl_primitive_attr_t attr) {
  return plan({"matmul"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::matmul({OBJECT(src), OBJECT(weights), optional_layout(bias), OBJECT(dst)},
                       attributes);
  });
}
