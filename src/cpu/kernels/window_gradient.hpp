// The window family's kernels for backward passes.
#pragma once

#include "cpu/kernels/window_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// A convolution's tile run backwards: it holds the outputs' gradients, and sums for each tap.
template <Fetch kFetch, bool kWhole>
struct GradientTile : Spot {
  static constexpr int kVectors = 1, kOutputs = kRegisters / 2;
  static constexpr int kMaxTaps = kFetch == Fetch::kPaired ? 4 : 7;

  HWY_INLINE void run() const {
    Vector gradients[kOutputs] = {};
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
      Vector sums[kSets][kTaps] = {};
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
      Real* total = sweep.totals + (at.weight + segment.weight + tap.weight);
      TILEDNN_UNROLL
      for (int k = 0; k < kTaps; ++k, total += step.weight) {
        TILEDNN_UNROLL
        for (int set = 1; set < kSets; ++set) sums[0][k] = hn::Add(sums[0][k], sums[set][k]);
        const Vector sum = kWhole ? sums[0][k] : hn::IfThenElseZero(used(), sums[0][k]);
        hn::Store(hn::Add(hn::Load(d, total), sum), d, total);
      }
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

template <Fetch kFetch, bool kWhole>
constexpr SweepKernel kGradientKernel = kSweepKernel<GradientTile<kFetch, kWhole>>;

constexpr std::array<SweepKernels, 3> kGradientSweeps{
    {{kGradientKernel<Fetch::kInOrder, false>, kGradientKernel<Fetch::kInOrder, true>},
     {kGradientKernel<Fetch::kPermuted, false>, kGradientKernel<Fetch::kPermuted, true>},
     {kGradientKernel<Fetch::kPaired, false>}}};

/// `kVectors` of one pixel's channels, each with `lanes`.
template <int kVectors>
HWY_INLINE void route_vectors(const Route& job, Dim pixel, Dim channel, Dim lanes) {
  const hn::Rebind<uint8_t, Floats> bytes;
  Vector gradients[kVectors];
  Indices winners[kVectors];
  TILEDNN_FOR_TILE(1) {
    gradients[v] = load(&job.gradients(pixel, 0) + channel + v * kLanes, lanes);
    const uint8_t* from = &job.winners(pixel, 0) + channel + v * kLanes;
    const auto narrow = lanes == kLanes ? hn::LoadU(bytes, from) : hn::LoadN(bytes, from, lanes);
    winners[v] = hn::BitCast(di, hn::PromoteTo(du, narrow));
  }
  Real* const out = &job.out(pixel, 0) + channel;
  for (const Tap& tap : job.taps) {
    const Indices index = hn::Set(di, tap.weight);
    TILEDNN_FOR_TILE(1) {
      Real* const to = out + tap.source + v * kLanes;
      const Mask won = hn::RebindMask(d, hn::Eq(winners[v], index));
      store(hn::Add(load(to, lanes), hn::IfThenElseZero(won, gradients[v])), to, lanes);
    }
  }
}

inline void route(const Route& job) {
  constexpr int kVectors = 4;
  for (Dim pixel = 0; pixel < job.pixels; ++pixel) {
    Dim channel = 0;
    for (; channel + kVectors * kLanes <= job.channels; channel += kVectors * kLanes)
      route_vectors<kVectors>(job, pixel, channel, kLanes);
    for (; channel + kLanes <= job.channels; channel += kLanes)
      route_vectors<1>(job, pixel, channel, kLanes);
    if (channel < job.channels) route_vectors<1>(job, pixel, channel, job.channels - channel);
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
