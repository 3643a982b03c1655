// Operations that change a tensor's size: pooling, resampling and reduction.
#pragma once

#include <vector>

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct pooling_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::pooling> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const memory::dims& strides, const memory::dims& kernel,
                   const memory::dims& dilations, const memory::dims& padding_l,
                   const memory::dims& padding_r, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      const dnnl_detail::window w(src, strides, &dilations, padding_l, padding_r);
      plan_with(dnnl_pooling_forward_primitive_desc_create, allow_empty, eng, prop, alg, src, dst,
                w.strides, dnnl_detail::spatial("kernel", kernel, src), w.dilations, w.padding_l,
                w.padding_r, attr);
    }
  };
  TILEDNN_PRIMITIVE(pooling_forward);
};

struct pooling_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_operation<kind::pooling> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& kernel, const memory::dims& dilations,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const pooling_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      const dnnl_detail::window w(diff_src, strides, &dilations, padding_l, padding_r);
      plan_with(dnnl_pooling_backward_primitive_desc_create, allow_empty, eng, alg, diff_src,
                diff_dst, w.strides, dnnl_detail::spatial("kernel", kernel, diff_src), w.dilations,
                w.padding_l, w.padding_r, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(pooling_backward);
};

struct resampling_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::resampling> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_resampling_forward_primitive_desc_create, allow_empty, eng, prop, alg, nullptr,
                src, dst, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg,
                   const std::vector<float>& factors, const memory::desc& src,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_resampling_forward_primitive_desc_create, allow_empty, eng, prop, alg,
                dnnl_detail::spatial("factors", factors, src), src, nullptr, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg,
                   const std::vector<float>& factors, const memory::desc& src,
                   const memory::desc& dst, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_resampling_forward_primitive_desc_create, allow_empty, eng, prop, alg,
                dnnl_detail::spatial("factors", factors, src), src, dst, attr);
    }
  };
  TILEDNN_PRIMITIVE(resampling_forward);
};

struct resampling_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_operation<kind::resampling> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const resampling_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_resampling_backward_primitive_desc_create, allow_empty, eng, alg, nullptr,
                diff_src, diff_dst, hint, attr);
    }
    primitive_desc(const engine& eng, algorithm alg, const std::vector<float>& factors,
                   const memory::desc& diff_src, const memory::desc& diff_dst,
                   const resampling_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_resampling_backward_primitive_desc_create, allow_empty, eng, alg,
                dnnl_detail::spatial("factors", factors, diff_src), diff_src, diff_dst, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(resampling_backward);
};

struct reduction : primitive {
  struct primitive_desc : dnnl_detail::operation<kind::reduction> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, float p, float eps,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_reduction_primitive_desc_create, allow_empty, eng, alg, src, dst, p, eps,
                attr);
    }
  };
  TILEDNN_PRIMITIVE(reduction);
};

}  // namespace dnnl
