// Transposes of narrow elements. Those of 16 bits go as words: two rows are zipped, so that each
// word holds one column.
#include "cpu/kernels/narrow_codes.hpp"
#include "cpu/kernels/transpose.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

namespace {

constexpr hn::Repartition<uint16_t, Floats> halves;
constexpr int kSide = 2 * kLanes;

/// Writes those columns of a square that lie in the lower or the upper half of each 128 bits.
template <bool kWhole, bool kUpper>
HWY_INLINE void transpose_half(const uint16_t* from, Dim from_stride, uint16_t* to, Dim to_stride,
                               Dim height, Dim width) {
  const auto read = [&](int row) HWY_ATTR {
    if (!kWhole && row >= height) return hn::Zero(halves);
    const uint16_t* start = from + row * from_stride;
    return kWhole ? hn::LoadU(halves, start) : hn::LoadN(halves, start, width);
  };
  Vector words[kLanes];
  TILEDNN_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    const auto even = read(2 * i), odd = read(2 * i + 1);
    words[i] = hn::BitCast(d, kUpper ? hn::InterleaveUpper(halves, even, odd)
                                     : hn::InterleaveLower(halves, even, odd));
  }
  transpose_quads(words);
  transpose_within_quads(words);
  TILEDNN_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    const int col = 2 * i - i % kQuad + kUpper * kQuad;
    if (!kWhole && col >= width) break;
    const auto column = hn::BitCast(halves, words[i]);
    kWhole ? hn::StoreU(column, halves, to + col * to_stride)
           : hn::StoreN(column, halves, to + col * to_stride, height);
  }
}

template <bool kWhole>
HWY_NOINLINE HWY_FLATTEN void transpose_square(const uint16_t* from, Dim from_stride, uint16_t* to,
                                               Dim to_stride, Dim height, Dim width) {
  HWY_ASSUME(height <= kSide && width <= kSide);
  transpose_half<kWhole, false>(from, from_stride, to, to_stride, height, width);
  // Or the compiler would keep every row for the second half, and so spill them.
  asm("" : "+r"(from), "+r"(from_stride), "+r"(to_stride));
  transpose_half<kWhole, true>(from, from_stride, to, to_stride, height, width);
}

template <class T, int kRows>
void interleave_rows(const Interleaved& given) {
  const Interleaved job = given;
  const hn::CappedTag<T, Interleaved::kUnit> tag;
  T* to = static_cast<T*>(job.to);
  for (const int32_t start : job.starts) {
    const T* from = static_cast<const T*>(job.from) + start;
    for (Dim i = 0; i < job.length; i += hn::Lanes(tag), to += kRows * hn::Lanes(tag)) {
      const auto row = [&](int index)
                           HWY_ATTR { return hn::LoadU(tag, from + index * job.row_stride + i); };
      if constexpr (kRows == 2) {
        hn::StoreInterleaved2(row(0), row(1), tag, to);
      } else {
        hn::StoreInterleaved4(row(0), row(1), row(2), row(3), tag, to);
      }
    }
  }
}

template <class T>
void interleave_codes(const Interleaved& job) {
  job.rows == 2 ? interleave_rows<T, 2>(job) : interleave_rows<T, 4>(job);
}

}  // namespace

void interleave(const Interleaved& job) {
  if (job.bytes == 1) return interleave_codes<uint8_t>(job);
  job.bytes == 2 ? interleave_codes<uint16_t>(job) : interleave_codes<uint32_t>(job);
}

void transpose_halves(const uint16_t* from, Dim from_stride, uint16_t* to, Dim to_stride,
                      Dim height, Dim width) {
  // Without cheap masks, the last square moves back to overlap its neighbour.
  const auto start = [](Dim index, Dim size) {
    return kHasCheapMasks ? index : std::max<Dim>(std::min(index, size - kSide), 0);
  };
  for (Dim j = 0; j < width; j += kSide) {
    for (Dim i = 0; i < height; i += kSide) {
      const Dim row = start(i, height), col = start(j, width);
      const Dim rows = std::min<Dim>(height - row, kSide), cols = std::min<Dim>(width - col, kSide);
      (rows == kSide && cols == kSide
           ? transpose_square<true>
           : transpose_square<false>)(from + row * from_stride + col, from_stride,
                                      to + col * to_stride + row, to_stride, rows, cols);
    }
  }
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
