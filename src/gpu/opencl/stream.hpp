// A GPU's stream, and the commands that one execution puts on it.
#pragma once

#include <deque>

#include "gpu/opencl/context.hpp"

namespace tilednn::gpu {

/// Its work runs in order, even on a user's out-of-order queue. Threads may share it.
class Stream final : public tilednn::Stream {
 public:
  Stream(Context&, bool profiles);
  Stream(Context&, cl::Queue users);
  /// Waits, unless the queue is a user's and its commands need nothing of the stream's.
  ~Stream() override;

  /// Throws for the first execution that failed since the last wait.
  void wait();

  /// Each execution's nanoseconds on the device since the last reset. Both wait.
  std::vector<uint64_t> times();
  void reset_times();

  cl::Queue handle() const { return queue_.get(); }
  const std::shared_ptr<Context> context;

 private:
  friend class Execution;

  /// What is left to do once an execution has run.
  struct Pending {
    /// The commands that are timed, and a marker, which a driver may reach well after them.
    cl::Owned<cl::Event> first, last, end;
    std::vector<std::shared_ptr<const void>> kept;
    struct Complaint {
      const char* text;
      cl::Owned<cl::Buffer> flag;
      int is_raised = 0;
    };
    std::vector<Complaint> complaints;
  };
  /// Ends the pending executions that have run.
  void collect();
  void require_profiling() const;

  const cl::Owned<cl::Queue> queue_;
  const cl::Flags flags_;
  const bool is_users_;
  std::mutex mutex_;
  cl::Owned<cl::Buffer> scratchpad_;
  size_t scratchpad_bytes_ = 0;
  std::deque<Pending> pending_;
  std::vector<uint64_t> times_;
  std::optional<Error> failure_;
};

/// Null for the CPU's.
inline Stream* stream_of(tilednn::Stream& stream) {
  return port_of(stream.engine) ? static_cast<Stream*>(&stream) : nullptr;
}

/// Runs of bytes at even distances.
struct Rows {
  size_t count, host_pitch = 0, device_pitch = 0;
};

/// Events that an execution waits for, and where to put one that marks its end.
struct Events {
  std::span<const cl::Event> awaited;
  cl::Event* done = nullptr;
};

/// Has its stream to itself while it lasts. The addresses that it gives are a place in its table of
/// buffers in the high bits, and an offset in the low bits.
class Execution final : public Submission {
 public:
  Execution(Stream& stream, const Executable& executable)
      : stream_(stream), lock_(stream.mutex_), executable_(executable) {}

  std::byte* address_of(cl::Buffer);
  std::byte* address_of_copy(const void* host, size_t bytes) override;
  /// Of the stream's own.
  std::byte* address_of_scratchpad(size_t bytes);
  /// Keeps memory until the execution has run.
  void keep(std::shared_ptr<const void> memory) { pending_.kept.push_back(std::move(memory)); }

  /// Queues the plan's commands, and returns without waiting for them.
  void run(const Plan&, Buffers&, Events);

  void launch(const Launch&, void* const* addresses) override;
  void copy(std::byte* host, const std::byte* device, size_t run_bytes, Rows, bool uploads);

 private:
  std::pair<cl::Buffer, uint64_t> decode(const void* address) const;
  cl::Buffer flag_for(const char* complaint);
  void enqueue(const auto& command, auto... arguments);
  void finish(cl::Event* done);

  Stream& stream_;
  const std::scoped_lock<std::mutex> lock_;
  const Executable& executable_;
  std::vector<cl::Buffer> table_{nullptr};
  std::vector<cl::Owned<cl::Buffer>> copies_;
  Stream::Pending pending_;
};

}  // namespace tilednn::gpu
