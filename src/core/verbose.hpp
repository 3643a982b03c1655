// The log that ONEDNN_VERBOSE turns on.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace tilednn::verbose {

/// Kinds of line.
enum Flag : unsigned { kError = 1, kCheck = 2, kDispatch = 4, kCreate = 8, kExecute = 16 };

/// The kinds that are on. The first call reads the environment.
std::atomic<unsigned>& flags();
inline bool on(unsigned kinds) { return flags().load(std::memory_order_relaxed) & kinds; }

/// As dnnl_set_verbose.
void set_level(int level);

bool has_timestamps();
/// Since the epoch.
double milliseconds();

/// Prints one line about `component`, such as "convolution", unless the user's filter leaves it
/// out. `time` is when it happened.
void print(std::string_view component, std::string_view line, double time = milliseconds());
/// Prints one line of the header.
void print_info(std::string_view line);

}  // namespace tilednn::verbose
