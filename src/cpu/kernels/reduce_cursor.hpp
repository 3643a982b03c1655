// What lets each formula of the reduce family be written once for both forms.
#pragma once

#include "cpu/kernels/bf16.hpp"
#include "cpu/kernels/math.hpp"
#include "cpu/kernels/reduce.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

using reduce::Block, reduce::Form;

/// Kernels that take bf16 where it lies are built for floats, where vectors are 256 bits or more.
/// Elsewhere those made for `Folded` are the usual ones, and take no room.
inline constexpr bool kFoldsBf16 = !kIsDouble && kLanes >= 8;
using Folded = std::conditional_t<kFoldsBf16, Bf16, Real>;

/// The operands of `count` values in a row, of a block whose data has type `T`.
template <Form kForm, class T>
struct Cursor {
  const Block& block;
  Dim row, col, count;

  template <class Held = T>
  HWY_INLINE Vector x() const {
    return load_compactly(row_of<Held>(block.x, row) + col, count);
  }
  HWY_INLINE Vector y() const { return load_compactly(row_of<T>(block.y, row) + col, count); }
  /// For a pass that computes for long enough to bring in the next block meanwhile.
  HWY_INLINE void prefetch_x() const {
    __builtin_prefetch(row_of<T>(block.x, row) + col + block.x_ahead);
  }

  HWY_INLINE Vector center() const { return line<Form::kAcross>(block.center); }
  HWY_INLINE Vector factor() const { return line<Form::kAcross>(block.factor); }
  HWY_INLINE Vector offset() const { return line<Form::kAcross>(block.offset); }
  HWY_INLINE Vector slope() const { return line<Form::kAcross>(block.slope); }
  HWY_INLINE Vector scale() const { return line<Form::kAlong>(block.scale); }
  HWY_INLINE Vector shift() const { return line<Form::kAlong>(block.shift); }
  HWY_INLINE Vector parameter() const { return splat(block.parameter); }

  HWY_INLINE uint8_t* mask() const { return &block.mask.data[row * block.mask.row_stride + col]; }

  template <class Held = T>
  HWY_INLINE void write(Vector values) const {
    store_compactly(values, row_of<Held>(block.out, row) + col, count);
  }

  /// Moved by `steps` vectors along the reduced axis.
  HWY_INLINE Cursor after(Dim steps) const {
    if constexpr (kForm == Form::kAlong) return {block, row, col + steps * kLanes, count};
    return {block, row + steps, col, count};
  }

  /// From values that lie on the lanes in form `kOnLanes`.
  template <Form kOnLanes>
  HWY_INLINE Vector line(const Real* values) const {
    return kForm == kOnLanes ? load_compactly(values + col, count) : splat(values[row]);
  }
};

inline constexpr hn::Rebind<uint8_t, Floats> mask_bytes;

/// A cursor whose `x` is 0 wherever the mask is.
template <class At>
struct GatedCursor : At {
  HWY_INLINE explicit GatedCursor(const At& at) : At(at) {}

  HWY_INLINE Vector x() const {
    const uint8_t* mask = At::mask();
    const auto passed =
        At::count >= kLanes ? hn::LoadU(mask_bytes, mask) : hn::LoadN(mask_bytes, mask, At::count);
    return hn::IfThenZeroElse(hn::PromoteMaskTo(d, mask_bytes, passed == hn::Zero(mask_bytes)),
                              At::x());
  }
};

struct Product {
  static constexpr Real kNeutral = 1;
  static HWY_INLINE Vector step(Vector product, Vector x) { return product * x; }
};

/// `pow`, which is too long to inline.
Vector any_power(Vector x, Vector y);

extern const reduce::FoldKernels fold_kernels[2], bf16_fold_kernels[2];
extern const reduce::TotalKernels total_kernels;

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
