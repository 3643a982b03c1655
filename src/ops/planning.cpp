// What stands between a valid operation and a device's planners.
#include "ops/gradients.hpp"
#include "ops/program.hpp"
#include "ops/table.hpp"

namespace tilednn::ops {
namespace {

struct NothingToDo final : Plan {
  NothingToDo() { name = "empty"; }
  void run(const Buffers&) const override {}
};

bool has_supported_type(const Operation& op, const Argument& argument) {
  const dnnl_data_type_t type = argument.layout.type;
  const bool is_condition =
      op.kind != dnnl_rnn && argument.id % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE == DNNL_ARG_SRC_2;
  return type == dnnl_f32 || argument.id == DNNL_ARG_WORKSPACE ||
         (is_condition && (type == dnnl_s8 || type == dnnl_u8));
}

/// The first thing in `attributes` that the library lacks, or null.
const char* unsupported_part(const Attributes& attributes) {
  if (!attributes.zero_points.empty()) return "zero points";
  if (!attributes.precomputed_reductions.empty()) return "precomputed reductions";
  if (!attributes.stochastically_rounded.empty()) return "stochastic rounding";
  if (attributes.dropout) return "dropout";
  if (attributes.recurrent) return "the quantization of recurrent networks";
  for (const Quantization& scales : attributes.scales) {
    if (!scales.groups.empty()) return "grouped scales";
    if (scales.on_host) return "scales that are host scalars";
    if (scales.mode != dnnl_quantization_mode_static_sazp) return "dynamic scales";
  }
  for (const PostOp& post_op : attributes.post_ops) {
    if (post_op.kind == dnnl_convolution) return "the depthwise post-op";
    if (post_op.zero_point != 0) return "a sum with a zero point";
    if (post_op.type != dnnl_data_type_undef && post_op.type != dnnl_f32)
      return "a sum of another type than f32";
  }
  return nullptr;
}

void require_supported(const Operation& op) {
  for (const Argument& argument : op.arguments) {
    if (!has_supported_type(op, argument))
      fail(dnnl_unimplemented, ArgumentName{argument.id}, " is ", name_of(argument.layout.type),
           ", and only f32 is supported");
    require(!argument.written || argument.layout.winograd_tile == 0 || op.kind == dnnl_reorder,
            ArgumentName{argument.id}, " is opaque, so only a reorder can write it");
  }
  if (const char* part = unsupported_part(op.attributes))
    fail(dnnl_unimplemented, "there is no support for ", part);
}

bool has_runtime_values(const Argument& argument) { return argument.layout.has_runtime_values(); }

/// Whether all that is written is gradients or statistics that sum over nothing.
bool sums_nothing(const Operation& op) {
  if (op.kind == dnnl_rnn) return false;
  if (op.is_backward()) return op.layout(DNNL_ARG_DIFF_DST).elements() == 0;
  return op.has(DNNL_ARG_VARIANCE) && op.layout(DNNL_ARG_SRC).elements() == 0;
}

std::unique_ptr<Plan> plan_zeros(const Device& device, const Operation& op) {
  auto program = std::make_unique<Program>(device);
  for (const Argument& argument : op.arguments) {
    if (!argument.written || argument.layout.elements() == 0) continue;
    // Nothing is less than itself, not even NaN.
    const View view = View::of(op, argument.id);
    program->add({.kind = dnnl_binary, .algorithm = dnnl_binary_lt},
                 {{DNNL_ARG_SRC_0, view}, {DNNL_ARG_SRC_1, view}}, {{DNNL_ARG_DST, view}});
  }
  return program;
}

std::unique_ptr<Plan> plan_or_rewrite(const Device& device, Operation& op) {
  if (const bool idle = is_idle(op); idle || sums_nothing(op)) {
    for (Argument& argument : op.arguments)
      if (argument.layout.is_any()) argument.layout = argument.layout.row_major();
    return idle ? std::make_unique<NothingToDo>() : plan_zeros(device, op);
  }
  switch (op.kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
      return op.is_backward() ? plan_gradient(device, op) : first_plan(device, op);
    case dnnl_inner_product:
      return op.is_backward() ? plan_gradient(device, op) : plan_inner_product(device, op);
    default:
      return first_plan(device, op);
  }
}

}  // namespace

bool is_idle(const Operation& op) {
  return std::ranges::none_of(op.arguments, [](const Argument& argument) {
    return argument.written && !std::ranges::count(argument.layout.shape(), 0);
  });
}

std::unique_ptr<Plan> plan(const Device& device, Operation& op) {
  require_supported(op);
  if (op.kind == dnnl_matmul && std::ranges::any_of(op.arguments, has_runtime_values)) {
    settle_matmul_weights(device, op.layout(DNNL_ARG_WEIGHTS));
    return nullptr;
  }

  std::unique_ptr<Plan> plan = plan_or_rewrite(device, op);
  if (op.algorithm == dnnl_convolution_auto) op.algorithm = dnnl_convolution_direct;
  if (op.kind == dnnl_deconvolution) op.algorithm = dnnl_deconvolution_direct;
  return plan;
}

}  // namespace tilednn::ops
