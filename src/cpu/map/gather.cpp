#include "cpu/map/gather.hpp"

#include <cstring>

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Elements that pay for finding them, and the most whose table stays in L1 with them.
constexpr Dim kLeastRun = 128, kMostRun = 4096;

/// No vector instruction loads narrow elements from anywhere, nor any faster than this.
template <size_t kBytes>
void pick(const std::byte* from, std::span<const int32_t> starts, std::byte* to) {
#pragma GCC unroll 8
  for (const int32_t start : starts) {
    std::memcpy(to, from + start * Dim{kBytes}, kBytes);
    to += kBytes;
  }
}

}  // namespace

std::optional<Gather> Gather::of(const Box& box, const Argument& source,
                                 const Argument& destination, const Nest& nest) {
  const int bits = bits_of(source.layout.type);
  if (!nest.transposes() || nest.tiles() == 1 || !kernels().narrow || bits < 8 ||
      bits_of(destination.layout.type) < 8 || source.layout.reach() > INT32_MAX)
    return {};
  SmallVector<Loop, Box::kMaxSides> sides;
  for (const Box::Side& side : box.sides)
    sides.push_back({side.size, box.stride(source, side), box.stride(destination, side)});
  std::ranges::sort(sides, {}, &Loop::to);

  Gather gather;
  int inner = 0;
  while (inner < sides.size() && sides[inner].to == gather.run_ &&
         gather.run_ * sides[inner].size <= kMostRun)
    gather.run_ *= sides[inner++].size;
  if (gather.run_ < kLeastRun) return {};
  const bool interleaves = (sides[0].size == 2 || sides[0].size == 4) && sides[1].from == 1 &&
                           sides[1].size % Interleaved::kUnit == 0;
  // Tiles of bytes are transposed as `Real`, which pays only in whole squares.
  const Dim least_tile = bits == 8 ? 16 * std::max(nest.height(), nest.width()) : kLeastRun;
  const bool has_blocks = std::min(nest.height(), nest.width()) != 3;
  if (!interleaves && (nest.height() * nest.width() >= least_tile || !has_blocks)) return {};

  if (interleaves) {
    gather.rows_ = sides[0].size;
    gather.row_stride_ = sides[0].from;
    gather.length_ = sides[1].size;
  }
  std::vector<int32_t>& starts = gather.starts_;
  starts.resize(gather.run_ / (gather.rows_ * gather.length_));
  for (Dim i = interleaves ? 2 : 0, known = 1; i < inner; known *= sides[i++].size)
    for (Dim j = known; j < known * sides[i].size; ++j)
      starts[j] = starts[j - known] + sides[i].from;
  gather.loops_.assign(sides.begin() + inner, sides.end());
  std::ranges::sort(gather.loops_, {}, &Loop::from);
  for (const Loop& loop : gather.loops_) gather.runs_ *= loop.size;
  gather.from_ = box.offset(source);
  gather.to_ = box.offset(destination);
  gather.bytes_ = bits / 8;
  gather.converts_ = source.layout.type != destination.layout.type;
  return gather;
}

void Gather::fill(const std::byte* from, std::byte* to) const {
  if (rows_ > 1)
    return kernels().narrow->interleave({from, to, starts_, length_, rows_, row_stride_, bytes_});
  (bytes_ == 1 ? pick<1> : bytes_ == 2 ? pick<2> : pick<4>)(from, starts_, to);
}

void Gather::run(const Chain& chain, const Buffers& buffers, Dim part, Dim parts) const {
  alignas(kAlignment) std::byte gathered[kMostRun * sizeof(float)];
  Buffers staged;
  staged.arguments[0] = gathered;
  staged.arguments[1] = buffers.arguments[1];
  const Range share = share_of(runs_, part, parts);
  for (Dim run = share.begin; run < share.end; ++run) {
    Dim from = from_, to = to_, rest = run;
    for (const Loop& loop : loops_) {
      from += rest % loop.size * loop.from;
      to += rest % loop.size * loop.to;
      rest /= loop.size;
    }
    fill(buffers.at<std::byte>(0) + from * bytes_,
         converts_ ? gathered : buffers.at<std::byte>(1) + to * bytes_);
    const Place places[]{{0, run_, 1}, {to, run_, 1}};
    if (converts_) chain.run(staged, places, 1, run_, {});
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
