#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// Source, weights, bias and destination, or as many of other kinds.
constexpr int kOwnArguments = 4;

/// Keeps the arithmetic of windows far from overflow.
constexpr Dim kLargestWindowValue = INT32_MAX;

/// A dense f32 tensor with `like`'s size on the axes in `mask`, and size 1 on the others.
Layout masked(const Layout& like, int mask) {
  Dims dims;
  for (int axis = 0; axis < like.ndims; ++axis) dims[axis] = mask >> axis & 1 ? like.dims[axis] : 1;
  return Layout::strided(std::span(dims).first(like.ndims), dnnl_f32);
}

void add_scales(Operation& op, const Quantization& scales, ScalesAxes scales_axes) {
  const bool known = scales_axes && scales.id < DNNL_ARG_BIAS && op.has(scales.id);
  const std::optional<int> axes = known ? scales_axes(op, scales) : std::nullopt;
  if (!axes)
    fail(dnnl_unimplemented, name_of(op.kind), " does not support scales with mask ", scales.mask,
         " for ", ArgumentName{scales.id});
  Layout layout = masked(op.layout(DNNL_ARG_DST), *axes);
  layout.type = scales.type;
  add(op, scales_id(scales.id), layout);
}

}  // namespace

Operation start(dnnl_primitive_kind_t kind, const Attributes& attributes) {
  Operation op{.kind = kind, .attributes = attributes};
  size_t rows = kOwnArguments + attributes.scales.size();
  for (const PostOp& post_op : attributes.post_ops)
    rows += post_op.sources.size() + (post_op.kind == dnnl_prelu);
  op.arguments.reserve(rows);
  return op;
}

Operation start_forward(dnnl_primitive_kind_t kind, dnnl_prop_kind_t propagation,
                        const Attributes& attributes) {
  require(propagation == dnnl_forward_training || propagation == dnnl_forward_inference,
          "the propagation kind must be forward_training or forward_inference, not ",
          name_of(propagation));
  Operation op = start(kind, attributes);
  op.propagation = propagation;
  return op;
}

Layout& add(Operation& op, int id, const Layout& layout) {
  require(layout.ndims > 0, "the descriptor of ", ArgumentName{id}, " is null or empty");
  if (op.kind != dnnl_matmul && layout.has_runtime_values())
    fail(dnnl_unimplemented, ArgumentName{id},
         " has run-time sizes or strides, as only matmul may");
  const bool written = id == DNNL_ARG_DST || id == DNNL_ARG_WORKSPACE;
  if (written && !layout.is_any())
    for (int axis = 0; axis < layout.ndims; ++axis)
      require(layout.strides[axis] != 0 || layout.dims[axis] <= 1 ||
                  std::ranges::count(layout.shape(), 0),
              ArgumentName{id}, " is written, so axis ", axis, " cannot have a stride of 0");
  op.arguments.push_back({id, written, layout, layout.is_any()});
  return op.arguments.back().layout;
}

Layout& add_broadcast(Operation& op, int id, const Layout& layout) {
  Layout& added = add(op, id, layout);
  const Layout& dst = op.layout(DNNL_ARG_DST);
  const auto broadcasts = [](Dim size, Dim to) { return size == 1 || agree(size, to); };
  require(std::ranges::equal(layout.shape(), dst.shape(), broadcasts), ArgumentName{id}, " is ",
          Sizes{layout.shape()}, ", which does not broadcast to DNNL_ARG_DST's ",
          Sizes{dst.shape()});
  return added;
}

void add_channel_bias(Operation& op, const Layout& bias) {
  if (bias.ndims == 0) return;
  const Layout& dst = op.layout(DNNL_ARG_DST);
  Layout& row = add(op, DNNL_ARG_BIAS, bias);
  require(bias.ndims == 1 && bias.dims[0] == dst.dims[1], "DNNL_ARG_BIAS is ", Sizes{bias.shape()},
          ", and DNNL_ARG_DST has ", dst.dims[1], " channels");
  if (bias.blocks > 0) fail(dnnl_unimplemented, "DNNL_ARG_BIAS cannot be blocked");
  row = masked(dst, 1 << 1);
  row.type = bias.type;
  row.offset = bias.offset;
  if (!bias.is_any()) row.strides[1] = bias.strides[0];
}

void resolve_any(Layout& layout, std::initializer_list<const Layout*> neighbours) {
  if (!layout.is_any()) return;
  const auto* plain = std::ranges::find_if(neighbours, &Layout::is_plain);
  layout = plain == neighbours.end()
               ? layout.channels_last()
               : Layout::ordered(layout.shape(), layout.type, (*plain)->order());
}

std::optional<int> channel_scales_axes(const Operation& op, const Quantization& scales) {
  if (scales.id == DNNL_ARG_DST) return scales.mask;
  if (scales.id == DNNL_ARG_SRC)
    return scales.mask <= 1 ? std::optional(scales.mask) : std::nullopt;
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  const int channel_axes = 1 + weights.ndims - op.layout(DNNL_ARG_SRC).ndims;
  if (scales.mask >> channel_axes) return std::nullopt;
  const Dim count = masked(weights, scales.mask).elements();
  if (count == op.layout(DNNL_ARG_DST).dims[1]) return 1 << 1;
  return count == 1 ? std::optional(0) : std::nullopt;
}

void add_attribute_tensors(Operation& op, ScalesAxes scales_axes) {
  for (const Quantization& scales : op.attributes.scales) add_scales(op, scales, scales_axes);
  const Layout& dst = op.layout(DNNL_ARG_DST);
  for (int i = 0; i < std::ssize(op.attributes.post_ops); ++i) {
    const PostOp& post_op = op.attributes.post_ops[i];
    int id = DNNL_ARG_SRC_1;
    for (const Layout& source : post_op.sources)
      resolve_any(add_broadcast(op, post_op_id(i, id++), source), {&dst});
    if (post_op.kind == dnnl_prelu)
      add(op, post_op_id(i, DNNL_ARG_WEIGHTS), masked(dst, post_op.mask).channels_last());
  }
}

void set_window(Operation& op, const Dim* kernel, Sliding given) {
  require(kernel && given.strides && given.padding_l, "the kernel, strides or padding_l is null");
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  Window& window = op.window;
  window.axes = src.ndims - 2;
  for (int i = 0; i < window.axes; ++i) {
    const auto within = [&](const char* name, Dim value, Dim least) {
      require(value >= least && value <= kLargestWindowValue, name, "[", i, "] is ", value,
              ", outside ", least, " to ", kLargestWindowValue);
      return value;
    };
    const Dim taps = window.kernel[i] = within("kernel", kernel[i], 1);
    const Dim stride = window.strides[i] = within("strides", given.strides[i], 1);
    const Dim gaps = window.dilations[i] =
        given.dilations ? within("dilations", given.dilations[i], 0) : 0;
    const Dim left = window.padding_l[i] = within("padding_l", given.padding_l[i], 0);
    // Negative padding on the right drops what no window reaches, or lengthens a deconvolution.
    const bool transposed = op.kind == dnnl_deconvolution;
    const Dim least_right =
        transposed ? -kLargestWindowValue : (op.kind == dnnl_pooling ? 0 : 1) - stride;
    const Dim right = window.padding_r[i] =
        given.padding_r ? within("padding_r", given.padding_r[i], least_right) : left;

    const Dim slid_over = (transposed ? dst : src).dims[2 + i];
    const Dim positions = (slid_over + left + right - (taps - 1) * (gaps + 1) - 1) / stride + 1;
    require(positions == (transposed ? src : dst).dims[2 + i], "DNNL_ARG_SRC is ",
            Sizes{src.shape()}, " and DNNL_ARG_DST is ", Sizes{dst.shape()},
            ", but the window makes axis ", 2 + i, " of the ",
            transposed ? "source " : "destination ", positions, " long");
  }
}

void require_same_shape(const Layout& src, const Layout& dst) {
  require(std::ranges::equal(src.shape(), dst.shape()), "DNNL_ARG_SRC is ", Sizes{src.shape()},
          " and DNNL_ARG_DST is ", Sizes{dst.shape()}, ", but they must have one shape");
}

}  // namespace tilednn::ops
