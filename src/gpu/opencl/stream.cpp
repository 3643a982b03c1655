#include "gpu/opencl/stream.hpp"

#include <utility>

namespace tilednn::gpu {
namespace {

using namespace cl;

constexpr int kOffsetBits = 42;

Owned<cl::Queue> shared_queue(const Context& context, cl::Queue queue) {
  require(ask<cl::Context>(clGetCommandQueueInfo, queue, kQueueContext) == context.handle() &&
              ask<cl::Device>(clGetCommandQueueInfo, queue, kQueueDevice) == context.device,
          "the queue is not of the engine's context and device");
  return share(clRetainCommandQueue, queue);
}

uint64_t time_of(const Owned<Event>& event, Property which) {
  return event ? ask<uint64_t>(clGetEventProfilingInfo, event.get(), which) : 0;
}

}  // namespace

Stream::Stream(Context& context, bool profiles)
    : tilednn::Stream(context.engine),
      context(context.shared_from_this()),
      queue_(make(clCreateCommandQueue, context.handle(), context.device, profiles * kProfiles)),
      flags_(profiles * kProfiles),
      is_users_(false) {}

Stream::Stream(Context& context, cl::Queue users)
    : tilednn::Stream(context.engine),
      context(context.shared_from_this()),
      queue_(shared_queue(context, users)),
      flags_(ask<Flags>(clGetCommandQueueInfo, users, kQueueFlags)),
      is_users_(true) {}

Stream::~Stream() {
  const auto finish = clFinish.find(handle());
  if (finish && (!is_users_ || !pending_.empty())) finish(handle());
}

void Stream::wait() {
  call(clFinish, handle());
  const std::scoped_lock lock(mutex_);
  collect();
  if (const auto failure = std::exchange(failure_, std::nullopt)) throw Error(*failure);
}

void Stream::collect() {
  for (; !pending_.empty(); pending_.pop_front()) {
    const auto& [first, last, end, kept, complaints] = pending_.front();
    const int status = ask<int>(clGetEventInfo, end.get(), kEventStatus);
    if (status > 0) return;
    try {
      check(status, "work on the stream");
      if (flags_ & kProfiles)
        times_.push_back(time_of(last ? last : first, kEndTime) - time_of(first, kStartTime));
      for (const Pending::Complaint& complaint : complaints)
        require(!complaint.is_raised, complaint.text);
    } catch (const Error& error) {
      if (!failure_) failure_ = error;
    }
  }
}

void Stream::require_profiling() const {
  require(flags_ & kProfiles, "the stream was made without profiling");
}

std::vector<uint64_t> Stream::times() {
  require_profiling();
  wait();
  const std::scoped_lock lock(mutex_);
  return times_;
}

void Stream::reset_times() {
  require_profiling();
  wait();
  const std::scoped_lock lock(mutex_);
  times_.clear();
}

std::byte* Execution::address_of(Buffer buffer) {
  table_.push_back(buffer);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>((table_.size() - 1) << kOffsetBits);
}

std::pair<Buffer, uint64_t> Execution::decode(const void* address) const {
  const auto bits = reinterpret_cast<uint64_t>(address);
  Buffer buffer = table_.at(bits >> kOffsetBits);
  return {buffer, buffer ? bits % (uint64_t{1} << kOffsetBits) : 0};
}

std::byte* Execution::address_of_copy(const void* host, size_t bytes) {
  return address_of(copies_.emplace_back(stream_.context->allocate(bytes, host)).get());
}

std::byte* Execution::address_of_scratchpad(size_t bytes) {
  if (bytes > stream_.scratchpad_bytes_) {
    stream_.scratchpad_.reset();  // The device may have no room for both.
    stream_.scratchpad_bytes_ = 0;
    stream_.scratchpad_ = stream_.context->allocate(bytes);
    stream_.scratchpad_bytes_ = bytes;
  }
  return address_of(stream_.scratchpad_.get());
}

void Execution::enqueue(const auto& command, auto... arguments) {
  const bool is_timed = stream_.flags_ & kProfiles;
  Event event = nullptr;
  call(command, stream_.handle(), arguments..., 0, nullptr, is_timed ? &event : nullptr);
  if (is_timed) (pending_.first ? pending_.last : pending_.first).reset(event);
  if (stream_.flags_ & kOutOfOrder)
    call(clEnqueueBarrierWithWaitList, stream_.handle(), 0, nullptr, nullptr);
}

void Execution::run(const Plan& plan, Buffers& buffers, Events events) {
  stream_.collect();
  if (!events.awaited.empty())
    call(clEnqueueBarrierWithWaitList, stream_.handle(), events.awaited.size(),
         events.awaited.data(), nullptr);
  buffers.submission = this;
  try {
    plan.run(buffers);
    finish(events.done);
  } catch (...) {  // What is queued already may use host memory that goes with this object.
    clFinish.of(stream_.handle())(stream_.handle());
    throw;
  }
}

void Execution::finish(Event* done) {
  cl::Queue queue = stream_.handle();
  for (auto& [text, flag, is_raised] : pending_.complaints)
    enqueue(clEnqueueReadBuffer, flag.get(), false, 0, sizeof is_raised, &is_raised);
  if (stream_.flags_ & kProfiles || !pending_.kept.empty() || !pending_.complaints.empty()) {
    Event end = nullptr;
    call(clEnqueueMarkerWithWaitList, queue, 0, nullptr, &end);
    pending_.end.reset(end);
    stream_.pending_.push_back(std::move(pending_));
  }
  if (done) call(clEnqueueMarkerWithWaitList, queue, 0, nullptr, done);
  call(clFlush, queue);
}

/// The kernels of one execution that have the same complaint share its flag, which starts at 0.
Buffer Execution::flag_for(const char* complaint) {
  for (const auto& known : pending_.complaints)
    if (std::string_view(known.text) == complaint) return known.flag.get();
  constexpr int kLowered = 0;
  pending_.complaints.push_back({complaint, stream_.context->allocate(sizeof kLowered, &kLowered)});
  return pending_.complaints.back().flag.get();
}

void Execution::launch(const Launch& launch, void* const* addresses) {
  Extent items;
  std::ranges::transform(launch.groups, launch.group, items.begin(), std::multiplies());
  if (std::ranges::count(items, 0)) return;

  Program& program = executable_.of(launch);
  const std::scoped_lock lock(program.mutex);
  Kernel kernel = program.kernel.get();
  uint32_t parameter = 0;
  const auto pass = [&](const auto* first, size_t count = 1) {
    const std::span bytes = std::as_bytes(std::span(first, count));
    call(clSetKernelArg, kernel, parameter++, bytes.size(), bytes.data());
  };
  for (const void* address : std::span(addresses, launch.tensors)) {
    const auto [buffer, offset] = decode(address);
    pass(&buffer);
    pass(&offset);
  }
  if (Buffer flag = launch.code.complaint ? flag_for(launch.code.complaint) : nullptr) pass(&flag);
  pass(launch.words.data(), launch.words.size());
  enqueue(clEnqueueNDRangeKernel, kernel, 3, nullptr, items.data(), launch.group.data());
}

void Execution::copy(std::byte* host, const std::byte* device, size_t run_bytes, Rows rows,
                     bool uploads) {
  const auto [buffer, offset] = decode(device);
  if (rows.count == 1)
    return enqueue(uploads ? clEnqueueWriteBuffer : clEnqueueReadBuffer, buffer, false, offset,
                   run_bytes, host);
  const Extent origin{offset % rows.device_pitch, offset / rows.device_pitch, 0}, none{};
  const Extent region{run_bytes, rows.count, 1};
  enqueue(uploads ? clEnqueueWriteBufferRect : clEnqueueReadBufferRect, buffer, false,
          origin.data(), none.data(), region.data(), rows.device_pitch, 0, rows.host_pitch, 0,
          host);
}

}  // namespace tilednn::gpu
