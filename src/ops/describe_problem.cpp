// The fields of a log line that give an operation's parameters and sizes.
#include <ostream>

#include "ops/attention.hpp"
#include "ops/describe.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

int runtime_axes(const Layout& layout) {
  int mask = 0;
  for (int axis = 0; axis < layout.ndims; ++axis) mask |= (layout.dims[axis] == kRuntime) << axis;
  return mask;
}

/// `letters` name the bits, from the lowest.
void put_flags(std::ostream& out, unsigned flags, std::string_view letters) {
  out << "flags:";
  for (size_t bit = 0; bit < letters.size(); ++bit)
    if (flags >> bit & 1) out << letters[bit];
}

/// The letter of an axis that is depth, height or width.
char spatial_letter(const Layout& layout, int axis) { return "whd"[layout.ndims - 1 - axis]; }

void put_image(std::ostream& out, const Layout& src) {
  out << "mb" << src.dims[0] << "ic" << src.dims[1];
  for (int axis = 2; axis < src.ndims; ++axis)
    out << 'i' << spatial_letter(src, axis) << src.dims[axis];
}

/// The spatial sizes, and the window if there is one.
void put_space(std::ostream& out, const Layout& src, const Layout& dst, const Window& window) {
  for (int i = 0; i < src.ndims - 2; ++i) {
    const char x = spatial_letter(src, 2 + i);
    out << "_i" << x << src.dims[2 + i] << 'o' << x << dst.dims[2 + i];
    if (window.axes == 0) continue;
    out << 'k' << x << window.kernel[i] << 's' << x << window.strides[i] << 'd' << x
        << window.dilations[i] << 'p' << x << window.padding_l[i];
  }
}

void put_network(std::ostream& out, const Operation& op) {
  const Dims &sequence = op.layout(DNNL_ARG_SRC_LAYER).dims,
             &weights = op.layout(DNNL_ARG_WEIGHTS_LAYER).dims;
  const Dim outputs = op.has(DNNL_ARG_WEIGHTS_PROJECTION)
                          ? op.layout(DNNL_ARG_WEIGHTS_PROJECTION).dims[3]
                          : weights[4];
  out << 'l' << weights[0] << 't' << sequence[0] << "mb" << sequence[1] << "sic"
      << op.layout(DNNL_ARG_WEIGHTS_ITER).dims[2] << "slc" << weights[2] << "dhc" << weights[4]
      << "dic" << outputs;
}

}  // namespace

void put_parameters(std::ostream& out, const Operation& op) {
  if (op.kind == dnnl_tilednn_attention)
    return put_flags(out << "scale:" << op.alpha << ' ', op.flags, "CZ");
  if (op.algorithm == kSoftmaxInfAsZero)
    out << "alg:softmax_accurate_inf_as_zero";
  else if (op.algorithm != dnnl_alg_kind_undef)
    out << "alg:" << name_of(op.algorithm);
  switch (op.kind) {
    case dnnl_eltwise:
      out << " alpha:" << op.alpha << " beta:" << op.beta;
      return;
    case dnnl_softmax:
      out << " axis:" << op.axis;
      return;
    case dnnl_concat:
      out << "axis:" << op.axis;
      return;
    case dnnl_shuffle:
      out << "axis:" << op.axis << " group:" << op.size;
      return;
    case dnnl_reduction:
      out << " p:" << op.p << " eps:" << op.epsilon;
      return;
    case dnnl_batch_normalization:
    case dnnl_layer_normalization:
    case dnnl_group_normalization:
      return put_flags(out, op.flags, "GCHRAM");
    case dnnl_rnn:
      out << " direction:" << name_of(op.direction) << " activation:" << name_of(op.activation)
          << ' ';
      return put_flags(out, op.flags, "O");
    case dnnl_reorder:
      if (std::ranges::any_of(op.arguments, &Layout::has_runtime_values, &Argument::layout))
        out << "runtime-dim-mask:" << runtime_axes(op.layout(DNNL_ARG_SRC));
      return;
    case dnnl_matmul: {
      const int src = runtime_axes(op.layout(DNNL_ARG_SRC));
      const int weights = runtime_axes(op.layout(DNNL_ARG_WEIGHTS));
      if (src || weights) out << "runtime_dims_masks:" << src << ':' << weights;
      return;
    }
    default:
      return;
  }
}

void put_sizes(std::ostream& out, const Operation& op) {
  const Layout& src = op.has(DNNL_ARG_SRC) ? op.layout(DNNL_ARG_SRC) : op.arguments[0].layout;
  const Layout& dst =
      op.layout(op.has(kBetweenConvolutions) ? kBetweenConvolutions : in_pass(op, DNNL_ARG_DST));
  switch (op.kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
      if (const Layout& weights = op.layout(in_pass(op, DNNL_ARG_WEIGHTS));
          weights.ndims > src.ndims)
        out << 'g' << weights.dims[0];
      out << "mb" << src.dims[0] << "_ic" << src.dims[1] << "oc" << dst.dims[1];
      return put_space(out, src, dst, op.window);
    case dnnl_pooling:
    case dnnl_resampling:
      out << "mb" << src.dims[0] << "ic" << src.dims[1];
      return put_space(out, src, dst, op.window);
    case dnnl_inner_product:
      put_image(out, src);
      out << "oc" << dst.dims[1];
      return;
    case dnnl_batch_normalization:
      return put_image(out, src);
    case dnnl_group_normalization:
      return put_image(out << 'g' << op.size, src);
    case dnnl_lrn:
      put_image(out, src);
      out << "ls" << op.size << "beta" << op.beta;
      return;
    case dnnl_rnn:
      return put_network(out, op);
    case dnnl_reduction:
      out << Sizes{src.shape()} << ':' << Sizes{dst.shape()};
      return;
    case dnnl_concat:
      out << Sizes{src.shape()};
      for (const Argument& source : sources_of(op).subspan(1))
        out << ':' << Sizes{source.layout.shape()};
      return;
    default:
      out << Sizes{src.shape()};
      for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2})
        if (op.has(id)) out << ':' << Sizes{op.layout(id).shape()};
  }
}

}  // namespace tilednn::ops
