#include "gpu/opencl/context.hpp"

#include <utility>

namespace tilednn::gpu {
namespace {

using namespace cl;

Facts facts_of(cl::Device device) {
  // A simulator claims to be every kind of device.
  const bool is_cpu = (ask<Flags>(clGetDeviceInfo, device, kDeviceType) & (kCpu | kGpu)) == kCpu;
  const char* plans = std::getenv("TILEDNN_OPENCL_PLANS");
  return {.is_cpu = is_cpu && !(plans && std::string_view(plans) == "gpu"),
          .has_doubles = ask<Flags>(clGetDeviceInfo, device, kDoubleFeatures) != 0,
          .vector_floats = static_cast<int>(ask<uint32_t>(clGetDeviceInfo, device, kVectorFloats)),
          .local_bytes = ask<uint64_t>(clGetDeviceInfo, device, kLocalBytes),
          .parameter_bytes = ask<size_t>(clGetDeviceInfo, device, kParameterBytes)};
}

}  // namespace

Context& Context::listed(size_t index) {
  const auto& [devices, remarks] = listing();
  require(index < devices.size(), "there is no gpu engine ", index, " among ", devices.size(),
          remarks.empty() ? "" : ": ", remarks.c_str());
  // Never destroyed: a driver may have shut down by the time that exit handlers run.
  static auto& contexts = *new std::vector<std::shared_ptr<Context>>(devices.size());
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (contexts[index]) return *contexts[index];

  cl::Device device = devices[index];
  constexpr intptr_t kContextPlatform = 0x1084;
  const intptr_t properties[]{kContextPlatform,
                              ask<intptr_t>(clGetDeviceInfo, device, kDevicePlatform), 0};
  int status = 0;
  Owned<cl::Context> handle(
      clCreateContext.of(device)(properties, 1, &device, nullptr, nullptr, &status));
  check(status, clCreateContext.name);
  return *(contexts[index] = std::make_shared<Context>(device, std::move(handle)));
}

Context& Context::borrowing(cl::Device device, cl::Context handle) {
  const std::vector devices = ask_list<cl::Device>(clGetContextInfo, handle, kContextDevices);
  require(std::ranges::count(devices, device), "the device is not one of the context's");
  if (const char* shortcoming = shortcoming_of(device))
    fail(dnnl_unimplemented, "the device ", shortcoming);
  const auto context = std::make_shared<Context>(device, share(clRetainContext, handle));
  return *(context->users_handle_ = context);
}

void Context::release() {
  if (users_handle_) std::exchange(users_handle_, nullptr);
}

Context::Context(cl::Device device, Owned<cl::Context> handle)
    : handle_(std::move(handle)),
      gpu_(facts_of(device)),
      device(device),
      programs(handle_.get(), device),
      chores_(cl::make(clCreateCommandQueue, handle_.get(), device, Flags{0})),
      max_buffer_bytes_(ask<uint64_t>(clGetDeviceInfo, device, kMaxBufferBytes)),
      buffers_table_(table_of(allocate(1).get())) {}

Owned<Buffer> Context::allocate(size_t bytes, const void* contents) const {
  if (bytes > max_buffer_bytes_)
    fail(dnnl_out_of_memory, "out of device memory: a buffer of ", bytes,
         " bytes is needed, and the device's largest has ", max_buffer_bytes_);
  // A kernel stores half a byte by an atomic operation on the whole word.
  if (!contents) bytes = round_up(bytes, sizeof(uint32_t));
  return cl::make(clCreateBuffer, handle(), kReadWrite | (contents ? kCopiesHost : 0), bytes,
                  contents);
}

Owned<Buffer> Context::share_buffer(void* handle) const {
  const auto buffer = static_cast<Buffer>(handle);
  require(table_of(buffer) == buffers_table_ &&
              ask<cl::Context>(clGetMemObjectInfo, buffer, kBufferContext) == handle_.get(),
          "the handle of memory on a GPU must be a cl_mem of the engine's context");
  constexpr uint32_t kBuffer = 0x10f0;
  require(ask<uint32_t>(clGetMemObjectInfo, buffer, kMemoryType) == kBuffer,
          "the cl_mem is an image or a pipe, and must be a buffer");
  return share(clRetainMemObject, buffer);
}

std::unique_ptr<Memory> Storage::make(const Layout& layout, Context& context,
                                      std::span<void* const> handles) {
  auto memory = std::make_unique<Memory>(layout, context.engine, std::array<void*, 3>{});
  Storage& storage = *(memory->on_gpu = std::make_shared<Storage>(context));
  for (int index = 0; index < layout.buffers(); ++index) {
    const size_t bytes = memory->buffers[index].bytes;
    if (!Memory::asks_to_allocate(handles[index])) {
      storage.set(*memory, index, handles[index]);
    } else if (bytes > 0) {
      Buffer buffer = (storage.allocated_[index] = context.allocate(bytes)).get();
      storage.buffers_[index] = share(clRetainMemObject, buffer);
      if (layout.padded_dims == layout.dims) continue;
      constexpr char kZero = 0;
      call(clEnqueueFillBuffer, context.chores_.get(), buffer, &kZero, 1, 0, bytes, 0, nullptr,
           nullptr);
      call(clFinish, context.chores_.get());
    }
  }
  return memory;
}

void Storage::set(Memory& memory, int index, void* handle) {
  if (!handle) return buffers_[index].reset();
  Owned<Buffer> buffer = context->share_buffer(handle);
  const Layout& layout = memory.layout;
  const auto bytes = ask<size_t>(clGetMemObjectInfo, buffer.get(), kBufferBytes);
  const size_t reach = index ? layout.buffer(index).bytes() : layout.reach();
  require(bytes >= reach, "the cl_mem holds ", bytes, " bytes, and the tensor needs ", reach);
  buffers_[index] = std::move(buffer);
  memory.buffers[index].bytes = index ? reach : std::clamp(layout.bytes(), reach, bytes);
}

void* Storage::map(int index, size_t bytes) const {
  if (!buffers_[index] || bytes == 0) return nullptr;
  cl::Queue queue = context->chores_.get();
  int status = 0;
  void* mapped = clEnqueueMapBuffer.of(queue)(queue, buffer(index), true, kMapReadWrite, 0, bytes,
                                              0, nullptr, nullptr, &status);
  check(status, clEnqueueMapBuffer.name);
  return mapped;
}

void Storage::unmap(int index, void* mapped) const {
  if (!mapped) return;
  constexpr int kInvalidValue = -30;
  cl::Queue queue = context->chores_.get();
  const int status = buffers_[index] ? clEnqueueUnmapMemObject.of(queue)(
                                           queue, buffer(index), mapped, 0, nullptr, nullptr)
                                     : kInvalidValue;
  require(status != kInvalidValue, "the pointer is not a mapping of this memory");
  check(status, clEnqueueUnmapMemObject.name);
  call(clFinish, queue);
}

}  // namespace tilednn::gpu
