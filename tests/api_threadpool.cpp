// Streams and GEMM on a caller's thread pool.
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <thread>
#include <utility>

#include "graph_products.hpp"

namespace harness {
namespace {

namespace interop = dnnl::threadpool_interop;
using dnnl::memory;

enum class Manner { kAtOnce, kLaterInOrder, kLaterBackwardsOnOneThread };

/// An asynchronous one starts nothing until it is waited for.
class TestPool final : public interop::threadpool_iface {
 public:
  explicit TestPool(Manner manner) : manner_(manner) {}

  int get_num_threads() const override { return 3; }
  bool get_in_parallel() const override { return false; }
  uint64_t get_flags() const override { return manner_ == Manner::kAtOnce ? 0 : ASYNCHRONOUS; }

  void parallel_for(int n, const std::function<void(int, int)>& fn) override {
    ++submissions;
    held_.emplace_back(n, fn);
    if (manner_ == Manner::kAtOnce) wait();
  }

  void wait() override {
    const bool backwards = manner_ == Manner::kLaterBackwardsOnOneThread;
    if (backwards) std::ranges::reverse(held_);
    for (const auto& [n, fn] : std::exchange(held_, {})) {
      std::vector<std::jthread> threads;
      for (int i = 0; i < n; ++i) {
        threads.emplace_back(fn, i, n);
        if (backwards) threads.back().join();
      }
    }
  }

  int submissions = 0;

 private:
  Manner manner_;
  std::vector<std::pair<int, std::function<void(int, int)>>> held_;
};

constexpr Manner kManners[]{Manner::kAtOnce, Manner::kLaterInOrder,
                            Manner::kLaterBackwardsOnOneThread};
constexpr int64_t kSide = 160;

/// Submits two products, of which the second reads the first, and keeps no handle but the result's.
memory two_products(const dnnl::stream& stream) {
  Random random(1);
  const Desc square = dense({kSide, kSide}), blocked({kSide, kSide}, kF32, Tag::AB8a2b);
  memory result = random_memory(random, blocked), scale(Desc::host_scalar(kF32), 1.f);
  dnnl::primitive_attr attr;
  attr.set_host_scale(DNNL_ARG_SRC);
  for (const float factor : {2, 3}) {
    const memory src = std::exchange(result, memory(blocked, cpu()));
    scale.set_host_scalar_value(factor);
    dnnl::matmul(dnnl::matmul::primitive_desc(cpu(), blocked, square, blocked, attr))
        .execute(stream, {{DNNL_ARG_SRC, src},
                          {DNNL_ARG_WEIGHTS, random_memory(random, square)},
                          {DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, scale},
                          {DNNL_ARG_DST, result}});
  }
  return result;
}

TEST(ThreadPool, RunsAStreamsWorkInOrder) {
  const Floats expected = values_of(two_products(dnnl::stream(cpu())));
  for (const Manner manner : kManners) {
    TestPool pool(manner);
    dnnl::stream stream = interop::make_stream(cpu(), &pool);
    EXPECT_EQ(interop::get_threadpool(stream), &pool);
    const memory result = two_products(stream);
    stream.wait();
    EXPECT_GE(pool.submissions, 2);
    EXPECT_TRUE(values_of(result) == expected);
  }
  EXPECT_TRUE(values_of(two_products(interop::make_stream(cpu(), nullptr))) == expected);
  EXPECT_EQ(interop::get_threadpool(dnnl::stream(cpu())), nullptr);
}

TEST(ThreadPool, RunsAPartitionWhoseHandlesAreGone) {
  for (const Manner manner : kManners) {
    const CacheCapacity capacity(cpu(), 1);
    TestPool pool(manner);
    dnnl::stream stream = interop::make_stream(cpu(), &pool);
    const Filled x(logical(0, {4, 256}), cpu(), 1), w(logical(1, {256, 256}), cpu(), 1);
    {
      const TwoProducts products(cpu(), 256);
      const graph::tensor between(products.y, cpu());
      products.compiled.execute(stream, {x.tensor, w.tensor}, {between});
      products.compiled.execute(stream, {between, w.tensor}, {x.tensor});
    }
    stream.wait();
    EXPECT_EQ(x.value(), 0x1p32F);
    EXPECT_GT(pool.submissions, 0);
  }
}

TEST(ThreadPool, WorkOutlivesItsStream) {
  TestPool pool(Manner::kLaterInOrder);
  const memory result = two_products(interop::make_stream(cpu(), &pool));
  pool.wait();
  EXPECT_TRUE(values_of(result) == values_of(two_products(dnnl::stream(cpu()))));
}

TEST(ThreadPool, ALateFailureIsReportedByWait) {
  TestPool pool(Manner::kLaterInOrder);
  dnnl::stream stream = interop::make_stream(cpu(), &pool);
  const Desc one = dense({1, 1}), coo = Desc::coo({1, 1}, kF32, 1, DataType::s32);
  float value = 1;
  int32_t index = 5;
  dnnl::matmul(dnnl::matmul::primitive_desc(cpu(), coo, one, one))
      .execute(stream, {{DNNL_ARG_SRC, memory(coo, cpu(), {&value, &index, &index})},
                        {DNNL_ARG_WEIGHTS, holding(one, {1})},
                        {DNNL_ARG_DST, holding(one, {1})}});
  EXPECT_INVALID("row 5", stream.wait());
  stream.wait();
}

TEST(ThreadPool, GemmHasItsResultOnReturn) {
  Random random(2);
  const Floats a = whole_numbers(random, kSide * kSide);
  Floats expected(a.size());
  dnnl::sgemm('N', 'T', kSide, kSide, kSide, 1, a.data(), kSide, a.data(), kSide, 0,
              expected.data(), kSide);
  for (const Manner manner : kManners) {
    TestPool pool(manner);
    Floats c(a.size());
    EXPECT_EQ(interop::sgemm('N', 'T', kSide, kSide, kSide, 1, a.data(), kSide, a.data(), kSide, 0,
                             c.data(), kSide, &pool),
              dnnl::status::success);
    EXPECT_GT(pool.submissions, 0);
    EXPECT_TRUE(c == expected);
  }
}

/// With one sample the threads share out each step's units, though a pool may run them in turn.
TEST(ThreadPool, RunsARecurrentNetwork) {
  constexpr int64_t kSteps = 6, kUnits = 512;
  Random random(1);
  const Desc matrices = dense({1, 1, kUnits, 3, kUnits});
  Floats values = whole_numbers(random, 3 * kUnits * kUnits);
  for (float& value : values) value /= 64;
  const memory weights = holding(matrices, values);
  for (const int64_t batch : {1, 24}) {
    const Desc data = dense({kSteps, batch, kUnits});
    const memory src = random_memory(random, data);
    const dnnl::gru_forward gru({cpu(),
                                 dnnl::prop_kind::forward_inference,
                                 dnnl::rnn_direction::unidirectional_left2right,
                                 data,
                                 {},
                                 matrices,
                                 matrices,
                                 {},
                                 data,
                                 {}});
    const auto run_on = [&](dnnl::stream stream) {
      const memory dst(data, cpu());
      gru.execute(stream, {{DNNL_ARG_SRC_LAYER, src},
                           {DNNL_ARG_WEIGHTS_LAYER, weights},
                           {DNNL_ARG_WEIGHTS_ITER, weights},
                           {DNNL_ARG_DST_LAYER, dst}});
      stream.wait();
      return values_of(dst);
    };
    const Floats expected = run_on(dnnl::stream(cpu()));
    for (const Manner manner : kManners) {
      TestPool pool(manner);
      EXPECT_TRUE(run_on(interop::make_stream(cpu(), &pool)) == expected);
      EXPECT_GT(pool.submissions, 0);
    }
  }
}

TEST(ThreadPool, IntegerGemmHasItsResultOnReturn) {
  constexpr int64_t kLong = 2 * kSide;
  const std::vector<int8_t> a(kLong * kLong, -3);
  const int32_t offset = 5;
  for (const Manner manner : kManners) {
    TestPool pool(manner);
    std::vector<int32_t> c(a.size());
    EXPECT_EQ(interop::gemm_s8s8s32('N', 'T', 'F', kLong, kLong, kLong, 1, a.data(), kLong, 1,
                                    a.data(), kLong, 0, 0, c.data(), kLong, &offset, &pool),
              dnnl::status::success);
    EXPECT_GT(pool.submissions, 0);
    EXPECT_EQ(std::ranges::count(c, 12 * kLong + offset), std::ssize(c));
  }
}

TEST(ThreadPool, MaxConcurrencyBelongsToItsThread) {
  const auto get = [] {
    int value = 0;
    EXPECT_EQ(dnnl_threadpool_interop_get_max_concurrency(&value), dnnl_success);
    return value;
  };
  const int initial = get();
  std::jthread([&] {
    dnnl_threadpool_interop_set_max_concurrency(initial + 1);
    EXPECT_EQ(get(), initial + 1);
  }).join();
  EXPECT_EQ(get(), initial);
  EXPECT_INVALID_STATUS("positive", dnnl_threadpool_interop_set_max_concurrency(0));
}

}  // namespace
}  // namespace harness
