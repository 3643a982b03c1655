// Integer arithmetic on sizes, and a vector that never allocates.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "oneapi/dnnl/dnnl_types.h"

namespace tilednn {

using Dim = dnnl_dim_t;
constexpr int kMaxAxes = DNNL_MAX_NDIMS;

/// For `value >= 0` and `divisor > 0`.
constexpr Dim ceil_div(Dim value, Dim divisor) { return (value + divisor - 1) / divisor; }
constexpr Dim round_up(Dim value, Dim multiple) { return ceil_div(value, multiple) * multiple; }

/// The size of the pieces when `total` is cut evenly into as few as `limit` allows.
constexpr Dim even_piece(Dim total, Dim limit) {
  return total <= limit ? total : ceil_div(total, ceil_div(total, limit));
}

/// The indices from `begin` up to, and not including, `end`.
struct Range {
  Dim begin = 0, end = 0;

  constexpr Dim size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Dim index) const { return begin <= index && index < end; }
  constexpr Range operator&(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  constexpr Range operator+(Dim shift) const { return {begin + shift, end + shift}; }
  constexpr Range operator-(Dim origin) const { return {begin - origin, end - origin}; }
  /// Calls `visit(Range)` on consecutive pieces of `most` indices, and on the rest.
  [[gnu::always_inline]] constexpr void in_pieces(Dim most, const auto& visit) const {
    for (Dim first = begin; first < end; first += most)
      visit(Range{first, std::min(first + most, end)});
  }
  /// Piece `index` of `pieces`, whose sizes differ by one at most.
  constexpr Range piece(Dim index, Dim pieces) const {
    if (pieces == 1) return *this;
    const Dim each = size() / pieces, extra = size() % pieces;
    const Dim first = begin + index * each + std::min(index, extra);
    return {first, first + each + (index < extra)};
  }
};

/// Up to `Capacity` trivial values, held in place.
template <class T, int Capacity = kMaxAxes>
class SmallVector {
 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): leaves the unused items unset
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  SmallVector(const T* first, const T* last) : size_(last - first) {
    std::copy(first, last, items_);
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  void push_back(const T& item) { items_[size_++] = item; }
  void pop_back() { --size_; }
  T& operator[](int index) { return items_[index]; }
  const T& operator[](int index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

 private:
  int size_ = 0;
  T items_[Capacity];
};

}  // namespace tilednn
