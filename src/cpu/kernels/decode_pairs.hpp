// Readers that make words of two bf16, for the dot-product instruction of AVX-512.
#pragma once

#include <array>
#include <bit>

#include "cpu/kernels/decode_readers.hpp"
#include "cpu/kernels/word_products.hpp"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

template <int kItsBits, Coding kItsCoding>
struct PairReader {
  static constexpr Coding kCoding = kItsCoding;
  static constexpr int kPerLane = 2, kBits = kItsBits;

  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) { return add_pairs(a, b, sum); }

  /// Zero points within the range of the weights leave differences that bf16 holds.
  static bool can_shift(const CodedTile& tile, Dim cols) {
    const Vector least = hn::Set(d, least_of(tile)), most = least + hn::Set(d, (1 << kBits) - 1);
    Vector low = least, high = most;
    for (Dim group = 0; group * tile.group < tile.depth; ++group) {
      for (Dim j = 0; j < cols; j += kLanes) {
        const Vector zeros = hn::LoadU(d, &tile.zeros(group, 0) + j);
        low = hn::Min(low, zeros), high = hn::Max(high, zeros);
      }
    }
    return hn::AllTrue(d, hn::And(low == least, high == most));
  }

 protected:
  static constexpr hn::Repartition<uint16_t, Floats> kHalves{};
  static constexpr hn::Repartition<uint8_t, Floats> kBytes{};
  using Halves = hn::Vec<decltype(kHalves)>;
  using Bytes = hn::Vec<decltype(kBytes)>;

  static Real least_of(const CodedTile& tile) {
    return tile.type == dnnl_s8 || tile.type == dnnl_s4 ? -(1 << (kBits - 1)) : 0;
  }

  /// The instruction ignores all but the low 5 bits of an index.
  static HWY_INLINE Vector look_up(Vector table, Halves indices) {
    return hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(kHalves, table), {indices.raw}));
  }

  /// Within each 128 bits, one half of the lanes of both vectors in turn.
  static HWY_INLINE auto unpack(auto tag, auto first, auto second, int half) {
    return half ? hn::InterleaveUpper(tag, first, second) : hn::InterleaveLower(tag, first, second);
  }

  /// The bytes `picks` of each word, lowest first.
  static HWY_INLINE Bytes pick_bytes(Bytes words, uint32_t picks) {
    const auto firsts =
        (hn::Iota(Lanes<uint32_t>(), 0) & all<uint32_t>(3)) * all<uint32_t>(0x04040404);
    return hn::TableLookupBytes(words, hn::BitCast(kBytes, firsts + all<uint32_t>(picks)));
  }

  /// One half of what runs of `kRun` lanes from each vector in turn make.
  template <int kRun>
  static HWY_INLINE Vector zip(Vector first, Vector second, int half) {
    static constexpr auto kOrder = [] {
      std::array<int32_t, 2 * kLanes> order;
      for (int i = 0; i < 2 * kLanes; ++i)
        order[i] = i / kRun % 2 * kLanes + i / (2 * kRun) * kRun + i % kRun;
      return order;
    }();
    return hn::TwoTablesLookupLanes(d, first, second,
                                    hn::SetTableIndices(d, &kOrder[half * kLanes]));
  }
  /// The same for all four vectors.
  template <int kRun>
  static HWY_INLINE void zip(Row& x) {
    Row pairs;
    FOR_EACH_IN_ROW pairs[v] = zip<kRun>(x[v % 2], x[v % 2 + 2], v / 2);
    FOR_EACH_IN_ROW x[v] = zip<kRun>(pairs[v & 2], pairs[v | 1], v % 2);
  }
};

struct Bf16Pairs : PairReader<16, Coding::kPlain> {
  struct Column {};

  explicit Bf16Pairs(const CodedTile&) {}

  static HWY_INLINE Vector to_lanes(Vector x) { return x; }
  static HWY_INLINE Column column(Vector, Vector) { return {}; }
  static HWY_INLINE Vector dequantized(const std::byte* from, Column) {
    return hn::BitCast(d, hn::LoadU(kHalves, reinterpret_cast<const uint16_t*>(from)));
  }

  HWY_INLINE void row(const std::byte* from, Dim step, const Row&, Row& to) const {
    FOR_EACH_IN_ROW {
      const auto halves = [&](Dim row) HWY_ATTR {
        return hn::LoadU(kHalves,
                         reinterpret_cast<const uint16_t*>(from + row) + v / 2 * 2 * kLanes);
      };
      to[v] = hn::BitCast(d, unpack(kHalves, halves(0), halves(step), v % 2));
    }
  }
  static HWY_INLINE void put_in_order(Row& x) {
    const Row given{x[0], x[1], x[2], x[3]};
    FOR_EACH_IN_ROW x[v] = zip<4>(given[v & 2], given[v | 1], v % 2);
  }
};

/// A byte less the least becomes the low bits of a large float, from which one subtraction takes
/// that and the zero point. The upper half of the difference is its bf16.
struct BytePairs : PairReader<8, Coding::kShifted> {
  HWY_INLINE explicit BytePairs(const CodedTile& tile)
      : base(hn::Set(d, kLarge - least_of(tile))),
        flip(hn::Set(kBytes, least_of(tile) < 0 ? 0x80 : 0)) {}

  HWY_INLINE void shifts(const Real* zeros, Row& to) const {
    FOR_EACH_IN_ROW to[v] = hn::LoadU(d, zeros + v * kLanes) + base;
    zip<4>(to);
  }
  HWY_INLINE void row(const std::byte* from, Dim step, const Row& shifts, Row& to) const {
    const auto* const codes = reinterpret_cast<const uint8_t*>(from);
    const Bytes rows[]{hn::LoadU(kBytes, codes) ^ flip, hn::LoadU(kBytes, codes + step) ^ flip};
    FOR_EACH_IN_ROW {
      const auto value = [&](Bytes row) HWY_ATTR {
        const auto halves = hn::BitCast(kHalves, unpack(kBytes, row, hn::Zero(kBytes), v / 2));
        const auto large = hn::Set(kHalves, std::bit_cast<uint32_t>(kLarge) >> 16);
        return hn::BitCast(kBytes,
                           hn::BitCast(d, unpack(kHalves, halves, large, v % 2)) - shifts[v]);
      };
      to[v] = hn::BitCast(d, hn::IfThenElse({0x3333333333333333},
                                            pick_bytes(value(rows[0]), 0x0302), value(rows[1])));
    }
  }
  static HWY_INLINE void put_in_order(Row& x) { zip<4>(x); }

  static constexpr Real kLarge = 0x1p23;
  const Vector base;
  const Bytes flip;
};

/// A vector is a table of 32 bf16: the 16 values twice, or all differences from a zero point.
template <Coding kCoding>
struct NibblePairs : PairReader<4, kCoding> {
  using Base = PairReader<4, kCoding>;
  using Base::kBytes, Base::kHalves, Base::look_up, Base::pick_bytes;
  using Column = Vector;
  static constexpr bool kShifts = kCoding == Coding::kShifted;

  HWY_INLINE explicit NibblePairs(const CodedTile& tile)
      : floats(tile),
        table(kShifts ? round_to_pairs(hn::Iota(d, -16), hn::Iota(d, 0))
                      : round_to_pairs(floats.values, floats.values)),
        least(Base::least_of(tile)) {}

  /// Each quarter of the lanes takes one of the four codes in each 16 bits.
  static HWY_INLINE Vector to_lanes(Vector x) {
    const auto lane = hn::Iota(kHalves, 0);
    return look_up(x, hn::ShiftLeft<2>(lane) | hn::ShiftRight<3>(lane));
  }
  HWY_INLINE Column column(Vector scale, Vector zero) const {
    const Vector values = floats.column(scale, zero);
    return round_to_pairs(values, values);
  }
  static HWY_INLINE Vector dequantized(const std::byte* from, Column values) {
    const auto codes = hn::LoadDup128(kHalves, reinterpret_cast<const uint16_t*>(from));
    return look_up(values, codes >> hn::ShiftLeft<2>(hn::ShiftRight<3>(hn::Iota(kHalves, 0))));
  }

  /// What to add to the low and to the high code of each byte.
  HWY_INLINE void shifts(const Real* zeros, Row& to) const {
    const auto quarter = [&](int v) HWY_ATTR {
      const Vector biased =
          hn::Set(d, kIntegerBias + 16 + least) - hn::LoadU(d, zeros + v * kLanes);
      return low_bits<uint8_t>(hn::BitCast(Lanes<int32_t>(), biased));
    };
    const hn::Twice<Lanes<uint8_t>> half;
    const auto bytes = hn::Combine(kBytes, hn::Combine(half, quarter(3), quarter(2)),
                                   hn::Combine(half, quarter(1), quarter(0)));
    to[0] = hn::BitCast(d, pick_bytes(bytes, 0x02000200));
    to[1] = hn::BitCast(d, pick_bytes(bytes, 0x03010301));
  }
  HWY_INLINE void row(const std::byte* from, Dim step, const Row& shifts, Row& to) const {
    const auto codes = [&](Dim row) HWY_ATTR {
      return hn::ResizeBitCast(
          kHalves, hn::LoadU(Lanes<uint16_t>(), reinterpret_cast<const uint16_t*>(from + row)));
    };
    const auto both = hn::InterleaveWholeLower(kHalves, codes(0), codes(step));
    TILEDNN_UNROLL for (int v = 0; v < 2; ++v) {
      auto indices = v ? hn::ShiftRight<4>(both) : both;
      if constexpr (kShifts) {
        indices = (indices & hn::Set(kHalves, 0x0f0f)) ^ hn::Set(kHalves, least < 0 ? 0x0808 : 0);
        indices += hn::BitCast(kHalves, shifts[v]);
      }
      to[v] = look_up(table, indices);
      to[v + 2] = look_up(table, hn::ShiftRight<8>(indices));
    }
  }
  static HWY_INLINE void put_in_order(Row& x) { Base::template zip<1>(x); }

  const Decoder<dnnl_u4, kCoding> floats;
  const Vector table;
  const Real least;
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
#endif
