// Copies between layouts whose innermost blocks are too small for tiles, such as packed weights.
#pragma once

#include <optional>
#include <vector>

#include "cpu/map/nest.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A run of the destination spans several of its blocks, and a table says where each element of it
/// lies in the source. The source is the first argument, and the destination the second.
class Gather {
 public:
  /// Nothing if `nest`, which walks the same box, would do as well.
  static std::optional<Gather> of(const Box&, const Argument& source, const Argument& destination,
                                  const Nest& nest);

  double cycles() const { return 1. * runs_ * run_ / (rows_ > 1 ? 8 : 1); }

  /// Does one of `parts` even shares. The chain converts, if the types differ.
  void run(const Chain&, const Buffers&, Dim part, Dim parts) const;

 private:
  struct Loop {
    Dim size, from, to;  ///< and its two strides
  };

  void fill(const std::byte* from, std::byte* to) const;

  std::vector<Loop> loops_;  ///< over runs, innermost first
  std::vector<int32_t> starts_;
  Dim from_, to_, bytes_;
  Dim run_ = 1, runs_ = 1;
  /// If there is more than one row, each start is that of so many, which are interleaved.
  Dim rows_ = 1, row_stride_ = 0, length_ = 1;
  bool converts_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
