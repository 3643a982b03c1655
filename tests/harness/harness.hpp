// All that a test of an operation needs.
#pragma once

#include <gtest/gtest.h>

#include "harness/execution.hpp"
#include "harness/generators.hpp"

namespace harness {

class EveryFamily : public testing::TestWithParam<Family> {
 protected:
  static Problem draw(Random& random, Size size) { return GetParam().draw(random, size); }
};

inline void PrintTo(const Family& family, std::ostream* stream) { *stream << family.name; }
inline void PrintTo(const NamedAlgorithm& named, std::ostream* stream) { *stream << named.name; }

}  // namespace harness

// Runs each TEST_P of a suite once for each family, as in `Operation.SmallProblems/Matmul`.
#define FOR_EVERY_FAMILY(Suite)                                             \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(harness::families()), \
                           testing::PrintToStringParamName())
