// Binary: dst = f(src0, src1), or `condition ? src0 : src1`. Each source may broadcast.
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

std::optional<int> scales_axes(const Operation&, const Quantization& scales) {
  const bool of_operand = scales.id == DNNL_ARG_SRC_0 || scales.id == DNNL_ARG_SRC_1;
  return of_operand && scales.mask == 0 ? std::optional(0) : std::nullopt;
}

}  // namespace

void check_binary(dnnl_alg_kind_t algorithm, const Layout& condition) {
  require(algorithm >= dnnl_binary_add && algorithm <= dnnl_binary_select, name_of(algorithm),
          " is not an algorithm of binary");
  require(algorithm != dnnl_binary_select || condition.ndims > 0,
          "binary_select needs a condition, DNNL_ARG_SRC_2");
}

Operation binary(dnnl_alg_kind_t algorithm, const Layout& given_src0, const Layout& given_src1,
                 const Layout& condition, const Layout& given_dst, const Attributes& attributes) {
  Operation op = start(dnnl_binary, attributes);
  check_binary(algorithm, condition);
  op.algorithm = algorithm;
  Layout& dst = add(op, DNNL_ARG_DST, given_dst);
  Layout& src0 = add_broadcast(op, DNNL_ARG_SRC_0, given_src0);
  Layout& src1 = add_broadcast(op, DNNL_ARG_SRC_1, given_src1);
  for (int axis = 0; axis < dst.ndims; ++axis)
    require(dst.dims[axis] == src0.dims[axis] || dst.dims[axis] == src1.dims[axis],
            "DNNL_ARG_DST is ", Sizes{dst.shape()}, ", which neither source is along axis ", axis);

  // The larger source says more about the order of the axes.
  const bool src0_leads = src0.elements() >= src1.elements();
  resolve_any(dst, {src0_leads ? &src0 : &src1});
  resolve_any(src0, {&dst});
  resolve_any(src1, {&dst});
  if (algorithm == dnnl_binary_select)
    resolve_any(add_broadcast(op, DNNL_ARG_SRC_2, condition), {&dst});
  add_attribute_tensors(op, scales_axes);
  return op;
}

}  // namespace tilednn::ops
