// The functions that make primitive descriptors of recurrent networks.
#include "ops/rnn.hpp"

#include "api/creation.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

using Desc = const_dnnl_memory_desc_t;

/// The tensors of an LSTM, and then the one that only an AUGRU has.
ops::Recurrent lstm(Desc src_layer, Desc src_iter, Desc src_iter_c, Desc weights_layer,
                    Desc weights_iter, Desc peephole, Desc projection, Desc bias, Desc dst_layer,
                    Desc dst_iter, Desc dst_iter_c, Desc attention = nullptr) {
  const auto of = [](Desc desc) { return &optional_layout(desc); };
  return {of(src_layer),     of(src_iter),     of(src_iter_c), of(attention),
          of(weights_layer), of(weights_iter), of(peephole),   of(projection),
          of(bias),          of(dst_layer),    of(dst_iter),   of(dst_iter_c)};
}

/// The tensors of every other cell.
ops::Recurrent simple(Desc src_layer, Desc src_iter, Desc weights_layer, Desc weights_iter,
                      Desc bias, Desc dst_layer, Desc dst_iter, Desc attention = nullptr) {
  return lstm(src_layer, src_iter, nullptr, weights_layer, weights_iter, nullptr, nullptr, bias,
              dst_layer, dst_iter, nullptr, attention);
}

dnnl_status_t plan_rnn(dnnl_primitive_desc_t* pd, dnnl_engine_t engine,
                       const_dnnl_primitive_attr_t attr, ops::Pass pass,
                       const ops::Recurrence& recurrence, const ops::Recurrent& tensors,
                       const ops::Recurrent& gradients = {}) {
  return plan({"rnn"}, pd, engine, attr, [&](const Attributes& attributes) {
    return ops::rnn(pass, recurrence, tensors, pass.is_backward ? &gradients : nullptr, attributes);
  });
}

}  // namespace

dnnl_status_t dnnl_vanilla_rnn_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, Desc x, Desc h0, Desc w, Desc u,
    Desc b, Desc y, Desc h, unsigned flags, float alpha, float beta,
    const_dnnl_primitive_attr_t attr) {
  return plan_rnn(pd, engine, attr, {prop},
                  {dnnl_vanilla_rnn, direction, flags, activation, alpha, beta},
                  simple(x, h0, w, u, b, y, h));
}

dnnl_status_t dnnl_vanilla_rnn_backward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, Desc x, Desc h0, Desc w, Desc u,
    Desc b, Desc y, Desc h, Desc dx, Desc dh0, Desc dw, Desc du, Desc db, Desc dy, Desc dh,
    unsigned flags, float alpha, float beta, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan_rnn(pd, engine, attr, backward(prop, hint),
                  {dnnl_vanilla_rnn, direction, flags, activation, alpha, beta},
                  simple(x, h0, w, u, b, y, h), simple(dx, dh0, dw, du, db, dy, dh));
}

dnnl_status_t dnnl_lstm_forward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_rnn_direction_t direction, Desc x, Desc h0, Desc c0, Desc w, Desc u, Desc p, Desc r,
    Desc b, Desc y, Desc h, Desc c, unsigned flags, const_dnnl_primitive_attr_t attr) {
  return plan_rnn(pd, engine, attr, {prop}, {dnnl_vanilla_lstm, direction, flags},
                  lstm(x, h0, c0, w, u, p, r, b, y, h, c));
}

dnnl_status_t dnnl_lstm_backward_primitive_desc_create(
    dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,
    dnnl_rnn_direction_t direction, Desc x, Desc h0, Desc c0, Desc w, Desc u, Desc p, Desc r,
    Desc b, Desc y, Desc h, Desc c, Desc dx, Desc dh0, Desc dc0, Desc dw, Desc du, Desc dp, Desc dr,
    Desc db, Desc dy, Desc dh, Desc dc, unsigned flags, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
  return plan_rnn(pd, engine, attr, backward(prop, hint), {dnnl_vanilla_lstm, direction, flags},
                  lstm(x, h0, c0, w, u, p, r, b, y, h, c),
                  lstm(dx, dh0, dc0, dw, du, dp, dr, db, dy, dh, dc));
}

// The four GRUs differ only in their cell, and in whether `attention` follows `src_iter`.
#define GRU(name, cell, ...)                                                                      \
  dnnl_status_t dnnl_##name##_forward_primitive_desc_create(                                      \
      dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,                     \
      dnnl_rnn_direction_t direction, Desc x, Desc h0, __VA_OPT__(Desc a, ) Desc w, Desc u,       \
      Desc b, Desc y, Desc h, unsigned flags, const_dnnl_primitive_attr_t attr) {                 \
    return plan_rnn(pd, engine, attr, {prop}, {cell, direction, flags},                           \
                    simple(x, h0, w, u, b, y, h __VA_OPT__(, a)));                                \
  }                                                                                               \
  dnnl_status_t dnnl_##name##_backward_primitive_desc_create(                                     \
      dnnl_primitive_desc_t* pd, dnnl_engine_t engine, dnnl_prop_kind_t prop,                     \
      dnnl_rnn_direction_t direction, Desc x, Desc h0, __VA_OPT__(Desc a, ) Desc w, Desc u,       \
      Desc b, Desc y, Desc h, Desc dx, Desc dh0, __VA_OPT__(Desc da, ) Desc dw, Desc du, Desc db, \
      Desc dy, Desc dh, unsigned flags, const_dnnl_primitive_desc_t hint,                         \
      const_dnnl_primitive_attr_t attr) {                                                         \
    return plan_rnn(pd, engine, attr, backward(prop, hint), {cell, direction, flags},             \
                    simple(x, h0, w, u, b, y, h __VA_OPT__(, a)),                                 \
                    simple(dx, dh0, dw, du, db, dy, dh __VA_OPT__(, da)));                        \
  }

GRU(gru, dnnl_vanilla_gru)
GRU(lbr_gru, dnnl_lbr_gru)
GRU(augru, dnnl_vanilla_augru, attention)
GRU(lbr_augru, dnnl_lbr_augru, attention)
