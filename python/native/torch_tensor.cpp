#include "torch_tensor.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>

namespace tilednn::python {
namespace {

using std::int32_t, std::int64_t;

// One of PyTorch's functions, which return 0 on success.
template <typename... Parameters>
struct Function {
  void operator()(Parameters... arguments) const {
    if (address(arguments...) != 0) throw std::runtime_error(text_of(name) + " failed");
  }
  void find_in(void* library) {
    address = reinterpret_cast<decltype(address)>(dlsym(library, name));
    require(address != nullptr, "this PyTorch has no ", name, ": tileDNN needs 2.14 or later");
  }

  const char* name;
  int32_t (*address)(Parameters...) = nullptr;
};

Function<void*, void**> from_object{"torch_tensor_from_pyobject"};
Function<void*, void*, void**> to_object{"torch_tensor_to_pyobject"};
Function<int64_t, const int64_t*, const int64_t*, int32_t, int32_t, int32_t, void**> empty_strided{
    "aoti_torch_empty_strided"};
Function<void*> release{"aoti_torch_delete_tensor_object"};
Function<void*, int32_t*> get_type{"aoti_torch_get_dtype"};
Function<void*, int64_t*> get_rank{"aoti_torch_get_dim"};
Function<void*, int64_t**> get_shape{"aoti_torch_get_sizes"}, get_strides{"aoti_torch_get_strides"};
Function<void*, void**> get_readable{"torch_get_const_data_ptr"},
    get_writable{"torch_get_mutable_data_ptr"};

// They last as long as the process.
PyTypeObject* tensor_type = nullptr;
int32_t cpu = 0;

template <typename Value>
Value get(const Function<void*, Value*>& function, void* of) {
  Value value{};
  function(of, &value);
  return value;
}

}  // namespace

void import_torch(std::uintptr_t library) {
  Function<> cpu_number{"aoti_torch_device_type_cpu"};
  const auto find = [&](auto&... functions) {
    (functions.find_in(std::bit_cast<void*>(library)), ...);
  };
  find(from_object, to_object, empty_strided, release, get_type, get_rank, get_shape, get_strides,
       get_readable, get_writable, cpu_number);
  cpu = cpu_number.address();
  tensor_type = reinterpret_cast<PyTypeObject*>(
      nb::getattr(nb::module_::import_("torch"), "Tensor").release().ptr());
}

void TorchTensor::Release::operator()(void* handle) const { release.address(handle); }

bool TorchTensor::is_one(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), tensor_type) != 0;
}

TorchTensor::TorchTensor(nb::handle object) : handle_(get(from_object, object.ptr())) {}

TorchTensor::TorchTensor(const Layout& layout) {
  void* made = nullptr;
  empty_strided(layout.rank, layout.shape.data(), layout.strides.data(), layout.type, cpu, 0,
                &made);
  handle_.reset(made);
}

int32_t TorchTensor::type() const { return get(get_type, handle_.get()); }

Shape TorchTensor::shape() const {
  return Shape(get(get_shape, handle_.get()), get(get_rank, handle_.get()));
}

Shape TorchTensor::strides() const {
  return Shape(get(get_strides, handle_.get()), get(get_rank, handle_.get()));
}

TorchTensor::Layout TorchTensor::layout() const {
  Layout layout{.type = type(), .rank = std::ssize(shape())};
  std::ranges::copy(shape(), layout.shape.begin());
  std::ranges::copy(strides(), layout.strides.begin());
  return layout;
}

void* TorchTensor::data(bool is_written) const {
  return get(is_written ? get_writable : get_readable, handle_.get());
}

nb::object TorchTensor::object() const {
  void* object = nullptr;
  to_object(handle_.get(), nullptr, &object);
  return nb::steal(static_cast<PyObject*>(object));
}

}  // namespace tilednn::python
