// Concat: dst holds the sources one after another along one axis.
#include "ops/table.hpp"

namespace tilednn::ops {

Operation concat(Sources sources, const Layout& given_dst, int axis, const Attributes& attributes) {
  Operation op = start(dnnl_concat, attributes);
  const Layout &largest = add_sources(op, sources), &first = *sources[0];
  set_axis(op, DNNL_ARG_MULTIPLE_SRC, axis);
  Dims joined = first.dims;
  joined[axis] = 0;
  for (const auto& [id, written, source, was_any] : op.arguments) {
    bool fits = source.ndims == first.ndims;
    for (int i = 0; i < first.ndims; ++i) fits &= i == axis || source.dims[i] == first.dims[i];
    require(fits, ArgumentName{id}, " is ", Sizes{source.shape()},
            ", which cannot join the first source's ", Sizes{first.shape()}, " along axis ", axis);
    require(!__builtin_add_overflow(joined[axis], source.dims[axis], &joined[axis]),
            "the sources' sizes overflow 64 bits");
  }
  const Sizes shape{std::span(joined).first(first.ndims)};
  Layout& dst =
      add(op, DNNL_ARG_DST, given_dst.ndims ? given_dst : Layout::any(shape.values, first.type));
  require(std::ranges::equal(dst.shape(), shape.values), "DNNL_ARG_DST is ", Sizes{dst.shape()},
          ", and the sources make ", shape);
  resolve_any(dst, {&largest});
  if (!attributes.post_ops.empty()) fail(dnnl_unimplemented, "concat takes no post-ops");
  add_attribute_tensors(op, [](const Operation&, const Quantization& scales) {
    return scales.mask == 0 && scales.id != DNNL_ARG_DST ? std::optional(0) : std::nullopt;
  });
  return op;
}

}  // namespace tilednn::ops
