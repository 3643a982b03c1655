// Folds a block into totals.
#include "cpu/kernels/reduce_cursor.hpp"
#include "cpu/kernels/reductions.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// A term takes the values at a cursor into a total. `Merge` joins two totals.
template <class Operator>
struct Term {
  using Merge = Operator;
};

template <class Operator>
struct Values : Term<Operator> {
  static HWY_INLINE Vector take(Vector total, auto at) { return Operator::step(total, at.x()); }
};
struct Negated : Term<Maximum> {
  static HWY_INLINE Vector take(Vector most, auto at) {
    return Maximum::step(most, hn::Neg(at.x()));
  }
};
struct Magnitudes : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) { return sum + hn::Abs(at.x()); }
};
struct Squares : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    const Vector x = at.x();
    return hn::MulAdd(x, x, sum);
  }
};
struct Powers : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return sum + any_power(hn::Abs(at.x()), at.parameter());
  }
};
struct Deviations : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return sum + (at.x() - at.center() * at.parameter());
  }
};
struct SquaredDeviations : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    const Vector deviation = at.x() - at.center() * at.parameter();
    return hn::MulAdd(deviation, deviation, sum);
  }
};
template <bool kStored>
struct Exponentials : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    at.prefetch_x();
    const Vector value = quick_exp2<-kVanishingPower>((at.x() - at.center()) * splat(kLog2e));
    if constexpr (kStored) at.template write<Real>(value);
    return sum + value;
  }
};
struct Dot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) { return hn::MulAdd(at.x(), at.y(), sum); }
};
struct Scaled : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) { return hn::MulAdd(at.x(), at.scale(), sum); }
};
struct CenteredDot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return hn::MulAdd(at.x(), at.y() - at.center(), sum);
  }
};
struct ScaledCenteredDot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return hn::MulAdd(at.x() * at.scale(), at.y() - at.center(), sum);
  }
};
struct NormalizedDot : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    return hn::MulAdd(at.x(), at.scale() * (at.y() - at.shift()), sum);
  }
};
struct PreluGradients : Term<Sum> {
  static HWY_INLINE Vector take(Vector sum, auto at) {
    const Vector x = at.x(), y = at.y();
    const auto passes = hn::Gt(x, hn::Zero(d));
    at.write(hn::IfThenElse(passes, y, y * at.slope()));
    return hn::IfThenElse(passes, sum, hn::MulAdd(x, y, sum));
  }
};

template <class T>
struct Gated : T {
  static HWY_INLINE Vector take(Vector sum, auto at) { return T::take(sum, GatedCursor(at)); }
};

/// The running totals of some terms, lane by lane.
template <class... Terms>
struct Totals {
  static constexpr int kCount = sizeof...(Terms);
  using Merge = std::common_type_t<typename Terms::Merge...>;

  HWY_INLINE Totals() : values{splat(Terms::Merge::kNeutral)...} {}

  HWY_INLINE void take(auto at) {
    int i = 0;
    ((values[i] = Terms::take(values[i], at), ++i), ...);
  }
  /// Only in the cursor's lanes.
  HWY_INLINE void take_part(auto at) {
    const auto lanes = hn::FirstN(d, at.count);
    int i = 0;
    ((values[i] = hn::IfThenElse(lanes, Terms::take(values[i], at), values[i]), ++i), ...);
  }
  HWY_INLINE void merge(const Totals& other) {
    TILEDNN_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = Merge::step(values[i], other.values[i]);
  }
  HWY_INLINE void store(Real* to, Dim pitch) const {
    TILEDNN_UNROLL
    for (int i = 0; i < kCount; ++i) hn::StoreU(values[i], d, to + i * pitch);
  }

  Vector values[kCount];
};

/// Totals in flight, to hide the latency of each step.
constexpr int kChains = 4;
/// A line of no more steps than this is one chain, so that neighbouring lines can overlap instead.
constexpr Dim kShortLine = 7;

/// The totals of `steps` vectors along the reduced axis.
template <class T, bool kInChains>
HWY_INLINE T fold_line(auto at, Dim steps) {
  T chains[kChains];
  Dim step = 0;
  if (kInChains && steps > kShortLine) {
    for (; step + kChains <= steps; step += kChains) {
      TILEDNN_UNROLL
      for (int i = 0; i < kChains; ++i) chains[i].take(at.after(step + i));
    }
    chains[0].merge(chains[1]);
    chains[2].merge(chains[3]);
    chains[0].merge(chains[2]);
  }
  for (; step < steps; ++step) chains[0].take(at.after(step));
  return chains[0];
}

/// Lane `i` is the total of all lanes of vector `i`, which costs two shuffles for each vector.
template <class Merge, int kVectors>
HWY_INLINE Vector fold_lanes(const Real* vectors, int count) {
  if constexpr (kVectors == 1) {
    return hn::Load(d, vectors);
  } else {
    constexpr int kHalf = kVectors / 2;
    const Vector low = fold_lanes<Merge, kHalf>(vectors, count);
    const Vector high =
        count > kHalf ? fold_lanes<Merge, kHalf>(vectors + kHalf * kLanes, count - kHalf) : low;
    return Merge::step(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
}

template <class Merge>
HWY_NOINLINE void store_row_totals(const Real* vectors, int count, Real* totals) {
  hn::StoreU(fold_lanes<Merge, kLanes>(vectors, count), d, totals);
}

/// Only the folds that networks spend time in are `kTuned`: each unrolled loop takes room.
template <class Data, class T, bool kTuned>
void fold_along(const Block& given, Real* totals) {
  using At = Cursor<Form::kAlong, Data>;
  const Block block = given;
  const Dim whole = block.cols & -kLanes, rest = block.cols & (kLanes - 1), steps = whole / kLanes;
  const Dim pitch = (block.rows + kLanes - 1) & -kLanes;
  constexpr Dim kSquare = kLanes * kLanes;
  for (Dim first = 0; first < block.rows; first += kLanes) {
    const int count = std::min<Dim>(kLanes, block.rows - first);
    HWY_ALIGN Real vectors[T::kCount * kSquare];
    int row = 0;
    for (; kTuned && steps <= kShortLine && row + kChains <= count; row += kChains) {
      T rows[kChains];
      for (Dim col = 0; col < whole; col += kLanes) {
        TILEDNN_UNROLL
        for (int i = 0; i < kChains; ++i) rows[i].take(At{block, first + row + i, col, kLanes});
      }
      TILEDNN_UNROLL
      for (int i = 0; i < kChains; ++i) {
        if (rest) rows[i].take_part(At{block, first + row + i, whole, rest});
        rows[i].store(vectors + (row + i) * kLanes, kSquare);
      }
    }
    for (; row < count; ++row) {
      T line = fold_line<T, !kIsDouble>(At{block, first + row, 0, kLanes}, steps);
      if (rest) line.take_part(At{block, first + row, whole, rest});
      line.store(vectors + row * kLanes, kSquare);
    }
    for (int i = 0; i < T::kCount; ++i)
      store_row_totals<typename T::Merge>(vectors + i * kSquare, count, totals + i * pitch + first);
  }
}

template <class Data, class T, bool kTuned>
void fold_across(const Block& given, Real* totals) {
  using At = Cursor<Form::kAcross, Data>;
  const Block block = given;
  const Dim pitch = (block.cols + kLanes - 1) & -kLanes;
  Dim col = 0;
  for (; col + kChains * kLanes <= block.cols; col += kChains * kLanes) {
    T strip[kChains];
    for (Dim row = 0; row < block.rows; ++row) {
      TILEDNN_UNROLL
      for (int i = 0; i < kChains; ++i) strip[i].take(At{block, row, col + i * kLanes, kLanes});
    }
    TILEDNN_UNROLL
    for (int i = 0; i < kChains; ++i) strip[i].store(totals + col + i * kLanes, pitch);
  }
  if constexpr (kTuned && !kHasCheapMasks) {
    for (; col + kLanes <= block.cols; col += kLanes)
      fold_line<T, true>(At{block, 0, col, kLanes}, block.rows).store(totals + col, pitch);
  }
  for (; col < block.cols; col += kLanes) {
    fold_line<T, kTuned && kHasCheapMasks>(At{block, 0, col, block.cols - col}, block.rows)
        .store(totals + col, pitch);
  }
}

template <Form kForm, class T, bool kTuned, class... Terms>
constexpr reduce::FoldKernel kAnyFold =
    kForm == Form::kAlong ? fold_along<T, Totals<Terms...>, kTuned>
                          : fold_across<T, Totals<Terms...>, kTuned>;
template <Form kForm, class T, class... Terms>
constexpr reduce::FoldKernel kFold = kAnyFold<kForm, T, !kIsDouble, Terms...>;
template <Form kForm, class T, class... Terms>
constexpr reduce::FoldKernel kRareFold = kAnyFold<kForm, T, false, Terms...>;

template <Form kForm, class T>
constexpr reduce::FoldKernels kFolds{kFold<kForm, T, Values<Sum>>,
                                     kRareFold<kForm, T, Values<Product>>,
                                     kFold<kForm, T, Values<Maximum>>,
                                     kRareFold<kForm, T, Negated>,
                                     kRareFold<kForm, T, Magnitudes>,
                                     kFold<kForm, T, Squares>,
                                     kRareFold<kForm, T, Powers>,

                                     kFold<kForm, T, Exponentials<false>>,
                                     kFold<kForm, T, Exponentials<true>>,
                                     kFold<kForm, T, Dot>,
                                     kFold<kForm, T, PreluGradients>,
                                     kFold<kForm, T, Values<Sum>, Squares>,
                                     kRareFold<kForm, T, Deviations, SquaredDeviations>,
                                     kFold<kForm, T, CenteredDot, Values<Sum>>,
                                     kFold<kForm, T, Gated<CenteredDot>, Gated<Values<Sum>>>,
                                     kFold<kForm, T, ScaledCenteredDot, Scaled>,
                                     kFold<kForm, T, NormalizedDot, Values<Sum>>};

}  // namespace

const reduce::FoldKernels fold_kernels[2]{kFolds<Form::kAlong, Real>, kFolds<Form::kAcross, Real>};
const reduce::FoldKernels bf16_fold_kernels[2]{kFolds<Form::kAlong, Folded>,
                                               kFolds<Form::kAcross, Folded>};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
