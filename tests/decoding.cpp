// Sizes that reach each kernel for narrow weights and its edges, which random problems seldom do.
#include "harness/harness.hpp"

namespace harness {
namespace {

using enum dnnl::memory::data_type;

enum class Coding { kPlain, kScaled, kShifted };

// An empty `order` is `any`.
Problem coded_matmul(Random& random, const Dims& src, const Dims& weights, DataType type,
                     std::string_view order) {
  Problem problem = matmul_problem(random, src, weights);
  problem.lay_out(kSrc, dense(src, "", random.pick({f32, bf16, f16})));
  problem.lay_out(kWeights, order.empty() ? any(weights, type) : dense(weights, order, type));
  problem.fpmath_covers_integers = true;
  const Format& format = format_of(type);
  const double most = std::min(format.highest, 255.), least = std::max(format.lowest, -most - 1);
  for (double& value : problem.values(kWeights))
    value = nearest(type, least + (most - least) * random.fraction());
  return problem;
}

void add_groups(Random& random, Problem& problem, Coding coding, const Dims& groups) {
  const int all = (1 << problem.dims(kWeights).size()) - 1;
  const DataType type = problem.operands.at(kWeights).type();
  if (coding >= Coding::kScaled)
    problem.add_scales(random, kWeights, {all, random.pick({f32, bf16, f16}), groups});
  if (coding == Coding::kShifted && is_integer(type))
    problem.add_zero_points(random, kWeights, {all, random.pick({type, s32}), groups});
}

TEST(Decoding, EveryTypeLayoutAndTile) {
  Random random(1);
  for (const DataType type : {f32, bf16, f16, s8, u8, s4, u4, f8_e5m2, f8_e4m3, f4_e2m1, f4_e3m0})
    for (const char* order : {"ab", "ba", ""})
      for (const Coding coding : {Coding::kPlain, Coding::kScaled, Coding::kShifted})
        for (const int64_t rows : {1, 2, 7, 25}) {
          const int64_t depth = coding == Coding::kPlain ? 38 : 64, columns = *order ? 70 : 190;
          Problem problem = coded_matmul(random, {rows, depth}, {depth, columns}, type, order);
          add_groups(random, problem, coding, {32, 1});
          EXPECT_TRUE(is_right(problem));
        }
}

TEST(Decoding, GroupsMeetSlabsAndBlocksAnywhere) {
  for_each_case(24, [](Random& random) {
    const int64_t group = random.pick({1, 6, 16, 32, 48, 100, 320, 1100});
    const int64_t depth = 2 * group * random.between(1, 1200 / group),
                  across = random.pick({1, 1, 1, 16, 24});
    const int64_t columns = 2 * across * random.between(1, 150 / across);
    Problem problem =
        coded_matmul(random, {random.pick({1, 1, 3, 5, 26}), depth}, {depth, columns},
                     random.pick({s8, u8, s4, u4, f8_e4m3}), random.pick({"ab", "ba", ""}));
    add_groups(random, problem, random.pick({Coding::kScaled, Coding::kShifted}), {group, across});
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Decoding, ManyRowsOfBf16TakePanelsOfWords) {
  for_each_case(40, [](Random& random) {
    const int64_t group = random.pick({2, 7, 32, 48, 128, 600});
    const int64_t depth = 2 * group * random.between(1, 600 / group);
    const DataType type = random.pick({s8, u8, s4, u4, f8_e4m3, f4_e2m1});
    Problem problem =
        coded_matmul(random, {random.between(15, 30), depth}, {depth, 2 * random.between(8, 60)},
                     type, random.pick({"ab", "ba", ""}));
    problem.lay_out(kSrc, dense(problem.dims(kSrc), "", bf16));
    add_groups(random, problem, random.pick({Coding::kPlain, Coding::kScaled, Coding::kShifted}),
               {group, 1});
    if (random.chance(0.7)) problem.fpmath = dnnl::fpmath_mode::bf16;
    EXPECT_TRUE(is_right(problem));
  });
}

// Zero points of a wider type may lie outside the range of the weights.
TEST(Decoding, FewRowsOfBf16MeetPairsInRegisters) {
  for_each_case(150, [](Random& random) {
    const int64_t group = random.pick({2, 7, 32, 32, 64, 96, 128});
    const int64_t depth = 2 * group * random.between(1, 200 / group);
    const DataType type = random.pick({bf16, s8, u8, s4, s4, u4, u4, f4_e2m1, f4_e3m0});
    Problem problem =
        coded_matmul(random, {random.between(1, 9), depth},
                     {depth, random.pick({64, 70, 128, 200})}, type, random.pick({"ab", "ba", ""}));
    problem.lay_out(kSrc, dense(problem.dims(kSrc), "", bf16));
    add_groups(random, problem, random.pick({Coding::kPlain, Coding::kScaled, Coding::kShifted}),
               {group, 1});
    const int zeros = zero_points_of(kWeights);
    if (problem.operands.contains(zeros) && problem.operands.at(zeros).type() == s32)
      problem.values(zeros)[0] = random.pick({-129, -9, -1, 8, 16, 128, 256});
    problem.fpmath = dnnl::fpmath_mode::bf16;
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Decoding, BatchesShareWeightsOrHaveTheirOwn) {
  for_each_case(40, [](Random& random) {
    const auto batches = [&](int64_t rows, int64_t columns) {
      return Dims{random.pick({1, 2}), random.pick({1, 3}), rows, columns};
    };
    const Dims src = batches(random.pick({1, 2, 90}), 64), weights = batches(64, 72);
    Problem problem = coded_matmul(random, src, weights, random.pick({bf16, s8, u4}),
                                   random.pick({"abcd", "abdc", "badc", ""}));
    add_groups(random, problem, random.pick({Coding::kPlain, Coding::kShifted}), {32, 1});
    problem.append(random, {PostOp::kBinary, Algorithm::binary_add}, problem.dims(kDst));
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Decoding, ATransposedSourceAgainstFewColumnsIsTheWeights) {
  for_each_case(60, [](Random& random) {
    const int64_t batch = random.size(3), rows = random.between(64, 300), depth = random.size(200);
    const Dims result{batch, rows, random.between(1, 4)};
    const int64_t source_batch = random.pick({batch, batch, int64_t{1}});
    Problem problem = matmul_problem(
        random, {source_batch, rows, depth},
        {source_batch == 1 ? batch : random.pick({batch, int64_t{1}}), depth, result[2]});
    if (random.chance(0.7))
      problem.add(random, kBias, dense(random.pick<Dims>({{1, 1, result[2]}, {1, rows, 1}})));
    if (random.chance(0.3)) problem.append(random, {PostOp::kSum, Algorithm::undef, 2}, result);
    if (random.chance(0.5))
      problem.append(random, {PostOp::kBinary, Algorithm::binary_mul}, result);
    const DataType type = random.pick({bf16, bf16, f16});
    problem.lay_out(kSrc, dense(problem.dims(kSrc), "acb", type));
    problem.lay_out(kWeights, dense(problem.dims(kWeights), random.pick({"abc", "acb"}), type));
    problem.lay_out(kDst, dense(result, random.pick({"abc", "acb"}), random.pick({f32, type})));
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Decoding, LargeWeightsOfWideTypesAreStreamed) {
  Random random(3);
  for (const auto& [type, order] : {std::pair{f32, ""}, {f32, "ab"}, {bf16, "ab"}}) {
    Problem problem = coded_matmul(random, {2, 250}, {250, 4300}, type, order);
    problem.lay_out(kSrc, dense(problem.dims(kSrc), "", type));
    problem.add(random, kBias, dense({1, 4300}));
    EXPECT_TRUE(is_right(problem));
  }
}

TEST(Decoding, HugeTransposedWeightsOfBf16AreStreamed) {
  Random random(4);
  Problem problem = coded_matmul(random, {2, 1030}, {1030, 8150}, bf16, "ba");
  problem.lay_out(kSrc, dense(problem.dims(kSrc), "", bf16));
  EXPECT_TRUE(is_right(problem));
}

// Taking the zero point's share from a finished sum would leave its rounding error.
TEST(Decoding, WeightsAtTheirZeroPointGiveExactlyZero) {
  Random random(2);
  for (const char* order : {"ab", "ba", ""}) {
    Problem problem = coded_matmul(random, {2, 256}, {256, 192}, u8, order);
    add_groups(random, problem, Coding::kShifted, {128, 1});
    for (const int arg : {kWeights, zero_points_of(kWeights)})
      std::ranges::fill(problem.values(arg), 201);
    EXPECT_EQ(Execution(problem).run().at(kDst), std::vector<double>(size_t{2} * 192));
  }
}

}  // namespace
}  // namespace harness
