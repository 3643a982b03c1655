// Runs one primitive of the public C API on borrowed arrays.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <bit>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "activation.hpp"
#include "array.hpp"

namespace tilednn::python {

template <auto destroy>
struct Destroyer {
  void operator()(auto* handle) const { destroy(handle); }
};

template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroyer<destroy>>;

using Attributes = Owned<dnnl_primitive_attr, dnnl_primitive_attr_destroy>;
using Memory = Owned<dnnl_memory, dnnl_memory_destroy>;
using MemoryDesc = Owned<dnnl_memory_desc, dnnl_memory_desc_destroy>;
using PrimitiveDesc = Owned<dnnl_primitive_desc, dnnl_primitive_desc_destroy>;

// Raises ValueError if the library refused a call, and MemoryError or RuntimeError if it failed.
void check(dnnl_status_t status);

// Calls a C function that returns a new object through its first parameter.
template <typename Handle>
Handle create(auto function, const auto&... arguments) {
  typename Handle::pointer object = nullptr;
  check(function(&object, arguments...));
  return Handle(object);
}

dnnl_engine_t cpu_engine();

// A large result is often fresh from the system, and faulting it in 4 KiB at a time costs more
// than most layers. It is only advice, so a refusal does not matter.
void ask_for_huge_pages(void* result, std::size_t bytes);

// Copies of a layer's weights, one in each layout that a primitive has asked for.
class Packings {
 public:
  // Any thread may call it, without the GIL.
  dnnl_memory_t in_layout(const_dnnl_memory_desc_t layout, const Array& plain);

 private:
  std::mutex mutex_;
  std::vector<Memory> copies_;
};

// An array as a primitive sees it. An absent one has a null descriptor, and one with packings
// leaves its layout to the primitive.
class Operand {
 public:
  explicit Operand(std::optional<Array> array) : array_(std::move(array)) {}
  explicit Operand(nb::handle array_or_none) : Operand(optional_view_of(array_or_none)) {}
  Operand(const_dnnl_memory_desc_t desc, void* data);

  explicit operator bool() const { return array_ || desc_; }
  operator const_dnnl_memory_desc_t() const;
  void* data() const { return array_ ? array_->data : data_; }
  const std::optional<Array>& array() const { return array_; }

 private:
  std::optional<Array> array_;
  mutable MemoryDesc desc_;  // Made when first asked for: a known primitive needs none.
  void* data_ = nullptr;
};

// Some arguments, a normalization's scale for one, have their type and layout fixed by the
// primitive. An operand that differs is refused, or else converted before or after the run.
enum class Convert { kNever, kBefore, kAfter };

struct Argument {
  int id;
  const Operand& operand;
  Convert convert = Convert::kNever;
};

// What a primitive does beyond its own operation. The operands must be among its arguments.
struct Fusion {
  bool allow_bf16 = false;          // The factors of an f32 product may be rounded to bf16.
  const Operand* scales = nullptr;  // Of the weights, along the axes of `scales_mask`.
  int scales_mask = 0;
  const Operand* factors = nullptr;  // Of the result, as `kFactorsArgument`.
  const Activation* activation = nullptr;
  double epsilon = 0;  // If not 0, replaces the float that describes a normalization's.

  static constexpr int kFactorsArgument = DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1;
  Attributes attributes() const;
  PrimitiveDesc refined(PrimitiveDesc primitive_desc) const;
};

// Calls one of the `*_primitive_desc_create` functions.
PrimitiveDesc describe_with(const Attributes& attributes, auto function,
                            const auto&... parameters) {
  const auto plain = [](const auto& parameter) -> decltype(auto) {
    if constexpr (requires { parameter.size(); })
      return parameter.data();
    else
      return parameter;
  };
  return create<PrimitiveDesc>(function, cpu_engine(), plain(parameters)..., attributes.get());
}

PrimitiveDesc describe(auto function, const auto&... parameters) {
  return describe_with(nullptr, function, parameters...);
}

// Runs without the GIL, and returns when the results are written. Absent operands are left out.
void execute(const PrimitiveDesc& primitive_desc, const std::vector<Argument>& arguments);

// All that tells one primitive from another.
class Key {
 public:
  explicit Key(const auto&... parts) { (add(parts), ...); }

  template <typename Scalar>
    requires(std::is_scalar_v<Scalar> && !std::is_same_v<Scalar, dnnl_dim_t*>)
  void add(Scalar value) {
    if constexpr (std::is_floating_point_v<Scalar>)
      words_.at(size_++) = std::bit_cast<std::int64_t, double>(value);
    else if constexpr (std::is_integral_v<Scalar> || std::is_enum_v<Scalar>)
      words_.at(size_++) = static_cast<std::int64_t>(value);
    else
      words_.at(size_++) = reinterpret_cast<std::intptr_t>(value);
  }
  void add(const dnnl_dim_t*) = delete;  // Its address says nothing about its values.
  void add(Shape values);
  void add(const Argument& argument);
  void add(const Fusion& fusion);
  void add(const Operand&) {}  // It is among the arguments.

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof(words_[0])};
  }

 private:
  std::array<std::int64_t, 256> words_;
  std::size_t size_ = 0;
};

struct KeyHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// Maps the bytes of keys.
template <typename Value>
using ByKey = std::unordered_map<std::string, Value, KeyHash, std::equal_to<>>;

// As `execute`, on arrays. Each thread keeps its latest primitives, and calls `describe` only for a
// new `key` or new layouts. A `Recording` notes the run.
void run(std::initializer_list<Argument> arguments, Key&& key,
         const std::function<PrimitiveDesc()>& describe);

// The same, for what `function` describes. Lists among its `parameters` are std::arrays.
void run(std::initializer_list<Argument> arguments, const Fusion& fusion, auto function,
         const auto&... parameters) {
  const auto describe = [&] {
    return fusion.refined(describe_with(fusion.attributes(), function, parameters...));
  };
  run(arguments, Key(function, fusion, parameters...), std::cref(describe));
}

// Copies between arrays of one shape, whatever their types.
void convert(const Array& from, const Array& to);

}  // namespace tilednn::python
