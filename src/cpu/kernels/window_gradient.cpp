// The sweeps for the gradient of weights.
#include "cpu/kernels/window_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// For the taps of a segment, from the one at `first`.
template <int kTaps>
HWY_INLINE void add_totals(const Sweep& sweep, Dim first, int lanes, const Vector (&sums)[kTaps]) {
  Real* total = sweep.totals + first;
  const Dim step = sweep.slide.step.weight;
  TILEDNN_UNROLL
  for (int k = 0; k < kTaps; ++k, total += step) {
    const Vector sum =
        lanes == kLanes ? sums[k] : hn::IfThenElseZero(hn::FirstN(d, lanes), sums[k]);
    hn::Store(hn::Add(hn::Load(d, total), sum), d, total);
  }
}

/// A convolution's tile run backwards: it holds the outputs' gradients, and sums for each tap.
template <Fetch kFetch, bool kWhole>
struct GradientTile : Spot {
  static constexpr int kVectors = 1, kOutputs = kTileVectors<kWhole>;
  static constexpr int kMaxTaps = !kHasLargeTiles<kWhole> ? 3 : kFetch == Fetch::kPaired ? 4 : 7;

  HWY_INLINE void run() const {
    Vector gradients[kOutputs];
    clear(gradients);
    Stepper<const Real> from(sweep.out + at.out, sweep.slide.step.out);
    TILEDNN_FOR_OUTPUTS
    gradients[p] = kWhole ? hn::LoadU(d, from(p, v)) : load_where(used(), from(p, v), 0);
    for (const Segment& segment : sweep.segments)
      if (const uint32_t present = sources_present(segment))
        add_segment<kMaxTaps>(segment, present, gradients);
  }

  HWY_INLINE Mask used() const { return hn::FirstN(d, lanes); }

  template <int kTaps>
  HWY_INLINE void add_segment(const Segment& segment, uint32_t present,
                              const Vector (&gradients)[kOutputs]) const {
    if constexpr (kTaps > 1)
      if (segment.taps < kTaps) return add_segment<kTaps - 1>(segment, present, gradients);
    // Sets of sums take turns, to hide the latency of a multiply-add.
    constexpr int kSets = kTaps <= 3 ? kRegisters / 8 : kRegisters / 16;
    // A short tile's last sources must skip the outputs that it lacks, since 0 times inf is a NaN.
    const uint32_t unchecked = outputs == kOutputs ? present : present & ((1u << outputs) - 1);
    const Offsets step = sweep.slide.step;
    for (const Tap& tap : sweep.taps) {
      const Reader<kFetch, kWhole> read(ends, position, tap);
      const Real* source = sweep.source + (at.source + segment.source + tap.source);
      Vector sums[kSets][kTaps];
      clear(sums);
      TILEDNN_UNROLL
      for (int j = 0; j < kOutputs + kTaps - 1; ++j, source += step.source) {
        if (unchecked >> j & 1) [[likely]] {
          add_source(j, read(source, 0), gradients, kOutputs, sums[j % kSets]);
        } else if (present >> j & 1) {
          add_source(j, read(source, 0), gradients, outputs, sums[j % kSets]);
        } else if (present < 1u << j) {
          break;
        }
      }
      TILEDNN_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        TILEDNN_UNROLL
        for (int set = 1; set < kSets; ++set) sums[0][k] = hn::Add(sums[0][k], sums[set][k]);
      }
      add_totals(sweep, at.weight + segment.weight + tap.weight, kWhole ? kLanes : lanes, sums[0]);
    }
  }

  template <int kTaps>
  static HWY_INLINE void add_source(int j, Vector x, const Vector (&gradients)[kOutputs], int count,
                                    Vector (&sums)[kTaps]) {
    TILEDNN_UNROLL
    for (int k = 0; k < kTaps; ++k)
      if (j - k >= 0 && j - k < kOutputs && j - k < count)
        sums[k] = hn::MulAdd(x, gradients[j - k], sums[k]);
  }
};

/// A tile of short segments would spend its time adding to the totals. A patch instead walks along
/// some `rows`, with the sums of a few listed taps in registers. It too is one vector wide.
template <Fetch kFetch, bool kWhole>
struct Patch {
  static constexpr int kMaxTaps = 3;

  const Sweep& sweep;
  const Ends& ends;
  Offsets at;
  int32_t position;  ///< on the line
  int lanes;
  Dim rows;
  Range cols;

  template <int kTaps = kMaxTaps>
  HWY_INLINE void add_segment(const Segment& segment) const {
    if constexpr (kTaps > 1)
      if (segment.taps < kTaps) return add_segment<kTaps - 1>(segment);
    std::span taps = sweep.taps;
    for (; taps.size() >= 3; taps = taps.subspan(3)) walk<kTaps, 0, 1, 2>(segment, taps.data());
    if (taps.size() == 2) walk<kTaps, 0, 1>(segment, taps.data());
    if (taps.size() == 1) walk<kTaps, 0>(segment, taps.data());
  }

  /// Source `j` meets output `j - k` by the segment's tap `k`, for each of the listed `taps`.
  template <int kTaps, int... kEach>
  HWY_NOINLINE void walk(const Segment& segment, const Tap* taps) const {
    const Range present = segment.inside & Range{cols.begin, cols.end + kTaps - 1};
    if (present.empty()) return;
    // Only the sources from `full` to `tail` meet an output by every tap.
    const Dim full = std::clamp(cols.begin + kTaps - 1, present.begin, present.end);
    const Dim tail = std::clamp(cols.end, full, present.end);

    const Reader<kFetch, kWhole> readers[]{{ends, position, taps[kEach]}...};
    const Dim offsets[]{taps[kEach].source - taps[0].source...};
    const Offsets step = sweep.slide.step;
    const Offsets next = sweep.rows.range.size() > 1 ? sweep.rows.step * rows : sweep.groups.step;
    const Offsets ahead = sweep.ahead.empty() ? Offsets{} : next;
    const Mask used = hn::FirstN(d, lanes);
    Vector sums[sizeof...(kEach)][kTaps];
    clear(sums);
    Offsets first = at + Offsets{segment.source + taps[0].source} + step * present.begin;
    for (Dim row = rows; row > 0; --row, first = first + sweep.rows.step) {
      const Real *source = sweep.source + first.source, *out = sweep.out + first.out;
      const auto gradient = [&](int k) HWY_ATTR {
        return kWhole ? hn::LoadU(d, out - k * step.out) : load_where(used, out - k * step.out, 0);
      };
      const auto add_edge = [&](Dim j, Dim end) HWY_ATTR {
        for (; j < end; ++j, source += step.source, out += step.out) {
          const Vector x[]{readers[kEach](source + offsets[kEach], 0)...};
          TILEDNN_UNROLL
          for (int k = 0; k < kTaps; ++k) {
            if (!cols.contains(j - k)) continue;
            const Vector g = gradient(k);
            ((sums[kEach][k] = hn::MulAdd(x[kEach], g, sums[kEach][k])), ...);
          }
        }
      };
      add_edge(present.begin, full);
      Vector g[kTaps];
      clear(g);
      TILEDNN_UNROLL
      for (int k = 1; k < kTaps; ++k)
        if (full < tail) g[k - 1] = gradient(k);
      for (Dim left = tail - full; left > 0; --left, source += step.source, out += step.out) {
        TILEDNN_UNROLL
        for (int k = kTaps - 1; k > 0; --k) g[k] = g[k - 1];
        g[0] = gradient(0);
        hwy::Prefetch(out + ahead.out);
        hwy::Prefetch(source + offsets[sizeof...(kEach) - 1] + ahead.source);
        (add_source(readers[kEach](source + offsets[kEach], 0), g, sums[kEach]), ...);
      }
      add_edge(tail, present.end);
    }
    (add_totals(sweep, at.weight + segment.weight + taps[kEach].weight, kWhole ? kLanes : lanes,
                sums[kEach]),
     ...);
  }

  template <int kTaps>
  static HWY_INLINE void add_source(Vector x, const Vector (&gradients)[kTaps],
                                    Vector (&sums)[kTaps]) {
    TILEDNN_UNROLL
    for (int k = 0; k < kTaps; ++k) sums[k] = hn::MulAdd(x, gradients[k], sums[k]);
  }
};

template <Fetch kFetch, bool kWhole>
HWY_INLINE void sweep_patches(const Sweep& sweep) {
  constexpr Dim kPixels = 256;  // keeps sums short
  const Loop &rows = sweep.rows, &vectors = sweep.vectors;
  const Dim width = even_piece(sweep.slide.range.size(), kPixels);
  const Dim height = even_piece(rows.range.size(), kPixels / width);
  for_each_plane(sweep, [&](const Ends& ends, Offsets origin) HWY_ATTR {
    Range{0, rows.range.size()}.in_pieces(height, [&](Range down) HWY_ATTR {
      sweep.slide.range.in_pieces(width, [&](Range cols) HWY_ATTR {
        Offsets at = origin + rows.step * down.begin;
        for (Dim v = vectors.range.begin; v < vectors.range.end; ++v, at = at + vectors.step) {
          const int32_t position = v * vectors.step.source;
          const Patch<kFetch, kWhole> patch{sweep,       ends, at, position, lanes_of(sweep, v),
                                            down.size(), cols};
          for (const Segment& segment : sweep.segments) patch.add_segment(segment);
        }
      });
    });
  });
}

/// A long tile's gradients stay in registers for all the inputs of a group, which a patch's do not.
template <Fetch kFetch, bool kWhole>
void sweep_gradient(const Sweep& sweep) {
  if constexpr (kHasLargeTiles<kWhole> &&
                (kFetch == Fetch::kInOrder || (kWhole && kRegisters < 32))) {
    const auto is_short = [](const Segment& each) {
      return each.taps <= Patch<kFetch, kWhole>::kMaxTaps;
    };
    if (std::ranges::all_of(sweep.segments, is_short)) return sweep_patches<kFetch, kWhole>(sweep);
  }
  run_sweep<GradientTile<kFetch, kWhole>>(sweep);
}

/// Blocks are to be wide enough for patches.
template <Fetch kFetch, bool kWhole>
constexpr SweepKernel kKernel{sweep_gradient<kFetch, kWhole>, 64, 1,
                              GradientTile<kFetch, kWhole>::kMaxTaps};

}  // namespace

extern const std::array<SweepKernels, 3> gradient_sweeps{
    {{kKernel<Fetch::kInOrder, false>, kKernel<Fetch::kInOrder, true>},
     {kKernel<Fetch::kPermuted, false>, kKernel<Fetch::kPermuted, true>},
     {kKernel<Fetch::kPaired, false>}}};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
