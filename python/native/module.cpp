#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "borrowed.hpp"
#include "operations.hpp"
#include "primitive.hpp"
#include "result.hpp"

namespace tilednn::python {
namespace {

// Defines a function whose arguments are positional, and may each be None.
template <typename Return, typename... Parameters>
void define(nb::module_& module, const char* name, Return (*function)(Parameters...)) {
  module.def(name, function, ((void)sizeof(Parameters), nb::arg().none())...);
}

Array in_role(Array copy, std::string_view role) {
  copy.name = role == "weight" ? "weight" : role == "bias" ? "bias" : "scale";
  copy.owner = nb::none();  // The layer must not keep the original alive.
  if (role == "weight") copy.packings = std::make_shared<Packings>();
  return copy;
}

Array copy_for_layer(nb::handle object, const char* role) {
  return in_role(Borrowed(object, role).copy(), role);
}

// A pickle holds DLPack's type and the plain elements. Packed forms suit only one CPU.
nb::tuple reduce(const Array& copy) {
  const nb::dlpack::dtype type = dlpack_type(copy.type);
  const nb::bytes elements(copy.data, copy.elements() * bytes_of(copy.type));
  return nb::make_tuple(nb::type<Array>(), nb::make_tuple(copy.name, type.code, type.bits,
                                                          to_tuple(copy.sizes()), elements));
}

void restore(Array* copy, const char* role, std::uint8_t code, std::uint8_t bits,
             const std::vector<dnnl_dim_t>& shape, const nb::bytes& elements) {
  const char* damaged = "the pickle of a layer is damaged";
  require(shape.size() <= DNNL_MAX_NDIMS &&
              std::ranges::all_of(shape, [](dnnl_dim_t size) { return size >= 0; }),
          damaged);
  const Array layout = dense(library_type({code, bits, 1}, role), shape);
  require(std::cmp_equal(layout.elements() * bytes_of(layout.type), elements.size()), damaged);
  new (copy) Array(in_role(allocated(layout), role));
  std::memcpy(copy->data, elements.data(), elements.size());
}

}  // namespace
}  // namespace tilednn::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_native, module) {
  using namespace nanobind::literals;
  using namespace tilednn::python;

  import_numpy();
  // A layer that a daemon thread or a cycle still holds at exit is no fault of ours.
  nb::set_leak_warnings(false);
  nb::class_<Array>(module, "Copy")
      .def("__init__", restore)
      .def("__reduce__", reduce)
      .def_prop_ro("shape", [](const Array& copy) { return to_tuple(copy.sizes()); });
  define(module, "copy_for_layer", copy_for_layer);
  define(module, "check_convolution", check_convolution);
  define(module, "check_linear", check_linear);
  module.def("library", [] { return dnnl_version()->hash; });
  define(module, "convolution", convolution);
  define(module, "convolution_backward", convolution_backward);
  define(module, "matmul", matmul);
  define(module, "activation", activation);
  define(module, "activation_backward", activation_backward);
  define(module, "pool", pool);
  define(module, "max_pool2d", max_pool2d);
  define(module, "batch_norm", batch_norm);
  define(module, "layer_norm", layer_norm);
  define(module, "group_norm", group_norm);
  define(module, "normalize", normalize);
  define(module, "batch_norm_backward", batch_norm_backward);
  define(module, "softmax", softmax);
  module.def("attend_by_heads", attend_by_heads);
  bind_graph(module);
  bind_kernel(module);
  bind_spans(module);
  define(module, "attention", attention);
  module.def("lstm", lstm);
  module.def("lstm_backward", lstm_backward);
}
