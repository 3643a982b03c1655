// The test program replaces operator new, for the library too, so that it can count and refuse.
#pragma once

#include <cstddef>
#include <cstdint>

namespace harness {

// How many blocks operator new has given, on any thread, that are not yet deleted.
int64_t live_blocks();
int64_t live_bytes();
// The size of all of the process's mappings, touched or not.
int64_t mapped_bytes();

// While it lives, operator new refuses the requests that it names, numbered from 0.
class Shortage {
 public:
  struct Terms {
    int64_t first = INT64_MAX, last = INT64_MAX;
    size_t above_bytes = SIZE_MAX;  // Whatever their number.
  };

  explicit Shortage(const Terms& terms);
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();

  // Whether the latest shortage came as far as its `first` request.
  static bool struck();
};

}  // namespace harness
