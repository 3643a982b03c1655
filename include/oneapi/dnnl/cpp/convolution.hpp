// Convolution and deconvolution, which take the same parameters. Bias and dilations are optional.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl_detail {

template <primitive::kind Kind, decltype(&dnnl_convolution_forward_primitive_desc_create) Create>
struct forward_convolution : dnnl::primitive_desc {
  forward_convolution() = default;
  forward_convolution(dnnl_primitive_desc_t pd)
      : primitive_desc(pd, Kind, prop_kind::forward_training, prop_kind::forward_inference) {}
  forward_convolution(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                      const memory::desc& weights, const memory::desc& bias,
                      const memory::desc& dst, const memory::dims& strides,
                      const memory::dims& dilations, const memory::dims& padding_l,
                      const memory::dims& padding_r, const primitive_attr& attr = default_attr(),
                      bool allow_empty = false) {
    plan_window(eng, prop, alg, src, weights, bias.get(), dst,
                {src, strides, &dilations, padding_l, padding_r}, attr, allow_empty);
  }
  forward_convolution(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                      const memory::desc& weights, const memory::desc& bias,
                      const memory::desc& dst, const memory::dims& strides,
                      const memory::dims& padding_l, const memory::dims& padding_r,
                      const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, prop, alg, src, weights, bias.get(), dst,
                {src, strides, nullptr, padding_l, padding_r}, attr, allow_empty);
  }
  forward_convolution(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                      const memory::desc& weights, const memory::desc& dst,
                      const memory::dims& strides, const memory::dims& dilations,
                      const memory::dims& padding_l, const memory::dims& padding_r,
                      const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, prop, alg, src, weights, nullptr, dst,
                {src, strides, &dilations, padding_l, padding_r}, attr, allow_empty);
  }
  forward_convolution(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                      const memory::desc& weights, const memory::desc& dst,
                      const memory::dims& strides, const memory::dims& padding_l,
                      const memory::dims& padding_r, const primitive_attr& attr = default_attr(),
                      bool allow_empty = false) {
    plan_window(eng, prop, alg, src, weights, nullptr, dst,
                {src, strides, nullptr, padding_l, padding_r}, attr, allow_empty);
  }

  memory::desc bias_desc() const { return weights_desc(1); }

 private:
  void plan_window(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const_dnnl_memory_desc_t bias,
                   const memory::desc& dst, const window& w, const primitive_attr& attr,
                   bool allow_empty) {
    plan_with(Create, allow_empty, eng, prop, alg, src, weights, bias, dst, w.strides, w.dilations,
              w.padding_l, w.padding_r, attr);
  }
};

template <primitive::kind Kind,
          decltype(&dnnl_convolution_backward_data_primitive_desc_create) Create, typename Hint>
struct data_gradient : dnnl::primitive_desc {
  data_gradient() = default;
  data_gradient(dnnl_primitive_desc_t pd) : primitive_desc(pd, Kind, prop_kind::backward_data) {}
  data_gradient(const engine& eng, algorithm alg, const memory::desc& diff_src,
                const memory::desc& weights, const memory::desc& diff_dst,
                const memory::dims& strides, const memory::dims& dilations,
                const memory::dims& padding_l, const memory::dims& padding_r, const Hint& hint,
                const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, alg, diff_src, weights, diff_dst,
                {diff_src, strides, &dilations, padding_l, padding_r}, hint, attr, allow_empty);
  }
  data_gradient(const engine& eng, algorithm alg, const memory::desc& diff_src,
                const memory::desc& weights, const memory::desc& diff_dst,
                const memory::dims& strides, const memory::dims& padding_l,
                const memory::dims& padding_r, const Hint& hint,
                const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, alg, diff_src, weights, diff_dst,
                {diff_src, strides, nullptr, padding_l, padding_r}, hint, attr, allow_empty);
  }

 private:
  void plan_window(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& weights, const memory::desc& diff_dst, const window& w,
                   const Hint& hint, const primitive_attr& attr, bool allow_empty) {
    plan_with(Create, allow_empty, eng, alg, diff_src, weights, diff_dst, w.strides, w.dilations,
              w.padding_l, w.padding_r, hint, attr);
  }
};

template <primitive::kind Kind,
          decltype(&dnnl_convolution_backward_weights_primitive_desc_create) Create, typename Hint>
struct weights_gradient : dnnl::primitive_desc {
  weights_gradient() = default;
  weights_gradient(dnnl_primitive_desc_t pd)
      : primitive_desc(pd, Kind, prop_kind::backward_weights) {}
  weights_gradient(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_bias,
                   const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& dilations, const memory::dims& padding_l,
                   const memory::dims& padding_r, const Hint& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, alg, src, diff_weights, diff_bias.get(), diff_dst,
                {src, strides, &dilations, padding_l, padding_r}, hint, attr, allow_empty);
  }
  weights_gradient(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_bias,
                   const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& padding_l, const memory::dims& padding_r, const Hint& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, alg, src, diff_weights, diff_bias.get(), diff_dst,
                {src, strides, nullptr, padding_l, padding_r}, hint, attr, allow_empty);
  }
  weights_gradient(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_dst,
                   const memory::dims& strides, const memory::dims& dilations,
                   const memory::dims& padding_l, const memory::dims& padding_r, const Hint& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, alg, src, diff_weights, nullptr, diff_dst,
                {src, strides, &dilations, padding_l, padding_r}, hint, attr, allow_empty);
  }
  weights_gradient(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_dst,
                   const memory::dims& strides, const memory::dims& padding_l,
                   const memory::dims& padding_r, const Hint& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_window(eng, alg, src, diff_weights, nullptr, diff_dst,
                {src, strides, nullptr, padding_l, padding_r}, hint, attr, allow_empty);
  }

  memory::desc diff_bias_desc() const { return diff_weights_desc(1); }

 private:
  void plan_window(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const_dnnl_memory_desc_t diff_bias,
                   const memory::desc& diff_dst, const window& w, const Hint& hint,
                   const primitive_attr& attr, bool allow_empty) {
    plan_with(Create, allow_empty, eng, alg, src, diff_weights, diff_bias, diff_dst, w.strides,
              w.dilations, w.padding_l, w.padding_r, hint, attr);
  }
};

}  // namespace dnnl_detail

namespace dnnl {

struct convolution_forward : primitive {
  struct primitive_desc
      : dnnl_detail::forward_convolution<kind::convolution,
                                         dnnl_convolution_forward_primitive_desc_create> {
    using forward_convolution::forward_convolution;
  };
  TILEDNN_PRIMITIVE(convolution_forward);
};

struct convolution_backward_data : primitive {
  struct primitive_desc
      : dnnl_detail::data_gradient<kind::convolution,
                                   dnnl_convolution_backward_data_primitive_desc_create,
                                   convolution_forward::primitive_desc> {
    using data_gradient::data_gradient;
  };
  TILEDNN_PRIMITIVE(convolution_backward_data);
};

struct convolution_backward_weights : primitive {
  struct primitive_desc
      : dnnl_detail::weights_gradient<kind::convolution,
                                      dnnl_convolution_backward_weights_primitive_desc_create,
                                      convolution_forward::primitive_desc> {
    using weights_gradient::weights_gradient;
  };
  TILEDNN_PRIMITIVE(convolution_backward_weights);
};

struct deconvolution_forward : primitive {
  struct primitive_desc
      : dnnl_detail::forward_convolution<kind::deconvolution,
                                         dnnl_deconvolution_forward_primitive_desc_create> {
    using forward_convolution::forward_convolution;
  };
  TILEDNN_PRIMITIVE(deconvolution_forward);
};

struct deconvolution_backward_data : primitive {
  struct primitive_desc
      : dnnl_detail::data_gradient<kind::deconvolution,
                                   dnnl_deconvolution_backward_data_primitive_desc_create,
                                   deconvolution_forward::primitive_desc> {
    using data_gradient::data_gradient;
  };
  TILEDNN_PRIMITIVE(deconvolution_backward_data);
};

struct deconvolution_backward_weights : primitive {
  struct primitive_desc
      : dnnl_detail::weights_gradient<kind::deconvolution,
                                      dnnl_deconvolution_backward_weights_primitive_desc_create,
                                      deconvolution_forward::primitive_desc> {
    using weights_gradient::weights_gradient;
  };
  TILEDNN_PRIMITIVE(deconvolution_backward_weights);
};

}  // namespace dnnl
