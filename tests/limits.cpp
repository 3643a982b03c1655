// Each limit that compatibility.md states is refused by name, as the primitive is described.
#include <set>

#include "api_errors.hpp"
#include "harness/harness.hpp"
#include "rnn_model.hpp"

namespace harness {
namespace {

TEST(Limits, OfSize) {
  const auto relu = [](const Desc& x) {
    return dnnl::eltwise_forward::primitive_desc(cpu(), Propagation::forward_inference,
                                                 Algorithm::eltwise_relu, x, x, 0);
  };
  constexpr int64_t kMost = int64_t{1} << 44;
  EXPECT_NO_THROW(relu(dense({kMost})));
  EXPECT_UNIMPLEMENTED("2^44", relu(dense({kMost + 1})));
  EXPECT_UNIMPLEMENTED("2^44", relu(dense({INT64_MAX - 1}, "", kS8)));
  EXPECT_UNIMPLEMENTED("longer than",
                       dnnl::resampling_forward::primitive_desc(
                           cpu(), Propagation::forward_inference, Algorithm::resampling_linear,
                           dense({1, 1, 2}), dense({1, 1, int64_t{1} << 31})));
  constexpr int64_t kFar = int64_t{1} << 30;
  EXPECT_UNIMPLEMENTED(
      "2^60", dnnl::convolution_forward::primitive_desc(
                  cpu(), Propagation::forward_inference, Algorithm::convolution_direct,
                  Desc({1, 1, 2}, kF32, Dims{1, 1, kFar << 5}), dense({1, 1, 1}), dense({1, 1, 1}),
                  {kFar}, {0}, {0}));
  const Desc data = dense({1, 1, 1}), weights = any({1025, 1, 1, 3, 1});
  EXPECT_UNIMPLEMENTED(
      "1024", dnnl::gru_forward::primitive_desc(cpu(), Propagation::forward_inference,
                                                dnnl::rnn_direction::unidirectional_left2right,
                                                data, {}, weights, weights, {}, data, {}));
}

TEST(Limits, OfAxes) {
  const auto shuffle = [](size_t rank) {
    const Desc x = dense(Dims(rank, 4));
    return dnnl::shuffle_forward::primitive_desc(cpu(), Propagation::forward_inference, x, x, 1, 2);
  };
  EXPECT_NO_THROW(shuffle(11));
  EXPECT_UNIMPLEMENTED("11 axes", shuffle(12));
}

TEST(Limits, OfOverlappingWindows) {
  const auto gradient_of_mean = [](int64_t side) {
    const auto cube = [](int64_t size) { return dense({1, 16, size, size, size}, "a*b"); };
    const Desc src = cube(3 * side), dst = cube(2 * side + 1);
    const Dims kernel(3, side), ones(3, 1), zeros(3);
    constexpr Algorithm kMean = Algorithm::pooling_avg_include_padding;
    const dnnl::pooling_forward::primitive_desc hint(cpu(), Propagation::forward_training, kMean,
                                                     src, dst, ones, kernel, zeros, zeros, zeros);
    return dnnl::pooling_backward::primitive_desc(cpu(), kMean, src, dst, ones, kernel, zeros,
                                                  zeros, zeros, hint);
  };
  EXPECT_NO_THROW(gradient_of_mean(101));
  EXPECT_UNIMPLEMENTED("overlap", gradient_of_mean(2048));
}

TEST(Limits, OfTypes) {
  const Desc csr = Desc::csr({4, 4}, kF32, 3, kS32, kS32);
  EXPECT_UNIMPLEMENTED("only one factor",
                       dnnl::matmul::primitive_desc(cpu(), csr, csr, dense({4, 4})));
  Random random(0);
  rnn::Model model(random, 4, 2, 2);
  model.lay_out(random, [](int) { return kF64; });
  EXPECT_UNIMPLEMENTED("f64", model.plan(dnnl_forward_inference));
}

TEST(Limits, OfPostOps) {
  dnnl::post_ops relu;
  relu.append_eltwise(Algorithm::eltwise_relu, 0, 0);
  Attributes attributes;
  attributes.set_post_ops(relu);
  Random random(0);
  for (const Family& family : families()) {
    const Problem problem = family.draw(random, Size::kTiny);
    const std::set<std::string> without{"Lrn", "Prelu", "Shuffle", "Concat", "Sum"};
    if (!problem.forward && !without.contains(family.name)) continue;
    EXPECT_UNIMPLEMENTED("post-ops", problem.create(problem, attributes)) << family.name;
  }
}

TEST(Limits, OfTheTypesThatSumsRead) {
  const auto with_second_sum = [](DataType type) {
    dnnl::post_ops chain;
    chain.append_sum();
    chain.append_sum(1, 0, type);
    Attributes attributes;
    attributes.set_post_ops(chain);
    const Desc x = dense({4}, "", kS8);
    return dnnl::binary::primitive_desc(cpu(), Algorithm::binary_add, x, x, x, attributes);
  };
  EXPECT_NO_THROW(with_second_sum(kS8));
  EXPECT_UNIMPLEMENTED("different types", with_second_sum(kU8));
  EXPECT_UNIMPLEMENTED("another size", with_second_sum(kF32));
}

TEST(Limits, OfADepthwisePostOp) {
  const auto create = [](bool sums_first, bool has_zero_points) {
    dnnl::post_ops chain;
    if (sums_first) chain.append_sum();
    chain.append_dw(kS8, DataType::undef, kU8, 3, 1, 1);
    Attributes attributes;
    attributes.set_post_ops(chain);
    if (has_zero_points) attributes.set_zero_points_mask(kSrc, 0);
    const Desc data = any({1, 8, 5, 5}, kU8);
    return dnnl::convolution_forward::primitive_desc(
        cpu(), Propagation::forward_inference, Algorithm::convolution_direct, data,
        any({8, 8, 1, 1}, kS8), data, {1, 1}, {0, 0}, {0, 0}, attributes);
  };
  EXPECT_NO_THROW(create(false, false));
  EXPECT_UNIMPLEMENTED("a sum cannot come before", create(true, false));
  EXPECT_UNIMPLEMENTED("zero points", create(false, true));
}

}  // namespace
}  // namespace harness
