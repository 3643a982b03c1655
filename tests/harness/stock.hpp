// Runs the same seeded cases here and, in another process, on stock oneDNN.
#pragma once

#include <functional>
#include <string>

#include "harness/random.hpp"

namespace harness {

struct Outcome {
  // Close: outside the reference's bound, but as near as a less careful kernel would come.
  enum Verdict : char { kAccepted, kRight, kClose, kWrong, kCrashed, kRefused };
  Verdict verdict;
  std::string words;  // The case, and what went wrong with it.
};

// `trial` runs on each library, and must not use GoogleTest's assertions. If it throws dnnl::error,
// the case is refused. `judge` gets both outcomes; stock's verdicts are also counted and printed.
// It skips the test unless TILEDNN_TEST_STOCK is the path of stock's library. With
// TILEDNN_TEST_SHOW_STOCK, it prints each case in which that is wrong or crashes.
void side_by_side(int cases, const std::function<Outcome(Random&)>& trial,
                  const std::function<void(const Outcome& ours, const Outcome& stocks)>& judge);

}  // namespace harness
