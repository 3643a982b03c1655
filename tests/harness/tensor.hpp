// Memory that notices when the library strays outside a tensor's elements.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harness/engines.hpp"
#include "harness/types.hpp"

namespace harness {

// From the start of a buffer to the end of the last element, or of the padding after it.
size_t bytes_touched(const Desc& desc);

// The first `bytes` of `memory`, described as one row.
dnnl::memory flattened(const dnnl::memory& memory, size_t bytes);

// Bytes that end at a guard page, or in every fourth seeded case begin at one. They, and the rest
// of their pages, start as poison: all ones, a NaN. A buffer of gigabytes is left sparse instead.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(size_t size);
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  // The bytes that started as poison.
  std::span<std::byte> poisoned() const;
  // Throws if the rest of its pages has changed.
  void check_surroundings() const;

 private:
  size_t size_;
  std::byte* data_;
  std::span<std::byte> pages_;
};

// A tensor whose last element is its guarded buffer's last. Gaps hold poison.
class Tensor {
 public:
  explicit Tensor(const Desc& desc);

  const dnnl::memory& memory() const { return memory_; }
  float* data() const { return reinterpret_cast<float*>(buffer_.data()); }
  // Takes values in row-major order, and zeroes the padding.
  void write(std::span<const double> values);
  std::vector<double> read() const;
  // Throws if padding is not zero, or a byte outside the tensor has changed.
  void check_surroundings() const;
  bool is_untouched() const;

 private:
  const Format& format_;
  std::vector<int64_t> elements_, elements_and_padding_;
  GuardedBuffer buffer_;
  dnnl::memory memory_;
};

}  // namespace harness
