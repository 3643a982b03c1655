#include "harness/random.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>

namespace harness {
namespace {

std::atomic<uint64_t> seed;

double setting(const char* name, double otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stod(text) : otherwise;
}

}  // namespace

void for_each_case(int cases, const std::function<void(Random&)>& property, int64_t skipped) {
  const auto first = uint64_t(setting("TILEDNN_TEST_SEED", 0));
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string name = std::string(test.test_suite_name()) + test.name();
  uint64_t salt = 0;  // Keeps tests that share a generator from drawing the same problems.
  for (const char letter : name) salt = salt * 131 + letter;

  const double share = cases * setting("TILEDNN_TEST_CASES", 1);
  // A share of less than one case becomes one, or with TILEDNN_TEST_SAMPLES a seeded chance of one.
  const bool runs =
      !std::getenv("TILEDNN_TEST_SAMPLES") || Random(~salt + first).chance(std::min(share, 1.));
  const auto total = std::max<uint64_t>(runs, share);

  const int failure_limit = test.result()->total_part_count() + 3;
  for (seed = first + skipped; seed < first + total; ++seed) {
    Random random(salt + seed);
    property(random);
    if (test.result()->total_part_count() >= failure_limit) break;
  }
  seed = 0;
}

uint64_t current_seed() { return seed; }

}  // namespace harness
