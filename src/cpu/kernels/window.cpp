// The sweep: one register tile for depthwise and small-group convolution and for pooling.
#include "cpu/kernels/window.hpp"

#include <type_traits>

#include "cpu/kernels/lines.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

void fold_sum(const Fold&);
void fold_maximum(const Fold&);

namespace {

constexpr int kTile = kRegisters / 2;

constexpr int max_taps(Reduction reduction, Fetch fetch) {
  if (reduction != Reduction::kWeightedSum) return 3;
  return fetch == Fetch::kPaired ? 4 : 7;
}

/// Up to `kTile` outputs along the sliding axis, of one vector each.
struct Tile {
  const Sweep& sweep;
  Place place;
  Offsets at;
  Dim first;  ///< along the sliding axis
  int outputs, lanes;
};

/// Adds one segment to a tile. Bit `j` of `present` says whether its source `j` is to be read, so
/// one body serves whole tiles, short ones and those that meet padding.
template <class Op, Fetch kFetch, int kTaps, class State>
HWY_INLINE void add_segment(const Tile& tile, const Segment& segment, uint32_t present,
                            State (&states)[kTile]) {
  const Sweep& sweep = tile.sweep;
  const Offsets step = sweep.slide.step;
  for (const Tap& tap : sweep.taps) {
    const Reader<kFetch> read(tile.place, tap);
    Vector weights[kTaps] = {};
    if constexpr (std::is_same_v<Op, WeightedSum> || std::is_same_v<Op, Search>) {
      const float* weight = sweep.weights + (tile.at.weight + segment.weight + tap.weight);
      TILEDNN_UNROLL
      for (int k = 0; k < kTaps; ++k, weight += step.weight) {
        weights[k] = sweep.broadcasts ? hn::Set(d, *weight) : hn::LoadU(d, weight);
        if (std::is_same_v<Op, Search>) weights[k] = read.where_inside(weights[k], hn::Inf(d));
      }
    }
    const float* source = sweep.source + (tile.at.source + segment.source + tap.source);
    TILEDNN_UNROLL
    for (int j = 0; j < kTile + kTaps - 1; ++j, source += step.source) {
      if (!(present >> j & 1)) [[unlikely]] {
        if (present >> j == 0) break;
        continue;
      }
      const Vector x = read(source, Op::kNeutral);
      TILEDNN_UNROLL
      for (int k = 0; k < kTaps; ++k)
        if (j - k >= 0 && j - k < kTile) states[j - k] = Op::step(states[j - k], x, weights[k]);
    }
  }
}

template <class Op, Fetch kFetch, int kMaxTaps, class State>
HWY_INLINE void add_any_segment(const Tile& tile, const Segment& segment, uint32_t present,
                                State (&states)[kTile]) {
  if constexpr (kMaxTaps > 1)
    if (segment.taps < kMaxTaps)
      return add_any_segment<Op, kFetch, kMaxTaps - 1>(tile, segment, present, states);
  add_segment<Op, kFetch, kMaxTaps>(tile, segment, present, states);
}

template <class Op, Fetch kFetch, int kMaxTaps, class State>
HWY_INLINE void reduce(const Tile& tile, State (&states)[kTile]) {
  for (const Segment& segment : tile.sweep.segments) {
    const Dim begin = std::max<Dim>(segment.inside.begin - tile.first, 0);
    const Dim end = std::min<Dim>(segment.inside.end - tile.first, tile.outputs + segment.taps - 1);
    if (begin < end)
      add_any_segment<Op, kFetch, kMaxTaps>(tile, segment, (1u << end) - (1u << begin), states);
  }
}

HWY_INLINE void store_tile(const Tile& tile, const Vector (&values)[kTile]) {
  float* out = tile.sweep.out + tile.at.out;
  const Dim step = tile.sweep.slide.step.out;
  TILEDNN_UNROLL
  for (int p = 0; p < kTile; ++p, out += step) {
    if (p == tile.outputs) break;
    store(values[p], out, tile.lanes);
  }
}

template <Fetch kFetch>
HWY_INLINE void convolve(const Tile& tile) {
  const Finish& finish = tile.sweep.finish;
  Vector bias = hn::Zero(d);
  if (finish.bias) {
    const float* from = finish.bias + tile.at.bias;
    bias = tile.sweep.broadcasts ? hn::Set(d, *from) : load(from, tile.lanes);
  }
  Vector sums[kTile];
  TILEDNN_UNROLL
  for (Vector& sum : sums) sum = bias;
  reduce<WeightedSum, kFetch, max_taps(Reduction::kWeightedSum, kFetch)>(tile, sums);
  if (finish.clamps()) {
    const Vector low = hn::Set(d, finish.low), high = hn::Set(d, finish.high);
    TILEDNN_UNROLL
    for (Vector& sum : sums) sum = clamp(sum, low, high);
  }
  store_tile(tile, sums);
}

/// The taps of a tile's outputs that are not padding.
template <Fetch kFetch>
class Counts {
 public:
  HWY_INLINE explicit Counts(const Tile& tile) : across_(hn::Zero(d)) {
    for (const Tap& tap : tile.sweep.taps) {
      const Reader<kFetch> read(tile.place, tap);
      across_ = hn::Add(across_, read.where_inside(hn::Set(d, 1), hn::Zero(d)));
    }
    for (int p = 0; p < kTile; p += kLanes) {
      const Vector first = hn::Iota(d, p);
      Vector count = hn::Zero(d);
      for (const Segment& segment : tile.sweep.segments) {
        const Vector begin = hn::Max(first, hn::Set(d, segment.inside.begin - tile.first));
        const Vector end = hn::Min(hn::Add(first, hn::Set(d, segment.taps)),
                                   hn::Set(d, segment.inside.end - tile.first));
        count = hn::Add(count, hn::ZeroIfNegative(hn::Sub(end, begin)));
      }
      hn::StoreU(count, d, along_ + p);
    }
  }
  HWY_INLINE Vector operator[](int output) const {
    return hn::Mul(across_, hn::Set(d, along_[output]));
  }

 private:
  Vector across_;
  float along_[kTile];
};

template <Fetch kFetch>
HWY_INLINE void average(const Tile& tile) {
  Vector sums[kTile] = {};
  reduce<Sum, kFetch, max_taps(Reduction::kAverage, kFetch)>(tile, sums);
  if (tile.sweep.divisor == 0) {
    const Counts<kFetch> counts(tile);
    TILEDNN_UNROLL
    for (int p = 0; p < kTile; ++p) sums[p] = hn::Div(sums[p], hn::Max(counts[p], hn::Set(d, 1)));
  } else {
    const Vector scale = hn::Set(d, 1 / tile.sweep.divisor);
    TILEDNN_UNROLL
    for (Vector& sum : sums) sum = hn::Mul(sum, scale);
  }
  store_tile(tile, sums);
}

/// A second pass over sources that are still in L1 needs no rule for ties, and no order of taps.
template <Fetch kFetch>
HWY_INLINE void locate(const Tile& tile, const Vector (&maxima)[kTile]) {
  const Sweep& sweep = tile.sweep;
  Search::State searches[kTile];
  TILEDNN_UNROLL
  for (int p = 0; p < kTile; ++p) searches[p] = Search::start(maxima[p]);
  reduce<Search, kFetch, max_taps(Reduction::kLocatedMaximum, kFetch)>(tile, searches);

  Indices winners[kTile];
  TILEDNN_UNROLL
  for (int p = 0; p < kTile; ++p) winners[p] = Search::result(searches[p]);
  const hn::Rebind<uint8_t, Floats> bytes;
  for (Dim p = 0, at = tile.at.out; p < tile.outputs; ++p, at += sweep.slide.step.out) {
    if (sweep.winners_are_bytes)
      hn::StoreN(hn::DemoteTo(bytes, winners[p]), bytes, static_cast<uint8_t*>(sweep.winners) + at,
                 tile.lanes);
    else
      hn::StoreN(winners[p], di, static_cast<int32_t*>(sweep.winners) + at, tile.lanes);
  }
}

template <Reduction kReduction, Fetch kFetch>
HWY_INLINE void maximize(const Tile& tile) {
  Vector maxima[kTile];
  TILEDNN_UNROLL
  for (Vector& maximum : maxima) maximum = hn::Set(d, Maximum::kNeutral);
  reduce<Maximum, kFetch, max_taps(kReduction, kFetch)>(tile, maxima);
  if (tile.sweep.divisor == 0) {
    const Counts<kFetch> counts(tile);
    const Vector lowest = hn::Set(d, std::numeric_limits<float>::lowest());
    TILEDNN_UNROLL
    for (int p = 0; p < kTile; ++p)
      maxima[p] = hn::IfThenElse(hn::Eq(counts[p], hn::Zero(d)), lowest, maxima[p]);
  }
  store_tile(tile, maxima);
  if constexpr (kReduction == Reduction::kLocatedMaximum) locate<kFetch>(tile, maxima);
}

template <Reduction kReduction, Fetch kFetch>
HWY_INLINE void sweep_row(const Sweep& sweep, Offsets origin) {
  const Loop &slide = sweep.slide, &vectors = sweep.vectors;
  for (Dim first = slide.range.begin; first < slide.range.end; first += kTile) {
    const int outputs = std::min<Dim>(kTile, slide.range.end - first);
    Offsets at = origin + Offsets{slide.step.source, slide.step.out} * first +
                 vectors.step * vectors.range.begin;
    for (Dim v = vectors.range.begin; v < vectors.range.end; ++v, at = at + vectors.step) {
      const int lanes = std::min(vectors.step.out, sweep.line.outputs - v * vectors.step.out);
      const Tile tile{sweep, {sweep.line, v * vectors.step.source}, at, first, outputs, lanes};
      if constexpr (kReduction == Reduction::kWeightedSum)
        convolve<kFetch>(tile);
      else if constexpr (kReduction == Reduction::kAverage)
        average<kFetch>(tile);
      else
        maximize<kReduction, kFetch>(tile);
    }
  }
}

template <Reduction kReduction, Fetch kFetch>
void run_sweep(const Sweep& sweep) {
  const Loop &groups = sweep.groups, &planes = sweep.planes, &rows = sweep.rows;
  for (Dim group = groups.range.begin; group < groups.range.end; ++group)
    for (Dim plane = planes.range.begin; plane < planes.range.end; ++plane)
      for (Dim row = rows.range.begin; row < rows.range.end; ++row)
        sweep_row<kReduction, kFetch>(
            sweep, sweep.origin + groups.step * group + planes.step * plane + rows.step * row);
}

template <Reduction kReduction, Fetch kFetch>
constexpr SweepKernel kSweep{run_sweep<kReduction, kFetch>, max_taps(kReduction, kFetch)};

template <Reduction kReduction>
constexpr std::array kSweeps{kSweep<kReduction, Fetch::kInOrder>,
                             kSweep<kReduction, Fetch::kPermuted>,
                             kSweep<kReduction, Fetch::kPaired>};

}  // namespace

extern const WindowKernels window_kernels{
    kTile,
    {kSweeps<Reduction::kWeightedSum>, kSweeps<Reduction::kAverage>, kSweeps<Reduction::kMaximum>,
     kSweeps<Reduction::kLocatedMaximum>},
    fold_sum,
    fold_maximum};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
