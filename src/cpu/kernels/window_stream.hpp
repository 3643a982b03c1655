// A sweep for channels-last pooling windows that share few sources. Its time is that of reading
// them, so it keeps to the order of memory: one output at a time, across all its channels.
#pragma once

#include "cpu/kernels/window_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <Reduction kReduction>
class Stream {
 public:
  static void run(const Sweep& sweep) {
    Stream stream(sweep);
    const Loop &planes = sweep.planes, &rows = sweep.rows, &slide = sweep.slide;
    Range interior = slide.range;
    for (const Segment& segment : sweep.segments) interior = interior & segment.inside;
    for (Dim plane = planes.range.begin; plane < planes.range.end; ++plane) {
      for (Dim row = rows.range.begin; row < rows.range.end; ++row) {
        const Offsets step{slide.step.source, slide.step.out};
        Offsets at = sweep.origin + planes.step * plane + rows.step * row +
                     step * slide.range.begin + sweep.vectors.start();
        for (Dim p = slide.range.begin; p < slide.range.end; ++p, at = at + step) {
          if (p <= interior.begin || p >= interior.end) stream.list_taps(p);
          stream.reduce_pixel(at);
        }
      }
    }
  }

 private:
  using Op = std::conditional_t<kReduction == Reduction::kAverage, Sum, Maximum>;

  HWY_INLINE explicit Stream(const Sweep& sweep)
      : sweep_(sweep),
        channels_(std::min(sweep.vectors.range.end * kLanes, sweep.line.outputs) -
                  sweep.vectors.range.begin * kLanes) {}

  HWY_INLINE void list_taps(Dim output) {
    count_ = 0;
    for (const Tap& tap : sweep_.taps)
      for (const Segment& segment : sweep_.segments)
        if (segment.inside.contains(output))
          taps_[count_++] = {tap.source + segment.source, tap.weight + segment.weight};
    if (kReduction == Reduction::kAverage)
      scale_ = 1 / (sweep_.divisor != 0 ? sweep_.divisor : std::max(count_, 1));
  }

  HWY_INLINE void reduce_pixel(Offsets at) const {
    const Offsets step{kLanes, kLanes};
    Dim left = channels_;
    for (; left >= 4 * kLanes; left -= 4 * kLanes, at = at + step * 4) reduce<4>(at, kLanes);
    for (; left >= kLanes; left -= kLanes, at = at + step) reduce<1>(at, kLanes);
    if (left > 0) reduce<1>(at, static_cast<int>(left));
  }

  template <class Step, int kVectors, class State>
  HWY_INLINE void add_taps(const Offsets& at, int lanes, State (&states)[kVectors]) const {
    for (int i = 0; i < count_; ++i) {
      const Real* const source = sweep_.source + (at.source + taps_[i].source);
      const Vector index =
          hn::Set(d, Step::kWeighs ? sweep_.weights[at.weight + taps_[i].weight] : 0);
      TILEDNN_FOR_TILE(1) {
        const Vector x = lanes == kLanes ? hn::LoadU(d, source + v * kLanes)
                                         : load_where(hn::FirstN(d, lanes), source, 0);
        states[v] = Step::step(states[v], x, index);
      }
    }
  }

  template <int kVectors>
  HWY_INLINE void reduce(const Offsets& at, int lanes) const {
    const bool is_empty_maximum = std::is_same_v<Op, Maximum> && count_ == 0;
    const Vector start =
        hn::Set(d, is_empty_maximum ? std::numeric_limits<Real>::lowest() : Op::kNeutral);
    Vector values[kVectors];
    TILEDNN_FOR_TILE(1) values[v] = start;
    add_taps<Op>(at, lanes, values);
    TILEDNN_FOR_TILE(1) {
      if (kReduction == Reduction::kAverage) values[v] = hn::Mul(values[v], hn::Set(d, scale_));
      store(values[v], sweep_.out + at.out + v * kLanes, lanes);
    }
    if constexpr (kReduction == Reduction::kLocatedMaximum) {
      Search::State searches[kVectors];
      TILEDNN_FOR_TILE(1) searches[v] = Search::start(values[v]);
      add_taps<Search>(at, lanes, searches);
      TILEDNN_FOR_TILE(1) {
        const Dim to = at.out + v * kLanes;
        if (sweep_.winners_are_bytes)
          Search::store(searches[v], static_cast<uint8_t*>(sweep_.winners) + to, lanes);
        else
          Search::store(searches[v], static_cast<int32_t*>(sweep_.winners) + to, lanes);
      }
    }
  }

  const Sweep& sweep_;
  const Dim channels_;
  struct {
    Dim source, weight;
  } taps_[SweepKernels::kMaxStreamedTaps];
  int count_ = 0;
  Real scale_ = 1;
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
