// Typical layers of batch 1 split into enough even parts for 64 cores, with the same bits.
// A part's work is counted as the words that it changes, in the outputs and the scratchpad.
#include <cstring>

#include "harness/harness.hpp"
#include "harness/pools.hpp"

namespace harness {
namespace {

using namespace dnnl;
using enum DataType;

constexpr int kCores = 64;
constexpr auto kInference = prop_kind::forward_inference, kTraining = prop_kind::forward_training;

struct Layer {
  std::string name;
  int cores;  // Cores that it must keep busy. A layer of microseconds should not wake all 64.
  std::function<Descriptor(const Attributes&)> create;
};

void PrintTo(const Layer& layer, std::ostream* stream) { *stream << layer.name; }

struct Filter {
  int64_t inputs, outputs, side, kernel, stride = 1, groups = 1;
  DataType type = f32;
  algorithm how = algorithm::convolution_direct;
  Tag layout = Tag::nhwc;

  Desc src() const { return {{1, inputs, side, side}, type, layout}; }
  Desc dst() const {
    return {{1, outputs, side / stride, side / stride}, type == u8 ? f32 : type, layout};
  }
  Desc weights() const {
    const Dims dims{groups, outputs / groups, inputs / groups, kernel, kernel};
    const Dims given(dims.begin() + (groups == 1), dims.end());
    return layout == Tag::nchw ? dense(given) : any(given, type == u8 ? s8 : type);
  }
  Dims strides() const { return {stride, stride}; }
  Dims padding() const { return Dims(2, (kernel - 1) / 2); }

  convolution_forward::primitive_desc operator()(const Attributes& a,
                                                 prop_kind pass = kInference) const {
    return {cpu(), pass, how, src(), weights(), dst(), strides(), padding(), padding(), a};
  }
};

auto data_gradient(const Filter& f) {
  return [=](const Attributes& a) {
    return convolution_backward_data::primitive_desc(cpu(), f.how, f.src(), f.weights(), f.dst(),
                                                     f.strides(), f.padding(), f.padding(),
                                                     f({}, kTraining), a);
  };
}

auto weights_gradient(const Filter& f) {
  return [=](const Attributes& a) {
    return convolution_backward_weights::primitive_desc(cpu(), f.how, f.src(), f.weights(), f.dst(),
                                                        f.strides(), f.padding(), f.padding(),
                                                        f({}, kTraining), a);
  };
}

auto product_of(int64_t heads, int64_t rows, int64_t depth, int64_t columns, DataType data = f32,
                DataType weights = f32) {
  return [=](Attributes a) {
    if (!is_integer(data) && is_integer(weights)) {
      a.set_fpmath_mode(fpmath_mode::strict, true);
      a.set_scales(kWeights, 6, {32, 1});
    }
    const Dims right{heads, depth, columns};
    return matmul::primitive_desc(cpu(), dense({heads, rows, depth}, "", data),
                                  heads > 1 ? dense(right) : any(right, weights),
                                  dense({heads, rows, columns}), a);
  };
}

auto attention(int64_t heads, int64_t queries, int64_t keys) {
  return [=](const Attributes& a) {
    const Desc ends = dense({1, heads, queries, 64}), values = dense({1, heads, keys, 64});
    dnnl_primitive_desc_t made = nullptr;
    error::wrap_c_api(dnnl_tilednn_attention_primitive_desc_create(
                          &made, cpu().get(), ends.get(), values.permute_axes({0, 1, 3, 2}).get(),
                          values.get(), ends.get(), nullptr, 1, 0, nullptr, nullptr, a.get()),
                      "attention");
    primitive_desc descriptor;
    descriptor.reset(made);
    return descriptor;
  };
}

Desc image(int64_t channels, int64_t side, const char* order = "a*b") {
  return dense({1, channels, side, side}, order);
}

#define LAYER(name, cores, Primitive, ...)                                                   \
  Layer {                                                                                    \
    name, cores,                                                                             \
        [](const Attributes& a) { return Primitive::primitive_desc(cpu(), __VA_ARGS__, a); } \
  }

std::vector<Layer> layers() {
  using enum algorithm;
  constexpr auto kAffine = normalization_flags::use_scale;
  return {
      {"ResNetStem", 64, Filter{3, 64, 224, 7, 2}},
      {"ResNet3x3At56", 64, Filter{64, 64, 56, 3}},
      {"ResNet3x3At7", 64, Filter{512, 512, 7, 3}},
      {"ResNet3x3At28Nchw", 64, Filter{128, 128, 28, 3, 1, 1, f32, convolution_direct, Tag::nchw}},
      {"ResNetWinogradAt56", 64, Filter{64, 64, 56, 3, 1, 1, f32, convolution_auto}},
      {"ResNetWinogradAt14", 64, Filter{256, 256, 14, 3, 1, 1, f32, convolution_auto}},
      {"ResNet1x1At14", 64, Filter{1024, 256, 14, 1}},
      {"ResNet1x1At7", 64, Filter{512, 2048, 7, 1}},
      {"ResNet3x3At28Bf16", 64, Filter{128, 128, 28, 3, 1, 1, bf16}},
      {"ResNet3x3At14Int8", 64, Filter{256, 256, 14, 3, 1, 1, u8}},
      {"ResNetDataGradient", 64, data_gradient({128, 128, 28, 3})},
      {"ResNetWeightsGradient", 64, weights_gradient({128, 128, 28, 3})},
      {"ResNetStemWeightsGradient", 16, weights_gradient({3, 64, 224, 7, 2})},
      {"ResNetClassifier", 16, product_of(1, 1, 2048, 1000)},
      {"ResNeXtGroups", 64, Filter{256, 256, 28, 3, 1, 32}},
      {"MobileNetDepthwiseAt112", 16, Filter{32, 32, 112, 3, 1, 32}},
      {"MobileNetDepthwiseAt56Nchw", 16,
       Filter{144, 144, 56, 3, 1, 144, f32, convolution_direct, Tag::nchw}},
      {"MobileNetDepthwiseAt14", 4, Filter{576, 576, 14, 3, 1, 576}},
      {"MobileNetDepthwiseInt8", 16, Filter{144, 144, 56, 3, 1, 144, u8}},
      {"MobileNetWeightsGradient", 4, weights_gradient({144, 144, 56, 3, 1, 144})},
      {"MobileNet1x1At56", 32, Filter{24, 144, 56, 1}},
      {"BertProjection", 64, product_of(1, 128, 768, 768)},
      {"BertFeedForwardInt8", 64, product_of(1, 128, 3072, 768, u8, s8)},
      {"BertScores", 32, product_of(12, 128, 64, 128)},
      {"BertAttention", 48, attention(12, 128, 128)},
      {"DecodingF32", 32, product_of(1, 1, 2048, 2048)},
      {"DecodingBf16", 32, product_of(1, 1, 2048, 2048, bf16, bf16)},
      {"DecodingInt8", 32, product_of(1, 1, 4096, 4096, f32, s8)},
      {"DecodingInt4", 32, product_of(1, 1, 4096, 4096, f32, u4)},
      {"DecodingAttention", 64, attention(8, 1, 4096)},
      LAYER("UNetDeconvolution", 64, deconvolution_forward, kInference, deconvolution_direct,
            image(256, 28), any({128, 256, 2, 2}), image(128, 56), {2, 2}, {0, 0}, {0, 0}),
      LAYER("ResNetMaxPooling", 16, pooling_forward, kInference, pooling_max, image(64, 112),
            image(64, 56), {2, 2}, {3, 3}, {0, 0}, {1, 1}, {1, 1}),
      LAYER("EfficientNetGlobalMean", 2, pooling_forward, kInference, pooling_avg_include_padding,
            image(96, 56), image(96, 1), {1, 1}, {56, 56}, {0, 0}, {0, 0}, {0, 0}),
      LAYER("UNetUpsampling", 16, resampling_forward, kInference, resampling_linear, image(128, 56),
            image(128, 112)),
      LAYER("AlexNetLrn", 16, lrn_forward, kInference, lrn_across_channels, image(96, 55),
            image(96, 55), 5, 1e-4f, 0.75f, 1.f),
      LAYER("BertGelu", 16, eltwise_forward, kInference, eltwise_gelu_erf, dense({128, 3072}),
            dense({128, 3072}), 0.f, 0.f),
      LAYER("ResNetAddition", 16, binary, binary_add, image(256, 56), image(256, 56),
            image(256, 56)),
      LAYER("ResNetReorder", 16, reorder, image(256, 56, ""), cpu(), image(256, 56)),
      LAYER("DenseNetConcat", 8, concat, 1, {image(224, 56), image(32, 56)}),
      LAYER("ShuffleNetShuffle", 8, shuffle_forward, kInference, image(240, 56), image(240, 56), 1,
            3),
      LAYER("BertSoftmax", 8, softmax_forward, kInference, softmax_accurate, dense({12, 128, 128}),
            dense({12, 128, 128}), 2),
      LAYER("BertLayerNorm", 4, layer_normalization_forward, kInference, dense({128, 768}),
            dense({128, 768}), 1e-5f, kAffine),
      LAYER("ResNetBatchNorm", 16, batch_normalization_forward, kTraining, image(64, 112),
            image(64, 112), 1e-5f, kAffine),
      LAYER("DiffusionGroupNorm", 16, group_normalization_forward, kInference, image(320, 64),
            image(320, 64), 32, 1e-5f, kAffine),
      LAYER("SumsOfChannels", 8, reduction, reduction_sum, image(256, 56, ""), image(256, 1), 0.f,
            0.f)};
}

class Watched {
 public:
  explicit Watched(const Descriptor& descriptor) : primitive_(descriptor.get()) {
    Random random(0);
    for (const int arg : {kSrc, kSrc1, kCondition, kFirstOfMany, kFirstOfMany + 1, kWeights, kScale,
                          kDiffDst, scales_of(kWeights), kDst, kDiffSrc, kDiffWeights, kMean,
                          kVariance, DNNL_ARG_SCRATCHPAD}) {
      const Desc desc = arg == scales_of(kWeights) ? dense({1 << 19})
                                                   : descriptor.query_md(query::exec_arg_md, arg);
      if (desc.get_size() == 0) continue;
      const memory& made = arguments_[arg] = memory(desc, cpu());
      const std::span bytes(static_cast<uint8_t*>(made.get_data_handle()), desc.get_size());
      const bool is_written = arg == kDst || arg == kDiffSrc || arg == kDiffWeights ||
                              arg == kMean || arg == kVariance || arg == DNNL_ARG_SCRATCHPAD;
      if (is_written) written_.push_back(bytes);
      // Small positive numbers, in any type. They repeat after a prime number of bytes.
      for (size_t i = 0; i < bytes.size(); ++i)
        bytes[i] = i < 4099 ? random.between(0x38, 0x3d) : bytes[i - 4099];
    }
  }

  // Returns the bytes of the main result.
  std::vector<uint8_t> on(Pool pool) {
    seen_.clear();
    for (const auto& bytes : written_) {
      std::ranges::fill(bytes, 0xff);
      seen_.emplace_back(bytes.begin(), bytes.end());
    }
    pool.execute(primitive_, arguments_);
    return {written_[0].begin(), written_[0].end()};
  }

  // Since the last call.
  int64_t words_changed() {
    constexpr size_t kPage = 4096, kWord = 4;
    int64_t count = 0;
    for (size_t i = 0; i < written_.size(); ++i) {
      for (size_t at = 0; at < seen_[i].size(); at += kPage) {
        uint8_t *now = &written_[i][at], *before = &seen_[i][at];
        const size_t size = std::min(kPage, seen_[i].size() - at);
        if (std::memcmp(now, before, size) == 0) continue;
        for (size_t word = 0; word + kWord <= size; word += kWord)
          count += std::memcmp(now + word, before + word, kWord) != 0;
        std::memcpy(before, now, size);
      }
    }
    return count;
  }

 private:
  primitive primitive_;
  std::unordered_map<int, memory> arguments_;
  std::vector<std::span<uint8_t>> written_;
  std::vector<std::vector<uint8_t>> seen_;
};

class ManyCores : public testing::TestWithParam<Layer> {};
INSTANTIATE_TEST_SUITE_P(, ManyCores, testing::ValuesIn(layers()),
                         testing::PrintToStringParamName());

TEST_P(ManyCores, ShareALayer) {
  Attributes attributes;
  attributes.set_scratchpad_mode(scratchpad_mode::user);
  const Descriptor descriptor = GetParam().create(attributes);
  Watched run(descriptor);

  // Of the loop with the most parts that do something. Others only convert or merge.
  int64_t most_parts = 0;
  double share = 1;
  const auto in_turn = [&](int parts, const Pool::Part& run_part) {
    run.words_changed();
    int64_t all = 0, largest = 0, busy = 0;
    for (int part = 0; part < parts; ++part) {
      run_part(part, parts);
      const int64_t words = run.words_changed();
      all += words;
      largest = std::max(largest, words);
      busy += words > 0;
    }
    if (busy <= most_parts) return;
    most_parts = busy;
    share = double(largest) / double(all);
  };
  const std::vector<uint8_t> shared = run.on(Pool(kCores, in_turn));
  std::printf("%-28s %2d parts, the largest %5.1f%%  %s\n", GetParam().name.c_str(),
              int(most_parts), 100 * share, descriptor.impl_info_str());
  EXPECT_GE(most_parts, GetParam().cores * 3 / 4);
  EXPECT_LE(share, 2.0 / GetParam().cores);

  EXPECT_TRUE(shared == run.on(Pool(1)));
  EXPECT_TRUE(shared == run.on(Pool(kCores)));
}

}  // namespace
}  // namespace harness
