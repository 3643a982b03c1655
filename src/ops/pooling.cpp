// Pooling: the maximum or the mean of a window that slides over each channel.
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Where each maximum was: the index of its tap, for the backward pass.
Layout workspace(const Window& window, const Layout& dst) {
  double taps = 1;
  for (int i = 0; i < window.axes; ++i) taps *= window.kernel[i];
  Layout layout = Layout::any(dst.shape(), taps < 256 ? dnnl_u8 : dnnl_s32);
  if (dst.blocks == 1 && dst.block_axes[0] == 1)
    return layout.blocked(dst.row_major().order(), 1, dst.block_sizes[0]);
  resolve_any(layout, {&dst});
  return layout;
}

/// A mean that leaves out the padding needs something else in every window.
void require_no_empty_window(const Window& window, const Layout& src) {
  for (int i = 0; i < window.axes; ++i) {
    const Dim span = (window.kernel[i] - 1) * (window.dilations[i] + 1) + 1;
    require(std::max(window.padding_l[i], window.padding_r[i]) < span &&
                (span == 1 || window.dilations[i] < src.dims[2 + i]),
            "along axis ", 2 + i, " a window may hold nothing but padding, and so have no mean");
  }
}

}  // namespace

Operation pooling(Pass pass, dnnl_alg_kind_t algorithm, Data given, const Dim* kernel,
                  Sliding sliding, const Attributes& attributes) {
  Operation op = start(dnnl_pooling, pass, attributes);
  require(algorithm == dnnl_pooling_max || algorithm == dnnl_pooling_avg_include_padding ||
              algorithm == dnnl_pooling_avg_exclude_padding,
          name_of(algorithm), " is not an algorithm of pooling");
  op.algorithm = algorithm;
  const Layout& src = add(op, in_pass(op, DNNL_ARG_SRC), given.src);
  const Layout& dst = add(op, in_pass(op, DNNL_ARG_DST), given.dst);
  require_same_images(op);
  set_window(op, kernel, sliding);
  if (algorithm == dnnl_pooling_avg_exclude_padding) require_no_empty_window(op.window, src);

  resolve_data(op, pass.hint);
  if (algorithm == dnnl_pooling_max && op.propagation != dnnl_forward_inference)
    add_workspace(op, pass.hint, workspace(op.window, dst));
  add_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
