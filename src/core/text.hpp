// Text that programs read: log lines and generated code.
#pragma once

#include <sstream>

namespace tilednn {

/// A plain stream would group digits as the process's locale does, and drop text for which it finds
/// no memory.
struct Text : std::ostringstream {
  Text() {
    imbue(std::locale::classic());
    exceptions(badbit);
  }
};

template <class... Parts>
std::string text(const Parts&... parts) {
  Text out;
  (out << ... << parts);
  return std::move(out).str();
}

}  // namespace tilednn
