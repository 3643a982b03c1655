// Inference in bf16 or bytes multiplies words.
#pragma once

#include "cpu/kernels/words.hpp"
#include "ops/rnn.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Null if this CPU has none for weights of this type.
const WordTile* word_tile_for(dnnl_data_type_t);

/// Whether a network's types, shift and layouts allow it.
bool multiplies_words(const Operation&, const ops::Network&);

/// Panels of outputs, with neighbours along the depth sharing a word.
Layout in_panels_of_words(const Layout& weights);

/// Turns a step's operands into words. Counts become u8, which makes each `offset` too large.
struct WordSteps {
  /// For a recurrence. It has no `tile` if the weights are f32, or plain.
  explicit WordSteps(const Operation&);

  Dim room_for(Dim rows, Dim depth) const { return rows * words_in(depth) * tile->planes; }
  Dim words_in(Dim depth) const { return ceil_div(depth, per_word); }
  void pack(Grid<const Real> from, Dim rows, Dim depth, Real* room) const;
  /// Makes `product` read the A that was packed.
  void point_to(const Real* room, Tile& product) const;
  /// What takes the offset out of the sums of `product`, in whole vectors.
  void find_correction(Tile product, Real* to) const;

  const WordTile* tile;
  Dim per_word;
  int32_t offset = 0;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
