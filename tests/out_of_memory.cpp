// Whichever allocation fails, the call gives out_of_memory or its right result, and nothing leaks.
#include "graph_builder.hpp"
#include "harness/harness.hpp"
#include "harness/heap.hpp"
#include "harness/narrowing.hpp"
#include "rnn_model.hpp"

namespace harness {
namespace {

dnnl_status_t status_in(const Shortage::Terms& terms, const std::function<void()>& call) {
  try {
    const Shortage shortage(terms);
    call();
    return dnnl_success;
  } catch (const dnnl::error& error) {
    return error.status;
  } catch (const std::bad_alloc&) {  // From the C++ API, or from the test.
    return dnnl_out_of_memory;
  }
}

// Refuses each allocation of `call` in turn: alone, and with all that follow it.
testing::AssertionResult survives(const std::function<void()>& call,
                                  dnnl_status_t usual = dnnl_success) {
  status_in({}, call);  // Makes what lives as long as the process.
  for (int64_t first = 0;; ++first) {
    for (const int64_t last : {first, INT64_MAX}) {
      const int64_t before = live_blocks();
      const dnnl_status_t status = status_in({first, last}, call);
      const int64_t leaked = live_blocks() - before;
      if (leaked != 0 || (status != usual && (status != dnnl_out_of_memory || !Shortage::struck())))
        return testing::AssertionFailure()
               << "without allocations " << first << " to " << last << ", " << leaked
               << " blocks leak, and the status is " << status << ": " << dnnl_tilednn_last_error();
      if (!Shortage::struck()) return testing::AssertionSuccess();
    }
  }
}

void expect_survival(Problem problem) {
  problem.in_place = false;  // It runs many times on the same sources.
  Execution execution(problem);
  EXPECT_TRUE(survives([&] { problem.create(problem, problem.attributes()); }))
      << problem.describe();
  const Outputs expected = execution.run();
  EXPECT_TRUE(survives([&] {
    execute(dnnl::primitive(execution.descriptor.get()), execution.arguments);
  })) << problem.describe();
  EXPECT_TRUE(problem.reads_destination() || same_bits(execution.outputs(), expected))
      << problem.describe();
}

class OutOfMemory : public EveryFamily {};
FOR_EVERY_FAMILY(OutOfMemory);

TEST_P(OutOfMemory, InPrimitives) {
  for_each_case(2, [](Random& random) {
    const Problem problem = draw(random, Size::kSmall);
    expect_survival(random.chance(0.5) ? problem : in_floats(random, problem, kBf16));
  });
}

TEST(OutOfMemoryIn, QuantizedPrimitives) {
  for_each_case(4, [](Random& random) {
    expect_survival(in_int8(random, random_dense_convolution(random, Size::kSmall)));
    expect_survival(in_int8(random, random_depthwise_convolution(random, Size::kSmall)));
    expect_survival(random_compressed_product(random, Size::kSmall, random.chance(0.5)));
    expect_survival(random_quantizing_reorder(random, Size::kSmall));
  });
}

TEST(OutOfMemoryIn, RecurrentNetworks) {
  for_each_case(3, [](Random& random) {
    rnn::Model model(random, 4, 2, 2);
    model.lay_out(random);
    EXPECT_TRUE(survives([&] {
      model.plan(dnnl_backward, model.plan(dnnl_forward_training).get());
    })) << model.describe();
    const rnn::Values inputs = model.draw_inputs(random), expected = model.infer(inputs);
    const dnnl::primitive_desc descriptor = model.plan(dnnl_forward_inference);
    EXPECT_TRUE(survives([&] { EXPECT_TRUE(model.infer(inputs, descriptor) == expected); }))
        << model.describe();
  });
}

TEST(OutOfMemoryIn, MemoryAndGemm) {
  const std::vector<float> ones(64, 1);
  const std::vector<int8_t> bytes(64, 1);
  std::vector<float> reals(64);
  std::vector<int32_t> integers(64);
  const int32_t zero = 0;
  EXPECT_TRUE(survives([&] {
    const dnnl::memory memory(Desc(dense({3, 4}).get_blob()).reshape({12}), cpu());
    dnnl::sgemm('T', 'T', 8, 8, 8, 2, ones.data(), 8, ones.data(), 8, 0, reals.data(), 8);
    dnnl::gemm_s8s8s32('N', 'T', 'F', 8, 8, 8, 1, bytes.data(), 8, 0, bytes.data(), 8, 0, 0,
                       integers.data(), 8, &zero);
  }));
  EXPECT_EQ(reals.back(), 16);
  EXPECT_EQ(integers.back(), 8);
}

void expect_survival(const GraphBuilder& graph, Id output) {
  const std::vector<double> expected = graph.run(output).values;
  EXPECT_TRUE(survives([&] { EXPECT_TRUE(same_bits(graph.run(output).values, expected)); }));
}

TEST(OutOfMemoryIn, AGraphWithConstants) {
  GraphBuilder graph;
  const Id x = graph.input({1, 3, 3, 2});
  const Id weights = graph.op(Kind::Dequantize, {graph.constant({1, 1, 2, 2}, kS8)},
                              {{Attr::scales, std::vector{0.5f}}}, kF32);
  const Id y = graph.op(Kind::Convolution, {x, weights},
                        {{Attr::strides, {1, 1}},
                         {Attr::dilations, {1, 1}},
                         {Attr::pads_begin, {0, 0}},
                         {Attr::pads_end, {0, 0}}});
  expect_survival(graph, graph.op(Kind::Concat, {graph.op(Kind::ReLU, {y}), x}, {{Attr::axis, 3}}));
}

TEST(OutOfMemoryIn, AGraphOfAttention) {
  GraphBuilder graph;
  const Id x = graph.input({1, 2, 3, 4});
  const Id scores = graph.op(Kind::MatMul, {x, x}, {{Attr::transpose_b, true}});
  const Id weights = graph.op(Kind::SoftMax, {scores}, {{Attr::axis, 3}});
  expect_survival(graph, graph.op(Kind::MatMul, {weights, x}));
}

// The log's settings are read once, so this needs a fresh process.
TEST(Process, LogsARefusalWithoutMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto refuse = [] {
    setenv("ONEDNN_VERBOSE", "all", /*replace=*/1);
    _exit(survives([] { dense({-1}); }, dnnl_invalid_arguments) ? 0 : 1);
  };
  EXPECT_EXIT(refuse(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace harness
