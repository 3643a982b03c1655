// Bands of a depthwise convolution. A word holds two channels, which a shift and a mask widen.
#include "cpu/kernels/word_strips.hpp"

#include "cpu/kernels/bf16.hpp"
#include "cpu/kernels/outer.hpp"
#include "cpu/kernels/word_products.hpp"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {
namespace {

constexpr int kRows = Band::kRows, kCols = 4, kTaps = Band::kTaps, kBias = kTaps * kTaps;
constexpr int kChannels = kRolledVectors * kLanes;

void deal(const Real* taps, const Real* bias, Real* to) {
  for (int tap = 0; tap <= kBias; ++tap, to += kChannels) {
    const Vector first = hn::LoadU(d, tap < kBias ? taps + tap * kLanes : bias);
    const Vector second = hn::LoadU(d, tap < kBias ? taps + (kBias + tap) * kLanes : bias + kLanes);
    hn::Store(hn::ConcatEven(d, second, first), d, to);
    hn::Store(hn::ConcatOdd(d, second, first), d, to + kLanes);
  }
}

/// A bit for each of the first `count` indices that is in `range`.
HWY_INLINE uint32_t bits(Range range, Dim count) {
  range = range & Range{0, count};
  return range.empty() ? 0 : (1u << range.end) - (1u << range.begin);
}

/// Which of a tile's sources and outputs there are.
struct Present {
  uint32_t source_rows, source_cols, cols;
};

HWY_INLINE void convolve_tile(const Band& band, Present present, const Bf16* source, Bf16* out,
                              const Real* weights, Dim channels) {
  const auto weight = [weights](int tap, int v)
                          HWY_ATTR { return hn::Load(d, weights + tap * kChannels + v * kLanes); };
  constexpr int kVectors = kCols * kRolledVectors;  // of a row: even and odd channels in turn
  Vector sums[kRows][kVectors], w[kTaps][kTaps * kRolledVectors];
  FOR_EACH_SUM sums[r][v] = weight(kBias, v % 2);
  TILEDNN_UNROLL for (int y = 0; y < kRows + kTaps - 1; ++y, source += band.source_row) {
    TILEDNN_UNROLL for (int i = 0; i < kTaps * kRolledVectors; ++i) {
      if (y < kTaps) w[y][i] = weight(y * kTaps + i / 2, i % 2);
    }
    forget(source), forget(present.source_cols);  // Or each pattern gets a copy of the code.
    if (!(present.source_rows >> y & 1)) [[unlikely]]
      continue;
    TILEDNN_UNROLL for (int x = 0; x < kCols + kTaps - 1; ++x) {
      if (!(present.source_cols >> x & 1)) [[unlikely]]
        continue;
      const Bf16* const from = source + x * band.source_col;
      const Vector both[]{load_alternate(from, false, channels),
                          load_alternate(from, true, channels)};
      FOR_EACH_SUM {
        const int down = y - r, along = x - v / 2;
        if (down >= 0 && down < kTaps && along >= 0 && along < kTaps)
          sums[r][v] = hn::MulAdd(both[v % 2], w[down][along * 2 + v % 2], sums[r][v]);
      }
    }
  }
  const Vector low = hn::Set(d, band.low), high = hn::Set(d, band.high);
  const auto lane = hn::Iota(bf16_pair, 0);
  const auto order = hn::ShiftRight<1>(lane) | hn::ShiftLeft<4>(lane & hn::Set(bf16_pair, 1));
  TILEDNN_UNROLL for (int r = 0; r < kRows; ++r, out += band.out_row) {
    forget(out), forget(present.cols);
    if (r == band.rows) break;
    TILEDNN_UNROLL for (int x = 0; x < kCols; ++x) {
      if (!(present.cols >> x & 1)) [[unlikely]]
        continue;
      const Vector halves =
          round_to_pairs(clamp(sums[r][2 * x], low, high), clamp(sums[r][2 * x + 1], low, high));
      const auto codes = hn::TableLookupLanes(hn::BitCast(bf16_pair, halves), {order.raw});
      Bf16* const to = out + x * band.out_col;
      channels >= kChannels ? hn::StoreU(codes, bf16_pair, to)
                            : hn::StoreN(codes, bf16_pair, to, channels);
    }
  }
}

void convolve(const Band& given) {
  const Band band = given;
  for (Dim col = 0; col < band.cols; col += kCols) {
    const Dim cols = std::min<Dim>(band.cols - col, kCols);
    const Present present{bits(band.source_rows, band.rows + kTaps - 1),
                          bits(band.source_cols - col, cols + kTaps - 1), bits({0, cols}, kCols)};
    const Bf16* const source = band.source + col * band.source_col;
    Bf16* const out = band.out + col * band.out_col;
    const Real* weights = band.weights;
    Dim first = 0;
    for (; first + kChannels <= band.channels;
         first += kChannels, weights += Band::kVectors * kLanes)
      convolve_tile(band, present, source + first, out + first, weights, kChannels);
    if (first < band.channels)
      convolve_tile(band, present, source + first, out + first, weights,
                    (band.channels - first) % kChannels);
  }
}

}  // namespace

extern const BandKernels band_kernels{deal, convolve};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
#endif
