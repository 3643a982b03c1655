// Settings from the environment.
#pragma once

#include <cctype>
#include <cstdlib>
#include <string>

namespace tilednn {

/// The value of ONEDNN_<name>, else of DNNL_<name>, in lower case; empty if neither is set.
inline std::string setting(const std::string& name) {
  const char* found = std::getenv(("ONEDNN_" + name).c_str());
  if (!found || !*found) found = std::getenv(("DNNL_" + name).c_str());
  std::string value = found ? found : "";
  for (char& letter : value) letter = std::tolower(static_cast<unsigned char>(letter));
  return value;
}

}  // namespace tilednn
