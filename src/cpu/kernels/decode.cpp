#include "cpu/kernels/decode.hpp"

#include <cstring>
#include <utility>

#include "cpu/kernels/dots.hpp"
#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/outer.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

/// As much of an arithmetic as it takes to share the tile's width and its adding of lanes.
struct Sums {
  static constexpr int kPlanes = 1, kTemporaries = HWY_NATIVE_FMA ? 1 : 2;
  static HWY_INLINE auto add(auto x, auto y) { return x + y; }
};

constexpr int kDottedCols = 8, kQuad = Dots<Sums>::kMaxCols;
constexpr int kTileVectors = Outer<Sums>::kMaxVectors;

template <dnnl_data_type_t kType>
constexpr Dim kVectorBytes = kLanes * Element<kType>::kBits / 8;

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

/// Reads vectors of one type. Their lanes may be in another order than their elements.
template <dnnl_data_type_t kType>
struct Reader {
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

  template <Coding kCoding>
  HWY_INLINE Vector dequantized(const std::byte* from, Vector scale, Vector zero) const {
    Vector x = (*this)(from);
    if constexpr (kCoding == Coding::kShifted) x -= zero;
    return kCoding == Coding::kPlain ? x : x * scale;
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
/// A vector is a table of all 16 values. Even lanes look up the first 8 codes, and odd ones the
/// rest.
template <dnnl_data_type_t kType>
  requires(Element<kType>::kBits == 4)
struct Reader<kType> {
  HWY_INLINE Reader() : values(Element<kType>::decode(hn::Iota(Lanes<uint8_t>(), 0))) {}

  static HWY_INLINE Vector to_lanes(Vector x) {
    static constexpr int32_t kOrder[]{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
    return hn::TableLookupLanes(x, hn::SetTableIndices(d, kOrder));
  }
  static HWY_INLINE Vector from_lanes(Vector x) {
    static constexpr int32_t kOrder[]{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    return hn::TableLookupLanes(x, hn::SetTableIndices(d, kOrder));
  }

  HWY_INLINE Vector operator()(const std::byte* from) const { return look_up(values, from); }

  /// Only the table is dequantized, once for all the calls of a loop.
  template <Coding kCoding>
  HWY_INLINE Vector dequantized(const std::byte* from, Vector scale, Vector zero) const {
    const Vector table = kCoding == Coding::kShifted ? values - zero : values;
    return look_up(kCoding == Coding::kPlain ? table : table * scale, from);
  }

  static HWY_INLINE Vector look_up(Vector table, const std::byte* from) {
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

/// The lines of one step, into L2.
template <Dim kBytes>
HWY_INLINE void prefetch(const std::byte* from) {
  TILEDNN_UNROLL for (Dim at = 0; at < kBytes; at += 64) __builtin_prefetch(from + at, 0, 2);
}

/// Depth on the lanes. Weights are dequantized before they are multiplied.
template <dnnl_data_type_t kType, Coding kCoding, int kRows>
void dots(const CodedTile& tile) {
  constexpr int kCols = (kRegisters == 32 ? 8 : 4) / (kRows > 2 ? 2 : 1);
  const Reader<kType> read;
  const std::byte* ahead = tile.ahead;
  const Dim ahead_step = tile.ahead_step * kCols / kDottedCols, b_step = tile.b_step;
  for (Dim col = 0; col < kDottedCols; col += kCols) {
    Vector sums[kRows][kCols];
    TILEDNN_UNROLL for (auto& row : sums) TILEDNN_UNROLL for (Vector& sum : row) sum = hn::Zero(d);
    const std::byte* b = tile.b + col * b_step;
    const Real *a = tile.a.data, *const end = a + tile.depth;
    for (Dim group = 0; a != end; ++group) {
      Vector scales[kCols], zeros[kCols];
      TILEDNN_UNROLL for (int j = 0; j < kCols; ++j) {
        const auto of = [&](const Grid<const Real>& grid) {
          return grid.data[group * grid.row_stride + col + j];
        };
        scales[j] = hn::Set(d, kCoding >= Coding::kScaled ? of(tile.scales) : 1);
        zeros[j] = hn::Set(d, kCoding == Coding::kShifted ? of(tile.zeros) : 0);
      }
      const Real* const stop = a + std::min<Dim>(tile.group, end - a);
      do {
        prefetch<kCols * kVectorBytes<kType>>(ahead);
        Vector x[kRows];
        TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) x[r] =
            read.to_lanes(hn::LoadU(d, a + r * tile.a.row_stride));
        TILEDNN_UNROLL for (int j = 0; j < kCols; ++j) {
          const Vector w = read.template dequantized<kCoding>(b + j * b_step, scales[j], zeros[j]);
          TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) sums[r][j] =
              hn::MulAdd(x[r], w, sums[r][j]);
        }
        a += kLanes, b += kVectorBytes<kType>, ahead += ahead_step;
      } while (a != stop);
    }
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      Real* c = tile.c.data + r * tile.c.row_stride + col;
      TILEDNN_UNROLL for (int j = 0; j < kCols; j += kQuad) {
        constexpr int kCount = std::min(kCols, kQuad);
        const auto& x = sums[r];
        const auto totals =
            Dots<Sums>::add_lanes({x[j], x[j + 1], x[j + kCount - 2], x[j + kCount - 1]});
        hn::StoreN(hn::LoadN(Quad(), c + j, kCount) + totals, Quad(), c + j, kCount);
      }
    }
  }
}

/// Columns on the lanes. Zero points leave each weight, which is exact, and scales multiply sums.
template <dnnl_data_type_t kType, Coding kCoding, int kRows>
void outer(const CodedTile& tile) {
  using Block = Vector[kRows][kTileVectors];
  const Reader<kType> read;
  const std::byte *b = tile.b, *ahead = tile.ahead;
  const Dim ahead_step = tile.ahead_step, b_step = tile.b_step;
  const Real *a = tile.a.data, *const end = a + tile.depth;
  for (Dim group = 0; a != end; ++group) {
    Block sums, odd_sums;
    Vector zeros[kTileVectors];
    TILEDNN_UNROLL for (int v = 0; v < kTileVectors; ++v) {
      TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = odd_sums[r][v] = hn::Zero(d);
      if constexpr (kCoding == Coding::kShifted)
        zeros[v] = read.to_lanes(hn::LoadU(d, &tile.zeros(group, 0) + v * kLanes));
    }
    const auto step = [&](Block& to) HWY_ATTR __attribute__((always_inline)) {
      prefetch<kTileVectors * kVectorBytes<kType>>(ahead);
      Vector w[kTileVectors];
      TILEDNN_UNROLL for (int v = 0; v < kTileVectors; ++v) {
        w[v] = read(b + v * kVectorBytes<kType>);
        if constexpr (kCoding == Coding::kShifted) w[v] -= zeros[v];
      }
      TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vector x = hn::Set(d, a[r * tile.a.row_stride]);
        TILEDNN_UNROLL for (int v = 0; v < kTileVectors; ++v) to[r][v] =
            hn::MulAdd(x, w[v], to[r][v]);
      }
      ++a, b += b_step, ahead += ahead_step;
    };
    const Real* const stop = a + std::min<Dim>(tile.group, end - a);
    if constexpr (kRows == 1) {  // One row's sums are too few to hide the latency of adding.
      while (stop - a >= 2) step(sums), step(odd_sums);
      TILEDNN_UNROLL for (int v = 0; v < kTileVectors; ++v) sums[0][v] += odd_sums[0][v];
    }
    while (a != stop) step(sums);
    const Grid<Real> c = tile.c;
    const Real* scales = &tile.scales(group, 0);
    TILEDNN_UNROLL for (int v = 0; v < kTileVectors; ++v) {
      const Vector scale = hn::LoadU(d, scales + v * kLanes);
      TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
        Real* to = c.data + r * c.row_stride + v * kLanes;
        hn::StoreU(hn::MulAdd(read.from_lanes(sums[r][v]), scale, hn::LoadU(d, to)), d, to);
      }
    }
  }
}

template <dnnl_data_type_t kType, Coding kCoding>
void dequantize_columns(const CodedTile& given, Dim cols) {
  const CodedTile tile = given;
  const Reader<kType> read;
  for (Dim j = 0; j < cols; ++j) {
    const Vector scale = hn::Set(d, kCoding >= Coding::kScaled ? tile.scales.data[j] : 1);
    const Vector zero = hn::Set(d, kCoding == Coding::kShifted ? tile.zeros.data[j] : 0);
    const std::byte* b = tile.b + j * tile.b_step;
    __builtin_prefetch(b + tile.ahead_step, 0, 2);
    for (Dim k = 0; k < tile.depth; k += kLanes, b += kVectorBytes<kType>) {
      hn::StoreU(read.from_lanes(read.template dequantized<kCoding>(b, scale, zero)), d,
                 tile.c.data + j * tile.c.row_stride + k);
    }
  }
}

template <dnnl_data_type_t kType, Coding kCoding>
void dequantize_rows(const CodedTile& given, Dim cols) {
  const CodedTile tile = given;
  const Reader<kType> read;
  for (Dim k = 0; k < tile.depth; ++k) {
    const std::byte* b = tile.b + k * tile.b_step;
    __builtin_prefetch(b + tile.ahead_step, 0, 2);
    for (Dim j = 0; j < cols; j += kLanes, b += kVectorBytes<kType>) {
      Vector w = read.from_lanes(read(b));
      if constexpr (kCoding == Coding::kShifted) w -= hn::LoadU(d, tile.zeros.data + j);
      hn::StoreU(w * hn::LoadU(d, tile.scales.data + j), d,
                 tile.c.data + k * tile.c.row_stride + j);
    }
  }
}

template <dnnl_data_type_t kType, Coding kCoding, int... kRow>
const DecodeKernels* kernels_of(bool depth_on_lanes, std::integer_sequence<int, kRow...>) {
  static constexpr DecodeKernels kDots{
      kDottedCols, {dots<kType, kCoding, kRow + 1>...}, dequantize_columns<kType, kCoding>};
  constexpr Coding kScaling = std::max(kCoding, Coding::kScaled);
  static constexpr DecodeKernels kOuter{Dim{kTileVectors} * kLanes,
                                        {outer<kType, kScaling, kRow + 1>...},
                                        dequantize_rows<kType, kScaling>};
  return depth_on_lanes ? &kDots : &kOuter;
}

/// Only integers have zero points, and only types of a byte or less have groups.
template <dnnl_data_type_t kType, dnnl_data_type_t... kOthers>
const DecodeKernels* find_among(dnnl_data_type_t type, Coding coding, bool depth_on_lanes) {
  constexpr auto kRows = std::make_integer_sequence<int, kDecodedRows>();
  if (type != kType) {
    if constexpr (sizeof...(kOthers) > 0)
      return find_among<kOthers...>(type, coding, depth_on_lanes);
    return nullptr;
  }
  if constexpr (kType == dnnl_s8 || kType == dnnl_u8 || kType == dnnl_s4 || kType == dnnl_u4)
    if (coding == Coding::kShifted)
      return kernels_of<kType, Coding::kShifted>(depth_on_lanes, kRows);
  if constexpr (Element<kType>::kBits <= 8)
    if (coding == Coding::kScaled) return kernels_of<kType, Coding::kScaled>(depth_on_lanes, kRows);
  return coding == Coding::kPlain ? kernels_of<kType, Coding::kPlain>(depth_on_lanes, kRows)
                                  : nullptr;
}

}  // namespace

const DecodeKernels* find_decode_kernels(dnnl_data_type_t type, Coding coding,
                                         bool depth_on_lanes) {
  return find_among<dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4, dnnl_f8_e5m2,
                    dnnl_f8_e4m3, dnnl_f4_e2m1, dnnl_f4_e3m0>(type, coding, depth_on_lanes);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
