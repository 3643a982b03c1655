// The loops that walk several tensors through one box, a tile at a time.
#pragma once

#include <vector>

#include "cpu/chain.hpp"
#include "ops/boxes.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// One of `parts` even shares. Parts may outnumber the items, so those that get one are spread
/// evenly.
inline Range share_of(Dim items, Dim part, Dim parts) {
  const auto edge = [&](Dim index) { return static_cast<Dim>(2. * index / parts * items + 1) / 2; };
  return parts == 1 ? Range{0, items} : Range{edge(part), edge(part + 1)};
}

class Nest {
 public:
  /// A tile's columns are the innermost axis of argument `written`. Its rows are that of another
  /// argument if it differs, so that a transpose uses whole cache lines on both sides.
  Nest(const Box&, std::span<const Argument>, Slot written);

  bool transposes() const { return transposes_; }
  Dim tiles() const { return tiles_; }
  Dim height() const { return rows_.whole; }
  Dim width() const { return cols_.whole; }

  /// Keeps each visit to one tile, which stays in L1.
  void keep_tiles_apart() { joins_ = false; }

  /// Roughly what one core takes, if it spends `arithmetic` cycles on each vector.
  double cycles(int arithmetic) const { return 1.0 * vectors_ * (cycles_per_vector_ + arithmetic); }

  /// Calls `visit(places, rows, cols)` on each tile of one of `parts` even shares.
  template <class Visit>
  void for_each_tile(Dim part, Dim parts, const Visit& visit) const {
    const Range share = share_of(tiles_, part, parts);
    if (share.empty()) return;
    Place places[kMaxArguments];
    Dim position[Box::kMaxSides + 2];
    start(share.begin, position, places);
    for (Dim tile = share.begin;;) {
      Dim rows = rows_.extent(position), cols = cols_.extent(position);
      if (joins_) {
        const Edge& edge = cols_.loop == 0 ? cols_ : rows_;
        const Dim more = std::min(share.end - 1 - tile, edge.last_round - position[0]);
        tile += more;
        position[0] += more;
        (cols_.loop == 0 ? cols : rows) = more * edge.whole + edge.extent(position);
        visit(places, rows, cols);
        for (int tensor = 0; tensor < tensors_; ++tensor)
          places[tensor].offset += more * row(kLoops)[1 + tensor];
      } else {
        visit(places, rows, cols);
      }
      if (++tile == share.end) break;
      advance(position, places);
    }
  }

 private:
  /// One side of a tile, which is shorter in the last round of the loop that moves it.
  struct Edge {
    Dim whole = 1, last = 1;
    int loop = -1;
    Dim last_round = 0;

    Dim extent(const Dim* position) const {
      return loop >= 0 && position[loop] == last_round ? last : whole;
    }
  };

  /// The table's first rows hold each tensor's offset and the strides of a tile.
  enum Row { kOffsets, kRowStrides, kColStrides, kLoops };

  /// A row of the table is a count, and then a stride for each tensor.
  const Dim* row(int index) const { return &table_[index * (tensors_ + 1)]; }
  void start(Dim tile, Dim* position, Place* places) const;

  void advance(Dim* position, Place* places) const {
    for (const Dim* loop = row(kLoops);; loop += tensors_ + 1, ++position) {
      const bool wraps = ++*position == loop[0];
      const Dim steps = wraps ? 1 - loop[0] : 1;
      for (int tensor = 0; tensor < tensors_; ++tensor)
        places[tensor].offset += steps * loop[1 + tensor];
      if (!wraps) return;
      *position = 0;
    }
  }

  int tensors_, loops_, cycles_per_vector_;
  Dim vectors_, tiles_ = 1;
  Edge rows_, cols_;
  bool transposes_;
  bool joins_;  ///< a share's tiles along the innermost loop are visited as one
  std::vector<Dim> table_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
