#include "harness/tensor.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace harness {
namespace {

constexpr std::byte kPoison{0xff};
constexpr size_t kSparseFrom = size_t{1} << 31;

size_t page_size() { return sysconf(_SC_PAGESIZE); }
bool is_poison(std::byte byte) { return byte == kPoison; }

}  // namespace

size_t bytes_touched(const Desc& desc) {
  const bool is_seed = desc.get_data_type() == DataType::s64;
  if (is_seed || desc.get_format_kind() != dnnl::memory::format_kind::blocked)
    return desc.get_size();
  const std::vector<int64_t> all = offsets(desc, desc.get_padded_dims());
  return all.empty() ? 0 : ((all.back() + 1) * format_of(desc.get_data_type()).bits + 7) / 8;
}

dnnl::memory flattened(const dnnl::memory& memory, size_t bytes) {
  const DataType type = memory.get_desc().get_data_type();
  const auto elements = int64_t(8 * bytes / format_of(type).bits);
  return {dense({elements}, "", type), cpu(), memory.get_data_handle()};
}

GuardedBuffer::GuardedBuffer(size_t size) : size_(size) {
  const size_t page = page_size(), usable = (size + page - 1) / page * page;
  const int guard = std::getenv("TILEDNN_TEST_READABLE_GUARDS") ? PROT_READ : PROT_NONE;
  void* mapping =
      mmap(nullptr, usable + 2 * page, guard, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  pages_ = {static_cast<std::byte*>(mapping) + page, usable};
  data_ = pages_.data() + (current_seed() % 4 == 3 ? 0 : usable - size);
  mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE);
  if (poisoned().empty())
    madvise(pages_.data(), usable, MADV_NOHUGEPAGE);
  else
    std::memset(pages_.data(), int(kPoison), usable);
}

GuardedBuffer::~GuardedBuffer() {
  munmap(pages_.data() - page_size(), pages_.size() + 2 * page_size());
}

std::span<std::byte> GuardedBuffer::poisoned() const {
  return size_ < kSparseFrom ? pages_ : pages_.first(0);
}

void GuardedBuffer::check_surroundings() const {
  if (poisoned().empty()) return;
  const size_t before = data_ - pages_.data();
  // The rest lies on one side.
  const auto rest = before > 0 ? pages_.first(before) : pages_.subspan(size_);
  if (!rest.empty() &&
      (!is_poison(rest[0]) || std::memcmp(&rest[0], &rest[0] + 1, rest.size() - 1) != 0))
    throw std::runtime_error(
        text("bytes ", before > 0 ? "before" : "after", " a buffer were written"));
}

Tensor::Tensor(const Desc& desc)
    : format_(format_of(desc.get_data_type())),
      elements_(offsets(desc, desc.get_dims())),
      elements_and_padding_(offsets(desc, desc.get_padded_dims())),
      buffer_(bytes_touched(desc)),
      memory_(desc, cpu(), buffer_.data()) {}

void Tensor::write(std::span<const double> values) {
  for (const int64_t offset : elements_and_padding_)
    put_code(buffer_.data(), format_.bits, offset, 0);
  for (size_t i = 0; i < elements_.size(); ++i)
    put_code(buffer_.data(), format_.bits, elements_[i], encode(format_.type, values[i]));
}

std::vector<double> Tensor::read() const {
  std::vector<double> values(elements_.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = decode(format_.type, code_at(buffer_.data(), format_.bits, elements_[i]));
  return values;
}

void Tensor::check_surroundings() const {
  if (buffer_.poisoned().empty()) return;
  buffer_.check_surroundings();
  const int64_t bits = format_.bits;
  enum Role : char { kOutside, kPadding, kElement };
  std::vector<Role> roles(buffer_.size() * 8 / bits, kOutside);
  for (const int64_t offset : elements_and_padding_) roles[offset] = kPadding;
  for (const int64_t offset : elements_) roles[offset] = kElement;

  for (int64_t i = 0; i < std::ssize(roles); ++i) {
    if (roles[i] == kElement) continue;
    const uint64_t code = code_at(buffer_.data(), format_.bits, i);
    if (roles[i] == kOutside && code != UINT64_MAX >> (64 - bits))
      throw std::runtime_error(text("offset ", i, ", outside the tensor, was written"));
    if (roles[i] == kPadding && code != 0)
      throw std::runtime_error(text("the padding at offset ", i, " is not zero"));
  }
}

bool Tensor::is_untouched() const { return std::ranges::all_of(buffer_.poisoned(), is_poison); }

}  // namespace harness
