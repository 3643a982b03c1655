// Shared ownership of the C API's objects, and calls to C functions with C++ arguments.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "oneapi/dnnl/cpp/error.hpp"
#include "oneapi/dnnl/dnnl.h"

namespace dnnl_detail {

template <typename T, dnnl_status_t (*Destroy)(T)>
struct destroyed_by {
  static dnnl_status_t destructor(T object) { return Destroy(object); }
};

}  // namespace dnnl_detail

namespace dnnl {

template <typename T>
struct handle_traits {};

#define TILEDNN_OWN(name) \
  template <>             \
  struct handle_traits<name##_t> : dnnl_detail::destroyed_by<name##_t, name##_destroy> {}
TILEDNN_OWN(dnnl_engine);
TILEDNN_OWN(dnnl_stream);
TILEDNN_OWN(dnnl_memory_desc);
TILEDNN_OWN(dnnl_memory);
TILEDNN_OWN(dnnl_post_ops);
TILEDNN_OWN(dnnl_primitive_attr);
TILEDNN_OWN(dnnl_primitive_desc);
TILEDNN_OWN(dnnl_primitive);
#undef TILEDNN_OWN

// Copies refer to one object, and the last of them destroys it. A weak handle only borrows.
template <typename T, typename traits = handle_traits<T>>
struct handle {
  handle() = default;
  explicit handle(T object, bool weak = false) { reset(object, weak); }

  void reset(T object, bool weak = false) {
    object_ = weak || !object ? owner(owner(), object) : owner(object, traits::destructor);
  }

  T get(bool allow_empty = false) const {
    dnnl_detail::require(allow_empty || object_, "an empty handle was used as an object");
    return object_.get();
  }

  explicit operator T() const { return object_.get(); }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const handle& other) const { return object_ == other.object_; }
  bool operator!=(const handle& other) const { return object_ != other.object_; }

 protected:
  bool operator==(T other) const { return object_.get() == other; }
  bool operator!=(T other) const { return object_.get() != other; }

 private:
  using owner = std::shared_ptr<typename std::remove_pointer<T>::type>;
  owner object_;
};

}  // namespace dnnl

namespace dnnl_detail {

// Turns an argument into the parameter type C of a C function.
template <typename C>
struct as {
  template <typename T, typename = typename std::enable_if<std::is_scalar<T>::value>::type>
  static C from(T value) {
    return static_cast<C>(value);
  }
  template <typename T, typename traits>
  static C from(const dnnl::handle<T, traits>& object) {
    return object.get();
  }
  template <typename T>
  static C from(const std::vector<T>& values) {
    return values.data();
  }
};

// In these three, `failure` becomes the error's message.
template <typename... C, typename... Args>
void call(const char* failure, dnnl_status_t (*function)(C...), const Args&... args) {
  dnnl::error::wrap_c_api(function(as<C>::from(args)...), failure);
}

// For functions that answer through their last parameter.
template <typename Answer, typename... C, typename... Args>
Answer ask(const char* failure, dnnl_status_t (*function)(C...), const Args&... args) {
  Answer answer{};
  dnnl_detail::call(failure, function, args..., &answer);
  return answer;
}

// For functions that return a new object through their first parameter. With `allow_empty`, a
// failure gives null.
template <typename T, typename... C, typename... Args>
T create(const char* failure, bool allow_empty, dnnl_status_t (*function)(T*, C...),
         const Args&... args) {
  T object = nullptr;
  const dnnl_status_t status = function(&object, as<C>::from(args)...);
  if (!allow_empty) dnnl::error::wrap_c_api(status, failure);
  return status == dnnl_success ? object : nullptr;
}

template <typename T, typename Borrowed>
T clone(dnnl_status_t (*function)(T*, Borrowed), Borrowed original) {
  return dnnl_detail::create("could not copy an object", false, function, original);
}

}  // namespace dnnl_detail
