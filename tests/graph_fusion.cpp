// A fused graph gives what its operations give one at a time, in fewer steps.
#include <gtest/gtest.h>

#include <numeric>

#include "graph_builder.hpp"

namespace harness {
namespace {

int64_t product(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

class Fusion : public testing::Test {
 protected:
  void SetUp() override { dnnl::graph::set_constant_tensor_cache(1); }
  void TearDown() override {
    dnnl::graph::set_constant_tensor_cache(0);
    unsetenv(kRoundBytes);
  }

  static constexpr const char* kRoundBytes = "TILEDNN_GRAPH_ROUND_BYTES";
};

// `tolerance` is a share of the largest value.
void expect_same_when_fused(const GraphBuilder& graph, const std::vector<Id>& outputs,
                            double tolerance = 5e-5) {
  const std::vector<Array> fused = graph.run_all(outputs, Policy::fusion, 2),
                           apart = graph.run_all(outputs, Policy::debug);
  for (size_t output = 0; output < outputs.size(); ++output) {
    ASSERT_EQ(fused[output].dims, apart[output].dims);
    double largest = 1;
    for (const double value : apart[output].values) largest = std::max(largest, std::abs(value));
    for (size_t i = 0; i < apart[output].values.size(); ++i)
      ASSERT_NEAR(fused[output].values[i], apart[output].values[i], tolerance * largest)
          << "element " << i << " of tensor " << outputs[output];
  }
}

// The primitives in the log of one more execution, once constants are prepared. A GPU logs none.
void expect_steps(const GraphBuilder& graph, Id output, const std::string& expected) {
  if (tests_gpu()) return;
  dnnl::set_verbose(1);
  testing::internal::CaptureStdout();
  graph.run_all({output}, Policy::fusion, 2);
  std::istringstream log(testing::internal::GetCapturedStdout());
  dnnl::set_verbose(0);
  const std::string mark = "primitive,exec,cpu,";
  std::string steps, last;
  for (std::string line; std::getline(log, line);) {
    if (line.find("graph,exec") != std::string::npos) last = std::exchange(steps, "");
    if (size_t at = line.find(mark); at != std::string::npos) {
      at += mark.size();
      steps += (steps.empty() ? "" : " ") + line.substr(at, line.find(',', at) - at);
    }
  }
  EXPECT_EQ(last, expected);
}

Settings sliding(int64_t pad, const char* format, int64_t groups = 1) {
  return {{Attr::strides, {1, 1}},        {Attr::dilations, {1, 1}},
          {Attr::pads_begin, {pad, pad}}, {Attr::pads_end, {pad, pad}},
          {Attr::data_format, format},    {Attr::weights_format, "OIX"},
          {Attr::groups, double(groups)}};
}

Id reshape(GraphBuilder& graph, Id x, const Dims& dims) {
  return graph.op(Kind::StaticReshape, {x}, {{Attr::shape, dims}, {Attr::special_zero, 0.0}});
}

Id batch_norm(GraphBuilder& graph, Id x, int64_t channels, const char* format) {
  const Id variance = graph.op(Kind::Exp, {graph.constant({channels})});
  return graph.op(Kind::BatchNormInference,
                  {x, graph.constant({channels}), graph.constant({channels}),
                   graph.constant({channels}), variance},
                  {{Attr::epsilon, 1e-3}, {Attr::data_format, format}});
}

// Grows a graph from its newest tensor, and now and then from an older one.
class RandomGraph {
 public:
  RandomGraph(Random& random, int64_t images) : graph(current_seed()), random_(random) {
    const Dims dims{images, random.size(9), random.size(6), random.size(20)};
    made_.push_back({leaf(dims, 0.1), dims});
    for (int64_t steps = random.between(2, tests_gpu() ? 8 : 24); steps > 0; --steps) {
      made_.push_back(grow(random.chance(0.85) ? made_.back() : random.pick(made_)));
      if (steps > 1 && !random.chance(0.1)) continue;
      outputs.push_back(made_.back().id);
      if (random.chance(0.3))
        graph.lay_out(outputs.back(), made_.back().dims, strides(made_.back().dims));
    }
  }

  GraphBuilder graph;
  std::vector<Id> outputs;

 private:
  struct Made {
    Id id;
    Dims dims;
  };

  Dims order(size_t rank) {
    Dims axes;
    for (size_t axis = 0; axis < rank; ++axis)
      axes.insert(axes.begin() + random_.between(0, int64_t(axis)), int64_t(axis));
    return axes;
  }

  Dims strides(const Dims& dims) {
    Dims result = dims;
    int64_t stride = 1;
    for (const int64_t axis : order(dims.size()))
      result[axis] = std::exchange(stride, stride * dims[axis] + random_.chance(0.1));
    return result;
  }

  Id leaf(const Dims& dims, double constant = 0.6, DataType type = kF32) {
    const Id id = random_.chance(constant) ? graph.constant(dims, type) : graph.input(dims, type);
    if (random_.chance(0.3) && !dims.empty()) graph.lay_out(id, dims, strides(dims));
    return id;
  }

  Dims broadcast_part(Dims dims) {
    const int64_t kept = random_.between(-1, std::ssize(dims));
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis)
      if (kept < 0 ? random_.chance(0.3) : axis != kept) dims[axis] = 1;
    return dims;
  }

  Id partner(const Made& x) {
    for (const Made& other : made_)
      if (other.dims == x.dims && random_.chance(0.4)) return other.id;
    return leaf(broadcast_part(x.dims));
  }

  Id elementwise(const Made& x) {
    const bool swaps = random_.chance(0.5);
    const auto pair = [&](Id y) { return swaps ? std::vector{y, x.id} : std::vector{x.id, y}; };
    switch (random_.between(0, 7)) {
      case 0:
        return graph.op(random_.pick({Kind::ReLU, Kind::Tanh, Kind::GELU}), {x.id});
      case 1:
        return graph.op(Kind::Multiply, pair(graph.op(Kind::Sigmoid, {x.id})));
      case 2:
        return graph.op(Kind::Multiply, pair(leaf(broadcast_part(x.dims))));
      case 3:
        return graph.op(Kind::Divide, {x.id, graph.op(Kind::Exp, {leaf(broadcast_part(x.dims))})});
      case 4: {
        const std::vector<Id> both = pair(partner(x));
        return graph.op(Kind::Select,
                        {leaf(broadcast_part(x.dims), 0.5, kBoolean), both[0], both[1]}, {}, kF32);
      }
      case 5:
        return graph.op(Kind::PReLU, {x.id, leaf({x.dims.back()})});
      default:
        return graph.op(random_.pick({Kind::Add, Kind::Add, Kind::Subtract, Kind::Maximum}),
                        pair(partner(x)));
    }
  }

  Made view(Made x) {
    const int64_t axis = random_.between(0, std::ssize(x.dims) - 1);
    Dims dims = x.dims, origin(dims.size());
    switch (random_.between(0, 5)) {
      case 0:
        dims[axis] = random_.between(1, dims[axis]);
        origin[axis] = random_.between(0, x.dims[axis] - dims[axis]);
        return {graph.op(Kind::Slice, {x.id}, {{Attr::pads_begin, origin}, {Attr::shape, dims}}),
                dims};
      case 1:
        if (dims[axis] == 1) dims[axis] = 3;
        return {graph.op(Kind::Broadcast, {x.id}, {{Attr::shape, dims}}), dims};
      case 2:
      case 3: {
        const Dims axes = order(dims.size());
        for (size_t i = 0; i < dims.size(); ++i) dims[i] = x.dims[axes[i]];
        return {graph.op(Kind::StaticTranspose, {x.id}, {{Attr::order, axes}}), dims};
      }
      default:
        if (axis > 0 && dims.size() > 2 && (dims.size() > 4 || random_.chance(0.5))) {
          dims[axis - 1] *= dims[axis];
          dims.erase(dims.begin() + axis);
        } else if (dims.size() < 5) {
          const int64_t part = std::gcd(dims[axis], random_.pick({1, 2, 3, 4}));
          dims[axis] /= part;
          dims.insert(dims.begin() + axis, part);
        }
        return {reshape(graph, x.id, dims), dims};
    }
  }

  Made convolve(Made x) {
    const bool is_first = random_.chance(0.5);
    const char* format = is_first ? "NCX" : "NXC";
    int64_t& channels = x.dims[is_first ? 1 : 3];
    const int64_t groups = random_.chance(0.3) ? channels : 1, pad = random_.between(0, 1);
    const int64_t outputs = groups > 1 || random_.chance(0.6) ? channels : random_.size(20);
    std::vector<Id> inputs{x.id, leaf({outputs, channels / groups, 2 * pad + 1, 2 * pad + 1}, 0.8)};
    if (random_.chance(0.5)) inputs.push_back(leaf({outputs}));
    channels = outputs;
    x.id = graph.op(Kind::Convolution, inputs, sliding(pad, format, groups));
    if (random_.chance(0.4)) x.id = batch_norm(graph, x.id, outputs, format);
    return x;
  }

  Made grow(Made x) {
    const int64_t width = x.dims.back(), kind = random_.between(0, 11);
    if (kind < 2 && x.dims.size() == 4) return convolve(x);
    if (kind < 3) {
      if (random_.chance(0.4)) x.dims.back() = random_.size(20);
      return {graph.op(Kind::MatMul, {x.id, leaf({width, x.dims.back()}, 0.8)}), x.dims};
    }
    if (kind < 6) return view(x);
    if (kind == 6) return {graph.op(Kind::SoftMax, {x.id}, {{Attr::axis, -1}}), x.dims};
    if (kind == 7 && product(x.dims) < 2000) {
      const int64_t axis = random_.between(0, std::ssize(x.dims) - 1);
      const std::vector<Id> parts{elementwise(x), random_.chance(0.5) ? x.id : elementwise(x)};
      x.dims[axis] *= 2;
      return {graph.op(Kind::Concat, parts, {{Attr::axis, double(axis)}}), x.dims};
    }
    return {elementwise(x), x.dims};
  }

  Random& random_;
  std::vector<Made> made_;
};

TEST_F(Fusion, RandomGraphsGiveWhatTheirOperationsDo) {
  for_each_case(tests_gpu() ? 6 : 600, [](Random& random) {
    dnnl::graph::set_constant_tensor_cache(random.chance(0.7));
    const RandomGraph made(random, random.size(3));
    expect_same_when_fused(made.graph, made.outputs, 3e-4);
  });
}

TEST_F(Fusion, RandomGraphsGiveTheSameInRounds) {
  if (tests_gpu()) GTEST_SKIP() << "a GPU takes the whole batch";
  for_each_case(600, [](Random& random) {
    dnnl::graph::set_constant_tensor_cache(random.chance(0.7));
    setenv(kRoundBytes, random.pick({"64", "1000", "4000"}), 1);
    RandomGraph made(random, random.pick({2, 3, 4, 6}));
    made.graph.shares_pairs = random.chance(0.5);
    expect_same_when_fused(made.graph, made.outputs, 3e-4);
  });
}

TEST_F(Fusion, ALargeBatchGoesThroughSeveralLayersAFewImagesAtATime) {
  if (tests_gpu()) GTEST_SKIP() << "a GPU takes the whole batch";
  GraphBuilder graph;
  const auto layer = [&](Id x) {
    return graph.op(Kind::Convolution, {x, graph.constant({4, 4, 1, 1})}, sliding(0, "NXC"));
  };
  const Id rows = graph.op(Kind::SoftMax, {layer(graph.input({4, 16, 16, 4}))}, {{Attr::axis, 2}});
  const Id y = graph.op(Kind::SoftMax, {layer(rows)}, {{Attr::axis, 0.0}});
  setenv(kRoundBytes, "16384", 1);
  expect_same_when_fused(graph, {y});
  expect_steps(graph, y, "convolution softmax convolution convolution softmax convolution softmax");
  setenv(kRoundBytes, "0", 1);
  expect_steps(graph, y, "convolution softmax convolution softmax");
  setenv(kRoundBytes, "1 MB", 1);
  EXPECT_THROW(graph.run(y), dnnl::error);
}

TEST_F(Fusion, ConstantWeightsMayHaveABatchInRounds) {
  GraphBuilder graph;
  Id y = graph.input({4, 64, 8});
  for (int layer = 0; layer < 6; ++layer)
    y = graph.op(Kind::MatMul, {y, graph.constant({4, 8, 8})});
  setenv(kRoundBytes, "4400", 1);
  expect_same_when_fused(graph, {y});
}

TEST_F(Fusion, AResidualBlockIsItsConvolutions) {
  GraphBuilder graph;
  const auto layer = [&](Id x) {
    return batch_norm(
        graph, graph.op(Kind::Convolution, {x, graph.constant({16, 16, 3, 3})}, sliding(1, "NXC")),
        16, "NXC");
  };
  const Id stem = layer(graph.input({2, 9, 9, 16}));
  const Id inner = layer(stem);
  const Id swish = graph.op(Kind::Multiply, {inner, graph.op(Kind::Sigmoid, {inner})});
  const Id y = layer(graph.op(Kind::ReLU, {graph.op(Kind::Add, {stem, layer(swish)})}));
  expect_same_when_fused(graph, {y});
  expect_steps(graph, y, "convolution convolution convolution convolution");
}

TEST_F(Fusion, MixedPrecisionCastsOnceAndFoldsIntoWeights) {
  GraphBuilder graph;
  const Id x = graph.input({1, 6, 6, 16});
  const auto layer = [&] {
    const Id weights = graph.op(Kind::TypeCast, {graph.constant({16, 16, 1, 1})}, {}, kBf16);
    const Id narrow = graph.op(Kind::TypeCast, {x}, {}, kBf16);
    return batch_norm(graph, graph.op(Kind::Convolution, {narrow, weights}, sliding(0, "NXC")), 16,
                      "NXC");
  };
  const Id first = layer();
  const Id y = graph.op(Kind::Add, {first, layer()});
  expect_same_when_fused(graph, {y}, 0x1p-6);
  expect_steps(graph, y, "reorder convolution convolution");
}

TEST_F(Fusion, FourBitWeightsMayHaveAnOddNumberOfColumns) {
  GraphBuilder graph;
  const Id stored = graph.input({2, 3}, kU4, {1, 2, 3, 4, 5, 6});
  const Id weights = graph.op(Kind::Dequantize, {stored}, {{Attr::scales, std::vector{2.F}}}, kF32);
  const Id y = graph.op(Kind::MatMul, {graph.input({1, 2}, kF32, {1, 10}), weights});
  graph.lay_out(stored, {2, 3}, {1, 2});
  EXPECT_EQ(graph.run(y).values, (std::vector<double>{82, 104, 126}));
}

TEST_F(Fusion, ChannelsFirstDataIsCopiedOnlyAtTheEnds) {
  GraphBuilder graph;
  Id x = graph.input({1, 8, 6, 6});
  for (int layer = 0; layer < 3; ++layer)
    x = graph.op(Kind::Convolution, {x, graph.constant({8, 8, 1, 1})}, sliding(0, "NCX"));
  expect_same_when_fused(graph, {x});
  expect_steps(graph, x, "reorder convolution convolution convolution reorder");
}

TEST_F(Fusion, SourcesOfAConcatAreWrittenIntoIt) {
  GraphBuilder graph;
  const auto layer = [&](Id x, int64_t inputs) {
    return graph.op(Kind::Convolution, {x, graph.constant({8, inputs, 3, 3})}, sliding(1, "NXC"));
  };
  const Id skip = layer(graph.input({2, 6, 6, 8}), 8);
  const Id both = graph.op(Kind::Concat, {skip, layer(skip, 8)}, {{Attr::axis, 3}});
  const Id y = graph.op(Kind::Add, {layer(graph.op(Kind::Tanh, {both}), 16), skip});
  expect_same_when_fused(graph, {y});
  expect_steps(graph, y, "convolution convolution eltwise convolution");
}

TEST_F(Fusion, AnEpilogueReachesThroughViews) {
  GraphBuilder graph;
  const Id rows = graph.op(
      Kind::MatMul, {reshape(graph, graph.input({2, 5, 8}), {10, 8}), graph.constant({8, 12})});
  const Id turned = graph.op(Kind::StaticTranspose, {reshape(graph, rows, {2, 5, 12})},
                             {{Attr::order, {1, 0, 2}}});
  const Id biased = graph.op(Kind::GELU, {graph.op(Kind::Add, {turned, graph.constant({12})})});
  const Id y = graph.op(Kind::StaticTranspose, {graph.op(Kind::TypeCast, {biased}, {}, kBf16)},
                        {{Attr::order, {1, 0, 2}}});
  expect_same_when_fused(graph, {y}, 0x1p-8);
  expect_steps(graph, y, "matmul");
}

TEST_F(Fusion, ACastThatRoundsIsNotSkipped) {
  GraphBuilder graph;
  const Id x = graph.op(Kind::Abs, {graph.input({1}, kF32, {1.001})});
  const Id y = graph.op(Kind::TypeCast, {graph.op(Kind::TypeCast, {x}, {}, kBf16)}, {}, kF32);
  EXPECT_EQ(graph.run(graph.op(Kind::Abs, {y})).values, std::vector{1.0});
}

TEST_F(Fusion, QuantizedLayersStayIntegers) {
  for (const int64_t groups : {1, 4}) {
    GraphBuilder graph;
    // Powers of two keep every sum exact, so both ways round alike.
    const auto per_tensor = [](float scale) {
      return Settings{{Attr::scales, std::vector{scale}}, {Attr::zps, {3}}};
    };
    std::vector<float> scales(8);
    for (int channel = 0; channel < 8; ++channel)
      scales[channel] = 0x1p-6F / float(1 << channel % 3);
    const Id x =
        graph.op(Kind::Dequantize, {graph.input({1, 5, 5, 8}, kU8)}, per_tensor(0.25), kF32);
    const Id weights =
        graph.op(Kind::Dequantize, {graph.constant({8, 8 / groups, 1, 1}, kS8)},
                 {{Attr::scales, scales}, {Attr::qtype, "per_channel"}, {Attr::axis, 0.0}}, kF32);
    const Id sums = graph.op(Kind::Convolution, {x, weights}, sliding(0, "NXC", groups));
    const Id y = graph.op(Kind::Quantize, {graph.op(Kind::ReLU, {sums})}, per_tensor(2), kU8);
    expect_same_when_fused(graph, {y}, 0);
    expect_steps(graph, y, "convolution");
  }
}

TEST_F(Fusion, AQuantizedResidualIsAddedAsItLies) {
  for (const DataType type : {kU8, kS8}) {
    GraphBuilder graph;
    const Settings coded{{Attr::scales, std::vector{0.25F}}, {Attr::zps, {3}}};
    const auto block = [&](Id codes) {
      const auto layer = [&](Id x) {
        const Id weights = graph.op(Kind::Dequantize, {graph.constant({8, 8, 1, 1}, kS8)},
                                    {{Attr::scales, std::vector{0x1p-8F}}}, kF32);
        return graph.op(Kind::Convolution, {x, weights}, sliding(0, "NXC"));
      };
      const Id x = graph.op(Kind::Dequantize, {codes}, coded, kF32);
      const Id inner = graph.op(Kind::Quantize, {layer(x)}, coded, type);
      const Id sums = layer(graph.op(Kind::Dequantize, {inner}, coded, kF32));
      return graph.op(Kind::Quantize, {graph.op(Kind::Add, {sums, x})}, coded, type);
    };
    const Id y = block(block(block(graph.input({2, 5, 5, 8}, type))));
    expect_same_when_fused(graph, {y}, 0);
    // The first residual is the caller's to keep, and the last result the caller's to place.
    expect_steps(graph, y,
                 "convolution reorder convolution convolution convolution "
                 "convolution reorder convolution");
  }
}

TEST_F(Fusion, TheGradientOfAConvolutionMayUseWinograd) {
  if (tests_gpu()) GTEST_SKIP() << "a GPU has no Winograd";
  GraphBuilder graph;
  Settings settings = sliding(1, "NXC");
  settings.emplace_back(Attr::dst_shape, Dims{1, 24, 24, 32});
  const Id y = graph.op(Kind::ConvolutionBackwardData,
                        {graph.input({1, 24, 24, 32}), graph.input({32, 32, 3, 3})}, settings);
  dnnl::set_verbose(1);
  testing::internal::CaptureStdout();
  const Array fast = graph.run(y);
  const std::string log = testing::internal::GetCapturedStdout();
  dnnl::set_verbose(0);
  EXPECT_NE(log.find("winograd"), std::string::npos) << log;
  setenv("TILEDNN_CONV_ALGORITHM", "direct", 1);
  const Array direct = graph.run(y);
  unsetenv("TILEDNN_CONV_ALGORITHM");
  EXPECT_NE(fast.values, direct.values);
  for (size_t i = 0; i < fast.values.size(); ++i)
    ASSERT_NEAR(fast.values[i], direct.values[i], 1e-3);
}

TEST_F(Fusion, CompressedWeightsStayCompressed) {
  GraphBuilder graph;
  const Id weights =
      graph.op(Kind::DynamicDequantize,
               {graph.input({24, 64}, kU4), graph.constant({24, 2}), graph.constant({24, 2}, kU4)},
               {{Attr::qtype, "per_group"}, {Attr::group_shape, {1, 32}}}, kF32);
  const Id y = graph.op(Kind::MatMul, {graph.input({1, 3, 64}), weights}, {{Attr::transpose_b, 1}});
  expect_same_when_fused(graph, {y});
  expect_steps(graph, y, "matmul");
}

enum class Mask { kNone, kAdded, kSelected, kCausal, kCausalFromTheEnd };

Id masked(GraphBuilder& graph, Id scores, Mask mask, int64_t queries, int64_t keys) {
  if (mask == Mask::kNone) return scores;
  if (mask == Mask::kAdded) return graph.op(Kind::Add, {scores, graph.input({2, 1, 1, 1, keys})});
  const Id fill = graph.input({1}, kF32, {-INFINITY});
  if (mask == Mask::kSelected)
    return graph.op(Kind::Select, {graph.input({queries, keys}, kBoolean), fill, scores}, {}, kF32);
  Id rows = graph.op(Kind::GenIndex, {scores}, {{Attr::axis, -2}}, kS32);
  if (mask == Mask::kCausalFromTheEnd) {
    rows = graph.op(Kind::Add, {rows, graph.host_scalar(double(keys), kS32)});
    rows = graph.op(Kind::Subtract, {rows, graph.host_scalar(double(queries), kS32)});
  }
  const Id columns = graph.op(Kind::GenIndex, {scores}, {{Attr::axis, -1}}, kS32);
  return graph.op(Kind::Select,
                  {graph.op(Kind::GreaterEqual, {rows, columns}, {}, kBoolean), scores, fill}, {},
                  kF32);
}

TEST_F(Fusion, AttentionIsOneStep) {
  const std::pair<Mask, const char*> masks[]{{Mask::kNone, "attention"},
                                             {Mask::kAdded, "attention"},
                                             {Mask::kSelected, "binary attention"},
                                             {Mask::kCausal, "attention"},
                                             {Mask::kCausalFromTheEnd, "binary binary attention"}};
  for_each_case(tests_gpu() ? 1 : 12, [&](Random& random) {
    for (const auto& [mask, steps] : masks) {
      GraphBuilder graph(current_seed());
      const DataType type = random.pick({kF32, kBf16, kF16});
      const int64_t queries = random.size(70), keys = 1 + random.size(70), group = random.size(3);
      Id scores = graph.op(
          Kind::MatMul,
          {graph.input({2, 2, group, queries, 16}, type), graph.input({2, 2, 1, keys, 16}, type)},
          {{Attr::transpose_b, 1}}, kF32);
      scores = masked(graph, graph.op(Kind::Divide, {scores, graph.host_scalar(4)}), mask, queries,
                      keys);
      const Id weights =
          graph.op(Kind::SoftMax, {scores}, {{Attr::axis, -1}, {Attr::mode, "inf_as_zero"}}, type);
      const Id heads = graph.op(Kind::MatMul, {weights, graph.input({2, 2, 1, keys, 8}, type)});
      const Id y =
          reshape(graph, graph.op(Kind::StaticTranspose, {heads}, {{Attr::order, {0, 3, 1, 2, 4}}}),
                  {2, queries, 16 * group});
      expect_same_when_fused(graph, {y}, type == kF32 ? 1e-5 : 0x1p-6);
      expect_steps(graph, y, steps);
    }
  });
}

TEST_F(Fusion, ALongChainReusesItsBuffers) {
  GraphBuilder graph;
  Id x = graph.input({16, 16});
  for (int layer = 0; layer < 40; ++layer) x = graph.op(Kind::MatMul, {x, graph.input({16, 16})});
  const dnnl::graph::partition partition = graph.partitions({x}).at(0);
  const auto compiled =
      partition.compile(partition.get_input_ports(), partition.get_output_ports(), tested());
  EXPECT_LT(compiled.get_scratchpad_logical_tensor().get_mem_size(), 3 * 16 * 16 * sizeof(float));
}

}  // namespace
}  // namespace harness
