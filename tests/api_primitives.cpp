// Primitive descriptors: what they settle, what they answer, and how their primitives take memory.
#include <cstdlib>
#include <thread>

#include "api_errors.hpp"
#include "harness/harness.hpp"

namespace harness {
namespace {

using dnnl::memory;
using Convolution = dnnl::convolution_forward::primitive_desc;
constexpr Propagation kInference = Propagation::forward_inference;

Dims small_image() { return {2, 8, 5, 6}; }

Convolution convolution(const Desc& src, const Desc& dst, const dnnl::primitive_attr& attr = {}) {
  const int64_t channels = src.get_dims()[1];
  return {cpu(),
          kInference,
          Algorithm::convolution_direct,
          src,
          any({channels, channels, 3, 3}),
          any({channels}),
          dst,
          {1, 1},
          {1, 1},
          {1, 1},
          attr};
}

TEST(Any, DataFollowsAPlainNeighbourAndIsOtherwiseChannelsLast) {
  const Desc nchw = dense(small_image()), nhwc = dense(small_image(), "a*b"),
             open = any(small_image());
  const Desc gapped(small_image(), kF32, Dims{1000, 100, 10, 1}),
      blocked(small_image(), kF32, Tag::nChw16c);
  EXPECT_EQ(convolution(open, open).src_desc(), nhwc);
  EXPECT_EQ(convolution(open, open).dst_desc(), nhwc);
  EXPECT_EQ(convolution(open, nchw).src_desc(), nchw);
  EXPECT_EQ(convolution(gapped, open).dst_desc(), nchw);
  EXPECT_EQ(convolution(blocked, open).dst_desc(), nhwc);
  EXPECT_EQ(convolution(open, open).bias_desc(), dense({8}));
  const dnnl::matmul::primitive_desc product(cpu(), any({2, 3, 4}), any({2, 4, 5}), any({2, 3, 5}));
  EXPECT_EQ(product.src_desc(), dense({2, 3, 4}));
  EXPECT_EQ(product.dst_desc(), dense({2, 3, 5}));
}

TEST(Any, AnImageOfOneChannelPassesOnItsOrder) {
  for (const char* order : {"", "a*b"}) {
    const Convolution pd(cpu(), kInference, Algorithm::convolution_direct,
                         dense({2, 1, 5, 6}, order), any({8, 1, 1, 1}), any(small_image()), {1, 1},
                         {0, 0}, {0, 0});
    EXPECT_EQ(pd.dst_desc(), dense(small_image(), order));
  }
}

TEST(Any, WhatAnInnerProductChoosesItTakesBack) {
  for (const Desc& src :
       {dense(small_image()), any(small_image()), Desc(small_image(), kF32, Tag::nChw16c)}) {
    const auto plan = [&](const Desc& weights) {
      return dnnl::inner_product_forward::primitive_desc(cpu(), kInference, src, weights,
                                                         any({2, 70}));
    };
    const auto open = plan(any({70, 8, 5, 6})), fixed = plan(open.weights_desc());
    EXPECT_EQ(open.weights_desc().get_dims(), (Dims{70, 8, 5, 6}));
    EXPECT_STREQ(fixed.impl_info_str(), open.impl_info_str());
  }
}

TEST(Any, WeightsAreLaidOutAsWellWhenTheRowsAreKnownOnlyAtRunTime) {
  const auto weights = [](int64_t rows) {
    return dnnl::matmul::primitive_desc(cpu(), Desc({rows, 100}, kF32, Tag::ab), any({100, 200}),
                                        Desc({rows, 200}, kF32, Tag::ab))
        .weights_desc();
  };
  EXPECT_EQ(weights(DNNL_RUNTIME_DIM_VAL), weights(64));
}

TEST(Query, AnswersWithTheOperationsParameters) {
  const dnnl::pooling_forward::primitive_desc pd(
      cpu(), Propagation::forward_training, Algorithm::pooling_max, dense({2, 3, 9, 9}, "a*b"),
      any({2, 3, 4, 3}), {2, 3}, {3, 2}, {0, 1}, {1, 0}, {0, 2});
  EXPECT_EQ(pd.get_kind(), dnnl::primitive::kind::pooling);
  EXPECT_EQ(pd.get_prop_kind(), Propagation::forward_training);
  EXPECT_EQ(pd.get_algorithm(), Algorithm::pooling_max);
  EXPECT_EQ(pd.get_strides(), (Dims{2, 3}));
  EXPECT_EQ(pd.get_kernel(), (Dims{3, 2}));
  EXPECT_EQ(pd.get_dilations(), (Dims{0, 1}));
  EXPECT_EQ(pd.get_padding_l(), (Dims{1, 0}));
  EXPECT_EQ(pd.get_padding_r(), (Dims{0, 2}));
  EXPECT_EQ(pd.workspace_desc(), dense({2, 3, 4, 3}, "a*b", DataType::u8));
  EXPECT_EQ(pd.query_md(dnnl::query::exec_arg_md, DNNL_ARG_DST), pd.dst_desc());
  EXPECT_TRUE(pd.weights_desc().is_zero());
  EXPECT_EQ(dnnl_primitive_desc_query_s32(pd.get(), dnnl_query_num_of_inputs_s32, 0), 1);
  EXPECT_EQ(dnnl_primitive_desc_query_s32(pd.get(), dnnl_query_num_of_outputs_s32, 0), 2);
  float alpha;
  EXPECT_EQ(dnnl_primitive_desc_query(pd.get(), dnnl_query_alpha_f32, 0, &alpha),
            dnnl_unimplemented);
}

TEST(Query, ShowsABiasAsItWasGiven) {
  const Desc bias = Desc({10}, kF32, Dims{3}).submemory_desc({5}, {2});
  const dnnl::inner_product_forward::primitive_desc pd(cpu(), kInference, dense({2, 4}),
                                                       dense({5, 4}), bias, dense({2, 5}));
  EXPECT_EQ(pd.bias_desc(), bias);
}

TEST(Primitive, OutlivesItsDescriptorAndItsEngine) {
  const dnnl::primitive relu = dnnl::eltwise_forward(
      dnnl::eltwise_forward::primitive_desc(dnnl::engine(dnnl::engine::kind::cpu, 0), kInference,
                                            Algorithm::eltwise_relu, dense({2}), dense({2}), 0.f));
  std::vector<float> values{-1, 2};
  const memory data(dense({2}), cpu(), values.data());
  execute(relu, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
  EXPECT_EQ(values, (std::vector<float>{0, 2}));
  EXPECT_EQ(relu.get_kind(), dnnl::primitive::kind::eltwise);
}

TEST(Primitive, TheEnvironmentMayTurnDirectIntoAuto) {
  const Desc image = any({1, 64, 56, 56});
  EXPECT_EQ(convolution(image, image).get_algorithm(), Algorithm::convolution_direct);
  setenv("TILEDNN_CONV_ALGORITHM", "auto", 1);
  EXPECT_EQ(convolution(image, image).get_algorithm(), Algorithm::convolution_winograd);
  setenv("TILEDNN_CONV_ALGORITHM", "fast", 1);
  EXPECT_INVALID("TILEDNN_CONV_ALGORITHM", convolution(image, image));
  unsetenv("TILEDNN_CONV_ALGORITHM");
}

TEST(Primitive, TheInstructionSetIsFixedOnceOneIsPlanned) {
  convolution(any(small_image()), any(small_image()));
  EXPECT_INVALID_STATUS("fixed", dnnl_set_max_cpu_isa(dnnl_cpu_isa_sse41));
}

TEST(Primitive, ALayersStatisticsMayHaveAnyShapeThatReshapesToItsRows) {
  const Desc rows = dense({3, 4, 16}, "ba");
  for (const Dims& shape : {Dims{3, 4, 1}, Dims{12}}) {
    const dnnl::layer_normalization_forward::primitive_desc pd(
        cpu(), dnnl::prop_kind::forward_training, rows, rows, dense(shape), 0.1f,
        dnnl::normalization_flags::none);
    EXPECT_EQ(pd.mean_desc(), dense({3, 4}));
  }
}

TEST(Primitive, ANormNeedsAFinitePower) {
  for (const float p : {0.5f, INFINITY, NAN})
    EXPECT_INVALID("finite p >= 1",
                   dnnl::reduction::primitive_desc(cpu(), Algorithm::reduction_norm_lp_sum,
                                                   dense({2}), dense({1}), p, 0));
}

TEST(Primitive, WhatTheLibraryLacksIsRefusedByName) {
  const Desc matrix = dense({2, 2}), longs = dense({2, 2}, "", DataType(dnnl_s64));
  const Desc open({DNNL_RUNTIME_DIM_VAL, 2}, kF32, Tag::ab);
  EXPECT_UNIMPLEMENTED("DNNL_ARG_WEIGHTS is s64",
                       dnnl::matmul::primitive_desc(cpu(), matrix, longs, matrix));
  EXPECT_UNIMPLEMENTED(
      "run-time", dnnl::binary::primitive_desc(cpu(), Algorithm::binary_add, open, open, open));
  EXPECT_UNIMPLEMENTED(
      "cache blob",
      dnnl::matmul(dnnl::matmul::primitive_desc(cpu(), matrix, matrix, matrix)).get_cache_blob());
}

TEST(Primitive, MistakesAreNamed) {
  const Desc matrix = dense({2, 3}), line = dense({1, 1, 4});
  EXPECT_INVALID("stride of 0", dnnl::reorder::primitive_desc(cpu(), matrix, cpu(),
                                                              Desc({2, 3}, kF32, Dims{0, 1})));
  EXPECT_INVALID("`any`", dnnl::reorder::primitive_desc(cpu(), matrix, cpu(), any({2, 3})));
  EXPECT_INVALID(
      "DNNL_ARG_SRC_1 is 2x2",
      dnnl::binary::primitive_desc(cpu(), Algorithm::binary_add, matrix, dense({2, 2}), matrix));
  EXPECT_INVALID("DNNL_ARG_BIAS is 3",
                 dnnl::inner_product_forward::primitive_desc(cpu(), kInference, matrix, matrix,
                                                             dense({3}), dense({2, 2})));
  EXPECT_INVALID("strides[0] is 0", Convolution(cpu(), kInference, Algorithm::convolution_direct,
                                                line, dense({1, 1, 1}), line, {0}, {0}, {0}));
  EXPECT_INVALID("nothing but padding",
                 dnnl::pooling_forward::primitive_desc(cpu(), kInference,
                                                       Algorithm::pooling_avg_exclude_padding, line,
                                                       dense({1, 1, 5}), {1}, {2}, {0}, {2}, {0}));
}

TEST(Primitive, MistakesInTheOtherOperationsAreNamed) {
  using namespace dnnl;
  const Desc image = dense({2, 6, 4}), other = dense({2, 5, 3});
  const auto none = normalization_flags::none;
  EXPECT_INVALID("no axis 3", softmax_forward::primitive_desc(
                                  cpu(), kInference, algorithm::softmax_log, image, image, 3));
  EXPECT_INVALID("`groups` is 4", group_normalization_forward::primitive_desc(
                                      cpu(), kInference, image, image, 4, 1, none));
  EXPECT_INVALID("`flags`", batch_normalization_forward::primitive_desc(
                                cpu(), kInference, image, image, 1, normalization_flags::rms_norm));
  EXPECT_INVALID("`stat` is 2x5x3", layer_normalization_forward::primitive_desc(
                                        cpu(), kInference, image, image, other, 1, none));
  EXPECT_INVALID("`local_size`",
                 lrn_forward::primitive_desc(cpu(), kInference, algorithm::lrn_across_channels,
                                             image, image, 0, 1, 1, 1));
  EXPECT_INVALID("DNNL_ARG_WEIGHTS is 2x5x3",
                 prelu_forward::primitive_desc(cpu(), kInference, image, other, image));
  EXPECT_INVALID("DNNL_ARG_DST is 2x5x3",
                 reduction::primitive_desc(cpu(), algorithm::reduction_sum, image, other, 0, 0));
  EXPECT_INVALID("nothing to resample",
                 resampling_forward::primitive_desc(cpu(), kInference, algorithm::resampling_linear,
                                                    dense({2, 6, 0}), image));
  EXPECT_INVALID("`group_size` is 4",
                 shuffle_forward::primitive_desc(cpu(), kInference, image, image, 1, 4));
  EXPECT_INVALID("DNNL_ARG_MULTIPLE_SRC + 1 is 2x5x3",
                 concat::primitive_desc(cpu(), 1, {image, other}));
  EXPECT_INVALID("DNNL_ARG_MULTIPLE_SRC + 1 is 2x5x3",
                 sum::primitive_desc(cpu(), {1, 1}, {image, other}));
  const pooling_forward::primitive_desc inference(cpu(), kInference, algorithm::pooling_max, image,
                                                  image, {1}, {1}, {0}, {0}, {0});
  EXPECT_INVALID("`hint`",
                 pooling_backward::primitive_desc(cpu(), algorithm::pooling_max, image, image, {1},
                                                  {1}, {0}, {0}, {0}, inference));
}

TEST(Any, DataOfABackwardPassFollowsItsHint) {
  const Desc open = any(small_image());
  for (const char* order : {"", "a*b", "ba"}) {
    const Convolution hint = convolution(dense(small_image(), order), open);
    const dnnl::convolution_backward_data::primitive_desc pd(cpu(), Algorithm::convolution_direct,
                                                             open, any({8, 8, 3, 3}), open, {1, 1},
                                                             {1, 1}, {1, 1}, hint);
    EXPECT_EQ(pd.diff_src_desc(), hint.src_desc());
    EXPECT_EQ(pd.diff_dst_desc(), hint.dst_desc());
  }
}

TEST(Exit, HandlersMayStillCall) {
  static constexpr auto multiplies = [] {
    constexpr int64_t kSide = 200;
    std::vector<float> ones(kSide * kSide, 1), c(ones.size());
    dnnl::sgemm('N', 'T', kSide, kSide, kSide, 1, ones.data(), kSide, ones.data(), kSide, 0,
                c.data(), kSide);
    return c.back() == kSide;
  };
  const auto call_before_and_after_exit = [] {
    multiplies();
    std::atexit([] { std::_Exit(multiplies() ? 0 : 1); });
    std::exit(2);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(call_before_and_after_exit(), testing::ExitedWithCode(0), "");
}

/// Sums all-ones 3x3 windows of an image with a ragged block, which is converted through the
/// scratchpad.
class Scratchpad : public testing::Test {
 protected:
  static Convolution plan(dnnl::scratchpad_mode mode) {
    dnnl::primitive_attr attr;
    attr.set_scratchpad_mode(mode);
    return {cpu(),
            kInference,
            Algorithm::convolution_direct,
            Desc({1, 12, 9, 9}, kF32, Tag::nChw8c),
            dense({16, 12, 3, 3}),
            any({1, 16, 7, 7}),
            {1, 1},
            {0, 0},
            {0, 0},
            attr};
  }

  /// Returns whether every result is right.
  static bool convolve(const Convolution& pd, const dnnl::stream& stream, float value,
                       const memory& scratchpad = {}) {
    std::vector<float> src(16 * 81, value), weights(16 * 12 * 9, 1), dst(16 * 49);
    dnnl::convolution_forward(pd).execute(
        stream, {{DNNL_ARG_SRC, memory(pd.src_desc(), cpu(), src.data())},
                 {DNNL_ARG_WEIGHTS, memory(pd.weights_desc(), cpu(), weights.data())},
                 {DNNL_ARG_DST, memory(pd.dst_desc(), cpu(), dst.data())},
                 {DNNL_ARG_SCRATCHPAD, scratchpad}});
    return dst == std::vector<float>(dst.size(), 12 * 9 * value);
  }
};

TEST_F(Scratchpad, OfTheUserMayHaveAnyAlignment) {
  const Convolution pd = plan(dnnl::scratchpad_mode::user);
  const dnnl::stream stream(cpu());
  const size_t bytes = pd.scratchpad_desc().get_size();
  ASSERT_GT(bytes, 0u);
  EXPECT_EQ(pd.query_s64(dnnl::query::memory_consumption_s64), 0);
  for (size_t shift = 0; shift < 64; ++shift) {
    std::vector<uint8_t> buffer(bytes + 128, 0xab);
    EXPECT_TRUE(convolve(pd, stream, 2, memory(pd.scratchpad_desc(), cpu(), &buffer[shift])));
    buffer.erase(buffer.begin() + shift, buffer.begin() + shift + bytes);
    EXPECT_EQ(buffer, std::vector<uint8_t>(128, 0xab));
  }
  EXPECT_INVALID("DNNL_ARG_SCRATCHPAD was not passed", convolve(pd, stream, 2));
}

TEST_F(Scratchpad, OfTheLibraryServesThreadsThatShareAStream) {
  const Convolution pd = plan(dnnl::scratchpad_mode::library);
  const dnnl::stream stream(cpu());
  EXPECT_TRUE(pd.scratchpad_desc().is_zero());
  ASSERT_GT(pd.query_s64(dnnl::query::memory_consumption_s64), 0);
  std::vector<std::jthread> threads;
  for (const float value : {1, 2, 3})
    threads.emplace_back([&, value] {
      for (int round = 0; round < 100; ++round) ASSERT_TRUE(convolve(pd, stream, value));
    });
}

}  // namespace
}  // namespace harness
