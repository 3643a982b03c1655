// Every operation agrees with the reference in narrow types, and with every kind of quantization.
#include "api_errors.hpp"
#include "harness/harness.hpp"
#include "harness/narrowing.hpp"

namespace harness {
namespace {

using Draw = std::function<Problem(Random&, Size)>;

void check(int small_cases, int large_cases, const Draw& draw) {
  for_each_case(small_cases,
                [&](Random& random) { EXPECT_TRUE(is_right(draw(random, Size::kSmall))); });
  for_each_case(large_cases,
                [&](Random& random) { EXPECT_TRUE(is_right(draw(random, Size::kLarge))); });
}

std::vector<Family> families_where(const std::function<bool(const Problem&)>& wanted) {
  std::vector<Family> some;
  Random random(0);
  for (const Family& family : families())
    if (wanted(family.draw(random, Size::kSmall))) some.push_back(family);
  return some;
}

class Halves : public EveryFamily {
 protected:
  static Draw drawn_in(DataType type) {
    return [=](Random& random, Size size) { return in_floats(random, draw(random, size), type); };
  }
};
FOR_EVERY_FAMILY(Halves);

TEST_P(Halves, bf16) { check(60, 2, drawn_in(kBf16)); }
TEST_P(Halves, f16) { check(30, 1, drawn_in(kF16)); }

class Products : public EveryFamily {};
INSTANTIATE_TEST_SUITE_P(, Products, testing::ValuesIn(families_where(&Problem::is_product)),
                         testing::PrintToStringParamName());

TEST_P(Products, fpmath_bf16_or_f16) {
  check(20, 1, [](Random& random, Size size) {
    using enum dnnl::fpmath_mode;
    Problem problem = draw(random, size);
    problem.fpmath = random.pick({bf16, bf16, bf16, f16, tf32, any});
    return problem;
  });
}

TEST_P(Products, f8) {
  check(10, 1, [](Random& random, Size size) {
    return in_floats(random, draw(random, size),
                     random.pick({DataType::f8_e5m2, DataType::f8_e4m3}));
  });
}

class Quantized : public EveryFamily {};
INSTANTIATE_TEST_SUITE_P(, Quantized, testing::ValuesIn(families_where([](const Problem& problem) {
                           return !problem.forward;
                         })),
                         testing::PrintToStringParamName());

TEST_P(Quantized, int8) {
  check(120, 3, [](Random& random, Size size) { return in_int8(random, draw(random, size)); });
}

TEST(Quantization, compressed_with_few_rows) {
  check(300, 6,
        [](Random& random, Size size) { return random_compressed_product(random, size, true); });
}

TEST(Quantization, compressed_with_many_rows) {
  check(120, 3,
        [](Random& random, Size size) { return random_compressed_product(random, size, false); });
}

TEST(Quantization, int8_and_f8_with_any_groups) { check(200, 2, random_grouped_matmul); }
TEST(Quantization, dynamic_scales) { check(60, 1, random_dynamic_matmul); }
TEST(Quantization, by_a_reorder) { check(300, 4, random_quantizing_reorder); }

TEST(Quantization, int8_into_s32_with_scales_and_grouped_zero_points) {
  for_each_case(8, [](Random& random) {
    Problem problem = matmul_problem(random, {22, 54}, {54, 2});
    for (auto& [arg, operand] : problem.operands) {
      operand.desc = dense(operand.dims, "", arg == kDst ? kS32 : kS8);
      for (double& value : operand.values) value = std::round(100 * value);
    }
    problem.add_scales(random, random.pick({kSrc, kWeights, kDst}), 0);
    problem.add_zero_points(random, kDst, {3, kS32, {11, 1}});
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Quantization, compressed_with_rows_known_at_execution) {
  for_each_case(40, [](Random& random) {
    Problem problem = random_compressed_product(random, Size::kSmall, true);
    if (problem.operation != "matmul" || problem.dims(kSrc).size() != 2) return;
    std::erase_if(problem.operands, [](const auto& entry) { return entry.first > kPostOpStep; });
    problem.post_ops.clear();
    problem.create = [create = problem.create](Problem open, const Attributes& attributes) {
      for (const int arg : {kSrc, kDst})
        open.lay_out(
            arg,
            {{DNNL_RUNTIME_DIM_VAL, open.dims(arg)[1]}, open.operands.at(arg).type(), Tag::ab});
      return create(open, attributes);
    };
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Quantization, precomputed_reductions_change_nothing) {
  for_each_case(5, [](Random& random) {
    Problem problem = in_int8(random, matmul_problem(random, {3, 64}, {64, 20}));
    problem.create = [create = problem.create](const Problem& self, Attributes attributes) {
      attributes.set_precomputed_reductions(kSrc, 3, {1, 32});
      return create(self, attributes);
    };
    EXPECT_TRUE(is_right(problem));
  });
}

TEST(Quantization, needs_every_scale_and_zero_point) {
  for_each_case(40, [](Random& random) {
    const Problem problem = random.pick({random_grouped_matmul, random_dynamic_matmul,
                                         random_quantizing_reorder})(random, Size::kSmall);
    const Execution execution(problem);
    for (const auto& [arg, memory] : execution.arguments) {
      if (!is_scales(arg) && !is_zero_points(arg)) continue;
      const char* name = is_scales(arg) ? "SCALES" : "ZERO_POINTS";
      auto arguments = execution.arguments;
      arguments[arg] = flattened(memory, bytes_touched(memory.get_desc()) - 1);
      EXPECT_INVALID(name, execute(execution.primitive, arguments)) << problem.describe();
      arguments.erase(arg);
      EXPECT_INVALID(name, execute(execution.primitive, arguments)) << problem.describe();
    }
  });
}

}  // namespace
}  // namespace harness
