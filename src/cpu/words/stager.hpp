// Makes rows of words from a source that the tile cannot read where it lies.
#pragma once

#include "cpu/words/joiner.hpp"
#include "cpu/words/patches.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// What becomes of bytes once they are in words.
enum class Recoding { kNone, kFlipped, kWidened };

class Stager {
 public:
  /// Each row of the source has `depth` elements of type `from`, `depth_stride` apart. With
  /// `patches`, the rows are dense in name only, and are gathered.
  Stager(dnnl_data_type_t from, dnnl_data_type_t to, Dim depth, Dim depth_stride, Recoding,
         const std::optional<Patches>& patches = {});

  /// Fills dense rows at `to` with some `words` of the rows that lie `stride` apart from `first`
  /// on. Patches are filled up with `padding`, and need a spare cache line after the rows.
  void convert(const void* source, Dim first, Dim stride, Dim rows, Range words, Real* to,
               Dim plane, std::byte padding = {}) const;

  /// For the tile to fetch the dense rows from `first` on, while it multiplies others.
  Prefetch prefetch(const void* source, Dim first, Dim rows) const;

  /// The distance to the second plane, if the first has so many words; 0 if there is only one.
  Dim plane(Dim words) const {
    // An odd number of cache lines keeps the planes out of each other's sets.
    return recoding_ == Recoding::kWidened ? round_up(words, kLineValues) | kLineValues : 0;
  }
  Dim depth() const { return depth_; }
  Dim row_words() const { return ceil_div(depth_, elements_per_word(to_)); }

 private:
  dnnl_data_type_t from_, to_;
  Dim depth_, depth_stride_;
  Recoding recoding_;
  Joiner joiner_;
  std::optional<Patches> patches_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
