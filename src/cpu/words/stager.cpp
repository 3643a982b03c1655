#include "cpu/words/stager.hpp"

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

Stager::Stager(dnnl_data_type_t from, dnnl_data_type_t to, Dim depth, Dim depth_stride,
               Recoding recoding, const std::optional<Patches>& patches)
    : from_(from),
      to_(to),
      depth_(depth),
      depth_stride_(depth == 1 ? 1 : depth_stride),
      recoding_(recoding),
      joiner_(from, to, depth),
      patches_(patches) {}

void Stager::convert(const void* source, Dim first, Dim stride, Dim rows, Range words, Real* to,
                     Dim plane, std::byte padding) const {
  const Kernels& table = kernels();
  const Dim per_word = elements_per_word(to_), bytes = bits_of(from_) / 8;
  const Dim depth = std::min(words.end * per_word, depth_) - words.begin * per_word;
  const Dim count = rows * words.size();
  const auto* elements =
      static_cast<const uint8_t*>(source) + (first + words.begin * per_word) * bytes;
  const auto* reals = reinterpret_cast<const Real*>(elements);
  const bool recodes_source = recoding_ != Recoding::kNone && !patches_ && depth_stride_ == 1 &&
                              stride == depth && depth == words.size() * per_word;
  if (patches_) {
    Arena arena;
    Real* whole =
        words.size() == row_words() ? to : arena.take<Real>(rows * row_words() + kLineValues);
    patches_->gather(source, padding, Range{0, rows} + first / depth_, whole);
    if (whole != to)
      table.map.copy({whole + words.begin, row_words()}, {to, words.size()}, rows, words.size());
  } else if (from_ == dnnl_bf16 && stride == 1 && depth_stride_ != 1 && depth % 2 == 0 &&
             std::min(depth, rows) >= table.lanes) {
    table.narrow->transpose_halves(
        static_cast<const uint16_t*>(source) + first + 2 * words.begin * depth_stride_,
        depth_stride_, reinterpret_cast<uint16_t*>(to), depth, depth, rows);
  } else if (depth_stride_ != 1) {
    Arena arena;
    Real* joined = words.size() == 1 ? to : arena.take<Real>(count);
    joiner_.join(source, first, {kNoSlot, stride, depth_stride_}, 1, words, rows, {joined, rows});
    if (joined != to) table.map.copy({joined, 1, rows}, {to, words.size()}, rows, words.size());
  } else if (from_ != to_) {
    table.words->round(reals, stride, to, rows, depth);
  } else if (!recodes_source) {
    table.words->pad(elements, stride * bytes, to, rows, depth * bytes);
  }
  const Real* coded = recodes_source ? reals : to;
  if (recoding_ == Recoding::kFlipped) table.words->flip(coded, to, count);
  if (recoding_ == Recoding::kWidened)
    table.words->widen(coded, from_ == dnnl_s8, to, plane, count);
}

Prefetch Stager::prefetch(const void* source, Dim first, Dim rows) const {
  if (patches_) return {};
  const Dim group = kPrefetchValues * row_words();
  return {static_cast<const Real*>(source) + joiner_.reals_in(first), kPrefetchValues, group,
          ceil_div(joiner_.reals_in(rows * depth_), group)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
