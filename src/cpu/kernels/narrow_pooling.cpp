// Pooling of narrow types. A maximum never decodes its sources, and a sum of bytes is an integer.
#include "cpu/kernels/narrow_codes.hpp"
#include "cpu/kernels/window_loops.hpp"

#define TILEDNN_FOR_VECTORS TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

HWY_INLINE bool is_whole(size_t count, size_t lanes) {
  return (!kHasCheapMasks || __builtin_constant_p(count)) && count == lanes;
}

template <class D>
HWY_INLINE hn::Vec<D> load_some(D lanes, const hn::TFromD<D>* from, size_t count) {
  return is_whole(count, hn::MaxLanes(lanes)) ? hn::LoadU(lanes, from)
                                              : hn::LoadN(lanes, from, count);
}

template <class D>
HWY_INLINE void store_some(hn::Vec<D> values, D lanes, hn::TFromD<D>* to, size_t count) {
  is_whole(count, hn::MaxLanes(lanes)) ? hn::StoreU(values, lanes, to)
                                       : hn::StoreN(values, lanes, to, count);
}

/// Some vectors of channels, which are `step` apart: in one window, or in consecutive ones.
template <class Code>
struct Vectors {
  const Sweep& sweep;
  Offsets at, step;
  Real scale;

  HWY_INLINE Dim from(const Tap& tap, int v) const {
    return at.source + v * step.source + tap.source;
  }
  HWY_INLINE Dim to(int v) const { return at.out + v * step.out; }
  HWY_INLINE const Code* source(const Tap& tap, int v) const {
    return reinterpret_cast<const Code*>(sweep.source) + from(tap, v);
  }
  HWY_INLINE Code* out(int v) const { return reinterpret_cast<Code*>(sweep.out) + to(v); }
  HWY_INLINE uint8_t* winners() const { return static_cast<uint8_t*>(sweep.winners); }
  HWY_INLINE Dim number(const Tap& tap) const { return at.weight + tap.weight; }
};

/// `Kernel::run<kVectors>(vectors, count)` takes `count` lanes of each. Windows are taken together
/// where they have too few channels left to hide the latency of a step.
template <class Kernel>
HWY_FLATTEN void stream(const Sweep& given) {
  constexpr Dim kWidth = Kernel::kWidth, kVectors = Kernel::kVectors;
  const Sweep sweep = given;
  const Offsets pixel = sweep.slide.step;
  const Dim channels = sweep.line.outputs, wide = channels & -(kVectors * kWidth);
  const bool has_pair = kVectors > 2 && kHasCheapMasks && channels - wide >= 2 * kWidth;
  const Dim pixels = sweep.slide.range.size();
  const Real scale = scale_of_average(sweep);
  for (Dim image = sweep.groups.range.begin; image < sweep.groups.range.end; ++image) {
    const Offsets origin = sweep.origin + sweep.groups.step * image + sweep.slide.start();
    for_each_row(sweep, origin, [&](Offsets row) HWY_ATTR {
      const auto from = [&](Dim p, Dim c, Offsets step) {
        return Vectors<typename Kernel::Code>{sweep, row + pixel * p + Offsets{c, c}, step, scale};
      };
      Range{0, pixels}.in_pieces(kVectors, [&](Range some) HWY_ATTR {
        for (Dim p = some.begin; p < some.end; ++p) {
          for (Dim c = 0; c < wide; c += kVectors * kWidth)
            Kernel::template run<kVectors>(from(p, c, {kWidth, kWidth}), kWidth);
          if (has_pair) Kernel::template run<2>(from(p, wide, {kWidth, kWidth}), kWidth);
        }
        for (Dim c = wide + 2 * kWidth * has_pair; c < channels; c += kWidth) {
          const Dim count = std::min(kWidth, channels - c);
          if (kHasLargeTiles<false> && some.size() == kVectors &&
              (kHasCheapMasks || count == kWidth))
            Kernel::template run<kVectors>(from(some.begin, c, pixel),
                                           kHasCheapMasks ? count : kWidth);
          else
            for (Dim p = some.begin; p < some.end; ++p)
              Kernel::template run<1>(from(p, c, {}), count);
        }
      });
    });
  }
}

/// A vector of 16-bit lanes holds as many channels as two of floats.
constexpr hn::Repartition<int16_t, Floats> kHalves;
constexpr hn::Repartition<uint16_t, Floats> kBits;
using Halves = hn::Vec<hn::Repartition<int16_t, Floats>>;

/// The sums of such channels. Those of bf16 are the even and the odd ones, which is cheapest.
template <class E>
struct Sums {
  static constexpr bool kAlternate = std::is_same_v<E, Element<dnnl_bf16>>;
  using Code = typename E::Code;

  Vector first, second;

  HWY_INLINE void clear() { first = second = hn::Zero(d); }

  HWY_INLINE void add(Halves codes) {
    if constexpr (E::kBits == 8) {
      first += hn::ConvertTo(d, hn::PromoteLowerTo(di, codes));
      second += hn::ConvertTo(d, hn::PromoteUpperTo(di, codes));
    } else if constexpr (kAlternate) {
      const auto both = hn::BitCast(du, codes);
      first += hn::BitCast(d, hn::ShiftLeft<16>(both));
      second += hn::BitCast(d, both & hn::Set(du, 0xffff0000));
    } else {
      first += E::decode(hn::LowerHalf(hn::BitCast(kBits, codes)));
      second += E::decode(hn::UpperHalf(Lanes<Code>(), hn::BitCast(kBits, codes)));
    }
  }

  HWY_INLINE void store(Vector scale, Code* to, Dim count) const {
    const hn::Twice<Lanes<Code>> both;
    const Vector a = first * scale, b = second * scale;
    if constexpr (kAlternate)
      store_some(hn::InterleaveOdd(both, rounded_to_bf16(a), rounded_to_bf16(b)), both, to, count);
    else
      store_some(hn::Combine(both, E::encode(b), E::encode(a)), both, to, count);
  }
};

/// Floats as they are, and bytes as integers.
template <class Code>
HWY_INLINE Halves load_halves(const Code* from, Dim count) {
  const auto codes = load_some(hn::Twice<Lanes<Code>>(), from, count);
  if constexpr (sizeof(Code) == 1)
    return hn::PromoteTo(kHalves, codes);
  else
    return hn::BitCast(kHalves, codes);
}

template <class E>
struct Average {
  using Code = typename E::Code;
  static constexpr Dim kWidth = 2 * kLanes, kVectors = kRegisters / 8;

  template <int kVectors>
  static HWY_INLINE void run(const Vectors<Code>& job, Dim count) {
    constexpr Dim kChain = 128;  // Sums go in pieces, so that they neither drift nor overflow.
    const std::span taps = job.sweep.taps;
    Sums<E> totals[kVectors];
    TILEDNN_FOR_VECTORS totals[v].clear();
    Range{0, std::ssize(taps)}.in_pieces(kChain, [&](Range piece) HWY_ATTR {
      Sums<E> sums[kVectors];
      TILEDNN_FOR_VECTORS sums[v].clear();
      Halves integers[kVectors];
      TILEDNN_FOR_VECTORS integers[v] = hn::Zero(kHalves);
      for (const Tap& tap : taps.subspan(piece.begin, piece.size())) {
        TILEDNN_FOR_VECTORS {
          const Halves x = load_halves(job.source(tap, v), count);
          E::kBits == 8 ? void(integers[v] += x) : sums[v].add(x);
        }
      }
      TILEDNN_FOR_VECTORS {
        if (E::kBits == 8) sums[v].add(integers[v]);
        totals[v].first += sums[v].first;
        totals[v].second += sums[v].second;
      }
    });
    TILEDNN_FOR_VECTORS totals[v].store(hn::Set(d, job.scale), job.out(v), count);
  }
};

template <class E>
struct RoutedSum {
  using Code = typename E::Code;
  static constexpr Dim kWidth = 2 * kLanes, kVectors = kRegisters / 8;

  template <int kVectors>
  static HWY_INLINE void run(const Vectors<Code>& job, Dim count) {
    Sums<E> sums[kVectors];
    TILEDNN_FOR_VECTORS sums[v].clear();
    for (const Tap& tap : job.sweep.taps) {
      const Halves own = hn::Set(kHalves, static_cast<int16_t>(job.number(tap)));

      TILEDNN_FOR_VECTORS {
        sums[v].add(hn::IfThenElseZero(load_halves(job.winners() + job.from(tap, v), count) == own,
                                       load_halves(job.source(tap, v), count)));
      }
    }
    TILEDNN_FOR_VECTORS sums[v].store(hn::Set(d, 1), job.out(v), count);
  }
};

/// `kInfinity` is its code.
template <int kInfinity>
struct LocatedMaximum {
  using Code = int16_t;
  static constexpr Dim kWidth = 2 * kLanes, kVectors = kRegisters / 8;

  /// Orders codes as their values, with both zeros equal, and all NaNs equal and on top.
  static HWY_INLINE Halves rank(Halves codes) {
    const Halves size = codes & hn::Set(kHalves, 0x7fff), nan = hn::Set(kHalves, kInfinity + 1);
    return hn::IfThenElse(size < nan, hn::IfNegativeThenNegOrUndefIfZero(codes, size), nan);
  }

  template <int kVectors>
  static HWY_INLINE void run(const Vectors<Code>& job, Dim count) {
    Halves maxima[kVectors], ranks[kVectors], winners[kVectors];
    TILEDNN_FOR_VECTORS maxima[v] = ranks[v] = winners[v] = hn::Set(kHalves, INT16_MIN);
    for (const Tap& tap : job.sweep.taps) {
      const Halves own = hn::Set(kHalves, static_cast<int16_t>(job.number(tap)));
      TILEDNN_FOR_VECTORS {
        const Halves x = load_halves(job.source(tap, v), count), ranked = rank(x);
        const auto wins = ranked > ranks[v];
        ranks[v] = hn::Max(ranks[v], ranked);
        maxima[v] = hn::IfThenElse(wins, x, maxima[v]);
        winners[v] = hn::IfThenElse(wins, own, winners[v]);
      }
    }
    const hn::Twice<Lanes<uint8_t>> bytes;
    TILEDNN_FOR_VECTORS {
      store_some(maxima[v], kHalves, job.out(v), count);
      store_some(hn::TruncateTo(bytes, hn::BitCast(kBits, winners[v])), bytes,
                 job.winners() + job.to(v), count);
    }
  }
};

/// `kInfinity` is the code of a float's, and 0 for integers.
template <class T, int kInfinity>
struct Greatest {
  using Code = T;
  static constexpr hn::ScalableTag<T> kCodes{};
  static constexpr hn::RebindToUnsigned<hn::ScalableTag<T>> kUnsigned{};
  static constexpr Dim kWidth = hn::MaxLanes(kCodes), kVectors = 4;
  using Codes = hn::Vec<hn::ScalableTag<T>>;

  /// The greatest magnitude among negative floats, whose sign it keeps.
  static HWY_INLINE Codes unsigned_max(Codes a, Codes b) {
    return hn::BitCast(kCodes, hn::Max(hn::BitCast(kUnsigned, a), hn::BitCast(kUnsigned, b)));
  }

  template <int kVectors>
  static HWY_INLINE void run(const Vectors<T>& job, Dim count) {
    const std::span taps = job.sweep.taps;
    Codes most[kVectors], least[kVectors], deepest[kVectors];
    TILEDNN_FOR_VECTORS {
      most[v] = least[v] = deepest[v] = load_some(kCodes, job.source(taps[0], v), count);
    }
    for (const Tap& tap : taps.subspan(1)) {
      TILEDNN_FOR_VECTORS {
        const Codes x = load_some(kCodes, job.source(tap, v), count);
        most[v] = hn::Max(most[v], x);
        least[v] = hn::Min(least[v], x);
        deepest[v] = unsigned_max(deepest[v], x);
      }
    }
    TILEDNN_FOR_VECTORS {
      if constexpr (kInfinity != 0) {
        // As integers, positive floats keep their order with NaN on top, and negative ones reverse.
        const auto is_negative_nan =
            hn::And(hn::IsNegative(deepest[v]), deepest[v] > hn::Set(kCodes, kInfinity - 0x8000));
        most[v] = hn::IfThenElse(is_negative_nan, deepest[v],
                                 hn::IfNegativeThenElse(most[v], least[v], most[v]));
      }
      store_some(most[v], kCodes, job.out(v), count);
    }
  }
};

template <dnnl_data_type_t kType>
constexpr NarrowKernels::OfType::Streams streams() noexcept {
  using E = Element<kType>;
  constexpr int kInfinity = kType == dnnl_bf16 ? 0x7f80 : 0x7c00;
  if constexpr (E::kBits == 8)
    return {stream<Average<E>>, stream<Greatest<typename E::Code, 0>>};
  else
    return {stream<Average<E>>, stream<Greatest<int16_t, kInfinity>>,
            stream<LocatedMaximum<kInfinity>>, stream<RoutedSum<E>>};
}

}  // namespace

template <dnnl_data_type_t kType>
const NarrowKernels::OfType::Streams Pooling<kType>::kStreams = streams<kType>();

template struct Pooling<dnnl_bf16>;
template struct Pooling<dnnl_f16>;
template struct Pooling<dnnl_s8>;
template struct Pooling<dnnl_u8>;

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
