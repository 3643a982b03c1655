// Functions and their derivatives keep their relative accuracy over the whole range, tails
// included.
#include "harness/harness.hpp"

namespace harness {
namespace {

template <class Real>
std::vector<double> extremes() {
  using Limits = std::numeric_limits<Real>;
  const double overflows_exp = std::log(Limits::max());
  std::vector<double> values{kNan};
  for (const double size :
       std::initializer_list<double>{0, Limits::denorm_min(), Limits::min() / 100, Limits::min(),
                                     0.5, 1, 1.5, 2.5, 20, overflows_exp - 0.5, overflows_exp + 0.5,
                                     1 / Limits::epsilon() - 0.5, 0x1p31, Limits::max(), kInfinity})
    values.insert(values.end(), {size, -size});
  return values;
}

// Every exponent, the stretch where functions bend and underflow, and the zero of log.
template <class Real>
std::vector<double> whole_range(Random& random) {
  using Limits = std::numeric_limits<Real>;
  const auto signed_fraction = [&] { return 2 * random.fraction() - 1; };
  const auto below = [&](int low, int high) {
    const double fraction = signed_fraction();
    return std::ldexp(fraction, int(random.between(low, high)));
  };
  std::vector<double> values = extremes<Real>();
  for (int i = 0; i < 1000; ++i) {
    values.insert(values.end(),
                  {below(Limits::min_exponent - Limits::digits, Limits::max_exponent - 1),
                   0.85 * Limits::max_exponent * signed_fraction(), 15 * signed_fraction(),
                   3 * signed_fraction(), 1 + below(2 - Limits::digits, -1)});
  }
  return values;
}

// Checks what `make` returns for a vector of `count` arguments, in f32 and in f64.
void check_whole_range(Random& random, const std::function<Problem(int64_t count)>& make) {
  for (const bool doubles : {false, true}) {
    const std::vector<double> values =
        doubles ? whole_range<double>(random) : whole_range<float>(random);
    Problem problem = make(std::ssize(values));
    if (doubles) problem.widen();
    problem.values(problem.has(kSrc) ? kSrc : kDst) = values;
    EXPECT_TRUE(is_right(problem));
  }
}

class Function : public testing::TestWithParam<NamedAlgorithm> {};
INSTANTIATE_TEST_SUITE_P(, Function, testing::ValuesIn(eltwise_algorithms()),
                         testing::PrintToStringParamName());

TEST_P(Function, Alone) {
  for_each_case(6, [](Random& random) {
    const PostOp function = random_function(random, GetParam().algorithm);
    check_whole_range(random,
                      [&](int64_t count) { return eltwise_problem(random, {count}, function); });
  });
}

TEST_P(Function, Fused) {
  for_each_case(2, [](Random& random) {
    check_whole_range(random, [&](int64_t count) {
      Problem problem = matmul_problem(random, {count, 1}, {1, 1});
      problem.values(kWeights) = {1};
      problem.post_ops = {random_function(random, GetParam().algorithm)};
      return problem;
    });
  });
}

TEST_P(Function, Derivative) {
  const Algorithm algorithm = GetParam().algorithm;
  for_each_case(4, [&](Random& random) {
    const PostOp function = random_function(random, algorithm);
    if (algorithm == Algorithm::eltwise_round) GTEST_SKIP() << "it has no backward pass";
    check_whole_range(random, [&](int64_t count) {
      Problem problem = gradient_problem(random, eltwise_problem(random, {count}, function));
      std::ranges::fill(problem.values(kDiffDst), 1);
      return problem;
    });
  });
}

TEST(Eltwise, PowTakesAnyExponent) {
  for_each_case(30, [](Random& random) {
    const float exponent =
        random.pick({-1.f, -2.f, -3.f, -0.5f, 7.f, 40.f, 1e-3f, 5 * random.value()});
    const PostOp function{PostOp::kEltwise, Algorithm::eltwise_pow, 1, exponent};
    check_whole_range(random,
                      [&](int64_t count) { return eltwise_problem(random, {count}, function); });
  });
}

TEST(Binary, OfEveryPairOfExtremes) {
  Random random(0);
  for (const NamedAlgorithm& named : binary_algorithms()) {
    for (const bool doubles : {false, true}) {
      const std::vector<double> values = doubles ? extremes<double>() : extremes<float>();
      const int64_t count = std::ssize(values);
      Problem problem = binary_problem(random, named.algorithm, {count, 1}, {1, count});
      if (doubles) problem.widen();
      problem.values(kSrc) = problem.values(kSrc1) = values;
      EXPECT_TRUE(is_right(problem));
    }
  }
}

}  // namespace
}  // namespace harness
