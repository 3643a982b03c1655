// Maps and folds on the shapes and blocked layouts that have paths of their own.
#include <cmath>

#include "harness/harness.hpp"

namespace harness {
namespace {

using enum Algorithm;

DataType any_common_type(Random& random) {
  return random.pick({kF32, kF32, kBf16, kBf16, kF16, DataType::s8, DataType::u8});
}

// Lays out every operand that has the shape of the input.
Problem data_in(Problem problem, DataType type, Tag tag) {
  const Dims dims = problem.dims(problem.input);
  for (auto& [arg, operand] : problem.operands)
    if (operand.dims == dims) operand.desc = Desc(dims, type, tag);
  return problem;
}

Tag any_blocks(Random& random) { return random.pick({Tag::aBcd16b, Tag::aBcd16b, Tag::aBcd8b}); }

TEST(BlockedMaps, RowsOfEveryLengthInPlaceOrNot) {
  for_each_case(120, [](Random& random) {
    const int64_t cols = random.pick(
        {random.size(130), random.between(120, 700), int64_t{1100}, 16 * random.between(1, 32)});
    const Dims dims{1, 1, random.between(1, 20000 / cols), cols};
    const Dims second{1, 1, random.chance(0.5) ? 1 : dims[2], random.chance(0.3) ? 1 : cols};
    Problem problem = binary_problem(
        random, random.pick({binary_add, binary_sub, binary_mul, binary_min}), dims, second);
    if (random.chance(0.3)) problem.append(random, {PostOp::kEltwise, eltwise_relu, 0.25}, dims);
    if (random.chance(0.2)) problem.append(random, {PostOp::kSum, undef, 2}, dims);
    problem = data_in(problem, any_common_type(random), Tag::abcd);
    if (!problem.reads_destination() && random.chance(0.5)) problem.make_in_place();
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(BlockedMaps, ARaggedLastBlockKeepsItsPaddingZero) {
  for_each_case(60, [](Random& random) {
    const Dims dims{random.size(3), random.size(50), random.size(30), random.size(30)};
    const Problem problem =
        random.chance(0.5)
            ? eltwise_problem(random, dims,
                              {PostOp::kEltwise, random.pick({eltwise_linear, eltwise_exp}), 2, 3})
            : binary_problem(random, binary_ge, dims, random.chance(0.5) ? dims : Dims{1, 1, 1, 1});
    EXPECT_TRUE(is_right(data_in(problem, any_common_type(random), any_blocks(random))));
  });
}

TEST(BlockedMaps, SoftmaxAlongWholeBlocks) {
  for_each_case(40, [](Random& random) {
    const Dims dims{random.size(2), 16 * random.pick({1, 2, 5, 70}), random.size(4),
                    random.size(12)};
    const Problem forward =
        softmax_problem(random, random.pick({softmax_accurate, softmax_log}), dims, 1);
    const DataType type = random.pick({kF32, kBf16, kF16});
    const Tag tag = any_blocks(random);
    EXPECT_TRUE(is_right(data_in(forward, type, tag)));
    EXPECT_TRUE(is_right(data_in(gradient_problem(random, forward), type, tag)));
  });
}

TEST(BlockedMaps, BatchNormalizationOfFewChannelsAndManyPixels) {
  using enum dnnl::normalization_flags;
  for_each_case(50, [](Random& random) {
    const Dims dims{random.size(2), random.pick<int64_t>({3, 16, 24, 32, 40}), random.size(20), 23};
    const auto flags =
        use_scale | use_shift | random.pick({none, use_global_stats, fuse_norm_relu});
    const Problem forward = normalization_problem(random, dims, {Normalization::kBatch, flags},
                                                  Propagation::forward_training);
    const DataType type = random.pick({kF32, kBf16, kF16});
    const Tag tag = random.chance(0.3) ? Tag::acdb : any_blocks(random);
    EXPECT_TRUE(is_right(data_in(forward, type, tag)));
    EXPECT_TRUE(is_right(data_in(gradient_problem(random, forward), type, tag)));
  });
}

TEST(BlockedMaps, ShuffleOfNarrowChannels) {
  for_each_case(40, [](Random& random) {
    const int groups = int(random.between(2, 5));
    const Dims dims{random.size(2), groups * random.between(2, 30), random.size(9),
                    random.size(20)};
    EXPECT_TRUE(is_right(data_in(shuffle_problem(random, dims, 1, groups), any_common_type(random),
                                 random.chance(0.5) ? Tag::acdb : any_blocks(random))));
  });
}

TEST(BlockedMaps, PreluGradientOfNarrowSlopes) {
  for_each_case(20, [](Random& random) {
    const Dims dims{2, random.size(70), random.size(9), random.size(20)};
    Problem problem = gradient_problem(random, prelu_problem(random, dims, {1, dims[1], 1, 1}));
    problem.lay_out_all([](const Operand& operand) { return dense(operand.dims, "", kBf16); });
    EXPECT_TRUE(is_right(data_in(problem, kBf16, random.pick({Tag::acdb, Tag::aBcd16b}))));
  });
}

TEST(BlockedMaps, WeightsInSmallBlocks) {
  for_each_case(80, [](Random& random) {
    const auto side = [&] { return 16 * random.between(1, 9) + random.pick({0, 0, 3}); };
    const bool is_matrix = random.chance(0.4);
    const int64_t kernel = random.pick({1, 3});
    const Dims dims = is_matrix ? Dims{side(), side()} : Dims{side(), side(), kernel, kernel};
    const Tag plain =
        is_matrix ? random.pick({Tag::ab, Tag::ba}) : random.pick({Tag::abcd, Tag::cdba});
    const Tag packed = is_matrix
                           ? random.pick({Tag::BA16a64b2a, Tag::BA16a32b4a})
                           : random.pick({Tag::ABcd8b16a2b, Tag::ABcd4b16a4b, Tag::ABcd16b16a});
    const DataType type = any_common_type(random);
    const bool packs = random.chance(0.7);
    Problem problem = reorder_problem(random, dims);
    for (double& value : problem.values(kSrc)) value = std::round(100 * value);
    problem.lay_out(kSrc, {dims, random.chance(0.3) ? kF32 : type, packs ? plain : packed});
    problem.lay_out(kDst, {dims, type, packs ? packed : plain});
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(BlockedMaps, ATileOfNarrowRowsStaysWithinItsTensors) {
  for_each_case(60, [](Random& random) {
    const Dims dims{random.between(17, 31), random.pick<int64_t>({256, 300, 512})};
    const DataType type = random.pick({kBf16, DataType::s8});
    const int64_t step = random.between(1, 2);
    Problem problem = reorder_problem(random, dims);
    for (double& value : problem.values(kSrc)) value = std::round(100 * value);
    problem.lay_out(kSrc, {dims, type, Dims{step * dims[1] + 8, step}});
    problem.lay_out(kDst, {dims, type, random.pick({Tag::ab, Tag::ba})});
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(BlockedMaps, LongRowsOfBytesSaturate) {
  for_each_case(30, [](Random& random) {
    const Dims dims{random.between(1, 9), random.between(64, 600)};
    Problem problem = reorder_problem(random, dims);
    for (double& value : problem.values(kSrc)) {
      value = random.chance(0.02) ? random.pick<double>({kNan, kInfinity, -kInfinity, 3e9, -4e4})
                                  : std::round(600 * value) / 2;
    }
    problem.lay_out(
        kDst, {dims, random.pick({DataType::s8, DataType::u8}), random.pick({Tag::ab, Tag::ba})});
    EXPECT_TRUE(is_right(problem));
  });
}

}  // namespace
}  // namespace harness
