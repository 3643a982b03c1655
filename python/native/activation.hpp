#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <string_view>

namespace tilednn::python {

// An eltwise algorithm with its parameter; the second parameter is always 0.
struct Activation {
  std::string_view name;
  dnnl_alg_kind_t algorithm;
  float alpha;
};

// Raises ValueError if there is none.
const Activation& activation_named(std::string_view name);

}  // namespace tilednn::python
