#include "harness/options.hpp"

#include <algorithm>

namespace harness {

using enum dnnl::algorithm;
using enum PostOp::Kind;

PostOp random_function(Random& random, Algorithm algorithm) {
  const auto with = [&](float alpha, float beta) {
    return PostOp{kEltwise, algorithm, alpha, beta};
  };
  const float slope = random.pick({1.f, 1.f, 0.1f, 1.702f, -0.75f});
  const float offset = random.pick({0.f, 0.5f, 0.3f, -2.f});
  switch (algorithm) {
    case eltwise_relu:
      return with(random.chance(0.6) ? 0 : slope, 0);
    case eltwise_relu_use_dst_for_bwd:
      return with(std::abs(offset), 0);
    case eltwise_elu_use_dst_for_bwd:
      return with(std::abs(slope), 0);
    case eltwise_elu:
    case eltwise_soft_relu:
    case eltwise_swish:
      return with(slope, 0);
    case eltwise_linear:
      return with(slope, offset);
    case eltwise_hardsigmoid:
    case eltwise_hardswish:
      return with(random.pick({1 / 6.f, 0.2f, 1.f}), 0.5f);
    case eltwise_clip:
    case eltwise_clip_v2:
    case eltwise_clip_v2_use_dst_for_bwd:
      return with(offset, random.pick({0.75f, 6.f}));
    case eltwise_pow:
      return with(slope, random.pick({0.f, 0.5f, 1.f, 1.5f, 2.f, 3.f, 0.3f}));
    default:
      return with(0, 0);
  }
}

void add_post_ops(Random& random, Problem& problem, const std::vector<PostOp::Kind>& kinds,
                  Dims dims) {
  const bool whole = dims.empty();
  if (whole) dims = problem.dims(kDst);
  for (int left = random.pick({0, 0, 0, 1, 1, 2, 2, 3, 5}); left > 0; --left) {
    PostOp post_op{random.pick(kinds)};
    if (post_op.kind == kEltwise) {
      post_op = random_function(
          random, random.chance(0.5) ? random.pick({eltwise_relu, eltwise_relu, eltwise_clip})
                                     : random.pick(eltwise_algorithms()).algorithm);
    } else if (post_op.kind == kSum) {
      post_op.alpha = random.pick({1.f, 1.f, 0.3f, -2.f});
    } else if (post_op.kind == kBinary) {
      post_op.algorithm = random.chance(0.4) ? random.pick({binary_add, binary_mul, binary_select})
                                             : random.pick(binary_algorithms()).algorithm;
      if (post_op.algorithm == binary_select && !whole) continue;  // It cannot broadcast.
    }
    problem.append(random, post_op, dims);
  }
}

void draw_layouts(Random& random, Problem& problem, const std::vector<int>& may_be_any) {
  const bool alike = random.chance(0.5);
  const Random data_layout(random.between(0, 1 << 30));
  for (auto& [arg, operand] : problem.operands) {
    if (!operand.described) continue;
    Random same_draws = data_layout;
    const bool is_weights = arg == kWeights || arg == kDiffWeights;
    Random& source = alike && !is_weights && arg != kBias ? same_draws : random;
    operand.desc = random_layout(source, operand.dims, operand.desc.get_data_type());
    if (std::ranges::count(may_be_any, arg) && random.chance(is_weights ? 0.4 : 0.15))
      operand.desc = any(operand.dims, operand.type());
  }
  if (problem.in_place && is_any(problem.desc(problem.input))) problem.in_place = false;
  if (problem.in_place) problem.make_in_place();
  problem.user_scratchpad = random.chance(0.5);
}

void redraw_layouts(Random& random, Problem& problem) {
  std::vector<int> were_any;
  for (const auto& [arg, operand] : problem.operands)
    if (is_any(operand.desc)) were_any.push_back(arg);
  draw_layouts(random, problem, were_any);
}

Problem in_doubles(Random& random, Problem problem) {
  problem.widen();
  redraw_layouts(random, problem);
  for (auto& [arg, operand] : problem.operands) {
    if (operand.type() != kF64) continue;
    for (double& value : operand.values) value *= 1 + 0x1p-24 * random.fraction();
  }
  return problem;
}

void draw_attributes(Random& random, Problem& problem, int channel_mask) {
  if (random.chance(0.2)) {
    if (random.chance(0.5)) problem.add_scales(random, kSrc, 0);
    if (random.chance(0.7)) problem.add_scales(random, kWeights, random.pick({0, channel_mask}));
    if (random.chance(0.5)) problem.add_scales(random, kDst, 0);
  }
  add_post_ops(random, problem, {kEltwise, kEltwise, kSum, kSum, kBinary, kBinary, kPrelu});
}

}  // namespace harness
