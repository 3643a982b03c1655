// The cache of constants, and the graph API's other process-wide settings.
#include "api/graph.hpp"
#include "core/names.hpp"
#include "core/settings.hpp"

using namespace tilednn;
using namespace tilednn::api;

namespace {

constexpr int kMebibyteBits = 20;

/// Kept only to be read back.
std::atomic<int> partition_cache_capacity = 1024;

}  // namespace

ConstantCache& ConstantCache::of(dnnl_engine_kind_t kind) {
  require(kind == dnnl_cpu || kind == dnnl_gpu, "the engine's kind is neither cpu nor gpu");
  // Never destroyed: a driver or an allocator may have gone by the time that exit handlers run.
  static auto& caches = *[] {
    auto* made = new std::array<ConstantCache, 2>;
    const std::string text = setting("GRAPH_CONSTANT_TENSOR_CACHE_CAPACITY");  // "cpu:64;gpu:8"
    for (const dnnl_engine_kind_t each : {dnnl_cpu, dnnl_gpu}) {
      const std::string label = name_of(each) + std::string(":");
      if (const size_t at = text.find(label); at != std::string::npos)
        (*made)[each == dnnl_gpu].set_capacity(
            std::strtoull(&text[at + label.size()], nullptr, 10));
    }
    return made;
  }();
  return caches[kind == dnnl_gpu];
}

ConstantCache::Entry ConstantCache::find(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? Entry{} : found->second;
}

void ConstantCache::offer(Key key, const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  if (entry.bytes > (mebibytes_ << kMebibyteBits) - used_) return;
  if (entries_.emplace(std::move(key), entry).second) used_ += entry.bytes;
}

// Here and below, blocks go back to a user's allocator only once the lock is released.
void ConstantCache::forget(const void* owner) {
  std::map<Key, Entry> forgotten;
  const std::scoped_lock lock(mutex_);
  for (auto at = entries_.lower_bound({owner, {}});
       at != entries_.end() && at->first.owner == owner;) {
    used_ -= at->second.bytes;
    forgotten.insert(entries_.extract(at++));
  }
}

void ConstantCache::set_capacity(size_t mebibytes) {
  std::map<Key, Entry> forgotten;
  const std::scoped_lock lock(mutex_);
  forgotten.swap(entries_);
  used_ = 0;
  mebibytes_ = std::min(mebibytes, SIZE_MAX >> kMebibyteBits);
}

dnnl_status_t dnnl_graph_set_constant_tensor_cache_capacity(dnnl_engine_kind_t kind, size_t size) {
  return guard({"graph"}, [&] { ConstantCache::of(kind).set_capacity(size); });
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache_capacity(dnnl_engine_kind_t kind, size_t* size) {
  return guard({"graph"}, [&] { AT(size) = ConstantCache::of(kind).capacity(); });
}

dnnl_status_t dnnl_graph_set_constant_tensor_cache(int flag) {
  return guard({"graph"}, [&] {
    require(flag >= 0, "`flag` is negative");
    for (const dnnl_engine_kind_t kind : {dnnl_cpu, dnnl_gpu})
      ConstantCache::of(kind).set_capacity(flag ? SIZE_MAX : 0);
  });
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache(int* flag) {
  return guard({"graph"}, [&] {
    AT(flag) = ConstantCache::of(dnnl_cpu).capacity() || ConstantCache::of(dnnl_gpu).capacity();
  });
}

dnnl_status_t dnnl_graph_get_compiled_partition_cache_capacity(int* capacity) {
  return guard({"graph"}, [&] { AT(capacity) = partition_cache_capacity; });
}

dnnl_status_t dnnl_graph_set_compiled_partition_cache_capacity(int capacity) {
  return guard({"graph"}, [&] {
    require(capacity >= 0, "`capacity` is negative");
    partition_cache_capacity = capacity;
  });
}

dnnl_status_t dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_t modes) {
  return guard({"graph"}, [&] {
    require(!(modes & ~(dnnl_graph_dump_mode_graph | dnnl_graph_dump_mode_subgraph)),
            "`modes` has an unknown flag");
  });
}
