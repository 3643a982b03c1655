// The reference's backward passes are the derivatives of its forward ones.
#include "harness/harness.hpp"

namespace harness {
namespace {

class Reference : public EveryFamily {};
INSTANTIATE_TEST_SUITE_P(, Reference, testing::ValuesIn(backward_families()),
                         testing::PrintToStringParamName());

constexpr double kStep = 1e-8;

Values moved(Problem forward, int arg, const std::vector<double>& direction, double step) {
  for (size_t i = 0; i < direction.size(); ++i) forward.values(arg)[i] += step * direction[i];
  return reference::results(forward).at(kDst);
}

// Along a random direction, the loss sum(diff_dst * dst) changes as the gradient says.
void check_gradient(Random& random, const Problem& problem, int arg, const Values& gradient) {
  std::vector<double> direction(gradient.size());
  double predicted = 0, measured = 0, tolerance = 0;
  for (size_t i = 0; i < gradient.size(); ++i) {
    direction[i] = random.value();
    predicted += gradient[i].exact * direction[i];
    tolerance += 1e-5 * std::abs(gradient[i].exact * direction[i]);
  }
  const Problem forward = problem.forward_pass();
  const Values ahead = moved(forward, arg, direction, kStep),
               behind = moved(forward, arg, direction, -kStep);
  const std::vector<double>& weights = problem.operands.at(kDiffDst).values;
  double noise = 0;  // The reference's own rounding, divided by the step.
  for (size_t i = 0; i < weights.size(); ++i) {
    measured += weights[i] * (ahead[i].exact - behind[i].exact) / (2 * kStep);
    noise = std::hypot(noise, weights[i] * ahead[i].error / kStep);
  }
  EXPECT_NEAR(predicted, measured, tolerance + noise)
      << problem.describe() << ": " << argument_name(gradient_of(arg));
}

TEST_P(Reference, AgreesWithFiniteDifferences) {
  for_each_case(20, [](Random& random) {
    Problem problem = draw(random, Size::kSmall);
    problem.widen();
    const Results gradients = reference::results(problem);
    for (const auto& [arg, operand] : problem.forward->operands) {
      if (arg != kDst && problem.has(gradient_of(arg)))
        check_gradient(random, problem, arg, gradients.at(gradient_of(arg)));
    }
  });
}

}  // namespace
}  // namespace harness
