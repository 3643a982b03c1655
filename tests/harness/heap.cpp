#include "harness/heap.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>

namespace harness {
namespace {

std::atomic<int64_t> live, bytes_in_use, requests;
std::atomic<bool> is_short;
Shortage::Terms shortage;

bool refuses(size_t bytes) {
  if (!is_short) return false;
  const int64_t number = requests++;
  return bytes > shortage.above_bytes || (shortage.first <= number && number <= shortage.last);
}

void* take(size_t bytes, size_t alignment = alignof(std::max_align_t)) noexcept {
  void* block = nullptr;
  if (refuses(bytes) || posix_memalign(&block, std::max(alignment, sizeof block), bytes) != 0)
    return nullptr;
  ++live;
  bytes_in_use += int64_t(malloc_usable_size(block));
  return block;
}

void* or_throw(void* block) { return block ? block : throw std::bad_alloc(); }

void give_back(void* block) {
  if (!block) return;
  --live;
  bytes_in_use -= int64_t(malloc_usable_size(block));
  std::free(block);
}

}  // namespace

int64_t live_blocks() { return live; }
int64_t live_bytes() { return bytes_in_use; }

int64_t mapped_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

Shortage::Shortage(const Terms& terms) {
  shortage = terms;
  requests = 0;
  is_short = true;
}

Shortage::~Shortage() { is_short = false; }

bool Shortage::struck() { return requests > shortage.first; }

}  // namespace harness

// A sanitizer's runtime defines every form itself, so none can be left to call the plainest.
#define REPLACE(form)                                                                              \
  void* operator new form(size_t bytes) { return harness::or_throw(harness::take(bytes)); }        \
  void* operator new form(size_t bytes, std::align_val_t alignment) {                              \
    return harness::or_throw(harness::take(bytes, size_t(alignment)));                             \
  }                                                                                                \
  void* operator new form(size_t bytes, const std::nothrow_t&) noexcept {                          \
    return harness::take(bytes);                                                                   \
  }                                                                                                \
  void* operator new form(size_t bytes, std::align_val_t alignment,                                \
                          const std::nothrow_t&) noexcept {                                        \
    return harness::take(bytes, size_t(alignment));                                                \
  }                                                                                                \
  void operator delete form(void* block) noexcept { harness::give_back(block); }                   \
  void operator delete form(void* block, size_t) noexcept { harness::give_back(block); }           \
  void operator delete form(void* block, std::align_val_t) noexcept { harness::give_back(block); } \
  void operator delete form(void* block, size_t, std::align_val_t) noexcept {                      \
    harness::give_back(block);                                                                     \
  }
REPLACE()
REPLACE([])
