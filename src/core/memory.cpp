#include "core/memory.hpp"

#include <cstring>

#include "core/error.hpp"

namespace tilednn {

// Aligning by hand is several times quicker than the allocator's aligned calls.
Allocation::Allocation(size_t bytes)
    : block_(std::make_shared_for_overwrite<std::byte[]>(bytes + kAlignment - 1)), size_(bytes) {}

Memory::Memory(const Layout& layout, const Engine& engine, std::span<void* const> handles)
    : engine(&engine), layout(layout) {
  require(!layout.is_any(), "memory cannot have the tag `any`: query the primitive descriptor");
  require(!layout.has_runtime_values(), "memory cannot have run-time sizes or strides");
  require(!layout.is_host_scalar(), "a host scalar is made by dnnl_memory_create_host_scalar");
  for (int index = 0; index < layout.buffers(); ++index) {
    auto& [data, bytes, owned] = buffers[index];
    bytes = index ? layout.buffer(index).bytes() : std::max(layout.bytes(), layout.reach());
    data = handles[index];
    if (!asks_to_allocate(data)) continue;
    if (bytes > 0) owned = Allocation(bytes);
    data = owned.data();
    if (bytes > 0 && layout.padded_dims != layout.dims) std::memset(data, 0, bytes);
  }
}

Memory::Memory(const Layout& layout, const void* value) : engine(nullptr), layout(layout) {
  set_scalar(value);
}

void Memory::set_scalar(const void* value) {
  require(layout.is_host_scalar(), "the descriptor is not a host scalar's");
  require(value, "`value` is null");
  Allocation held(layout.bytes());
  buffers[0] = {std::memcpy(held.data(), value, held.size()), held.size(), held};
}

Scratchpads::Loan::Loan(Scratchpads& lender, size_t bytes)
    : lender_(lender), held_(lender.spare_.exchange(nullptr)) {
  if (held_ && held_->size() >= bytes) return;
  held_.reset();
  held_ = std::make_unique<Allocation>(bytes);
}

}  // namespace tilednn
