// Winograd's promise: an output's error is bounded by its own window, whatever its neighbours hold.
// The reference applies that bound, so a window of zeros must give exactly the bias.
#include <cstring>

#include "harness/harness.hpp"

namespace harness {
namespace {

bool runs_winograd(const Problem& problem) {
  const std::string name = problem.create(problem, problem.attributes()).impl_info_str();
  return name.find("winograd") != std::string::npos;
}

Convolution three_by_three(int64_t inputs, int64_t outputs, int64_t height, int64_t width) {
  const auto axis = [](int64_t size) {
    return Axis{.input = size, .kernel = 3, .before = 1, .after = 1};
  };
  return {1, inputs, outputs, {axis(height), axis(width)}, Algorithm::convolution_winograd};
}

// A layer on which Winograd pays, with post-ops that leave its result in sight.
Problem random_layer(Random& random) {
  const Dims sizes{random.between(16, 48), random.between(16, 40), random.between(6, 30),
                   random.between(6, 30)};
  Convolution shape = three_by_three(sizes[0], sizes[1], sizes[2], sizes[3]);
  shape.batch = random.pick({1, 1, 2});
  shape.propagation = random.pick({Propagation::forward_inference, Propagation::forward_training});
  Problem problem = convolution_problem(random, shape);
  if (random.chance(0.7)) add_bias(random, problem);
  const char* order = random.pick({"", "a*b"});
  for (const int arg : {kSrc, kDst}) problem.lay_out(arg, dense(problem.dims(arg), order));
  if (random.chance(0.5)) problem.lay_out(kWeights, any(problem.dims(kWeights)));
  if (random.chance(0.4))
    problem.post_ops.push_back({.kind = PostOp::kSum, .alpha = random.pick({1.f, -0.5f})});
  if (random.chance(0.3)) problem.post_ops.push_back({PostOp::kEltwise, Algorithm::eltwise_relu});
  return problem;
}

void check_layers(const std::function<void(Random&, Problem&)>& change) {
  for_each_case(25, [&](Random& random) {
    Problem problem = random_layer(random);
    change(random, problem);
    EXPECT_TRUE(runs_winograd(problem)) << problem.describe();
    EXPECT_TRUE(is_right(problem));
  });
}

void plant(Random& random, std::vector<double>& values, std::initializer_list<float> choices) {
  for (int64_t left = random.size(3); left > 0; --left) {
    const float outlier = random.pick(choices);
    values[random.between(0, std::ssize(values) - 1)] = outlier;
  }
}

// Multiplies all channels of each pixel by `factor(row, column)`.
void scale_pixels(Problem& problem, const std::function<float(int64_t, int64_t)>& factor) {
  const int64_t height = problem.dims(kSrc)[2], width = problem.dims(kSrc)[3];
  std::vector<float> factors(height * width);
  for (int64_t pixel = 0; pixel < height * width; ++pixel)
    factors[pixel] = factor(pixel / width, pixel % width);
  std::vector<double>& values = problem.values(kSrc);
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factors[i % factors.size()];
}

TEST(Winograd, ServesAutoButNeverDirect) {
  Random random(0);
  Convolution shape = three_by_three(64, 64, 56, 56);
  shape.algorithm = Algorithm::convolution_auto;
  EXPECT_TRUE(runs_winograd(convolution_problem(random, shape)));
  shape.algorithm = Algorithm::convolution_direct;
  EXPECT_FALSE(runs_winograd(convolution_problem(random, shape)));
}

TEST(Winograd, GivesAResultForEveryShape) {
  for_each_case(100, [](Random& random) {
    Convolution shape = dense_shape(random, Size::kSmall);
    shape.algorithm = random.pick({Algorithm::convolution_winograd, Algorithm::convolution_auto});
    if (random.chance(0.3)) shape.groups = std::exchange(shape.inputs, 1) % 8;
    EXPECT_TRUE(is_right(dressed(random, shape)));
  });
}

TEST(Winograd, AnOutlierSpoilsNoNeighbour) {
  check_layers([](Random& random, Problem& problem) {
    plant(random, problem.values(kSrc), {5, 20, -100, 1e3, 1e6, -1e6, 1e38});
  });
}

TEST(Winograd, NanAndInfinitySpoilNoNeighbour) {
  check_layers([](Random& random, Problem& problem) {
    plant(random, problem.values(kSrc), {kNan, kInfinity, -kInfinity});
  });
}

TEST(Winograd, NonFiniteWeightsActAsInDirectConvolution) {
  check_layers([](Random& random, Problem& problem) {
    plant(random, problem.values(kWeights), {kNan, kInfinity, -kInfinity});
  });
}

TEST(Winograd, WindowsOfZerosGiveExactlyTheBias) {
  check_layers([](Random& random, Problem& problem) {
    const int64_t top = random.between(0, 8), left = random.between(0, 8),
                  side = random.between(3, 9);
    scale_pixels(problem, [&](int64_t row, int64_t column) {
      return row < top || row >= top + side || column < left || column >= left + side;
    });
  });
}

TEST(Winograd, StaysWithinItsBoundWhereMagnitudesVary) {
  check_layers([](Random& random, Problem& problem) {
    const float octaves = random.pick({1.f, 2.f, 3.f, 5.f, 20.f});
    const int64_t edge = random.between(2, 5);
    const bool speckled = random.chance(0.5);
    scale_pixels(problem, [&](int64_t row, int64_t column) {
      return std::exp2(octaves *
                       (speckled ? random.value() : float((row / edge + column / edge) % 2)));
    });
    if (problem.has(kBias)) std::ranges::fill(problem.values(kBias), 0);
  });
}

// The bound for any filter: 2e-5 x sum |w| x the largest magnitude within 3 pixels of the window.
Results with_the_worst_case_bound(const Problem& problem, Results results,
                                  double filter_magnitude) {
  const Dims& dims = problem.dims(kSrc);
  const std::vector<double> src = reference::input(problem, kSrc);
  const int64_t pixels = dims[2] * dims[3], reach = 1 + 3;
  std::vector<double> largest(dims[0] * pixels), nearby(largest.size());
  for (int64_t i = 0; i < std::ssize(src); ++i) {
    double& pixel = largest[i / pixels / dims[1] * pixels + i % pixels];
    pixel = std::max(pixel, std::abs(src[i]));
  }
  for (int64_t i = 0; i < std::ssize(nearby); ++i) {
    for (int64_t other = i - i % pixels; other < i - i % pixels + pixels; ++other) {
      if (std::abs(i / dims[3] - other / dims[3]) <= reach &&
          std::abs(i % dims[3] - other % dims[3]) <= reach)
        nearby[i] = std::max(nearby[i], largest[other]);
    }
  }
  Values& dst = results.at(kDst);
  for (int64_t i = 0; i < std::ssize(dst); ++i)
    dst[i].error =
        2e-5 * filter_magnitude * nearby[i / pixels / problem.dims(kDst)[1] * pixels + i % pixels];
  return results;
}

// With one tap to a filter no errors average out, and a patch may be 16 times its windows.
TEST(Winograd, StaysWithinItsWorstCaseBound) {
  check_layers([](Random& random, Problem& problem) {
    constexpr float kTap = 0.7f;
    problem.strip();
    std::vector<double>& weights = problem.values(kWeights);
    const int64_t length = std::ssize(weights) / problem.dims(kWeights)[0];
    std::ranges::fill(weights, 0);
    for (int64_t first = 0; first < std::ssize(weights); first += length)
      weights[first + random.between(0, length - 1)] = kTap;

    for (double& value : problem.values(kSrc)) value = random.pick({1, -1}) + value / 32;
    const int64_t shift = random.between(0, 3);
    const float loud = random.pick({1.f, 14.f});
    scale_pixels(problem, [&](int64_t row, int64_t column) {
      return (row + shift) % 4 < 3 && (column + shift) % 4 < 3 ? 1 : loud;
    });
    problem.compute = [exact = problem.compute](const Problem& self) {
      return with_the_worst_case_bound(self, exact(self), kTap);
    };
  });
}

// With one sign, none cancel.
TEST(Winograd, StaysWithinItsBoundOnPositiveValues) {
  check_layers([](Random&, Problem& problem) {
    for (const int arg : {kSrc, kWeights})
      for (double& value : problem.values(arg)) value = 1 + value / 8;
  });
}

TEST(Winograd, TransformsNeitherOverflowNorUnderflow) {
  check_layers([](Random& random, Problem& problem) {
    const auto [src, weights] = random.pick<std::pair<int, int>>(
        {{127, -20}, {-20, 127}, {60, 58}, {-126, 20}, {20, -126}});
    for (double& value : problem.values(kSrc)) value = std::ldexp(value, src);
    for (double& value : problem.values(kWeights)) value = std::ldexp(value, weights);
    problem.strip();
  });
}

TEST(Winograd, ChosenWeightsAreMadeFromAnyType) {
  for (const DataType type : {kF64, kS32, kBf16}) {
    Random random(0);
    Problem problem = convolution_problem(random, three_by_three(16, 32, 8, 8));
    problem.lay_out(kWeights, any(problem.dims(kWeights)));
    for (double& weight : problem.values(kWeights)) weight = std::round(8 * weight);
    EXPECT_TRUE(is_right(problem, [&] {
      Execution execution(problem);
      Tensor given(dense(problem.dims(kWeights), "", type));
      given.write(problem.values(kWeights));
      reorder(given.memory(), execution.arguments[kWeights]);
      return execution.run();
    }));
  }
}

TEST(Winograd, ChosenWeightsSurviveABlobAndReorderBackUnchanged) {
  for_each_case(15, [](Random& random) {
    Problem problem = random_layer(random);
    problem.lay_out(kWeights, any(problem.dims(kWeights)));
    EXPECT_TRUE(is_right(problem, [&] {
      Execution execution(problem);
      dnnl::memory& weights = execution.arguments[kWeights];
      Desc saved = weights.get_desc();
      const dnnl::memory restored(Desc(saved.get_blob()), cpu());
      EXPECT_TRUE(restored.get_desc() == saved);
      std::memcpy(restored.get_data_handle(), weights.get_data_handle(), saved.get_size());
      weights = restored;

      const Tensor plain(random_layout(random, problem.dims(kWeights)));
      reorder(restored, plain.memory());
      plain.check_surroundings();
      EXPECT_TRUE(same_bits(plain.read(), problem.operands.at(kWeights).stored()))
          << problem.describe();
      return execution.run();
    }));
  });
}

}  // namespace
}  // namespace harness
