// Shuffle: along one axis of C indices, dst[v C / size + u] = src[u size + v].
#include "ops/rewrites.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Sees `axis` as a matrix, whose indices move along it by `steps`. Axes of size 1 are dropped.
View split(View view, int axis, std::array<Dim, 2> sizes, std::array<Dim, 2> steps) {
  const Layout& layout = view.layout;
  SmallVector<Dim> dims{sizes[0], sizes[1]};
  SmallVector<Dim> strides{steps[0] * layout.strides[axis], steps[1] * layout.strides[axis]};
  for (int other = 0; other < layout.ndims; ++other) {
    if (other == axis || layout.dims[other] == 1) continue;
    if (dims.size() == kMaxAxes)
      fail(dnnl_unimplemented, "a shuffle takes ", kMaxAxes - 1, " axes that are longer than 1");
    dims.push_back(layout.dims[other]);
    strides.push_back(layout.strides[other]);
  }
  view.layout = Layout::strided(dims, layout.type, strides);
  return view;
}

}  // namespace

Operation shuffle(Pass pass, Data given, int axis, Dim group_size, const Attributes& attributes) {
  Operation op = start(dnnl_shuffle, pass, attributes);
  add_same_shape(op, given);
  set_axis(op, in_pass(op, DNNL_ARG_SRC), axis);
  const Dim size = given.src.dims[axis];
  require(group_size > 0 && size % group_size == 0, "`group_size` is ", group_size,
          ", which does not divide the axis's ", size);
  op.size = group_size;
  resolve_data(op, pass.hint);
  refuse_attribute_tensors(op);
  return op;
}

void rewrite_shuffle(Program& program, const Operation& op) {
  const View src = View::of(op, op.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC);
  const View dst = View::of(op, op.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
  const Dim size = src.layout.dims[op.axis];
  const Dim cols = op.is_backward() ? size / op.size : op.size, rows = size / cols;
  if (rows == 1 || cols == 1) return program.add_reorder(src, dst);

  const auto plain = [&](const View& view) {
    return view.layout.is_plain() ? view : program.temporary(view.layout.channels_last());
  };
  const View from = plain(src), to = plain(dst);
  if (!src.layout.is_plain()) program.add_reorder(src, from);
  program.add_reorder(split(from, op.axis, {rows, cols}, {cols, 1}),
                      split(to, op.axis, {rows, cols}, {1, rows}));
  if (!dst.layout.is_plain()) program.add_reorder(to, dst);
}

}  // namespace tilednn::ops
