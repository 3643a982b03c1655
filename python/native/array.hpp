// Strided arrays borrowed from Python, whichever framework owns them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <oneapi/dnnl/dnnl.h>

#include <array>
#include <memory>
#include <optional>

#include "errors.hpp"

namespace tilednn::python {

using Dims = std::array<dnnl_dim_t, DNNL_MAX_NDIMS>;

class Packings;

// Elements that the library can address. Copy and destroy it only with the GIL.
struct Array {
  nb::object owner;
  void* data = nullptr;
  dnnl_data_type_t type = dnnl_data_type_undef;
  int rank = 0;
  Dims shape{};
  Dims strides{};                        // In elements.
  const char* name = "array";            // The argument's, for messages.
  bool is_written = false;               // By the operation that views it.
  std::shared_ptr<void> storage{};       // Keeps `data` in place, where `owner` does not.
  std::shared_ptr<Packings> packings{};  // Only a layer's weights have them.

  Shape sizes() const { return Shape(shape).first(rank); }
  dnnl_dim_t elements() const;
};

// The outermost axis is always 0. In `kChannelsLast`, axis 1 is the innermost.
enum class Order { kRowMajor, kChannelsLast };

bool is_floating(dnnl_data_type_t type);
nb::dlpack::dtype dlpack_type(dnnl_data_type_t type);
// Raises TypeError, which names the array, if the library has no such type.
dnnl_data_type_t library_type(nb::dlpack::dtype type, const char* name);
inline dnnl_dim_t bytes_of(dnnl_data_type_t type) { return dlpack_type(type).bits / 8; }

// Views `object` through DLPack or the buffer protocol, as `Borrowed::readable` does.
Array view_of(nb::handle object, const char* name = "array");

inline std::optional<Array> optional_view_of(nb::handle object, const char* name = "array") {
  return object.is_none() ? std::nullopt : std::optional(view_of(object, name));
}

// These describe an array with no gaps, and no data yet.
Array dense(dnnl_data_type_t type, Shape shape, Order order = Order::kRowMajor);
Array dense_like(const Array& array);  // With its axes in the same order.

// Gives a dense array memory that no framework owns.
Array allocated(Array layout);
Array row_major_copy(const Array& array);

// Makes a dense result by calling the framework's `allocate(shape, strides)`.
Array allocate_array(nb::handle allocate, int rank, const Dims& shape, Order order);
nb::tuple to_tuple(Shape values, dnnl_dim_t factor = 1);

// The order that a result takes from an input of images.
Order order_of(const Array& images);

// These change a view, and move no element.
void insert_axis(Array& array, int axis);  // Of size 1.
void raise_to_rank(Array& array, int rank);
void swap_axes(Array& array, int first, int second);
void split_axis(Array& array, int axis, dnnl_dim_t outer_size);
// Makes one axis of those from `begin` up to `end`. False, with no change, if no stride would do.
bool merge_axes(Array& array, int begin, int end);

// Broadcasts `size` with `other`. False if the two do not go together.
inline bool broadcast(dnnl_dim_t& size, dnnl_dim_t other) {
  if (size == 1) size = other;
  return other == 1 || other == size;
}

// Raises ValueError unless `array` broadcasts to `shape`, which is `whose`.
void require_broadcasts(const Array& array, Shape shape, const char* whose);
// Raises TypeError unless `array` holds floats.
void require_floating(const Array& array);
// Raises TypeError unless `array` holds floats, int8 or uint8.
void require_factor(const Array& array);
// Raises TypeError unless a bias or the like is absent, float32 or of `type`.
void require_parameter_type(const std::optional<Array>& parameter, dnnl_data_type_t type);

}  // namespace tilednn::python
