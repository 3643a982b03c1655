// A convolution with a depthwise post-op is two convolutions. They share one table, in which the
// second's own tensors have DNNL_ARG_ATTR_POST_OP_DW in their ids.
#include "ops/rewrites.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

constexpr int kSecond = DNNL_ARG_ATTR_POST_OP_DW;

/// The id in the shared table of the second convolution's argument `id`.
int shared_id(int id, int position) {
  if (id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE) return id + post_op_id(position, 0);
  // The first's result was divided by its scale, which the second multiplies back.
  if (id == scales_id(DNNL_ARG_SRC)) return scales_id(DNNL_ARG_DST);
  return id == DNNL_ARG_DST ? id : kSecond | id;
}

Attributes first_attributes(Attributes all, int position) {
  all.post_ops.resize(position);
  std::erase_if(all.scales, [](const Quantization& scales) { return scales.id & kSecond; });
  if (std::ranges::count(all.post_ops, dnnl_sum, &PostOp::kind))
    fail(dnnl_unimplemented, "a sum cannot come before a depthwise post-op");
  return all;
}

Attributes second_attributes(const Attributes& all, int position) {
  Attributes second{.post_ops{all.post_ops.begin() + position + 1, all.post_ops.end()}};
  for (Quantization scales : all.scales) {
    if (scales.id != DNNL_ARG_DST && !(scales.id & kSecond)) continue;
    scales.id = scales.id == DNNL_ARG_DST ? DNNL_ARG_SRC : scales.id & ~kSecond;
    second.scales.push_back(std::move(scales));
  }
  if (depthwise_position(second) >= 0)
    fail(dnnl_unimplemented, "there can be only one depthwise post-op");
  return second;
}

/// It pads on the right so that each side is the source's, divided by the stride and rounded up.
Operation second_convolution(dnnl_prop_kind_t propagation, const Layout& src, const Attributes& all,
                             int position) {
  const auto [weights_type, bias_type, dst_type, kernel, stride, padding] =
      all.post_ops[position].depthwise;
  if (src.ndims != 4) fail(dnnl_unimplemented, "a depthwise post-op needs a 2-D convolution");
  require(std::max(kernel, stride) <= INT32_MAX, "the depthwise post-op's window is too large");
  const Dim channels = src.dims[1], strides[]{stride, stride}, left[]{padding, padding};
  Dim sizes[]{src.dims[0], channels, 0, 0}, right[2];
  for (int i = 0; i < 2; ++i) {
    sizes[2 + i] = ceil_div(src.dims[2 + i], stride);
    right[i] = (sizes[2 + i] - 1) * stride + kernel - src.dims[2 + i] - padding;
  }
  return convolution(
      dnnl_convolution, propagation, dnnl_convolution_direct,
      {src, Layout::any(std::array<Dim, 5>{channels, 1, 1, kernel, kernel}, weights_type),
       bias_type ? Layout::any({&channels, 1}, bias_type) : Layout{}, Layout::any(sizes, dst_type)},
      {strides, nullptr, left, right}, second_attributes(all, position));
}

/// Plans `step` on the rows of `op` that `id_of` names, and settles those that are `any`.
Operation add_step(Program& program, Operation& op, const Operation& step, const View& between,
                   const auto& id_of) {
  std::vector<Program::Operand> reads, writes;
  for (const Argument& argument : step.arguments) {
    const int id = id_of(argument.id);
    (argument.written ? writes : reads)
        .push_back({argument.id, id == kBetweenConvolutions ? between : View::of(op, id)});
  }
  Operation settled = program.add(step, reads, writes);
  op.layout(id_of(DNNL_ARG_WEIGHTS)) = settled.layout(DNNL_ARG_WEIGHTS);
  return settled;
}

}  // namespace

int depthwise_position(const Attributes& attributes) {
  const auto found = std::ranges::find(attributes.post_ops, dnnl_convolution, &PostOp::kind);
  return found == attributes.post_ops.end() ? -1 : found - attributes.post_ops.begin();
}

Operation fused_depthwise(Pass pass, dnnl_alg_kind_t algorithm, Weighted given, Sliding sliding,
                          const Attributes& attributes) {
  const int position = depthwise_position(attributes);
  Operation op = convolution(dnnl_convolution, pass, algorithm, given, sliding,
                             first_attributes(attributes, position));
  Layout between = Layout::any(given.dst.shape(), given.dst.type);
  resolve_any(between, {&op.layout(DNNL_ARG_DST)});
  op.arguments.erase(op.arguments.begin() + op.slot(DNNL_ARG_DST));
  for (Argument argument :
       second_convolution(op.propagation, between, attributes, position).arguments) {
    argument.id = shared_id(argument.id, position);
    if (!op.has(argument.id)) op.arguments.push_back(argument);
  }
  op.attributes = attributes;
  return op;
}

void rewrite_fused_depthwise(Program& program, Operation& op) {
  const int position = depthwise_position(op.attributes);
  const View between = program.temporary(op.layout(kBetweenConvolutions));

  Operation first = op;
  first.attributes = first_attributes(op.attributes, position);
  first.arguments.resize(op.slot(kBetweenConvolutions));
  first.arguments.push_back({DNNL_ARG_DST, true});
  op.algorithm = add_step(program, op, first, between, [](int id) {
                   return id == DNNL_ARG_DST ? kBetweenConvolutions : id;
                 }).algorithm;
  add_step(program, op, second_convolution(op.propagation, between.layout, op.attributes, position),
           between, [&](int id) { return shared_id(id, position); });
}

}  // namespace tilednn::ops
