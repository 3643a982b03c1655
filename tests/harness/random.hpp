// Seeded draws that are the same on every platform, and the loop over a property's cases.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <random>
#include <vector>

namespace harness {

class Random {
 public:
  explicit Random(uint64_t seed) : bits_(seed) {}

  // Both ends are included.
  int64_t between(int64_t low, int64_t high) { return low + int64_t(bits_() % (high - low + 1)); }
  // From 1 to `high`, each octave as likely as the next.
  int64_t size(int64_t high) { return int64_t(std::pow(double(high + 1), fraction())); }
  double fraction() { return double(bits_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }
  // Between -1 and 1.
  float value() { return float(2 * fraction() - 1); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 bits_;
};

// Runs `property` on `cases` consecutive seeds, and stops at the third failure.
// TILEDNN_TEST_SEED is the first seed; TILEDNN_TEST_CASES multiplies `cases` (0 runs one).
void for_each_case(int cases, const std::function<void(Random&)>& property, int64_t skipped = 0);

// The seed of the case that is running.
uint64_t current_seed();

}  // namespace harness
