// The functions that make primitive descriptors.
#include "ops/operations.hpp"

#include "api/log.hpp"
#include "api/primitive.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

/// Plans `describe(attributes)` on `engine`.
template <class Describe>
dnnl_status_t plan(Site site, dnnl_primitive_desc_t* pd, dnnl_engine_t engine,
                   const_dnnl_primitive_attr_t attr, const Describe& describe) {
  return guard(site, [&] {
    dnnl_primitive_desc_t& place = AT(pd);
    const bool logs = verbose::on(verbose::kCreate | verbose::kDispatch);
    if (logs) log_header();
    const double start = logs ? verbose::milliseconds() : 0;
    auto* primitive = new Primitive(OBJECT(engine), [&] {
      return attr ? describe(*find(attr)) : describe(default_attributes());
    });
    if (logs) primitive->planning_milliseconds = verbose::milliseconds() - start;
    lend(place, *primitive);
  });
}

ops::Weighted weighted(const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights,
                       const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst) {
  return {OBJECT(src), OBJECT(weights), optional_layout(bias), OBJECT(dst)};
}

}  // namespace

dnnl_status_t dnnl_convolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t padding_l, const dnnl_dims_t padding_r,
    const_dnnl_primitive_attr_t attr) {
  return plan({"convolution"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::convolution(dnnl_convolution, prop, algorithm, weighted(src, weights, bias, dst),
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
    return ops::convolution(dnnl_deconvolution, prop, algorithm, weighted(src, weights, bias, dst),
                            {strides, dilations, padding_l, padding_r}, attributes);
  });
}

dnnl_status_t dnnl_inner_product_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t bias,
    const_dnnl_memory_desc_t dst, const_dnnl_primitive_attr_t attr) {
  return plan({"inner_product"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::inner_product(prop, weighted(src, weights, bias, dst), attributes);
  });
}

dnnl_status_t dnnl_matmul_primitive_desc_create(dnnl_primitive_desc_t* pd, dnnl_engine_t engine,
                                                const_dnnl_memory_desc_t src,
                                                const_dnnl_memory_desc_t weights,
                                                const_dnnl_memory_desc_t bias,
                                                const_dnnl_memory_desc_t dst,
                                                const_dnnl_primitive_attr_t attr) {
  return plan({"matmul"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::matmul(weighted(src, weights, bias, dst), attributes);
  });
}

dnnl_status_t dnnl_pooling_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst,
    const dnnl_dims_t strides, const dnnl_dims_t kernel, const dnnl_dims_t dilation,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_attr_t attr) {
  return plan({"pooling"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::pooling(prop, algorithm, OBJECT(src), OBJECT(dst), kernel,
                        {strides, dilation, padding_l, padding_r}, attributes);
  });
}

dnnl_status_t dnnl_reorder_primitive_desc_create(
    dnnl_primitive_desc_t* pd, const_dnnl_memory_desc_t src, dnnl_engine_t src_engine,
    const_dnnl_memory_desc_t dst, dnnl_engine_t dst_engine, const_dnnl_primitive_attr_t attr) {
  return plan({"reorder"}, pd, src_engine, attr, [&](const Attributes& attributes) {
    OBJECT(dst_engine);
    return ops::reorder(OBJECT(src), OBJECT(dst), attributes);
  });
}

dnnl_status_t dnnl_eltwise_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst,
    float alpha, float beta, const_dnnl_primitive_attr_t attr) {
  return plan({"eltwise"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::eltwise(prop, algorithm, OBJECT(src), OBJECT(dst), alpha, beta, attributes);
  });
}

dnnl_status_t dnnl_binary_primitive_desc_create_v2(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t src0, const_dnnl_memory_desc_t src1, const_dnnl_memory_desc_t src2,
    const_dnnl_memory_desc_t dst, const_dnnl_primitive_attr_t attr) {
  return plan({"binary"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::binary(algorithm, OBJECT(src0), OBJECT(src1), optional_layout(src2), OBJECT(dst),
                       attributes);
  });
}

dnnl_status_t dnnl_binary_primitive_desc_create(dnnl_primitive_desc_t* pd, dnnl_engine_t engine,
                                                dnnl_alg_kind_t algorithm,
                                                const_dnnl_memory_desc_t src0,
                                                const_dnnl_memory_desc_t src1,
                                                const_dnnl_memory_desc_t dst,
                                                const_dnnl_primitive_attr_t attr) {
  return dnnl_binary_primitive_desc_create_v2(pd, engine, algorithm, src0, src1, nullptr, dst,
                                              attr);
}
