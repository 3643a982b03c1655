// A GPU engine: one device in one OpenCL context, and the memory that lives there.
#pragma once

#include "core/memory.hpp"
#include "gpu/opencl/crossing.hpp"
#include "gpu/opencl/programs.hpp"

namespace tilednn::gpu {

/// An engine of kind `dnnl_gpu`. Users see only a context's `engine`; its other two ports plan the
/// reorders whose `host_argument` is the CPU's.
struct Port : Engine {
  Context& context;
  int host_argument = DNNL_ARG_UNDEF;
};

/// Null for the CPU.
inline const Port* port_of(const Engine& engine) {
  return engine.kind == dnnl_gpu ? static_cast<const Port*>(&engine) : nullptr;
}

/// Whatever is made on it keeps it alive.
class Context : public std::enable_shared_from_this<Context> {
  const cl::Owned<cl::Context> handle_;
  const Gpu gpu_;
  const Crossing upload_{gpu_, DNNL_ARG_SRC}, download_{gpu_, DNNL_ARG_DST};

 public:
  /// That of a listed device. It lasts as long as the process, and so do its programs.
  static Context& listed(size_t index);
  /// On a user's context, until `release`.
  static Context& borrowing(cl::Device, cl::Context);
  void release();

  Context(cl::Device, cl::Owned<cl::Context>);

  cl::Context handle() const { return handle_.get(); }
  /// Whether the two can share streams and primitives.
  bool is_like(const Context& other) const {
    return handle_ == other.handle_ && device == other.device;
  }

  /// `contents` may be null. It is read before the call returns.
  cl::Owned<cl::Buffer> allocate(size_t bytes, const void* contents = nullptr) const;
  /// A reference to a user's buffer, which must be of this context.
  cl::Owned<cl::Buffer> share_buffer(void* handle) const;

  const cl::Device device;
  const Port engine{{dnnl_gpu, gpu_}, *this};
  const Port from_host{{dnnl_gpu, upload_}, *this, DNNL_ARG_SRC};
  const Port to_host{{dnnl_gpu, download_}, *this, DNNL_ARG_DST};
  ProgramCache programs;
  /// A user's, for the memory of graphs; both or neither.
  struct Allocator {
    dnnl_graph_ocl_allocate_f allocate = nullptr;
    dnnl_graph_ocl_deallocate_f deallocate = nullptr;
  } allocator;

 private:
  friend class Storage;

  const cl::Owned<cl::Queue> chores_;  ///< for maps and fills, which belong to no stream
  const size_t max_buffer_bytes_;
  const cl::Table buffers_table_;
  std::shared_ptr<Context> users_handle_;
};

/// The buffers of a `Memory` on a GPU.
class Storage {
 public:
  /// Each handle is a buffer to share, DNNL_MEMORY_NONE or DNNL_MEMORY_ALLOCATE.
  static std::unique_ptr<Memory> make(const Layout&, Context&, std::span<void* const> handles);
  explicit Storage(Context& context) : context(context.shared_from_this()) {}

  cl::Buffer buffer(int index) const { return buffers_[index].get(); }
  /// `memory` is the one that has this storage.
  void set(Memory& memory, int index, void* handle);

  /// Neither waits for any stream.
  void* map(int index, size_t bytes) const;
  void unmap(int index, void* mapped) const;

  const std::shared_ptr<Context> context;

 private:
  /// As on the CPU, what was allocated outlasts a change of handle.
  std::array<cl::Owned<cl::Buffer>, 3> buffers_, allocated_;
};

}  // namespace tilednn::gpu
