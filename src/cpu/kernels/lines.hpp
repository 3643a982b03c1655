// Loading vectors from a line, whose ends they may overhang.
#pragma once

#include "cpu/kernels/reductions.hpp"
#include "cpu/kernels/window.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
/// Touches no memory in the lanes that are off.
HWY_INLINE Vector load_where(Mask mask, const Real* from, Real otherwise) {
#if HWY_TARGET == HWY_AVX2
  Vector loaded = hn::MaskedLoad(mask, d, from);
  asm("" : "+x"(loaded.raw));  // Or GCC 15 merges the load into a blend, which reads every lane.
  return otherwise == 0 ? loaded : hn::IfThenElse(mask, loaded, hn::Set(d, otherwise));
#else
  return otherwise == 0 ? hn::MaskedLoad(mask, d, from)
                        : hn::MaskedLoadOr(hn::Set(d, otherwise), mask, d, from);
#endif
}
#else
/// Being static, it is known to leave most registers alone.
[[maybe_unused]] HWY_NOINLINE static Vector load_each(Mask mask, const Real* from, Real otherwise) {
  return hn::MaskedGatherIndexOr(hn::Set(d, otherwise), mask, d, from, hn::Iota(di, 0));
}

HWY_INLINE Vector load_where(Mask mask, const Real* from, Real otherwise) {
  return hn::AllTrue(d, mask) ? hn::LoadU(d, from) : load_each(mask, from, otherwise);
}
#endif

/// Or GCC loads it again for each use.
HWY_INLINE Vector in_register(Vector loaded) {
#if HWY_ARCH_X86
  asm("" : "+v"(loaded.raw));
#endif
  return loaded;
}

/// Tells which lanes of a fetch are on a line.
class Ends {
 public:
  HWY_INLINE explicit Ends(const Line& line)
      : patterns(line.patterns), length_(hn::Set(du, line.sources)) {
    for (int half = 0; half < 2; ++half) {
      const Positions lanes = hn::Iota(du, half * kLanes);
      lanes_[half] = hn::IfThenElse(hn::Lt(lanes, hn::Set(du, line.reach)), lanes, hn::SignBit(du));
    }
  }

  /// Of a fetch's first or second vector.
  HWY_INLINE Mask inside(int half, int32_t position) const {
    return hn::RebindMask(d, hn::Lt(hn::Add(lanes_[half], hn::Set(du, position)), length_));
  }

  const Lane* patterns;

 private:
  using Positions = hn::Vec<decltype(du)>;
  Positions lanes_[2], length_;
};

/// Fetches the sources of one tap. If `kWhole`, they are known to be on the line.
template <Fetch kFetch, bool kWhole>
class Reader {
 public:
  HWY_INLINE Reader(const Ends& ends, int32_t position, const Tap& tap)
      : first_(ends.inside(0, position + tap.shift)),
        second_(ends.inside(1, position + tap.shift)),
        pattern_(kFetch == Fetch::kInOrder ? hn::Zero(di)
                                           : hn::LoadU(di, ends.patterns + tap.pattern)) {}

  HWY_INLINE Vector operator()(const Real* from, Real padding) const {
    Vector first = kWhole ? hn::LoadU(d, from) : load_where(first_, from, padding);
    if (kWhole && kFetch == Fetch::kInOrder) first = in_register(first);
    return arrange(first,
                   kFetch == Fetch::kPaired ? load_where(second_, from + kLanes, padding) : first);
  }

  /// `value` in the lanes whose source is on the line.
  HWY_INLINE Vector where_inside(Vector value, Vector otherwise) const {
    if constexpr (kWhole) return value;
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
