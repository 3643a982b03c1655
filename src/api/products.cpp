// The functions that make descriptors of products with weights.
#include "api/creation.hpp"

using namespace tilednn;
using namespace tilednn::api;

dnnl_status_t dnnl_convolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_attr_t attr) {
  return plan({"convolution"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::convolution(dnnl_convolution, prop, algorithm,
                            {OBJECT(src), OBJECT(weights), optional_layout(bias), OBJECT(dst)},
                            {strides, dilations, padding_l, padding_r}, attributes);
  });
}

dnnl_status_t dnnl_convolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan({"convolution"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::convolution(dnnl_convolution, backward(dnnl_backward_data, hint), algorithm,
                            {OBJECT(diff_src), OBJECT(weights), kNoLayout, OBJECT(diff_dst)},
                            {strides, dilations, padding_l, padding_r}, attributes);
  });
}

dnnl_status_t dnnl_convolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t diff_weights,
    const_dnnl_memory_desc_t diff_bias, const_dnnl_memory_desc_t diff_dst,
    const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t padding_l,
    const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan({"convolution"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::convolution(
        dnnl_convolution, backward(dnnl_backward_weights, hint), algorithm,
        {OBJECT(src), OBJECT(diff_weights), optional_layout(diff_bias), OBJECT(diff_dst)},
        {strides, dilations, padding_l, padding_r}, attributes);
  });
}

dnnl_status_t dnnl_deconvolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_attr_t attr) {
  return plan({"deconvolution"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::convolution(dnnl_deconvolution, prop, algorithm,
                            {OBJECT(src), OBJECT(weights), optional_layout(bias), OBJECT(dst)},
                            {strides, dilations, padding_l, padding_r}, attributes);
  });
}

dnnl_status_t dnnl_deconvolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan({"deconvolution"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::convolution(dnnl_deconvolution, backward(dnnl_backward_data, hint), algorithm,
                            {OBJECT(diff_src), OBJECT(weights), kNoLayout, OBJECT(diff_dst)},
                            {strides, dilations, padding_l, padding_r}, attributes);
  });
}

dnnl_status_t dnnl_deconvolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t diff_weights,
    const_dnnl_memory_desc_t diff_bias, const_dnnl_memory_desc_t diff_dst,
    const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t padding_l,
    const dnnl_dims_t padding_r, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan({"deconvolution"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::convolution(
        dnnl_deconvolution, backward(dnnl_backward_weights, hint), algorithm,
        {OBJECT(src), OBJECT(diff_weights), optional_layout(diff_bias), OBJECT(diff_dst)},
        {strides, dilations, padding_l, padding_r}, attributes);
  });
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
