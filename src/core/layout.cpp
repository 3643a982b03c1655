#include "core/layout.hpp"

#include <numeric>
#include <tuple>
#include <utility>

#include "core/error.hpp"
#include "core/names.hpp"
#include "core/winograd_code.hpp"

namespace tilednn {
namespace {

constexpr Dim kAppendixAlignment = 16;
constexpr int kLargestWinogradTile = 8;

[[noreturn]] void too_large() {
  fail(dnnl_invalid_arguments, "the tensor's size in bytes overflows 64 bits");
}

Dim times(Dim a, Dim b) {
  Dim result;
  if (__builtin_mul_overflow(a, b, &result)) too_large();
  return result;
}

Dim plus(Dim a, Dim b) {
  Dim result;
  if (__builtin_add_overflow(a, b, &result)) too_large();
  return result;
}

Dim product(const Dims& values, int count) {
  if (std::count(values.begin(), values.begin() + count, 0)) return 0;
  return std::accumulate(values.begin(), values.begin() + count, Dim{1}, times);
}

size_t to_bytes(Dim elements, dnnl_data_type_t type) {
  const int bits = bits_of(type);
  return bits < 8 ? elements / 2 + elements % 2 : times(elements, bits / 8);
}

/// The size of an axis's outer part, which its stride steps through.
Dim outer_size(const Layout& layout, int axis) {
  const Dim size = layout.padded_dims[axis];
  if (layout.blocks == 0 || size <= 0) return size;
  return (size - 1) / layout.block_of(axis) + 1;
}

/// The elements that a dense copy of the strides would hold, gaps included.
Dim strided_size(const Layout& layout) {
  Dim size = product(layout.block_sizes, layout.blocks);
  for (int axis = 0; axis < layout.ndims; ++axis)
    if (const Dim outer = outer_size(layout, axis); outer > 1)
      size = std::max(size, times(outer, layout.strides[axis]));
  return size;
}

bool is_empty(const Layout& layout) { return std::ranges::count(layout.shape(), 0) > 0; }

bool has_buffer(const Layout& layout) {
  return (layout.kind == dnnl_blocked || layout.kind == dnnl_format_kind_opaque) &&
         !is_empty(layout);
}

void check_shape(std::span<const Dim> dims, dnnl_data_type_t type) {
  require(bits_of(type) > 0, "there is no data type ", type);
  for (const Dim size : dims)
    require(size >= 0 || size == kRuntime, "sizes must not be negative, and are ", Sizes{dims});
}

Layout shaped(std::span<const Dim> dims, dnnl_data_type_t type, dnnl_format_kind_t kind) {
  check_shape(dims, type);
  Layout layout{static_cast<int>(dims.size()), type, kind};
  std::ranges::copy(dims, layout.dims.begin());
  layout.padded_dims = layout.dims;
  return layout;
}

/// Pads each axis to whole blocks, and gives the outer parts dense strides in `order`.
void pack(Layout& layout, std::span<const int> order) {
  Dim stride = product(layout.block_sizes, layout.blocks);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    layout.strides[*axis] = stride;
    const Dim outer = outer_size(layout, *axis);
    if (outer != kRuntime) layout.padded_dims[*axis] = times(outer, layout.block_of(*axis));
    const bool known = outer != kRuntime && stride != kRuntime;
    stride = known ? times(stride, std::max<Dim>(outer, 1)) : kRuntime;
  }
  if (stride != kRuntime) to_bytes(stride, layout.type);  // throws if it overflows
  if (bits_of(layout.type) < 8) layout.check();
}

void add_block(Layout& layout, int axis, Dim size) {
  layout.block_sizes[layout.blocks] = size;
  layout.block_axes[layout.blocks++] = axis;
}

SmallVector<int> axes_in_order(int count) {
  SmallVector<int> axes;
  for (int axis = 0; axis < count; ++axis) axes.push_back(axis);
  return axes;
}

void check_strides(const Layout& layout) {
  const SmallVector<int> order = layout.order();
  Dim least = product(layout.block_sizes, layout.blocks);
  for (int i = layout.ndims - 1; i >= 0; --i) {
    const Dim stride = layout.strides[order[i]], outer = outer_size(layout, order[i]);
    if (stride == 0 || outer == 1) continue;
    require(stride >= least, "strides ", Sizes{std::span(layout.strides).first(layout.ndims)},
            " are negative or make elements of a ", Sizes{layout.shape()}, " tensor overlap");
    require(stride == 1 || stride % 2 == 0 || bits_of(layout.type) >= 8, "a stride of ", stride,
            " would start a row of 4-bit values inside a byte");
    least = times(stride, outer);
  }
}

/// Whether these are dense panels of floating-point kernels, as a Winograd appendix needs.
bool takes_appendix(const Layout& layout) {
  const Dim outputs = layout.block_axes[0], spatial_axes = layout.ndims - outputs - 2;
  const int tile = WinogradCode::of(layout.winograd_tile).tile;
  const bool is_floating = layout.type == dnnl_f32 || layout.type == dnnl_f64 ||
                           layout.type == dnnl_bf16 || layout.type == dnnl_f16;
  if (tile <= 0 || tile > kLargestWinogradTile || !is_floating || layout.blocks != 1 ||
      outputs > 1 || spatial_axes < 1 || spatial_axes > 3 || layout.has_runtime_values())
    return false;
  const Layout dense = layout.blocked(layout.order(), outputs, layout.block_sizes[0]);
  return layout == dense.with_winograd(layout.winograd_tile) && layout.elements() > 0;
}

void check_sparsity(const Layout& layout) {
  const auto [encoding, index_types, stored] = layout.sparsity;
  require((encoding == dnnl_csr || encoding == dnnl_coo) && layout.ndims == 2 &&
              layout.blocks == 0 && layout.offset == 0 && !layout.has_runtime_values(),
          "a sparse tensor is a CSR or COO matrix of known sizes");
  require(stored >= 0, "`nnz` must not be negative, and is ", stored);
  for (int index = 0; index < layout.buffers(); ++index) layout.buffer(index);  // throws if unsound
}

}  // namespace

Layout Layout::spelled(std::span<const Dim> dims, dnnl_data_type_t type, std::string_view tag) {
  Layout layout = shaped(dims, type, dnnl_blocked);
  SmallVector<int> order;
  Dim number = 0;
  for (const char symbol : tag) {
    const int axis = symbol >= 'a' ? symbol - 'a' : symbol - 'A';
    if (symbol <= '9')
      number = number * 10 + (symbol - '0');
    else if (number > 0)
      add_block(layout, axis, std::exchange(number, 0));
    else
      order.push_back(axis);
  }
  require(order.size() == layout.ndims, "tag ", tag, " has ", order.size(),
          " axes, and the tensor has ", layout.ndims);
  pack(layout, order);
  return layout;
}

Layout Layout::ordered(std::span<const Dim> dims, dnnl_data_type_t type,
                       std::span<const int> order) {
  Layout layout = shaped(dims, type, dnnl_blocked);
  pack(layout, order);
  return layout;
}

Layout Layout::strided(std::span<const Dim> dims, dnnl_data_type_t type,
                       std::span<const Dim> strides) {
  Layout layout = shaped(dims, type, dnnl_blocked);
  if (strides.empty())
    pack(layout, axes_in_order(layout.ndims));
  else
    std::ranges::copy(strides, layout.strides.begin());
  return layout;
}

Layout Layout::any(std::span<const Dim> dims, dnnl_data_type_t type) {
  Layout layout = shaped(dims, type, dnnl_format_kind_any);
  require(!layout.has_runtime_values(), "a tensor with run-time sizes cannot have the tag `any`");
  to_bytes(layout.elements(), type);  // throws if it overflows
  return layout;
}

Layout Layout::sparse(std::span<const Dim> dims, dnnl_data_type_t type, const Sparsity& sparsity) {
  if (dims.size() != 2) fail(dnnl_unimplemented, "a sparse tensor must be a matrix");
  Layout layout = shaped(dims, type, dnnl_format_kind_sparse);
  layout.sparsity = sparsity;
  layout.check();
  return layout;
}

Layout Layout::host_scalar(dnnl_data_type_t type) {
  return shaped(std::array<Dim, 1>{1}, type, dnnl_format_kind_host_scalar);
}

Layout Layout::buffer(int index) const {
  const Dim size = index == 2 && sparsity.encoding == dnnl_csr ? plus(dims[0], 1) : sparsity.stored;
  return vector(size, index ? sparsity.index_types[index - 1] : type);
}

Layout Layout::channels_last() const {
  SmallVector<int> axes = axes_in_order(ndims);
  if (ndims > 2) std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return ordered(shape(), type, axes);
}

Layout Layout::blocked(std::span<const int> order, int axis, Dim size) const {
  Layout layout = shaped(shape(), type, dnnl_blocked);
  add_block(layout, axis, size);
  pack(layout, order);
  return layout;
}

Layout Layout::with_winograd(int tile) const {
  Layout layout = *this;
  layout.kind = dnnl_format_kind_opaque;
  layout.winograd_tile = tile;
  return layout;
}

Layout Layout::without_winograd() const {
  Layout layout = *this;
  if (std::exchange(layout.winograd_tile, 0)) layout.kind = dnnl_blocked;
  return layout;
}

bool Layout::has_runtime_values() const {
  for (int axis = 0; axis < ndims; ++axis)
    if (dims[axis] == kRuntime || strides[axis] == kRuntime) return true;
  return false;
}

SmallVector<int> Layout::order() const {
  // An axis of size 1 shares its stride with the next one out. Run-time strides are outermost.
  const auto rank = [&](int axis) {
    return std::tuple(static_cast<uint64_t>(strides[axis]), outer_size(*this, axis) != 1, -axis);
  };
  SmallVector<int> axes = axes_in_order(ndims);
  for (int i = 1; i < ndims; ++i)
    for (int j = i; j > 0 && rank(axes[j]) > rank(axes[j - 1]); --j)
      std::swap(axes[j], axes[j - 1]);
  return axes;
}

Dim Layout::block_of(int axis) const {
  Dim size = 1;
  for (int i = 0; i < blocks; ++i)
    if (block_axes[i] == axis) size *= block_sizes[i];
  return size;
}

Dim Layout::elements() const { return product(dims, ndims); }

Dim Layout::padded_elements() const { return product(padded_dims, ndims); }

Dim Layout::appendix_offset() const {
  const Dim alignment = kAppendixAlignment * (bits_of(type) == 16 ? 2 : 1);
  return plus(strided_size(*this), alignment - 1) / alignment * alignment;
}

size_t Layout::bytes() const {
  if (is_sparse()) return to_bytes(sparsity.stored, type);
  if (is_host_scalar()) return to_bytes(1, type);
  if (!has_buffer(*this)) return 0;
  if (has_runtime_values()) return DNNL_RUNTIME_SIZE_VAL;
  if (winograd_tile == 0) return to_bytes(strided_size(*this), type);
  const WinogradCode code = WinogradCode::of(winograd_tile);
  Dim size = times(padded_dims[0], padded_dims[1]), transformed = 0;
  for (int axis = 2; axis < ndims; ++axis) {
    if (axis < block_axes[0] + 2) {
      size = times(size, padded_dims[axis]);
    } else if (dims[axis] > 1 && transformed++ < 2) {
      size = times(size, code.tile + 2);
    }
  }
  const Dim elements_per_value = bits_of(type) == 16 ? 2 : 1;
  return to_bytes(plus(appendix_offset(), times(size, code.pieces * elements_per_value)), type);
}

size_t Layout::reach() const {
  if (!has_buffer(*this) || has_runtime_values() || winograd_tile > 0) return bytes();
  // Offsets rise with every index, so the last index has the largest.
  Dims index = padded_dims;
  for (int axis = 0; axis < ndims; ++axis) --index[axis];
  Dim last = offset, step = 1;
  for (int i = blocks - 1; i >= 0; --i) {
    last = plus(last, index[block_axes[i]] % block_sizes[i] * step);
    index[block_axes[i]] /= block_sizes[i];
    step *= block_sizes[i];
  }
  for (int axis = 0; axis < ndims; ++axis) last = plus(last, times(index[axis], strides[axis]));
  return to_bytes(plus(last, 1), type);
}

void Layout::check() const {
  require(ndims >= 0 && ndims <= kMaxAxes && blocks >= 0 && blocks <= kMaxAxes && offset >= 0 &&
              kind <= dnnl_format_kind_host_scalar &&
              (kind == dnnl_format_kind_undef) == (ndims == 0),
          "the descriptor's fields disagree");
  if (ndims > 0) check_shape(shape(), type);
  for (int i = 0; i < blocks; ++i)
    require(block_sizes[i] > 0 && block_axes[i] >= 0 && block_axes[i] < ndims, "block ", i,
            " has no size or no axis");
  product(block_sizes, blocks);  // throws if it overflows
  for (int axis = 0; axis < ndims; ++axis)
    require(padded_dims[axis] == dims[axis] || (dims[axis] > 0 && padded_dims[axis] > dims[axis] &&
                                                padded_dims[axis] - dims[axis] < block_of(axis)),
            "axis ", axis, " is padded beyond its last block");
  require(kind == dnnl_format_kind_opaque ? takes_appendix(*this) : winograd_tile == 0,
          "the descriptor's appendix is not one that the library makes");
  require(!is_host_scalar() || *this == host_scalar(type), "a host scalar has one element");
  require(is_sparse() || sparsity == Sparsity{}, "only a sparse matrix has indices");
  if (is_sparse()) check_sparsity(*this);
  if (!has_buffer(*this) || has_runtime_values()) return;
  check_strides(*this);
  // Each throws if it overflows. With strides of 0, the first is not implied by the others.
  to_bytes(padded_elements(), type);
  bytes();
  reach();
}

bool Layout::operator==(const Layout& other) const {
  if (ndims != other.ndims || type != other.type || kind != other.kind || offset != other.offset ||
      blocks != other.blocks || winograd_tile != other.winograd_tile || sparsity != other.sparsity)
    return false;
  for (int axis = 0; axis < ndims; ++axis)
    if (dims[axis] != other.dims[axis] || padded_dims[axis] != other.padded_dims[axis] ||
        (padded_dims[axis] != 1 && strides[axis] != other.strides[axis]))
      return false;
  for (int i = 0; i < blocks; ++i)
    if (block_sizes[i] != other.block_sizes[i] || block_axes[i] != other.block_axes[i])
      return false;
  return true;
}

}  // namespace tilednn
