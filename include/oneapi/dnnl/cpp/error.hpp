// How failures are reported: as dnnl::error or, without exceptions, by a message and a trap.
#pragma once

#include <cstdio>
#include <exception>
#include <memory>
#include <string>

#include "oneapi/dnnl/dnnl_common.h"

#ifndef DNNL_ENABLE_EXCEPTIONS
#ifdef __cpp_exceptions
#define DNNL_ENABLE_EXCEPTIONS 1
#else
#define DNNL_ENABLE_EXCEPTIONS 0
#endif
#endif

#define DNNL_TRAP() __builtin_trap()
#define DNNL_THROW_ERROR(status, message) ::dnnl_detail::fail(status, message)

// Weak, so that a program built with these headers also runs on oneDNN.
#pragma weak dnnl_tilednn_last_error

namespace dnnl {

struct error : std::exception {
  dnnl_status_t status;
  const char* message;  // What failed, as a string that outlives the error. what() adds why.

  error(dnnl_status_t code, const char* text) : status(code), message(text) {}
  const char* what() const noexcept override { return message; }

  // Throws unless the C function that has just returned `code` succeeded.
  static void wrap_c_api(dnnl_status_t code, const char* text);
};

}  // namespace dnnl

// Helpers live outside namespace dnnl, where `using namespace dnnl` cannot make them clash.
namespace dnnl_detail {

// Owns the longer text, so that dnnl::error keeps the layout that it has in oneDNN.
class explained_error : public dnnl::error {
 public:
  explained_error(dnnl_status_t code, const char* text, const std::string& cause)
      : error(code, text),
        full_text_(std::make_shared<std::string>(cause.empty() ? text : text + (": " + cause))) {}
  const char* what() const noexcept override { return full_text_->c_str(); }

 private:
  std::shared_ptr<std::string> full_text_;  // Shared, because copying an exception must not throw.
};

[[noreturn]] inline void fail(dnnl_status_t status, const char* message,
                              const std::string& cause = std::string()) {
#if DNNL_ENABLE_EXCEPTIONS
  throw explained_error(status, message, cause);
#else
  std::fprintf(stderr, "%s\n", explained_error(status, message, cause).what());
  DNNL_TRAP();
#endif
}

inline void require(bool condition, const char* message) {
  if (!condition) fail(dnnl_invalid_arguments, message);
}

}  // namespace dnnl_detail

inline void dnnl::error::wrap_c_api(dnnl_status_t code, const char* text) {
  if (code == dnnl_success) return;
  const char* (*const last_error)() = dnnl_tilednn_last_error;
  dnnl_detail::fail(code, text, last_error ? last_error() : "");
}
