// What a program implements, so that the library runs on its threads.
#pragma once

#include <cstdint>
#include <functional>

namespace dnnl {
namespace threadpool_interop {

struct threadpool_iface {
  virtual int get_num_threads() const = 0;
  /// Whether the calling thread is one of the pool's.
  virtual bool get_in_parallel() const = 0;
  /// Calls `fn(i, n)` once for each `i` below `n`, in any order and on any threads.
  virtual void parallel_for(int n, const std::function<void(int, int)>& fn) = 0;
  virtual uint64_t get_flags() const = 0;
  /// Returns when every call that was asked for has ended.
  virtual void wait() = 0;
  virtual ~threadpool_iface() = default;

  /// A flag: `parallel_for` copies `fn`, and may return before the calls end.
  static constexpr uint64_t ASYNCHRONOUS = 1;
};

}  // namespace threadpool_interop
}  // namespace dnnl
