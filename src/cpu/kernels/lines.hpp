// Loading vectors from a line, whose ends they may overhang.
#pragma once

#include "cpu/kernels/reductions.hpp"
#include "cpu/kernels/window.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
/// Touches no memory in the lanes that are off.
HWY_INLINE Vector load_where(Mask mask, const float* from, float otherwise) {
  return otherwise == 0 ? hn::MaskedLoad(mask, d, from)
                        : hn::MaskedLoadOr(hn::Set(d, otherwise), mask, d, from);
}
#else
HWY_NOINLINE inline Vector load_each(Mask mask, const float* from, float otherwise) {
  return hn::MaskedGatherIndexOr(hn::Set(d, otherwise), mask, d, from, hn::Iota(di, 0));
}

HWY_INLINE Vector load_where(Mask mask, const float* from, float otherwise) {
  return hn::AllTrue(d, mask) ? hn::LoadU(d, from) : load_each(mask, from, otherwise);
}
#endif

/// Where one output vector stands on its line.
class Place {
 public:
  HWY_INLINE Place(const Line& line, Dim position) : patterns(line.patterns) {
    // No shift reaches further than this, so that positions fit in 32 bits.
    const Dim before = std::min(position, Line::kMaxShift);
    const Dim after = std::clamp(line.sources - position, -before, Line::kMaxShift);
    length_ = hn::Set(du, before + after);
    for (int half = 0; half < 2; ++half) {
      const Positions lanes = hn::Iota(du, half * kLanes);
      positions_[half] = hn::IfThenElse(hn::Lt(lanes, hn::Set(du, line.reach)),
                                        hn::Add(lanes, hn::Set(du, before)), hn::SignBit(du));
    }
  }

  /// The lanes that are on the line, of a fetch's first or second vector.
  HWY_INLINE Mask inside(int half, int32_t shift) const {
    return hn::RebindMask(d, hn::Lt(hn::Add(positions_[half], hn::Set(du, shift)), length_));
  }

  const int32_t* patterns;

 private:
  static constexpr hn::RebindToUnsigned<Floats> du{};
  using Positions = hn::Vec<decltype(du)>;
  Positions positions_[2], length_;
};

/// Fetches the sources of one tap.
template <Fetch kFetch>
class Reader {
 public:
  HWY_INLINE Reader(const Place& place, const Tap& tap)
      : first_(place.inside(0, tap.shift)),
        second_(place.inside(1, tap.shift)),
        pattern_(kFetch == Fetch::kInOrder ? hn::Zero(di)
                                           : hn::LoadU(di, place.patterns + tap.pattern)) {}

  HWY_INLINE Vector operator()(const float* from, float padding) const {
    const Vector first = load_where(first_, from, padding);
    return arrange(first,
                   kFetch == Fetch::kPaired ? load_where(second_, from + kLanes, padding) : first);
  }

  /// `value` in the lanes whose source is on the line.
  HWY_INLINE Vector where_inside(Vector value, Vector otherwise) const {
    const Vector inside = arrange(hn::VecFromMask(d, first_), hn::VecFromMask(d, second_));
    return hn::IfVecThenElse(inside, value, otherwise);
  }

 private:
  HWY_INLINE Vector arrange(Vector first, Vector second) const {
    if constexpr (kFetch == Fetch::kInOrder) return first;
    const auto indices = hn::IndicesFromVec(d, pattern_);
    return kFetch == Fetch::kPermuted ? hn::TableLookupLanes(first, indices)
                                      : hn::TwoTablesLookupLanes(d, first, second, indices);
  }

  Mask first_, second_;
  Indices pattern_;
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
