// A primitive runs from any thread, in any process, and gives the same bits on any number of them.
#include <omp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <latch>

#include "harness/harness.hpp"
#include "harness/narrowing.hpp"
#include "harness/pools.hpp"

namespace harness {
namespace {

class Threads : public EveryFamily {};
FOR_EVERY_FAMILY(Threads);

class ThreadCount {
 public:
  explicit ThreadCount(int count) { omp_set_num_threads(count); }
  ~ThreadCount() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

Outputs run_with_threads(const Problem& problem, int at_creation, int at_execution) {
  const ThreadCount creating(at_creation);
  Execution execution(problem);
  const ThreadCount executing(at_execution);
  return execution.run();
}

TEST_P(Threads, TheirNumberChangesNoBit) {
  for_each_case(2, [](Random& random) {
    const Problem problem = draw(random, Size::kLarge);
    const Outputs alone = run_with_threads(problem, 1, 1);
    for (const auto& [creating, executing] : {std::pair{2, 2}, {64, 3}, {7, 7}, {1, 64}}) {
      EXPECT_TRUE(same_bits(run_with_threads(problem, creating, executing), alone))
          << problem.describe() << ": created on " << creating << ", run on " << executing;
    }
  });
}

TEST(Decoding, AZeroPointOutOfRangeChangesNoBitWithTheThreads) {
  for_each_case(4, [](Random& random) {
    Problem problem = matmul_problem(random, {4, 256}, {256, 2048});
    problem.lay_out(kSrc, dense({4, 256}, "", kBf16));
    problem.lay_out(kWeights, dense({256, 2048}, "", random.pick({DataType::u4, DataType::s8})));
    for (double& value : problem.values(kWeights)) value = double(random.between(0, 15));
    problem.add_scales(random, kWeights, {3, kF32, {32, 1}});
    problem.add_zero_points(random, kWeights, {3, DataType::s32, {32, 1}});
    std::ranges::fill(problem.values(zero_points_of(kWeights)), 3);
    problem.values(zero_points_of(kWeights))[5] = 128;
    problem.fpmath = dnnl::fpmath_mode::bf16;
    problem.fpmath_covers_integers = true;
    EXPECT_TRUE(same_bits(run_with_threads(problem, 4, 4), run_with_threads(problem, 1, 1)));
  });
}

// On a busy machine OpenMP's parts may all fall to the caller. A pool's never do.
TEST_P(Threads, TheirPoolChangesNoBit) {
  for_each_case(3, [](Random& random) {
    Problem problem = draw(random, Size::kLarge);
    if (random.chance(0.3))
      problem = in_floats(random, problem, kBf16);
    else if (!problem.forward && random.chance(0.4))
      problem = in_int8(random, problem);
    Execution execution(problem);
    Pool(random.pick({2, 5, 16})).execute(execution.primitive, execution.arguments);
    EXPECT_TRUE(same_bits(execution.outputs(), run_with_threads(problem, 1, 1)))
        << problem.describe();
  });
}

TEST_P(Threads, ShareOnePrimitive) {
  for_each_case(1, [](Random& random) {
    Problem problem = draw(random, Size::kLarge);
    problem.strip();
    Problem other = problem;
    std::ranges::reverse(other.values(other.input));
    Execution first(problem), second(other);
    const Outputs first_alone = first.run(), second_alone = second.run();

    second.primitive = first.primitive;
    std::latch start(2);
    const auto race = [&](Execution& execution) {
      start.arrive_and_wait();
      for (int round = 0; round < 3; ++round) execute(execution.primitive, execution.arguments);
      return execution.run();
    };
    auto rival = std::async(std::launch::async, race, std::ref(second));
    EXPECT_TRUE(same_bits(race(first), first_alone)) << problem.describe();
    EXPECT_TRUE(same_bits(rival.get(), second_alone)) << problem.describe();
  });
}

TEST_P(Threads, CallFromInsideAParallelRegion) {
  for_each_case(1, [](Random& random) {
    const Problem problem = draw(random, Size::kLarge);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 1) {  // A barrier inside the library would wait for this one.
      EXPECT_TRUE(is_right(problem));
    }
  });
}

// Whether a forked child, after `prepare`, gets a dozen large problems right.
bool child_is_right(const std::function<bool()>& prepare) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);  // Turns a hang into a failure.
    bool right = prepare();
    Random random(0);
    for (int round = 0; round < 12; ++round) {
      const Family& family = random.pick(families());
      const testing::AssertionResult verdict = is_right(family.draw(random, Size::kLarge));
      if (!verdict) std::cerr << verdict.message() << '\n';
      right = right && verdict;
    }
    _exit(right ? 0 : 1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(Reorder, LeavesAloneWhatAnotherThreadWritesInItsGaps) {
  constexpr int64_t kCount = 4096;
  const Desc whole = dense({kCount}), alternate({kCount}, kF32, Dims{2});
  const dnnl::reorder spread(dnnl::reorder::primitive_desc(cpu(), whole, cpu(), alternate));
  std::vector<float> woven(2 * kCount);
  const auto count_lost = [&](int lane) {
    int64_t lost = 0;
    for (int round = 1; round <= 500; ++round) {
      std::vector<float> values(kCount, float(round));
      execute(spread, {{DNNL_ARG_FROM, {whole, cpu(), values.data()}},
                       {DNNL_ARG_TO, {alternate, cpu(), &woven[lane]}}});
      for (int64_t i = 0; i < kCount; ++i) lost += woven[2 * i + lane] != float(round);
    }
    return lost;
  };
  std::future<int64_t> other = std::async(std::launch::async, count_lost, 1);
  EXPECT_EQ(count_lost(0) + other.get(), 0);
}

TEST(Process, RunsAfterFork) {
  const ThreadCount two(2);
  Random random(0);
  EXPECT_TRUE(is_right(random_matmul(random, Size::kLarge)));
  EXPECT_TRUE(child_is_right([] { return true; }));
}

// Exits with 0 if the child is right although the library never saw its parent's threads start.
void fork_after_a_parallel_region() {
  omp_set_num_threads(2);
#pragma omp parallel
  sched_yield();
  _exit(child_is_right([] { return true; }) ? 0 : 1);
}

TEST(Process, RunsAfterForkFromAProgramThatUsedOpenMp) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // In a fresh process.
  EXPECT_EXIT(fork_after_a_parallel_region(), testing::ExitedWithCode(0), "");
}

TEST(Process, NeedsNoExecutableMemory) {
  constexpr int kSetMdwe = 65, kGetMdwe = 66;  // <sys/prctl.h> names them from Linux 6.3 on.
  constexpr unsigned long kRefuseExecutableGain = 1;
  if (prctl(kGetMdwe, 0UL, 0UL, 0UL, 0UL) < 0) GTEST_SKIP() << "this kernel has no PR_SET_MDWE";
  EXPECT_TRUE(
      child_is_right([] { return prctl(kSetMdwe, kRefuseExecutableGain, 0UL, 0UL, 0UL) == 0; }));
}

}  // namespace
}  // namespace harness
