#include "api/boundary.hpp"

#include <cstdio>

#include "api/log.hpp"

namespace tilednn::api {
namespace {

// Fixed in size, so that running out of memory can be reported too.
thread_local char last_error[1024];

dnnl_status_t report(Site site, dnnl_status_t status, const char* message) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  if (status == dnnl_out_of_memory) return status;
  try {
    log_failure(site, status, message);
    return status;
  } catch (const std::bad_alloc&) {
    return status;  // which matters more than its line in the log
  }
}

}  // namespace

dnnl_status_t failure(Site site) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(site, error.status, error.what());
  } catch (const std::bad_alloc&) {
    return report(site, dnnl_out_of_memory, "out of memory");
  } catch (const std::exception& error) {
    return report(site, dnnl_runtime_error, error.what());
  }
}

}  // namespace tilednn::api

const char* dnnl_tilednn_last_error() { return tilednn::api::last_error; }
