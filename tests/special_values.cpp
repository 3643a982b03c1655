// NaN, infinities and denormals behave as in IEEE 754.
#include "harness/harness.hpp"

namespace harness {
namespace {

class SpecialValues : public EveryFamily {};
FOR_EVERY_FAMILY(SpecialValues);

TEST_P(SpecialValues, NanAndInfinityReachOnlyTheirOutputs) {
  for_each_case(80, [](Random& random) {
    Problem problem = draw(random, Size::kSmall);
    if (random.chance(0.15)) problem = in_doubles(random, problem);
    for (auto& [arg, operand] : problem.operands) {
      if (is_scales(arg) || operand.type() == DataType::s8) continue;
      if (random.chance(arg == problem.input ? 0.2 : 0.7)) continue;
      // Elsewhere the form of a formula decides between an infinity and NaN.
      const bool takes_infinities =
          (!problem.forward || problem.has(kWeights) || problem.has(kDiffWeights)) &&
          (operand.described || arg > kPostOpStep);
      for (int64_t left = random.size(6); left > 0; --left) {
        const int64_t at = random.between(0, std::ssize(operand.values) - 1);
        operand.values[at] = takes_infinities ? random.pick({kNan, kInfinity, -kInfinity}) : kNan;
      }
    }
    EXPECT_TRUE(is_right(problem));
  });
}

TEST_P(SpecialValues, DenormalsAreNotFlushed) {
  for_each_case(25, [](Random& random) {
    Problem problem = draw(random, Size::kSmall);
    problem.strip();
    for (const int arg : {problem.input, kSrc1}) {
      if (!problem.has(arg)) continue;
      for (double& value : problem.values(arg)) value *= 0x1p-128f;
    }
    if (problem.has(kWeights) && problem.has(kDst) && problem.operation != "prelu" &&
        random.chance(0.5))
      problem.post_ops = {{PostOp::kEltwise, Algorithm::eltwise_relu}};
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Pooling, OfNothingButOneExtremeValue) {
  for_each_case(60, [](Random& random) {
    Problem problem = random_pooling(random, Size::kSmall);
    problem.strip();
    std::ranges::fill(problem.values(kSrc), random.pick({-kInfinity, -kInfinity, kInfinity, kNan}));
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Softmax, OfARowWithOneNanIsAllNan) {
  for_each_case(30, [](Random& random) {
    const Dims dims{3, random.size(3000), random.pick({1, 20})};
    Problem problem = softmax_problem(
        random, random.pick({Algorithm::softmax_accurate, Algorithm::softmax_log}), dims, 1);
    problem.values(kSrc)[random.between(0, product(dims) - 1)] = kNan;
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Softmax, OfMaskedEntriesIsZero) {
  for_each_case(30, [](Random& random) {
    const int64_t length = 1 + random.size(5000), open = random.between(1, length - 1);
    Problem problem =
        softmax_problem(random, random.pick({Algorithm::softmax_accurate, Algorithm::softmax_log}),
                        {length, random.pick({1, 5})}, 0);
    std::vector<double>& values = problem.values(kSrc);
    std::fill(values.begin(), values.end() - open * problem.dims(kSrc)[1],
              random.pick({-kInfinity, -1e30f}));
    EXPECT_TRUE(is_right(problem));
  });
}

}  // namespace
}  // namespace harness
