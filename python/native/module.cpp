#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "operations.hpp"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_native, module) {
  using namespace nanobind::literals;
  using namespace tilednn::python;

  module.def("library", [] { return dnnl_version()->hash; });
  module.def("convolution", convolution, "src"_a, "weights"_a, "bias"_a.none(), "stride"_a,
             "padding"_a, "dilation"_a, "transposed"_a, "output_padding"_a, "groups"_a, "direct"_a,
             "channels_last"_a, "allocate"_a);
  module.def("matmul", matmul, "a"_a, "b"_a, "bias"_a.none(), "activation"_a, "allocate"_a);
}
