// Other layouts over the same bytes: parts, reshapes and permutations.
#include "core/error.hpp"
#include "core/layout.hpp"
#include "core/names.hpp"

namespace tilednn {
namespace {

void require_transparent(const Layout& layout) {
  require(layout.kind == dnnl_blocked || layout.is_any(),
          "an opaque, sparse, scalar or empty descriptor has no views, reshapes or permutations");
}

/// Walks the axes of two shapes from the innermost, in groups that hold as many elements.
class Reshaper {
 public:
  Reshaper(const Layout& from, Layout& to) : from_(from), to_(to) {}

  bool run() {
    while (in_ >= 0 || out_ >= 0) {
      const bool in_is_unit = in_ >= 0 && from_.dims[in_] == 1;
      const bool out_is_unit = out_ >= 0 && to_.dims[out_] == 1;
      if (in_is_unit && from_.padded_dims[in_] == 1 && from_.block_of(in_) == 1)
        --in_;
      else if (out_is_unit && !in_is_unit)
        to_.strides[out_--] = extent_;
      else if (out_ >= 0 && from_.dims[in_] == to_.dims[out_])
        carry_axis();
      else if (out_ < 0 || !regroup())
        return false;
    }
    return true;
  }

 private:
  void carry_axis() {
    to_.padded_dims[out_] = from_.padded_dims[in_];
    to_.strides[out_] = from_.strides[in_];
    for (int i = 0; i < from_.blocks; ++i)
      if (from_.block_axes[i] == in_) to_.block_axes[i] = out_;
    extent_ = from_.strides[in_] * ((from_.padded_dims[in_] - 1) / from_.block_of(in_) + 1);
    --in_, --out_;
  }

  /// Joins and splits axes, which must have no blocks and no gaps between them.
  bool regroup() {
    const Dim step = from_.strides[in_];
    Dim taken = 1, given = 1;
    do {
      if (taken <= given) {
        const bool follows = from_.dims[in_] == 1 || from_.strides[in_] == step * taken;
        if (from_.block_of(in_) > 1 || !follows) return false;
        taken *= from_.dims[in_--];
      } else {
        to_.strides[out_] = step * given;
        given *= to_.dims[out_--];
      }
    } while (taken != given);
    extent_ = step * taken;
    return true;
  }

  const Layout& from_;
  Layout& to_;
  int in_ = from_.ndims - 1, out_ = to_.ndims - 1;
  Dim extent_ = 1;  ///< of the axes passed so far: the stride for a new axis of size 1
};

}  // namespace

Layout Layout::view(std::span<const Dim> sizes, std::span<const Dim> origin) const {
  require_transparent(*this);
  if (is_any() || has_runtime_values() || std::ranges::count(sizes, kRuntime) ||
      std::ranges::count(origin, kRuntime))
    fail(dnnl_unimplemented, "a view needs a parent, sizes and offsets that are all known");
  for (int axis = 0; axis < ndims; ++axis)
    require(sizes[axis] >= 0 && origin[axis] >= 0 && sizes[axis] <= dims[axis] - origin[axis],
            "a view of ", Sizes{sizes}, " at ", Sizes{origin}, " leaves its ", Sizes{shape()},
            " parent");
  Layout part = *this;
  for (int axis = 0; axis < ndims; ++axis) {
    const Dim block = block_of(axis), size = sizes[axis];
    const bool ends_with_parent = origin[axis] + size == dims[axis];
    if (origin[axis] % block || !(ends_with_parent || size % block == 0 || size < block))
      fail(dnnl_unimplemented, "the view cuts through the blocks of axis ", axis);
    part.dims[axis] = size;
    part.padded_dims[axis] = ends_with_parent ? padded_dims[axis] - origin[axis] : size;
    // An empty view may start past its parent's end, along any stride.
    Dim skipped;
    require(!__builtin_mul_overflow(origin[axis] / block, strides[axis], &skipped) &&
                !__builtin_add_overflow(part.offset, skipped, &part.offset),
            "the view's offset overflows 64 bits");
  }
  return part;
}

std::optional<Layout> Layout::reshaped(std::span<const Dim> sizes) const {
  require_transparent(*this);
  require(!has_runtime_values(), "a tensor with run-time sizes or strides cannot be reshaped");
  std::optional<Layout> result = any(sizes, type);
  require(result->elements() == elements(), "a ", Sizes{shape()}, " tensor cannot be reshaped to ",
          Sizes{sizes}, ", which has another number of elements");
  if (is_any()) return result;
  if (elements() == 0) return result->row_major();
  result->kind = kind;
  result->offset = offset;
  result->blocks = blocks;
  result->block_sizes = block_sizes;
  if (!Reshaper(*this, *result).run()) result.reset();
  return result;
}

Layout Layout::permuted(std::span<const int> to) const {
  require_transparent(*this);
  require(!has_runtime_values(), "a tensor with run-time sizes or strides cannot be permuted");
  Layout result = *this;
  for (int axis = 0; axis < ndims; ++axis) {
    require(to[axis] >= 0 && to[axis] < ndims && std::ranges::count(to, to[axis]) == 1,
            "the permutation must name each axis once");
    result.dims[to[axis]] = dims[axis];
    result.padded_dims[to[axis]] = padded_dims[axis];
    result.strides[to[axis]] = strides[axis];
  }
  for (int i = 0; i < blocks; ++i) result.block_axes[i] = to[block_axes[i]];
  return result;
}

}  // namespace tilednn
