#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

/// The most tensors that an operation of this kind has without attributes.
int own_arguments(const Operation& op) { return op.is(dnnl_rnn) ? 25 : op.normalizes() ? 10 : 6; }

bool is_written(const Operation& op, int id) {
  const auto is_destination = [](int tensor) {
    return tensor >= DNNL_ARG_DST_0 && tensor <= DNNL_ARG_DST_2;
  };
  if (op.is_backward()) return id >= DNNL_ARG_DIFF_SRC && !is_destination(id - gradient_id(0));
  if (id == DNNL_ARG_MEAN || id == DNNL_ARG_VARIANCE) return !(op.flags & dnnl_use_global_stats);
  return is_destination(id) || id == DNNL_ARG_WORKSPACE || id == DNNL_ARG_ATTR_DROPOUT_MASK;
}

constexpr int kDropoutArguments = 4;

/// Keeps the arithmetic of windows far from overflow.
constexpr Dim kLargestWindowValue = INT32_MAX;

}  // namespace

Layout masked(const Layout& like, int mask, dnnl_data_type_t type) {
  Dims dims;
  for (int axis = 0; axis < like.ndims; ++axis) dims[axis] = mask >> axis & 1 ? like.dims[axis] : 1;
  return Layout::strided(std::span(dims).first(like.ndims), type);
}

Operation start(dnnl_primitive_kind_t kind, const Attributes& attributes) {
  Operation op{.kind = kind, .attributes = attributes};
  size_t rows = own_arguments(op) + attributes.scales.size() + attributes.zero_points.size();
  if (attributes.dropout) rows += kDropoutArguments;
  for (const PostOp& post_op : attributes.post_ops)
    rows += post_op.sources.size() + (post_op.kind == dnnl_prelu);
  op.arguments.reserve(rows);
  return op;
}

Operation start(dnnl_primitive_kind_t kind, Pass pass, const Attributes& attributes) {
  const dnnl_prop_kind_t propagation = pass.propagation;
  require(pass.is_backward || propagation == dnnl_forward_training ||
              propagation == dnnl_forward_inference,
          "the propagation kind must be forward_training or forward_inference, not ",
          name_of(propagation));
  require(!pass.hint || (pass.hint->kind == kind && !pass.hint->is_backward()),
          "`hint` is not a forward ", name_of(kind));
  Operation op = start(kind, attributes);
  op.propagation = propagation;
  return op;
}

int in_pass(const Operation& op, int id) {
  const bool of_weights = op.propagation == dnnl_backward_weights;
  const bool has_gradient = id == DNNL_ARG_DST || (id == DNNL_ARG_SRC) != of_weights;
  return op.is_backward() && has_gradient ? gradient_id(id) : id;
}

Layout& add(Operation& op, int id, const Layout& layout) {
  require(layout.ndims > 0, "the descriptor of ", ArgumentName{id}, " is null or empty");
  if (!op.is(dnnl_matmul, dnnl_reorder) && layout.has_runtime_values())
    fail(dnnl_unimplemented, ArgumentName{id},
         " has run-time sizes or strides, as only a matmul or a reorder may");
  const bool is_factor = op.kind == dnnl_matmul && (id == DNNL_ARG_SRC || id == DNNL_ARG_WEIGHTS);
  if (layout.is_sparse() && !is_factor)
    fail(dnnl_unimplemented, ArgumentName{id}, " is sparse, as only a factor of a matmul may be");
  const bool written = is_written(op, id);
  if (layout.is_host_scalar()) {
    require(!written, ArgumentName{id}, " is written, so it cannot be a host scalar");
    return add(op, id, layout.row_major());
  }
  if (written && !layout.is_any())
    for (int axis = 0; axis < layout.ndims; ++axis)
      require(layout.strides[axis] != 0 || layout.dims[axis] <= 1 ||
                  std::ranges::count(layout.shape(), 0),
              ArgumentName{id}, " is written, so axis ", axis, " cannot have a stride of 0");
  op.arguments.push_back({id, written, layout, layout.is_any()});
  return op.arguments.back().layout;
}

void add_same_shape(Operation& op, Data given, int saved_id) {
  const int src = in_pass(op, DNNL_ARG_SRC), dst = in_pass(op, DNNL_ARG_DST);
  add(op, src, given.src);
  add(op, dst, given.dst);
  require_same_shape(op, src, dst);
  if (!given.saved) return;
  add(op, saved_id, *given.saved);
  require_same_shape(op, saved_id, dst);
}

const Layout& add_sources(Operation& op, Sources sources) {
  require(!sources.empty(), name_of(op.kind), " needs at least one source");
  op.arguments.reserve(op.arguments.capacity() + sources.size());
  int id = DNNL_ARG_MULTIPLE_SRC;
  for (const Layout* source : sources) {
    require(!source->is_any(), ArgumentName{id}, " cannot have the tag `any`");
    add(op, id++, *source);
  }
  return **std::ranges::max_element(sources, {}, &Layout::elements);
}

std::span<const Argument> sources_of(const Operation& op) {
  return std::span(op.arguments).first(op.slot(DNNL_ARG_DST));
}

Layout& add_broadcast(Operation& op, int id, const Layout& layout) {
  if (layout.is_host_scalar()) return add(op, id, masked(op.layout(DNNL_ARG_DST), 0, layout.type));
  Layout& added = add(op, id, layout);
  require_broadcasts(op, id, DNNL_ARG_DST);
  return added;
}

void copy_axis(const Layout& from, int from_axis, Layout& to, int to_axis) {
  to.offset = from.offset;
  to.padded_dims[to_axis] = from.padded_dims[from_axis];
  to.strides[to_axis] = from.strides[from_axis];
  to.blocks = from.blocks;
  to.block_sizes = from.block_sizes;
  std::fill_n(to.block_axes.begin(), to.blocks, to_axis);
}

void add_channel_bias(Operation& op, const Layout& bias) {
  if (bias.ndims == 0) return;
  const int id = in_pass(op, DNNL_ARG_BIAS), dst_id = in_pass(op, DNNL_ARG_DST);
  const Layout& dst = op.layout(dst_id);
  Layout& row = add(op, id, bias);
  require(bias.ndims == 1 && bias.dims[0] == dst.dims[1], ArgumentName{id}, " is ",
          Sizes{bias.shape()}, ", and ", ArgumentName{dst_id}, " has ", dst.dims[1], " channels");
  row = masked(dst, 1 << 1, bias.type);
  if (!bias.is_any()) copy_axis(bias, 0, row, 1);
}

void resolve_any(Layout& layout, std::initializer_list<const Layout*> neighbours) {
  if (!layout.is_any()) return;
  const auto* plain = std::ranges::find_if(neighbours, &Layout::is_plain);
  layout = plain == neighbours.end()
               ? layout.channels_last()
               : Layout::ordered(layout.shape(), layout.type, (*plain)->order());
}

void resolve_data(Operation& op, const Operation* hint) {
  static const Layout none;
  const auto of = [](const Operation* owner, int id) {
    return owner && owner->has(id) ? &owner->layout(id) : &none;
  };
  for (const int tensor : {DNNL_ARG_SRC, DNNL_ARG_DST}) {
    for (const int id : {tensor, gradient_id(tensor)}) {
      if (!op.has(id) || !op.layout(id).is_any()) continue;
      Layout& layout = op.layout(id);
      const Layout* hinted = of(hint, tensor);
      resolve_any(layout,
                  {hinted->ndims == layout.ndims ? hinted : &none, of(&op, DNNL_ARG_SRC),
                   of(&op, DNNL_ARG_DST), of(&op, DNNL_ARG_DIFF_DST), of(&op, DNNL_ARG_DIFF_SRC)});
    }
  }
}

void add_workspace(Operation& op, const Operation* hint, const Layout& otherwise) {
  require(!hint || hint->has(DNNL_ARG_WORKSPACE),
          "this pass reads DNNL_ARG_WORKSPACE, which `hint` does not write");
  const Layout& workspace = hint ? hint->layout(DNNL_ARG_WORKSPACE) : otherwise;
  require(
      workspace.type == otherwise.type && std::ranges::equal(workspace.shape(), otherwise.shape()),
      "`hint` writes the DNNL_ARG_WORKSPACE of another problem");
  add(op, DNNL_ARG_WORKSPACE, workspace);
}

std::optional<int> whole_tensor_scales_axes(const Operation&, const Quantization& scales) {
  return scales.mask == 0 && scales.id != DNNL_ARG_SRC_1 ? std::optional(0) : std::nullopt;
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
  if (op.is_backward()) return refuse_attribute_tensors(op);
  add_quantization(op, scales_axes);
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

void add_dropout(Operation& op) {
  if (!op.attributes.dropout || op.is_backward()) return;
  const Dropout& dropout = *op.attributes.dropout;
  const Layout& dst = op.layout(DNNL_ARG_DST);
  add(op, DNNL_ARG_ATTR_DROPOUT_PROBABILITY, masked(dst, 0));
  add(op, DNNL_ARG_ATTR_DROPOUT_SEED, masked(dst, 0, dropout.seed_type));
  if (dropout.has_offset) add(op, DNNL_ARG_ATTR_DROPOUT_OFFSET, masked(dst, 0, dnnl_s64));
  if (dropout.mask.ndims == 0) return;
  resolve_any(add(op, DNNL_ARG_ATTR_DROPOUT_MASK, dropout.mask), {&dst});
  require_same_shape(op, DNNL_ARG_ATTR_DROPOUT_MASK, DNNL_ARG_DST);
}

void refuse_attribute_tensors(const Operation& op) {
  const Attributes& given = op.attributes;
  if (!given.scales.empty() || !given.zero_points.empty() || !given.post_ops.empty())
    fail(dnnl_unimplemented, "this ", name_of(op.kind),
         " takes no scales, zero points or post-ops");
}

void set_window(Operation& op, const Dim* kernel, Sliding given) {
  require(kernel && given.strides && given.padding_l, "the kernel, strides or padding_l is null");
  const int src_id = in_pass(op, DNNL_ARG_SRC), dst_id = in_pass(op, DNNL_ARG_DST);
  const Layout &src = op.layout(src_id), &dst = op.layout(dst_id);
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
    require(positions == (transposed ? src : dst).dims[2 + i], ArgumentName{src_id}, " is ",
            Sizes{src.shape()}, " and ", ArgumentName{dst_id}, " is ", Sizes{dst.shape()},
            ", but the window makes axis ", 2 + i, " of the ",
            transposed ? "source " : "destination ", positions, " long");
  }
}

void require_same_shape(const Operation& op, int first_id, int second_id) {
  const Sizes first{op.layout(first_id).shape()}, second{op.layout(second_id).shape()};
  require(std::ranges::equal(first.values, second.values), ArgumentName{first_id}, " is ", first,
          " and ", ArgumentName{second_id}, " is ", second, ", but they must have one shape");
}

void require_broadcasts(const Operation& op, int id, int to_id) {
  const Sizes from{op.layout(id).shape()}, to{op.layout(to_id).shape()};
  const auto broadcasts = [](Dim size, Dim other) { return size == 1 || agree(size, other); };
  require(std::ranges::equal(from.values, to.values, broadcasts), ArgumentName{id}, " is ", from,
          ", which does not broadcast to ", ArgumentName{to_id}, "'s ", to);
}

void require_axes(const Operation& op, int id, int least, int most) {
  const Layout& layout = op.layout(id);
  require(layout.ndims >= least && layout.ndims <= most, ArgumentName{id}, " must have ", least,
          " to ", most, " axes, and is ", Sizes{layout.shape()});
}

void require_same_images(const Operation& op) {
  const int src_id = in_pass(op, DNNL_ARG_SRC), dst_id = in_pass(op, DNNL_ARG_DST);
  const Layout &src = op.layout(src_id), &dst = op.layout(dst_id);
  require_axes(op, src_id, 3, 5);
  require(dst.ndims == src.ndims && dst.dims[0] == src.dims[0] && dst.dims[1] == src.dims[1],
          ArgumentName{dst_id}, " is ", Sizes{dst.shape()},
          ", so its axes, batch or channels differ from the source's ", Sizes{src.shape()});
}

void set_axis(Operation& op, int id, int axis) {
  const Layout& layout = op.layout(id);
  require(axis >= 0 && axis < layout.ndims, ArgumentName{id}, " is ", Sizes{layout.shape()},
          ", and has no axis ", axis);
  op.axis = axis;
}

void set_algorithm(Operation& op, dnnl_alg_kind_t algorithm, dnnl_alg_kind_t first,
                   dnnl_alg_kind_t last) {
  require(algorithm >= first && algorithm <= last, name_of(algorithm), " is not an algorithm of ",
          name_of(op.kind));
  op.algorithm = algorithm;
}

}  // namespace tilednn::ops
