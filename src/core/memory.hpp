// Engines, the memory that lives on them, and the streams that run work on them.
#pragma once

#include <atomic>

#include "core/plan.hpp"

namespace tilednn {

/// There is one per device, for the life of the process.
struct Engine {
  dnnl_engine_kind_t kind;
  const Device& device;
};

/// Bytes from the heap, aligned to `kAlignment` and not initialised.
class Allocation {
 public:
  Allocation() = default;
  explicit Allocation(size_t bytes);

  std::byte* data() const { return aligned(block_.get()); }
  size_t size() const { return size_; }

  /// Moves up by less than `kAlignment`.
  static std::byte* aligned(void* address) {
    return static_cast<std::byte*>(address) + -reinterpret_cast<uintptr_t>(address) % kAlignment;
  }

 private:
  std::unique_ptr<std::byte[]> block_;
  size_t size_ = 0;
};

class Memory {
 public:
  /// `handle` is a buffer to borrow, DNNL_MEMORY_NONE or DNNL_MEMORY_ALLOCATE.
  Memory(const Layout&, const Engine&, void* handle);

  static bool asks_to_allocate(void* handle) {
    return reinterpret_cast<size_t>(handle) == SIZE_MAX;
  }

  void* data;
  const size_t bytes;  ///< that may be touched, from `data` on
  const Engine& engine;
  const Layout layout;

 private:
  Allocation owned_;
};

/// Work runs as it is submitted, so a stream only keeps the library's scratchpad between calls.
class Stream {
 public:
  explicit Stream(const Engine& engine) : engine(engine) {}
  ~Stream() { delete spare_.load(); }

  /// The stream's scratchpad, for the length of one execution. Executions that overlap, from
  /// several threads, each get their own.
  class Scratchpad {
   public:
    Scratchpad(Stream&, size_t bytes);
    ~Scratchpad() { delete stream_.spare_.exchange(held_.release()); }
    std::byte* data() const { return held_->data(); }

   private:
    Stream& stream_;
    std::unique_ptr<Allocation> held_;
  };

  const Engine& engine;

 private:
  std::atomic<Allocation*> spare_ = nullptr;
};

}  // namespace tilednn
