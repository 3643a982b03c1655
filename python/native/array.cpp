#include "array.hpp"

#include <algorithm>
#include <cstdint>
#include <new>
#include <numeric>

namespace tilednn::python {
namespace {

using enum nb::dlpack::dtype_code;

struct ElementType {
  dnnl_data_type_t type;
  nb::dlpack::dtype_code code;
  std::uint8_t bits;
  const char* name;
};

constexpr std::array<ElementType, 9> kTypes{{
    {dnnl_f32, Float, 32, "float32"},
    {dnnl_f64, Float, 64, "float64"},
    {dnnl_bf16, Bfloat, 16, "bfloat16"},
    {dnnl_f16, Float, 16, "float16"},
    {dnnl_s8, Int, 8, "int8"},
    {dnnl_u8, UInt, 8, "uint8"},
    {dnnl_s32, Int, 32, "int32"},
    {dnnl_s64, Int, 64, "int64"},
    {dnnl_boolean, Bool, 8, "bool"},
}};

const ElementType& row_of(dnnl_data_type_t type) {
  return *std::ranges::find(kTypes, type, &ElementType::type);
}

// `axes` go from the outermost to the innermost.
Array dense_in_order(dnnl_data_type_t type, Shape shape, const Dims& axes) {
  Array array{.owner = {}, .type = type, .rank = static_cast<int>(shape.size())};
  std::ranges::copy(shape, array.shape.begin());
  dnnl_dim_t elements = 1;
  for (int place = array.rank - 1; place >= 0; --place) {
    array.strides[axes[place]] = elements;
    const dnnl_dim_t size = std::max<dnnl_dim_t>(shape[axes[place]], 1);
    require(!__builtin_mul_overflow(elements, size, &elements) && elements < INT64_MAX / 16,
            "an array of shape ", shape, " is too large");
  }
  return array;
}

Dims axes_in_order() {
  Dims axes;
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

std::string text_of(dnnl_data_type_t type) { return row_of(type).name; }
std::string text_of(Shape shape) { return text_of(to_tuple(shape)); }

std::string text_of(const Array& array) {
  return '`' + text_of(array.name) + "` of shape " + text_of(array.sizes());
}

dnnl_dim_t Array::elements() const {
  return std::accumulate(shape.begin(), shape.begin() + rank, dnnl_dim_t{1}, std::multiplies());
}

bool is_floating(dnnl_data_type_t type) {
  return row_of(type).code == Float || row_of(type).code == Bfloat;
}

nb::dlpack::dtype dlpack_type(dnnl_data_type_t type) {
  const ElementType& row = row_of(type);
  return {static_cast<std::uint8_t>(row.code), row.bits, 1};
}

dnnl_data_type_t library_type(nb::dlpack::dtype type, const char* name) {
  const auto* row = std::ranges::find_if(
      kTypes, [&](const ElementType& each) { return dlpack_type(each.type) == type; });
  require_type(row != kTypes.end(), "`", name, "` has an element type that no operation takes");
  return row->type;
}

Array dense(dnnl_data_type_t type, Shape shape, Order order) {
  Dims axes = axes_in_order();
  if (order == Order::kChannelsLast)
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.begin() + std::ssize(shape));
  return dense_in_order(type, shape, axes);
}

Array dense_like(const Array& array) {
  Dims axes = axes_in_order();
  // A broadcast axis has no place in the order.
  if (std::count(array.strides.begin(), array.strides.begin() + array.rank, 0) == 0) {
    const auto outer_first = [&](dnnl_dim_t axis) { return std::pair(-array.strides[axis], axis); };
    std::ranges::sort(std::span(axes).first(array.rank), {}, outer_first);
  }
  return dense_in_order(array.type, array.sizes(), axes);
}

Array allocated(Array layout) {
  static constexpr std::align_val_t kCacheLine{64};
  layout.data = operator new(layout.elements() * bytes_of(layout.type), kCacheLine);
  layout.storage.reset(layout.data, [](void* data) { operator delete(data, kCacheLine); });
  return layout;
}

Array allocate_array(nb::handle allocate, int rank, const Dims& shape, Order order) {
  const Array layout = dense(dnnl_u8, Shape(shape).first(rank), order);
  Array array =
      view_of(allocate(to_tuple(layout.sizes()), to_tuple(Shape(layout.strides).first(rank))));
  require(std::ranges::equal(array.sizes(), layout.sizes()), "`allocate` returned another shape");
  return array;
}

nb::tuple to_tuple(Shape values, dnnl_dim_t factor) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(values)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (int at = 0; at < std::ssize(values); ++at) {
    PyTuple_SET_ITEM(tuple.ptr(), at, nb::int_(values[at] * factor).release().ptr());
  }
  return tuple;
}

Order order_of(const Array& images) {
  const bool channels_last = images.rank > 2 && images.shape[1] > 1 && images.strides[1] > 0 &&
                             images.strides[1] < images.strides[images.rank - 1];
  return channels_last ? Order::kChannelsLast : Order::kRowMajor;
}

void insert_axis(Array& array, int axis) {
  require(array.rank < DNNL_MAX_NDIMS, array, " has too many axes");
  for (Dims* dims : {&array.shape, &array.strides}) {
    std::shift_right(dims->begin() + axis, dims->end(), 1);
  }
  // As in a dense array, this axis steps over all that lies inside it.
  array.shape[axis] = array.strides[axis] = 1;
  ++array.rank;
  for (int inner = axis + 1; inner < array.rank; ++inner) {
    array.strides[axis] = std::max(array.strides[axis], array.shape[inner] * array.strides[inner]);
  }
}

void raise_to_rank(Array& array, int rank) {
  while (array.rank < rank) insert_axis(array, 0);
}

void swap_axes(Array& array, int first, int second) {
  std::swap(array.shape[first], array.shape[second]);
  std::swap(array.strides[first], array.strides[second]);
}

void split_axis(Array& array, int axis, dnnl_dim_t outer_size) {
  insert_axis(array, axis);
  array.shape[axis] = outer_size;
  array.shape[axis + 1] /= outer_size;
  array.strides[axis] = array.shape[axis + 1] * array.strides[axis + 1];
}

bool merge_axes(Array& array, int begin, int end) {
  dnnl_dim_t size = 1, stride = array.strides[end - 1];
  for (int axis = end - 1; axis >= begin; size *= array.shape[axis--]) {
    if (size == 1) stride = array.strides[axis];
    if (size > 0 && array.shape[axis] > 1 && array.strides[axis] != size * stride) return false;
  }
  for (Dims* dims : {&array.shape, &array.strides}) {
    std::shift_left(dims->begin() + begin, dims->end(), end - begin - 1);
  }
  array.shape[begin] = size;
  array.strides[begin] = stride;
  array.rank -= end - begin - 1;
  return true;
}

void require_broadcasts(const Array& array, Shape shape, const char* whose) {
  const auto fits = [](dnnl_dim_t size, dnnl_dim_t whole) { return size == 1 || size == whole; };
  require(array.rank <= std::ssize(shape) &&
              std::ranges::equal(array.sizes(), shape.last(array.rank), fits),
          array, " does not broadcast to ", whose, " shape ", shape);
}

void require_floating(const Array& array) {
  require_type(is_floating(array.type), array, " must hold floats, not ", array.type);
}

void require_factor(const Array& array) {
  require_type(is_floating(array.type) || array.type == dnnl_s8 || array.type == dnnl_u8, array,
               " must hold floats, int8 or uint8, not ", array.type);
}

void require_parameter_type(const std::optional<Array>& parameter, dnnl_data_type_t type) {
  if (!parameter || parameter->type == dnnl_f32) return;
  require_type(parameter->type == type, *parameter, " is ", parameter->type, ", and must be ", type,
               type == dnnl_f32 ? "" : " or float32");
}

}  // namespace tilednn::python
