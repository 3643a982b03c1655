// Streams: sweeps whose outputs share no loads. Their time is that of moving the data, so they keep
// close to the order of memory, and spend little on each tile.
#include "cpu/kernels/window_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr int kPixels = SweepKernels::kStreamedPixels;

/// The first `count` winners, as u8 or s32.
template <class T>
HWY_INLINE Indices load_winners(const T* from, Dim count) {
  const hn::Rebind<T, Floats> narrow;
  const auto winners = count >= kLanes ? hn::LoadU(narrow, from) : hn::LoadN(narrow, from, count);
  if constexpr (sizeof(T) == sizeof(Lane))
    return winners;
  else
    return hn::PromoteTo(di, winners);
}

HWY_INLINE Vector add_where(hn::Mask<decltype(di)> won, Vector sum, Vector gradient) {
#if HWY_TARGET <= HWY_AVX3
  return hn::MaskedAddOr(sum, hn::RebindMask(d, won), sum, gradient);
#else
  return hn::Add(sum, hn::IfThenElseZero(hn::RebindMask(d, won), gradient));
#endif
}

/// Calls `body` with a job's winners, as a pointer of their type.
HWY_INLINE void with_winners(const auto& job, const auto& body) {
  job.winners_are_bytes ? body(static_cast<uint8_t*>(job.winners))
                        : body(static_cast<int32_t*>(job.winners));
}

/// For values from 0 to about `Windows::kMaxReach`.
HWY_INLINE Indices divide(Indices values, Dim divisor) {
  const Vector middle = hn::Add(hn::ConvertTo(d, values), hn::Set(d, 0.5));
  return hn::ConvertInRangeTo(di, hn::Mul(middle, hn::Set(d, Real{1} / divisor)));
}

/// `kVectors` of the channels of `kOutputs` pixels. Each vector has `lanes` of them.
template <Reduction kReduction, int kOutputs, int kVectors>
struct Tile {
  using Values = Vector[kOutputs][kVectors];

  const Sweep& sweep;
  Offsets at;
  int lanes;
  Real scale;

  HWY_INLINE void run() const {
    Values values;
    if constexpr (kReduction == Reduction::kWeightedSum) {
      convolve(values);
    } else if constexpr (kReduction == Reduction::kAverage) {
      average(values);
    } else if constexpr (kReduction != Reduction::kRoutedSum) {
      if (!maximize<false>(values)) [[unlikely]]
        maximize<true>(values);
    } else {
      with_winners(sweep, [&](const auto* winners) HWY_ATTR { route(winners, values); });
    }
    Stepper out(sweep.out + at.out, sweep.slide.step.out);
    TILEDNN_FOR_TILE(kOutputs) store(values[p][v], out(p, v), lanes);
  }

  HWY_INLINE Vector read(const Real* from) const {
    return lanes == kLanes ? hn::LoadU(d, from) : load_where(hn::FirstN(d, lanes), from, 0);
  }

  template <class T>
  HWY_INLINE Stepper<const T> sources(const T* tensor, const Tap& tap) const {
    return {tensor + at.source + tap.source, sweep.slide.step.source};
  }

  HWY_INLINE void average(Values& sums) const {
    TILEDNN_FOR_TILE(kOutputs) sums[p][v] = hn::Zero(d);
    for (const Tap& tap : sweep.taps) {
      Stepper from = sources(sweep.source, tap);
      TILEDNN_FOR_TILE(kOutputs) sums[p][v] = hn::Add(sums[p][v], read(from(p, v)));
    }
    TILEDNN_FOR_TILE(kOutputs) sums[p][v] = hn::Mul(sums[p][v], hn::Set(d, scale));
  }

  HWY_INLINE void convolve(Values& sums) const {
    const Finish& finish = sweep.finish;
    TILEDNN_FOR_TILE(1)
    sums[0][v] = finish.bias ? read(finish.bias + at.bias + v * kLanes) : hn::Zero(d);
    TILEDNN_FOR_TILE(kOutputs) sums[p][v] = sums[0][v];
    for (const Tap& tap : sweep.taps) {
      Vector weights[kVectors];
      const Real* weight = sweep.weights + at.weight + tap.weight;
      TILEDNN_FOR_TILE(1) weights[v] = hn::LoadU(d, weight + v * sweep.vectors.step.weight);
      Stepper from = sources(sweep.source, tap);
      TILEDNN_FOR_TILE(kOutputs) sums[p][v] = hn::MulAdd(read(from(p, v)), weights[v], sums[p][v]);
    }
    if (finish.beta != 0) {
      Stepper<const Real> old(sweep.out + at.out, sweep.slide.step.out);
      TILEDNN_FOR_TILE(kOutputs)
      sums[p][v] = hn::MulAdd(read(old(p, v)), hn::Set(d, finish.beta), sums[p][v]);
    }
    if (!finish.clamps()) return;
    const Vector low = hn::Set(d, finish.low), high = hn::Set(d, finish.high);
    TILEDNN_FOR_TILE(kOutputs) sums[p][v] = clamp(sums[p][v], low, high);
  }

  HWY_INLINE Indices number(const Tap& tap) const {
    return hn::Set(di, static_cast<Lane>(at.weight + tap.weight));
  }

  /// Without `kMindsNans` it fails if there may be one. Adding up the sources tells, and takes
  /// units that would else be idle.
  template <bool kMindsNans>
  HWY_INLINE bool maximize(Values& maxima) const {
    const bool empty = sweep.taps.empty();
    Indices winners[kOutputs][kVectors];
    Values sums;
    clear(sums);
    TILEDNN_FOR_TILE(kOutputs) {
      maxima[p][v] = hn::Set(d, empty ? std::numeric_limits<Real>::lowest() : Maximum::kNeutral);
      winners[p][v] = empty ? hn::Zero(di) : number(sweep.taps[0]);
    }
    for (const Tap& tap : sweep.taps) {
      Stepper from = sources(sweep.source, tap);
      const Indices own = number(tap);
      TILEDNN_FOR_TILE(kOutputs) {
        const Vector x = in_register(read(from(p, v))), old = maxima[p][v];
        const Mask wins =
            kMindsNans ? hn::AndNot(hn::Le(x, old), hn::Eq(old, old)) : hn::Gt(x, old);
        maxima[p][v] = kMindsNans ? hn::IfThenElse(wins, x, old) : larger(x, old);
        winners[p][v] = hn::IfThenElse(hn::RebindMask(di, wins), own, winners[p][v]);
        sums[p][v] = hn::Add(sums[p][v], x);
      }
    }
    if constexpr (kReduction == Reduction::kLocatedMaximum) {
      with_winners(sweep, [&](auto* tensor) HWY_ATTR {
        Stepper out(tensor + at.out, sweep.slide.step.out);
        TILEDNN_FOR_TILE(kOutputs) store_winners(winners[p][v], out(p, v), lanes);
      });
    }
    TILEDNN_FOR_TILE(kOutputs) if (p + v > 0) sums[0][0] = hn::Add(sums[0][0], sums[p][v]);
    return hn::AllFalse(d, hn::IsNaN(sums[0][0]));
  }

  /// The second if they are equal.
  static HWY_INLINE Vector larger(Vector a, Vector b) {
    return HWY_ARCH_X86 ? hn::Max(a, b) : hn::IfThenElse(hn::Gt(a, b), a, b);
  }

  HWY_INLINE void route(const auto* winners, Values& sums) const {
    TILEDNN_FOR_TILE(kOutputs) sums[p][v] = hn::Zero(d);
    for (const Tap& tap : sweep.taps) {
      Stepper gradient = sources(sweep.source, tap);
      Stepper winner = sources(winners, tap);
      const Indices own = number(tap);
      TILEDNN_FOR_TILE(kOutputs) {
        const auto won = hn::Eq(load_winners(winner(p, v), lanes), own);
        sums[p][v] = add_where(won, sums[p][v], read(gradient(p, v)));
      }
    }
  }
};

/// Takes a row, `kOutputs` pixels at a time, for `kVectors` at a time of its `channels`. Only
/// a pooling may have some left over, and its last tile then overlaps the one before.
template <Reduction kReduction, int kOutputs, int kVectors, bool kWhole = true>
HWY_NOINLINE HWY_FLATTEN void stream_row(const Sweep& sweep, Offsets at, Dim pixels, Dim channels,
                                         int lanes) {
  const Offsets pixel{sweep.slide.step.source, sweep.slide.step.out};
  const Offsets step{kLanes, kLanes,
                     kReduction == Reduction::kWeightedSum ? sweep.vectors.step.weight : 0, kLanes};
  const Real scale = scale_of_average(sweep);
  for (; pixels >= kOutputs; pixels -= kOutputs, at = at + pixel * kOutputs)
    for (Dim v = 0; v < (kVectors > 1 ? ceil_div(channels, kLanes) : 1); v += kVectors) {
      Offsets first = at + step * v;
      if (const Dim over = (v + kVectors) * kLanes - channels; kVectors > 1 && over > 0)
        first = first + Offsets{-over, -over};
      Tile<kReduction, kOutputs, kVectors>{sweep, first, kWhole ? kLanes : lanes, scale}.run();
    }
  if constexpr (kOutputs > 1)
    if (pixels > 0)
      stream_row<kReduction, kHasLargeTiles<false> ? kOutputs / 2 : 1, kVectors, kWhole>(
          sweep, at, pixels, channels, lanes);
}

/// One vector of a row in each of `kChannels`. Its lanes take the windows that hold them in turn,
/// from the last to the first.
template <int kChannels>
HWY_INLINE void route_vector(const Sweep& sweep, const auto* winners, Offsets at, Dim col, Dim last,
                             Dim phase) {
  const Windows& windows = sweep.windows;
  const Offsets step = sweep.groups.step;
  const Indices stride = hn::Set(di, windows.stride), dilation = hn::Set(di, windows.dilation);
  // Lane 0 lies `phase` into window `last`, and the others up to `later` windows further on.
  const Indices further = divide(hn::Iota(di, phase), windows.stride);
  const Indices phases = hn::Sub(hn::Iota(di, phase), hn::Mul(further, stride));

  Vector sums[kChannels];
  clear(sums);
  const Dim end = std::min(windows.overlap, last + windows.per_vector + 1);
  for (Dim back = std::max<Dim>(last - windows.count + 1, 0); back < end; ++back) {
    const Dim first = std::max<Dim>(last - back, 0), count = windows.count - first;
    const Indices window = hn::Add(further, hn::Set(di, last - back - first));
    const Indices reach = hn::Add(phases, hn::Set(di, back * windows.stride));
    const auto inside =
        hn::AndNot(hn::IsNegative(window), hn::Lt(reach, hn::Set(di, windows.span)));
    const Indices wanted = hn::IfThenElse(inside, reach, hn::SignBit(di));
    const auto picks = hn::IndicesFromVec(d, hn::ZeroIfNegative(window));
    for (const Tap& tap : sweep.taps) {
      const Indices own = hn::Add(wanted, hn::Set(di, (at.weight + tap.weight) * windows.dilation));
      Stepper<const Real> gradient(sweep.source + at.source + tap.source + first, step.source);
      Stepper winner(winners + at.source + tap.source + first, step.source);
      TILEDNN_UNROLL
      for (int c = 0; c < kChannels; ++c) {
        const Vector reaches = hn::BitCast(d, hn::Mul(load_winners(winner(c, 0), count), dilation));
        const auto won = hn::Eq(hn::BitCast(di, hn::TableLookupLanes(reaches, picks)), own);
        sums[c] = add_where(won, sums[c], hn::TableLookupLanes(load(gradient(c, 0), count), picks));
      }
    }
  }
  Stepper out(sweep.out + at.out + col, step.out);
  TILEDNN_UNROLL
  for (int c = 0; c < kChannels; ++c) store(sums[c], out(c, 0), sweep.slide.range.end - col);
}

template <int kChannels>
HWY_INLINE void route_channels(const Sweep& sweep, const auto* winners, Dim channel) {
  const Dim stride = sweep.windows.stride, start = sweep.slide.range.begin + sweep.windows.padding;
  const Dim first = start / stride, advance = kLanes / stride;
  for_each_row(sweep, sweep.origin + sweep.groups.step * channel, [&](Offsets at) HWY_ATTR {
    Dim last = first;
    for (Dim col = sweep.slide.range.begin; col < sweep.slide.range.end; col += kLanes) {
      const Dim position = col + sweep.windows.padding;
      last += position - last * stride >= stride;
      route_vector<kChannels>(sweep, winners, at, col, last, position - last * stride);
      last += advance;
    }
  });
}

/// A lane is a channel, so that no two meet at one pixel.
HWY_INLINE void scatter_window(const Scatter& job, const auto* winners, const Dim (&window)[3]) {
  Dim source = 0;
  for (int i = 0; i < 3; ++i) source += window[i] * job.axes[i].step.source;
  for (Dim channel = 0; channel < job.channels; channel += kLanes) {
    const Dim count = job.channels - channel;
    Indices rest = load_winners(winners + source + channel, count);
    Indices offsets = hn::Mul(hn::Iota(di, 0), hn::Set(di, job.out_channel));
    auto inside = hn::FirstN(du, std::min<Dim>(count, kLanes));
    TILEDNN_UNROLL
    for (int i = 2; i >= 0; --i) {
      const Scatter::Axis& axis = job.axes[i];
      const Indices outer = divide(rest, axis.kernel);
      const Indices tap = hn::Sub(rest, hn::Mul(outer, hn::Set(di, axis.kernel)));
      const Indices pixel = hn::MulAdd(tap, hn::Set(di, axis.dilation),
                                       hn::Set(di, window[i] * axis.stride - axis.padding));
      inside = hn::And(inside, hn::Lt(hn::BitCast(du, pixel), hn::Set(du, axis.pixels)));
      offsets = hn::MulAdd(pixel, hn::Set(di, axis.step.out), offsets);
      rest = outer;
    }
    const Mask mask = hn::RebindMask(d, inside);
    Real* const out = job.out + channel * job.out_channel;
    const Vector sum = hn::Add(hn::MaskedGatherIndex(mask, d, out, offsets),
                               load(job.gradients + source + channel, count));
    hn::MaskedScatterIndex(sum, mask, d, out, offsets);
  }
}

}  // namespace

/// A convolution's pixels share their weights. Other pixels are taken together only where they
/// have too few channels left to hide the latency of a step.
template <Reduction kReduction>
void stream(const Sweep& sweep) {
  constexpr bool kWeighs = kReduction == Reduction::kWeightedSum;
  constexpr int kTogether = kWeighs ? kPixels : 1, kVectors = kWeighs ? kRegisters / 8 : 4;
  const Loop &images = sweep.groups, &vectors = sweep.vectors;
  const Dim channels =
      std::min(vectors.range.end * kLanes, sweep.line.outputs) - vectors.range.begin * kLanes;
  constexpr Dim kTile = kVectors * kLanes;
  // A second pass over a row costs more than taking a few channels twice.
  const bool overlaps = !kWeighs && channels > kTile && 4 * (-channels & (kTile - 1)) <= channels;
  const Dim wide = overlaps ? channels : channels & -kTile, pixels = sweep.slide.range.size();
  const Dim whole = channels / kLanes;
  const int rest = overlaps ? 0 : channels % kLanes;
  const Offsets origin = sweep.origin + sweep.slide.start() + vectors.start();
  for (Dim image = images.range.begin; image < images.range.end; ++image) {
    for_each_row(sweep, origin + images.step * image, [&](Offsets at) HWY_ATTR {
      if (wide > 0) stream_row<kReduction, kTogether, kVectors>(sweep, at, pixels, wide, kLanes);
      for (Dim v = wide / kLanes; v < whole; ++v)
        stream_row<kReduction, kPixels, 1>(sweep, at + vectors.step * v, pixels, 1, kLanes);
      if (rest > 0)
        stream_row<kReduction, kHasLargeTiles<false> ? kPixels : 1, 1, false>(
            sweep, at + vectors.step * whole, pixels, 1, rest);
    });
  }
}

template void stream<Reduction::kWeightedSum>(const Sweep&);
template void stream<Reduction::kAverage>(const Sweep&);
template void stream<Reduction::kMaximum>(const Sweep&);
template void stream<Reduction::kLocatedMaximum>(const Sweep&);
template void stream<Reduction::kRoutedSum>(const Sweep&);

HWY_FLATTEN void route_rows(const Sweep& given) {
  const Sweep sweep = given;
  with_winners(sweep, [&](const auto* winners) HWY_ATTR {
    auto [channel, end] = sweep.groups.range;
    for (; kHasLargeTiles<false> && channel + kPixels <= end; channel += kPixels)
      route_channels<kPixels>(sweep, winners, channel);
    for (; channel < end; ++channel) route_channels<1>(sweep, winners, channel);
  });
}

HWY_FLATTEN void scatter(const Scatter& given) {
  const Scatter job = given;
  with_winners(job, [&](const auto* winners) HWY_ATTR {
    for (Dim plane = 0; plane < job.axes[0].windows; ++plane)
      for (Dim row = 0; row < job.axes[1].windows; ++row)
        for (Dim col = 0; col < job.axes[2].windows; ++col)
          scatter_window(job, winners, {plane, row, col});
  });
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
