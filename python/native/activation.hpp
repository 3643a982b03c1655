#pragma once

#include <nanobind/nanobind.h>
#include <oneapi/dnnl/dnnl.h>

#include <string_view>

namespace tilednn::python {

// An eltwise algorithm with its parameters.
struct Activation {
  std::string_view name;
  dnnl_alg_kind_t algorithm;
  float alpha = 0, beta = 0;
};

// Raises ValueError if there is none.
const Activation& activation_named(std::string_view name);
// Null for None.
const Activation* optional_activation(nanobind::handle name);

}  // namespace tilednn::python
