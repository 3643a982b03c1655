// Recurrent networks: their queries, the plain cell and the LSTM. Absent tensors take a zero
// descriptor.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct rnn_primitive_desc_base : primitive_desc {
  using primitive_desc::primitive_desc;
  rnn_primitive_desc_base() = default;
  rnn_primitive_desc_base(dnnl_primitive_desc_t pd, prop_kind prop, algorithm cell)
      : rnn_primitive_desc_base(pd, prop, prop, cell) {}

// Each tensor has two queries, such as src_layer_desc() and diff_src_layer_desc().
#define TILEDNN_TENSOR(name, ID)                                                           \
  memory::desc name##_desc() const { return query_md(query::exec_arg_md, DNNL_ARG_##ID); } \
  memory::desc diff_##name##_desc() const {                                                \
    return query_md(query::exec_arg_md, DNNL_ARG_DIFF_##ID);                               \
  }
  TILEDNN_TENSOR(src_layer, SRC_LAYER)
  TILEDNN_TENSOR(src_iter, SRC_ITER)
  TILEDNN_TENSOR(src_iter_c, SRC_ITER_C)
  TILEDNN_TENSOR(augru_attention, AUGRU_ATTENTION)
  TILEDNN_TENSOR(weights_layer, WEIGHTS_LAYER)
  TILEDNN_TENSOR(weights_iter, WEIGHTS_ITER)
  TILEDNN_TENSOR(weights_peephole, WEIGHTS_PEEPHOLE)
  TILEDNN_TENSOR(weights_projection, WEIGHTS_PROJECTION)
  TILEDNN_TENSOR(bias, BIAS)
  TILEDNN_TENSOR(dst_layer, DST_LAYER)
  TILEDNN_TENSOR(dst_iter, DST_ITER)
  TILEDNN_TENSOR(dst_iter_c, DST_ITER_C)
#undef TILEDNN_TENSOR

 protected:
  using rnn_base = rnn_primitive_desc_base;

  rnn_primitive_desc_base(dnnl_primitive_desc_t pd, prop_kind prop, prop_kind other_prop,
                          algorithm cell)
      : primitive_desc(pd, primitive::kind::rnn, prop, other_prop) {
    dnnl_detail::require(get_cell_kind() == cell, "the descriptor has another kind of cell");
  }
};

}  // namespace dnnl

namespace dnnl_detail {

template <algorithm Cell, prop_kind Prop, prop_kind OtherProp = Prop>
struct cell : dnnl::rnn_primitive_desc_base {
  cell() = default;
  cell(dnnl_primitive_desc_t pd) : rnn_primitive_desc_base(pd, Prop, OtherProp, Cell) {}
};

template <algorithm Cell>
using forward_cell = cell<Cell, prop_kind::forward_training, prop_kind::forward_inference>;

template <algorithm Cell>
using backward_cell = cell<Cell, prop_kind::backward>;

}  // namespace dnnl_detail

namespace dnnl {

struct vanilla_rnn_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_cell<algorithm::vanilla_rnn> {
    using cell::cell;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, float alpha,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_vanilla_rnn_forward_primitive_desc_create, allow_empty, eng, prop, activation,
                direction, src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer,
                dst_iter, rnn_flags::undef, alpha, 0.f, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false)
        : primitive_desc(eng, prop, activation, direction, src_layer, src_iter, weights_layer,
                         weights_iter, bias, dst_layer, dst_iter, 0.f, attr, allow_empty) {}
  };
  TILEDNN_PRIMITIVE(vanilla_rnn_forward);
};

struct vanilla_rnn_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_cell<algorithm::vanilla_rnn> {
    using cell::cell;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& diff_src_layer,
                   const memory::desc& diff_src_iter, const memory::desc& diff_weights_layer,
                   const memory::desc& diff_weights_iter, const memory::desc& diff_bias,
                   const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   float alpha, const vanilla_rnn_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_vanilla_rnn_backward_primitive_desc_create, allow_empty, eng, prop, activation,
                direction, src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer,
                dst_iter, diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter,
                diff_bias, diff_dst_layer, diff_dst_iter, rnn_flags::undef, alpha, 0.f, hint, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& diff_src_layer,
                   const memory::desc& diff_src_iter, const memory::desc& diff_weights_layer,
                   const memory::desc& diff_weights_iter, const memory::desc& diff_bias,
                   const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const vanilla_rnn_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false)
        : primitive_desc(eng, prop, activation, direction, src_layer, src_iter, weights_layer,
                         weights_iter, bias, dst_layer, dst_iter, diff_src_layer, diff_src_iter,
                         diff_weights_layer, diff_weights_iter, diff_bias, diff_dst_layer,
                         diff_dst_iter, 0.f, hint, attr, allow_empty) {}
  };
  TILEDNN_PRIMITIVE(vanilla_rnn_backward);
};

// With peephole and projection, with peephole alone, or with neither.
struct lstm_forward : primitive {
  struct primitive_desc : dnnl_detail::forward_cell<algorithm::vanilla_lstm> {
    using cell::cell;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole,
                   const memory::desc& weights_projection, const memory::desc& bias,
                   const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const memory::desc& dst_iter_c, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_lstm_forward_primitive_desc_create, allow_empty, eng, prop, direction,
                src_layer, src_iter, src_iter_c, weights_layer, weights_iter, weights_peephole,
                weights_projection, bias, dst_layer, dst_iter, dst_iter_c, rnn_flags::undef, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole,
                   const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& dst_iter_c,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_lstm_forward_primitive_desc_create, allow_empty, eng, prop, direction,
                src_layer, src_iter, src_iter_c, weights_layer, weights_iter, weights_peephole,
                nullptr, bias, dst_layer, dst_iter, dst_iter_c, rnn_flags::undef, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias,
                   const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const memory::desc& dst_iter_c, const primitive_attr& attr = default_attr(),
                   bool allow_empty = false) {
      plan_with(dnnl_lstm_forward_primitive_desc_create, allow_empty, eng, prop, direction,
                src_layer, src_iter, src_iter_c, weights_layer, weights_iter, nullptr, nullptr,
                bias, dst_layer, dst_iter, dst_iter_c, rnn_flags::undef, attr);
    }
  };
  TILEDNN_PRIMITIVE(lstm_forward);
};

struct lstm_backward : primitive {
  struct primitive_desc : dnnl_detail::backward_cell<algorithm::vanilla_lstm> {
    using cell::cell;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole,
                   const memory::desc& weights_projection, const memory::desc& bias,
                   const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const memory::desc& dst_iter_c, const memory::desc& diff_src_layer,
                   const memory::desc& diff_src_iter, const memory::desc& diff_src_iter_c,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_weights_peephole,
                   const memory::desc& diff_weights_projection, const memory::desc& diff_bias,
                   const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const memory::desc& diff_dst_iter_c, const lstm_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_lstm_backward_primitive_desc_create, allow_empty, eng, prop, direction,
                src_layer, src_iter, src_iter_c, weights_layer, weights_iter, weights_peephole,
                weights_projection, bias, dst_layer, dst_iter, dst_iter_c, diff_src_layer,
                diff_src_iter, diff_src_iter_c, diff_weights_layer, diff_weights_iter,
                diff_weights_peephole, diff_weights_projection, diff_bias, diff_dst_layer,
                diff_dst_iter, diff_dst_iter_c, rnn_flags::undef, hint, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole,
                   const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& dst_iter_c,
                   const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_src_iter_c, const memory::desc& diff_weights_layer,
                   const memory::desc& diff_weights_iter, const memory::desc& diff_weights_peephole,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer,
                   const memory::desc& diff_dst_iter, const memory::desc& diff_dst_iter_c,
                   const lstm_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_lstm_backward_primitive_desc_create, allow_empty, eng, prop, direction,
                src_layer, src_iter, src_iter_c, weights_layer, weights_iter, weights_peephole,
                nullptr, bias, dst_layer, dst_iter, dst_iter_c, diff_src_layer, diff_src_iter,
                diff_src_iter_c, diff_weights_layer, diff_weights_iter, diff_weights_peephole,
                nullptr, diff_bias, diff_dst_layer, diff_dst_iter, diff_dst_iter_c,
                rnn_flags::undef, hint, attr);
    }
    primitive_desc(const engine& eng, prop_kind prop, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter,
                   const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias,
                   const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const memory::desc& dst_iter_c, const memory::desc& diff_src_layer,
                   const memory::desc& diff_src_iter, const memory::desc& diff_src_iter_c,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer,
                   const memory::desc& diff_dst_iter, const memory::desc& diff_dst_iter_c,
                   const lstm_forward::primitive_desc& hint,
                   const primitive_attr& attr = default_attr(), bool allow_empty = false) {
      plan_with(dnnl_lstm_backward_primitive_desc_create, allow_empty, eng, prop, direction,
                src_layer, src_iter, src_iter_c, weights_layer, weights_iter, nullptr, nullptr,
                bias, dst_layer, dst_iter, dst_iter_c, diff_src_layer, diff_src_iter,
                diff_src_iter_c, diff_weights_layer, diff_weights_iter, nullptr, nullptr, diff_bias,
                diff_dst_layer, diff_dst_iter, diff_dst_iter_c, rnn_flags::undef, hint, attr);
    }
  };
  TILEDNN_PRIMITIVE(lstm_backward);
};

}  // namespace dnnl
