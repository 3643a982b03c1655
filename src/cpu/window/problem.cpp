#include "cpu/window/problem.hpp"

#include "cpu/device.hpp"
#include "cpu/kernels/table.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

Problem::Problem(const Operation& op, Reduction reduction, Dim group_count)
    : reduction(reduction),
      transposed(op.kind == dnnl_deconvolution),
      has_bias_gradient(op.has(DNNL_ARG_DIFF_BIAS)),
      groups(group_count),
      axes(sliding_axes(op)),
      given_axes_(op.window.axes) {
  for (int i : {kHeight, kWidth, kHeight}) {
    const SlidingAxis& axis = axes[i];
    if (axis.sources != 1 || axis.outputs != 1 || axis.kernel != 1) continue;
    std::swap(axes[i], axes[i - 1]);
    std::swap(order_[i], order_[i - 1]);
  }
  const Layout &source = op.layout(DNNL_ARG_SRC), &destination = op.layout(DNNL_ARG_DST);
  images = destination.dims[0];
  inputs = source.dims[1] / groups;
  outputs = destination.dims[1] / groups;
  src = strides(source);
  dst = strides(destination);
}

Spatial Problem::spatial(const Layout& layout) const {
  const Spatial given = spatial_strides(layout, given_axes_);
  return {given[order_[0]], given[order_[1]], given[order_[2]]};
}

Strides Problem::strides(const Layout& layout) const {
  return {layout.dims[0] == 1 ? 0 : layout.strides[0], layout.dims[1] == 1 ? 1 : layout.strides[1],
          spatial(layout)};
}

Dim narrow_groups(const Operation& op, const Layout& weights) {
  const int input = weights.ndims - op.window.axes - 1;
  const Dim groups = input == 2 ? weights.dims[0] : 1, lanes = kernels().lanes;
  const Dim inputs = weights.dims[input], outputs = weights.dims[input - 1];
  // With eight lanes, a group of eight is one vector, which is too narrow for the tile family.
  const bool fits_vector = outputs <= lanes / 2 || (outputs == lanes && lanes == 8);
  const bool narrow =
      groups == 1 ? std::max(inputs, outputs) <= lanes / 4 : fits_vector && inputs <= lanes;
  // A vector for each of a group's weights must fit in a thread's working memory.
  constexpr Dim kMaxWeights = 1 << 14;
  return narrow && weights.elements() <= kMaxWeights * groups ? groups : 0;
}

bool has_plain_data(const Operation& op) {
  return std::ranges::all_of(op.arguments, [](const Argument& argument) {
    return argument.id == DNNL_ARG_WEIGHTS || argument.id == DNNL_ARG_DIFF_WEIGHTS ||
           argument.layout.is_plain();
  });
}

std::unique_ptr<Plan> adapt_to_row_major(Operation& op, int id) {
  return adapt(device(), op, [id](const Argument& argument) {
    return argument.id == id ? argument.layout.row_major() : argument.layout;
  });
}

SmallVector<int> pixel_axes(const Operation& op) {
  SmallVector<int> axes{0};
  for (int i = 0; i < op.window.axes; ++i) axes.push_back(2 + i);
  return axes;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
