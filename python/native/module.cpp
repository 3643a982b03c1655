#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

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

Array copy_for_layer(nb::handle object, std::string_view role) {
  const char* name = role == "weight" ? "weight" : role == "bias" ? "bias" : "scale";
  Array copy = Borrowed(object, name).copy();
  copy.owner = nb::none();  // The layer must not keep the original alive.
  if (role == "weight") copy.packings = std::make_shared<Packings>();
  return copy;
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
  nb::class_<Array>(module, "Copy").def_prop_ro("shape", [](const Array& copy) {
    return to_tuple(copy.sizes());
  });
  define(module, "copy_for_layer", copy_for_layer);
  module.def("library", [] { return dnnl_version()->hash; });
  define(module, "convolution", convolution);
  define(module, "convolution_backward", convolution_backward);
  define(module, "matmul", matmul);
  define(module, "activation", activation);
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
  define(module, "attention", attention);
  module.def("lstm", lstm);
  module.def("lstm_backward", lstm_backward);
}
