// A matmul or a reorder with run-time sizes or strides is planned at each execution.
#include "ops/table.hpp"

namespace tilednn::ops {

void settle_matmul_weights(const Device& device, Layout& weights) {
  if (!weights.is_any()) return;
  constexpr Dim kTypicalRows = 64;
  const auto rows_of = [&](Dim cols) {
    Dims dims = weights.dims;
    dims[weights.ndims - 2] = kTypicalRows;
    dims[weights.ndims - 1] = cols;
    return Layout::any(std::span(dims).first(weights.ndims),
                       bits_of(weights.type) < 8 ? dnnl_f32 : weights.type);
  };
  const Dim depth = weights.dims[weights.ndims - 2], cols = weights.dims[weights.ndims - 1];
  Operation typical = matmul({rows_of(depth), weights, {}, rows_of(cols)}, {});
  plan(device, typical);
  weights = typical.layout(DNNL_ARG_WEIGHTS);
}

Operation bound(const Operation& op, const std::function<const Layout&(int)>& given) {
  static const Layout absent;
  const auto actual = [&](int id) -> const Layout& {
    if (!op.has(id)) return absent;
    const Layout& declared = op.layout(id);
    if (!declared.has_runtime_values()) return declared;
    const Layout& layout = given(id);
    require(
        layout.type == declared.type && std::ranges::equal(layout.shape(), declared.shape(), agree),
        ArgumentName{id}, " is ", name_of(layout.type), " ", Sizes{layout.shape()},
        ", and the primitive was made for ", name_of(declared.type), " ", Sizes{declared.shape()});
    return layout;
  };
  Attributes attributes = op.attributes;
  // How much is needed is known only now, too late for the user to provide it.
  attributes.scratchpad_mode = dnnl_scratchpad_mode_library;
  for (int i = 0; i < std::ssize(attributes.post_ops); ++i) {
    int id = DNNL_ARG_SRC_1;
    for (Layout& source : attributes.post_ops[i].sources) source = actual(post_op_id(i, id++));
  }
  if (op.has(DNNL_ARG_ATTR_DROPOUT_MASK)) {
    auto dropout = std::make_shared<Dropout>(*attributes.dropout);
    dropout->mask = actual(DNNL_ARG_ATTR_DROPOUT_MASK);
    attributes.dropout = dropout;
  }
  if (op.kind == dnnl_reorder)
    return reorder(actual(DNNL_ARG_SRC), actual(DNNL_ARG_DST), attributes);
  return matmul(
      {actual(DNNL_ARG_SRC), actual(DNNL_ARG_WEIGHTS), actual(DNNL_ARG_BIAS), actual(DNNL_ARG_DST)},
      attributes);
}

}  // namespace tilednn::ops
