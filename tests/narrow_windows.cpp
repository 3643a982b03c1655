// Windows on channels-last data in narrow types, which random layouts seldom give enough channels.
#include "harness/harness.hpp"
#include "harness/narrowing.hpp"

namespace harness {
namespace {

using enum dnnl::algorithm;

Axes random_axes(Random& random) {
  const bool are_common = random.chance(0.5);
  Axes axes(random.pick({1, 2, 2, 2, 3}));
  for (Axis& axis : axes) {
    const bool is_last = &axis == &axes.back();
    axis.kernel = are_common ? 3 : random.between(1, is_last ? 9 : 4);
    axis.stride = random.pick({1, 1, 2, are_common ? 2 : 3});
    axis.gap = are_common && is_last ? 0 : random.pick({0, 0, 0, 1});
    axis.input = axis.reach() + random.between(0, is_last ? random.pick({12, 70}) : 3);
    axis.before = random.between(0, axis.kernel - 1);
    axis.after = random.between(0, axis.kernel - 1);
  }
  return axes;
}

Problem random_convolution(Random& random) {
  Convolution shape{.batch = random.between(1, 2), .axes = random_axes(random)};
  shape.groups = random.pick<int64_t>({16, 16, 48, 80, random.between(8, 40)});
  if (random.chance(0.25)) {
    shape.inputs = random.pick({1, 2, 3, 4, 8});
    shape.outputs = random.pick({1, 2, 3, 4, 8});
    if (random.chance(0.2)) shape.inputs = shape.outputs = 16;
    shape.groups = random.between(2, 9);
  }
  if (random.chance(0.15)) shape.algorithm = deconvolution_direct;
  Problem problem = dressed(random, shape);
  if (random.chance(0.5)) return problem;
  problem = convolution_problem(random, shape);
  if (random.chance(0.7)) add_bias(random, problem);
  if (random.chance(0.6))
    problem.post_ops = {random_function(random, random.pick({eltwise_clip, eltwise_relu}))};
  if (random.chance(0.3)) problem.post_ops = {{PostOp::kEltwise, eltwise_relu}};
  return problem;
}

Problem random_channelwise(Random& random) {
  const int64_t batch = random.between(1, 2), channels = random.between(9, 300);
  if (random.chance(0.7)) return random_convolution(random);
  if (random.chance(0.2)) {
    const int64_t even = 4 * random.between(5, 30);
    return resampling_problem(random, resampling_nearest, {batch, even, 5, 7},
                              {batch, even, random.size(12), random.size(12)});
  }
  return pooling_problem(
      random,
      {batch, channels, random.chance(0.2) ? Axes{{14, 14}, {13, 13}} : random_axes(random),
       random.pick({pooling_max, pooling_avg_include_padding, pooling_avg_exclude_padding})});
}

Problem channels_last(Problem problem) {
  for (const int arg : {kSrc, kDst}) problem.lay_out(arg, dense(problem.dims(arg), "a*b"));
  return problem;
}

DataType random_half(Random& random) { return random.pick({kBf16, kBf16, kF16}); }

TEST(NarrowWindows, OfHalves) {
  for_each_case(150, [](Random& random) {
    const Problem problem = channels_last(random_channelwise(random));
    EXPECT_TRUE(is_right(in_floats(random, problem, random_half(random))));
  });
}

// Whatever is widened goes a few images at a time, once a batch outgrows the cache.
TEST(NarrowWindows, OfLargeBatches) {
  for_each_case(1, [](Random& random) {
    const int64_t batch = 4, channels = 40;
    const Axes axes{{83, 1}, {83, 2}};
    const Problem depthwise =
        dressed(random, Convolution{.batch = batch, .axes = axes, .groups = channels});
    const Problem pooling = pooling_problem(random, {batch, channels, axes, pooling_max});
    for (Problem problem : {depthwise, gradient_problem(random, pooling)}) {
      problem.lay_out(problem.input, dense(problem.dims(problem.input)));
      EXPECT_TRUE(is_right(in_floats(random, problem, random_half(random))));
    }
  });
}

TEST(NarrowWindows, OfBands) {
  for_each_case(60, [](Random& random) {
    const auto axis = [&] {
      return Axis{.input = random.between(3, 13),
                  .kernel = 3,
                  .before = random.between(0, 2),
                  .after = random.between(0, 2)};
    };
    const Convolution shape{
        .batch = random.between(1, 2), .axes = {axis(), axis()}, .groups = random.between(8, 140)};
    Problem problem = channels_last(convolution_problem(random, shape));
    if (random.chance(0.7)) add_bias(random, problem);
    if (random.chance(0.5)) problem.post_ops = {random_function(random, eltwise_clip)};
    problem = in_floats(random, problem, kBf16);
    problem.lay_out(kDst, dense(problem.dims(kDst), "a*b", kBf16));
    for (const int arg : {kSrc, kWeights})
      if (random.chance(0.2)) problem.values(arg)[0] = INFINITY;
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowWindows, GradientsOfDepthwiseWeights) {
  for_each_case(40, [](Random& random) {
    const Convolution shape{.batch = random.pick({1, 2, 9}),
                            .axes = random_axes(random),
                            .groups = random.pick<int64_t>({32, 48, random.between(30, 70)}),
                            .propagation = Propagation::forward_training};
    Problem problem = in_floats(
        random, gradient_problem(random, convolution_problem(random, shape), Gradient::kWeights),
        kBf16);
    for (const int arg : {kSrc, gradient_of(kDst)})
      problem.lay_out(arg, dense(problem.dims(arg), "a*b", kBf16));
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowWindows, OfBytes) {
  for_each_case(200, [](Random& random) {
    Problem problem = in_int8(random, channels_last(random_channelwise(random)));
    if (problem.has(scales_of(kDst)) && random.chance(0.2))
      problem.values(scales_of(kDst))[0] *= -1;
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowWindows, OfPlanesInPieces) {
  for_each_case(12, [](Random& random) {
    const int64_t channels = random.pick({1, 1, 4, 16, 20});
    const Convolution shape{.batch = 2,
                            .inputs = channels,
                            .outputs = channels,
                            .axes = Axes(2, {.input = 36, .kernel = 2, .before = 1}),
                            .groups = random.between(40, 80) / channels};
    Problem problem = dressed(random, shape);
    for (const int arg : {kSrc, kDst}) problem.lay_out(arg, dense(problem.dims(arg)));
    EXPECT_TRUE(is_right(random.chance(0.7) ? in_floats(random, problem, random_half(random))
                                            : in_int8(random, problem)));
  });
}

// Padding holds the zero point, unless the source's type cannot.
TEST(NarrowWindows, ZeroPointsInAndOutOfRange) {
  for_each_case(70, [](Random& random) {
    const int64_t channels = random.pick({1, 1, 3, 4});
    Convolution shape{
        .inputs = channels, .outputs = channels, .axes = random_axes(random), .groups = 20};
    if (random.chance(0.4)) shape.groups = 0, shape.outputs = 32;
    Problem problem = in_int8(random, channels_last(convolution_problem(random, shape)));
    problem.add_zero_points(random, kSrc, {random.pick({0, 2}), kS32});
    const int reach = random.pick({0, 300});
    for (double& point : problem.values(zero_points_of(kSrc)))
      point = random.between(-reach, 127 + reach);
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(NarrowWindows, NanAndInfinityReachOnlyTheirOutputs) {
  for_each_case(100, [](Random& random) {
    Problem problem = channels_last(random_channelwise(random));
    for (const int arg : {kSrc, kWeights, kBias}) {
      if (!problem.has(arg) || random.chance(arg == kSrc ? 0.2 : 0.6)) continue;
      std::vector<double>& values = problem.values(arg);
      for (int64_t left = random.size(20); left > 0; --left)
        values[random.between(0, std::ssize(values) - 1)] =
            random.pick({kNan, -kNan, kInfinity, -kInfinity});
    }
    EXPECT_TRUE(is_right(in_floats(random, problem, random_half(random))));
  });
}

}  // namespace
}  // namespace harness
