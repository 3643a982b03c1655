#include "product.hpp"

namespace tilednn::python {

Product::Product(Array given_input, Array given_weight, nb::handle given_bias,
                 nb::handle given_scale, nb::handle activation_name, bool allow_bf16)
    : input(std::move(given_input)),
      weight(std::move(given_weight)),
      bias(optional_view_of(given_bias, "bias")),
      scale(optional_view_of(given_scale, "scale")),
      activation(optional_activation(activation_name)),
      allow_bf16(allow_bf16),
      type(is_floating(input.type) ? input.type : weight.type) {
  require_factor(input);
  require_factor(weight);
  require_type(!is_floating(weight.type) || weight.type == type, input, " is ", input.type, " and ",
               weight, " is ", weight.type, ": convert one of them");
  if (!is_floating(type))
    type = scale || activation || (bias && is_floating(bias->type)) ? dnnl_f32 : dnnl_s32;
  if (is_floating(input.type) || is_floating(weight.type) || !bias || bias->type != dnnl_s32)
    require_parameter_type(bias, type);
  require_parameter_type(scale, type);
  // The library takes no layout for scales.
  if (scale && scale->strides[0] != 1) scale = row_major_copy(*scale);
}

Product Product::of_layer(const Array& weight, nb::handle bias, nb::handle scale,
                          nb::handle activation) {
  Array input{.owner = {}, .type = weight.type, .name = "input"};
  require_factor(weight);
  for (const auto& vector : {optional_view_of(bias), optional_view_of(scale)}) {
    if (vector && !is_floating(input.type) && is_floating(vector->type) && vector->type != dnnl_f32)
      input.type = vector->type;
  }
  return {std::move(input), weight, bias, scale, activation, false};
}

void require_one_each(const std::optional<Array>& vector, dnnl_dim_t count, const Array& weight) {
  if (!vector) return;
  require(vector->rank == 1 && vector->shape[0] == count, *vector,
          " must have one value for each of the ", count, " outputs of ", weight);
}

}  // namespace tilednn::python
