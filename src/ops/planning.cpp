// What stands between a valid operation and a device's planners.
#include <cmath>

#include "ops/attention.hpp"
#include "ops/rewrites.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

struct NothingToDo final : Plan {
  NothingToDo() { name = "empty"; }
  void run(const Buffers&) const override {}
};

bool has_supported_type(const Operation& op, const Argument& argument) {
  const dnnl_data_type_t type = argument.layout.type;
  // Thousands of sources run through the ids of other things.
  if (op.is(dnnl_concat, dnnl_sum)) return is_number(type);
  if (argument.id >> kBufferShift) return type == dnnl_s32;
  switch (argument.id) {
    case DNNL_ARG_ATTR_DROPOUT_SEED:
    case DNNL_ARG_ATTR_DROPOUT_OFFSET:
      return true;
    case DNNL_ARG_ATTR_DROPOUT_MASK:
      return type == dnnl_s8 || type == dnnl_u8;
    default:
      return is_number(type);
  }
}

/// The first of the attributes that the library lacks, or null.
const char* unsupported_part(const Operation& op) {
  const Attributes& attributes = op.attributes;
  if (attributes.dropout && !op.has(DNNL_ARG_ATTR_DROPOUT_SEED))
    return "dropout, but in matmul and the forward eltwise and softmax";
  if (attributes.recurrent && op.kind != dnnl_rnn && op.kind != dnnl_reorder)
    return "recurrent quantization, but in an RNN and a reorder";
  if (op.has(kBetweenConvolutions) && op.kind == dnnl_convolution &&
      !attributes.zero_points.empty())
    return "zero points with a depthwise post-op";
  const auto type_read = [&](const PostOp& sum) {
    return sum.type ? sum.type : op.layout(DNNL_ARG_DST).type;
  };
  for (const PostOp& post_op : attributes.post_ops) {
    if (post_op.kind == dnnl_convolution && !op.has(kBetweenConvolutions))
      return "a depthwise post-op, but after a convolution";
    if (post_op.type && bits_of(post_op.type) != bits_of(op.layout(DNNL_ARG_DST).type))
      return "a sum of a type of another size than the destination's";
    if (post_op.kind == dnnl_sum &&
        type_read(post_op) !=
            type_read(*std::ranges::find(attributes.post_ops, dnnl_sum, &PostOp::kind)))
      return "sums of different types";
  }
  return nullptr;
}

/// Beyond any memory, and so far from 2^63 that planners may pad and scale sizes freely.
constexpr int kMostElementsPower = 44;

/// Sizes of 0 count as 1, because planners multiply the others.
bool is_too_large(const Layout& layout) {
  double elements = 1;
  for (int axis = 0; axis < layout.ndims; ++axis)
    elements *= static_cast<double>(std::max<Dim>(layout.padded_dims[axis], 1));
  return elements > Dim{1} << kMostElementsPower;
}

/// Whether the offsets of positions that a window passes, in its padding too, might overflow.
bool slides_too_far(const Window& window, const Layout& data) {
  for (int i = 0; i < window.axes; ++i) {
    const int axis = data.ndims - window.axes + i;
    const double reach = double(window.kernel[i]) * double(window.dilations[i] + 1) +
                         double(window.strides[i] + window.padding_l[i] + window.padding_r[i]);
    if (data.dims[axis] > 1 && std::abs(reach) * double(data.strides[axis]) > 0x1p60) return true;
  }
  return false;
}

void require_supported(const Operation& op) {
  for (const Argument& argument : op.arguments) {
    if (is_too_large(argument.layout))
      fail(dnnl_unimplemented, ArgumentName{argument.id}, " is ", Sizes{argument.layout.shape()},
           ", and the limit is 2^", kMostElementsPower, " elements");
    if (op.is(dnnl_convolution, dnnl_deconvolution) && argument.layout.ndims >= op.window.axes &&
        slides_too_far(op.window, argument.layout))
      fail(dnnl_unimplemented, "the window reaches past 2^60 elements of ",
           ArgumentName{argument.id});
    if (!has_supported_type(op, argument))
      fail(dnnl_unimplemented, ArgumentName{argument.id}, " is ", name_of(argument.layout.type),
           ", which ", name_of(op.kind), " does not support");
    if (bits_of(argument.layout.type) < 8 && argument.layout.offset % 2 != 0)
      fail(dnnl_unimplemented, ArgumentName{argument.id},
           " starts inside a byte, at 4-bit element ", argument.layout.offset);
    require(!argument.written || argument.layout.winograd_tile == 0 || op.kind == dnnl_reorder,
            ArgumentName{argument.id}, " is opaque, so only a reorder can write it");
  }
  if (const char* part = unsupported_part(op))
    fail(dnnl_unimplemented, "there is no support for ", part);
}

/// Whether all that is written is gradients, statistics or attention that sum over nothing.
bool sums_nothing(const Operation& op) {
  if (op.kind == dnnl_rnn) return false;
  if (op.kind == dnnl_tilednn_attention) return scores_of(op).elements() == 0;
  if (op.has(DNNL_ARG_DIFF_DST)) return op.layout(DNNL_ARG_DIFF_DST).elements() == 0;
  return op.has(DNNL_ARG_VARIANCE) && op.layout(DNNL_ARG_SRC).elements() == 0;
}

void write_zeros(Program& program, const Operation& op) {
  for (const Argument& argument : op.arguments)
    if (argument.written && argument.layout.elements() > 0)
      program.add_zeros(View::of(op, argument.id));
}

std::unique_ptr<Plan> plan_or_rewrite(const Device& device, Operation& op) {
  const auto rewritten = [&](const auto& rewrite) -> std::unique_ptr<Plan> {
    auto program = std::make_unique<Program>(device);
    rewrite(*program, op);
    return program;
  };
  if (const bool idle = is_idle(op); idle || sums_nothing(op)) {
    for (Argument& argument : op.arguments)
      if (argument.layout.is_any()) argument.layout = argument.layout.row_major();
    return idle ? std::make_unique<NothingToDo>() : rewritten(write_zeros);
  }
  if (rounds_stochastically(op)) return rewritten(rewrite_stochastic);
  if (std::unique_ptr<Plan> plan = device.shortcut(op)) return plan;
  if (op.kind == dnnl_tilednn_attention)
    return rewritten([&](Program& program, auto&) { rewrite_attention(program, device, op); });
  switch (op.kind) {
    case dnnl_concat:
      return rewritten(rewrite_concat);
    case dnnl_sum:
      return rewritten(rewrite_sum);
    case dnnl_shuffle:
      return rewritten(rewrite_shuffle);
    case dnnl_prelu:
      return folds_prelu_gradient(op) ? device.plan(op) : rewritten(rewrite_prelu);
    case dnnl_convolution:
    case dnnl_deconvolution:
      if (op.has(kBetweenConvolutions)) return rewritten(rewrite_fused_depthwise);
      return op.is_backward() ? plan_gradient(device, op) : device.plan(op);
    case dnnl_inner_product:
      return op.is_backward() ? plan_gradient(device, op) : plan_inner_product(device, op);
    default:
      return device.plan(op);
  }
}

/// An axis of size 1 may have any stride, and planners multiply strides without a second look.
bool is_wild(const Layout& layout, int axis) {
  return layout.strides[axis] > 1 << 28 && layout.padded_dims[axis] <= 1 &&
         layout.strides[axis] > layout.elements();
}

/// Plans a product as if such strides were 0. Null if it has none.
std::unique_ptr<Plan> plan_with_tame_strides(const Device& device, Operation& op) {
  if (!op.is(dnnl_convolution, dnnl_deconvolution, dnnl_matmul, dnnl_inner_product)) return nullptr;
  std::unique_ptr<Operation> tame;
  for (Slot slot = 0; slot < std::ssize(op.arguments); ++slot) {
    for (int axis = 0; axis < op.arguments[slot].layout.ndims; ++axis) {
      if (!is_wild(op.arguments[slot].layout, axis)) continue;
      if (!tame) tame = std::make_unique<Operation>(op);
      tame->arguments[slot].layout.strides[axis] = 0;
    }
  }
  if (!tame) return nullptr;
  std::unique_ptr<Plan> plan = plan_or_rewrite(device, *tame);
  op.algorithm = tame->algorithm;
  for (Slot slot = 0; slot < std::ssize(op.arguments); ++slot)
    if (Layout& given = op.arguments[slot].layout; given.is_any())
      given = tame->arguments[slot].layout;
  return plan;
}

}  // namespace

bool is_idle(const Operation& op) {
  return std::ranges::none_of(op.arguments, [](const Argument& argument) {
    return argument.written && !std::ranges::count(argument.layout.shape(), 0);
  });
}

std::unique_ptr<Plan> plan(const Device& device, Operation& op) {
  require_supported(op);
  if (op.is(dnnl_matmul, dnnl_reorder) &&
      std::ranges::any_of(op.arguments, &Layout::has_runtime_values, &Argument::layout)) {
    if (op.kind == dnnl_matmul) settle_matmul_weights(device, op.layout(DNNL_ARG_WEIGHTS));
    return nullptr;
  }

  // Winograd would round sums of integers.
  if (op.kind == dnnl_convolution && multiplies_integers(op))
    op.algorithm = dnnl_convolution_direct;
  std::unique_ptr<Plan> plan = plan_with_tame_strides(device, op);
  if (!plan) plan = plan_or_rewrite(device, op);
  if (op.algorithm == dnnl_convolution_auto) op.algorithm = dnnl_convolution_direct;
  if (op.kind == dnnl_deconvolution && !op.is_backward()) op.algorithm = dnnl_deconvolution_direct;
  return plan;
}

}  // namespace tilednn::ops
