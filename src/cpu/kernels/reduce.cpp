// Maps a block by its totals.
#include "cpu/kernels/reduce_cursor.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

HWY_INLINE Vector clamped(Vector value, const Block& block) {
  return clamp(value, splat(block.low), splat(block.high));
}

struct Multiply {
  static HWY_INLINE Vector value(auto at) { return at.x() * at.factor(); }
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
    return hn::NegMulAdd(fading_exp(at_most(at.y(), kExpLimit)), at.center(), at.x());
  }
};

template <Form kForm, class Formula>
struct Evaluated {
  const Block& block;

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    return Formula::value(Cursor<kForm>{block, row, col, count});
  }
};

template <Form kForm, class Formula>
void map(const Block& given) {
  const Block block = given;  // No store can change a copy, so its fields stay in registers.
  sweep<4>(block.out, block.rows, block.cols, Evaluated<kForm, Formula>{block}, block.streams);
}

template <Form kForm>
constexpr reduce::BlockKernels kMaps{
    map<kForm, Multiply>,        map<kForm, Translate>,         map<kForm, Normalize<false>>,
    map<kForm, Normalize<true>>, map<kForm, NormalizeAndScale>, map<kForm, Gradient<false>>,
    map<kForm, Gradient<true>>,  map<kForm, SoftmaxGradient>,   map<kForm, LogSoftmaxGradient>};
constexpr reduce::BlockKernels kMapsByForm[]{kMaps<Form::kAlong>, kMaps<Form::kAcross>};

constexpr hn::Rebind<uint8_t, Floats> bytes;
constexpr hn::RebindToUnsigned<Floats> words;

void mark(const Block& block, const Grid<uint8_t>& mask) {
  const Dim cols = block.cols, stride = mask.col_stride;
  for (Dim row = 0; row < block.rows; ++row) {
    const Real* from = &block.out(row, 0);
    uint8_t* to = &mask(row, 0);
    for (Dim col = 0; col < cols; col += kLanes) {
      const auto positive = hn::RebindMask(words, load(from + col, cols - col) > hn::Zero(d));
      const auto marks = hn::TruncateTo(bytes, hn::IfThenElseZero(positive, hn::Set(words, 1)));
      if (HWY_LIKELY(stride == 1)) {
        cols - col >= kLanes ? hn::StoreU(marks, bytes, to + col)
                             : hn::StoreN(marks, bytes, to + col, cols - col);
        continue;
      }
      uint8_t each[kLanes];
      hn::StoreU(marks, bytes, each);
      for (Dim i = 0; i < std::min<Dim>(kLanes, cols - col); ++i) to[(col + i) * stride] = each[i];
    }
  }
}

struct Gated {
  Contiguous values;
  Grid<const uint8_t> mask;

  HWY_INLINE Vector operator()(Dim row, Dim col, Dim count) const {
    const uint8_t* from = &mask(row, col);
    uint8_t each[kLanes];
    if (HWY_UNLIKELY(mask.col_stride != 1)) {
      for (Dim i = 0; i < count; ++i) each[i] = from[i * mask.col_stride];
      from = each;
    }
    const auto marks = count >= kLanes ? hn::LoadU(bytes, from) : hn::LoadN(bytes, from, count);
    const auto closed = hn::PromoteTo(words, marks) == hn::Zero(words);
    return hn::IfThenZeroElse(hn::RebindMask(d, closed), values(row, col, count));
  }
};

void gate(const Block& block, const Grid<const uint8_t>& mask) {
  sweep<1>(block.out, block.rows, block.cols, Gated{{block.x}, mask});
}

}  // namespace

extern const ReduceKernels reduce_kernels{fold_kernels, kMapsByForm, total_kernels, mark, gate};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
