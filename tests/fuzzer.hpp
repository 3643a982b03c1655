// Draws arguments that are mostly sound, and now and then extreme or wrong.
#pragma once

#include <list>

#include "harness/harness.hpp"

namespace harness {

class Fuzzer {
 public:
  explicit Fuzzer(Random& source) : random(source) {}

  int64_t extreme();
  // From `least` to `most`, unless it is an extreme one that is not negative.
  int64_t size(int64_t most = 20, int64_t least = 1);
  Dims sizes(size_t count, int64_t most = 20, int64_t least = 1);
  DataType any_type() { return DataType(random.between(0, 18)); }
  // The case's own type, most of the time.
  DataType type() { return strikes() ? any_type() : type_; }

  // Each returns its argument, most of the time.
  int64_t spoil(int64_t number);
  float spoil(float number);
  Dims spoil(Dims list);
  bool strikes() { return random.chance(rate_); }

  // Strides for `dims`, which may repeat, leave gaps or overlap.
  Dims strides(const Dims& dims);
  // Throws if the library refuses to describe it.
  Desc tensor(const Dims& dims, DataType type);

  // Adds to what a failure or a crash prints.
  void note(const std::string& words);
  // Random bytes that end at a guard page, and live as long as the fuzzer.
  void* buffer(size_t bytes);
  // Runs it, if its tensors are small.
  void execute(const dnnl::primitive_desc_base& descriptor);

  static constexpr size_t kSmallBytes = 1 << 18;
  Random& random;
  std::string story;

 private:
  double rate_ = random.pick({0.0, 0.02, 0.06}), size_rate_ = random.pick({0.0, 0.1, 0.25});
  DataType type_ = random.pick({kF32, kF32, kF32, kBf16, kBf16, kF16, kF64, kS8});
  std::list<GuardedBuffer> buffers_;
};

// Each case must succeed, or be refused with a status and a message that a caller can act on.
// Of a hundred cases or more, some must do each.
void fuzz(int cases, const std::function<void(Fuzzer&)>& body);

}  // namespace harness
