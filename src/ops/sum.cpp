// Sum: dst = the sum of scales[i] src[i].
#include "ops/table.hpp"

namespace tilednn::ops {

Operation sum(Sources sources, const float* scales, const Layout& given_dst,
              const Attributes& attributes) {
  Operation op = start(dnnl_sum, attributes);
  const Layout& first = add_sources(op, sources);
  for (const auto& [id, written, source, was_any] : op.arguments)
    if (!std::ranges::equal(source.shape(), sources[0]->shape()))
      require_same_shape(op, DNNL_ARG_MULTIPLE_SRC, id);
  op.factors.assign(scales, scales + sources.size());
  Layout& dst =
      add(op, DNNL_ARG_DST, given_dst.ndims ? given_dst : Layout::any(first.shape(), first.type));
  require_same_shape(op, DNNL_ARG_MULTIPLE_SRC, DNNL_ARG_DST);
  resolve_any(dst, {&first});
  refuse_attribute_tensors(op);
  return op;
}

}  // namespace tilednn::ops
