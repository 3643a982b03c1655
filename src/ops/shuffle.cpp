// Shuffle: along one axis of C indices, dst[v C / size + u] = src[u size + v].
#include "ops/table.hpp"

namespace tilednn::ops {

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

}  // namespace tilednn::ops
