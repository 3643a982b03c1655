// The families of problems, and the generators of those that have no weights or windows.
#include <algorithm>

#include "harness/generators.hpp"

namespace harness {
namespace {

using enum dnnl::algorithm;
using enum PostOp::Kind;
using Flag = dnnl::normalization_flags;
using Generator = Problem (*)(Random&, Size);

// Their reference does more for each element than an eltwise one, so `large` is smaller.
Dims statistics_dims(Random& random, Size size, int64_t rank) {
  if (size == Size::kTiny) return random_dims(random, rank, 600);
  for (;;) {
    Dims dims = random_dims(random, rank, size == Size::kLarge ? 150'000 : 6000);
    if (size == Size::kSmall || product(dims) >= 70'000) return dims;
  }
}

int64_t random_divisor(Random& random, int64_t number) {
  int64_t divisor = random.size(number);
  while (number % divisor != 0) --divisor;
  return divisor;
}

void spread(Random& random, Problem& problem, std::initializer_list<double> widths,
            std::initializer_list<double> centres) {
  const double width = random.pick(widths), centre = random.pick(centres);
  for (double& value : problem.values(kSrc)) value = centre + width * value;
}

// Layouts, and sometimes the same one for work in place.
void draw_placement(Random& random, Problem& problem) {
  draw_layouts(random, problem, {kDst});
  if (random.chance(0.25)) problem.make_in_place();
}

void draw_scales_and_post_ops(Random& random, Problem& problem) {
  for (const int arg : {kSrc, kDst})
    if (random.chance(0.1)) problem.add_scales(random, arg, 0);
  add_post_ops(random, problem, {kEltwise, kBinary});
}

Problem random_softmax(Random& random, Size size) {
  const Dims dims = statistics_dims(random, size, random.pick({1, 2, 2, 3, 3, 4, 4, 5, 6}));
  const int last = int(dims.size()) - 1, axis = random.pick({last, int(random.between(0, last))});
  Problem problem =
      softmax_problem(random, random.pick({softmax_accurate, softmax_log}), dims, axis);
  spread(random, problem, {1, 5, 5, 60}, {0, 0, 0, 200, -200});
  draw_placement(random, problem);
  draw_scales_and_post_ops(random, problem);
  return problem;
}

template <Normalization::Kind kKind>
Problem random_normalization(Random& random, Size size) {
  const Dims dims = statistics_dims(random, size, random.pick({2, 3, 3, 4, 4, 5}));
  Normalization how{.kind = kKind,
                    .epsilon = random.pick({1e-5f, 1e-5f, 0.1f}),
                    .groups = random_divisor(random, dims[1])};
  const auto maybe = [&](Flag flag, double probability) {
    if (random.chance(probability)) how.flags |= flag;
  };
  maybe(Flag::use_global_stats, 0.3);
  maybe(Flag::use_scale, 0.6);
  maybe(Flag::use_shift, 0.6);
  if (kKind == Normalization::kLayer) maybe(Flag::rms_norm, 0.3);
  if (kKind == Normalization::kBatch)
    maybe(random.pick({Flag::fuse_norm_relu, Flag::fuse_norm_add_relu}), 0.4);
  Problem problem = normalization_problem(random, dims, how, random_propagation(random));
  spread(random, problem, {1, 1, 10}, {0, 0, 3, -100});
  draw_placement(random, problem);
  if (kKind != Normalization::kBatch)
    draw_scales_and_post_ops(random, problem);
  else if (problem.propagation == Propagation::forward_inference && random.chance(0.3))
    problem.post_ops = {random_function(random, eltwise_relu)};
  return problem;
}

Problem random_reduction(Random& random, Size size) {
  const Dims src = statistics_dims(random, size, random.pick({1, 2, 2, 3, 3, 4, 4, 5, 6}));
  Dims dst = random_broadcast(random, src);
  dst[random.between(0, std::ssize(dst) - 1)] = 1;
  if (dst == src) return random_reduction(random, size);
  const Algorithm algorithm = random.pick(reduction_algorithms()).algorithm;
  const float p = random.pick({1.f, 2.f, 2.f, 3.f, 1.5f}), epsilon = random.pick({0.f, 1e-3f, 2.f});
  Problem problem = reduction_problem(random, algorithm, src, dst, p, epsilon);
  if (algorithm == reduction_mul)  // Near 1 or -1, so that no order of factors overflows.
    for (double& value : problem.values(kSrc)) value = random.pick({1, -1}) + value / 64;
  draw_layouts(random, problem, {kDst});
  add_post_ops(random, problem, {kEltwise, kSum, kBinary});
  return problem;
}

Problem random_lrn(Random& random, Size size) {
  const Lrn lrn{random.pick({lrn_across_channels, lrn_across_channels, lrn_within_channel}),
                random.pick({1, 2, 3, 3, 4, 5, 5, 5, 9}), random.pick({1e-4f, 0.5f, 3.f}),
                random.pick({0.75f, 0.75f, 0.5f, 1.f, 1.3f}), random.pick({1.f, 2.f})};
  Problem problem =
      lrn_problem(random, statistics_dims(random, size, random.pick({2, 3, 4, 4, 4, 5})), lrn);
  spread(random, problem, {1, 10}, {0});
  draw_layouts(random, problem, {kDst});
  return problem;
}

Problem random_resampling(Random& random, Size size) {
  Dims large = statistics_dims(random, size, random.pick({3, 4, 4, 4, 5})), small = large;
  const int64_t factor = random.pick({0, 0, 2, 2, 3});
  for (size_t axis = 2; axis < large.size(); ++axis) {
    small[axis] = factor ? (large[axis] + factor - 1) / factor : random.between(1, large[axis]);
    if (factor) large[axis] = small[axis] * factor;
    if (!factor && random.chance(0.3)) std::swap(small[axis], large[axis]);
  }
  if (random.chance(0.3)) std::swap(small, large);
  Problem problem = resampling_problem(random, random.pick({resampling_nearest, resampling_linear}),
                                       small, large);
  draw_layouts(random, problem, {kDst});
  add_post_ops(random, problem, {kEltwise, kSum, kBinary});
  return problem;
}

Problem random_prelu(Random& random, Size size) {
  const Dims dims = statistics_dims(random, size, random.between(1, 5));
  Problem problem = prelu_problem(random, dims, random_broadcast(random, dims));
  draw_layouts(random, problem, {kWeights, kDst});
  return problem;
}

Problem random_shuffle(Random& random, Size size) {
  const Dims dims = statistics_dims(random, size, random.between(1, 5));
  const int last = int(dims.size()) - 1,
            axis = random.pick({std::min(1, last), int(random.between(0, last))});
  Problem problem = shuffle_problem(random, dims, axis, int(random_divisor(random, dims[axis])));
  draw_layouts(random, problem, {kDst});
  return problem;
}

Problem random_concat(Random& random, Size size) {
  const Dims dims = statistics_dims(random, size, random.between(1, 5));
  const int axis = int(random.between(0, std::ssize(dims) - 1));
  Dims sizes(random.size(size == Size::kSmall ? 20 : 5));
  for (int64_t& part : sizes) part = random.size(dims[axis]);
  Problem problem = concat_problem(random, dims, axis, sizes);
  draw_layouts(random, problem, {kDst});
  for (int source = 0; source < std::ssize(sizes); ++source)
    if (random.chance(0.1)) problem.add_scales(random, kFirstOfMany + source, 0);
  return problem;
}

Problem random_sum(Random& random, Size size) {
  std::vector<float> factors(random.size(size == Size::kSmall ? 20 : 5));
  for (float& factor : factors) factor = random.pick({1.f, 1.f, 0.3f, -2.f});
  Problem problem =
      sum_problem(random, statistics_dims(random, size, random.between(1, 5)), factors);
  draw_placement(random, problem);
  return problem;
}

template <Generator... kGenerators>
Problem one_of(Random& random, Size size) {
  return random.pick({kGenerators...})(random, size);
}

template <Generator kForward, Gradient kGradient = Gradient::kData>
Problem backward(Random& random, Size size) {
  Problem forward = kForward(random, size);
  while (!forward.differentiate) forward = kForward(random, size);
  const bool in_place = forward.in_place;
  Problem problem = gradient_problem(random, std::move(forward), kGradient);
  if (random.chance(0.3)) redraw_layouts(random, problem);
  if (in_place) problem.make_in_place();
  return problem;
}

}  // namespace

const std::vector<Family>& backward_families() {
  constexpr Gradient kOfWeights = Gradient::kWeights;
  constexpr Generator kWide =
      one_of<random_dense_convolution, random_pointwise_convolution, random_winograd_convolution>;
  constexpr Generator kNarrow = one_of<random_grouped_convolution, random_depthwise_convolution>;
  static const std::vector<Family> all{
      {"DenseBackwardData", backward<kWide>},
      {"DenseBackwardWeights", backward<kWide, kOfWeights>},
      {"GroupedBackwardData", backward<kNarrow>},
      {"GroupedBackwardWeights", backward<kNarrow, kOfWeights>},
      {"DeconvolutionBackwardData", backward<random_deconvolution>},
      {"DeconvolutionBackwardWeights", backward<random_deconvolution, kOfWeights>},
      {"InnerProductBackwardData", backward<random_inner_product>},
      {"InnerProductBackwardWeights", backward<random_inner_product, kOfWeights>},
      {"PoolingBackward", backward<random_pooling>},
      {"EltwiseBackward", backward<random_eltwise>},
      {"SoftmaxBackward", backward<random_softmax>},
      {"BatchNormBackward", backward<random_normalization<Normalization::kBatch>>},
      {"LayerNormBackward", backward<random_normalization<Normalization::kLayer>>},
      {"GroupNormBackward", backward<random_normalization<Normalization::kGroup>>},
      {"LrnBackward", backward<random_lrn>},
      {"ResamplingBackward", backward<random_resampling>},
      {"PreluBackward", backward<random_prelu>},
      {"ShuffleBackward", backward<random_shuffle>}};
  return all;
}

const std::vector<Family>& families() {
  static const std::vector<Family> all = [] {
    std::vector<Family> list{{"Dense", random_dense_convolution},
                             {"Pointwise", random_pointwise_convolution},
                             {"Winograd", random_winograd_convolution},
                             {"Grouped", random_grouped_convolution},
                             {"Depthwise", random_depthwise_convolution},
                             {"Deconvolution", random_deconvolution},
                             {"Pooling", random_pooling},
                             {"InnerProduct", random_inner_product},
                             {"Matmul", random_matmul},
                             {"Reorder", random_reorder},
                             {"Eltwise", random_eltwise},
                             {"Binary", random_binary},
                             {"Softmax", random_softmax},
                             {"BatchNorm", random_normalization<Normalization::kBatch>},
                             {"LayerNorm", random_normalization<Normalization::kLayer>},
                             {"GroupNorm", random_normalization<Normalization::kGroup>},
                             {"Reduction", random_reduction},
                             {"Lrn", random_lrn},
                             {"Resampling", random_resampling},
                             {"Prelu", random_prelu},
                             {"Shuffle", random_shuffle},
                             {"Concat", random_concat},
                             {"Sum", random_sum}};
    list.insert(list.end(), backward_families().begin(), backward_families().end());
    return list;
  }();
  return all;
}

}  // namespace harness
