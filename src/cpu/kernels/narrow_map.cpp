// Maps of narrow types whose arithmetic costs less than passes of their own to convert would.
#include "cpu/kernels/bf16.hpp"
#include "cpu/kernels/narrow_codes.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

template <class E, Mapped::Function kFunction>
HWY_FLATTEN void map_block(const Mapped& given) {
  using Code = typename E::Code;
  const Lanes<Code> lanes;
  const Mapped job = given;
  [[maybe_unused]] const bool is_native = has_bf16_rounding();
  // Bytes saturate in the same clamp.
  const auto limit = [](Real bound) HWY_ATTR {
    using Limits = std::numeric_limits<Code>;
    return hn::Set(d,
                   E::kBits == 8 ? std::clamp<Real>(bound, Limits::min(), Limits::max()) : bound);
  };
  const Vector low = limit(job.low), high = limit(job.high);
  const auto read = [](const Code* from, Dim count, Real scale) HWY_ATTR {
    const Vector values = load_elements<E>(from, 0, count);
    return E::kBits == 8 ? values * hn::Set(d, scale) : values;
  };
  for (Dim row = 0; row < job.rows; ++row) {
    const Code* x = &job.x_place.in(static_cast<const Code*>(job.x))(row, 0);
    const Code* y = &job.y_place.in(static_cast<const Code*>(job.y))(row, 0);
    Code* out = &job.out_place.in(static_cast<Code*>(job.out))(row, 0);
    const auto result = [&](Dim col, Dim count) HWY_ATTR {
      Vector values = read(x + col, count, job.x_scale);
      if constexpr (kFunction == Mapped::kSum && E::kBits == 8) {
        values = hn::MulAdd(load_elements<E>(y, col, count), hn::Set(d, job.y_scale), values);
      } else if constexpr (kFunction == Mapped::kSum) {
        values += load_elements<E>(y, col, count);
      }
      if constexpr (kFunction == Mapped::kProduct) values *= read(y + col, count, job.y_scale);
      return clamp(values, low, high);
    };
    const auto codes = [&](Dim col, Dim count) HWY_ATTR {
      const Vector values = result(col, count);
      if constexpr (E::kBits == 8) {
        const auto bits = hn::BitCast(Lanes<RealBits>(), values + hn::Set(d, kIntegerBias));
        return hn::BitCast(lanes, low_bits<uint8_t>(bits));
      } else {
        return encode_result<E>(values);
      }
    };
    const Dim whole = job.cols & -kLanes, rest = job.cols - whole;
    Dim col = 0;
    if constexpr (kTakesBf16 && std::is_same_v<E, Element<dnnl_bf16>>) {
      while (is_native && col + 2 * kLanes <= whole &&
             store_natively(result(col, kLanes), result(col + kLanes, kLanes), out + col))
        col += 2 * kLanes;
    }
    HWY_UNROLL(2)
    for (; col < whole; col += kLanes) hn::StoreU(codes(col, kLanes), lanes, out + col);
    if (rest > 0) hn::StoreN(codes(whole, rest), lanes, out + whole, rest);
  }
}

/// For `kPairs` pairs of vectors, of `count` elements each.
template <int kPairs>
HWY_INLINE void sum_at(std::span<const Real> factors, void* const* tensors, Dim index, Dim count) {
  Vector sums[2 * kPairs];
  TILEDNN_UNROLL
  for (Vector& sum : sums) sum = hn::Set(d, -0.f);
  for (const Real factor : factors) {
    const Bf16* from = static_cast<const Bf16*>(*tensors++) + index;
    TILEDNN_UNROLL
    for (int v = 0; v < 2 * kPairs; ++v)
      sums[v] = hn::MulAdd(load_alternate(from + (v & -2) * kLanes, v % 2, count),
                           hn::Set(d, factor), sums[v]);
  }
  Bf16* to = static_cast<Bf16*>(*tensors) + index;
  TILEDNN_UNROLL
  for (int v = 0; v < 2 * kPairs; v += 2)
    store_alternating(sums[v], sums[v + 1], to + v * kLanes, count);
}

}  // namespace

void sum_bf16(std::span<const Real> factors, void* const* tensors, Range indices) {
  constexpr Dim kPair = 2 * kLanes;
  Dim i = indices.begin;
  for (; i + 4 * kPair <= indices.end; i += 4 * kPair) sum_at<4>(factors, tensors, i, kPair);
  for (; i < indices.end; i += kPair) sum_at<1>(factors, tensors, i, indices.end - i);
}

template <dnnl_data_type_t kType>
void map_codes(const Mapped& job) {
  using E = Element<kType>;
  if (job.function == Mapped::kFirst) return map_block<E, Mapped::kFirst>(job);
  job.function == Mapped::kSum ? map_block<E, Mapped::kSum>(job)
                               : map_block<E, Mapped::kProduct>(job);
}

TILEDNN_FOR_NARROW_TYPES(map_codes);

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
