#include "activation.hpp"

#include <algorithm>

#include "operations.hpp"
#include "primitive.hpp"

namespace tilednn::python {

const Activation& activation_named(std::string_view name) {
  static constexpr std::array<Activation, 4> kActivations{{
      {"relu", dnnl_eltwise_relu, 0},
      {"gelu", dnnl_eltwise_gelu_erf, 0},
      {"gelu_tanh", dnnl_eltwise_gelu_tanh, 0},
      {"silu", dnnl_eltwise_swish, 1},
  }};
  const auto* found = std::ranges::find(kActivations, name, &Activation::name);
  require(found != kActivations.end(), "the activation must be relu, gelu, gelu_tanh or silu");
  return *found;
}

void activation(std::string_view name, nb::handle source, nb::handle result) {
  const Activation& function = activation_named(name);
  const Operand src(source), dst(result);
  execute(describe(dnnl_eltwise_forward_primitive_desc_create, dnnl_forward_inference,
                   function.algorithm, src, dst, function.alpha, 0.0F),
          {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}});
}

}  // namespace tilednn::python
