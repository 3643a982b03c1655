// The lines of the log that the C API writes.
#pragma once

#include "api/boundary.hpp"
#include "core/verbose.hpp"

namespace tilednn::api {

/// Prints, once, what the library and the machine are, and what the fields of a line mean.
void log_header();

/// An event that lasted from `start` to `end`. `fields` are those from the engine's to the
/// problem's.
void log_timed(const char* component, const char* event, const std::string& fields, double start,
               double end, const char* api = "primitive");

void log_failure(Site, dnnl_status_t, const char* message);

}  // namespace tilednn::api
