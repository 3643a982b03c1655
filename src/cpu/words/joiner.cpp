#include "cpu/words/joiner.hpp"

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

Joiner::Joiner(dnnl_data_type_t from, dnnl_data_type_t to, Dim depth)
    : depth_(depth),
      per_word_(elements_per_word(to)),
      bytes_(bits_of(from) / 8),
      join_(kernels().words->join(from, to)),
      join_reals_(kernels().words->join(kRealType, to)),
      converter_(kernels().map.converter(from)) {}

void Joiner::join(const void* tensor, Dim first, const Factor& factor, Dim taps, Range words,
                  Dim cols, Grid<Real> to) const {
  const Range depth{words.begin * per_word_, std::min(words.end * per_word_, depth_)};
  const auto start = [&](Dim tap, Dim k) { return first + factor.offset(0, tap, k); };
  if (factor.stride == 1 || cols == 1) {
    for (Dim tap = 0; tap < taps; ++tap) {
      join_(tensor, start(tap, depth.begin), factor.depth_stride, depth.size(),
            to.from(tap * words.size(), 0), cols);
    }
    return;
  }

  // Runs of each column become rows: as they are if they are bf16 that fill vectors, and else as
  // `Real`. A run takes in the taps that lie within it.
  const Dim together = factor.tap_stride == 1 && factor.depth_stride == taps ? taps : 1;
  const Dim step = factor.depth_stride / together, most = round_up(ceil_div(64, together), 16);
  Arena arena;
  Real *runs = arena.take<Real>(most * together * cols),
       *rows = arena.take<Real>(most * together * cols);
  depth.in_pieces(most, [&](Range some) {
    const Dim run = some.size() * together, word = (some.begin - depth.begin) / per_word_;
    for (Dim tap = 0; tap < taps; tap += together) {
      const Place place{start(tap, some.begin), factor.stride, step};
      const bool stays_narrow = bytes_ == 2 && step == 1 && std::min(run, cols) >= kernels().lanes;
      if (stays_narrow) {
        kernels().narrow->transpose_halves(static_cast<const uint16_t*>(tensor) + place.offset,
                                           factor.stride, reinterpret_cast<uint16_t*>(rows), cols,
                                           cols, run);
      } else if (!converter_) {
        kernels().map.copy(place.in(static_cast<const Real*>(tensor)), {rows, 1, cols}, cols, run);
      } else if (factor.stride < step) {  // The columns lie closer together than a run's elements.
        converter_->load(tensor, {place.offset, step, factor.stride}, rows, run, cols);
      } else {
        converter_->load(tensor, place, runs, cols, run);
        kernels().map.copy({runs, run}, {rows, 1, cols}, cols, run);
      }
      for (Dim t = 0; t < together; ++t) {
        (stays_narrow ? join_ : join_reals_)(rows, t * cols, together * cols, some.size(),
                                             to.from((tap + t) * words.size() + word, 0), cols);
      }
    }
  });
}

Prefetch Joiner::prefetch(const void* tensor, Dim first, const Factor& factor, Dim word) const {
  return {
      static_cast<const Real*>(tensor) + reals_in(first + factor.offset(0, 0, word * per_word_)),
      reals_in(per_word_ * factor.depth_stride), reals_in(factor.depth_stride), per_word_};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
