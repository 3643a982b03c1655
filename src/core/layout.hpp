// A layout is a function from a tensor's index to an offset in its buffer.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "core/base.hpp"
#include "core/types.hpp"

namespace tilednn {

using Dims = std::array<Dim, kMaxAxes>;

/// A size or stride that is known only at execution.
constexpr Dim kRuntime = DNNL_RUNTIME_DIM_VAL;

/// What a memory descriptor holds. Strides and offsets count elements.
struct Layout {
  int ndims = 0;
  dnnl_data_type_t type = dnnl_data_type_undef;
  dnnl_format_kind_t kind = dnnl_format_kind_undef;
  Dims dims{};
  Dims padded_dims{};
  Dims strides{};  ///< of each axis's outer part, if it is blocked
  Dim offset = 0;  ///< of the first element, in a view

  /// Inner blocks, outermost first.
  int blocks = 0;
  Dims block_sizes{};
  Dims block_axes{};

  /// Opaque weights are a blocked tensor that any kernel can read, followed by an appendix that a
  /// reorder derives from it: the Winograd transform that this `WinogradCode` names, or 0 for none.
  int winograd_tile = 0;

  /// A sparse matrix has three buffers: `stored` values, and two lists of indices. For CSR those
  /// are each value's column and each row's first value; for COO, each value's row and column.
  struct Sparsity {
    dnnl_sparse_encoding_t encoding = dnnl_sparse_encoding_undef;
    std::array<dnnl_data_type_t, 2> index_types{};
    Dim stored = 0;

    bool operator==(const Sparsity&) const = default;
  } sparsity;

  /// Dense, in the order that a tag such as "acdb" or "Acdb48a" spells.
  static Layout spelled(std::span<const Dim> dims, dnnl_data_type_t type, std::string_view tag);
  /// Dense and plain, with axes from outermost to innermost as in `order`.
  static Layout ordered(std::span<const Dim> dims, dnnl_data_type_t type,
                        std::span<const int> order);
  /// Plain; no `strides` means row-major.
  static Layout strided(std::span<const Dim> dims, dnnl_data_type_t type,
                        std::span<const Dim> strides = {});
  static Layout vector(Dim size, dnnl_data_type_t type) { return strided({&size, 1}, type); }

  /// Left for a planner to lay out.
  static Layout any(std::span<const Dim> dims, dnnl_data_type_t type);

  static Layout sparse(std::span<const Dim> dims, dnnl_data_type_t type, const Sparsity&);
  static Layout host_scalar(dnnl_data_type_t type);

  /// The same tensor, dense with axis 1 innermost.
  Layout channels_last() const;
  Layout row_major() const { return strided(shape(), type); }
  /// The same tensor, dense, with its innermost block being `size` indices of `axis`, and its
  /// outer axes in `order`.
  Layout blocked(std::span<const int> order, int axis, Dim size) const;
  /// The same tensor, with a Winograd appendix. Only for weights that are dense and blocked.
  Layout with_winograd(int tile) const;
  Layout without_winograd() const;
  /// For an axis that has no padding. The strides stay.
  void resize(int axis, Dim size) { dims[axis] = padded_dims[axis] = size; }

  /// The part of this tensor that has `sizes` and starts at `origin`.
  Layout view(std::span<const Dim> sizes, std::span<const Dim> origin) const;
  /// The same bytes under other sizes; nothing if no layout describes that.
  std::optional<Layout> reshaped(std::span<const Dim> sizes) const;
  /// The same bytes, with axis `i` renamed `to[i]`.
  Layout permuted(std::span<const int> to) const;

  std::span<const Dim> shape() const { return {dims.data(), static_cast<size_t>(ndims)}; }
  bool is_any() const { return kind == dnnl_format_kind_any; }
  bool is_plain() const { return kind == dnnl_blocked && blocks == 0; }
  bool is_sparse() const { return kind == dnnl_format_kind_sparse; }
  bool is_host_scalar() const { return kind == dnnl_format_kind_host_scalar; }
  bool has_runtime_values() const;
  int buffers() const { return is_sparse() ? 3 : 1; }
  /// One of a sparse matrix's buffers, as a vector.
  Layout buffer(int index) const;
  /// Axes from the largest stride to the smallest.
  SmallVector<int> order() const;

  /// How many indices of `axis` its inner blocks hold together.
  Dim block_of(int axis) const;

  Dim elements() const;
  Dim padded_elements() const;
  /// Elements from the start of the buffer to where the appendix starts.
  Dim appendix_offset() const;
  /// What `dnnl_memory_desc_get_size` reports.
  size_t bytes() const;
  /// One past the last byte that an operation touches, counted from the start of the buffer.
  size_t reach() const;

  /// Throws unless the fields agree, no two elements overlap (except along a stride of 0), and
  /// every byte offset fits in a `Dim`.
  void check() const;

  /// Ignores the stride of an axis of size 1.
  bool operator==(const Layout&) const;
};

}  // namespace tilednn
