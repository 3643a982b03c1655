// Softmax, and batch, group, layer and local response normalization.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl_detail {

template <primitive::kind Kind, prop_kind Prop, prop_kind OtherProp>
struct normalization : dnnl::primitive_desc {
  normalization() = default;
  normalization(dnnl_primitive_desc_t pd) : primitive_desc(pd, Kind, Prop, OtherProp) {}

  dnnl::normalization_flags get_flags() const {
    return base::get_flags<dnnl::normalization_flags>();
  }
  memory::desc mean_desc() const { return statistic_desc(1); }
  memory::desc variance_desc() const { return statistic_desc(2); }

 private:
  // Statistics count as sources where they are given, and as destinations where they are computed.
  memory::desc statistic_desc(int index) const {
    const bool given =
        Prop == prop_kind::backward || (base::get_flags() & dnnl_use_global_stats) != 0;
    return given ? src_desc(index) : dst_desc(index);
  }
};

template <primitive::kind Kind>
using forward_normalization =
    normalization<Kind, prop_kind::forward_training, prop_kind::forward_inference>;

template <primitive::kind Kind>
using backward_normalization = normalization<Kind, prop_kind::backward, prop_kind::backward_data>;

}  // namespace dnnl_detail

namespace dnnl {

struct softmax_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::softmax> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, int axis, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_softmax_forward_primitive_desc_create, allow_empty, eng, prop, alg, src, dst,
                axis, attr);
    }
  };
  TILEDNN_PRIMITIVE(softmax_forward);
};

struct softmax_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_operation<kind::softmax> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& dst, int axis,
                   const softmax_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_softmax_backward_primitive_desc_create, allow_empty, eng, alg, diff_src,
                diff_dst, dst, axis, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(softmax_backward);
};

struct batch_normalization_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_normalization<kind::batch_normalization> {
    using normalization::normalization;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& dst, float epsilon, normalization_flags flags,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_batch_normalization_forward_primitive_desc_create, allow_empty, eng, prop, src,
                dst, epsilon, flags, attr);
    }
  };
  TILEDNN_PRIMITIVE(batch_normalization_forward);
};

struct batch_normalization_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_normalization<kind::batch_normalization> {
    using normalization::normalization;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& src, float epsilon,
                   normalization_flags flags,
                   const batch_normalization_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_batch_normalization_backward_primitive_desc_create, allow_empty, eng, prop,
                diff_src, diff_dst, src, epsilon, flags, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(batch_normalization_backward);
};

struct group_normalization_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_normalization<kind::group_normalization> {
    using normalization::normalization;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& dst, memory::dim groups, float epsilon,
                   normalization_flags flags, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_group_normalization_forward_primitive_desc_create, allow_empty, eng, prop, src,
                dst, groups, epsilon, flags, attr);
    }
  };
  TILEDNN_PRIMITIVE(group_normalization_forward);
};

struct group_normalization_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_normalization<kind::group_normalization> {
    using normalization::normalization;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& src, memory::dim groups,
                   float epsilon, normalization_flags flags,
                   const group_normalization_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_group_normalization_backward_primitive_desc_create, allow_empty, eng, prop,
                diff_src, diff_dst, src, groups, epsilon, flags, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(group_normalization_backward);
};

// `stat` is optional, and scale and shift are f32 unless their type is given.
struct layer_normalization_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_normalization<kind::layer_normalization> {
    using normalization::normalization;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& dst, const memory::desc& stat,
                   memory::data_type scale_shift_type, float epsilon, normalization_flags flags,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_layer_normalization_forward_primitive_desc_create_v2, allow_empty, eng, prop,
                src, dst, stat, scale_shift_type, epsilon, flags, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& dst, memory::data_type scale_shift_type, float epsilon,
                   normalization_flags flags, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_layer_normalization_forward_primitive_desc_create_v2, allow_empty, eng, prop,
                src, dst, nullptr, scale_shift_type, epsilon, flags, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& dst, const memory::desc& stat, float epsilon,
                   normalization_flags flags, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false)
        : primitive_desc(eng, prop, src, dst, stat, memory::data_type::f32, epsilon, flags, attr,
                         allow_empty) {}
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& dst, float epsilon, normalization_flags flags,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(eng, prop, src, dst, memory::data_type::f32, epsilon, flags, attr,
                         allow_empty) {}
  };
  TILEDNN_PRIMITIVE(layer_normalization_forward);
};

struct layer_normalization_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_normalization<kind::layer_normalization> {
    using normalization::normalization;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& src, const memory::desc& stat,
                   memory::data_type diff_scale_shift_type, memory::data_type scale_shift_type,
                   float epsilon, normalization_flags flags,
                   const layer_normalization_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_layer_normalization_backward_primitive_desc_create_v2, allow_empty, eng, prop,
                diff_src, diff_dst, src, stat, diff_scale_shift_type, scale_shift_type, epsilon,
                flags, hint, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& src,
                   memory::data_type diff_scale_shift_type, memory::data_type scale_shift_type,
                   float epsilon, normalization_flags flags,
                   const layer_normalization_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_layer_normalization_backward_primitive_desc_create_v2, allow_empty, eng, prop,
                diff_src, diff_dst, src, nullptr, diff_scale_shift_type, scale_shift_type, epsilon,
                flags, hint, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& src, const memory::desc& stat,
                   float epsilon, normalization_flags flags,
                   const layer_normalization_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(eng, prop, diff_src, diff_dst, src, stat, memory::data_type::f32,
                         memory::data_type::f32, epsilon, flags, hint, attr, allow_empty) {}
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& src, float epsilon,
                   normalization_flags flags,
                   const layer_normalization_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(eng, prop, diff_src, diff_dst, src, memory::data_type::f32,
                         memory::data_type::f32, epsilon, flags, hint, attr, allow_empty) {}
  };
  TILEDNN_PRIMITIVE(layer_normalization_backward);
};

struct lrn_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::lrn> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, memory::dim local_size, float alpha, float beta,
                   float k, const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_lrn_forward_primitive_desc_create, allow_empty, eng, prop, alg, src, dst,
                local_size, alpha, beta, k, attr);
    }
  };
  TILEDNN_PRIMITIVE(lrn_forward);
};

struct lrn_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_operation<kind::lrn> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& src, memory::dim local_size,
                   float alpha, float beta, float k, const lrn_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_lrn_backward_primitive_desc_create, allow_empty, eng, alg, diff_src, diff_dst,
                src, local_size, alpha, beta, k, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(lrn_backward);
};

}  // namespace dnnl
