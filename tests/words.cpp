// The shapes and values for which bf16 and int8 products take routes of their own.
#include "harness/harness.hpp"
#include "harness/narrowing.hpp"

namespace harness {
namespace {

Axis random_axis(Random& random, int64_t most_taps) {
  Axis axis{.kernel = random.between(1, most_taps), .stride = random.between(1, 4)};
  axis.before = random.between(0, axis.kernel - 1);
  axis.after = random.between(0, axis.kernel - 1);
  axis.input = random.between(std::max<int64_t>(axis.kernel - axis.before, 1), 20);
  return axis;
}

Problem in_bf16_or_int8(Random& random, const Problem& problem) {
  return random.chance(0.5) ? in_floats(random, problem, kBf16) : in_int8(random, problem);
}

void lay_out_dense(Problem& problem, int arg, std::string_view order) {
  problem.lay_out(arg, dense(problem.dims(arg), order, problem.operands.at(arg).type()));
}

void leave_open(Problem& problem, int arg) {
  problem.lay_out(arg, any(problem.dims(arg), problem.operands.at(arg).type()));
}

TEST(Words, few_channels_beside_their_neighbours) {
  for_each_case(150, [](Random& random) {
    Convolution shape{random.between(1, 2),
                      random.pick<int64_t>({1, 2, 3, 3, 5}),
                      random.between(16, 70),
                      {random_axis(random, 3), random_axis(random, 16)}};
    if (random.chance(0.1)) shape.axes = {random_axis(random, 9)};
    if (random.chance(0.1))
      shape.axes = {random_axis(random, 2), random_axis(random, 2), random_axis(random, 3)};
    Problem problem = in_bf16_or_int8(random, convolution_problem(random, shape));
    lay_out_dense(problem, kSrc, random.pick({"a*b", "a*b", ""}));
    lay_out_dense(problem, kDst, random.pick({"a*b", "a*b", ""}));
    lay_out_dense(problem, kWeights, random.pick({"a*b", "*ba", ""}));
    if (random.chance(0.5)) leave_open(problem, kWeights);
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, pointwise_layers_of_planes) {
  for_each_case(40, [](Random& random) {
    const int64_t side = random.between(3, 20);
    const Convolution shape{random.between(1, 3),
                            2 * random.between(1, 40),
                            random.pick({side, random.between(1, 70)}),
                            {{random.between(1, 20), 1}, {side, 1}}};
    Problem problem = in_floats(random, dressed(random, shape), kBf16);
    for (const int arg : {kSrc, kWeights, kDst}) lay_out_dense(problem, arg, "");
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, few_rows_against_transposed_weights) {
  for_each_case(12, [](Random& random) {
    const int64_t rows = random.pick({16, 31, 48}), depth = 2 * random.between(200, 300);
    const int64_t columns = random.pick({rows, random.between(200, 400)});
    Problem problem = matmul_problem(random, {rows, depth}, {depth, columns});
    if (random.chance(0.7))
      problem.add(random, kBias, dense(random.pick<Dims>({{1, columns}, {rows, 1}})));
    problem = in_floats(random, problem, kBf16);
    lay_out_dense(problem, kSrc, "ab");
    lay_out_dense(problem, kWeights, "ba");
    lay_out_dense(problem, kDst, random.pick({"ab", "ba"}));
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, batches_of_few_rows_against_shared_transposed_weights) {
  for_each_case(8, [](Random& random) {
    const int64_t rows = random.pick({1, 1, 4, 16}), batch = 32 / rows;
    Problem problem = matmul_problem(random, {batch, rows, 512}, {1, 512, 512});
    if (random.chance(0.7))
      problem.add(random, kBias, dense(random.pick<Dims>({{1, 1, 512}, {1, rows, 1}})));
    problem = in_floats(random, problem, kBf16);
    for (const int arg : {kSrc, kDst}) lay_out_dense(problem, arg, "abc");
    lay_out_dense(problem, kWeights, "acb");
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, sums_of_several_chunks) {
  for_each_case(12, [](Random& random) {
    const int64_t rows = random.pick<int64_t>({1, 7, 50}), depth = random.between(4100, 9400);
    Problem problem = in_bf16_or_int8(
        random, matmul_problem(random, {rows, depth}, {depth, random.between(1, 70)}));
    lay_out_dense(problem, kWeights, random.pick({"ab", "ba"}));
    if (random.chance(0.4)) leave_open(problem, kWeights);
    EXPECT_TRUE(is_right(problem));
  });
}

// Below 128 a source may take an instruction that would saturate at 255.
TEST(Words, one_large_byte_among_small_ones) {
  for_each_case(40, [](Random& random) {
    const int64_t rows = random.between(1, 40), depth = 2 * random.between(1, 100);
    Problem problem = matmul_problem(random, {rows, depth}, {depth, random.between(1, 70)});
    problem.lay_out(kSrc, dense(problem.dims(kSrc), "", kU8));
    problem.lay_out(kWeights, dense(problem.dims(kWeights), random.pick({"ab", "ba"}), kS8));
    problem.lay_out(kDst, dense(problem.dims(kDst), "", kS32));
    std::ranges::fill(problem.values(kSrc), 127);
    std::ranges::fill(problem.values(kWeights), -128);
    EXPECT_TRUE(is_right(problem));
    problem.values(kSrc)[random.between(0, rows * depth - 1)] = 255;
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, weights_that_are_unsigned_or_shifted) {
  for_each_case(80, [](Random& random) {
    const int64_t depth = 2 * random.between(1, 400), cols = 2 * random.between(1, 40);
    const Dims weights{random.pick({1, 2}), depth, cols};
    Problem problem =
        matmul_problem(random, {random.pick({1, 2}), random.between(1, 20), depth}, weights);
    add_post_ops(random, problem, {PostOp::kEltwise, PostOp::kSum, PostOp::kBinary});
    problem = in_int8(random, problem);
    const DataType type = random.pick({kS8, kU8, kU8, DataType::u4});
    problem.lay_out(kWeights, dense(weights, random.pick({"abc", "acb"}), type));
    if (random.chance(0.3)) leave_open(problem, kWeights);
    for (double& value : problem.values(kWeights)) value = nearest(type, std::abs(value));
    if (random.chance(0.7))
      problem.add_zero_points(random, kWeights,
                              {random.pick({0, 4, 5}), random.pick({kS32, type})});
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, gradients_of_weights_over_pairs_of_images) {
  for_each_case(60, [](Random& random) {
    const Convolution shape{.batch = random.between(1, 5),
                            .inputs = random.chance(0.3) ? 3 : random.between(16, 40),
                            .outputs = random.between(16, 40),
                            .axes = {random_axis(random, 3), random_axis(random, 3)},
                            .groups = random.pick<int64_t>({0, 0, 2}),
                            .propagation = Propagation::forward_training};
    Problem problem =
        gradient_problem(random, convolution_problem(random, shape), Gradient::kWeights);
    if (random.chance(0.3)) {
      problem.fpmath = dnnl::fpmath_mode::bf16;
    } else {
      problem = in_floats(random, problem, kBf16);
    }
    for (const int arg : {kSrc, gradient_of(kDst)})
      lay_out_dense(problem, arg, random.pick({"", "a*b"}));
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, an_infinite_source_gives_an_infinite_gradient) {
  for_each_case(30, [](Random& random) {
    const Convolution shape{.batch = random.pick({1, 3}),
                            .inputs = 16,
                            .outputs = 16,
                            .axes = {{random.between(2, 7), 1}, {random.between(2, 5), 1}},
                            .propagation = Propagation::forward_training};
    Problem problem = in_floats(
        random, gradient_problem(random, convolution_problem(random, shape), Gradient::kWeights),
        kBf16);
    for (const int arg : {kSrc, gradient_of(kDst)}) lay_out_dense(problem, arg, "a*b");
    std::ranges::fill(problem.values(gradient_of(kDst)), 1);
    std::ranges::fill(problem.values(kSrc), kInfinity);
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Words, f32_rounded_to_bf16) {
  for_each_case(20, [](Random& random) {
    const int64_t depth = random.between(16, 70), cols = random.between(64, 90);
    Problem problem =
        random.chance(0.5)
            ? matmul_problem(random, {random.between(32, 70), depth}, {depth, cols})
            : convolution_problem(random, {1, depth, cols, Axes(2, {.input = 8, .kernel = 2})});
    problem.fpmath = dnnl::fpmath_mode::bf16;
    problem.lay_out_all([&](const Operand& operand) { return random_dense(random, operand.dims); });
    if (random.chance(0.5)) leave_open(problem, kWeights);
    EXPECT_TRUE(is_right(problem));
  });
}

}  // namespace
}  // namespace harness
