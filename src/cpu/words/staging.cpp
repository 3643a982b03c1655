#include "cpu/words/staging.hpp"

#include <ranges>

#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Groups of whole words need not be told apart.
Dim row_depth(Dim depth, Dim groups, dnnl_data_type_t type) {
  return depth / groups % elements_per_word(type) == 0 ? depth : depth / groups;
}

}  // namespace

Staging::Staging(const Layout& source, int depth_axis, Dim groups, dnnl_data_type_t type,
                 Recoding recoding)
    : stager_(source.type, type, row_depth(source.dims[depth_axis], groups, type),
              source.strides[depth_axis], recoding) {
  SmallVector<int> order;
  for (const int axis : source.order()) {
    if (axis == depth_axis) continue;
    order.push_back(axis);
    add_axis({source.dims[axis], source.strides[axis]});
  }
  order.push_back(depth_axis);
  const Dim rows_in_depth = source.dims[depth_axis] / stager_.depth();
  add_axis({rows_in_depth, stager_.depth() * source.strides[depth_axis]});
  if (axes_.empty()) axes_.push_back({1, 1});

  Dims dims = source.dims;
  dims[depth_axis] = rows_in_depth * stager_.row_words();
  words_ = Layout::ordered(std::span(dims).first(source.ndims), kRealType, order);
  name = "words";
}

void Staging::add_axis(Axis inner) {
  if (inner.size == 1) return;
  if (!axes_.empty() && axes_.back().stride == inner.size * inner.stride) {
    axes_.back() = {axes_.back().size * inner.size, inner.stride};
  } else {
    axes_.push_back(inner);
  }
}

void Staging::run(const Buffers& buffers) const {
  const Dim row_words = stager_.row_words(), length = axes_.back().size;
  const Dim most = round_up(ceil_div(kPiece, row_words), 4 * kLineValues);
  parallel_ranges(words_.elements() / row_words, words_.elements() / 2., [&](Range mine) {
    for (Dim row = mine.begin, count = 0; row < mine.end; row += count) {
      Dim line = 0, index = row / length;
      for (const Axis& axis : axes_ | std::views::reverse | std::views::drop(1)) {
        line += index % axis.size * axis.stride;
        index /= axis.size;
      }
      count = std::min({most, mine.end - row, length - row % length});
      const Dim stride = axes_.back().stride;
      stager_.convert(buffers.arguments[0], line + row % length * stride, stride, count,
                      {0, row_words}, buffers.at<Real>(1) + row * row_words, plane());
    }
  });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
