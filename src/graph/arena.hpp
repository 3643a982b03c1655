// Offsets for buffers that come and go.
#pragma once

#include <algorithm>
#include <map>
#include <set>

namespace tilednn::graph {

/// Hands out ranges of one block: the smallest gap that fits, else the top.
class Arena {
 public:
  size_t take(size_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) {
      size_ = std::max(size_, top_ += bytes);
      return top_ - bytes;
    }
    const auto [size, start] = *best;
    close(gaps_.find(start));
    if (size > bytes) open(start + bytes, size - bytes);
    return start;
  }

  void give_back(size_t start, size_t bytes) {
    if (const auto next = gaps_.find(start + bytes); next != gaps_.end()) bytes += close(next);
    if (auto before = gaps_.lower_bound(start); before != gaps_.begin()) {
      if (--before; before->first + before->second == start) {
        start = before->first;
        bytes += close(before);
      }
    }
    if (start + bytes == top_) {
      top_ = start;
    } else {
      open(start, bytes);
    }
  }

  size_t size() const { return size_; }

 private:
  using Gaps = std::map<size_t, size_t>;

  void open(size_t start, size_t bytes) {
    gaps_.emplace(start, bytes);
    by_size_.emplace(bytes, start);
  }
  size_t close(Gaps::iterator gap) {
    const size_t bytes = gap->second;
    by_size_.erase({bytes, gap->first});
    gaps_.erase(gap);
    return bytes;
  }

  Gaps gaps_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t top_ = 0, size_ = 0;
};

}  // namespace tilednn::graph
