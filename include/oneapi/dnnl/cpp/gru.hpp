// The four gated recurrent units: with or without attention, and linear before reset or not.
#pragma once

#include "oneapi/dnnl/cpp/recurrent.hpp"

namespace dnnl_detail {

using dnnl::rnn_direction;
using dnnl::rnn_flags;

template <algorithm Cell, decltype(&dnnl_gru_forward_primitive_desc_create) Create>
struct forward_gru : dnnl::rnn_primitive_desc_base {
  forward_gru() = default;
  forward_gru(dnnl_primitive_desc_t pd)
      : rnn_primitive_desc_base(pd, prop_kind::forward_training, prop_kind::forward_inference,
                                Cell) {}
  forward_gru(const engine& eng, prop_kind prop, rnn_direction direction,
              const memory::desc& src_layer, const memory::desc& src_iter,
              const memory::desc& weights_layer, const memory::desc& weights_iter,
              const memory::desc& bias, const memory::desc& dst_layer, const memory::desc& dst_iter,
              const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_with(Create, allow_empty, eng, prop, direction, src_layer, src_iter, weights_layer,
              weights_iter, bias, dst_layer, dst_iter, rnn_flags::undef, attr);
  }
};

template <algorithm Cell, decltype(&dnnl_gru_backward_primitive_desc_create) Create, typename Hint>
struct backward_gru : dnnl::rnn_primitive_desc_base {
  backward_gru() = default;
  backward_gru(dnnl_primitive_desc_t pd) : rnn_primitive_desc_base(pd, prop_kind::backward, Cell) {}
  backward_gru(const engine& eng, prop_kind prop, rnn_direction direction,
               const memory::desc& src_layer, const memory::desc& src_iter,
               const memory::desc& weights_layer, const memory::desc& weights_iter,
               const memory::desc& bias, const memory::desc& dst_layer,
               const memory::desc& dst_iter, const memory::desc& diff_src_layer,
               const memory::desc& diff_src_iter, const memory::desc& diff_weights_layer,
               const memory::desc& diff_weights_iter, const memory::desc& diff_bias,
               const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
               const Hint& hint, const primitive_attr& attr = default_attr(),
               bool allow_empty = false) {
    plan_with(Create, allow_empty, eng, prop, direction, src_layer, src_iter, weights_layer,
              weights_iter, bias, dst_layer, dst_iter, diff_src_layer, diff_src_iter,
              diff_weights_layer, diff_weights_iter, diff_bias, diff_dst_layer, diff_dst_iter,
              rnn_flags::undef, hint, attr);
  }
};

template <algorithm Cell, decltype(&dnnl_augru_forward_primitive_desc_create) Create>
struct forward_augru : dnnl::rnn_primitive_desc_base {
  forward_augru() = default;
  forward_augru(dnnl_primitive_desc_t pd)
      : rnn_primitive_desc_base(pd, prop_kind::forward_training, prop_kind::forward_inference,
                                Cell) {}
  forward_augru(const engine& eng, prop_kind prop, rnn_direction direction,
                const memory::desc& src_layer, const memory::desc& src_iter,
                const memory::desc& attention, const memory::desc& weights_layer,
                const memory::desc& weights_iter, const memory::desc& bias,
                const memory::desc& dst_layer, const memory::desc& dst_iter,
                const primitive_attr& attr = default_attr(), bool allow_empty = false) {
    plan_with(Create, allow_empty, eng, prop, direction, src_layer, src_iter, attention,
              weights_layer, weights_iter, bias, dst_layer, dst_iter, rnn_flags::undef, attr);
  }

  memory::desc attention_desc() const { return augru_attention_desc(); }
};

template <algorithm Cell, decltype(&dnnl_augru_backward_primitive_desc_create) Create,
          typename Hint>
struct backward_augru : dnnl::rnn_primitive_desc_base {
  backward_augru() = default;
  backward_augru(dnnl_primitive_desc_t pd)
      : rnn_primitive_desc_base(pd, prop_kind::backward, Cell) {}
  backward_augru(const engine& eng, prop_kind prop, rnn_direction direction,
                 const memory::desc& src_layer, const memory::desc& src_iter,
                 const memory::desc& attention, const memory::desc& weights_layer,
                 const memory::desc& weights_iter, const memory::desc& bias,
                 const memory::desc& dst_layer, const memory::desc& dst_iter,
                 const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                 const memory::desc& diff_attention, const memory::desc& diff_weights_layer,
                 const memory::desc& diff_weights_iter, const memory::desc& diff_bias,
                 const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                 const Hint& hint, const primitive_attr& attr = default_attr(),
                 bool allow_empty = false) {
    plan_with(Create, allow_empty, eng, prop, direction, src_layer, src_iter, attention,
              weights_layer, weights_iter, bias, dst_layer, dst_iter, diff_src_layer, diff_src_iter,
              diff_attention, diff_weights_layer, diff_weights_iter, diff_bias, diff_dst_layer,
              diff_dst_iter, rnn_flags::undef, hint, attr);
  }

  memory::desc attention_desc() const { return augru_attention_desc(); }
  memory::desc diff_attention_desc() const { return diff_augru_attention_desc(); }
};

}  // namespace dnnl_detail

namespace dnnl {

struct gru_forward : primitive {
  struct primitive_desc
      : dnnl_detail::forward_gru<algorithm::vanilla_gru, dnnl_gru_forward_primitive_desc_create> {
    using forward_gru::forward_gru;
  };
  TILEDNN_PRIMITIVE(gru_forward);
};

struct gru_backward : primitive {
  struct primitive_desc
      : dnnl_detail::backward_gru<algorithm::vanilla_gru, dnnl_gru_backward_primitive_desc_create,
                                  gru_forward::primitive_desc> {
    using backward_gru::backward_gru;
  };
  TILEDNN_PRIMITIVE(gru_backward);
};

struct lbr_gru_forward : primitive {
  struct primitive_desc
      : dnnl_detail::forward_gru<algorithm::lbr_gru, dnnl_lbr_gru_forward_primitive_desc_create> {
    using forward_gru::forward_gru;
  };
  TILEDNN_PRIMITIVE(lbr_gru_forward);
};

struct lbr_gru_backward : primitive {
  struct primitive_desc
      : dnnl_detail::backward_gru<algorithm::lbr_gru, dnnl_lbr_gru_backward_primitive_desc_create,
                                  lbr_gru_forward::primitive_desc> {
    using backward_gru::backward_gru;
  };
  TILEDNN_PRIMITIVE(lbr_gru_backward);
};

struct augru_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_augru<algorithm::vanilla_augru,
                                                     dnnl_augru_forward_primitive_desc_create> {
    using forward_augru::forward_augru;
  };
  TILEDNN_PRIMITIVE(augru_forward);
};

struct augru_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_augru<algorithm::vanilla_augru,
                                                      dnnl_augru_backward_primitive_desc_create,
                                                      augru_forward::primitive_desc> {
    using backward_augru::backward_augru;
  };
  TILEDNN_PRIMITIVE(augru_backward);
};

struct lbr_augru_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_augru<algorithm::lbr_augru,
                                                     dnnl_lbr_augru_forward_primitive_desc_create> {
    using forward_augru::forward_augru;
  };
  TILEDNN_PRIMITIVE(lbr_augru_forward);
};

struct lbr_augru_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_augru<algorithm::lbr_augru,
                                                      dnnl_lbr_augru_backward_primitive_desc_create,
                                                      lbr_augru_forward::primitive_desc> {
    using backward_augru::backward_augru;
  };
  TILEDNN_PRIMITIVE(lbr_augru_backward);
};

}  // namespace dnnl
