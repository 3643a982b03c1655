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

Operation convolution(dnnl_primitive_kind_t kind, dnnl_prop_kind_t propagation,
                      dnnl_alg_kind_t algorithm, Weighted given, Sliding sliding,
                      const Attributes& attributes) {
  Operation op = start_forward(kind, propagation, attributes);
  op.algorithm = checked_algorithm(kind, algorithm);
  Layout& src = add(op, DNNL_ARG_SRC, given.src);
  const Layout& weights = add(op, DNNL_ARG_WEIGHTS, given.weights);
  Layout& dst = add(op, DNNL_ARG_DST, given.dst);

  const int grouped = weights.ndims - src.ndims;
  require(src.ndims >= 3 && src.ndims <= 5, "DNNL_ARG_SRC must have 3 to 5 axes, and is ",
          Sizes{src.shape()});
  require(dst.ndims == src.ndims && dst.dims[0] == src.dims[0], "DNNL_ARG_DST is ",
          Sizes{dst.shape()}, ", so its axes or batch differ from the source's ",
          Sizes{src.shape()});
  const Dim groups = grouped ? weights.dims[0] : 1;
  const auto holds = [&](int axis, Dim channels) {
    return channels % groups == 0 && channels / groups == weights.dims[grouped + axis];
  };
  require((grouped == 0 || grouped == 1) && groups > 0 && holds(0, dst.dims[1]) &&
              holds(1, src.dims[1]),
          "DNNL_ARG_WEIGHTS is ", Sizes{weights.shape()},
          ", which does not lead from DNNL_ARG_SRC (", Sizes{src.shape()}, ") to DNNL_ARG_DST (",
          Sizes{dst.shape()}, ")");
  set_window(op, &weights.dims[grouped + 2], sliding);

  resolve_any(src, {&dst});
  resolve_any(dst, {&src});
  add_channel_bias(op, given.bias);
  add_attribute_tensors(op, channel_scales_axes);
  return op;
}

}  // namespace tilednn::ops
