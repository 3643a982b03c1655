// Every operation agrees with the reference, on any shape, layout and attributes.
#include "harness/harness.hpp"

namespace harness {
namespace {

class Operation : public EveryFamily {};
FOR_EVERY_FAMILY(Operation);

TEST_P(Operation, SmallProblems) {
  for_each_case(250, [](Random& random) { EXPECT_TRUE(is_right(draw(random, Size::kSmall))); });
}

TEST_P(Operation, LargeProblems) {
  for_each_case(6, [](Random& random) { EXPECT_TRUE(is_right(draw(random, Size::kLarge))); });
}

TEST_P(Operation, InDoubles) {
  for_each_case(60, [](Random& random) {
    EXPECT_TRUE(is_right(in_doubles(random, draw(random, Size::kSmall))));
  });
  for_each_case(1, [](Random& random) {
    EXPECT_TRUE(is_right(in_doubles(random, draw(random, Size::kLarge))));
  });
}

}  // namespace
}  // namespace harness
