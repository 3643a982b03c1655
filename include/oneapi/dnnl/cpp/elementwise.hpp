// Operations on each element alone: eltwise, binary, PReLU and the weighted sum.
#pragma once

#include <vector>

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

// `alpha` and `beta` are 0 where they are left out.
struct eltwise_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::eltwise> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, float alpha, float beta,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_eltwise_forward_primitive_desc_create, allow_empty, eng, prop, alg, src, dst,
                alpha, beta, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, float alpha,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, dst, alpha, 0.f, attr, allow_empty) {}
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, dst, 0.f, 0.f, attr, allow_empty) {}
  };
  TILEDNN_PRIMITIVE(eltwise_forward);
};

struct eltwise_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_operation<kind::eltwise> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& data, float alpha, float beta,
                   const eltwise_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_eltwise_backward_primitive_desc_create, allow_empty, eng, alg, diff_src,
                diff_dst, data, alpha, beta, hint, attr);
    }
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& data, float alpha,
                   const eltwise_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(eng, alg, diff_src, diff_dst, data, alpha, 0.f, hint, attr, allow_empty) {}
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& data,
                   const eltwise_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(eng, alg, diff_src, diff_dst, data, 0.f, 0.f, hint, attr, allow_empty) {}
  };
  TILEDNN_PRIMITIVE(eltwise_backward);
};

struct binary : primitive {
  struct primitive_desc : dnnl_detail::operation<kind::binary> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& src0,
                   const memory::desc& src1, const memory::desc& dst,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_binary_primitive_desc_create, allow_empty, eng, alg, src0, src1, dst, attr);
    }
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& src0,
                   const memory::desc& src1, const memory::desc& src2, const memory::desc& dst,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_binary_primitive_desc_create_v2, allow_empty, eng, alg, src0, src1, src2, dst,
                attr);
    }

    memory::desc src0_desc() const { return src_desc(0); }
    memory::desc src1_desc() const { return src_desc(1); }
    memory::desc src2_desc() const { return src_desc(2); }
  };
  TILEDNN_PRIMITIVE(binary);
};

struct prelu_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::prelu> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& dst,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_prelu_forward_primitive_desc_create, allow_empty, eng, prop, src, weights, dst,
                attr);
    }
  };
  TILEDNN_PRIMITIVE(prelu_forward);
};

struct prelu_backward : primitive {
  struct primitive_desc : dnnl_detail::operation<kind::prelu, prop_kind::backward> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& diff_src, const memory::desc& diff_weights,
                   const memory::desc& diff_dst, const prelu_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_prelu_backward_primitive_desc_create, allow_empty, eng, src, weights, diff_src,
                diff_weights, diff_dst, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(prelu_backward);
};

struct sum : primitive {
  struct primitive_desc : primitive_desc_base {
    using primitive_desc_base::primitive_desc_base;
    primitive_desc() = default;
    primitive_desc(dnnl_primitive_desc_t pd) : primitive_desc_base(pd, kind::sum) {}
    primitive_desc(const engine& eng, const memory::desc& dst, const std::vector<float>& scales,
                   const std::vector<memory::desc>& srcs,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_sum(eng, dst.get(), scales, srcs, attr, allow_empty);
    }
    primitive_desc(const engine& eng, const std::vector<float>& scales,
                   const std::vector<memory::desc>& srcs,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_sum(eng, nullptr, scales, srcs, attr, allow_empty);
    }

   private:
    void plan_sum(const engine& eng, const_dnnl_memory_desc_t dst, const std::vector<float>& scales,
                  const std::vector<memory::desc>& srcs, const primitive_attr& attr,
                  bool allow_empty) {
      dnnl_detail::require(scales.size() == srcs.size(), "a sum needs one scale for each source");
      plan_with(dnnl_sum_primitive_desc_create, allow_empty, eng, dst, srcs.size(), scales,
                convert_to_c(srcs), attr);
    }
  };
  TILEDNN_PRIMITIVE(sum);
};

}  // namespace dnnl
