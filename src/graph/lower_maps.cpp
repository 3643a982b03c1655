// The kinds that compute one element at a time.
#include "graph/lowering.hpp"

namespace tilednn::graph {
namespace {

struct Function {
  dnnl_alg_kind_t algorithm;
  float alpha = 0, beta = 0;
};

Function function_of(const Lowering& of) {
  switch (const dnnl_alg_kind_t algorithm = of.algorithm) {
    case dnnl_eltwise_clip_v2:
      return {algorithm, of.real(Attr::min), of.real(Attr::max)};
    case dnnl_eltwise_gelu_erf:
      return {of.is(Attr::mode, "gelu_tanh") ? dnnl_eltwise_gelu_tanh : algorithm};
    case dnnl_eltwise_hardswish:
      return {algorithm, 1.f / 6, 0.5f};
    case dnnl_eltwise_pow:  // Reciprocal has no `beta`.
      return {algorithm, 1, of.real(Attr::beta, -1)};
    case dnnl_eltwise_soft_relu:
      return {algorithm, of.real(Attr::beta, 1)};
    default:
      return {algorithm, of.real(Attr::alpha), of.real(Attr::beta)};
  }
}

/// The form whose derivative is computed from the result, if there is one.
dnnl_alg_kind_t from_result(dnnl_alg_kind_t algorithm) {
  constexpr std::pair<dnnl_alg_kind_t, dnnl_alg_kind_t> kForms[] = {
      {dnnl_eltwise_clip_v2, dnnl_eltwise_clip_v2_use_dst_for_bwd},
      {dnnl_eltwise_elu, dnnl_eltwise_elu_use_dst_for_bwd},
      {dnnl_eltwise_logistic, dnnl_eltwise_logistic_use_dst_for_bwd},
      {dnnl_eltwise_relu, dnnl_eltwise_relu_use_dst_for_bwd},
      {dnnl_eltwise_sqrt, dnnl_eltwise_sqrt_use_dst_for_bwd},
      {dnnl_eltwise_tanh, dnnl_eltwise_tanh_use_dst_for_bwd}};
  for (const auto& [plain, form] : kForms)
    if (plain == algorithm) return form;
  return algorithm;
}

void check_broadcasting(const Lowering& of) {
  if (!of.is(Attr::auto_broadcast, "none")) return;
  const Shape first = of.net.shape(of.inputs[0]);
  for (const Value input : of.inputs)
    require(of.net.shape(input) == first, "`auto_broadcast` is none, and the inputs are ",
            Sizes{first}, " and ", Sizes{of.net.shape(input)});
}

/// The second input, with the first's axes. A vector lies along the channels, if it
/// `is_per_channel`.
Value lined_up(const Lowering& of, bool is_per_channel) {
  Network& net = of.net;
  const Shape shape = net.shape(of.inputs[0]);
  Value values = of.inputs[1];
  if (is_per_channel && net.rank(values) == 1 && shape.size() > 1 &&
      of.is(Attr::data_format, "NCX"))
    values = along(net, values, 1, shape.size());
  require(broadcast_shape(shape, net.shape(values)) == shape, Sizes{net.shape(values)},
          " does not broadcast to ", Sizes{shape});
  return net.raised(values, shape.size());
}

}  // namespace

Results lower_eltwise(const Lowering& of) {
  const auto [algorithm, alpha, beta] = function_of(of);
  return {of.net.eltwise(algorithm, of.inputs[0], alpha, beta, of.type)};
}

Results lower_eltwise_backward(const Lowering& of) {
  Function f = function_of(of);
  if (of.integer(Attr::use_dst, true)) f.algorithm = from_result(f.algorithm);
  const int saved = f.algorithm >= dnnl_eltwise_relu_use_dst_for_bwd ? DNNL_ARG_DST : DNNL_ARG_SRC;
  const Value gradient = of.net.tensor(of.net.shape(of.inputs[0]), of.type);
  of.net.add(
      [=](const Layouts& layouts, const Attributes& attributes) {
        return ops::eltwise({dnnl_backward_data, nullptr}, f.algorithm,
                            backward_data(layouts, saved), f.alpha, f.beta, attributes);
      },
      {{saved, of.inputs[0]}, {DNNL_ARG_DIFF_DST, of.inputs[1]}}, {{DNNL_ARG_DIFF_SRC, gradient}});
  return {gradient};
}

Results lower_binary(const Lowering& of) {
  check_broadcasting(of);
  return {of.net.binary(of.algorithm, of.inputs[0], of.inputs[1], of.type)};
}

Results lower_squared_difference(const Lowering& of) {
  check_broadcasting(of);
  const Value difference =
      of.net.binary(dnnl_binary_sub, of.inputs[0], of.inputs[1], real_type(of.type));
  return {of.net.eltwise(dnnl_eltwise_square, difference, 0, 0, of.type)};
}

Results lower_select(const Lowering& of) {
  check_broadcasting(of);
  return {of.net.select(of.inputs[0], as_type(of.net, of.inputs[1], of.type), of.inputs[2])};
}

Results lower_bias_add(const Lowering& of) {
  return {of.net.binary(dnnl_binary_add, of.inputs[0], lined_up(of, true), of.type)};
}

Results lower_prelu(const Lowering& of) {
  const Value slopes = lined_up(of, of.integer(Attr::per_channel_broadcast, true));
  const Value dst = of.net.tensor(of.net.shape(of.inputs[0]), of.type);
  of.net.add(
      [](const Layouts& layouts, const Attributes& attributes) {
        return ops::prelu(dnnl_forward_inference, forward_data(layouts), layouts(DNNL_ARG_WEIGHTS),
                          {}, attributes);
      },
      {{DNNL_ARG_SRC, of.inputs[0]}, {DNNL_ARG_WEIGHTS, slopes}}, {{DNNL_ARG_DST, dst}});
  return {dst};
}

Results lower_prelu_backward(const Lowering& of) {
  Network& net = of.net;
  const Value slopes = lined_up(of, true);
  const Value of_src = net.tensor(net.shape(of.inputs[0]), of.type);
  const Value of_slopes = net.tensor(net.shape(slopes), real_type(of.type));
  net.add(
      [](const Layouts& layouts, const Attributes& attributes) {
        return ops::prelu({dnnl_backward, nullptr}, backward_data(layouts, DNNL_ARG_SRC),
                          layouts(DNNL_ARG_WEIGHTS), layouts(DNNL_ARG_DIFF_WEIGHTS), attributes);
      },
      {{DNNL_ARG_SRC, of.inputs[0]}, {DNNL_ARG_WEIGHTS, slopes}, {DNNL_ARG_DIFF_DST, of.inputs[2]}},
      {{DNNL_ARG_DIFF_SRC, of_src}, {DNNL_ARG_DIFF_WEIGHTS, of_slopes}});
  return {of_src, net.reshaped(of_slopes, net.shape(of.inputs[1]))};
}

Results lower_dropout(const Lowering& of) {
  Network& net = of.net;
  // A draw depends on the place in memory, so the result is one dense row, whatever the layouts.
  const Shape shape = net.shape(of.inputs[0]), row{elements_of(shape)};
  const auto number = [&](Value input) { return net.reshaped(input, {1}); };
  const Value dst = net.tensor(row, of.type);
  const Value mask = of.op.outputs.size() > 1 ? net.tensor(row, dnnl_u8) : kNoValue;
  const Dropout dropout{.seed_type = net.type(of.inputs[1]), .has_offset = true};
  net.add(
      [](const Layouts& layouts, Attributes attributes) {
        auto with_mask = std::make_shared<Dropout>(*attributes.dropout);
        with_mask->mask = layouts(DNNL_ARG_ATTR_DROPOUT_MASK);
        attributes.dropout = with_mask;
        return ops::eltwise(dnnl_forward_training, dnnl_eltwise_linear,
                            {layouts(DNNL_ARG_SRC), layouts(DNNL_ARG_DST).row_major()}, 1, 0,
                            attributes);
      },
      {{DNNL_ARG_SRC, net.reshaped(of.inputs[0], row)},
       {DNNL_ARG_ATTR_DROPOUT_SEED, number(of.inputs[1])},
       {DNNL_ARG_ATTR_DROPOUT_OFFSET, number(of.inputs[2])},
       {DNNL_ARG_ATTR_DROPOUT_PROBABILITY, number(as_type(net, of.inputs[3], dnnl_f32))}},
      {{DNNL_ARG_DST, dst}, {DNNL_ARG_ATTR_DROPOUT_MASK, mask}},
      {.dropout = std::make_shared<Dropout>(dropout)});
  return {net.reshaped(dst, shape), mask == kNoValue ? mask : net.reshaped(mask, shape)};
}

}  // namespace tilednn::graph
