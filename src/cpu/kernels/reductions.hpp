// The reductions of the window family: `step` takes one more tap, and padding reads as `kNeutral`.
#pragma once

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

using Indices = hn::Vec<hn::RebindToSigned<Floats>>;
using Mask = hn::Mask<Floats>;
inline constexpr hn::RebindToSigned<Floats> di;

struct WeightedSum {
  static constexpr float kNeutral = 0;
  static HWY_INLINE Vector step(Vector sum, Vector x, Vector weight) {
    return hn::MulAdd(x, weight, sum);
  }
};

struct Sum {
  static constexpr float kNeutral = 0;
  static HWY_INLINE Vector step(Vector sum, Vector x, auto... /*weight*/) {
    return hn::Add(sum, x);
  }
};

/// The result has the very bits of one of the values, and is a NaN if any is.
struct Maximum {
  static constexpr float kNeutral = -Finish::kInfinity;
  static HWY_INLINE Vector step(Vector largest, Vector x, auto... /*weight*/) {
#if HWY_ARCH_X86  // whose maximum answers with its second operand if either is a NaN
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Max(x, largest));
#else
    return hn::IfThenElse(hn::Or(hn::IsNaN(x), hn::Gt(x, largest)), x, largest);
#endif
  }
};

/// The least index at which a known maximum stands.
struct Search {
  static constexpr float kNeutral = Maximum::kNeutral;
  struct State {
    Vector wanted, index;
  };
  static HWY_INLINE State start(Vector wanted) { return {wanted, hn::Inf(d)}; }
  static HWY_INLINE State step(State state, Vector x, Vector index) {
    const auto found = hn::Eq(hn::BitCast(di, x), hn::BitCast(di, state.wanted));
    const Vector least = hn::Min(state.index, index);
    return {state.wanted, hn::IfThenElse(hn::RebindMask(d, found), least, state.index)};
  }
  /// 0 if there was no tap.
  static HWY_INLINE Indices result(State state) {
    return hn::ConvertInRangeTo(di,
                                hn::IfThenElseZero(hn::Lt(state.index, hn::Inf(d)), state.index));
  }
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
