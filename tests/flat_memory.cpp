// Memory stays flat over many creations with changing shapes, and over threads that come and go.
#include "graph_builder.hpp"
#include "harness/harness.hpp"
#include "harness/heap.hpp"
#include "harness/narrowing.hpp"
#include "harness/pools.hpp"
#include "rnn_model.hpp"

namespace harness {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

void create_something(Random& random) {
  const double draw = random.fraction();
  if (draw < 0.01) {
    GraphBuilder graph;
    const int64_t rows = random.size(9), depth = random.size(30);
    const Id x = graph.input({rows, depth}), weights = graph.constant({depth, random.size(30)});
    graph.run(graph.op(Kind::ReLU, {graph.op(Kind::MatMul, {x, weights})}));
  } else if (draw < 0.03) {
    rnn::Model model(random, 300, 100, 50);
    model.lay_out(random);
    const dnnl::primitive made(model.plan(dnnl_forward_training));
  } else {
    Problem problem = random.pick(families()).draw(random, Size::kTiny);
    if (random.chance(0.2)) problem = in_floats(random, std::move(problem), kBf16);
    const dnnl::primitive made(problem.create(problem, problem.attributes()).get());
  }
}

TEST(FlatMemory, OverCreations) {
  Random first(0);
  for (int round = 0; round < 2000; ++round) create_something(first);  // Makes what is made once.
  const int64_t live = live_bytes(), mapped = mapped_bytes();
  for_each_case(10'000, create_something);
  EXPECT_EQ(live_bytes(), live);
  EXPECT_LT(mapped_bytes() - mapped, 4 * kMebibyte);
}

// Each thread maps working memory of 32 MiB, and OpenMP gives it threads that do too.
TEST(FlatMemory, OverThreadsThatComeAndGo) {
  constexpr int kRounds = 100;
  Random random(0);
  const Problem problem = matmul_problem(random, {96, 96}, {96, 96});
  const Execution execution(problem);
  const auto come_and_go = [&] {
    for (int round = 0; round < kRounds; ++round) {
      std::jthread([&] { execute(execution.primitive, execution.arguments); }).join();
      Pool(3).execute(execution.primitive, execution.arguments);
    }
  };
  come_and_go();
  const int64_t live = live_bytes(), mapped = mapped_bytes();
  come_and_go();
  EXPECT_EQ(live_bytes(), live);
  // The C library keeps a few stacks and heaps, as many as there have been threads at once.
  EXPECT_LT(mapped_bytes() - mapped, kRounds * 4 * kMebibyte);
}

}  // namespace
}  // namespace harness
