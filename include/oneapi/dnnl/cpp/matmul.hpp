// Matrix products: matmul and inner product. Bias is optional.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct matmul : primitive {
  struct primitive_desc : dnnl_detail::operation<kind::matmul> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& bias, const memory::desc& dst,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_matmul_primitive_desc_create, allow_empty, eng, src, weights, bias, dst, attr);
    }
    primitive_desc(const engine& eng, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& dst, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_matmul_primitive_desc_create, allow_empty, eng, src, weights, nullptr, dst,
                attr);
    }

    memory::desc bias_desc() const { return weights_desc(1); }
  };
  TILEDNN_PRIMITIVE(matmul);
};

struct inner_product_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::inner_product> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& bias, const memory::desc& dst,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_inner_product_forward_primitive_desc_create, allow_empty, eng, prop, src,
                weights, bias, dst, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& dst,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_inner_product_forward_primitive_desc_create, allow_empty, eng, prop, src,
                weights, nullptr, dst, attr);
    }

    memory::desc bias_desc() const { return weights_desc(1); }
  };
  TILEDNN_PRIMITIVE(inner_product_forward);
};

struct inner_product_backward_data : primitive {
  struct primitive_desc : dnnl_detail::backward_operation<kind::inner_product> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, const memory::desc& diff_src, const memory::desc& weights,
                   const memory::desc& diff_dst, const inner_product_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_inner_product_backward_data_primitive_desc_create, allow_empty, eng, diff_src,
                weights, diff_dst, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(inner_product_backward_data);
};

struct inner_product_backward_weights : primitive {
  struct primitive_desc : dnnl_detail::operation<kind::inner_product, prop_kind::backward_weights> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_bias, const memory::desc& diff_dst,
                   const inner_product_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_inner_product_backward_weights_primitive_desc_create, allow_empty, eng, src,
                diff_weights, diff_bias, diff_dst, hint, attr);
    }
    primitive_desc(const engine& eng, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_dst, const inner_product_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_inner_product_backward_weights_primitive_desc_create, allow_empty, eng, src,
                diff_weights, nullptr, diff_dst, hint, attr);
    }

    memory::desc diff_bias_desc() const { return diff_weights_desc(1); }
  };
  TILEDNN_PRIMITIVE(inner_product_backward_weights);
};

}  // namespace dnnl
