#include "ops/repetition.hpp"

namespace tilednn::ops {
namespace {

/// Elements of the source and the destination together, in a round.
constexpr Dim kRoundElements = 1 << 20;
/// Bounds the search for a divisor of the batch.
constexpr Dim kMostRounds = 1 << 16;

struct Repeated final : Plan {
  Repeated(std::unique_ptr<Plan> round, Dim count, std::vector<Dim> bytes)
      : plan(std::move(round)), count(count), bytes(std::move(bytes)) {
    name = plan->name;
    scratchpad_bytes = plan->scratchpad_bytes;
  }

  void run(const Buffers& first) const override {
    Buffers buffers;
    buffers.scratchpad = first.scratchpad;
    buffers.submission = first.submission;
    for (Dim round = 0; round < count; ++round) {
      for (Slot slot = 0; slot < std::ssize(bytes); ++slot)
        buffers.arguments[slot] = first.at<std::byte>(slot) + round * bytes[slot];
      plan->run(buffers);
    }
  }
  void for_each_leaf(const Visitor& visit) const override { plan->for_each_leaf(visit); }

  std::unique_ptr<Plan> plan;
  Dim count;
  std::vector<Dim> bytes;
};

bool has_images(const Argument& argument) {
  return argument.id != DNNL_ARG_WEIGHTS && argument.layout.dims[0] > 1;
}

}  // namespace

std::unique_ptr<Plan> repeated(std::unique_ptr<Plan> plan, Dim count, std::vector<Dim> bytes) {
  return std::make_unique<Repeated>(std::move(plan), count, std::move(bytes));
}

std::unique_ptr<Plan> plan_by_images(const Device& device, Operation& op) {
  const bool slides = op.window.axes > 0 || op.is(dnnl_lrn, dnnl_resampling);
  if (!slides || op.propagation == dnnl_backward_weights) return nullptr;
  const Layout &src = op.layout(op.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC),
               &dst = op.layout(op.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_DST);
  // Each round converts the weights again.
  const Dim weights = op.has(DNNL_ARG_WEIGHTS) ? op.layout(DNNL_ARG_WEIGHTS).elements() : 0;
  const Dim batch = dst.dims[0];
  Dim rounds =
      std::min({batch, kMostRounds,
                (src.elements() + dst.elements()) / std::max(kRoundElements, 16 * weights)});
  while (rounds > 1 && batch % rounds != 0) --rounds;
  const auto stays_whole = [](const Argument& argument) {
    return has_images(argument) &&
           (argument.layout.block_of(0) > 1 || bits_of(argument.layout.type) < 8);
  };
  if (rounds < 2 || std::ranges::any_of(op.arguments, stays_whole)) return nullptr;

  Operation round = op;
  std::vector<Dim> bytes;
  for (Argument& argument : round.arguments) {
    Layout& layout = argument.layout;
    const Dim images = has_images(argument) ? batch / rounds : 0;
    bytes.push_back(images * layout.strides[0] * (bits_of(layout.type) / 8));
    if (images) layout.resize(0, images);
  }
  std::unique_ptr<Plan> plan = device.plan(round);
  op.algorithm = round.algorithm;
  if (op.has(DNNL_ARG_WEIGHTS)) op.layout(DNNL_ARG_WEIGHTS) = round.layout(DNNL_ARG_WEIGHTS);
  return repeated(std::move(plan), rounds, std::move(bytes));
}

}  // namespace tilednn::ops
