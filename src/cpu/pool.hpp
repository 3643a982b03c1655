// Runs the library's parallel loops on a caller's thread pool, and not on OpenMP.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/memory.hpp"
#include "oneapi/dnnl/dnnl_threadpool_iface.hpp"

namespace tilednn::cpu {

/// An asynchronous pool gets each piece of work as one submission. Whichever of its threads comes
/// first leads, and the others take parts of the leader's loops. So no thread ever waits for a task
/// that the pool has not started, however the pool orders its tasks.
class Pool final : public Queue, public std::enable_shared_from_this<Pool> {
 public:
  using Threads = dnnl::threadpool_interop::threadpool_iface;
  using Part = void (*)(const void* job, int part);

  /// With no `threads`, work runs on its caller's.
  explicit Pool(Threads* threads) : threads(threads) {}

  void submit(std::function<void()> work) override;
  void wait() override;

  /// Where the calling thread's parallel loops go.
  struct Route {
    Pool* pool = nullptr;
    int threads = 0;  ///< 0 means to OpenMP
  };
  static const Route& route();
  /// As `run_on_threads`, for a thread whose route this is.
  void run_loop(int parts, Part, const void* job);

  Threads* const threads;

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool is_asynchronous() const { return threads && threads->get_flags() & Threads::ASYNCHRONOUS; }
  /// Leads or helps until `count` pieces of work have finished.
  void serve(uint64_t count, int team);
  void lead(Lock&, int team);
  void run_part(Lock&);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  uint64_t submitted_ = 0, finished_ = 0;
  bool has_leader_ = false;
  struct Loop {
    Part run = nullptr;
    const void* job = nullptr;
    int parts = 0, taken = 0, done = 0;
    std::exception_ptr failure;
  } loop_;
  std::exception_ptr failure_;
};

}  // namespace tilednn::cpu
