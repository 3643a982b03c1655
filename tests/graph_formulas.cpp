// What the graph API's kinds add to the primitives: formats, padding, views, and their errors.
#include <gtest/gtest.h>

#include "api_errors.hpp"
#include "graph_builder.hpp"

namespace harness {
namespace {

using enum Kind;
using Numbers = std::vector<double>;

void expect_array(const Array& array, const Dims& dims, const Numbers& values) {
  EXPECT_EQ(array.dims, dims);
  ASSERT_EQ(array.values.size(), values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (array.values[i] == values[i]) continue;
    EXPECT_NEAR(array.values[i], values[i], 1e-5) << "at " << i;
  }
}

Settings window(const Dims& strides, Settings more) {
  const Dims zeros(strides.size());
  more.insert(more.begin(),
              {{Attr::strides, strides}, {Attr::pads_begin, zeros}, {Attr::pads_end, zeros}});
  return more;
}

class GraphFormulas : public testing::Test {
 protected:
  Id row(const Numbers& values, DataType type = kF32) {
    return graph.input({std::ssize(values)}, type, values);
  }
  // One image of one channel.
  Id line(const Numbers& values) { return graph.input({1, std::ssize(values), 1}, kF32, values); }
  Id transposed(Id tensor, const Dims& order) {
    return graph.op(StaticTranspose, {tensor}, {{Attr::order, order}});
  }
  void expect(Id result, const Dims& dims, const Numbers& values) {
    expect_array(graph.run(result), dims, values);
  }
  void expect_same(Id result, Id other) {
    const std::vector<Array> both = graph.run_all({result, other}, Policy::debug);
    expect_array(both[0], both[1].dims, both[1].values);
  }

  GraphBuilder graph;
};

TEST_F(GraphFormulas, Views) {
  const Id matrix = graph.input({2, 3}, kF32, {0, 1, 2, 3, 4, 5});
  const auto reshaped = [&](Id tensor, const Dims& shape) {
    return graph.op(StaticReshape, {tensor}, {{Attr::shape, shape}, {Attr::special_zero, true}});
  };
  expect(transposed(matrix, {-1, 0}), {3, 2}, {0, 3, 1, 4, 2, 5});
  expect(reshaped(transposed(matrix, {}), {0, 1, -1}), {3, 1, 2}, {0, 3, 1, 4, 2, 5});
  const Id column = graph.op(Slice, {matrix}, {{Attr::pads_begin, {0, 1}}, {Attr::shape, {2, 1}}});
  expect(graph.op(Broadcast, {column}, {{Attr::shape, {1, 2, 2}}}), {1, 2, 2}, {1, 1, 4, 4});
  expect(graph.op(Concat, {column, graph.input({2, 0}), matrix}, {{Attr::axis, -1}}), {2, 4},
         {1, 0, 1, 2, 4, 3, 4, 5});
  expect(graph.op(GenIndex, {matrix}, {{Attr::axis, -2}}, kS32), {2, 3}, {0, 0, 0, 1, 1, 1});
  const Id copy = graph.op(Reorder, {matrix});
  graph.lay_out(copy, {2, 3}, {1, 4});
  expect(copy, {2, 3}, graph.values(matrix));
}

TEST_F(GraphFormulas, TypesMix) {
  const Id x = row({-1.5, 0, 0.25, 257}), truth = graph.op(TypeCast, {x}, {}, kBoolean);
  expect(graph.op(TypeCast, {x}, {}, kBf16), {4}, {-1.5, 0, 0.25, 256});
  expect(truth, {4}, {1, 0, 1, 1});
  expect(graph.op(Add, {truth, truth}), {4}, {1, 0, 1, 1});
  expect(graph.op(Select, {truth, row({7}, kS8), x}, {}, kF32), {4}, {7, 0, 7, 7});
  expect(graph.op(SquaredDifference, {row({0, 200}, kU8), row({100}, kU8)}, {}, kF32), {2},
         {1e4, 1e4});
  expect(graph.op(GreaterEqual, {row({0x1p24, 0x1p24 + 1}, kS32), row({0x1p24 + 1}, kS32)}, {},
                  kBoolean),
         {2}, {0, 1});
}

TEST_F(GraphFormulas, ScalarsAndEmptyTensors) {
  const Id scalar = graph.input({}, kF32, {-3}), empty = graph.input({2, 0});
  expect(graph.op(Multiply, {graph.op(Abs, {scalar}), graph.host_scalar(2)}), {}, {6});
  expect(graph.op(ReduceL1, {scalar}, {{Attr::axes, {0}}}), {}, {3});
  expect(graph.op(ReduceSum, {row({1, 2})}, {{Attr::axes, Dims{}}}), {2}, {1, 2});
  expect(graph.op(Add, {empty, scalar}), {2, 0}, {});
  expect(graph.op(ReduceSum, {empty}, {{Attr::axes, {1}}}), {2}, {0, 0});
  expect(graph.op(MatMul, {empty, graph.input({0, 1}), row({5})}), {2, 1}, {5, 5});
}

TEST_F(GraphFormulas, FormatsAreTranspositions) {
  const Id images = graph.input({2, 4, 5, 6}), weights = graph.input({4, 2, 3, 2});
  for (const auto& [kind, format] : {std::pair{Kind::Convolution, "OIX"}, {ConvTranspose, "IOX"}}) {
    Settings settings = window({2, 1}, {{Attr::dilations, {1, 2}}, {Attr::groups, 2}});
    const Id last = graph.op(
        kind, {transposed(images, {0, 2, 3, 1}), transposed(weights, {2, 3, 1, 0})}, settings);
    settings.insert(settings.end(), {{Attr::data_format, "NCX"}, {Attr::weights_format, format}});
    expect_same(transposed(last, {0, 3, 1, 2}), graph.op(kind, {images, weights}, settings));
  }
  const Id a = graph.input({2, 5, 3}), b = graph.input({4, 5});
  expect_same(graph.op(MatMul, {a, b}, {{Attr::transpose_a, true}, {Attr::transpose_b, true}}),
              graph.op(MatMul, {transposed(a, {0, 2, 1}), transposed(b, {1, 0})}));
}

TEST_F(GraphFormulas, AutoPadPutsTheOddOneAtEitherEnd) {
  const Id x = line({1, 2, 3}), taps = graph.input({2, 1, 1}, kF32, {10, 1});
  const auto padded = [&](Kind kind, const char* how) {
    return graph.op(kind, {x, taps}, window({1}, {{Attr::dilations, {1}}, {Attr::auto_pad, how}}));
  };
  expect(padded(Kind::Convolution, "SAME_UPPER"), {1, 3, 1}, {12, 23, 30});
  expect(padded(Kind::Convolution, "same_lower"), {1, 3, 1}, {1, 12, 23});
  expect(padded(Kind::Convolution, "VALID"), {1, 2, 1}, {12, 23});
  expect(padded(ConvTranspose, "SAME_UPPER"), {1, 3, 1}, {10, 21, 32});
  expect(padded(ConvTranspose, "SAME_LOWER"), {1, 3, 1}, {21, 32, 3});
}

TEST_F(GraphFormulas, AStatedShapeOverrulesOutputPadding) {
  const Id x = line({1, 2}), taps = graph.input({2, 1, 1}, kF32, {10, 1});
  const auto spread = [&](Kind kind, int64_t extra, int64_t size) {
    const Id y = graph.op(kind, {x, taps},
                          window({2}, {{Attr::dilations, {1}}, {Attr::output_padding, {extra}}}));
    graph.lay_out(y, {1, size, 1}, {size, 1, 1});
    return y;
  };
  for (const Kind kind : {ConvTranspose, ConvolutionBackwardData}) {
    expect(spread(kind, 1, 4), {1, 4, 1}, {10, 1, 20, 2});
    expect(spread(kind, 0, 5), {1, 5, 1}, {10, 1, 20, 2, 0});
  }
  const Id too_long = spread(ConvTranspose, 0, 6);
  EXPECT_THROW(graph.run(too_long), dnnl::error);
}

TEST_F(GraphFormulas, RoundingUpAddsNoPaddingToAMean) {
  const Id x = line({3, 6, 9, 12, 15});
  const auto pooled = [&](Kind kind, Settings settings) {
    settings = window({2}, settings);
    settings.insert(settings.end(),
                    {{Attr::pads_begin, {1}}, {Attr::kernel, {3}}, {Attr::rounding_type, "ceil"}});
    return graph.op(kind, {x}, settings);
  };
  expect(pooled(MaxPool, {}), {1, 3, 1}, {6, 12, 15});
  expect(pooled(AvgPool, {{Attr::exclude_pad, true}}), {1, 3, 1}, {4.5, 9, 13.5});
  expect(pooled(AvgPool, {{Attr::exclude_pad, false}}), {1, 3, 1}, {3, 9, 13.5});
}

TEST_F(GraphFormulas, AWindowAfterTheImageIsDroppedFromAMeanOrAStatedShape) {
  const Id x = line({1, 2, 3, 4});
  Settings settings = window({2}, {{Attr::kernel, {1}}, {Attr::rounding_type, "ceil"}});
  const Id maxima = graph.op(MaxPool, {x}, settings);
  EXPECT_EQ(graph.run(maxima).dims, (Dims{1, 3, 1}));
  graph.lay_out(maxima, {1, 2, 1}, {2, 1, 1});
  expect(maxima, {1, 2, 1}, {1, 3});
  settings.emplace_back(Attr::exclude_pad, true);
  expect(graph.op(AvgPool, {x}, settings), {1, 2, 1}, {1, 3});
}

TEST_F(GraphFormulas, SoftmaxStatisticsAreTheLogarithmOfTheSum) {
  const Id x = graph.input({2, 2}, kF32, {100, 100, -INFINITY, -INFINITY});
  const auto results = graph.op(SoftMax, {x}, {{Attr::mode, "inf_as_zero"}}, {kF32, kF32});
  expect(results[0], {2, 2}, {0.5, 0.5, 0, 0});
  expect(results[1], {2, 1}, {100 + std::log(2), 0});
  expect(graph.op(SoftMax, {x}, {}, {kF32, kF32})[1], {2, 1}, {100 + std::log(2), -INFINITY});
}

TEST_F(GraphFormulas, RunningStatisticsKeepTheMomentumsShare) {
  const auto results =
      graph.op(BatchNormForwardTraining, {line({1, 5}), row({7}), row({8})},
               {{Attr::epsilon, 12}, {Attr::momentum, 0.75}}, std::vector(5, kF32));
  const std::vector<Array> arrays = graph.run_all(results);
  expect_array(arrays[0], {1, 2, 1}, {-0.5, 0.5});
  for (const auto& [index, value] : {std::pair{1, 6.}, {2, 7.}, {3, 3.}, {4, 4.}})
    expect_array(arrays[index], {1}, {value});
}

TEST_F(GraphFormulas, NormalizationsTakeAnyRank) {
  const Settings plain{{Attr::use_affine, false}, {Attr::keep_stats, false}, {Attr::epsilon, 0}};
  expect(graph.op(LayerNorm, {row({1, 5})}, plain), {2}, {-1, 1});
  expect(graph.op(LayerNorm, {row({1, 5}), row({2, 3})}, {plain[1], plain[2]}), {2}, {-2, 3});
  const Dims dims{1, 1, 2, 1, 1, 1, 2};
  const Id x = graph.input(dims, kF32, {1, 7, 5, -7}), ones = row({1, 1}, kBf16);
  expect(graph.op(BatchNormInference, {x, ones, ones, row({1, 7}), row({4, 49})}, {plain[2]}), dims,
         {1, 1, 3, -1});
  expect(graph.op(RMSNorm,
                  {graph.input({2, 2}, kF32, {1, 7, 2, 2}), graph.input({2, 1}, kF32, {5, 3})},
                  {plain[2]}),
         {2, 2}, {1, 7, 3, 3});
}

TEST_F(GraphFormulas, Quantization) {
  const Id x = graph.input({2, 2}, kF32, {1.25, -3, 100, 3});
  const Settings rows{{Attr::qtype, "per_channel"}, {Attr::axis, -2}};
  const Settings stated{
      rows[0], rows[1], {Attr::scales, std::vector{0.5f, 0.25f}}, {Attr::zps, {1, 10}}};
  const Id codes = graph.op(Quantize, {x}, stated, kS8), scales = row({0.5, 0.25});
  expect(codes, {2, 2}, {4, -5, 127, 22});
  expect(graph.op(Dequantize, {codes}, stated, kF32), {2, 2}, {1.5, -3, 29.25, 3});
  expect(graph.op(DynamicQuantize, {x, scales, row({1, 10}, kS32)}, rows, kU8), {2, 2},
         {4, 0, 255, 22});
  expect(graph.op(DynamicDequantize, {codes, row({2}, kBf16)}, {}, kF32), {2, 2},
         {8, -10, 254, 44});
  expect(graph.op(DynamicDequantize,
                  {graph.input({4, 2}, kU4, {1, 2, 3, 4, 5, 6, 7, 8}),
                   graph.input({2, 2}, kF16, {1, 2, 3, 4}), graph.input({2, 2}, kU4, {0, 1, 2, 3})},
                  {{Attr::qtype, "per_group"}, {Attr::group_shape, {2, 1}}}, kF32),
         {4, 2}, {1, 2, 3, 6, 9, 12, 15, 20});
}

TEST_F(GraphFormulas, DropoutScalesWhatItsMaskKeepsInAnyLayout) {
  const Id x = graph.input({20, 30}), seed = graph.host_scalar(5, kS64);
  const std::vector<Id> inputs{x, seed, graph.host_scalar(8, kS64), graph.host_scalar(0.75)};
  const std::vector<Array> arrays = graph.run_all(graph.op(Dropout, inputs, {}, {kF32, kU8}));
  Numbers kept = graph.values(x);
  for (size_t i = 0; i < kept.size(); ++i) kept[i] *= 4 * arrays[1].values[i];
  expect_array(arrays[0], {20, 30}, kept);
  EXPECT_NEAR(double(std::ranges::count(arrays[1].values, 1)), 150, 40);
  graph.lay_out(x, {20, 30}, {1, 20});
  for (const Dims& strides : {Dims{1, 20}, {60, 2}}) {
    const Id again = graph.op(Dropout, inputs);
    graph.lay_out(again, {20, 30}, strides);
    expect(again, {20, 30}, kept);
  }
}

TEST_F(GraphFormulas, ATensorOfSizesNeedsTheResultsShapeStated) {
  const Id resized =
      graph.op(Interpolate, {line({1, 2}), row({4}, kS32)}, {{Attr::mode, "nearest"}});
  EXPECT_FALSE(graph.partitions({resized})[0].is_supported());
  graph.lay_out(resized, {1, 4, 1}, {4, 1, 1});
  expect(resized, {1, 4, 1}, {1, 1, 2, 2});
}

struct Request {
  Kind kind;
  std::vector<Dims> shapes;
  Settings settings;
  const char* words = "";
  DataType type = kF32;

  Id add_to(GraphBuilder& graph) const {
    std::vector<Id> inputs;
    inputs.reserve(shapes.size());
    for (const Dims& shape : shapes) inputs.push_back(graph.input(shape));
    return graph.op(kind, inputs, settings, type);
  }
};

void expect_failures(dnnl_status_t status, const std::vector<Request>& requests) {
  for (const Request& request : requests) {
    GraphBuilder graph;
    const Id result = request.add_to(graph);
    EXPECT_TRUE(fails_with(status, request.words, [&] { graph.run(result); })) << request.words;
    EXPECT_TRUE(fails_with(status, "\"op0\" (id 0)", status));
  }
}

TEST(GraphErrors, OperandsAndAttributesMustBeTheKinds) {
  expect_failures(
      dnnl_invalid_graph_op,
      {{Add, {{2}}, {}, "Add \"op0\" (id 0): it has 1 inputs, and takes at least 2"},
       {ReLU, {{2}, {2}}, {}, "takes at most 1"},
       {Elu, {{2}}, {}, "needs `alpha`"},
       {ReLU, {{2}}, {{Attr::alpha, 1}}, "takes no `alpha`"},
       {Concat, {{2}}, {{Attr::axis, "last"}}, "`axis` must be"},
       {GELU, {{2}}, {{Attr::mode, "nearest"}}, "one of: gelu_erf gelu_tanh"},
       {LayerNorm, {{2}, {2}, {2}}, {}, "3 outputs with `keep_stats`"},
       {DynamicDequantize, {{2}, {1}}, {{Attr::qtype, "per_group"}}, "need each other"}});
}

TEST(GraphErrors, ShapesMustFit) {
  const Settings unit = window({1}, {{Attr::dilations, {1}}});
  const Setting two_scales{Attr::scales, std::vector{1.f, 2.f}},
      literally{Attr::special_zero, false};
  expect_failures(
      dnnl_invalid_shape,
      {{Add, {{2}, {3}}, {}, "2 and 3 do not broadcast"},
       {Add, {{2}, {1}}, {{Attr::auto_broadcast, "none"}}, "`auto_broadcast` is none"},
       {BiasAdd, {{2, 1}, {3}}, {}, "3 does not broadcast to 2x1"},
       {MatMul, {{2, 3}, {4, 2}}, {}, "2x3 cannot be multiplied by 4x2"},
       {MatMul, {{2, 3}, {3, 2}, {5, 2, 2}}, {}, "the bias is 5x2x2"},
       {Kind::Convolution, {{1, 2, 1}, {3, 1, 1}}, unit, "the window spans 3"},
       {Kind::Convolution, {{1, 4, 2}, {3, 1, 1}}, unit, "does not lead from"},
       {Kind::Convolution, {{1, 4, 4, 1}, {3, 3, 1, 1}}, unit, "`strides` must be 2 numbers"},
       {ConvolutionBackwardWeights, {{1, 4, 1}, {1, 2, 1}}, unit, "`weights_shape`"},
       {MaxPool, {{1, 4, 1}}, window({0}, {{Attr::kernel, {2}}}), "`strides` must be"},
       {SoftMax, {{2}}, {}, "has no axis 1"},
       {Concat, {{2, 2}, {3, 3}}, {{Attr::axis, 0}}, "cannot join"},
       {StaticReshape, {{6}}, {{Attr::shape, {-1, -1}}, literally}, "cannot take the `shape`"},
       {StaticReshape, {{6}}, {{Attr::shape, {4, -1}}, literally}, "cannot take the `shape`"},
       {StaticReshape, {{6}}, {{Attr::shape, Dims(13, 1)}, literally}, "at most 12 axes"},
       {StaticTranspose, {{2, 2}}, {{Attr::order, {1, -1}}}, "once"},
       {Slice, {{4}}, {{Attr::pads_begin, {3}}, {Attr::shape, {2}}}},
       {RMSNorm, {{2, 3}, {2}}, {}, "do not broadcast"},
       {Quantize, {{2, 3}}, {two_scales}, "`per_tensor` takes one scale"},
       {Quantize, {{2, 3}}, {two_scales, {Attr::qtype, "per_channel"}}, "the 3 channels"}});
}

TEST(GraphErrors, WhatIsNotServedIsAnUnsupportedPartition) {
  const Settings aligned{{Attr::mode, "linear"},
                         {Attr::sizes, {4}},
                         {Attr::coordinate_transformation_mode, "align_corners"}};
  for (const Request& request : {Request{Wildcard, {{2}}},
                                 {Interpolate, {{1, 2, 1}}, aligned},
                                 {ReduceSum, {{2}, {1}}},
                                 {DynamicQuantize, {{2}, {1}, {1}}},
                                 {TypeCast, {{2}}, {}, "", kS64}}) {
    GraphBuilder graph;
    EXPECT_FALSE(graph.partitions({request.add_to(graph)}).at(0).is_supported())
        << int(request.kind);
  }
}

}  // namespace
}  // namespace harness
