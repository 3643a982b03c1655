#include "cpu/kernels/decode.hpp"

#include <utility>

#include "core/types.hpp"
#include "cpu/kernels/decode_pairs.hpp"
#include "cpu/kernels/decode_readers.hpp"
#include "cpu/kernels/dots.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr int kDottedCols = 8, kQuad = Dots<Sums>::kMaxCols;

template <class Reader>
constexpr Dim kVectorBytes = kLanes * Reader::kPerLane * Reader::kBits / 8;

/// The lines of one step, into L2.
template <Dim kBytes>
HWY_INLINE void prefetch(const std::byte* from) {
  TILEDNN_UNROLL for (Dim at = 0; at < kBytes; at += 64) __builtin_prefetch(from + at, 0, 2);
}

template <class Reader>
HWY_INLINE auto column(const Reader& read, const CodedTile& tile, Dim group, Dim col) {
  const auto of = [&](const Grid<const Real>& grid) {
    return grid.data[group * grid.row_stride + col];
  };
  return read.column(hn::Set(d, Reader::kCoding >= Coding::kScaled ? of(tile.scales) : 1),
                     hn::Set(d, Reader::kCoding == Coding::kShifted ? of(tile.zeros) : 0));
}

/// Depth on the lanes. Weights are dequantized before they are multiplied.
template <class Reader, int kRows>
void dots(const CodedTile& tile) {
  constexpr int kCols = (kRegisters == 32 ? 8 : 4) / (kRows > 2 ? 2 : 1);
  const Reader read(tile);
  const std::byte* ahead = tile.ahead;
  const Dim ahead_step = tile.ahead_step * kCols / kDottedCols, b_step = tile.b_step;
  for (Dim col = 0; col < kDottedCols; col += kCols) {
    Vector sums[kRows][kCols];
    TILEDNN_UNROLL for (auto& row : sums) TILEDNN_UNROLL for (Vector& sum : row) sum = hn::Zero(d);
    const std::byte* b = tile.b + col * b_step;
    const Real *a = tile.a.data, *const end = a + tile.depth / Reader::kPerLane;
    for (Dim group = 0; a != end; ++group) {
      typename Reader::Column columns[kCols];
      TILEDNN_UNROLL for (int j = 0; j < kCols; ++j) columns[j] =
          column(read, tile, group, col + j);
      const Real* const stop = a + std::min<Dim>(tile.group / Reader::kPerLane, end - a);
      do {
        prefetch<kCols * kVectorBytes<Reader>>(ahead);
        Vector x[kRows];
        TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) x[r] =
            read.to_lanes(hn::LoadU(d, a + r * tile.a.row_stride));
        TILEDNN_UNROLL for (int j = 0; j < kCols; ++j) {
          const Vector w = read.dequantized(b + j * b_step, columns[j]);
          TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) sums[r][j] =
              Reader::add(x[r], w, sums[r][j]);
        }
        a += kLanes, b += kVectorBytes<Reader>, ahead += ahead_step;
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
template <class Reader, int kRows>
void outer(const CodedTile& tile) {
  using Block = Row[kRows];
  const Reader read(tile);
  const std::byte *b = tile.b, *ahead = tile.ahead;
  const Dim ahead_step = tile.ahead_step, b_step = tile.b_step;
  const Real *a = tile.a.data, *const end = a + tile.depth / Reader::kPerLane;
  for (Dim group = 0; a != end; ++group) {
    Block sums, odd_sums;
    Row shifts;
    if constexpr (Reader::kCoding == Coding::kShifted) read.shifts(&tile.zeros(group, 0), shifts);
    TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
      FOR_EACH_IN_ROW sums[r][v] = odd_sums[r][v] = hn::Zero(d);
    }
    const auto step = [&](Block& to) HWY_ATTR __attribute__((always_inline)) {
      TILEDNN_UNROLL for (int i = 0; i < Reader::kPerLane; ++i, ahead += ahead_step) {
        prefetch<kTileVectors * kLanes * Reader::kBits / 8>(ahead);
      }
      Row w;
      read.row(b, b_step, shifts, w);
      TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vector x = hn::Set(d, a[r * tile.a.row_stride]);
        FOR_EACH_IN_ROW to[r][v] = Reader::add(x, w[v], to[r][v]);
      }
      ++a, b += Reader::kPerLane * b_step;
    };
    const Real* const stop = a + std::min<Dim>(tile.group / Reader::kPerLane, end - a);
    if constexpr (kRows == 1) {  // One row's sums are too few to hide the latency of adding.
      while (stop - a >= 2) step(sums), step(odd_sums);
      FOR_EACH_IN_ROW sums[0][v] += odd_sums[0][v];
    }
    while (a != stop) step(sums);
    const Grid<Real> c = tile.c;
    const Real* scales = &tile.scales(group, 0);
    TILEDNN_UNROLL for (Row& row : sums) read.put_in_order(row);
    FOR_EACH_IN_ROW {
      const Vector scale = hn::LoadU(d, scales + v * kLanes);
      TILEDNN_UNROLL for (int r = 0; r < kRows; ++r) {
        Real* to = c.data + r * c.row_stride + v * kLanes;
        hn::StoreU(hn::MulAdd(sums[r][v], scale, hn::LoadU(d, to)), d, to);
      }
    }
  }
}

template <class Reader>
void dequantize_columns(const CodedTile& given, Dim cols) {
  const CodedTile tile = given;
  const Reader read(tile);
  for (Dim j = 0; j < cols; ++j) {
    const auto coding = column(read, tile, 0, j);
    const std::byte* b = tile.b + j * tile.b_step;
    __builtin_prefetch(b + tile.ahead_step, 0, 2);
    for (Dim k = 0; k < tile.depth; k += kLanes, b += kVectorBytes<Reader>) {
      hn::StoreU(read.from_lanes(read.dequantized(b, coding)), d,
                 tile.c.data + j * tile.c.row_stride + k);
    }
  }
}

template <class Reader>
void dequantize_rows(const CodedTile& given, Dim cols) {
  const CodedTile tile = given;
  const Reader read(tile);
  for (Dim k = 0; k < tile.depth; ++k) {
    const std::byte* b = tile.b + k * tile.b_step;
    __builtin_prefetch(b + tile.ahead_step, 0, 2);
    for (Dim j = 0; j < cols; j += kLanes, b += kVectorBytes<Reader>) {
      Vector w = read.from_lanes(read(b));
      if constexpr (Reader::kCoding == Coding::kShifted) w -= hn::LoadU(d, tile.zeros.data + j);
      hn::StoreU(w * hn::LoadU(d, tile.scales.data + j), d,
                 tile.c.data + k * tile.c.row_stride + j);
    }
  }
}

template <class Reader>
const DecodeKernels* dots_of() {
  static constexpr DecodeKernels kKernels = []<int... kRow>(std::integer_sequence<int, kRow...>) {
    DecodeKernels kernels{kDottedCols, Dim{kLanes} * Reader::kPerLane, {dots<Reader, kRow + 1>...}};
    if constexpr (Reader::kPerLane == 1) kernels.dequantize = dequantize_columns<Reader>;
    return kernels;
  }(std::make_integer_sequence<int, kDecodedRows>());
  return &kKernels;
}

template <class Reader>
const DecodeKernels* outer_of() {
  static constexpr DecodeKernels kKernels = []<int... kRow>(std::integer_sequence<int, kRow...>) {
    DecodeKernels kernels{
        Dim{kTileVectors} * kLanes, Reader::kPerLane, {outer<Reader, kRow + 1>...}};
    if constexpr (Reader::kPerLane == 1) {
      kernels.dequantize = dequantize_rows<Reader>;
    } else if constexpr (Reader::kCoding == Coding::kShifted) {
      kernels.can_shift = Reader::can_shift;
    }
    return kernels;
  }(std::make_integer_sequence<int, kDecodedRows>());
  return &kKernels;
}

template <dnnl_data_type_t kType, Coding kCoding>
const DecodeKernels* kernels_of(bool depth_on_lanes) {
  return depth_on_lanes ? dots_of<FloatReader<kType, kCoding>>()
                        : outer_of<FloatReader<kType, std::max(kCoding, Coding::kScaled)>>();
}

/// Only integers have zero points, and only types of a byte or less have groups.
template <dnnl_data_type_t kType, dnnl_data_type_t... kOthers>
const DecodeKernels* find_among(dnnl_data_type_t type, Coding coding, bool depth_on_lanes) {
  if (type != kType) {
    if constexpr (sizeof...(kOthers) > 0)
      return find_among<kOthers...>(type, coding, depth_on_lanes);
    return nullptr;
  }
  if constexpr (kType == dnnl_s8 || kType == dnnl_u8 || kType == dnnl_s4 || kType == dnnl_u4)
    if (coding == Coding::kShifted) return kernels_of<kType, Coding::kShifted>(depth_on_lanes);
  if constexpr (Element<kType>::kBits <= 8)
    if (coding == Coding::kScaled) return kernels_of<kType, Coding::kScaled>(depth_on_lanes);
  return coding == Coding::kPlain ? kernels_of<kType, Coding::kPlain>(depth_on_lanes) : nullptr;
}

}  // namespace

const DecodeKernels* find_decode_kernels(dnnl_data_type_t type, Coding coding, DecodedForm form) {
#if HWY_TARGET == HWY_AVX3
  const bool shifts = coding == Coding::kShifted;
  if (bits_of(type) == 4) {
    if (shifts && type != dnnl_s4 && type != dnnl_u4) return nullptr;
    using Scaled = NibblePairs<Coding::kScaled>;
    using Shifted = NibblePairs<Coding::kShifted>;
    if (!form.in_pairs) return find_among<dnnl_u4>(dnnl_u4, coding, form.depth_on_lanes);
    if (form.depth_on_lanes) return shifts ? dots_of<Shifted>() : dots_of<Scaled>();
    return shifts ? outer_of<Shifted>() : outer_of<Scaled>();
  }
  if (form.in_pairs && type == dnnl_bf16 && coding == Coding::kPlain)
    return form.depth_on_lanes ? dots_of<Bf16Pairs>() : outer_of<Bf16Pairs>();
  if (form.in_pairs && (type == dnnl_s8 || type == dnnl_u8) && !form.depth_on_lanes)
    return outer_of<BytePairs>();
#else
  if (bits_of(type) == 4 && !form.in_pairs) {
    return find_among<dnnl_s4, dnnl_u4, dnnl_f4_e2m1, dnnl_f4_e3m0>(type, coding,
                                                                    form.depth_on_lanes);
  }
#endif
  if (form.in_pairs) return nullptr;
  return find_among<dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s8, dnnl_u8, dnnl_f8_e5m2, dnnl_f8_e4m3>(
      type, coding, form.depth_on_lanes);
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
