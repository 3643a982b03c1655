// Both kinds of blob end in the FNV-1a hash of what comes before.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace harness {

// A changed blob, with its checksum made right again.
inline std::vector<uint8_t> resealed(std::vector<uint8_t> blob) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const uint8_t byte : std::span(blob).first(blob.size() - sizeof hash))
    hash = (hash ^ byte) * 0x100000001b3;
  std::memcpy(&blob[blob.size() - sizeof hash], &hash, sizeof hash);
  return blob;
}

}  // namespace harness
