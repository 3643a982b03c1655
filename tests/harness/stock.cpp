#include "harness/stock.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <memory>
#include <numeric>

#include "harness/layouts.hpp"

namespace harness {
namespace {

using Trial = std::function<Outcome(Random&)>;
using Counts = std::array<int64_t, Outcome::kRefused + 1>;

constexpr int kPipe = 3;

struct Report {
  Outcome::Verdict verdict;
  int64_t next_draw;  // It differs if stock refused a descriptor, and so another was drawn.
  char words[1008];
};

Outcome attempt(const Trial& trial, Random& random) {
  try {
    return trial(random);
  } catch (const dnnl::error& error) {
    return {Outcome::kRefused, error.what()};
  }
}

int64_t next_draw(Random& random) { return random.between(0, INT32_MAX); }

void send(const Report& report) {
  if (write(kPipe, &report, sizeof report) != sizeof report) _exit(0);
}

// The other process: a child runs the cases, and when it dies a new one goes on from the next.
[[noreturn]] void report_every_case(int cases, const Trial& trial) {
  auto& begun = *static_cast<int64_t*>(
      mmap(nullptr, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::signal(SIGPIPE, SIG_IGN);
  const auto run_case = [&](Random& random) {
    ++begun;
    const itimerval hang{.it_value = {.tv_usec = 500'000}};  // Of the CPU's time.
    setitimer(ITIMER_PROF, &hang, nullptr);
    const Outcome outcome = attempt(trial, random);
    Report report{outcome.verdict, next_draw(random), {}};
    outcome.words.copy(report.words, sizeof report.words - 1);
    send(report);
  };
  for (;;) {
    if (fork() == 0) {
      [&]() noexcept { for_each_case(cases, run_case, begun); }();
      _exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status == 0) _exit(0);
    send({Outcome::kCrashed, 0, {}});
  }
}

// Stock is loaded first, and so answers every call. Ours only fills in the symbols that it lacks.
FILE* start_stock() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  Dl_info ours;
  dladdr(dnnl_version(), &ours);
  setenv("TILEDNN_TEST_OURS", ours.dli_fname, /*replace=*/1);
  const std::string command = text(
      R"(TILEDNN_TEST_IS_STOCK=1 OMP_NUM_THREADS=1 LD_PRELOAD="$TILEDNN_TEST_STOCK:$TILEDNN_TEST_OURS" )",
      "ONEDNN_VERBOSE=0 exec /proc/", getpid(), "/exe --gtest_filter=", test.test_suite_name(), '.',
      test.name(), ' ', kPipe, ">&1 >/dev/null 2>&1");
  return popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
}

void print(const std::string& name, const Counts& counts) {
  std::cout << name << ": " << std::reduce(counts.begin(), counts.end()) << " cases. Stock:";
  const std::array verdicts{"accepted", "right", "close", "wrong", "crashed", "refused"};
  for (size_t i = 0; i < counts.size(); ++i)
    if (counts[i] > 0) std::cout << ' ' << counts[i] << ' ' << verdicts[i];
  std::cout << '\n' << std::flush;
}

class Totals : public testing::EmptyTestEventListener {
 public:
  static Counts& of(const std::string& suite) {
    static Totals* const totals = [] {
      auto* made = new Totals;  // GoogleTest owns it.
      testing::UnitTest::GetInstance()->listeners().Append(made);
      return made;
    }();
    return totals->counts_[suite];
  }

 private:
  void OnTestProgramEnd(const testing::UnitTest&) override {
    for (const auto& [suite, counts] : counts_) print("All of " + suite, counts);
  }

  std::map<std::string, Counts> counts_;
};

}  // namespace

void side_by_side(int cases, const Trial& trial,
                  const std::function<void(const Outcome&, const Outcome&)>& judge) {
  if (!std::getenv("TILEDNN_TEST_STOCK")) GTEST_SKIP() << "TILEDNN_TEST_STOCK names no library";
  if (std::getenv("TILEDNN_TEST_IS_STOCK")) {
    if (std::string_view(dnnl_version()->hash).starts_with("tileDNN")) _exit(1);
    report_every_case(cases, trial);
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> stock(start_stock(), pclose);
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  Counts counts{};
  for_each_case(cases, [&](Random& random) {
    const Outcome ours = attempt(trial, random);
    Report report;
    ASSERT_EQ(std::fread(&report, sizeof report, 1, stock.get()), 1) << "stock did not load";
    Outcome stocks{report.verdict, report.words};
    const bool both_drew = ours.verdict != Outcome::kRefused && stocks.verdict != Outcome::kCrashed;
    if (both_drew && report.next_draw != next_draw(random)) stocks.verdict = Outcome::kRefused;
    ++counts[stocks.verdict];
    ++Totals::of(test.test_suite_name())[stocks.verdict];
    if (std::getenv("TILEDNN_TEST_SHOW_STOCK")) {
      if (stocks.verdict == Outcome::kWrong) std::cout << "Wrong: " << stocks.words << '\n';
      if (stocks.verdict == Outcome::kCrashed) std::cout << "Crashed: " << ours.words << '\n';
    }
    judge(ours, stocks);
  });
  print(test.name(), counts);
}

}  // namespace harness
