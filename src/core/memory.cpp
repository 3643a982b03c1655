#include "core/memory.hpp"

#include <cstring>

#include "core/error.hpp"

namespace tilednn {

// Aligning by hand is several times quicker than the allocator's aligned calls.
Allocation::Allocation(size_t bytes)
    : block_(new std::byte[bytes + kAlignment - 1]), size_(bytes) {}

Memory::Memory(const Layout& layout, const Engine& engine, void* handle)
    : data(handle),
      bytes(std::max(layout.bytes(), layout.reach())),
      engine(engine),
      layout(layout) {
  require(!layout.is_any(), "memory cannot have the tag `any`: query the primitive descriptor");
  require(!layout.has_runtime_values(), "memory cannot have run-time sizes or strides");
  if (!asks_to_allocate(handle)) return;
  if (bytes > 0) owned_ = Allocation(bytes);
  data = owned_.data();
  if (bytes > 0 && layout.padded_dims != layout.dims) std::memset(data, 0, bytes);
}

Stream::Scratchpad::Scratchpad(Stream& stream, size_t bytes)
    : stream_(stream), held_(stream.spare_.exchange(nullptr)) {
  if (held_ && held_->size() >= bytes) return;
  held_.reset();
  held_ = std::make_unique<Allocation>(bytes);
}

}  // namespace tilednn
