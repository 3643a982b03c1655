// Arguments that take one integer for each spatial axis, or one for them all.
#pragma once

#include <cstdint>

#include "array.hpp"

namespace tilednn::python {

using Spatial = std::array<dnnl_dim_t, 3>;

// How many values there are, or 0 for a lone integer.
inline Py_ssize_t count_of(nb::handle values) {
  if (PyLong_Check(values.ptr())) return 0;
  return std::max<Py_ssize_t>(PySequence_Check(values.ptr()) ? nb::len_hint(values) : 0, 0);
}

// The upper bound keeps the arithmetic on sizes from overflowing.
inline Spatial per_axis(nb::handle values, const char* name, int axes, dnnl_dim_t least) {
  const Py_ssize_t count = count_of(values);
  require(count <= 1 || count == axes, "`", name, "` is ", values, ", and there are ", axes,
          " spatial axes");
  Spatial parsed{};
  for (int axis = 0; axis < axes; ++axis) {
    const nb::object value = count ? nb::object(values[axis % count]) : nb::borrow(values);
    parsed[axis] = number_from<dnnl_dim_t>(value, name);
    require(parsed[axis] >= least && parsed[axis] <= INT32_MAX, "`", name, "` is ", values,
            ", and must be from ", least, " to ", INT32_MAX);
  }
  return parsed;
}

// The C API counts the gaps between taps.
inline Spatial gaps_of(Spatial dilation) {
  for (dnnl_dim_t& value : dilation) --value;
  return dilation;
}

}  // namespace tilednn::python
