#include "cpu/kernels/attention.hpp"

#include <utility>

#include "cpu/kernels/dots.hpp"
#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/math.hpp"
#include "cpu/kernels/outer.hpp"
#include "cpu/kernels/transpose.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// Turns scores into weights, for a peak on each lane.
class Weigher {
 public:
  /// While every score is minus infinity, every weight is 0.
  HWY_INLINE Weigher(Vector peak, Real sharpness)
      : center_(hn::IfThenZeroElse(peak == splat(-Finish::kInfinity), peak)),
        factor_(splat(sharpness * kLog2e)) {}

  /// A coarse weight has 13 good bits, for rounding to bf16.
  template <bool kIsCoarse = false>
  HWY_INLINE Vector of(Vector score) const {
    const Vector x = (score - center_) * factor_;
    const PowerOfTwo power(x);
    const Vector fraction = x - power.exponent();
    const Vector mantissa = kIsCoarse ? polynomial(fraction, 1, 0.69328293, 0.24221096, 0.05500893)
                                      : exp2_of_fraction(fraction);
    return hn::IfThenZeroElse(x < splat(2 - kExponentBias), power.times_normal(mantissa));
  }

 private:
  Vector center_, factor_;
};

/// The largest of `count` vectors and `peak`. A NaN may be lost, and spoils its weight instead.
HWY_INLINE Vector largest(const Real* from, Dim stride, Dim count, Vector peak) {
  Vector peaks[]{peak, peak, peak, peak};
  for (; count >= 4; count -= 4) {
    TILEDNN_UNROLL for (Vector& one : peaks) one = hn::Max(one, hn::LoadU(d, from)), from += stride;
  }
  for (; count > 0; --count, from += stride) peaks[0] = hn::Max(peaks[0], hn::LoadU(d, from));
  return hn::Max(hn::Max(peaks[0], peaks[1]), hn::Max(peaks[2], peaks[3]));
}

/// A peak that lags lets weights grow to some hundreds, and spares most blocks from shrinking.
HWY_INLINE Vector raised(Vector peak, Vector largest, Real sharpness) {
  constexpr Real kLag = 6;
  return hn::IfThenElse((largest - peak) * splat(sharpness) < splat(kLag), peak, largest);
}

HWY_INLINE void shrink(Real* results, Dim stride, Dim count, Vector factor) {
  if (hn::AllTrue(d, factor == splat(1))) return;
  HWY_UNROLL(4)
  for (; count > 0; --count, results += stride)
    hn::StoreU(hn::LoadU(d, results) * factor, d, results);
}

/// Ties round up, which is as close.
HWY_INLINE Vector paired(Vector low, Vector high) {
  const auto half = all<uint32_t>(0x8000);
  return hn::BitCast(d, hn::OrAnd(hn::ShiftRight<16>(bits(low) + half), bits(high) + half,
                                  all<uint32_t>(0xffff0000)));
}

HWY_NOINLINE void transpose_square(Real* square) {
  transpose_tile<kLanes, kLanes>(square, kLanes, square, kLanes, kLanes, kLanes);
}

template <dnnl_data_type_t kType>
void mask(const Masking& given, const Grid<Real>& scores, Dim keys, Dim col) {
  const Vector scale = splat(given.scale), otherwise = splat(given.otherwise);
  const Dim stride = scores.row_stride, *const rows = given.rows + col;
  const void* const tensor = given.mask;
  Real* at = scores.data + col;
  const auto apply = [&](Vector y) HWY_ATTR {
    const Vector x = hn::LoadU(d, at);
    hn::StoreU(kType == dnnl_u8 ? hn::IfThenElse(y == hn::Zero(d), otherwise, x * scale)
                                : hn::MulAdd(x, scale, y),
               d, at);
    at += stride;
  };
  const bool is_shared = std::all_of(rows, rows + kLanes, [&](Dim row) { return row == rows[0]; });
  Dim first = 0;
  for (; !is_shared && first + kLanes <= keys; first += kLanes) {
    Vector square[kLanes];
    TILEDNN_UNROLL for (int i = 0; i < kLanes; ++i) {
      square[i] = load_elements<Element<kType>>(tensor, rows[i] + first);
    }
    transpose_quads(square);
    transpose_within_quads(square);
    TILEDNN_UNROLL for (const Vector y : square) apply(y);
  }
  for (; first < keys; first += kLanes) {
    const Dim count = std::min<Dim>(kLanes, keys - first);
    HWY_ALIGN Real square[kLanes * kLanes];
    for (int i = 0; i < (is_shared ? 1 : kLanes); ++i)
      hn::Store(load_elements<Element<kType>>(tensor, rows[i] + first, count), d,
                square + i * kLanes);
    if (is_shared) {
      HWY_UNROLL(4)
      for (Dim k = 0; k < count; ++k) apply(splat(square[k]));
    } else {
      transpose_square(square);
      for (Dim k = 0; k < count; ++k) apply(hn::Load(d, square + k * kLanes));
    }
  }
}

Masking::Kernel masking(dnnl_data_type_t type) {
  if (type == dnnl_u8 || type == dnnl_s8) return mask<dnnl_u8>;
  if (type == dnnl_bf16) return mask<dnnl_bf16>;
  if (type == dnnl_f16) return mask<dnnl_f16>;
  return type == dnnl_f32 ? mask<dnnl_f32> : nullptr;
}

HWY_INLINE void hide(Real* scores, Dim stride, Dim keys, Vector limit, Real fill) {
  const Dim first = std::clamp<Real>(hn::ReduceMin(d, limit) + 1, 0, keys);
  Real* at = scores + first * stride;
  Vector index = splat(first);
  for (Dim k = first; k < keys; ++k, at += stride, index += splat(1))
    hn::StoreU(hn::IfThenElse(index > limit, splat(fill), hn::LoadU(d, at)), d, at);
}

/// A vector of queries goes through every step while its scores are in the first cache.
template <bool kPairs>
void weigh_columns(const Weighing& given, const Masking& masks) {
  const Weighing block = given;  // No store can change a copy, so its fields stay in registers.
  const Dim stride = block.scores.row_stride;
  for (Dim col = 0; col < block.queries; col += kLanes) {
    Real *scores = block.scores.data + col, *weights = scores;
    if (masks.kernel) masks.kernel(masks, block.scores, block.keys, col);
    if (masks.limits)
      hide(scores, stride, block.keys, hn::LoadU(d, masks.limits + col), masks.fill);
    const Vector before = hn::LoadU(d, block.peaks + col);
    const Vector peak =
        raised(before, largest(scores, stride, block.keys, before), block.sharpness);
    const Weigher weigher(peak, block.sharpness);
    const auto take = [&]() HWY_ATTR {
      return weigher.of<kPairs>(hn::LoadU(d, std::exchange(scores, scores + stride)));
    };
    const auto put = [&](Vector x)
                         HWY_ATTR { hn::StoreU(x, d, std::exchange(weights, weights + stride)); };
    Vector sum = hn::Zero(d);
    HWY_UNROLL(2)
    for (Dim left = block.keys / 2; left > 0; --left) {
      const Vector even = take(), odd = take();
      sum += even + odd;
      kPairs ? put(paired(even, odd)) : (put(even), put(odd));
    }
    if (block.keys % 2) {
      const Vector last = take();
      sum += last;
      put(kPairs ? paired(last, hn::Zero(d)) : last);
    }
    const Vector factor = weigher.of(before);
    shrink(block.results.data + col, block.results.row_stride, block.width, factor);
    hn::StoreU(hn::MulAdd(hn::LoadU(d, block.sums + col), factor, sum), d, block.sums + col);
    hn::StoreU(peak, d, block.peaks + col);
  }
}

void weigh_rows(const Weighing& given) {
  const Weighing block = given;
  const Dim vectors = ceil_div(block.keys, kLanes);
  const auto in_last = hn::FirstN(d, block.keys - (vectors - 1) * kLanes);
  for (Dim row = 0; row < block.queries; ++row) {
    Real *const scores = &block.scores(row, 0), *const last = scores + (vectors - 1) * kLanes;
    hn::StoreU(hn::IfThenElse(in_last, hn::LoadU(d, last), splat(-Finish::kInfinity)), d, last);
    const Vector before = splat(block.peaks[row]);
    const Vector peak = raised(before, hn::MaxOfLanes(d, largest(scores, kLanes, vectors, before)),
                               block.sharpness);
    const Weigher weigher(peak, block.sharpness);
    Vector sum = hn::Zero(d);
    for (Real* at = scores; at <= last; at += kLanes) {
      const Vector weight = weigher.of(hn::LoadU(d, at));
      sum += weight;
      hn::StoreU(weight, d, at);
    }
    const Vector factor = weigher.of(before);
    shrink(&block.results(row, 0), kLanes, ceil_div(block.width, kLanes), factor);
    block.sums[row] = block.sums[row] * hn::GetLane(factor) + hn::ReduceSum(d, sum);
    block.peaks[row] = hn::GetLane(peak);
  }
}

/// As much of an arithmetic as it takes to share the adding of lanes.
struct Sums {
  static constexpr int kPlanes = 1;
  static HWY_INLINE auto add(auto x, auto y) { return x + y; }
};

template <class E, int kRows>
struct Streamer {
  static constexpr Dim kBytes = E::kBits / 8, kLine = 64;

  static void score(const Streaming& given) {
    constexpr int kVectors = Dots<Sums>::kMaxCols;
    const Streaming pass = given;
    for (Dim first = 0; first < pass.keys; first += kVectors) {
      const std::byte* keys[kVectors];
      TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
        keys[v] = &pass.tensor(std::min(first + v, pass.keys - 1), 0);
      }
      const std::byte* ahead = &pass.ahead(first, 0);
      Vector sums[kRows][kVectors];
      FOR_EACH_SUM sums[r][v] = hn::Zero(d);
      const auto step = [&](Dim at, Dim count) HWY_ATTR __attribute__((always_inline)) {
        TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
          __builtin_prefetch(ahead + v * pass.ahead.row_stride + at * kBytes, 0, 2);
          const Vector key = load_elements<E>(keys[v], at, count);
          TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
            const Real* query = pass.vectors.data + r * pass.vectors.row_stride;
            sums[r][v] = hn::MulAdd(hn::LoadU(d, query + at), key, sums[r][v]);
          }
        }
      };
      Dim at = 0;
      for (; at + kLanes <= pass.length; at += kLanes) step(at, kLanes);
      if (at < pass.length) step(at, pass.length - at);
      TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
        hn::StoreU(Dots<Sums>::add_lanes(sums[r]), Quad(),
                   pass.scores.data + r * pass.scores.row_stride + first);
      }
    }
  }

  template <int kVectors>
  static HWY_INLINE void mix_columns(const Streaming& pass, Dim col, Dim count = kLanes) {
    Vector sums[kRows][kVectors];
    FOR_EACH_SUM sums[r][v] = hn::Zero(d);
    const std::byte *row = pass.tensor.data + col * kBytes, *ahead = pass.ahead.data + col * kBytes;
    for (Dim k = 0; k < pass.keys;
         ++k, row += pass.tensor.row_stride, ahead += pass.ahead.row_stride) {
      TILEDNN_UNROLL for (Dim at = 0; at < kVectors * kLanes * kBytes; at += kLine) {
        __builtin_prefetch(ahead + at, 0, 2);
      }
      TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Vector value = load_elements<E>(row, v * kLanes, count);
        TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
          const Vector weight = splat(pass.scores.data[r * pass.scores.row_stride + k]);
          sums[r][v] = hn::MulAdd(weight, value, sums[r][v]);
        }
      }
    }
    FOR_EACH_SUM {
      Real* to = pass.vectors.data + r * pass.vectors.row_stride + col + v * kLanes;
      hn::StoreU(hn::LoadU(d, to) + sums[r][v], d, to);
    }
  }

  static void mix(const Streaming& given) {
    const Streaming pass = given;
    Dim col = 0;
    if constexpr (4 * kRows <= kRegisters / 2)
      for (; col + 4 * kLanes <= pass.length; col += 4 * kLanes) mix_columns<4>(pass, col);
    for (; col + 2 * kLanes <= pass.length; col += 2 * kLanes) mix_columns<2>(pass, col);
    for (; col < pass.length; col += kLanes) mix_columns<1>(pass, col, pass.length - col);
  }
};

template <dnnl_data_type_t kType, int... kRow>
const StreamingKernels* streaming_of(std::integer_sequence<int, kRow...>) {
  static constexpr StreamingKernels kKernels{{Streamer<Element<kType>, kRow + 1>::score...},
                                             {Streamer<Element<kType>, kRow + 1>::mix...}};
  return &kKernels;
}

const StreamingKernels* streaming(dnnl_data_type_t type) {
  constexpr auto kRows = std::make_integer_sequence<int, kFewQueries>();
  if (type == dnnl_bf16) return streaming_of<dnnl_bf16>(kRows);
  if (type == dnnl_f16) return streaming_of<dnnl_f16>(kRows);
  return type == dnnl_f32 ? streaming_of<dnnl_f32>(kRows) : nullptr;
}

}  // namespace

extern const AttentionKernels attention_kernels{weigh_columns<false>, weigh_columns<true>,
                                                weigh_rows, masking, streaming};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
