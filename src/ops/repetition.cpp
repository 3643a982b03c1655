#include "ops/repetition.hpp"

#include "ops/quantization.hpp"

namespace tilednn::ops {
namespace {

/// Elements of the source and the destination together, in a round.
constexpr Dim kRoundElements = 1 << 20;
/// Bounds the search for a divisor of the batch.
constexpr Dim kMostRounds = 1 << 16;

const Layout& result_of(const Operation& op) {
  return op.layout(op.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
}

bool slides(const Operation& op) {
  return op.window.axes > 0 || op.kind == dnnl_lrn || op.kind == dnnl_resampling;
}

bool keeps_images_apart(const Operation& op) {
  if (slides(op)) return op.propagation != dnnl_backward_weights;
  if (op.is_backward()) return false;
  switch (op.kind) {
    case dnnl_eltwise:
    case dnnl_binary:
    case dnnl_prelu:
    case dnnl_reorder:
    case dnnl_reduction:
    case dnnl_layer_normalization:
    case dnnl_group_normalization:
      return true;
    case dnnl_batch_normalization:
      return op.flags & dnnl_use_global_stats;
    case dnnl_softmax:
    case dnnl_concat:
      return op.axis != 0;
    case dnnl_matmul:
      return result_of(op).ndims > 2;
    default:
      return false;
  }
}

}  // namespace

bool has_images(const Operation& op, const Argument& argument) {
  switch (argument.id) {
    case DNNL_ARG_SCALE:
    case DNNL_ARG_SHIFT:
      return false;
    case DNNL_ARG_MEAN:
    case DNNL_ARG_VARIANCE:
      if (op.kind == dnnl_batch_normalization) return false;
      break;
    case DNNL_ARG_WEIGHTS:
    case scales_id(DNNL_ARG_WEIGHTS):
    case zero_points_id(DNNL_ARG_WEIGHTS):
      if (slides(op)) return false;
      break;
    default:
      break;
  }
  return argument.layout.dims[0] > 1;
}

Dim independent_images(const Operation& op) {
  // Dropout draws by address.
  if (!keeps_images_apart(op) || op.attributes.dropout || quantizes_outside_epilogue(op)) return 1;
  const Dim batch = result_of(op).dims[0];
  const auto can_be_cut = [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    // Weights that are `any` have no stride yet, and their planner must see them whole.
    return !has_images(op, argument) || (layout.dims[0] == batch && !layout.is_any() &&
                                         layout.block_of(0) == 1 && bits_of(layout.type) >= 8);
  };
  return batch > 1 && std::ranges::all_of(op.arguments, can_be_cut) ? batch : 1;
}

Round::Round(Operation whole, Dim rounds) : op(std::move(whole)) {
  for (Argument& argument : op.arguments) {
    Layout& layout = argument.layout;
    const Dim images = rounds > 1 && has_images(op, argument) ? layout.dims[0] / rounds : 0;
    advances.push_back(images * layout.strides[0] * (bits_of(layout.type) / 8));
    if (images) layout.dims[0] = layout.padded_dims[0] = images;
  }
}

std::unique_ptr<Plan> plan_by_images(const Device& device, Operation& op) {
  const Dim batch = slides(op) ? independent_images(op) : 1;
  if (batch == 1) return nullptr;
  const Dim elements = op.layout(op.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC).elements() +
                       result_of(op).elements();
  // Each round converts the weights again.
  const Dim weights = op.has(DNNL_ARG_WEIGHTS) ? op.layout(DNNL_ARG_WEIGHTS).elements() : 0;
  Dim rounds = std::min({batch, kMostRounds, elements / std::max(kRoundElements, 16 * weights)});
  while (rounds > 1 && batch % rounds != 0) --rounds;
  if (rounds < 2) return nullptr;

  Round round(op, rounds);
  std::vector<View> views;
  views.reserve(round.advances.size());
  for (const ptrdiff_t advance : round.advances)
    views.push_back({.slot = static_cast<Slot>(views.size()), .advance = advance});
  auto program = std::make_unique<Program>(device);
  program->add(device.plan(round.op), views);
  program->repeat(1, rounds);
  op.algorithm = round.op.algorithm;
  if (op.has(DNNL_ARG_WEIGHTS)) op.layout(DNNL_ARG_WEIGHTS) = round.op.layout(DNNL_ARG_WEIGHTS);
  return program;
}

}  // namespace tilednn::ops
