// Operations that only move elements: reorder, concat and shuffle.
#pragma once

#include <vector>

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct reorder : primitive {
  struct primitive_desc : primitive_desc_base {
    using primitive_desc_base::primitive_desc_base;
    primitive_desc() = default;
    primitive_desc(dnnl_primitive_desc_t pd) : primitive_desc_base(pd, kind::reorder) {}
    primitive_desc(const engine& src_engine, const memory::desc& src, const engine& dst_engine,
                   const memory::desc& dst, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_reorder_primitive_desc_create, allow_empty, src, src_engine, dst, dst_engine,
                attr);
    }
    primitive_desc(const memory& src, const memory& dst,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(src.get_engine(), src.get_desc(), dst.get_engine(), dst.get_desc(), attr,
                         allow_empty) {}

    engine get_src_engine() const { return query_engine(query::reorder_src_engine); }
    engine get_dst_engine() const { return query_engine(query::reorder_dst_engine); }
  };
  TILEDNN_PRIMITIVE(reorder);
  reorder(const memory& src, const memory& dst, const primitive_attr& attr = primitive_attr())
      : reorder(primitive_desc(src, dst, attr)) {}

  using primitive::execute;
  void execute(const stream& queue, const memory& src, const memory& dst) const {
    execute(queue, {{DNNL_ARG_FROM, src}, {DNNL_ARG_TO, dst}});
  }
};

struct concat : primitive {
  struct primitive_desc : primitive_desc_base {
    using primitive_desc_base::primitive_desc_base;
    primitive_desc() = default;
    primitive_desc(dnnl_primitive_desc_t pd) : primitive_desc_base(pd, kind::concat) {}
    primitive_desc(const engine& eng, const memory::desc& dst, int axis,
                   const std::vector<memory::desc>& srcs,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_concat_primitive_desc_create, allow_empty, eng, dst, srcs.size(), axis,
                convert_to_c(srcs), attr);
    }
    primitive_desc(const engine& eng, int axis, const std::vector<memory::desc>& srcs,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_concat_primitive_desc_create, allow_empty, eng, nullptr, srcs.size(), axis,
                convert_to_c(srcs), attr);
    }
  };
  TILEDNN_PRIMITIVE(concat);
};

struct shuffle_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_operation<kind::shuffle> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                   const memory::desc& dst, int axis, int group_size,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_shuffle_forward_primitive_desc_create, allow_empty, eng, prop, src, dst, axis,
                group_size, attr);
    }
  };
  TILEDNN_PRIMITIVE(shuffle_forward);
};

struct shuffle_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_operation<kind::shuffle> {
    using operation::operation;
    primitive_desc() = default;
    primitive_desc(const engine& eng, const memory::desc& diff_src, const memory::desc& diff_dst,
                   int axis, int group_size, const shuffle_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_shuffle_backward_primitive_desc_create, allow_empty, eng, diff_src, diff_dst,
                axis, group_size, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(shuffle_backward);
};

}  // namespace dnnl
