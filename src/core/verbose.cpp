#include "core/verbose.hpp"

#include <regex.h>

#include <chrono>
#include <cstdio>
#include <optional>
#include <sstream>

#include "core/error.hpp"
#include "core/settings.hpp"
#include "core/text.hpp"

namespace tilednn::verbose {
namespace {

constexpr unsigned kLevels[]{0, kError | kExecute, kError | kExecute | kCreate};

constexpr std::pair<std::string_view, unsigned> kWords[]{
    {"1", kLevels[1]},
    {"2", kLevels[2]},
    {"error", kError},
    {"check", kCheck},
    {"dispatch", kDispatch},
    {"profile_create", kCreate},
    {"profile_exec", kExecute},
    {"profile", kCreate | kExecute},
    {"all", ~0u},
    {"-1", ~0u},
};

struct Settings {
  Settings() {
    std::istringstream words(setting("VERBOSE"));
    for (std::string word; std::getline(words, word, ',');) {
      if (word == "0" || word == "none") flags = 0;
      for (const auto& [name, kinds] : kWords)
        if (word == name) flags |= kinds;
      if (word.starts_with("filter=")) set_filter(word.substr(word.find('=') + 1));
    }
  }

  void set_filter(const std::string& pattern) {
    if (filter) regfree(&*filter);
    if (regcomp(&filter.emplace(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0) return;
    filter.reset();
    print_info("common,error,verbose,the filter is not a regular expression: " + pattern);
  }

  std::atomic<unsigned> flags = kError;
  std::optional<regex_t> filter;
  bool timestamps = setting("VERBOSE_TIMESTAMP") == "1";
};

Settings& settings() {
  static Settings read;
  return read;
}

}  // namespace

std::atomic<unsigned>& flags() { return settings().flags; }

void set_level(int level) {
  require(level >= 0 && level < std::ssize(kLevels), "the level must be 0, 1 or 2, not ", level);
  flags() = kLevels[level];
}

bool has_timestamps() { return settings().timestamps; }

double milliseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>(now).count();
}

void print(std::string_view component, std::string_view line, double time) {
  const auto& filter = settings().filter;
  const auto matches = [&](std::string_view name) {
    return regexec(&*filter, std::string(name).c_str(), 0, nullptr, 0) == 0;
  };
  const bool is_primitive = component != "graph" && component != "gemm_api";
  if (filter && !matches(component) && !(is_primitive && matches("primitive"))) return;
  print_info(has_timestamps() ? text(std::fixed, time, ',', line) : std::string(line));
}

void print_info(std::string_view line) {
  std::printf("onednn_verbose,v1,%.*s\n", static_cast<int>(line.size()), line.data());
  std::fflush(stdout);
}

}  // namespace tilednn::verbose
