// Failures travel as exceptions, and become status codes at the C boundary.
#pragma once

#include <sstream>
#include <stdexcept>

#include "oneapi/dnnl/dnnl_types.h"

namespace tilednn {

struct Error : std::runtime_error {
  Error(dnnl_status_t code, const std::string& message) : runtime_error(message), status(code) {}
  dnnl_status_t status;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(dnnl_status_t status, Parts... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(status, message.str());
}

/// Reports a caller's mistake. The message is put together only on failure.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]]
    fail(dnnl_invalid_arguments, parts...);
}

}  // namespace tilednn
