// Checks that a call fails, and says why.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <string>

namespace harness {

inline testing::AssertionResult fails_with(dnnl_status_t expected, const std::string& words,
                                           dnnl_status_t status) {
  const std::string message = dnnl_tilednn_last_error();
  if (status == expected && message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ", and: " << message;
}

inline testing::AssertionResult fails_with(dnnl_status_t expected, const std::string& words,
                                           const std::function<void()>& call) {
  try {
    call();
    return testing::AssertionFailure() << "the call succeeded";
  } catch (const dnnl::error& error) {
    return fails_with(expected, words, error.status);
  }
}

}  // namespace harness

// `call` is of the C API, or a statement of the C++ API.
#define EXPECT_INVALID_STATUS(words, call) \
  EXPECT_TRUE(harness::fails_with(dnnl_invalid_arguments, words, call))
#define EXPECT_INVALID(words, ...) EXPECT_INVALID_STATUS(words, [&] { (void)(__VA_ARGS__); })
#define EXPECT_UNIMPLEMENTED(words, ...) \
  EXPECT_TRUE(harness::fails_with(dnnl_unimplemented, words, [&] { (void)(__VA_ARGS__); }))
