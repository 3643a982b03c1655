// What the files of the graph API share: memory, tensors, partitions and the cache of constants.
#pragma once

#include <mutex>

#include "api/boundary.hpp"
#include "gpu/opencl/calls.hpp"
#include "graph/op.hpp"
#include "oneapi/dnnl/dnnl_graph.h"

namespace tilednn::api {

using graph::LogicalTensor;

/// An address on the CPU, and a cl_mem on a GPU.
using Block = std::shared_ptr<void>;

/// Keeps a GPU's engine alive.
std::shared_ptr<const Engine> share(const Engine&);

bool has_allocator(const Engine&);
/// From the engine's allocator, or from the heap or the driver. On the CPU it may be unaligned.
Block allocate(const Engine&, size_t bytes);

/// A caller's, once its fields are seen to be in range.
const LogicalTensor& checked(const LogicalTensor*);

/// What compiled partitions have prepared from their constant inputs. Threads share it.
class ConstantCache {
 public:
  struct Key {
    const void* owner;
    std::vector<void*> inputs;
    auto operator<=>(const Key&) const = default;
  };
  struct Entry {
    Block block;
    size_t bytes = 0;
    std::shared_ptr<_cl_event> written;  ///< on a GPU
  };

  static ConstantCache& of(dnnl_engine_kind_t);

  /// Without a block if there is none.
  Entry find(const Key&);
  /// Does nothing if it is there, or there is no room.
  void offer(Key, const Entry&);
  void forget(const void* owner);

  size_t capacity() const { return mebibytes_; }
  /// Also empties it.
  void set_capacity(size_t mebibytes);

 private:
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::atomic<size_t> mebibytes_ = 0;
  size_t used_ = 0;
};

}  // namespace tilednn::api

struct dnnl_graph_tensor {
  tilednn::api::LogicalTensor logical;
  std::shared_ptr<const tilednn::Engine> engine;  ///< null for a host scalar
  void* handle = nullptr;
  size_t bytes = 0;            ///< that may be touched
  tilednn::api::Block held{};  ///< null if `handle` is the caller's host memory
  /// As in a memory object, what was allocated outlasts a change of handle.
  tilednn::api::Block allocated{};
};

struct dnnl_graph_partition : std::shared_ptr<const tilednn::graph::Partition> {};
