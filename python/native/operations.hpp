// The operations that Python calls. tilednn/_native.pyi states their contracts.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "array.hpp"

namespace tilednn::python {

// One value for each spatial axis, or one for them all.
using PerAxis = std::vector<std::int64_t>;

nb::object convolution(nb::handle src, nb::handle weights, nb::handle bias, const PerAxis& stride,
                       const PerAxis& padding, const PerAxis& dilation, bool transposed,
                       const PerAxis& output_padding, std::int64_t groups, bool direct,
                       bool channels_last, nb::handle allocate);

nb::object matmul(nb::handle a, nb::handle b, nb::handle bias, std::string_view activation,
                  nb::handle allocate);

}  // namespace tilednn::python
