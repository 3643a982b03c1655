#include "result.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

namespace tilednn::python {
namespace {

using namespace nb::literals;

// They last as long as the process.
nb::handle ndarray;
std::map<dnnl_data_type_t, nb::handle> numpy_types;

// Lends an array that no framework owns through DLPack, and as a buffer.
nb::object exported(const Array& array) {
  std::array<std::size_t, DNNL_MAX_NDIMS> shape{};
  std::ranges::copy(array.sizes(), shape.begin());
  const nb::capsule keeper(new std::shared_ptr(array.storage), [](void* storage) noexcept {
    delete static_cast<std::shared_ptr<void>*>(storage);
  });
  return nb::cast(nb::ndarray<nb::array_api>(array.data, array.rank, shape.data(), keeper,
                                             array.strides.data(), dlpack_type(array.type),
                                             nb::device::cpu::value));
}

nb::object new_numpy_array(const Array& layout) {
  constexpr dnnl_dim_t kCacheLine = 64, kWorthAligning = 32 << 10;
  const dnnl_dim_t item = bytes_of(layout.type), bytes = layout.elements() * item;
  nb::object buffer = nb::none();
  std::uintptr_t offset = 0;
  // NumPy aligns to 16 bytes, so each of our vectors would straddle two cache lines.
  if (bytes >= kWorthAligning) {
    buffer = ndarray(bytes + kCacheLine - 1, numpy_types[dnnl_u8]);
    offset = -reinterpret_cast<std::uintptr_t>(view_of(buffer).data) % kCacheLine;
  }
  return ndarray(to_tuple(layout.sizes()), numpy_types[layout.type], buffer, offset,
                 to_tuple(Shape(layout.strides).first(layout.rank), item));
}

// Null unless `like` is NumPy's or PyTorch's.
nb::object new_array(const Array& like, const Array& layout) {
  if (PyObject_TypeCheck(like.owner.ptr(), reinterpret_cast<PyTypeObject*>(ndarray.ptr())))
    return numpy_types.contains(layout.type) ? new_numpy_array(layout) : nb::object();
  static PyObject* const method = PyUnicode_InternFromString("new_empty_strided");
  const nb::object allocate = nb::getattr(like.owner, method, nb::none());
  if (allocate.is_none()) return {};
  const nb::tuple shape = to_tuple(layout.sizes());
  const nb::tuple strides = to_tuple(Shape(layout.strides).first(layout.rank));
  if (layout.type == like.type) return allocate(shape, strides);
  const nb::object type = nb::module_::import_("torch").attr(text_of(layout.type).c_str());
  return allocate(shape, strides, "dtype"_a = type);
}

bool is_same_view(const Array& a, const Array& b) {
  return a.data == b.data && a.type == b.type && a.shape == b.shape && a.strides == b.strides;
}

}  // namespace

void import_numpy() {
  const nb::module_ numpy = nb::module_::import_("numpy");
  ndarray = nb::getattr(numpy, "ndarray").release();
  for (const auto type : {dnnl_f16, dnnl_f32, dnnl_f64, dnnl_s8, dnnl_u8, dnnl_s32}) {
    numpy_types[type] = numpy.attr("dtype")(text_of(type).c_str()).release();
  }
}

Result::Result(nb::handle out, const Array& layout, std::initializer_list<Read> inputs,
               InPlace in_place, const char* name) {
  const Array& first = *inputs.begin()->array;
  if (out.is_none()) {
    const nb::object made = new_array(first, layout);
    array_ = made.is_valid() ? view_of(made) : allocated(layout);
    if (!made.is_valid()) foreign_ = first.owner;
    return;
  }
  Borrowed target(out, name);
  array_ = target.array();
  array_.is_written = true;
  require(std::ranges::equal(array_.sizes(), layout.sizes()), array_,
          " must have the result's shape ", layout.sizes());
  require_parameter_type(array_, layout.type);
  target.require_writable();
  const auto is_spoilt = [&](Read input) {
    if (!input.array || !target.may_overlap(*input.array)) return false;
    return in_place == InPlace::kNo || input.array != &first || !is_same_view(first, array_);
  };
  if (target.is_addressable() && std::ranges::none_of(inputs, is_spoilt)) return;
  array_ = allocated(dense(array_.type, layout.sizes()));
  staged_for_ = std::move(target);
}

void Result::stage() {
  if (staged_for_) return;
  staged_for_.emplace(array_);
  array_ = allocated(dense(array_.type, array_.sizes()));
}

nb::object Result::finish() const {
  if (staged_for_) staged_for_->fill_from(array_);
  const Array& written = staged_for_ ? staged_for_->array() : array_;
  if (!foreign_) return written.owner;
  return nb::module_::import_("tilednn._kinds").attr("of_kind")(foreign_, exported(written));
}

}  // namespace tilednn::python
