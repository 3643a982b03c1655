// Runs one primitive of the public C API on borrowed arrays.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <memory>
#include <optional>

#include "array.hpp"

namespace tilednn::python {

template <auto destroy>
struct Destroyer {
  void operator()(auto* handle) const { destroy(handle); }
};

template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroyer<destroy>>;

using MemoryDesc = Owned<dnnl_memory_desc, dnnl_memory_desc_destroy>;
using PrimitiveDesc = Owned<dnnl_primitive_desc, dnnl_primitive_desc_destroy>;

// Raises ValueError if the library refused a call, and MemoryError or RuntimeError if it failed.
void check(dnnl_status_t status);

// Calls a C function that returns a new object through its first parameter.
template <typename Handle>
Handle create(auto function, auto... arguments) {
  typename Handle::pointer object = nullptr;
  check(function(&object, arguments...));
  return Handle(object);
}

dnnl_engine_t cpu_engine();

// An array as a primitive sees it. An absent one has a null descriptor.
struct Operand {
  explicit Operand(const std::optional<Array>& array);
  MemoryDesc desc;
  void* data = nullptr;
};

struct Operands {
  Operand src, weights, bias, dst;
};

// Runs without the GIL, and returns when `dst` is written.
void execute(const PrimitiveDesc& primitive_desc, const Operands& operands);

}  // namespace tilednn::python
