// Long sums neither stall nor drift. Their answers are known, so they need no reference.
#include "harness/harness.hpp"

namespace harness {
namespace {

using enum dnnl::algorithm;
constexpr auto kInference = Propagation::forward_inference;

// `rows` x `columns` sums, each of `depth` times `term` x 1.
struct LongSums {
  int64_t rows, columns, depth;
  float term;
  double tolerance;  // Relative.
  std::vector<float> terms = std::vector<float>(std::max(rows, columns) * depth, term);
  std::vector<float> ones = std::vector<float>(columns * depth, 1);

  void expect_all(const auto& results, double expected, const std::string& what) const {
    for (const double result : results) {
      ASSERT_NEAR(result, expected, tolerance * expected)
          << what << ": " << rows << " x " << columns << " sums of " << depth << " x " << term;
    }
  }

  void expect(const dnnl::primitive_desc_base& descriptor, const std::string& what,
              double divisor = 1) {
    expect_all(run_on_buffers(descriptor, terms.data(), ones.data()),
               double(term) * double(depth) / divisor,
               what + " of " + describe(descriptor.src_desc(0)));
  }

  void check_products(const char* order) {
    const Desc src = dense({rows, depth}), dst = dense({rows, columns});
    expect(dnnl::matmul::primitive_desc(tested(), src, dense({depth, columns}, order), dst),
           "matmul");
    expect(dnnl::inner_product_forward::primitive_desc(tested(), kInference, src,
                                                       dense({columns, depth}, order), dst),
           "inner product");
  }

  void check_sgemm() const {
    std::vector<float> results(rows * columns);
    EXPECT_EQ(dnnl_sgemm('N', 'N', rows, columns, depth, 1, terms.data(), depth, ones.data(),
                         columns, 0, results.data(), columns),
              dnnl_success);
    expect_all(results, double(term) * double(depth), "sgemm");
  }

  void check_many_channels(const char* order) {
    const Desc src = dense({1, depth, rows}, order), weights = dense({columns, depth, 1});
    const Desc dst = dense({1, columns, rows}, order);
    expect(dnnl::convolution_forward::primitive_desc(tested(), kInference, convolution_direct, src,
                                                     weights, dst, {1}, {0}, {0}),
           "convolution");
    expect(dnnl::deconvolution_forward::primitive_desc(tested(), kInference, deconvolution_direct,
                                                       src, weights, dst, {1}, {0}, {0}),
           "deconvolution");
  }

  void check_long_kernel(const char* order) {
    expect(dnnl::convolution_forward::primitive_desc(
               tested(), kInference, convolution_direct, dense({1, columns, depth}, order),
               dense({columns, 1, 1, depth}), dense({1, columns, 1}, order), {1}, {0}, {0}),
           "depthwise convolution");
  }

  void check_reductions(const char* order) {
    for (const auto algorithm : {reduction_sum, reduction_mean, reduction_norm_lp_sum}) {
      expect(dnnl::reduction::primitive_desc(tested(), algorithm, dense({columns, depth}, order),
                                             dense({columns, 1}), 1, 0),
             "reduction " + name_of(algorithm), algorithm == reduction_mean ? double(depth) : 1);
    }
  }

  void check_average(const char* order) {
    for (const Dims& kernel : {Dims{1, depth}, Dims{512, depth / 512}}) {
      expect(dnnl::pooling_forward::primitive_desc(
                 tested(), kInference, pooling_avg_exclude_padding,
                 dense({1, columns, kernel[0], kernel[1]}, order), dense({1, columns, 1, 1}, order),
                 {1, 1}, kernel, {0, 0}, {0, 0}, {0, 0}),
             "average pooling", double(depth));
    }
  }
};

// A running f32 sum of ones stops at 2^24.
LongSums ones() { return {1, 1, 1 << 25, 1, 0}; }

// A running f32 sum of this many tenths is off by 2.5e-3; one of 1,024 by 1e-5.
void for_tenths(const std::function<void(LongSums&)>& check) {
  for (const auto& [rows, columns] : {std::pair{1, 1}, {1, 20}, {9, 1}, {17, 20}}) {
    LongSums tenths{rows, columns, 1 << 18, 0.1f, 2e-5};
    check(tenths);
  }
}

TEST(LongSums, ProductsDoNotStall) {
  LongSums sums = ones();
  sums.check_products("");
  sums.check_sgemm();
  sums.check_many_channels("");
}

TEST(LongSums, AveragesDoNotStall) { ones().check_average(""); }

TEST(LongSums, ReductionsDoNotStall) { ones().check_reductions(""); }

TEST(LongSums, ProductsDoNotDrift) {
  for_tenths([](LongSums& sums) {
    sums.check_sgemm();
    for (const char* order : {"", "ba"}) sums.check_products(order);
    for (const char* order : {"", "a*b"}) sums.check_many_channels(order);
  });
}

TEST(LongSums, WindowsAndReductionsDoNotDrift) {
  for_tenths([](LongSums& sums) {
    if (sums.rows > 1) return;
    for (const char* order : {"", "a*b"}) {
      sums.check_long_kernel(order);
      sums.check_average(order);
    }
    for (const char* order : {"", "ba"}) sums.check_reductions(order);
  });
}

TEST(LongSums, GradientsOfWeightsDoNotDrift) {
  Random random(0);
  for (const Problem& forward :
       {inner_product_problem(random, {1 << 16, 3}, 5),
        convolution_problem(random,
                            {.batch = 4, .inputs = 3, .outputs = 5, .axes = {{128}, {128}}}),
        convolution_problem(random, {.batch = 4, .axes = {{128}, {128}}, .groups = 5})}) {
    Problem biased = forward;
    add_bias(random, biased);
    Problem problem = gradient_problem(random, biased, Gradient::kWeights);
    std::ranges::fill(problem.values(kSrc), 1);
    std::ranges::fill(problem.values(kDiffDst), 0.1f);
    for (const auto& [arg, sums] : Execution(problem).run())
      for (const double sum : sums) ASSERT_NEAR(sum, 6553.6, 6553.6 * 2e-5) << problem.describe();
  }
}

// The mean square less the squared mean has no correct digit here.
// Summing it would take minutes.
TEST(LongSums, AHugeGradientOfWeightsGoesToAPlanWithSubtotals) {
  const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  const auto plan_for = [&](int64_t batch) {
    const Desc data({batch, 128, 112, 112}, kF32, Tag::nhwc), weights = any({128, 128, 3, 3});
    const Dims ones{1, 1};
    const dnnl::convolution_forward::primitive_desc hint(cpu, Propagation::forward_training,
                                                         Algorithm::convolution_direct, data,
                                                         weights, data, ones, ones, ones);
    return std::string(
        dnnl::convolution_backward_weights::primitive_desc(cpu, Algorithm::convolution_direct, data,
                                                           weights, data, ones, ones, ones, hint)
            .impl_info_str());
  };
  EXPECT_TRUE(plan_for(2).starts_with("tile_taps"));
  EXPECT_FALSE(plan_for(256).starts_with("tile_taps"));
}

TEST(LongSums, NormalizationKeepsASmallVarianceBesideALargeMean) {
  Random random(0);
  using enum Normalization::Kind;
  for (const auto& [kind, dims, order] :
       std::vector<std::tuple<Normalization::Kind, Dims, const char*>>{
           {kGroup, {1, 1, 512, 512}, ""},
           {kGroup, {1, 4, 256, 256}, "a*b"},
           {kBatch, {2, 2, 256, 256}, ""},
           {kBatch, {2, 2, 256, 256}, "a*b"},
           {kLayer, {1, 512 * 512}, ""}}) {
    Problem problem = normalization_problem(random, dims, {.kind = kind, .epsilon = 0}, kInference);
    for (const int arg : {kSrc, kDst}) problem.lay_out(arg, dense(dims, order));
    std::vector<double>& src = problem.values(kSrc);
    for (size_t i = 0; i < src.size(); ++i) src[i] = i % 2 ? 1001.25 : 999.25;
    const std::vector<double> dst = Execution(problem).run().at(kDst);
    for (size_t i = 0; i < dst.size(); ++i)
      ASSERT_NEAR(dst[i], i % 2 ? 1 : -1, 2e-4) << problem.describe();
  }
}

TEST(LongSums, NormalizationOfEqualValuesIsZero) {
  Random random(0);
  using enum Normalization::Kind;
  for (const float value : {0.1f, 3.3f, 77.7f, 1000.1f}) {
    for (const auto& [kind, dims, order] :
         std::vector<std::tuple<Normalization::Kind, Dims, const char*>>{
             {kGroup, {2, 7, 23, 31}, ""},
             {kGroup, {2, 7, 23, 31}, "a*b"},
             {kBatch, {7, 3, 57, 57}, ""},
             {kBatch, {7, 3, 57, 57}, "a*b"},
             {kLayer, {3, 768}, ""},
             {kLayer, {40, 7}, ""}}) {
      Problem problem =
          normalization_problem(random, dims, {.kind = kind, .epsilon = 1e-12f}, kInference);
      for (const int arg : {kSrc, kDst}) problem.lay_out(arg, dense(dims, order));
      std::ranges::fill(problem.values(kSrc), value);
      const std::vector<double> dst = Execution(problem).run().at(kDst);
      ASSERT_EQ(std::ranges::count(dst, 0), std::ssize(dst)) << value << ' ' << problem.describe();
    }
  }
}

}  // namespace
}  // namespace harness
