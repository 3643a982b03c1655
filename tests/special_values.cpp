// NaN, infinities and denormals behave as in IEEE 754, and functions are accurate everywhere.
#include <bit>

#include "harness/harness.hpp"

namespace harness {
namespace {

class SpecialValues : public EveryFamily {};
FOR_EVERY_FAMILY(SpecialValues);

TEST_P(SpecialValues, NanAndInfinityReachOnlyTheirOutputs) {
  for_each_case(120, [](Random& random) {
    Problem problem = draw(random, Size::kSmall);
    for (auto& [arg, operand] : problem.operands) {
      if (is_scales(arg) || operand.desc.get_data_type() != kF32) continue;
      if (random.chance(arg == kSrc ? 0.2 : 0.7)) continue;
      for (int64_t left = random.size(6); left > 0; --left) {
        const int64_t at = random.between(0, std::ssize(operand.values) - 1);
        operand.values[at] = random.pick({kNan, kInfinity, -kInfinity});
      }
    }
    EXPECT_TRUE(is_right(problem));
  });
}

TEST_P(SpecialValues, DenormalsAreNotFlushed) {
  for_each_case(25, [](Random& random) {
    Problem problem = draw(random, Size::kSmall);
    problem.strip();
    for (const int arg : {kSrc, kSrc1}) {
      if (!problem.has(arg)) continue;
      for (float& value : problem.values(arg)) value *= 0x1p-128f;
    }
    if (problem.has(kWeights) && random.chance(0.5))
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

std::vector<float> extremes() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> values{kNan};
  for (const float size : {0.f, kDenormalStep, 1e-40f, Limits::min(), 0.5f, 1.f, 1.5f, 2.5f, 20.f,
                           88.f, 89.f, 104.f, 0x1p23f - 0.5f, 0x1p31f, Limits::max(), kInfinity})
    values.insert(values.end(), {size, -size});
  return values;
}

TEST(Binary, OfEveryPairOfExtremes) {
  Random random(0);
  const int64_t count = std::ssize(extremes());
  for (const NamedAlgorithm& named : binary_algorithms()) {
    Problem problem = binary_problem(random, named.algorithm, {count, 1}, {1, count});
    problem.values(kSrc) = problem.values(kSrc1) = extremes();
    EXPECT_TRUE(is_right(problem));
  }
}

// Every exponent, the stretch where functions bend and underflow, and the zeros of log and
// softplus.
std::vector<float> whole_range(Random& random) {
  std::vector<float> values = extremes();
  for (int i = 0; i < 2000; ++i) {
    values.insert(values.end(), {std::bit_cast<float>(uint32_t(random.between(0, UINT32_MAX))),
                                 110 * random.value(), 15 * random.value(), 3 * random.value(),
                                 1 + std::ldexp(random.value(), -int(random.between(1, 22)))});
  }
  return values;
}

Problem over_the_whole_range(Random& random, const std::function<Problem(int64_t count)>& make) {
  const std::vector<float> values = whole_range(random);
  Problem problem = make(std::ssize(values));
  problem.values(kSrc) = values;
  return problem;
}

class Function : public testing::TestWithParam<NamedAlgorithm> {};
INSTANTIATE_TEST_SUITE_P(, Function, testing::ValuesIn(eltwise_algorithms()),
                         testing::PrintToStringParamName());

TEST_P(Function, KeepsItsRelativeAccuracy) {
  for_each_case(8, [](Random& random) {
    const PostOp function = random_function(random, GetParam().algorithm);
    EXPECT_TRUE(is_right(over_the_whole_range(
        random, [&](int64_t count) { return eltwise_problem(random, {count}, function); })));
  });
}

TEST_P(Function, KeepsItsRelativeAccuracyWhenFused) {
  for_each_case(2, [](Random& random) {
    Problem problem = over_the_whole_range(
        random, [&](int64_t count) { return matmul_problem(random, {count, 1}, {1, 1}); });
    problem.values(kWeights) = {1};
    problem.post_ops = {random_function(random, GetParam().algorithm)};
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Eltwise, PowTakesAnyExponent) {
  for_each_case(30, [](Random& random) {
    const float exponent =
        random.pick({-1.f, -2.f, -3.f, -0.5f, 7.f, 40.f, 1e-3f, 5 * random.value()});
    const PostOp power{PostOp::kEltwise, Algorithm::eltwise_pow, 1, exponent};
    EXPECT_TRUE(is_right(over_the_whole_range(
        random, [&](int64_t count) { return eltwise_problem(random, {count}, power); })));
  });
}

}  // namespace
}  // namespace harness
