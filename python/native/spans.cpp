// A hash of weights that nothing else can watch. It runs at every call, so at memory's speed.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "operations.hpp"

namespace tilednn::python {
namespace {

// One to one in each argument, so a change to a single word always shows.
uint64_t mix(uint64_t state, uint64_t word) {
  return std::rotl(state ^ word, 29) * 0x9e3779b97f4a7c15;
}

uint64_t hash_of(std::span<const char> bytes, uint64_t seed) {
  std::array<uint64_t, 8> lanes{};
  const auto add = [&](const char* line) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      uint64_t word = 0;
      std::memcpy(&word, line + lane * sizeof word, sizeof word);
      lanes[lane] = mix(lanes[lane], word);
    }
  };
  for (; bytes.size() >= sizeof lanes; bytes = bytes.subspan(sizeof lanes)) add(bytes.data());
  std::array<char, sizeof lanes> last{};
  std::ranges::copy(bytes, last.begin());
  add(last.data());
  for (const uint64_t lane : lanes) seed = mix(seed, lane);
  return mix(seed, seed >> 32);
}

class Spans {
 public:
  explicit Spans(const std::vector<std::pair<std::uintptr_t, size_t>>& ranges) {
    for (const auto& [start, bytes] : ranges) {
      for (size_t at = 0; at < bytes; at += kPiece)
        pieces_.emplace_back(std::bit_cast<const char*>(start + at), std::min(kPiece, bytes - at));
      bytes_ += bytes;
    }
  }

  uint64_t hash() const {
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(dynamic, 4) if (bytes_ > 4 * kPiece)
    for (size_t index = 0; index < pieces_.size(); ++index) sum += hash_of(pieces_[index], index);
    return sum;
  }

 private:
  static constexpr size_t kPiece = 256 << 10;

  std::vector<std::span<const char>> pieces_;
  size_t bytes_ = 0;
};

}  // namespace

void bind_spans(nb::module_& module) {
  nb::class_<Spans>(module, "Spans")
      .def(nb::init<const std::vector<std::pair<std::uintptr_t, size_t>>&>())
      .def("hash", &Spans::hash);
}

}  // namespace tilednn::python
