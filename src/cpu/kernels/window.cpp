// The sweep: one register tile for depthwise and small-group convolution and for pooling.
#include "cpu/kernels/window.hpp"

#include "cpu/kernels/window_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

void fold_sum(const Fold&);
void fold_maximum(const Fold&);
template <Reduction>
void stream(const Sweep&);
const SweepKernel* find_squares(Reduction, Dim kernel, Dim stride, bool transposed);
void route_rows(const Sweep&);
void scatter(const Scatter&);
extern const std::array<SweepKernels, 3> gradient_sweeps;

namespace {

/// `kVectors` along the line, for each of up to `kOutputs` along the sliding axis.
template <Reduction kReduction, Fetch kFetch, bool kWhole, int kWidth = 1>
struct Tile : Spot {
  static constexpr int kVectors = kWidth, kOutputs = kTileVectors<kWhole> / kVectors;
  static constexpr int kMaxTaps =
      !kHasLargeTiles<kWhole> || kReduction == Reduction::kLocatedMaximum || kVectors > 1 ? 3
      : kFetch == Fetch::kPaired                                                          ? 4
                                                                                          : 7;
  using Read = Reader<kFetch, kWhole>;
  using Values = Vector[kOutputs][kVectors];

  HWY_INLINE void run() const {
    if constexpr (kReduction == Reduction::kWeightedSum)
      convolve();
    else if constexpr (kReduction == Reduction::kAverage)
      average();
    else
      maximize();
  }

  /// Gives source `j` of each tap to `states[j - k]`, with weight `k`. It is read only if bit `j`
  /// of `present` is set, so one body serves whole tiles, short ones and those that meet padding.
  template <class Op, int kTaps, int kStates, class State>
  HWY_INLINE void add_taps(const Segment& segment, uint32_t present,
                           State (&states)[kStates][kVectors]) const {
    const Dim source_step = sweep.slide.step.source, weight_step = sweep.slide.step.weight;
    const Real* const sources = sweep.source + (at.source + segment.source);
    for (const Tap& tap : sweep.taps) {
      const Read read(ends, position, tap);
      Vector weights[kTaps][kVectors];
      clear(weights);
      if constexpr (Op::kWeighs) {
        const Real* weight = sweep.weights + (at.weight + segment.weight + tap.weight);
        TILEDNN_UNROLL
        for (int k = 0; k < kTaps; ++k, weight += weight_step) {
          TILEDNN_UNROLL
          for (int v = 0; v < kVectors; ++v) weights[k][v] = load_weight(read, weight, v);
        }
      }
      const Real* source = sources + tap.source;
      TILEDNN_UNROLL
      for (int j = 0; j < kStates + kTaps - 1; ++j, source += source_step) {
        if (!(present >> j & 1)) [[unlikely]] {
          if (present < 1u << j) break;
          continue;
        }
        TILEDNN_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const Vector x = read(source + v * kLanes, Op::kNeutral);
          TILEDNN_UNROLL
          for (int k = 0; k < kTaps; ++k)
            if (j - k >= 0 && j - k < kStates)
              states[j - k][v] = Op::step(states[j - k][v], x, weights[k][v]);
        }
      }
    }
  }

  HWY_INLINE Vector load_weight(const Read& read, const Real* weight, int v) const {
    if constexpr (kReduction == Reduction::kLocatedMaximum)
      return read.where_inside(hn::Set(d, *weight), hn::Inf(d));
    return !kWhole && sweep.broadcasts ? hn::Set(d, *weight)
                                       : hn::LoadU(d, weight + v * sweep.vectors.step.weight);
  }

  /// Without weights a window is separable: each source's taps on the other axes are reduced once.
  template <class Op, int kTaps, class State>
  HWY_INLINE void add_segment(const Segment& segment, uint32_t present,
                              State (&states)[kOutputs][kVectors]) const {
    if constexpr (kTaps > 1)
      if (segment.taps < kTaps) return add_segment<Op, kTaps - 1>(segment, present, states);
    if constexpr (Op::kWeighs || kTaps == 1) {
      add_taps<Op, kTaps>(segment, present, states);
    } else {
      Vector columns[kOutputs + kTaps - 1][kVectors];
      TILEDNN_FOR_TILE(kOutputs + kTaps - 1) columns[p][v] = hn::Set(d, Op::kNeutral);
      add_taps<Op, 1>(segment, present, columns);
      TILEDNN_FOR_OUTPUTS {
        TILEDNN_UNROLL
        for (int k = 0; k < kTaps; ++k) states[p][v] = Op::step(states[p][v], columns[p + k][v]);
      }
    }
  }

  template <class Op, class State>
  HWY_INLINE void reduce(State (&states)[kOutputs][kVectors]) const {
    for (const Segment& segment : sweep.segments)
      if (const uint32_t present = sources_present(segment))
        add_segment<Op, kMaxTaps>(segment, present, states);
  }

  HWY_INLINE void store_values(const Values& values) const {
    Stepper out(sweep.out + at.out, sweep.slide.step.out);
    // Where masks are free, use one always: a plain store trains a prefetcher that follows the
    // tile's strides into other threads' rows, and takes their cache lines.
    if (HWY_MEM_OPS_MIGHT_FAULT && (kWhole || lanes == kLanes)) {
      TILEDNN_FOR_OUTPUTS hn::StoreU(values[p][v], d, out(p, v));
    } else {
      TILEDNN_FOR_OUTPUTS hn::StoreN(values[p][v], d, out(p, v), lanes);
    }
  }

  HWY_INLINE void convolve() const {
    const Finish& finish = sweep.finish;
    Vector biases[kVectors];
    clear(biases);
    if (finish.bias) {
      const Real* bias = finish.bias + at.bias;
      TILEDNN_UNROLL
      for (int v = 0; v < kVectors; ++v)
        biases[v] = !kWhole && sweep.broadcasts ? hn::Set(d, *bias)
                                                : load(bias + v * kLanes, kWhole ? kLanes : lanes);
    }
    Values sums;
    TILEDNN_FOR_TILE(kOutputs) sums[p][v] = biases[v];
    reduce<WeightedSum>(sums);
    if (finish.beta != 0) {
      Stepper<const Real> old(sweep.out + at.out, sweep.slide.step.out);
      const Mask used = hn::FirstN(d, lanes);
      TILEDNN_FOR_OUTPUTS {
        const Vector x = HWY_MEM_OPS_MIGHT_FAULT && kWhole ? hn::LoadU(d, old(p, v))
                                                           : load_where(used, old(p, v), 0);
        sums[p][v] = hn::MulAdd(x, hn::Set(d, finish.beta), sums[p][v]);
      }
    }
    if (finish.clamps()) {
      const Vector low = hn::Set(d, finish.low), high = hn::Set(d, finish.high);
      TILEDNN_FOR_TILE(kOutputs) sums[p][v] = clamp(sums[p][v], low, high);
    }
    store_values(sums);
  }

  /// The taps that are not padding: a count for each lane, times one for each output.
  HWY_INLINE Vector count_taps(Real (&along)[kTileVectors<kWhole>]) const {
    for (int p = 0; p < kOutputs; p += kLanes) {
      const Vector own = hn::Iota(d, p);
      Vector count = hn::Zero(d);
      for (const Segment& segment : sweep.segments) {
        const Range inside = segment.inside - first;
        const Vector begin = hn::Max(own, hn::Set(d, inside.begin));
        const Vector end = hn::Min(hn::Add(own, hn::Set(d, segment.taps)), hn::Set(d, inside.end));
        count = hn::Add(count, hn::ZeroIfNegative(hn::Sub(end, begin)));
      }
      hn::StoreU(count, d, along + p);
    }
    Vector across = hn::Zero(d);
    for (const Tap& tap : sweep.taps)
      across = hn::Add(across, Read(ends, position, tap).where_inside(hn::Set(d, 1), hn::Zero(d)));
    return across;
  }

  HWY_INLINE void average() const {
    Values sums;
    clear(sums);
    reduce<Sum>(sums);
    if (sweep.divisor == 0) {
      const Vector one = hn::Set(d, 1);
      Real along[kTileVectors<kWhole>];
      const Vector across = hn::Div(one, hn::Max(count_taps(along), one));
      for (int p = 0; p < kOutputs; p += kLanes)
        hn::StoreU(hn::Div(one, hn::Max(hn::LoadU(d, along + p), one)), d, along + p);
      TILEDNN_FOR_OUTPUTS sums[p][v] = hn::Mul(sums[p][v], hn::Mul(across, hn::Set(d, along[p])));
    } else {
      const Vector scale = hn::Set(d, 1 / sweep.divisor);
      TILEDNN_FOR_TILE(kOutputs) sums[p][v] = hn::Mul(sums[p][v], scale);
    }
    store_values(sums);
  }

  HWY_INLINE void maximize() const {
    Values maxima;
    TILEDNN_FOR_TILE(kOutputs) maxima[p][v] = hn::Set(d, Maximum::kNeutral);
    reduce<Maximum>(maxima);
    if (sweep.divisor == 0) {
      Real along[kTileVectors<kWhole>];
      const Vector across = count_taps(along);
      const Vector lowest = hn::Set(d, std::numeric_limits<Real>::lowest());
      TILEDNN_FOR_OUTPUTS {
        const Mask empty = hn::Eq(hn::Mul(across, hn::Set(d, along[p])), hn::Zero(d));
        maxima[p][v] = hn::IfThenElse(empty, lowest, maxima[p][v]);
      }
    }
    store_values(maxima);
    if constexpr (kReduction == Reduction::kLocatedMaximum) locate(maxima);
  }

  /// A second pass over sources that are still in L1 needs no rule for ties, and no order of taps.
  HWY_INLINE void locate(const Values& maxima) const {
    Search::State searches[kOutputs][kVectors];
    TILEDNN_FOR_TILE(kOutputs) searches[p][v] = Search::start(maxima[p][v]);
    reduce<Search>(searches);
    const Dim step = sweep.slide.step.out;
    if (sweep.winners_are_bytes) {
      Stepper out(static_cast<uint8_t*>(sweep.winners) + at.out, step);
      TILEDNN_FOR_OUTPUTS Search::store(searches[p][v], out(p, v), kWhole ? kLanes : lanes);
    } else {
      Stepper out(static_cast<int32_t*>(sweep.winners) + at.out, step);
      TILEDNN_FOR_OUTPUTS Search::store(searches[p][v], out(p, v), lanes);
    }
  }
};

template <Reduction kReduction, Fetch kFetch>
constexpr SweepKernels shapes() {
  SweepKernels kernels{};
  // Few poolings could use it, and a paired fetch serves them too.
  if constexpr (kFetch != Fetch::kPermuted || kReduction == Reduction::kWeightedSum ||
                kHasLargeTiles<false>)
    kernels.partial = kSweepKernel<Tile<kReduction, kFetch, false>>;
  // A located maximum of whole vectors is nearly always a stream.
  if constexpr (kReduction == Reduction::kWeightedSum
                    ? kFetch != Fetch::kPaired
                    : kFetch == Fetch::kInOrder && kReduction != Reduction::kLocatedMaximum) {
    kernels.whole = kSweepKernel<Tile<kReduction, kFetch, true>>;
    if constexpr (kHasLargeTiles<false>)
      kernels.wide = kSweepKernel<Tile<kReduction, kFetch, true, kRegisters / 8>>;
  }
  if constexpr (kFetch == Fetch::kInOrder)
    kernels.stream = {stream<kReduction>, SweepKernels::kStreamedPixels, 1, 1};
  return kernels;
}

template <Reduction kReduction>
constexpr std::array kSweeps{shapes<kReduction, Fetch::kInOrder>(),
                             shapes<kReduction, Fetch::kPermuted>(),
                             shapes<kReduction, Fetch::kPaired>()};

}  // namespace

extern const WindowKernels window_kernels{
    {&kSweeps<Reduction::kWeightedSum>, &kSweeps<Reduction::kAverage>,
     &kSweeps<Reduction::kMaximum>, &kSweeps<Reduction::kLocatedMaximum>, &gradient_sweeps},
    find_squares,
    fold_sum,
    fold_maximum,
    stream<Reduction::kRoutedSum>,
    route_rows,
    scatter};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
