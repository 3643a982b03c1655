// What comes before and after a tile on words: making the words, and ending the sums.
#include <cstring>
#include <numeric>

#include "cpu/kernels/table.hpp"
#include "cpu/kernels/words.hpp"

#include "cpu/kernels/word_results.hpp"

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

extern const WordTiles word_tiles;
const StripKernels* find_strip_kernels(dnnl_data_type_t source, bool dots);
void correlate(const Correlation&);

namespace {

constexpr Lanes<uint32_t> kWords;
constexpr Lanes<int32_t> kIntegers;
using Words = VectorOf<uint32_t>;

HWY_INLINE Words load_words(const Real* from, Dim count) {
  return hn::BitCast(kWords, load(from, count));
}

template <class T>
HWY_INLINE VectorOf<T> load_codes(const T* from, Dim count) {
  return count >= kLanes ? hn::LoadU(Lanes<T>(), from) : hn::LoadN(Lanes<T>(), from, count);
}

template <dnnl_data_type_t kSums, dnnl_data_type_t kOut, dnnl_data_type_t kOld,
          int kVectors = kRegisters == 32 ? 4 : 3>
void end(const Ending& ending, const Real* sums, Dim step, Dim row, Dim col, Dim rows, Dim cols) {
  if constexpr (kVectors > 1)
    if (cols <= (kVectors - 1) * kLanes)
      return end<kSums, kOut, kOld, kVectors - 1>(ending, sums, step, row, col, rows, cols);
  using Code = typename Element<kOut>::Code;
  const Vector beta = hn::Set(d, ending.beta), factor = hn::Set(d, ending.factor),
               shift = hn::Set(d, ending.shift), low = hn::Set(d, ending.low),
               high = hn::Set(d, ending.high);
  Vector scales[kVectors], bias[kVectors];
  TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
    scales[v] = hn::LoadU(d, ending.scales + col + v * kLanes);
    bias[v] = hn::LoadU(d, ending.bias + col + v * kLanes);
  }
  Code* const first = static_cast<Code*>(ending.out) + col;
  const Rows out_rows = ending.out_rows;
  const Dim ahead = ending.ahead, tail = cols - (kVectors - 1) * kLanes;
  const auto count = [tail](int v) { return v == kVectors - 1 ? tail : kLanes; };
  // Old values are read a row early: after a partial store, a load that overlaps it would wait.
  Vector olds[kVectors];
  const auto read_olds = [&](Dim r) HWY_ATTR __attribute__((always_inline)) {
    if constexpr (kOld != dnnl_data_type_undef) {
      TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
        olds[v] = load_elements<Element<kOld>>(first + out_rows[r], v * kLanes, count(v));
      }
    }
  };
  read_olds(row);
  for (Dim r = row; r < row + rows; ++r, sums += step) {
    Vector values[kVectors];
    TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v) {
      Vector x = hn::Load(d, sums + v * kLanes);
      if constexpr (kSums == dnnl_s32) x = hn::ConvertTo(d, hn::BitCast(kIntegers, x));
      values[v] = hn::MulAdd(x, scales[v], bias[v]);
      if constexpr (kOld != dnnl_data_type_undef) values[v] = hn::MulAdd(olds[v], beta, values[v]);
    }
    if (r + 1 < row + rows) read_olds(r + 1);
    Code* out = first + out_rows[r];
    TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v, out += kLanes) {
      if (v * kLanes * sizeof(Code) % 64 == 0) __builtin_prefetch(out + ahead, 1, 2);
      values[v] = clamp(hn::MulAdd(values[v], factor, shift), low, high);
      if (v % 2 != 0) {
        store_two<kSums, kOut>(values[v - 1], values[v], out - kLanes, count(v));
      } else if (v == kVectors - 1) {
        store_one<kSums, kOut>(values[v], out, tail);
      }
    }
  }
}

template <dnnl_data_type_t kSums, dnnl_data_type_t kOut, dnnl_data_type_t... kOlds>
Ending::Kernel ending_in(dnnl_data_type_t old) {
  Ending::Kernel kernel = old ? nullptr : end<kSums, kOut, dnnl_data_type_undef>;
  ((kernel = old == kOlds ? end<kSums, kOut, kOlds> : kernel), ...);
  return kernel;
}

template <dnnl_data_type_t kSums>
Ending::Kernel ending_in_floats(dnnl_data_type_t out, dnnl_data_type_t old) {
  if (out == dnnl_bf16) return ending_in<kSums, dnnl_bf16, dnnl_bf16>(old);
  return out == dnnl_f32 ? ending_in<kSums, dnnl_f32, dnnl_f32>(old) : nullptr;
}

Ending::Kernel ending(dnnl_data_type_t sums, dnnl_data_type_t out, dnnl_data_type_t old) {
  if (sums == dnnl_f32) {
    if (out == dnnl_f16) return ending_in<dnnl_f32, dnnl_f16>(old);
    const bool can_round = !word_tiles.pairs || may_use(word_tiles.pairs->needs);
    return out != dnnl_bf16 || can_round ? ending_in_floats<dnnl_f32>(out, old) : nullptr;
  }
  // Once clamped, s8 and u8 are stored alike.
  if (out == dnnl_s8 || out == dnnl_u8) return ending_in<dnnl_s32, dnnl_u8, dnnl_s8, dnnl_u8>(old);
  return ending_in_floats<dnnl_s32>(out, old);
}

/// The codes of `count` elements, in the low bits of words.
template <class From, dnnl_data_type_t kTo>
HWY_INLINE Words load_for_joining(const From* from, Dim count) {
  if constexpr (!std::is_same_v<From, Real>) {
    return hn::PromoteTo(kWords, load_codes(from, count));
  } else if constexpr (kTo == dnnl_bf16) {
    return hn::PromoteTo(kWords, encode_after_pairs<kTo>(load(from, count)));
  } else {
    return hn::BitCast(kWords, load(from, count) + hn::Set(d, 0x1.8p23f)) & all<uint32_t>(255);
  }
}

/// Makes one row of words, for as many columns as fill whole vectors of codes. Returns their count.
template <class Code>
HWY_INLINE Dim interleave(const Code* from, Dim row_stride, Real* to, Dim cols) {
  constexpr Dim kCount = sizeof(Real) / sizeof(Code);
  constexpr Dim kWidth = kLanes * (kRegisters == 32 ? kCount : 2);  // fits in a panel
  const hn::FixedTag<Code, kWidth> codes;
  Dim col = 0;
  for (; col + kWidth <= cols; col += kWidth) {
    const auto row = [&](int i) HWY_ATTR { return hn::LoadU(codes, from + i * row_stride + col); };
    auto* words = reinterpret_cast<Code*>(to + col);
    if constexpr (kCount == 2) {
      hn::StoreInterleaved2(row(0), row(1), codes, words);
    } else {
      hn::StoreInterleaved4(row(0), row(1), row(2), row(3), codes, words);
    }
  }
  return col;
}

template <class From, dnnl_data_type_t kTo>
void join(const void* tensor, Dim first, Dim row_stride, Dim depth, Grid<Real> to, Dim cols) {
  constexpr int kBits = Element<kTo>::kBits, kCount = 32 / kBits;
  const From* from = static_cast<const From*>(tensor) + first;
  const auto join_vector = [&](Dim col, Dim count, Dim rows) HWY_ATTR {
    Words words = hn::Zero(kWords);
    TILEDNN_UNROLL for (int i = 0; i < kCount; ++i) {
      if (i >= rows) break;
      const From* elements = from + i * row_stride + col;
      words |= hn::ShiftLeftSame(load_for_joining<From, kTo>(elements, count), i * kBits);
    }
    store(hn::BitCast(d, words), to.data + col, count);
  };
  for (; depth > 0; depth -= kCount, from += kCount * row_stride, to.data += to.row_stride) {
    Dim col = 0;
    if (depth >= kCount) {
      if constexpr (!std::is_same_v<From, Real>) col = interleave(from, row_stride, to.data, cols);
      for (; col + kLanes <= cols; col += kLanes) join_vector(col, kLanes, kCount);
    }
    for (; col < cols; col += kLanes) join_vector(col, cols - col, depth);
  }
}

JoinKernel joiner(dnnl_data_type_t from, dnnl_data_type_t to) {
  if (to == dnnl_bf16) return from == to ? join<uint16_t, dnnl_bf16> : join<Real, dnnl_bf16>;
  return from == to ? join<uint8_t, dnnl_u8> : join<Real, dnnl_u8>;
}

void pad(const uint8_t* from, Dim row_stride, Real* to, Dim rows, Dim bytes) {
  constexpr Dim kShort = 16;
  const hn::FixedTag<uint8_t, kShort> some;
  const Dim padded = round_up(bytes, sizeof(Real));
  auto* out = reinterpret_cast<uint8_t*>(to);
  // Short rows spill into the next ones, which come later.
  const Dim reach = round_up(bytes, kShort);
  const auto may_spill = [&] { return (rows - 1) * std::min(row_stride, padded) >= reach; };
  if (bytes <= kShort && row_stride > 0) {
    const Dim count = std::min(kShort / padded, (kShort - bytes) / row_stride + 1);
    uint8_t picks[kShort];
    std::ranges::fill(picks, 0x80);
    for (Dim row = 0; row < count; ++row)
      std::iota(picks + row * padded, picks + row * padded + bytes, row * row_stride);
    const auto indices = hn::LoadU(some, picks);
    for (; may_spill(); rows -= count, from += count * row_stride, out += count * padded)
      hn::StoreU(hn::TableLookupBytesOr0(hn::LoadU(some, from), indices), some, out);
  } else if (bytes <= 4 * kShort) {
    const Dim last = reach - kShort;
    const auto mask = hn::VecFromMask(some, hn::FirstN(some, bytes - last));
    for (; may_spill(); --rows, from += row_stride, out += padded) {
      TILEDNN_UNROLL for (Dim i = 0; i < 3 * kShort; i += kShort) {
        if (i < last) hn::StoreU(hn::LoadU(some, from + i), some, out + i);
      }
      hn::StoreU(hn::LoadU(some, from + last) & mask, some, out + last);
    }
  }
  for (; rows > 0; --rows, from += row_stride, out += padded) {
    std::memset(out + padded - sizeof(Real), 0, sizeof(Real));
    std::memcpy(out, from, bytes);
  }
}

template <Dim kBytes>
HWY_INLINE void gather_by(const Runs& runs, Dim count, Dim bytes, uint8_t* to, Dim rows) {
  const hn::CappedTag<uint8_t, kBytes> some;
  constexpr Dim kStep = hn::MaxLanes(some);
  const Dim pitch = runs.pitch, step = runs.step, length = runs.bytes;
  const Dim padded = round_up(count * length, sizeof(Real));
  for (const uint8_t* first = runs.first; rows > 0; --rows, first += step, to += padded) {
    for (Dim run = 0; run < count; ++run) {
      for (Dim i = 0; i < bytes; i += kStep)
        hn::StoreU(hn::LoadU(some, first + run * pitch + i), some, to + run * length + i);
    }
    std::memset(to + count * length, 0, sizeof(Real));
  }
}

/// Each copy spills into the place of later ones.
void gather(const Runs& runs, Real* words, Dim rows) {
  auto* const to = reinterpret_cast<uint8_t*>(words);
  if (runs.bytes > 32) return gather_by<64>(runs, runs.count, runs.bytes, to, rows);
  if (runs.count == 3 && runs.bytes <= 16) return gather_by<16>(runs, 3, 16, to, rows);
  if (runs.count == 3) return gather_by<32>(runs, 3, 32, to, rows);
  runs.bytes > 16 ? gather_by<32>(runs, runs.count, 32, to, rows)
                  : gather_by<16>(runs, runs.count, 16, to, rows);
}

void round(const Real* from, Dim row_stride, Real* to, Dim rows, Dim count) {
  const Dim padded = round_up(count, 2);
  for (auto* out = reinterpret_cast<uint16_t*>(to); rows > 0;
       --rows, from += row_stride, out += padded) {
    Dim i = 0;
    for (; i + 2 * kLanes <= count; i += 2 * kLanes)
      store_two<dnnl_f32, dnnl_bf16>(load(from + i, kLanes), load(from + i + kLanes, kLanes),
                                     out + i, kLanes);
    for (; i < count; i += kLanes)
      store_codes(encode_after_pairs<dnnl_bf16>(load(from + i, count - i)), out + i, padded - i);
  }
}

void flip(const Real* from, Real* to, Dim words) {
  for (Dim i = 0; i < words; i += kLanes) {
    const Words flipped = load_words(from + i, words - i) ^ all<uint32_t>(0x80808080);
    store(hn::BitCast(d, flipped), to + i, words - i);
  }
}

void widen(const Real* from, bool is_signed, Real* to, Dim plane, Dim words) {
  const hn::Repartition<int16_t, Floats> shorts;
  const auto kept = hn::Set(shorts, is_signed ? -1 : 255);
  for (Dim i = 0; i < words; i += kLanes) {
    const auto pairs = hn::BitCast(shorts, load(from + i, words - i));
    store(hn::BitCast(d, hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs)) & kept), to + i, words - i);
    store(hn::BitCast(d, hn::ShiftRight<8>(pairs) & kept), to + plane + i, words - i);
  }
}

bool has_8_bits(const uint8_t* bytes, Dim count) {
  const hn::Repartition<int8_t, Floats> all_bytes;
  constexpr Dim kBytes = hn::MaxLanes(all_bytes), kVectors = 8;
  const auto* from = reinterpret_cast<const int8_t*>(bytes);
  for (; count >= kVectors * kBytes; count -= kVectors * kBytes) {
    auto seen = hn::Zero(all_bytes);
    TILEDNN_UNROLL for (int v = 0; v < kVectors; ++v, from += kBytes) seen |=
        hn::LoadU(all_bytes, from);
    if (!hn::AllFalse(all_bytes, hn::IsNegative(seen))) return true;
  }
  return std::any_of(from, from + count, [](int8_t byte) { return byte < 0; });
}

void add_multiple(const Real* from, uint32_t factor, Real* to, Dim count) {
  for (Dim i = 0; i < count; i += kLanes) {
    const Words product = load_words(from + i, kLanes) * all<uint32_t>(factor);
    hn::StoreU(hn::BitCast(d, load_words(to + i, kLanes) + product), d, to + i);
  }
}

}  // namespace

extern const WordKernels word_kernels{
    word_tiles, find_strip_kernels, ending,       joiner,   pad, gather, round, flip,
    widen,      has_8_bits,         add_multiple, correlate};

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
