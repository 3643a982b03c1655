#include "activation.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "operations.hpp"
#include "primitive.hpp"
#include "result.hpp"

namespace tilednn::python {

const Activation& activation_named(std::string_view name) {
  static constexpr std::array<Activation, 11> kActivations{{
      {"relu", dnnl_eltwise_relu},
      {"relu6", dnnl_eltwise_clip, 0, 6},
      {"leaky_relu", dnnl_eltwise_relu, 0.01F},
      {"elu", dnnl_eltwise_elu, 1},
      {"gelu", dnnl_eltwise_gelu_erf},
      {"gelu_tanh", dnnl_eltwise_gelu_tanh},
      {"silu", dnnl_eltwise_swish, 1},
      {"mish", dnnl_eltwise_mish},
      {"hardswish", dnnl_eltwise_hardswish, 1.0F / 6, 0.5F},
      {"sigmoid", dnnl_eltwise_logistic},
      {"tanh", dnnl_eltwise_tanh},
  }};
  const auto* found = std::ranges::find(kActivations, name, &Activation::name);
  if (found != kActivations.end()) return *found;
  nb::list names;
  for (const Activation& each : kActivations) names.append(each.name);
  throw std::invalid_argument("`activation` is '" + text_of(name) + "', and must be one of " +
                              text_of(names));
}

const Activation* optional_activation(nb::handle name) {
  if (name.is_none()) return nullptr;
  std::string_view text;
  require_type(nb::try_cast(name, text), "`activation` must be a name or None, not ", name);
  return &activation_named(text);
}

nb::object activation(std::string_view name, nb::handle source, nb::handle out) {
  const Activation& function = activation_named(name);
  const Array input = view_of(source, "input");
  const Result result(out, dense_like(input), {input}, InPlace::kYes);
  const Operand src(input), dst(result.array());
  run({{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, {}, dnnl_eltwise_forward_primitive_desc_create,
      dnnl_forward_inference, function.algorithm, src, dst, function.alpha, function.beta);
  return result.finish();
}

void activation_backward(std::string_view name, nb::handle gradient, nb::handle source,
                         nb::handle result) {
  const Activation& function = activation_named(name);
  const Operand diff_dst(gradient), src(source), diff_src(result);
  run({{DNNL_ARG_DIFF_DST, diff_dst}, {DNNL_ARG_SRC, src}, {DNNL_ARG_DIFF_SRC, diff_src}}, {},
      dnnl_eltwise_backward_primitive_desc_create, function.algorithm, diff_src, diff_dst, src,
      function.alpha, function.beta, /*hint=*/nullptr);
}

}  // namespace tilednn::python
