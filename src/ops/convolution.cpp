// Convolution: dst[n, o, x] = bias[o] + sum over i, k of weights[o, i, k] src[n, i, at(x, k)], in
// each group, where at(x, k) = x stride + k (dilation + 1) - padding. Deconvolution is its
// transpose: src[n, i, x] adds to dst[n, o, at(x, k)].
#include <cstdlib>

#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Frameworks ask for `direct` whatever the layer, so their users may overrule them.
dnnl_alg_kind_t instead_of_direct() {
  const char* value = std::getenv("TILEDNN_CONV_ALGORITHM");
  const std::string_view choice = value ? value : "";
  require(choice.empty() || choice == "direct" || choice == "auto",
          "TILEDNN_CONV_ALGORITHM must be `direct` or `auto`, not `", choice, "`");
  return choice == "auto" ? dnnl_convolution_auto : dnnl_convolution_direct;
}

dnnl_alg_kind_t checked_algorithm(dnnl_primitive_kind_t kind, dnnl_alg_kind_t algorithm) {
  const bool known =
      kind == dnnl_convolution
          ? algorithm >= dnnl_convolution_direct && algorithm <= dnnl_convolution_auto
          : algorithm == dnnl_deconvolution_direct || algorithm == dnnl_deconvolution_winograd;
  require(known, name_of(algorithm), " is not an algorithm of ", name_of(kind));
  return algorithm == dnnl_convolution_direct ? instead_of_direct() : algorithm;
}

}  // namespace

Operation convolution(dnnl_primitive_kind_t kind, Pass pass, dnnl_alg_kind_t algorithm,
                      Weighted given, Sliding sliding, const Attributes& attributes) {
  if (kind == dnnl_convolution && !pass.is_backward && depthwise_position(attributes) >= 0)
    return fused_depthwise(pass, algorithm, given, sliding, attributes);
  Operation op = start(kind, pass, attributes);
  op.algorithm = checked_algorithm(kind, algorithm);
  const ArgumentName src_name{in_pass(op, DNNL_ARG_SRC)}, dst_name{in_pass(op, DNNL_ARG_DST)},
      weights_name{in_pass(op, DNNL_ARG_WEIGHTS)};
  const Layout& src = add(op, src_name.id, given.src);
  const Layout& weights = add(op, weights_name.id, given.weights);
  const Layout& dst = add(op, dst_name.id, given.dst);

  const int grouped = weights.ndims - src.ndims;
  require_axes(op, src_name.id, 3, 5);
  require(dst.ndims == src.ndims && dst.dims[0] == src.dims[0], dst_name, " is ",
          Sizes{dst.shape()}, ", so its axes or batch differ from the source's ",
          Sizes{src.shape()});
  const Dim groups = grouped ? weights.dims[0] : 1;
  const auto holds = [&](int axis, Dim channels) {
    return channels % groups == 0 && channels / groups == weights.dims[grouped + axis];
  };
  require((grouped == 0 || grouped == 1) && groups > 0 && holds(0, dst.dims[1]) &&
              holds(1, src.dims[1]),
          weights_name, " is ", Sizes{weights.shape()}, ", which does not lead from ", src_name,
          " (", Sizes{src.shape()}, ") to ", dst_name, " (", Sizes{dst.shape()}, ")");
  set_window(op, &weights.dims[grouped + 2], sliding);

  resolve_data(op, pass.hint);
  add_channel_bias(op, given.bias);
  add_attribute_tensors(op, channel_scales_axes);
  return op;
}

}  // namespace tilednn::ops
