#include "cpu/window/problem.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

Problem::Problem(const Operation& op, Reduction reduction, Dim group_count)
    : reduction(reduction),
      transposed(op.kind == dnnl_deconvolution),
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
  return {layout.strides[0], layout.dims[1] == 1 ? 1 : layout.strides[1], spatial(layout)};
}

bool has_plain_data(const Operation& op) {
  return std::ranges::all_of(op.arguments, [](const Argument& argument) {
    return argument.id == DNNL_ARG_WEIGHTS || argument.layout.is_plain();
  });
}

SmallVector<int> pixel_axes(const Operation& op) {
  SmallVector<int> axes{0};
  for (int i = 0; i < op.window.axes; ++i) axes.push_back(2 + i);
  return axes;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
