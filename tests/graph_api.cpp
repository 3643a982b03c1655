// Compiling and running partitions: tensors, scratchpads, allocators and the cache of constants.
#include <thread>

#include "graph_products.hpp"

namespace harness {
namespace {

using Kind = graph::op::kind;
using Type = Logical::data_type;

graph::partition difference(const Logical& a, const Logical& b, const Logical& result) {
  return {graph::op(0, Kind::Subtract, {a, b}, {result}), tested().get_kind()};
}

float run(const graph::compiled_partition& compiled, const std::vector<graph::tensor>& inputs,
          const Logical& result) {
  const Filled output(result, tested(), 0);
  dnnl::stream stream(tested());
  compiled.execute(stream, inputs, {output.tensor});
  stream.wait();
  return output.value();
}

TEST(GraphExecution, TakesTensorsInTheOrderOfCompilation) {
  const Logical a = logical(0, {6}), b = logical(1, {6}), c = logical(2, {6}),
                unread = logical(9, {1});
  const Filled five(a, tested(), 5), one(b, tested(), 1);
  const auto compiled = [&](const std::vector<Logical>& inputs) {
    return difference(a, b, c).compile(inputs, {c}, tested());
  };
  EXPECT_EQ(run(compiled({a, b}), {five.tensor, one.tensor}, c), 4);
  EXPECT_EQ(run(compiled({a, b}), {one.tensor, five.tensor}, c), -4);
  EXPECT_EQ(run(compiled({b, a}), {one.tensor, five.tensor}, c), 4);
  const graph::tensor none(unread, tested(), DNNL_MEMORY_NONE);
  EXPECT_EQ(run(compiled({unread, a, a, b}), {none, five.tensor, five.tensor, one.tensor}, c), 4);
}

TEST(GraphExecution, WritesAnOutputAsOftenAsItIsGiven) {
  const Logical a = logical(0, {6}), b = logical(1, {6}), c = logical(2, {6});
  const Filled five(a, tested(), 5), one(b, tested(), 1);
  const Filled first(c, tested(), 0), second(c, tested(), 0);
  dnnl::stream stream(tested());
  difference(a, b, c)
      .compile({a, b}, {c, c}, tested())
      .execute(stream, {five.tensor, one.tensor}, {first.tensor, second.tensor});
  stream.wait();
  EXPECT_EQ(std::pair(first.value(), second.value()), std::pair(4.F, 4.F));
}

TEST(GraphExecution, InfersAnOutputAndMakesItStrided) {
  const Logical a = logical(0, {2, 1}), b = logical(1, {3}),
                c(2, Type::f32, Logical::layout_type::any);
  const auto compiled = difference(a, b, c).compile({a, b}, {c}, tested());
  EXPECT_TRUE(compiled.query_logical_tensor(2).is_equal(logical(2, {2, 3})));
  EXPECT_INVALID("tensor 7 is not a port", compiled.query_logical_tensor(7));
  EXPECT_INVALID("tensor 2 cannot be allocated", graph::tensor(c, tested()));
}

TEST(GraphExecution, CopiesAHostScalar) {
  const Logical a = logical(0, {6}), b = logical(1, {}, Logical::property_type::host_scalar),
                c = logical(2, {6});
  float value = 2;
  const auto scalar = graph::tensor::make_scalar_tensor(b, &value);
  value = 100;
  const Filled five(a, tested(), 5);
  EXPECT_EQ(run(difference(a, b, c).compile({a, b}, {c}, tested()), {five.tensor, scalar}, c), 3);
  EXPECT_INVALID("tensor 0 is not a host scalar", graph::tensor::make_scalar_tensor(a, &value));
  EXPECT_INVALID("dnnl_graph_tensor_create_scalar", graph::tensor(b, tested()));
}

TEST(GraphExecution, TakesMoreTensorsThanAnyPrimitive) {
  constexpr size_t kTerms = 300;
  graph::graph whole(tested().get_kind());
  std::vector inputs{logical(kTerms, {4})};
  for (size_t id = 0; id < kTerms; ++id) {
    inputs.push_back(logical(id, {4}));
    whole.add_op({id,
                  Kind::Subtract,
                  {logical(kTerms + id, {4}), inputs.back()},
                  {logical(kTerms + id + 1, {4})}});
  }
  whole.finalize();
  const Logical result = logical(2 * kTerms, {4});
  const Filled one(inputs[0], tested(), 1);
  EXPECT_EQ(run(whole.get_partitions().at(0).compile(inputs, {result}, tested()),
                std::vector(kTerms + 1, one.tensor), result),
            1.f - kTerms);
}

TEST(GraphExecution, RefusesWrongPorts) {
  const TwoProducts products(tested());
  const auto compile = [&](const std::vector<Logical>& inputs,
                           const std::vector<Logical>& outputs) {
    return products.partition.compile(inputs, outputs, tested());
  };
  EXPECT_INVALID("input 1", compile({products.x}, {products.y}));
  EXPECT_INVALID("tensor 3", compile({products.x, products.w}, {products.y, logical(3, {4, 16})}));
  EXPECT_INVALID("tensor 0",
                 compile({{0, Type::f32, Dims{4, 16}, size_t{7}}, products.w}, {products.y}));
  const auto other = tests_gpu() ? dnnl::engine::kind::cpu : dnnl::engine::kind::gpu;
  const graph::partition elsewhere(graph::op(0, Kind::Abs, {products.x}, {products.y}), other);
  EXPECT_INVALID("the partition is for a", elsewhere.compile({products.x}, {products.y}, tested()));
}

TEST(GraphExecution, WritesNothingUnlessEveryTensorWillDo) {
  const TwoProducts products(tested());
  const Filled x(products.x, tested(), 1), w(products.w, tested(), 1), y(products.y, tested(), 7);
  const Filled small(logical(1, {16}), tested(), 1);
  dnnl::stream stream(tested());
  const auto execute = [&](const std::vector<graph::tensor>& inputs,
                           const graph::tensor& scratchpad = {}) {
    products.compiled.execute(stream, inputs, {y.tensor}, scratchpad);
  };
  EXPECT_INVALID("compiled with 2 inputs", execute({x.tensor}));
  EXPECT_INVALID("tensor 1 holds 64 bytes", execute({x.tensor, small.tensor}));
  EXPECT_INVALID("tensor 1 has a null buffer",
                 execute({x.tensor, {products.w, tested(), nullptr}}));
  EXPECT_INVALID("the scratchpad holds 64 bytes", execute({x.tensor, w.tensor}, small.tensor));
  if (tests_gpu()) {
    EXPECT_INVALID("tensor 1 is on another engine", execute({x.tensor, {products.w, cpu()}}));
    stream = dnnl::stream(cpu());
    EXPECT_INVALID("the stream", execute({x.tensor, w.tensor}));
  }
  stream.wait();
  EXPECT_EQ(y.value(), 7);
}

TEST(GraphExecution, UsesACallersScratchpad) {
  const TwoProducts products(tested());
  const auto bytes = int64_t(products.compiled.get_scratchpad_logical_tensor().get_mem_size());
  const Filled scratchpad(logical(0, {bytes / 4 + 1}), tested(), 5);
  EXPECT_EQ(products.run({products.w, tested(), -1}, scratchpad.tensor), 256);
  EXPECT_TRUE(std::isnan(scratchpad.value()));
}

// Whether the partition overlooks a change to its constant input.
bool keeps(const TwoProducts& products, const Filled& weights) {
  weights.fill(1);
  const float first = products.run(weights);
  weights.fill(2);
  const float second = products.run(weights);
  EXPECT_TRUE(second == first || second == 4 * first);
  return second == first;
}

TEST(GraphConstants, AreNotKeptByDefault) {
  EXPECT_FALSE(graph::get_constant_tensor_cache());
  const TwoProducts products(tested());
  const Filled weights(products.w, tested(), 1);
  EXPECT_FALSE(keeps(products, weights));
  const CacheCapacity too_late(tested(), 1);
  EXPECT_FALSE(keeps(products, weights));
}

TEST(GraphConstants, AreKeptForEachBufferUntilTheCapacityIsSet) {
  const CacheCapacity capacity(tested(), 1);
  EXPECT_TRUE(graph::get_constant_tensor_cache());
  const TwoProducts products(tested());
  const Filled weights(products.w, tested(), 1), others(products.w, tested(), 3);
  EXPECT_TRUE(keeps(products, weights));
  EXPECT_EQ(products.run(others), 9 * 256);
  EXPECT_EQ(products.run(weights), 256);
  graph::set_constant_tensor_cache_capacity(tested().get_kind(), 1);
  EXPECT_EQ(products.run(weights), 4 * 256);
  graph::set_constant_tensor_cache(0);
  EXPECT_FALSE(keeps(products, weights));
}

TEST(GraphConstants, ArePreparedEachTimeWhileThereIsNoRoom) {
  // Each needs 1 MiB, or 2 if the two products pack their own copies.
  const CacheCapacity capacity(tested(), 3);
  std::vector<TwoProducts> all;
  const Filled weights(logical(1, {512, 512}), tested(), 1);
  while (all.size() < 4 && keeps(all.emplace_back(tested(), 512), weights)) {
  }
  ASSERT_GT(all.size(), 1U);
  EXPECT_FALSE(keeps(all.back(), weights));
  all.erase(all.begin());
  EXPECT_TRUE(keeps(all.back(), weights));
}

TEST(GraphExecution, RunsOnManyThreadsAtOnce) {
  const CacheCapacity capacity(tested(), 1);
  const TwoProducts products(tested());
  const Filled shared(products.w, tested(), 1);
  std::vector<std::jthread> threads;
  for (const float own : {2, 3, 4, 5})
    threads.emplace_back([&, own] {
      const Filled weights(products.w, tested(), own);
      for (int round = 0; round < 20; ++round) {
        EXPECT_EQ(products.run(shared), 256);
        EXPECT_EQ(products.run(weights), own * own * 256);
        if (own == 2) graph::set_constant_tensor_cache_capacity(tested().get_kind(), 1);
      }
      // Another thread's weights may come to lie where these did.
      graph::set_constant_tensor_cache_capacity(tested().get_kind(), 1);
    });
}

int allocations = 0, live = 0;
bool is_exhausted = false;

// It ignores the alignment, as simple ones do.
dnnl::engine counting_engine() {
  const auto allocate = [](size_t bytes, size_t) -> void* {
    if (is_exhausted) return nullptr;
    ++allocations, ++live;
    auto* floats = new float[bytes / 4 + 2];
    return floats + 1;
  };
  const auto deallocate = [](void* block) {
    --live;
    delete[] (static_cast<float*>(block) - 1);
  };
  allocations = 0;
  return graph::make_engine_with_allocator(dnnl::engine::kind::cpu, 0, {allocate, deallocate});
}

TEST(GraphAllocator, ServesTensorsScratchpadsAndConstants) {
  const CacheCapacity capacity(cpu(), 1);
  const dnnl::engine engine = counting_engine();
  {
    const graph::tensor owner(logical(0, {5}), engine);
    EXPECT_TRUE(live == 1 && owner.get_engine() == engine);
  }
  {
    const TwoProducts products(engine);
    const Filled weights(products.w, engine, 1);
    EXPECT_EQ(products.run(weights), 256);
    EXPECT_EQ(std::pair(allocations, live), std::pair(3, 1));
    EXPECT_EQ(products.run(weights), 256);
    EXPECT_EQ(std::pair(allocations, live), std::pair(4, 1));
    is_exhausted = true;
    EXPECT_TRUE(fails_with(dnnl_out_of_memory, "allocator", [&] { products.run(weights); }));
    is_exhausted = false;
  }
  EXPECT_EQ(live, 0);
}

TEST(GraphAllocator, MakesAnEngineThatPrimitivesShare) {
  const dnnl::engine engine = counting_engine();
  const Filled from(logical(0, {5}), engine, 3), to(logical(0, {5}), cpu(), 0);
  dnnl::reorder(from.memory, to.memory)
      .execute(dnnl::stream(engine), {{DNNL_ARG_FROM, from.memory}, {DNNL_ARG_TO, to.memory}});
  EXPECT_EQ(to.value(), 3);
}

}  // namespace
}  // namespace harness
