#include "cpu/kernels/word_strips.hpp"

#include <utility>

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/outer.hpp"
#include "cpu/kernels/word_results.hpp"

#define FOR_EACH_VECTOR TILEDNN_UNROLL for (int v = 0; v < kRolledVectors; ++v)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

extern const BandKernels band_kernels;

namespace {

constexpr Lanes<uint32_t> kWords;
constexpr hn::Repartition<uint16_t, Floats> kHalves;
constexpr int kMaxTaps = kRegisters == 32 ? 5 : 3;
constexpr Dim kRolled = Dim{kRolledVectors} * kLanes;

enum class Source { kRows, kPermutedRows };

/// Whether kernels end their sums themselves. For bytes that is slower than a pass of its own.
template <class E, int kCount>
constexpr bool kEnds = E::kBits == 16 && kCount == 2;

using Pixel = Vector[kRolledVectors];

/// Makes the words along some rows, `kCount` elements to each.
template <class E, int kCount, Source kSource>
class Reader {
  static constexpr bool kPads = E::kBits == 8;
  static constexpr hn::Rebind<typename E::Code, decltype(kHalves)> kCodes{};

 public:
  HWY_INLINE Reader(const Roll& job, const Roll::Rows& rows, Dim unit)
      : weights(job.weights + rows.weights + unit * job.unit_weights),
        position_(-job.inside.begin),
        inside_(std::max<Dim>(job.inside.size(), 0)),

        flip_(hn::Set(kHalves, job.flip)) {
    if constexpr (kSource != Source::kRows) {
      FOR_EACH_VECTOR patterns_[v] =
          hn::LoadU(Lanes<int32_t>(), job.patterns + unit * kRolled + v * kLanes);
    }
    TILEDNN_UNROLL for (auto& from : from_) from = job.padding;
    if constexpr (kPads) read(padding_);
    TILEDNN_UNROLL for (int i = 0; i < kCount; ++i) {
      if (rows.sources[i]) from_[i] = rows.sources[i] + job.first;
      steps_[i] = rows.sources[i] ? job.step : 0;
    }
  }

  /// Calls `add(words)` for the next position, unless they are zeros.
  HWY_INLINE void next(const auto& add) {
    Pixel x;
    if (position_++ < inside_) [[likely]] {
      read(x);
      if constexpr (!kPads) add(x);
    } else if constexpr (kPads) {
      FOR_EACH_VECTOR x[v] = padding_[v];
    }
    if constexpr (kPads) add(x);
    TILEDNN_UNROLL for (int i = 0; i < kCount; ++i) forget(from_[i] += steps_[i]);
    forget(position_);
  }

  const Real* const weights;

 private:
  HWY_INLINE auto codes(int row) const {
    return hn::LoadU(kCodes, reinterpret_cast<const typename E::Code*>(from_[row]));
  }

  /// The lower or the upper halves of the words.
  HWY_INLINE hn::Vec<decltype(kHalves)> halves(int half) const {
    if constexpr (E::kBits == 16) {
      return codes(half);
    } else if constexpr (kCount == 2) {
      return hn::PromoteTo(kHalves, codes(half)) ^ flip_;
    } else {
      return hn::Xor3(hn::PromoteTo(kHalves, codes(2 * half)),
                      hn::ShiftLeft<8>(hn::PromoteTo(kHalves, codes(2 * half + 1))), flip_);
    }
  }

  HWY_INLINE void read(Pixel& x) const {
    if constexpr (kCount == 1) {
      FOR_EACH_VECTOR x[v] = load_elements<E>(from_[0], v * kLanes);
    } else {
      const auto lower = halves(0), upper = halves(1);
      x[0] = hn::BitCast(d, hn::InterleaveWholeLower(kHalves, lower, upper));
      x[1] = hn::BitCast(d, hn::InterleaveWholeUpper(kHalves, lower, upper));
    }
    if constexpr (kSource == Source::kPermutedRows) {
      const Vector first = x[0], second = x[1];
      FOR_EACH_VECTOR x[v] =
          hn::TwoTablesLookupLanes(d, first, second, hn::IndicesFromVec(d, patterns_[v]));
    }
  }

  size_t position_, inside_;  ///< the first wraps around, in the padding on the left
  Dim steps_[kCount];
  const std::byte* from_[kCount];
  hn::Vec<decltype(kHalves)> flip_;
  VectorOf<int32_t> patterns_[kRolledVectors];
  Pixel padding_;
};

/// Each reader has its own weights. The sums start from `start`, which moves by `start_step` with
/// each output, and go to `put`.
template <auto kAdd, int kTaps, int kStride, class Reader, size_t kReaders>
HWY_INLINE void roll_once(Reader (&&readers)[kReaders], const Real* start, Dim start_step,
                          Dim outputs, const auto& put) {
  constexpr int kOpen = (kTaps + kStride - 1) / kStride;
  Vector w[kReaders][kTaps][kRolledVectors], sums[kOpen][kRolledVectors];
  TILEDNN_UNROLL for (size_t i = 0; i < kReaders; ++i) {
    TILEDNN_UNROLL for (int k = 0; k < kTaps; ++k) {
      FOR_EACH_VECTOR w[i][k][v] = hn::Load(d, readers[i].weights + k * kRolled + v * kLanes);
    }
  }
  // Output `p` has the registers `p % kOpen`, so the loop is unrolled as many times.
  const auto add_position = [&](int j) HWY_ATTR __attribute__((always_inline)) {
    if (j % kStride == 0) {
      FOR_EACH_VECTOR sums[j / kStride % kOpen][v] = hn::Load(d, start + v * kLanes);
      forget(start += start_step);
    }
    TILEDNN_UNROLL for (size_t i = 0; i < kReaders; ++i) {
      readers[i].next([&](const Pixel& x) HWY_ATTR __attribute__((always_inline)) {
        TILEDNN_UNROLL for (int k = kTaps - 1; k >= 0; --k) {
          if (k > j || (j - k) % kStride != 0) continue;
          auto& sum = sums[(j - k) / kStride % kOpen];
          FOR_EACH_VECTOR sum[v] = kAdd(x[v], w[i][k][v], sum[v]);
        }
      });
    }
  };
  TILEDNN_UNROLL for (int j = 0; j < kTaps - 1; ++j) add_position(j);
  for (;;) {
    TILEDNN_UNROLL for (int p = 0; p < kOpen; ++p) {
      add_position(p * kStride + kTaps - 1);
      put(sums[p]);
      if (--outputs == 0) return;
      if (kStride == 2) add_position(p * kStride + kTaps);
    }
  }
}

template <class E, int kCount, auto kAdd, Source kSource, int kTaps, int kStride>
HWY_FLATTEN void roll(const Roll& job) {
  using Along = Reader<E, kCount, kSource>;
  const auto add = [&](const Real* starts, [[maybe_unused]] bool is_last,
                       auto&&... readers) HWY_ATTR {
    const auto roll_to = [&](const auto& put) HWY_ATTR {
      roll_once<kAdd, kTaps, kStride, Along>({readers...}, starts ? starts : job.sums,
                                             starts ? 0 : kRolled, job.outputs, put);
    };
    if constexpr (kEnds<E, kCount> && kSource == Source::kRows) {
      if (is_last && job.ending) {
        const UsualEnding<Real> usual(*job.ending, job.cols.begin);
        auto* out = static_cast<uint16_t*>(job.ending->out) + job.cols.begin;
        const Dim step = job.ending->out_rows.stride, cols = job.cols.size();
        return roll_to([&](const Pixel& sums) HWY_ATTR {
          usual.store(sums, 0, out, cols);
          out += step;
        });
      }
    }
    Real* to = job.sums;
    roll_to([&](const Pixel& sums) HWY_ATTR {
      FOR_EACH_VECTOR hn::Store(sums[v], d, to + v * kLanes);
      to += kRolled;
    });
  };
  // A whole 3x3 window fits in the registers, and then its sums are stored once.
  if constexpr (kSource == Source::kRows && kTaps == 3 && kCount < 4 && kRegisters == 32) {
    const auto along = [&](int i) HWY_ATTR { return Along(job, job.rows[i], 0); };
    if constexpr (kCount == 2) {
      if (job.rows.size() == 2) return add(job.starts, true, along(0), along(1));
    } else if (job.rows.size() == 3) {
      return add(job.starts, true, along(0), along(1), along(2));
    }
  }
  const Real* starts = job.starts;
  for (const Roll::Rows& rows : job.rows)
    for (Dim unit = 0; unit < job.units; ++unit, starts = nullptr)
      add(starts, &rows == &job.rows.back(), Along(job, rows, unit));
}

/// A vector of words of neighbouring inputs.
template <class E, int kCount>
HWY_INLINE Vector load_inputs(const std::byte* from, hn::Vec<decltype(kHalves)> flip) {
  const auto codes = hn::LoadU(hn::Rebind<typename E::Code, decltype(kHalves)>(),
                               reinterpret_cast<const typename E::Code*>(from));
  if constexpr (E::kBits == 16) {
    return hn::BitCast(d, codes);
  } else if constexpr (kCount == 2) {
    return hn::BitCast(d, hn::PromoteTo(kHalves, codes) ^ flip);
  } else {
    return hn::BitCast(d, hn::ResizeBitCast(kHalves, codes) ^ flip);
  }
}

/// Sums `kVectors` vectors, from vector `first` on, of the block of outputs that starts at
/// `output`.
template <class E, int kCount, auto kAdd, int kTaps, int kVectors, bool kBroadcasts>
HWY_INLINE void sum_block(const Roll& job, Dim output, int first) {
  constexpr int kRows = kBlockOutputs, kPositions = kBlockOutputs + kTaps - 1;
  const Dim lane = Dim{first} * kLanes;
  Real* const to = job.sums + output * kRolled + lane;
  const Real* const start = job.starts ? job.starts + lane : to;
  const Dim start_step = job.starts ? 0 : kRolled;
  Vector sums[kRows][kVectors];
  FOR_EACH_SUM sums[r][v] = hn::Load(d, start + r * start_step + v * kLanes);
  const auto flip = hn::Set(kHalves, job.flip);
  for (const Roll::Rows& rows : job.rows) {
    const Range inside = rows.sources[0] ? job.inside - output : Range{};
    const std::byte* from[kPositions];
    HWY_ALIGN Real recoded[kPositions][kLanes];
    TILEDNN_UNROLL for (int j = 0; j < kPositions; ++j) {
      from[j] =
          inside.contains(j) ? rows.sources[0] + job.first + (output + j) * job.step : job.padding;
      if constexpr (kBroadcasts && E::kBits == 8) {
        hn::Store(load_inputs<E, kCount>(from[j], flip), d, recoded[j]);
        from[j] = reinterpret_cast<const std::byte*>(recoded[j]);
      }
    }
    const Real* weights = job.weights + rows.weights + lane;
    for (Dim unit = 0; unit < job.units; ++unit, weights += job.unit_weights) {
      const int32_t* const patterns = job.patterns + unit * kRolled + lane;
      Vector w[kTaps][kVectors];
      VectorOf<int32_t> picks[kVectors];
      TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
        picks[v] = hn::LoadU(Lanes<int32_t>(), patterns + v * kLanes);
        TILEDNN_UNROLL for (int k = 0; k < kTaps; ++k) w[k][v] =
            hn::Load(d, weights + k * kRolled + v * kLanes);
      }
      TILEDNN_UNROLL for (int j = 0; j < kPositions; ++j) {
        if (!kBroadcasts) forget(from[j]);
        const Vector words = load_inputs<E, kCount>(from[j], flip);
        TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
          const Vector x = kBroadcasts
                               ? hn::Set(d, reinterpret_cast<const Real*>(
                                                from[j])[unit + (first + v) * kLanes / kCount])
                               : hn::TableLookupLanes(words, hn::IndicesFromVec(d, picks[v]));
          TILEDNN_UNROLL for (int k = 0; k < kTaps; ++k) {
            if (j >= k && j - k < kRows) sums[j - k][v] = kAdd(x, w[k][v], sums[j - k][v]);
          }
        }
      }
    }
  }
  FOR_EACH_SUM hn::Store(sums[r][v], d, to + r * kRolled + v * kLanes);
}

/// Groups of several units have too many passes to store the sums after each.
template <class E, int kCount, auto kAdd, int kTaps>
void sum_blocks(const Roll& job) {
  constexpr int kVectors = kRegisters == 32 ? kRolledVectors : 1;
  // Bytes must first be recoded in memory, which pays only where permuting is the limit.
  constexpr bool kMayBroadcast = E::kBits == 16 || (HWY_TARGET == HWY_AVX2 && kCount == 2);
  for (Dim output = 0; output < job.outputs; output += kBlockOutputs) {
    for (int v = 0; v < kRolledVectors; v += kVectors) {
      kMayBroadcast&& job.fills_vectors
          ? sum_block<E, kCount, kAdd, kTaps, kVectors, kMayBroadcast>(job, output, v)
          : sum_block<E, kCount, kAdd, kTaps, kVectors, false>(job, output, v);
    }
  }
}

/// The values are integers, or else floats whose lower bits a word can do without.
template <int kCount, bool kOfIntegers>
bool join(const Real* values, Dim step, std::span<const int32_t> picks, Real* to) {
  constexpr int kBits = 32 / kCount;
  auto largest = hn::Zero(kWords);
  for (const int32_t *pick = picks.data(), *end = pick + picks.size(); pick != end;
       pick += kCount, to += kRolled) {
    FOR_EACH_VECTOR {
      auto words = hn::Zero(kWords);
      TILEDNN_UNROLL for (int i = 0; i < kCount; ++i) {
        if constexpr (kCount > 1) words = hn::ShiftRight<kBits>(words);
        if (pick[i] < 0) continue;
        const Vector x = hn::Load(d, values + pick[i] + v * step);
        if (!kOfIntegers) largest = hn::Max(largest, hn::BitCast(kWords, hn::Abs(x)));
        words |= kOfIntegers
                     ? hn::ShiftLeft<32 - kBits>(hn::BitCast(kWords, x + hn::Set(d, kIntegerBias)))
                     : hn::BitCast(kWords, x);
      }
      hn::Store(hn::BitCast(d, words), d, to + v * kLanes);
    }
  }
  return hn::AllTrue(d, hn::IsFinite(hn::BitCast(d, largest)));
}

HWY_INLINE Vector add_floats(Vector a, Vector b, Vector sum) { return hn::MulAdd(a, b, sum); }

template <dnnl_data_type_t kType, int kCount, auto kAdd, Source kSource, int kStride = 1>
constexpr auto kRolls = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array{roll<Element<kType>, kCount, kAdd, kSource, kIndex + 1, kStride>...};
}(std::make_integer_sequence<int, kSource == Source::kRows ? kMaxTaps : 3>());

/// An element that fills a word is a row of its own.
template <dnnl_data_type_t kType, int kCount, auto kAdd>
constexpr auto kBlocks = [] {
  using E = Element<kType>;
  if constexpr (kCount == 1) {
    return kRolls<kType, kCount, kAdd, Source::kPermutedRows>;
  } else {
    return std::array{sum_blocks<E, kCount, kAdd, 1>, sum_blocks<E, kCount, kAdd, 2>,
                      sum_blocks<E, kCount, kAdd, 3>};
  }
}();

template <dnnl_data_type_t kType, int kCount, auto kAdd>
constexpr StripKernels kStrips{
    kCount,
    kEnds<Element<kType>, kCount>,
    {kRolls<kType, kCount, kAdd, Source::kRows>, kRolls<kType, kCount, kAdd, Source::kRows, 2>},
    kRolls<kType, kCount, kAdd, Source::kPermutedRows>,
    kBlocks<kType, kCount, kAdd>,
    join<kCount, kType == dnnl_u8>,
    (kType == dnnl_bf16 && kCount == 2) ? &band_kernels : nullptr};

}  // namespace

const StripKernels* find_strip_kernels(dnnl_data_type_t source, [[maybe_unused]] bool dots) {
  const bool of_bytes = source == dnnl_u8 || source == dnnl_s8;
#if HWY_TARGET == HWY_AVX3
  if (dots && source == dnnl_bf16) return &kStrips<dnnl_bf16, 2, add_pairs>;
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (dots && of_bytes) return &kStrips<dnnl_u8, 4, add_quads>;
#endif
  if (of_bytes) return &kStrips<dnnl_u8, 2, add_shorts>;
  if (source == dnnl_bf16) return &kStrips<dnnl_bf16, 1, add_floats>;
  return source == dnnl_f16 ? &kStrips<dnnl_f16, 1, add_floats> : nullptr;
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
