// The graph API's kinds that stand for one primitive, each against the reference.
#include "graph_builder.hpp"
#include "harness/harness.hpp"

namespace harness {
namespace {

using enum dnnl::algorithm;
using Flag = dnnl::normalization_flags;

// An argument, and the shape that the graph gives it if that is not the problem's.
struct Port {
  Port(int arg, std::optional<Dims> dims = {}) : arg(arg), dims(std::move(dims)) {}
  int arg;
  std::optional<Dims> dims;
};

// Leaves out the ports that `problem` lacks.
void expect_right(const Problem& problem, Kind kind, const Settings& settings,
                  std::vector<Port> reads = {kSrc}, std::vector<Port> writes = {kDst}) {
  for (std::vector<Port>* ports : {&reads, &writes}) {
    std::erase_if(*ports, [&](const Port& port) { return !problem.has(port.arg); });
    for (Port& port : *ports) port.dims = port.dims.value_or(problem.dims(port.arg));
  }
  EXPECT_TRUE(is_right(problem,
                       [&] {
                         GraphBuilder graph;
                         std::vector<Id> inputs;
                         for (const auto& [arg, dims] : reads) {
                           const Operand& operand = problem.operands.at(arg);
                           inputs.push_back(graph.input(*dims, operand.type(), operand.values));
                         }
                         const std::vector<Array> arrays = graph.run_all(
                             graph.op(kind, inputs, settings, std::vector(writes.size(), kF32)));
                         Outputs outputs;
                         for (size_t i = 0; i < writes.size(); ++i) {
                           if (arrays[i].dims != writes[i].dims)
                             throw std::runtime_error(join(arrays[i].dims, 'x'));
                           outputs[writes[i].arg] = arrays[i].values;
                         }
                         return outputs;
                       }))
      << "kind " << int(kind);
}

Settings operator+(Settings settings, const Setting& more) {
  settings.push_back(more);
  return settings;
}

TEST(GraphKinds, FunctionsAndTheirDerivatives) {
  struct Row {
    Kind kind, backward;
    Settings settings;
    Algorithm algorithm;
    float alpha = 0, beta = 0;
    Algorithm from_result = undef;
  };
  using enum Kind;
  constexpr Kind kNone = Wildcard;
  const Settings line{{Attr::alpha, 0.75}, {Attr::beta, 0.25}};
  const Settings bounds{{Attr::min, -0.5}, {Attr::max, 0.25}};
  const Row rows[] = {
      {Abs, AbsBackward, {}, eltwise_abs},
      {Clamp, ClampBackward, bounds, eltwise_clip_v2, -0.5, 0.25, eltwise_clip_v2_use_dst_for_bwd},
      {Elu, EluBackward, {line[0]}, eltwise_elu, 0.75, 0, eltwise_elu_use_dst_for_bwd},
      {Exp, kNone, {}, eltwise_exp},
      {GELU, GELUBackward, {}, eltwise_gelu_erf},
      {GELU, GELUBackward, {{Attr::mode, "gelu_tanh"}}, eltwise_gelu_tanh},
      {HardSigmoid, HardSigmoidBackward, line, eltwise_hardsigmoid, 0.75, 0.25},
      {HardSwish, HardSwishBackward, {}, eltwise_hardswish, 1.f / 6, 0.5},
      {LeakyReLU, kNone, {line[0]}, eltwise_relu, 0.75},
      {Log, kNone, {}, eltwise_log},
      {Mish, MishBackward, {}, eltwise_mish},
      {Pow, kNone, {{Attr::beta, 1.75}}, eltwise_pow, 1, 1.75},
      {Reciprocal, kNone, {}, eltwise_pow, 1, -1},
      {ReLU, ReLUBackward, {}, eltwise_relu, 0, 0, eltwise_relu_use_dst_for_bwd},
      {Round, kNone, {}, eltwise_round},
      {Sigmoid, SigmoidBackward, {}, eltwise_logistic, 0, 0, eltwise_logistic_use_dst_for_bwd},
      {SoftPlus, SoftPlusBackward, {}, eltwise_soft_relu, 1},
      {SoftPlus, SoftPlusBackward, {line[1]}, eltwise_soft_relu, 0.25},
      {Sqrt, SqrtBackward, {}, eltwise_sqrt, 0, 0, eltwise_sqrt_use_dst_for_bwd},
      {Square, kNone, {}, eltwise_square},
      {Tanh, TanhBackward, {}, eltwise_tanh, 0, 0, eltwise_tanh_use_dst_for_bwd}};
  Random random(0);
  // A GPU builds a program for each, and shares the lowering.
  for (const Row& row : std::span(rows).first(tests_gpu() ? 2 : std::size(rows))) {
    const auto problem = [&](Algorithm algorithm) {
      return eltwise_problem(random, {3, 11}, {PostOp::kEltwise, algorithm, row.alpha, row.beta});
    };
    const auto expect_gradient = [&](Algorithm algorithm, const Settings& settings) {
      expect_right(gradient_problem(random, problem(algorithm)), row.backward, settings,
                   {kSrc, kDst, kDiffDst}, {kDiffSrc});
    };
    expect_right(problem(row.algorithm), row.kind, row.settings);
    if (row.backward == kNone) continue;
    expect_gradient(row.from_result == undef ? row.algorithm : row.from_result, row.settings);
    if (row.from_result != undef)
      expect_gradient(row.algorithm, row.settings + Setting{Attr::use_dst, false});
  }
}

TEST(GraphKinds, OperandsBroadcast) {
  using enum Kind;
  Random random(0);
  for (const auto& [kind, algorithm] : {std::pair{Add, binary_add},
                                        {Subtract, binary_sub},
                                        {Multiply, binary_mul},
                                        {Divide, binary_div},
                                        {Maximum, binary_max},
                                        {Minimum, binary_min},
                                        {GreaterEqual, binary_ge}})
    expect_right(binary_problem(random, algorithm, {1, 4, 1}, {3, 1, 5}), kind, {},
                 {{kSrc, {{4, 1}}}, kSrc1});
  expect_right(binary_problem(random, binary_select, {1, 1}, {3, 5}), Select, {},
               {kCondition, {kSrc, Dims{}}, kSrc1});

  for (const auto& [format, vector] : {std::pair{"NCX", Dims{1, 4, 1}}, {"NXC", Dims{1, 1, 4}}}) {
    const Settings settings{{Attr::data_format, format}};
    const Port slopes(kWeights, Dims{4});
    expect_right(binary_problem(random, binary_add, {2, 4, 4}, vector), BiasAdd, settings,
                 {kSrc, {kSrc1, Dims{4}}});
    expect_right(reduction_problem(random, reduction_sum, {2, 4, 4}, vector, 0, 0), BiasAddBackward,
                 settings, {kSrc}, {{kDst, Dims{4}}});
    const Problem prelu = prelu_problem(random, {2, 4, 4}, vector);
    expect_right(prelu, PReLU, settings, {kSrc, slopes});
    expect_right(gradient_problem(random, prelu), PReLUBackward, settings, {kSrc, slopes, kDiffDst},
                 {kDiffSrc, {kDiffWeights, Dims{4}}});
  }
}

TEST(GraphKinds, MatMulTakesBatchesAndVectors) {
  Random random(0);
  Problem problem = matmul_problem(random, {2, 1, 3, 5}, {1, 4, 5, 7});
  problem.add(random, kBias, dense({1, 1, 1, 7}));
  expect_right(problem, Kind::MatMul, {}, {kSrc, {kWeights, {{4, 5, 7}}}, {kBias, Dims{7}}});
  problem = matmul_problem(random, {2, 3, 5}, {1, 5, 1});
  problem.add(random, kBias, dense({1, 3, 1}));
  expect_right(problem, Kind::MatMul, {{Attr::transpose_b, true}},
               {kSrc, {kWeights, Dims{5}}, {kBias, Dims{3}}}, {{kDst, {{2, 3}}}});
  expect_right(matmul_problem(random, {1, 5}, {5, 1}), Kind::MatMul, {},
               {{kSrc, Dims{5}}, {kWeights, Dims{5}}}, {{kDst, Dims{}}});
}

Settings window_settings(const Axes& axes) {
  return {{Attr::data_format, "NCX"},
          {Attr::strides, each(axes, &Axis::stride)},
          {Attr::pads_begin, each(axes, &Axis::before)},
          {Attr::pads_end, each(axes, &Axis::after)}};
}

Setting dilations_of(const Axes& axes) {
  return {Attr::dilations, each(axes, [](const Axis& axis) { return axis.gap + 1; })};
}

// Its last row is one that no window reaches.
Axes uneven_axes() {
  return {{.input = 9, .kernel = 3, .stride = 2, .before = 1},
          {.input = 7, .kernel = 2, .before = 1, .after = 2, .gap = 2}};
}

TEST(GraphKinds, Convolutions) {
  const Axes axes = uneven_axes();
  Random random(0);
  Problem problem = convolution_problem(random, {2, 3, 4, axes, convolution_direct, 2});
  add_bias(random, problem);
  const Settings settings = window_settings(axes) + dilations_of(axes) + Setting{Attr::groups, 2} +
                            Setting{Attr::weights_format, "OIX"};
  const Dims weights{8, 3, 3, 2};
  expect_right(problem, Kind::Convolution, settings, {kSrc, {kWeights, weights}, kBias});
  for (const Setting& size :
       {Setting{Attr::dst_shape, {2, 6, 9, 7}}, {Attr::output_padding, {1, 0}}})
    expect_right(gradient_problem(random, problem), Kind::ConvolutionBackwardData, settings + size,
                 {kDiffDst, {kWeights, weights}}, {kDiffSrc});
  expect_right(gradient_problem(random, problem, Gradient::kWeights),
               Kind::ConvolutionBackwardWeights, settings + Setting{Attr::weights_shape, weights},
               {kSrc, kDiffDst}, {{kDiffWeights, weights}});
}

TEST(GraphKinds, TransposedConvolutions) {
  const Axes axes = uneven_axes();
  Random random(0);
  // With one output in each group, the weights' two orders of channels are alike.
  Problem problem = convolution_problem(random, {2, 3, 1, axes, deconvolution_direct, 2});
  add_bias(random, problem);
  const Settings settings = window_settings(axes) + dilations_of(axes) + Setting{Attr::groups, 2} +
                            Setting{Attr::weights_format, "IOX"};
  const Dims weights{6, 1, 3, 2};
  expect_right(problem, Kind::ConvTranspose, settings + Setting{Attr::output_padding, {1, 0}},
               {kSrc, {kWeights, weights}, kBias});
  expect_right(gradient_problem(random, problem), Kind::ConvTransposeBackwardData, settings,
               {kDiffDst, {kWeights, weights}}, {kDiffSrc});
  expect_right(gradient_problem(random, problem, Gradient::kWeights),
               Kind::ConvTransposeBackwardWeights, settings + Setting{Attr::weights_shape, weights},
               {kSrc, kDiffDst}, {{kDiffWeights, weights}});
}

TEST(GraphKinds, Pooling) {
  const Axes axes = uneven_axes();
  Random random(0);
  const auto settings_of = [](const Axes& some) {
    return window_settings(some) + Setting{Attr::kernel, each(some, &Axis::kernel)};
  };
  const Problem maxima = pooling_problem(random, {2, 3, axes});
  const Settings dilated = settings_of(axes) + dilations_of(axes);
  expect_right(maxima, Kind::MaxPool, dilated);
  Problem backward = gradient_problem(random, maxima);
  backward.operands[kSrc] = backward.forward->operands.at(kSrc);
  expect_right(backward, Kind::MaxPoolBackward, dilated, {kSrc, kDiffDst}, {kDiffSrc});

  for (const Algorithm algorithm : {pooling_avg_include_padding, pooling_avg_exclude_padding}) {
    const Problem means = pooling_problem(random, {2, 3, {axes[0]}, algorithm});
    const Settings settings = settings_of({axes[0]}) +
                              Setting{Attr::exclude_pad, algorithm == pooling_avg_exclude_padding};
    expect_right(means, Kind::AvgPool, settings);
    expect_right(gradient_problem(random, means), Kind::AvgPoolBackward,
                 settings + Setting{Attr::src_shape, {2, 3, 9}}, {kDiffDst}, {kDiffSrc});
  }
}

TEST(GraphKinds, Interpolation) {
  Random random(0);
  for (const auto& [mode, algorithm] :
       {std::pair{"nearest", resampling_nearest}, {"bilinear", resampling_linear}}) {
    const Problem problem = resampling_problem(random, algorithm, {2, 3, 5, 4}, {2, 3, 7, 8});
    const Settings settings{{Attr::mode, mode}, {Attr::data_format, "NCX"}};
    const Settings sized = settings + Setting{Attr::sizes, {7, 8}};
    expect_right(problem, Kind::Interpolate, sized);
    expect_right(problem, Kind::Interpolate,
                 settings + Setting{Attr::scales, std::vector{1.5f, 2.f}});
    Problem backward = gradient_problem(random, problem);
    backward.operands[kSrc] = problem.operands.at(kSrc);
    expect_right(backward, Kind::InterpolateBackward, sized, {kSrc, kDiffDst}, {kDiffSrc});
  }
}

TEST(GraphKinds, Reductions) {
  using enum Kind;
  Random random(0);
  for (const auto& [kind, algorithm] : {std::pair{ReduceL1, reduction_norm_lp_power_p_sum},
                                        {ReduceL2, reduction_norm_lp_sum},
                                        {ReduceMax, reduction_max},
                                        {ReduceMean, reduction_mean},
                                        {ReduceMin, reduction_min},
                                        {ReduceProd, reduction_mul},
                                        {ReduceSum, reduction_sum}}) {
    const Problem problem =
        reduction_problem(random, algorithm, {2, 3, 4}, {1, 3, 1}, kind == ReduceL2 ? 2 : 1, 0);
    expect_right(problem, kind, {{Attr::axes, {0, -1}}, {Attr::keep_dims, true}});
    expect_right(problem, kind, {{Attr::axes, {2, 0}}}, {kSrc}, {{kDst, Dims{3}}});
  }
}

TEST(GraphKinds, Softmaxes) {
  using enum Kind;
  Random random(0);
  for (const auto& [kind, backward, algorithm, default_axis] :
       {std::tuple{SoftMax, SoftMaxBackward, softmax_accurate, 1},
        {LogSoftmax, LogSoftmaxBackward, softmax_log, 2}}) {
    const Problem problem = softmax_problem(random, algorithm, {2, 3, 4}, default_axis);
    expect_right(problem, kind, {});
    expect_right(gradient_problem(random, problem), backward, {{Attr::axis, default_axis - 3}},
                 {kDiffDst, kDst}, {kDiffSrc});
  }
}

TEST(GraphKinds, Normalizations) {
  Random random(0);
  const auto problem = [&](Normalization::Kind kind, Flag flags, Propagation propagation) {
    return normalization_problem(random, {2, 4, 6}, {kind, flags, 0.125, 2}, propagation);
  };
  const Flag affine = Flag::use_scale | Flag::use_shift;
  const Propagation training = Propagation::forward_training;
  const Settings rows{{Attr::epsilon, 0.125}}, images = rows + Setting{Attr::data_format, "NCX"};
  expect_right(problem(Normalization::kBatch, affine | Flag::use_global_stats, training),
               Kind::BatchNormInference, images, {kSrc, kScale, kShift, kMean, kVariance});
  expect_right(problem(Normalization::kGroup, affine, training), Kind::GroupNorm,
               images + Setting{Attr::groups, 2}, {kSrc, kScale, kShift}, {kDst, kMean, kVariance});
  expect_right(problem(Normalization::kLayer, affine, training), Kind::LayerNorm, rows,
               {kSrc, kScale, kShift}, {kDst, kMean, kVariance});

  const Dims split{2, 4, 3, 2};
  const Settings of_two_axes = rows + Setting{Attr::begin_norm_axis, -2};
  expect_right(problem(Normalization::kLayer, affine, training), Kind::LayerNorm,
               of_two_axes + Setting{Attr::keep_stats, false},
               {{kSrc, split}, {kScale, {{3, 2}}}, kShift}, {{kDst, split}});
  expect_right(problem(Normalization::kLayer, Flag::use_scale | Flag::rms_norm, training),
               Kind::RMSNorm, of_two_axes, {{kSrc, split}, kScale}, {{kDst, split}});

  for (const auto kind : {Normalization::kBatch, Normalization::kLayer}) {
    const std::vector<int> saved{kSrc, kMean, kVariance, kScale};
    const Problem backward =
        backward_of(random, problem(kind, affine, training), saved, {kSrc, kScale, kShift});
    const bool is_batch = kind == Normalization::kBatch;
    expect_right(backward, is_batch ? Kind::BatchNormTrainingBackward : Kind::LayerNormBackward,
                 is_batch ? images : rows, {kSrc, kDiffDst, kMean, kVariance, kScale},
                 {kDiffSrc, gradient_of(kScale), gradient_of(kShift)});
  }
}

}  // namespace
}  // namespace harness
