// The shapes for which the CPU's tile takes pixels, groups or terms in an order of their own.
#include <omp.h>

#include "harness/harness.hpp"
#include "harness/narrowing.hpp"

namespace harness {
namespace {

Axis padded_axis(Random& random, int64_t most_inputs, int64_t most_taps, int64_t most_stride) {
  Axis axis{.kernel = random.between(1, most_taps),
            .stride = random.between(1, most_stride),
            .gap = random.chance(0.2)};
  axis.before = random.between(0, axis.reach() - 1);
  axis.after = random.between(0, axis.reach() - 1);
  axis.input = random.between(axis.reach(), axis.reach() + most_inputs);
  return axis;
}

Algorithm either_way(Random& random) {
  return random.pick({Algorithm::convolution_direct, Algorithm::deconvolution_direct});
}

Problem channels_last(Random& random, const Convolution& shape) {
  Problem problem = convolution_problem(random, shape);
  for (const int data : {kSrc, kDst}) problem.lay_out(data, dense(problem.dims(data), "a*b"));
  const Dims dims = problem.dims(kWeights);
  problem.lay_out(kWeights,
                  random.chance(0.6) ? any(dims) : dense(dims, random.pick({"", "a*b", "*ba"})));
  return problem;
}

void expect_right_on_any_threads(const Problem& problem) {
  EXPECT_TRUE(is_right(problem));
  const int before = omp_get_max_threads();
  const auto run_on = [&](int threads) {
    omp_set_num_threads(threads);
    return Execution(problem).run();
  };
  EXPECT_TRUE(same_bits(run_on(1), run_on(5))) << problem.describe();
  omp_set_num_threads(before);
}

void add_epilogue(Random& random, Problem& problem) {
  if (random.chance(0.7)) add_bias(random, problem);
  if (random.chance(0.4))
    problem.append(random, {PostOp::kSum, Algorithm::undef, 1}, problem.dims(kDst));
  if (random.chance(0.6)) {
    const auto activation = random.pick({Algorithm::eltwise_relu, Algorithm::eltwise_abs});
    problem.append(random, {PostOp::kEltwise, activation}, problem.dims(kDst));
  }
}

void expect_right_forward(Random& random, const Convolution& shape) {
  Problem problem = channels_last(random, shape);
  add_epilogue(random, problem);
  if (random.chance(0.3))
    problem = random.chance(0.5) ? in_floats(random, problem, kBf16) : in_int8(random, problem);
  expect_right_on_any_threads(problem);
}

TEST(TileOrders, SmallImagesGoTapByTap) {
  for_each_case(30, [](Random& random) {
    const Axes axes{padded_axis(random, 2, 3, 1), padded_axis(random, 3, 5, 2)};
    expect_right_forward(
        random, {1, random.between(130, 330), random.between(8, 90), axes, either_way(random)});
  });
}

TEST(TileOrders, GroupsLieSideBySide) {
  for_each_case(30, [](Random& random) {
    const Axes axes{padded_axis(random, 5, 3, 2), padded_axis(random, 8, 3, 2)};
    expect_right_forward(random, {random.between(1, 2), random.pick<int64_t>({16, 17, 24}),
                                  random.pick<int64_t>({16, 16, 20, 32}), axes, either_way(random),
                                  random.between(2, 9)});
  });
}

TEST(TileOrders, FewColumnsTakePairsOrLongLines) {
  for_each_case(60, [](Random& random) {
    const Axes axes{padded_axis(random, 3, 3, 2), padded_axis(random, 130, 3, 2)};
    expect_right_forward(random, {random.between(1, 2), random.between(1, 25),
                                  random.between(5, 32), axes, either_way(random)});
  });
}

TEST(TileOrders, TheLastChunkOfPairsMayBeOneChannel) {
  Random random(1);
  const Axis axis{.input = 30, .kernel = 7};
  for (const int64_t outputs : {8, 16, 24}) {
    Problem problem = channels_last(random, {1, 97, outputs, {{.input = 9, .kernel = 7}, axis}});
    problem.lay_out(kWeights, dense(problem.dims(kWeights), ""));
    EXPECT_TRUE(is_right(problem));
  }
}

TEST(TileOrders, LargeImagesGoOneByOne) {
  for_each_case(4, [](Random& random) {
    const Axis axis{.input = random.between(46, 52), .kernel = 3, .before = 1, .after = 1};
    expect_right_forward(random, {random.between(2, 5), 2, random.between(3, 18), {axis, axis}});
  });
}

TEST(TileOrders, PhasesGoBandByBand) {
  for_each_case(20, [](Random& random) {
    Axes axes{padded_axis(random, 60, 4, 3), padded_axis(random, 90, 4, 3)};
    if (random.chance(0.4)) axes = {padded_axis(random, 2000, 5, 4)};
    expect_right_forward(random, {random.between(1, 3), random.between(2, 9), random.between(2, 19),
                                  axes, Algorithm::deconvolution_direct});
  });
}

TEST(TileOrders, BlocksOfChannelsStayInPlace) {
  using Tag = dnnl::memory::format_tag;
  for_each_case(60, [](Random& random) {
    const bool is_deep = random.chance(0.3);
    const Axes axes{padded_axis(random, 2, 3, 2), padded_axis(random, is_deep ? 2 : 40, 3, 2)};
    Problem problem = channels_last(
        random, {random.between(1, 2), is_deep ? 400 : random.pick<int64_t>({3, 16, 24, 48}),
                 random.pick<int64_t>({16, 24, 32, 80}), axes, either_way(random)});
    for (const int data : {kSrc, kDst}) {
      const Tag tag = random.pick({Tag::nChw16c, Tag::nChw16c, Tag::nChw8c, Tag::nhwc, Tag::nchw});
      problem.lay_out(data, Desc(problem.dims(data), kF32, tag));
    }
    add_epilogue(random, problem);
    if (random.chance(0.3))
      problem.append(random, {PostOp::kBinary, Algorithm::binary_add}, problem.dims(kDst));
    expect_right_on_any_threads(problem);
  });
}

TEST(TileOrders, AnAxisOfOneMayHaveAnyStride) {
  Random random(2);
  const Axis padded{.input = 1, .kernel = 3, .stride = 2, .before = 4, .after = 4};
  const Problem dense_problem = channels_last(random, {1,
                                                       16,
                                                       16,
                                                       {padded, {.input = 9, .kernel = 3}},
                                                       Algorithm::convolution_direct,
                                                       0,
                                                       Propagation::forward_training});
  for (const int64_t far : {int64_t{1} << 35, int64_t{1} << 60}) {
    Problem problem = dense_problem;
    problem.lay_out(kSrc, Desc(problem.dims(kSrc), kF32, Dims{far, 1, far, 16}));
    EXPECT_TRUE(is_right(problem));
    EXPECT_TRUE(is_right(gradient_problem(random, problem, Gradient::kWeights)));
  }
}

TEST(TileOrders, GradientsGoTapByTap) {
  for_each_case(40, [](Random& random) {
    Axes axes{padded_axis(random, 20, 3, 2), padded_axis(random, 25, 3, 2)};
    if (random.chance(0.3)) axes = {padded_axis(random, 1300, 3, 2)};
    const bool has_groups = random.chance(0.3);
    const Convolution shape{random.between(1, 3),
                            random.pick<int64_t>({13, 16, 40}),
                            random.pick<int64_t>({16, 24, has_groups ? 19 : 70}),
                            axes,
                            either_way(random),
                            has_groups ? 2 : 0,
                            Propagation::forward_training};
    expect_right_on_any_threads(
        gradient_problem(random, channels_last(random, shape), Gradient::kWeights));
  });
}

}  // namespace
}  // namespace harness
