// A caller's mistake gets invalid_arguments and a message that names it, and nothing is written.
#include <oneapi/dnnl/dnnl_tilednn.h>

#include <cctype>

#include "api_errors.hpp"
#include "harness/harness.hpp"

namespace harness {
namespace {

testing::AssertionResult is_refused(dnnl_status_t status, const std::string& word) {
  std::string message = dnnl_tilednn_last_error();
  for (char& letter : message) letter = char(std::tolower(letter));
  if (status == dnnl_invalid_arguments && message.find(word) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected invalid_arguments and a word on '" << word
                                     << "', not status " << status << " and: " << message;
}

dnnl_status_t status_of(const std::function<void()>& call) {
  try {
    call();
    return dnnl_success;
  } catch (const dnnl::error& error) {
    return error.status;
  }
}

// The part of an argument's name that any message about it must hold.
std::string word_for(int arg) {
  if (arg >= kPostOpStep) return "post";
  if (is_scales(arg)) return "scale";
  const std::string name = argument_name(arg);
  return name.substr(0, name.find_first_of("0123456789"));
}

std::string bytes_of(const dnnl::memory& memory) {
  return {static_cast<const char*>(memory.get_data_handle()), bytes_touched(memory.get_desc())};
}

class Mistakes : public EveryFamily {
 protected:
  using Arguments = std::unordered_map<int, dnnl::memory>;

  // Makes the mistake in each argument in turn.
  static void check(const std::function<void(Arguments&, int arg)>& spoil) {
    for_each_case(8, [&](Random& random) {
      const Problem problem = draw(random, Size::kSmall);
      const Execution execution(problem);
      const std::string before = bytes_of(execution.arguments.at(problem.output));
      for (const auto& [arg, memory] : execution.arguments) {
        Arguments arguments = execution.arguments;
        spoil(arguments, arg);
        const dnnl_status_t status = status_of([&] { execute(execution.primitive, arguments); });
        ASSERT_TRUE(is_refused(status, word_for(arg))) << problem.describe();
        ASSERT_TRUE(bytes_of(execution.arguments.at(problem.output)) == before)
            << problem.describe();
      }
    });
  }
};
FOR_EVERY_FAMILY(Mistakes);

TEST_P(Mistakes, AnArgumentIsMissing) {
  check([](Arguments& arguments, int arg) { arguments.erase(arg); });
}

TEST_P(Mistakes, AHandleIsNull) {
  check([](Arguments& arguments, int arg) { arguments[arg] = dnnl::memory(); });
}

TEST_P(Mistakes, ABufferIsNull) {
  check([](Arguments& arguments, int arg) {
    arguments[arg] = dnnl::memory(arguments[arg].get_desc(), cpu(), DNNL_MEMORY_NONE);
  });
}

TEST_P(Mistakes, ABufferIsOneElementShort) {
  check([](Arguments& arguments, int arg) {
    arguments[arg] = flattened(arguments[arg], bytes_touched(arguments[arg].get_desc()) - 1);
  });
}

TEST_P(Mistakes, TheOutputHasAnotherShape) {
  for_each_case(15, [](Random& random) {
    Problem problem = draw(random, Size::kSmall);
    problem.strip();
    Dims dims = problem.dims(problem.output);
    int64_t& size = dims[dims.size() > 1 && dims[0] == 1 ? 1 : 0];
    if (size == 1) return;  // It might be a broadcast.
    ++size;
    problem.lay_out(problem.output, dense(dims));
    const dnnl_status_t status = status_of([&] { problem.create(problem, problem.attributes()); });
    EXPECT_TRUE(is_refused(status, word_for(problem.output)) || is_refused(status, "diff_dst") ||
                is_refused(status, "destination"))
        << problem.describe() << ": " << dnnl_tilednn_last_error();
  });
}

TEST(Mistake, ADescriptorOverflows) {
  constexpr int64_t kHuge = int64_t{1} << 31;
  const auto expect_refused = [](const Dims& dims, const auto& layout) {
    const dnnl_status_t status = status_of([&] { Desc(dims, kF32, layout).get_size(); });
    EXPECT_TRUE(is_refused(status, "overflow")) << join(dims, 'x');
  };
  expect_refused({kHuge, kHuge, kHuge}, Tag::abc);
  expect_refused({kHuge, kHuge}, Tag::ab);             // Only its bytes do.
  expect_refused({kHuge, 1, kHuge / 8}, Tag::aBc16b);  // Only its padding does.
  expect_refused({INT64_MAX, 1, 1}, Tag::Abc16a);
  expect_refused({5, 2}, Dims{kHuge * kHuge, 1});
}

TEST(Mistake, AConvolutionsReachOverflows) {
  for (const Dims& huge : {Dims{INT64_MAX}, Dims{INT64_MAX / 2 + 1}}) {
    const Desc data = dense({1, 2, 8}), weights = dense({2, 2, 5});
    const auto create = [&](const Dims& dilation, const Dims& padding) {
      return status_of([&] {
        const dnnl::convolution_forward::primitive_desc descriptor(
            tested(), Propagation::forward_inference, Algorithm::convolution_direct, data, weights,
            data, {1}, dilation, padding, padding);
      });
    };
    EXPECT_EQ(create(huge, {2}), dnnl_invalid_arguments);
    EXPECT_EQ(create({0}, huge), dnnl_invalid_arguments);
  }
}

TEST(Mistake, InSgemm) {
  const std::vector<float> ones(16, 1);
  const float* a = ones.data();
  const Tensor result(dense({4, 4}));
  float* c = result.data();
  EXPECT_TRUE(is_refused(dnnl_sgemm('X', 'N', 4, 4, 4, 1, a, 4, a, 4, 0, c, 4), "trans"));
  EXPECT_TRUE(is_refused(dnnl_sgemm('N', 'N', 4, 4, 4, 1, a, 3, a, 4, 0, c, 4), "lda"));
  EXPECT_TRUE(is_refused(dnnl_sgemm('N', 'T', 4, 2, 4, 1, a, 4, a, 3, 0, c, 4), "ldb"));
  EXPECT_TRUE(is_refused(dnnl_sgemm('N', 'N', 4, 4, 4, 1, a, 4, a, 4, 0, c, 3), "ldc"));
  EXPECT_TRUE(is_refused(dnnl_sgemm('N', 'N', 4, 4, 4, 1, nullptr, 4, a, 4, 0, c, 4), "null"));
  EXPECT_TRUE(is_refused(dnnl_sgemm('N', 'N', 4, 4, 4, 1, a, 4, a, 4, 0, nullptr, 4), "null"));
  EXPECT_TRUE(is_refused(dnnl_sgemm('N', 'N', 4, 4, -1, 1, a, 4, a, 4, 0, c, 4), "negative"));
  EXPECT_TRUE(result.is_untouched());
}

}  // namespace
}  // namespace harness
