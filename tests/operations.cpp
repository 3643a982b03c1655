// Every operation agrees with the reference, on any shape, layout and attributes.
#include "harness/harness.hpp"

namespace harness {
namespace {

class Operation : public EveryFamily {};
FOR_EVERY_FAMILY(Operation);

TEST_P(Operation, SmallProblems) {
  for_each_case(400, [](Random& random) { EXPECT_TRUE(is_right(draw(random, Size::kSmall))); });
}

TEST_P(Operation, LargeProblems) {
  for_each_case(15, [](Random& random) { EXPECT_TRUE(is_right(draw(random, Size::kLarge))); });
}

}  // namespace
}  // namespace harness
