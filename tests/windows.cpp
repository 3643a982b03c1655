// The window family on blocked data, and on windows that random problems are too small for.
#include "harness/harness.hpp"
#include "harness/narrowing.hpp"

namespace harness {
namespace {

using enum dnnl::algorithm;
constexpr auto kTraining = Propagation::forward_training;

Axes random_axes(Random& random) {
  Axes axes(2);
  for (Axis& axis : axes) {
    axis = {random.between(5, 14), random.between(1, 5), random.between(1, 2)};
    axis.before = axis.after = random.between(0, axis.kernel / 2);
  }
  return axes;
}

Problem random_channelwise(Random& random, int64_t batch, int64_t channels) {
  const Axes axes = random_axes(random);
  const Dims dims{batch, channels, axes[0].input, axes[1].input};
  switch (random.between(0, 3)) {
    case 0: {
      const Algorithm algorithm = random.pick({convolution_direct, deconvolution_direct});
      Problem problem =
          convolution_problem(random, {batch, 1, 1, axes, algorithm, channels, kTraining});
      if (random.chance(0.5)) add_bias(random, problem);
      return problem;
    }
    case 1:
      return pooling_problem(
          random, {batch, channels, axes, random.pick({pooling_max, pooling_avg_exclude_padding}),
                   kTraining});
    case 2:
      return lrn_problem(random, dims,
                         {random.pick({lrn_across_channels, lrn_within_channel}), 5, 3, 0.75, 1});
    default:
      return resampling_problem(random, random.pick({resampling_nearest, resampling_linear}), dims,
                                {batch, channels, random.size(20), random.size(20)});
  }
}

void lay_out_in_blocks(Random& random, Problem& problem) {
  const Tag tag = random.pick({Tag::aBcd16b, Tag::aBcd16b, Tag::aBcd8b, Tag::aBcd4b});
  for (auto& [arg, operand] : problem.operands) {
    if (!operand.described) continue;
    if (operand.dims.size() == 4 && operand.dims[1] > 1)
      operand.desc = {operand.dims, operand.type(), random.chance(0.9) ? tag : Tag::acdb};
    if (operand.dims.size() == 5)
      operand.desc = {operand.dims, operand.type(),
                      random.pick({Tag::any, Tag::abcde, Tag::Abcde16a, Tag::Abcde8a})};
  }
}

TEST(Windows, OnBlocksOfChannels) {
  for_each_case(300, [](Random& random) {
    const int64_t ragged = random.chance(0.5) ? random.between(1, 14) : 0;
    Problem problem =
        random_channelwise(random, random.between(1, 3), 16 * random.between(1, 3) - ragged);
    if (random.chance(0.5)) {
      const bool of_weights = problem.has(kWeights) && random.chance(0.5);
      problem.propagation = kTraining;
      problem =
          gradient_problem(random, problem, of_weights ? Gradient::kWeights : Gradient::kData);
    } else if (!problem.operation.starts_with("lrn")) {
      add_post_ops(random, problem, {PostOp::kEltwise, PostOp::kBinary});
    }
    if (random.chance(0.2))
      problem.widen();
    else if (random.chance(0.3) && !problem.has(kWeights) && !problem.has(kDiffWeights))
      problem = in_floats(random, problem, kBf16);
    lay_out_in_blocks(random, problem);
    EXPECT_TRUE(is_right(problem));
  });
}

Problem in_order(Problem problem, const char* order) {
  for (auto& [arg, operand] : problem.operands)
    if (operand.described && operand.dims.size() == problem.dims(problem.input).size() &&
        arg != kWeights)
      operand.desc = dense(operand.dims, order, operand.type());
  return problem;
}

Problem random_square_convolution(Random& random) {
  const int64_t stride = random.between(1, 2), kernel = random.pick({3, 3, 4});
  Axes axes(random.chance(0.15) ? 3 : 2);
  for (Axis& axis : axes) {
    axis = {.kernel = kernel, .stride = stride};
    axis.gap = stride == 1 && random.chance(0.3) ? random.between(1, 3) : 0;
    axis.before = random.between(0, kernel - 1);
    axis.after = random.between(0, kernel - 1);
    axis.input = axis.reach() + random.between(0, axes.size() == 3 ? 4 : 14);
  }
  const Algorithm algorithm = random.pick({convolution_direct, deconvolution_direct});
  Problem problem = convolution_problem(
      random, {random.between(1, 3), 1, 1, axes, algorithm, random.between(17, 70), kTraining});
  if (random.chance(0.5)) add_bias(random, problem);
  return problem;
}

TEST(Windows, InSquares) {
  for_each_case(150, [](Random& random) {
    Problem problem = random_square_convolution(random);
    if (random.chance(0.6))
      problem =
          gradient_problem(random, problem, random.pick({Gradient::kWeights, Gradient::kData}));
    else
      add_post_ops(random, problem, {PostOp::kEltwise, PostOp::kSum});
    EXPECT_TRUE(is_right(in_order(problem, random.pick({"a*b", "a*b", ""}))));
  });
}

// The last source meets no output by the first taps, though a square has room for one there.
TEST(Windows, AnInfiniteSourceReachesOnlyItsOwnWeights) {
  Random random(1);
  const Axes axes{{7, 3}, {7, 3}};
  Problem problem = gradient_problem(
      random, convolution_problem(random, {1, 1, 1, axes, convolution_direct, 40, kTraining}),
      Gradient::kWeights);
  problem.values(kSrc).back() = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(is_right(in_order(problem, "a*b")));
}

TEST(Windows, TrainingInHalves) {
  for_each_case(120, [](Random& random) {
    // Planes are widened a few at a time, if they are large.
    const bool is_planar = random.chance(0.1);
    Axes axes = random_axes(random);
    for (Axis& axis : axes) axis.input += is_planar ? 20 : 0;
    const Algorithm algorithm = random.pick(
        {pooling_max, pooling_max, pooling_avg_include_padding, pooling_avg_exclude_padding});
    Problem problem = pooling_problem(
        random, {2, random.between(is_planar ? 50 : 9, 170), axes, algorithm, kTraining});
    for (double& value : problem.values(kSrc))
      if (random.chance(0.2)) value = random.pick({0., -0., -1.});
    if (random.chance(0.7)) problem = gradient_problem(random, problem);
    problem = in_floats(random, problem, random.pick({kBf16, kF16}));
    EXPECT_TRUE(is_right(in_order(problem, is_planar ? "" : "a*b")));
  });
}

void expect_gradient_in_both_orders(Random& random, const Problem& forward) {
  Problem problem = gradient_problem(random, forward);
  for (const char* order : {"", "a*b"}) {
    problem.lay_out_all([&](const Operand& operand) { return dense(operand.dims, order); });
    EXPECT_TRUE(is_right(problem));
  }
}

TEST(Windows, GradientOfAWideMaximum) {
  for_each_case(20, [](Random& random) {
    Axes axes = random_axes(random);
    for (Axis& axis : axes) {
      axis.kernel = random.between(4, 18);
      axis.gap = random.between(0, 1);
      axis.input += axis.reach();
    }
    expect_gradient_in_both_orders(
        random, pooling_problem(random, {2, random.size(40), axes, pooling_max, kTraining}));
  });
}

TEST(Windows, LrnOverAHugeWindow) {
  for_each_case(1, [](Random& random) {
    Problem problem = lrn_problem(random, {1, 2, 13, 13, 13}, {lrn_within_channel, 25, 3, 0.75, 1});
    problem.propagation = kTraining;
    expect_gradient_in_both_orders(random, problem);
  });
}

TEST(Windows, GradientOfMeansThatOverlapByTheThousand) {
  Random random(1);
  constexpr int64_t kTaps = 16'400, kDepth = 2 * kTaps - 1;
  const Axes axes{{kDepth, kTaps}, {2, 1}, {2, 1}};
  Problem problem = gradient_problem(
      random, pooling_problem(random, {1, 4, axes, pooling_avg_include_padding, kTraining}));
  std::ranges::fill(problem.values(kDiffDst), 1);
  const std::vector<double> result = Execution(problem).run().at(kDiffSrc);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t depth = i / 4 % kDepth, windows = std::min(depth + 1, kDepth - depth);
    ASSERT_FLOAT_EQ(result[i], double(windows) / kTaps) << i;
  }
}

}  // namespace
}  // namespace harness
