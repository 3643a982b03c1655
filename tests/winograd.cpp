// Winograd's promise: an output's error is bounded by its own window, whatever its neighbours hold.
// The reference applies that bound, so a window of zeros must give exactly the bias.
#include <omp.h>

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

// Any kernel that can be cut into pieces: on one to three axes, dilated, strided or unevenly
// padded.
Axes random_window(Random& random, bool may_stride) {
  Axes axes(random.pick({1, 2, 2, 2, 3}));
  const int64_t longest = axes.size() == 1 ? 13 : axes.size() == 2 ? 7 : 3;
  const int64_t stride = may_stride ? random.pick({1, 1, 2}) : 1;
  for (Axis& axis : axes) {
    axis = {.kernel = random.between(1, longest),
            .stride = random.chance(0.8) ? stride : 1,
            .gap = random.pick({0, 0, 0, 1, 2})};
    axis.before = random.between(0, axis.reach() - 1);
    axis.after = random.chance(0.7) ? axis.before : random.between(0, axis.reach() - 1);
    axis.input = axis.reach() + random.between(0, axes.size() == 1   ? 150
                                                  : axes.size() == 2 ? 16
                                                                     : 6);
  }
  return product(each(axes, &Axis::kernel)) > 1 ? axes : random_window(random, may_stride);
}

// A layer that Winograd takes, with post-ops that leave its result in sight.
Problem random_layer(Random& random, Propagation propagation, bool may_stride = true) {
  const Dims sizes{random.between(8, 48), random.between(8, 40), random.between(6, 30),
                   random.between(6, 30)};
  Convolution shape = three_by_three(sizes[0], sizes[1], sizes[2], sizes[3]);
  if (random.chance(0.7)) shape.axes = random_window(random, may_stride);
  shape.batch = random.pick({1, 1, 2});
  shape.propagation = propagation;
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

Problem random_layer(Random& random) { return random_layer(random, random_propagation(random)); }

void check_layers(const std::function<void(Random&, Problem&)>& change) {
  for_each_case(40, [&](Random& random) {
    Problem problem = random_layer(random);
    change(random, problem);
    EXPECT_TRUE(runs_winograd(problem)) << problem.describe();
    EXPECT_TRUE(is_right(problem));
  });
}

// Gives the data and the weights a 16-bit type, in the same layouts.
void narrow(Random& random, Problem& problem) {
  const DataType type = random.pick({kBf16, kF16});
  for (auto& [arg, operand] : problem.operands) {
    const bool may_stay = arg == kBias || operand.written;
    if (may_stay && random.chance(0.4)) continue;
    operand.desc = is_any(operand.desc) ? any(operand.dims, type)
                                        : Desc(operand.dims, type, operand.desc.get_strides());
  }
}

void plant(Random& random, std::vector<double>& values, std::initializer_list<float> choices) {
  for (int64_t left = random.size(3); left > 0; --left) {
    const float outlier = random.pick(choices);
    values[random.between(0, std::ssize(values) - 1)] = outlier;
  }
}

// Multiplies all channels of each pixel by `factor(row, column)`. Rows run on through the planes.
void scale_pixels(Problem& problem, const std::function<float(int64_t, int64_t)>& factor) {
  const Dims& dims = problem.dims(kSrc);
  const int64_t width = dims.back(), height = product({dims.begin() + 2, dims.end() - 1});
  std::vector<float> factors(height * width);
  for (int64_t pixel = 0; pixel < height * width; ++pixel)
    factors[pixel] = factor(pixel / width, pixel % width);
  std::vector<double>& values = problem.values(kSrc);
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factors[i % factors.size()];
}

TEST(Winograd, ServesAutoButNeverDirect) {
  const auto same = [](int64_t size, int64_t kernel, int64_t gap = 0, int64_t stride = 1) {
    const int64_t padding = kernel / 2 * (gap + 1);
    return Axis{size, kernel, stride, padding, padding, gap};
  };
  for (const Axes& axes : std::vector<Axes>{{same(56, 3), same(56, 3)},
                                            {same(8, 3), same(16, 3), same(16, 3)},
                                            {same(40, 3, 1), same(40, 3, 1)},
                                            {same(28, 5), same(28, 5)},
                                            {same(28, 7), same(28, 7)},
                                            {same(64, 5, 0, 2), same(64, 5, 0, 2)},
                                            {same(28, 1), same(56, 7)},
                                            {same(2000, 3)}}) {
    Random random(0);
    Convolution shape{1, 64, 64, axes, Algorithm::convolution_auto};
    const Problem problem = convolution_problem(random, shape);
    EXPECT_TRUE(runs_winograd(problem)) << problem.describe();
    shape.algorithm = Algorithm::convolution_direct;
    EXPECT_FALSE(runs_winograd(convolution_problem(random, shape)));
  }
}

TEST(Winograd, ServesEveryKindOfKernel) {
  check_layers([](Random&, Problem&) {});
  check_layers([](Random& random, Problem& problem) { problem = in_doubles(random, problem); });
}

TEST(Winograd, ServesSixteenBitTypes) {
  check_layers([](Random& random, Problem& problem) {
    narrow(random, problem);
    if (random.chance(0.5)) plant(random, problem.values(kSrc), {-100, 1e4, kNan, kInfinity});
  });
}

TEST(Winograd, ServesGradients) {
  for_each_case(120, [](Random& random) {
    const Gradient gradient = random.pick({Gradient::kData, Gradient::kWeights});
    const Problem forward =
        random_layer(random, Propagation::forward_training, gradient == Gradient::kWeights);
    Problem problem = gradient_problem(random, forward, gradient);
    if (random.chance(0.3)) narrow(random, problem);
    if (random.chance(0.5)) {
      const int arg = problem.has(kSrc) && random.chance(0.7) ? kSrc : kDiffDst;
      plant(random, problem.values(arg), {-100, 1e4, kNan, kInfinity});
    }
    EXPECT_TRUE(runs_winograd(problem)) << problem.describe();
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Winograd, SumsManyChannelsInChunks) {
  for_each_case(12, [](Random& random) {
    Convolution shape = three_by_three(random.between(180, 600), random.between(4, 20), 6, 7);
    for (Axis& axis : shape.axes) axis.kernel = random.pick({1, 3, 4, 7});
    shape.axes[1].kernel += 1;
    shape.propagation = random_propagation(random);
    Problem problem = dressed(random, shape);
    if (random.chance(0.5)) plant(random, problem.values(kSrc), {1e4});
    EXPECT_TRUE(is_right(problem));
  });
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

// Threads may share out the channels of a tile, only some of which are computed again.
TEST(Winograd, GivesTheSameBitsOnAnyThreadsWhenTilesAreRedone) {
  const int threads = omp_get_max_threads();
  for_each_case(20, [](Random& random) {
    Convolution shape = three_by_three(random.between(60, 130), random.between(40, 150), 7, 6);
    shape.axes[1].kernel = random.pick({1, 3, 5});
    Problem problem = convolution_problem(random, shape);
    if (random.chance(0.5)) problem.lay_out(kWeights, any(problem.dims(kWeights)));
    plant(random, problem.values(kWeights), {kInfinity});
    if (random.chance(0.5)) plant(random, problem.values(kSrc), {1e4});
    omp_set_num_threads(1);
    const Outputs alone = Execution(problem).run();
    omp_set_num_threads(random.pick({2, 5, 16}));
    EXPECT_TRUE(is_right(problem, [&] {
      const Outputs shared = Execution(problem).run();
      EXPECT_TRUE(same_bits(shared, alone)) << problem.describe();
      return shared;
    }));
  });
  omp_set_num_threads(threads);
}

TEST(Winograd, WindowsOfZerosGiveExactlyTheBias) {
  check_layers([](Random& random, Problem& problem) {
    const int64_t top = random.pick({0, 0, 1, 3, 8}), left = random.between(0, 8),
                  side = random.between(3, 14);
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

// The bound for any filter: 2e-5 x sum |w| x the largest magnitude in the patches, which here is
// at least 31/33 of the whole source's.
Results with_the_worst_case_bound(const Problem& problem, Results results,
                                  double filter_magnitude) {
  double largest = 0;
  for (const double value : reference::input(problem, kSrc))
    largest = std::max(largest, std::abs(value));
  for (Value& value : results.at(kDst)) value.error = 2e-5 * filter_magnitude * largest * 31 / 33;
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
  for_each_case(30, [](Random& random) {
    Problem problem = random_layer(random);
    problem.lay_out(kWeights, any(problem.dims(kWeights)));
    if (random.chance(0.4)) narrow(random, problem);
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
