// Exceptions whose messages are put together only when they are raised.
#pragma once

#include <nanobind/nanobind.h>
#include <oneapi/dnnl/dnnl.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace tilednn::python {

namespace nb = nanobind;

struct Array;
using Shape = std::span<const dnnl_dim_t>;

inline std::string text_of(const char* text) { return text; }
inline std::string text_of(std::string_view text) { return std::string(text); }
inline std::string text_of(std::int64_t number) { return std::to_string(number); }
inline std::string text_of(nb::handle object) { return nb::repr(object).c_str(); }
std::string text_of(dnnl_data_type_t type);  // As NumPy and PyTorch spell it.
std::string text_of(Shape shape);            // As a tuple.
std::string text_of(const Array& array);     // Its name and shape.

// Raises ValueError unless `holds`.
void require(bool holds, const auto&... parts) {
  if (!holds) [[unlikely]]
    throw std::invalid_argument((text_of(parts) + ...));
}

// Raises TypeError unless `holds`.
void require_type(bool holds, const auto&... parts) {
  if (!holds) [[unlikely]]
    throw nb::type_error((text_of(parts) + ...).c_str());
}

// Raises TypeError, which names the argument, unless `value` is such a number.
template <typename Number>
Number number_from(nb::handle value, const char* name) {
  Number number{};
  // The cast alone would parse a string, or round a NumPy float.
  const bool is_suitable = !std::is_integral_v<Number> || PyIndex_Check(value.ptr());
  require_type(is_suitable && nb::try_cast(value, number), "`", name, "` must be ",
               std::is_integral_v<Number> ? "an integer" : "a number", ", not ", value);
  return number;
}

}  // namespace tilednn::python
