// What convolution and matmul share: `activation(sum of input x weight * scale + bias)`.
#pragma once

#include <optional>

#include "activation.hpp"
#include "array.hpp"
#include "primitive.hpp"

namespace tilednn::python {

struct Product {
  // Raises TypeError if the element types do not go together.
  Product(Array input, Array weight, nb::handle bias, nb::handle scale, nb::handle activation,
          bool allow_bf16);
  // A layer's, before any call: the input has no axes, and a type that suits the rest if any does.
  static Product of_layer(const Array& weight, nb::handle bias, nb::handle scale,
                          nb::handle activation);

  Fusion fusion(const Operand& scales, int scales_mask) const {
    return {.allow_bf16 = allow_bf16,
            .scales = &scales,
            .scales_mask = scales_mask,
            .activation = activation};
  }

  Array input, weight;
  std::optional<Array> bias, scale;
  const Activation* activation;
  bool allow_bf16;
  dnnl_data_type_t type;  // The result's.
};

constexpr int kScalesArgument = DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS;

// Raises ValueError unless `vector` is absent, or has one value for each of `count` outputs.
void require_one_each(const std::optional<Array>& vector, dnnl_dim_t count, const Array& weight);

}  // namespace tilednn::python
