// Maps a block by its totals.
#include "cpu/kernels/reduce_cursor.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

HWY_INLINE Vector clamped(Vector value, const Block& block) {
  return clamp(value, splat(block.low), splat(block.high));
}

template <class T>
struct Multiply {
  static HWY_INLINE Vector value(auto at) { return at.template x<T>() * at.factor(); }
};
struct MultiplyAndScale {
  static HWY_INLINE Vector value(auto at) { return at.x() * at.factor() * at.scale(); }
};
struct Translate {
  static HWY_INLINE Vector value(auto at) { return at.x() - at.center() + at.offset(); }
};
template <bool kAdds>
struct Normalize {
  static HWY_INLINE Vector value(auto at) {
    const Vector normal = hn::MulAdd(at.x() - at.center(), at.factor(), at.offset());
    return clamped(kAdds ? normal + at.y() : normal, at.block);
  }
};
struct NormalizeAndScale {
  static HWY_INLINE Vector value(auto at) {
    const Vector normal = (at.x() - at.center()) * at.factor();
    return clamped(hn::MulAdd(normal, at.scale(), at.shift()), at.block);
  }
};
template <bool kScaled>
struct Gradient {
  static HWY_INLINE Vector value(auto at) {
    return hn::MulAdd(kScaled ? at.x() * at.scale() : at.x(), at.factor(),
                      hn::MulAdd(at.y() - at.center(), at.slope(), at.offset()));
  }
};
struct SoftmaxGradient {
  static HWY_INLINE Vector value(auto at) { return (at.x() - at.center()) * at.y(); }
};
struct LogSoftmaxGradient {
  static HWY_INLINE Vector value(auto at) {
    return hn::NegMulAdd(exp_of_any(at.y()), at.center(), at.x());
  }
};

struct Unchanged {
  static HWY_INLINE Vector value(auto at) { return at.x(); }
};
template <class Formula>
struct Gated {
  static HWY_INLINE Vector value(auto at) { return Formula::value(GatedCursor(at)); }
};
template <class Formula>
struct Marked {
  static HWY_INLINE Vector value(auto at) {
    const Vector result = Formula::value(at);
    const auto positive = hn::DemoteMaskTo(mask_bytes, d, result > hn::Zero(d));
    const auto marks = hn::IfThenElseZero(positive, hn::Set(mask_bytes, 1));
    at.count >= kLanes ? hn::StoreU(marks, mask_bytes, at.mask())
                       : hn::StoreN(marks, mask_bytes, at.mask(), at.count);
    return result;
  }
};

template <Form kForm, class T, class Formula>
struct Evaluated {
  const Block& block;

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    return Formula::value(Cursor<kForm, T>{block, row, col, count});
  }
};

template <Form kForm, class T, class Formula>
HWY_FLATTEN void map(const Block& given) {
  const Block block = given;  // No store can change a copy, so its fields stay in registers.
  sweep<kIsDouble ? 1 : 4, T>(block.out, block.rows, block.cols,
                              Evaluated<kForm, T, Formula>{block}, block.streams);
}

template <Form kForm, class T>
constexpr reduce::BlockKernels kMaps{
    map<kForm, T, Multiply<T>>,
    map<kForm, T, Multiply<Real>>,
    map<kForm, T, MultiplyAndScale>,
    map<kForm, T, Translate>,
    {map<kForm, T, Normalize<false>>, map<kForm, T, Marked<Normalize<false>>>},
    {map<kForm, T, Normalize<true>>, map<kForm, T, Marked<Normalize<true>>>},
    map<kForm, T, NormalizeAndScale>,
    map<kForm, T, Gated<Unchanged>>,
    map<kForm, T, Gradient<false>>,
    map<kForm, T, Gated<Gradient<false>>>,
    map<kForm, T, Gradient<true>>,
    map<kForm, T, SoftmaxGradient>,
    map<kForm, T, LogSoftmaxGradient>};
template <class T>
constexpr reduce::BlockKernels kMapsByForm[]{kMaps<Form::kAlong, T>, kMaps<Form::kAcross, T>};

}  // namespace

extern const ReduceKernels reduce_kernels{fold_kernels, kMapsByForm<Real>,
                                          kFoldsBf16 ? bf16_fold_kernels : nullptr,
                                          kMapsByForm<Folded>, total_kernels};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
