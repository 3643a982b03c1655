// Reorder: dst = src, in another layout.
#include "ops/table.hpp"

namespace tilednn::ops {

Operation reorder(const Layout& src, const Layout& dst, const Attributes& attributes) {
  Operation op = start(dnnl_reorder, attributes);
  add(op, DNNL_ARG_SRC, src);
  add(op, DNNL_ARG_DST, dst);
  require_same_shape(op, DNNL_ARG_SRC, DNNL_ARG_DST);
  require(!src.is_any() && !dst.is_any(), ArgumentName{src.is_any() ? DNNL_ARG_SRC : DNNL_ARG_DST},
          " of a reorder cannot have the tag `any`");
  add_attribute_tensors(
      op, [](const Operation&, const Quantization& scales) { return std::optional(scales.mask); });
  return op;
}

}  // namespace tilednn::ops
