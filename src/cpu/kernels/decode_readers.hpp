// How narrow weights become vectors of floats.
//
// A reader makes vectors of `kPerLane` elements to a lane, which it multiplies with `add`. Their
// lanes may be in another order than their elements.
// - With the depth on the lanes, `column(scale, zero)` is what `dequantized` needs to know of a
//   group, and `to_lanes` puts A in the same order.
// - With columns on the lanes, `shifts` prepares a group's zero points for `row`, and
// `put_in_order`
//   undoes the order of the sums.
#pragma once

#include <cstring>

#include "cpu/kernels/decode.hpp"
#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/outer.hpp"

#define FOR_EACH_IN_ROW TILEDNN_UNROLL for (int v = 0; v < kTileVectors; ++v)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// As much of an arithmetic as it takes to share the tile's width and its adding of lanes.
struct Sums {
  static constexpr int kPlanes = 1, kTemporaries = HWY_NATIVE_FMA ? 1 : 2;
  static HWY_INLINE auto add(auto x, auto y) { return x + y; }
};

inline constexpr int kTileVectors = Outer<Sums>::kMaxVectors;
using Row = Vector[kTileVectors];

/// With one shuffle where there is one, instead of widening and shifting.
HWY_INLINE Vector load_bf16(const std::byte* from) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  const hn::Repartition<uint16_t, Floats> halves;
  const auto codes = hn::LoadU(Lanes<uint16_t>(), reinterpret_cast<const uint16_t*>(from));
  const auto order = hn::ShiftLeft<16>(hn::Iota(Lanes<uint32_t>(), 0)) | all<uint32_t>(kLanes);
  return hn::BitCast(d, hn::TableLookupLanes(hn::ZeroExtendVector(halves, codes), {order.raw}));
#elif HWY_TARGET == HWY_AVX2
  const hn::Repartition<uint8_t, Floats> bytes;
  const auto order =
      hn::Iota(Lanes<uint32_t>(), 0) * all<uint32_t>(0x02020000) + all<uint32_t>(0x01008080);
  return hn::BitCast(d, hn::TableLookupBytesOr0(
                            hn::LoadDup128(bytes, reinterpret_cast<const uint8_t*>(from)), order));
#else
  return load_elements<Element<dnnl_bf16>>(from, 0);
#endif
}

template <dnnl_data_type_t kType, Coding kCoding>
struct Decoder {
  struct Column {
    Vector scale, zero;
  };

  explicit Decoder(const CodedTile&) {}

  static HWY_INLINE Vector to_lanes(Vector x) { return x; }
  static HWY_INLINE Vector from_lanes(Vector x) { return x; }

  HWY_INLINE Vector operator()(const std::byte* from) const {
    if constexpr (kType == dnnl_s4 || kType == dnnl_u4) {
      // Each lane gets all the codes, and shifts the others out.
      const Lanes<uint32_t> words;
      const Lanes<std::conditional_t<kType == dnnl_s4, int32_t, uint32_t>> integers;
      uint32_t codes = 0;
      std::memcpy(&codes, from, kLanes / 2);
      const auto shifts = all<uint32_t>(28) - hn::ShiftLeft<2>(hn::Iota(words, 0));
      const auto top = hn::Set(words, codes) << shifts;
      return to_real(hn::BitCast(Lanes<int32_t>(), hn::ShiftRight<28>(hn::BitCast(integers, top))));
    } else if constexpr (kType == dnnl_bf16) {
      return load_bf16(from);
    } else {
      return load_elements<Element<kType>>(from, 0);
    }
  }

  HWY_INLINE Column column(Vector scale, Vector zero) const { return {scale, zero}; }
  HWY_INLINE Vector dequantized(const std::byte* from, const Column& column) const {
    Vector x = (*this)(from);
    if constexpr (kCoding == Coding::kShifted) x -= column.zero;
    return kCoding == Coding::kPlain ? x : x * column.scale;
  }
};

#if HWY_TARGET == HWY_AVX3
/// What the codes of a 4-bit type stand for.
inline HWY_NOINLINE Vector values_of_nibbles(dnnl_data_type_t type) {
  const auto codes = hn::Iota(Lanes<uint8_t>(), 0);
  return type == dnnl_u4        ? Element<dnnl_u4>::decode(codes)
         : type == dnnl_s4      ? Element<dnnl_s4>::decode(codes)
         : type == dnnl_f4_e2m1 ? Element<dnnl_f4_e2m1>::decode(codes)
                                : Element<dnnl_f4_e3m0>::decode(codes);
}

/// Serves every 4-bit type, as a vector is a table of all 16 values. Even lanes look up the first 8
/// codes, and odd ones the rest.
template <Coding kCoding>
struct Decoder<dnnl_u4, kCoding> {
  using Column = Vector;  ///< only the table is dequantized

  HWY_INLINE explicit Decoder(const CodedTile& tile) : values(values_of_nibbles(tile.type)) {}

  static HWY_INLINE Vector to_lanes(Vector x) {
    static constexpr int32_t kOrder[]{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
    return hn::TableLookupLanes(x, hn::SetTableIndices(d, kOrder));
  }
  static HWY_INLINE Vector from_lanes(Vector x) {
    static constexpr int32_t kOrder[]{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    return hn::TableLookupLanes(x, hn::SetTableIndices(d, kOrder));
  }

  HWY_INLINE Vector operator()(const std::byte* from) const { return dequantized(from, values); }

  HWY_INLINE Column column(Vector scale, Vector zero) const {
    const Vector table = kCoding == Coding::kShifted ? values - zero : values;
    return kCoding == Coding::kPlain ? table : table * scale;
  }
  static HWY_INLINE Vector dequantized(const std::byte* from, Column table) {
    static constexpr uint32_t kShifts[]{0, 0, 4, 4, 8, 8, 12, 12, 16, 16, 20, 20, 24, 24, 28, 28};
    const Lanes<uint32_t> words;
    uint64_t codes;
    std::memcpy(&codes, from, sizeof(codes));
    const auto both = hn::BitCast(words, hn::Set(hn::Repartition<uint64_t, Floats>(), codes));
    // The instruction ignores all but the low 4 bits of an index.
    return hn::TableLookupLanes(table, {(both >> hn::LoadU(words, kShifts)).raw});
  }

  const Vector values;
};
#endif

template <dnnl_data_type_t kType, Coding kItsCoding>
struct FloatReader : Decoder<kType, kItsCoding> {
  static constexpr Coding kCoding = kItsCoding;
  static constexpr int kPerLane = 1, kBits = Element<kType>::kBits;

  HWY_INLINE explicit FloatReader(const CodedTile& tile) : Decoder<kType, kCoding>(tile) {}

  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) { return hn::MulAdd(a, b, sum); }

  HWY_INLINE void shifts(const Real* zeros, Row& to) const {
    FOR_EACH_IN_ROW to[v] = this->to_lanes(hn::LoadU(d, zeros + v * kLanes));
  }
  HWY_INLINE void row(const std::byte* from, Dim, const Row& shifts, Row& to) const {
    FOR_EACH_IN_ROW {
      to[v] = (*this)(from + v * kLanes * kBits / 8);
      if constexpr (kCoding == Coding::kShifted) to[v] -= shifts[v];
    }
  }
  HWY_INLINE void put_in_order(Row& sums) const {
    FOR_EACH_IN_ROW sums[v] = this->from_lanes(sums[v]);
  }
};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
