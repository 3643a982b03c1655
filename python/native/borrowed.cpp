#include "borrowed.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "recording.hpp"

namespace tilednn::python {
namespace {

using namespace nb::literals;

// DLPack's tensor with an owner, as of its version 1.
struct ManagedTensor {
  // Writes must not be made, or would be lost in a copy.
  bool is_read_only() const { return (flags & 0b11) != 0; }

  std::uint32_t major_version;
  std::uint32_t minor_version;
  void* context;
  void (*deleter)(ManagedTensor* self);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

// The function table of DLPack's C exchange protocol, up to the last entry that we call.
struct ExchangeApi {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const ExchangeApi* older;
  void (*allocate)();
  int (*lend)(void* object, ManagedTensor** tensor);
  void (*adopt)();
  int (*view)(void* object, nb::dlpack::dltensor* tensor);
};

const ExchangeApi* exchange_api_of(nb::handle object) {
  static PyObject* const attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  const nb::object capsule = nb::getattr(object.type(), attribute, nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return nullptr;
  const auto* api = static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(capsule).data());
  while (api && api->major_version > 1) api = api->older;
  return api && api->major_version == 1 && api->view != nullptr ? api : nullptr;
}

// A view has no flags, so this takes the slower way.
bool is_lent_read_only(nb::handle object) {
  const ExchangeApi* api = exchange_api_of(object);
  if (!api) return false;
  ManagedTensor* lent = nullptr;
  if (api->lend(object.ptr(), &lent) != 0) throw nb::python_error();
  const bool is_read_only = lent->is_read_only();
  if (lent->deleter) lent->deleter(lent);
  return is_read_only;
}

// Null if the array has none to give. Dropping it calls the tensor's deleter.
nb::object capsule_of(nb::handle array) {
  if (PyCapsule_CheckExact(array.ptr())) return nb::borrow(array);
  const nb::object method = nb::getattr(array, "__dlpack__", nb::none());
  for (const bool knows_versions : {true, false}) {
    try {
      return knows_versions ? method("max_version"_a = nb::make_tuple(1, 0)) : method();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
    }
  }
  return {};
}

bool is_host_memory(std::int32_t device_type) {
  constexpr std::int32_t kPinnedByCuda = 3, kPinnedByRocm = 11;
  return device_type == nb::device::cpu::value || device_type == kPinnedByCuda ||
         device_type == kPinnedByRocm;
}

// While it lives, the owner can neither move nor resize the elements.
struct Export : Py_buffer {
  ~Export() { PyBuffer_Release(this); }
};

// `letter` is a format of Python's struct module, without its byte order.
nb::dlpack::dtype_code code_of(std::string_view letter) {
  using enum nb::dlpack::dtype_code;
  if (letter == "f" || letter == "d" || letter == "e") return Float;
  if (letter == "b" || letter == "i" || letter == "l" || letter == "q") return Int;
  if (letter == "?") return Bool;
  return letter == "B" ? UInt : Complex;  // No operation takes the last.
}

template <int kBytes>
void copy_row(const char* from, dnnl_dim_t from_step, char* to, dnnl_dim_t to_step,
              dnnl_dim_t count, bool swaps) {
  for (; count > 0; --count, from += from_step, to += to_step) {
    std::memcpy(to, from, kBytes);
    if (swaps) std::reverse(to, to + kBytes);
  }
}

}  // namespace

Borrowed::Borrowed(nb::handle object, const char* name)
    : array_{.owner = nb::borrow(object), .name = name} {
  // The first two take nanoseconds, where a call to `__dlpack__` takes microseconds.
  require_type(borrow_buffer() || borrow_by_exchange() || borrow_by_dlpack(), "`", name,
               "` is not an array of numbers that speaks DLPack or the buffer protocol: it is a ",
               object.type());
  derive_strides();
}

Borrowed::Borrowed(Array array) : array_(std::move(array)) {
  const dnnl_dim_t bytes = bytes_of(array_.type);
  for (int axis = 0; axis < array_.rank; ++axis) byte_strides_[axis] = array_.strides[axis] * bytes;
}

bool Borrowed::borrow_buffer() {
  if (!PyObject_CheckBuffer(array_.owner.ptr())) return false;
  auto buffer = std::make_shared<Export>();
  if (PyObject_GetBuffer(array_.owner.ptr(), buffer.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();  // DLPack has types that buffers lack.
    return false;
  }
  std::string_view format = buffer->format ? buffer->format : "B";
  is_swapped_ = std::endian::native == std::endian::big
                    ? format.starts_with('<')
                    : format.starts_with('>') || format.starts_with('!');
  if (format.size() == 2 && std::strchr("@=<>!", format[0])) format.remove_prefix(1);
  is_read_only_ = buffer->readonly != 0;
  adopt({.data = buffer->buf,
         .device = {nb::device::cpu::value, 0},
         .ndim = buffer->ndim,
         .dtype = {static_cast<std::uint8_t>(code_of(format)),
                   static_cast<std::uint8_t>(8 * buffer->itemsize), 1},
         .shape = buffer->shape,
         .strides = buffer->strides},
        /*strides_are_in_bytes=*/true);
  array_.storage = std::move(buffer);
  return true;
}

bool Borrowed::borrow_by_exchange() {
  const ExchangeApi* api = exchange_api_of(array_.owner);
  if (!api) return false;
  // DLPack cannot say that PyTorch has put off negating the elements.
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  const nb::object method = nb::getattr(array_.owner.type(), is_neg, nb::none());
  require(method.is_none() || method(array_.owner).is(Py_False), "`", array_.name,
          "` is a negated view: call its resolve_neg()");
  nb::dlpack::dltensor tensor;  // It holds until Python next runs.
  if (api->view(array_.owner.ptr(), &tensor) != 0) {
    nb::python_error cause;
    nb::raise_from(cause, PyExc_ValueError, "`%s` does not lend its elements", array_.name);
  }
  adopt(tensor, /*strides_are_in_bytes=*/false);
  return true;
}

bool Borrowed::borrow_by_dlpack() {
  const auto capsule = std::make_shared<nb::object>(capsule_of(array_.owner));
  const auto contents = [&](const char* name) {
    return PyCapsule_IsValid(capsule->ptr(), name) ? PyCapsule_GetPointer(capsule->ptr(), name)
                                                   : nullptr;
  };
  const auto* tensor = static_cast<const nb::dlpack::dltensor*>(contents("dltensor"));
  if (const auto* lent = static_cast<const ManagedTensor*>(contents("dltensor_versioned"))) {
    require_type(lent->major_version == 1, "`", array_.name, "` speaks version ",
                 lent->major_version, " of DLPack, and not version 1");
    is_read_only_ = lent->is_read_only();
    tensor = &lent->tensor;
  }
  if (!tensor) return false;
  adopt(*tensor, /*strides_are_in_bytes=*/false);
  array_.storage = capsule;
  return true;
}

void Borrowed::adopt(const nb::dlpack::dltensor& tensor, bool strides_are_in_bytes) {
  require_type(is_host_memory(tensor.device.device_type), "`", array_.name, "` is not on the CPU");
  require(tensor.ndim <= DNNL_MAX_NDIMS, "`", array_.name, "` has ", tensor.ndim,
          " axes, and the most is ", DNNL_MAX_NDIMS);
  array_.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  array_.type = library_type(tensor.dtype, array_.name);
  array_.rank = tensor.ndim;
  std::copy_n(tensor.shape, tensor.ndim, array_.shape.begin());
  require(tensor.data || array_.elements() == 0, array_, " has no memory");

  const dnnl_dim_t bytes = tensor.dtype.bits / 8, unit = strides_are_in_bytes ? 1 : bytes;
  const bool is_row_major = !tensor.strides || array_.elements() == 0;
  dnnl_dim_t inside = bytes;
  for (int axis = array_.rank - 1; axis >= 0; --axis) {
    // Nothing steps along an axis of size 1, so owners give it any stride.
    const bool is_unused = !is_row_major && array_.shape[axis] == 1 &&
                           (tensor.strides[axis] <= 0 || tensor.strides[axis] * unit % bytes != 0);
    byte_strides_[axis] = is_row_major || is_unused ? inside : tensor.strides[axis] * unit;
    inside *= std::max<dnnl_dim_t>(array_.shape[axis], 1);
  }
}

void Borrowed::derive_strides() {
  const auto bytes = static_cast<std::uintptr_t>(bytes_of(array_.type));
  is_addressable_ = !is_swapped_;
  for (int axis = 0; axis < array_.rank; ++axis) {
    const dnnl_dim_t stride = byte_strides_[axis], size = array_.shape[axis];
    array_.strides[axis] = stride >> std::countr_zero(bytes);
    is_addressable_ &= stride >= 0 && (stride & (bytes - 1)) == 0;
    for (int other = 0; other < array_.rank && size > 1; ++other) {
      if (other == axis || array_.shape[other] <= 1) continue;
      is_addressable_ &= byte_strides_[other] < stride || byte_strides_[other] >= stride * size;
    }
  }
}

void Borrowed::require_writable() const {
  require(!is_read_only_ && (array_.storage || !is_lent_read_only(array_.owner)), array_,
          " is read-only");
  for (int axis = 0; axis < array_.rank; ++axis) {
    require(byte_strides_[axis] != 0, array_, " is broadcast along axis ", axis,
            ", so it cannot be written");
  }
}

std::pair<const char*, const char*> Borrowed::bounds() const {
  const char *begin = static_cast<const char*>(array_.data), *end = begin + bytes_of(array_.type);
  for (int axis = 0; axis < array_.rank; ++axis) {
    if (array_.shape[axis] == 0) return {};
    (byte_strides_[axis] < 0 ? begin : end) += (array_.shape[axis] - 1) * byte_strides_[axis];
  }
  return {begin, end};
}

bool Borrowed::may_overlap(const Array& other) const {
  const auto ours = bounds(), theirs = Borrowed(other).bounds();
  return std::less()(ours.first, theirs.second) && std::less()(theirs.first, ours.second);
}

Array Borrowed::copy() const {
  Array copy = allocated(dense(array_.type, array_.sizes()));
  copy.owner = array_.owner;
  copy.name = array_.name;
  copy_between(*this, Borrowed(copy));
  return copy;
}

void Borrowed::copy_between(const Borrowed& from, const Borrowed& to) {
  const Array& array = from.array_;
  if (array.elements() == 0) return;
  rule_out_replay();
  const nb::gil_scoped_release unlocked;
  const int last = std::max(array.rank - 1, 0);
  const dnnl_dim_t length = std::max<dnnl_dim_t>(array.shape[last], 1);
  const dnnl_dim_t rows = array.elements() / length, bytes = bytes_of(array.type);
  const std::array copiers{copy_row<1>, copy_row<2>, copy_row<4>, copy_row<8>};
  for (dnnl_dim_t row = 0; row < rows; ++row) {
    const char* source = static_cast<const char*>(array.data);
    char* target = static_cast<char*>(to.array_.data);
    for (dnnl_dim_t axis = last - 1, rest = row; axis >= 0; rest /= array.shape[axis--]) {
      source += rest % array.shape[axis] * from.byte_strides_[axis];
      target += rest % array.shape[axis] * to.byte_strides_[axis];
    }
    copiers[std::countr_zero(static_cast<unsigned>(bytes))](source, from.byte_strides_[last],
                                                            target, to.byte_strides_[last], length,
                                                            from.is_swapped_ != to.is_swapped_);
  }
}

Array view_of(nb::handle object, const char* name) {
  if (nb::isinstance<Array>(object)) return *nb::inst_ptr<Array>(object);
  return Borrowed(object, name).readable();
}

Array row_major_copy(const Array& array) { return Borrowed(array).copy(); }

}  // namespace tilednn::python
