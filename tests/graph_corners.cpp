// Where a rule of fusion or of scheduling must not apply.
#include <gtest/gtest.h>

#include <cmath>

#include "graph_builder.hpp"

namespace harness {
namespace {

using Values = std::vector<double>;

size_t pairs_of(const GraphBuilder& graph, Id output) {
  const dnnl::graph::partition partition = graph.partitions({output}).at(0);
  return partition.compile(partition.get_input_ports(), partition.get_output_ports(), tested())
      .get_inplace_ports()
      .size();
}

TEST(Corners, OnlyAWholeVariableInputIsOfferedInPlace) {
  GraphBuilder graph;
  const auto relu = [&](Id x) { return graph.op(Kind::ReLU, {x}); };
  EXPECT_EQ(pairs_of(graph, relu(graph.input({4}))), 1);
  graph = GraphBuilder();
  EXPECT_EQ(pairs_of(graph, relu(graph.constant({4}))), 0);
  graph = GraphBuilder();
  EXPECT_EQ(pairs_of(graph, relu(graph.host_scalar(1))), 0);
  graph = GraphBuilder();
  const Id indices = graph.op(Kind::GenIndex, {graph.input({4})}, {{Attr::axis, 0.0}}, kS32);
  EXPECT_EQ(pairs_of(graph, relu(indices)), 0);
  graph = GraphBuilder();
  const Id half = graph.op(Kind::Slice, {graph.input({4})},
                           {{Attr::pads_begin, Dims{0}}, {Attr::shape, Dims{2}}});
  EXPECT_EQ(pairs_of(graph, relu(half)), 0);
}

TEST(Corners, AResidualMayShareTheOutputOfALongProduct) {
  for (const int64_t rows : {1, 40}) {
    GraphBuilder graph;
    const Id product = graph.op(Kind::MatMul, {graph.input({rows, 5000}), graph.input({5000, 70})});
    const Id y = graph.op(Kind::Add, {product, graph.input({rows, 70})});
    const Values apart = graph.run(y).values;
    graph.shares_pairs = true;
    EXPECT_EQ(graph.run(y).values, apart);
  }
  for (const char* format : {"NXC", "NCX"}) {
    for (const int64_t taps : {1, 3}) {
      GraphBuilder graph;
      const Dims image = format[1] == 'X' ? Dims{1, 8, 8, 96} : Dims{1, 96, 8, 8};
      const Id product =
          graph.op(Kind::Convolution, {graph.input(image), graph.input({taps, taps, 96, 96})},
                   {{Attr::strides, {1, 1}},
                    {Attr::dilations, {1, 1}},
                    {Attr::pads_begin, {taps / 2, taps / 2}},
                    {Attr::pads_end, {taps / 2, taps / 2}},
                    {Attr::data_format, format}});
      const Id y = graph.op(Kind::Add, {product, graph.input(image)});
      const Values apart = graph.run(y).values;
      graph.shares_pairs = true;
      EXPECT_TRUE(graph.run(y).values == apart) << format << taps;
    }
  }
}

TEST(Corners, ACastAfterDequantizingStillRounds) {
  GraphBuilder graph;
  const Id weights = graph.op(Kind::Dequantize, {graph.input({1, 1}, kS8, {7})},
                              {{Attr::scales, std::vector{0.25F}}}, kF32);
  const Id y = graph.op(
      Kind::MatMul, {graph.input({1, 1}, kF32, {1}), graph.op(Kind::TypeCast, {weights}, {}, kS8)});
  EXPECT_EQ(graph.run(y).values, Values{2});
}

TEST(Corners, ACastFromDoubleStillRounds) {
  GraphBuilder graph;
  const Id x = graph.input({1}, DataType::f64, {1 + 0x1p-40});
  for (const Id wide : {x, graph.op(Kind::Abs, {x})}) {
    const Id narrow = graph.op(Kind::TypeCast, {wide}, {}, kF32);
    EXPECT_EQ(graph.run(graph.op(Kind::TypeCast, {narrow}, {}, DataType::f64)).values, Values{1});
  }
}

TEST(Corners, WhatFollowsQuantizingComesAfterIt) {
  GraphBuilder graph;
  const Id x = graph.op(Kind::Quantize, {graph.input({1}, kF32, {3})},
                        {{Attr::scales, std::vector{0.5F}}}, kF32);
  EXPECT_EQ(graph.run(graph.op(Kind::Square, {x})).values, Values{36});
}

TEST(Corners, FourBitWeightsMayBeReshapedToOddRows) {
  GraphBuilder graph;
  const Id stored = graph.op(
      Kind::DynamicDequantize,
      {graph.input({3, 2}, kU4, {1, 2, 3, 4, 5, 6}), graph.input({1}, kF32, {1})}, {}, kF32);
  const Id turned = graph.op(Kind::StaticTranspose, {stored}, {{Attr::order, {1, 0}}});
  const auto sums = [&](Id weights, const Dims& dims) {
    weights =
        graph.op(Kind::StaticReshape, {weights}, {{Attr::shape, dims}, {Attr::special_zero, 0.0}});
    const Id ones = graph.input({1, dims[0]}, kF32, Values(dims[0], 1));
    return graph.op(Kind::MatMul, {ones, weights});
  };
  const std::vector<Array> found = graph.run_all({sums(stored, {2, 3}), sums(turned, {3, 2})});
  EXPECT_EQ(found[0].values, (Values{5, 7, 9}));
  EXPECT_EQ(found[1].values, (Values{10, 11}));
}

TEST(Corners, FourBitZeroPointsMayBeTransposedToOddRows) {
  GraphBuilder graph;
  const Id weights =
      graph.op(Kind::DynamicDequantize,
               {graph.input({3, 4}, kU4, Values(12, 9)), graph.input({3, 2}, kF32, Values(6, 1)),
                graph.input({3, 2}, kU4, {1, 2, 3, 4, 5, 6})},
               {{Attr::qtype, "per_group"}, {Attr::group_shape, {1, 2}}}, kF32);
  const Id y = graph.op(Kind::MatMul, {graph.input({1, 4}, kF32, Values(4, 1)), weights},
                        {{Attr::transpose_b, 1}});
  EXPECT_EQ(graph.run(y).values, (Values{30, 22, 14}));
}

TEST(Corners, FourBitWeightsMayBeTransposedToOddRowsAndBroadcast) {
  GraphBuilder graph;
  const Id stored = graph.op(Kind::Dequantize, {graph.input({3, 2}, kU4, {1, 2, 3, 4, 5, 6})},
                             {{Attr::scales, std::vector{1.F}}}, kF32);
  const Id weights = graph.op(Kind::StaticTranspose, {stored}, {{Attr::order, {1, 0}}});
  const Id y = graph.op(Kind::MatMul, {graph.input({1, 1, 2}, kF32, {1, 1}), weights});
  EXPECT_EQ(graph.run(y).values, (Values{3, 7, 11}));
}

TEST(Corners, FourBitWeightsMayBeOddColumns) {
  GraphBuilder graph;
  Id weights = graph.op(Kind::Dequantize, {graph.input({3, 2}, kU4, {1, 2, 3, 4, 5, 6})},
                        {{Attr::scales, std::vector{1.F}}}, kF32);
  weights = graph.op(Kind::StaticTranspose, {weights}, {{Attr::order, {1, 0}}});
  weights = graph.op(Kind::StaticReshape, {weights},
                     {{Attr::shape, {2, 3, 1}}, {Attr::special_zero, 0.0}});
  const Id ones = graph.input({2, 1, 3}, kF32, Values(6, 1));
  EXPECT_EQ(graph.run(graph.op(Kind::MatMul, {ones, weights})).values, (Values{9, 12}));
}

TEST(Corners, AnEmptyProductTakesFourBitWeightsWithOddRows) {
  dnnl::graph::set_constant_tensor_cache(1);
  GraphBuilder graph;
  const Id weights = graph.op(Kind::Dequantize, {graph.constant({3, 2}, kU4)},
                              {{Attr::scales, std::vector{1.F}}}, kF32);
  const Id y = graph.op(Kind::MatMul, {graph.input({0, 2}), weights}, {{Attr::transpose_b, 1}});
  EXPECT_EQ(graph.run(y).dims, (Dims{0, 3}));
  dnnl::graph::set_constant_tensor_cache(0);
}

TEST(Corners, AFourBitImageMayHaveOddChannels) {
  GraphBuilder graph;
  const auto decoded = [&](Id stored) {
    return graph.op(Kind::Dequantize, {stored}, {{Attr::scales, std::vector{1.F}}}, kF32);
  };
  const Id y = graph.op(Kind::Convolution,
                        {decoded(graph.input({1, 3, 2}, kU4, {1, 2, 3, 4, 5, 6})),
                         decoded(graph.input({1, 3, 1}, kS8, {1, 1, 1}))},
                        {{Attr::strides, Dims{1}},
                         {Attr::dilations, Dims{1}},
                         {Attr::pads_begin, Dims{0}},
                         {Attr::pads_end, Dims{0}},
                         {Attr::data_format, "NCX"}});
  EXPECT_EQ(graph.run(graph.op(Kind::Concat, {y, y}, {{Attr::axis, 0.0}})).values,
            (Values{9, 12, 9, 12}));
}

TEST(Corners, AnEmptyProductTakesAnEmptyFactor) {
  dnnl::graph::set_constant_tensor_cache(1);
  GraphBuilder graph;
  const Id product = graph.op(Kind::MatMul, {graph.input({2, 3}), graph.constant({3, 0})});
  EXPECT_EQ(graph.run(graph.op(Kind::Multiply, {product, graph.constant({2, 0})})).dims,
            (Dims{2, 0}));
  dnnl::graph::set_constant_tensor_cache(0);
}

TEST(Corners, AQuantizedResidualMayBeEmptyOrScaledTwice) {
  for (const int64_t rows : {0, 2}) {
    GraphBuilder graph;
    const Settings halves{{Attr::scales, std::vector{0.5F}}};
    Id x = graph.op(Kind::Dequantize, {graph.input({2 * rows}, kS8, Values(2 * rows, 3))}, halves,
                    kF32);
    if (rows > 0) x = graph.op(Kind::Quantize, {x}, halves, kF32);
    x = graph.op(Kind::StaticReshape, {x}, {{Attr::shape, {rows, 2}}, {Attr::special_zero, 0.0}});
    const Id ones = graph.input({rows, 1}, kF32, Values(rows, 1));
    const Id product = graph.op(Kind::MatMul, {ones, graph.input({1, 2}, kF32, {1, 2})});
    const Id y = graph.op(Kind::Quantize, {graph.op(Kind::Add, {product, x})}, halves, kS8);
    EXPECT_EQ(graph.run(y).values, (rows ? Values{8, 10, 8, 10} : Values{}));
  }
}

TEST(Corners, SoftmaxKeepsItsStatisticsInPlace) {
  GraphBuilder graph;
  const std::vector results =
      graph.op(Kind::SoftMax, {graph.input({1, 2}, kF32, {5, 5})}, {}, {kF32, kF32});
  EXPECT_EQ(pairs_of(graph, results[0]), 1);
  graph.shares_pairs = true;
  EXPECT_NEAR(graph.run_all(results)[1].values.at(0), 5 + std::log(2), 1e-5);
}

TEST(Corners, DropoutDoesNotDependOnLayouts) {
  GraphBuilder graph;
  const Id x = graph.op(Kind::StaticTranspose, {graph.input({5, 7})}, {{Attr::order, {1, 0}}});
  const Id kept = graph.op(Kind::Dropout, {x, graph.host_scalar(1, kS64),
                                           graph.host_scalar(0, kS64), graph.host_scalar(0.5)});
  const Id y =
      graph.op(Kind::Exp, {graph.op(Kind::StaticTranspose, {kept}, {{Attr::order, {1, 0}}})});
  EXPECT_EQ(graph.run(y).values, graph.run(y, Policy::debug).values);
}

TEST(Corners, ExtremesAreTheSameFromEitherSide) {
  for (const Kind kind : {Kind::Maximum, Kind::Minimum}) {
    GraphBuilder graph;
    const Id x = graph.op(Kind::Abs, {graph.input({2}, kF32, {NAN, 1})});
    const Id y = graph.op(kind, {graph.input({2}, kF32, {1, NAN}), x});
    const Values fused = graph.run(y).values, apart = graph.run(y, Policy::debug).values;
    for (const int i : {0, 1}) EXPECT_EQ(std::isnan(fused[i]), std::isnan(apart[i]));
  }
}

TEST(Corners, ACausalMaskMayFillWithAnythingFromAnyDiagonal) {
  for_each_case(tests_gpu() ? 2 : 60, [](Random& random) {
    GraphBuilder graph(current_seed());
    const int64_t queries = random.size(40), keys = random.size(90);
    const Id scores =
        graph.op(Kind::MatMul, {graph.input({2, queries, 8}), graph.input({2, 8, keys})});
    const Id rows =
        graph.op(Kind::Add, {graph.op(Kind::GenIndex, {scores}, {{Attr::axis, 1}}, kS32),
                             graph.input({1}, kS32, {double(random.between(-9, 99))})});
    const Id columns = graph.op(Kind::GenIndex, {scores}, {{Attr::axis, 2}}, kS32);
    const Id fill = graph.input({}, kF32, {random.pick<double>({-INFINITY, -1e30, -3, 0})});
    const Id masked = graph.op(
        Kind::Select, {graph.op(Kind::GreaterEqual, {rows, columns}, {}, kBoolean), scores, fill},
        {}, kF32);
    const Id weights =
        graph.op(Kind::SoftMax, {masked},
                 {{Attr::axis, 2}, {Attr::mode, random.pick({"none", "inf_as_zero"})}});
    const Id y = graph.op(Kind::MatMul, {weights, graph.input({2, keys, 4})});
    const Values fused = graph.run(y).values, apart = graph.run(y, Policy::debug).values;
    for (size_t i = 0; i < fused.size(); ++i)
      if (!std::isnan(apart[i]) || !std::isnan(fused[i])) {
        ASSERT_NEAR(fused[i], apart[i], 1e-5);
      }
  });
}

TEST(Corners, ConcatTakesThousandsOfInputs) {
  GraphBuilder graph;
  std::vector<Id> parts(tests_gpu() ? 40 : 5'000);
  Values expected;
  for (Id& part : parts) part = graph.input({1}, kF32, {expected.emplace_back(expected.size())});
  EXPECT_TRUE(graph.run(graph.op(Kind::Concat, parts, {{Attr::axis, 0.0}})).values == expected);
}

}  // namespace
}  // namespace harness
