// A thread pool whose loops a test runs as it likes.
#pragma once

#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <thread>

#include "harness/engines.hpp"

namespace harness {

class Pool final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  using Part = std::function<void(int part, int parts)>;
  using Loop = std::function<void(int parts, const Part&)>;

  // Nothing orders the parts, so ThreadSanitizer sees any two that touch the same bytes.
  static void on_new_threads(int parts, const Part& run) {
    std::vector<std::jthread> threads(parts);
    for (int part = 0; part < parts; ++part) threads[part] = std::jthread(run, part, parts);
  }

  explicit Pool(int threads, Loop loop = on_new_threads)
      : threads_(threads), loop_(std::move(loop)) {}

  void execute(const dnnl::primitive& primitive,
               const std::unordered_map<int, dnnl::memory>& arguments) {
    primitive.execute(dnnl::threadpool_interop::make_stream(cpu(), this), arguments);
  }

  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override { return false; }
  uint64_t get_flags() const override { return 0; }
  void parallel_for(int parts, const Part& run) override { loop_(parts, run); }
  void wait() override {}

 private:
  int threads_;
  Loop loop_;
};

}  // namespace harness
