#include "cpu/tile/supply.hpp"

#include <utility>

#include "cpu/kernels/table.hpp"
#include "cpu/words/joiner.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

namespace {

/// The length of the runs in which each tap is `gap` past the one before, if they are all alike.
Dim even_runs(std::span<const TileTap> taps, TileTap gap) {
  const Dim count = std::ssize(taps);
  const auto follows = [&](Dim t) {
    return taps[t].a - taps[t - 1].a == gap.a && taps[t].b - taps[t - 1].b == gap.b;
  };
  Dim run = 1;
  while (run < count && follows(run)) ++run;
  if (count % run != 0) return 1;
  for (Dim first = run; first < count; first += run)
    for (Dim t = first + 1; t < first + run; ++t)
      if (!follows(t)) return 1;
  return run;
}

}  // namespace

void fuse_taps(Tile& tile, TileTap* taps, bool keeps_steps) {
  const Dim count = tile.tap_count, depth = tile.depth;
  if (count < 2) return;
  const TileTap gap{taps[1].a - taps[0].a, taps[1].b - taps[0].b};
  const Dim run = even_runs({taps, size_t(count)}, gap);
  if (gap.a == depth * tile.a_step && gap.b == depth * tile.b_step) {
    tile.tap_count /= run;
    tile.depth *= run;
    for (Dim t = 0; t < tile.tap_count; ++t) taps[t] = taps[t * run];
  } else if (run > depth && !keeps_steps) {
    for (Dim t = 0; t < count / run; ++t) {
      const TileTap first = taps[t * run];
      for (Dim k = 0; k < depth; ++k)
        taps[t * depth + k] = {first.a + k * tile.a_step, first.b + k * tile.b_step};
    }
    tile.tap_count = count / run * depth;
    tile.depth = run;
    tile.a_step = gap.a;
    tile.b_step = gap.b;
  }
}

PanelSupply::PanelSupply(const Product& product, const Blocking& blocking, Range cols, Arena& arena)
    : p_(product),
      blocking_(blocking),
      kernel_(product.tile()),
      cols_(cols),
      lane_cols_(cols & Range{0, product.cols - blocking.dotted_cols}) {
  const Dim count = lane_cols_.size(), most = std::min(blocking.block_cols, count);
  width_ = blocking.dots ? most : p_.b.panel ? p_.b.panel : panel_width(count, kernel_);
  block_cols_ = count == most ? count : most / width_ * width_;

  if (blocking.packs_b())
    packed_ = arena.take<Real>(blocking.terms() * (block_cols_ + width_ + 2 * kLineValues));
  const bool would_overread = kernel_.reads_whole_vectors && !packed_ && !blocking.dots &&
                              !p_.b.panel && count % kernels().lanes != 0;
  if (would_overread || cols.end > lane_cols_.end)
    last_panel_ = arena.take<Real>(blocking.terms() * width_);
}

void PanelSupply::fetch(const Real* tensor, Dim start, Chunk chunk, Range block) {
  const Factor& factor = p_.b;
  block_ = block;
  // Batches often share one B.
  const auto source = std::tuple(start, block.begin, chunk.taps.begin, chunk.depth.begin);
  const bool is_packed = std::exchange(packed_from_, source) == source;
  if (p_.joiner()) {
    if (!is_packed) join(tensor, start, chunk);
    return;
  }
  const Real* b = tensor + start;
  find_next_block(b, chunk);
  if (!packed_) {
    panel_ = {b + factor.offset(block.begin, chunk.taps.begin, chunk.depth.begin),
              factor.tap_stride, blocking_.dots ? factor.stride : factor.depth_stride};
    panel_stride_ = factor.panel ? factor.panel_stride : width_;
  } else if (!is_packed) {
    pack(b, chunk);
  }
}

std::optional<std::array<Dim, 3>> PanelSupply::next_block(Chunk chunk) const {
  if (blocking_.supply == Supply::kStreamed)
    return {{block_.begin + 8 * kLineValues, chunk.taps.begin, chunk.depth.begin}};
  if (chunk.taps.end < p_.taps) return {{block_.begin, chunk.taps.end, chunk.depth.begin}};
  if (chunk.depth.end < p_.depth) return {{block_.begin, 0, chunk.depth.end}};
  if (block_.end < cols_.end) return {{block_.end, 0, 0}};
  return std::nullopt;
}

void PanelSupply::join(const Real* tensor, Dim start, Chunk chunk) {
  const Factor& factor = p_.b;
  const Joiner& joiner = *p_.joiner();
  const Dim taps = chunk.taps.size(), depth = chunk.depth.size();
  panel_ = {packed_, depth * width_, width_};
  panel_stride_ = taps * depth * width_;
  // A few whole rows of a matrix at a time are streams that the hardware follows.
  const bool is_matrix = p_.taps == 1 && factor.stride == 1 && !factor.panel;
  chunk.depth.in_pieces(is_matrix ? 16 : depth, [&](Range words) {
    Real* to = packed_ + (words.begin - chunk.depth.begin) * width_;
    block_.in_pieces(width_, [&](Range cols) {
      clear_last_vector({to, width_}, taps * words.size(), cols.size());
      joiner.join(tensor, start + factor.offset(cols.begin, chunk.taps.begin, 0), factor, taps,
                  words, cols.size(), {to, width_});
      to += panel_stride_;
    });
  });

  ahead_ = {};
  const auto next = next_block(chunk);
  if (!next || !is_matrix) return;
  ahead_ = joiner.prefetch(tensor, start + (*next)[0], factor, (*next)[2]);
  ahead_panel_stride_ = joiner.reals_in(width_);
}

void PanelSupply::find_next_block(const Real* b, Chunk chunk) {
  const Factor& factor = p_.b;
  ahead_ = {};
  if (blocking_.dots || p_.col_pixels || p_.depth_pixels) return;
  const auto next = next_block(chunk);
  if (!next) return;
  const auto [col, tap, k] = *next;
  b += factor.offset(col, tap, k);
  if (!packed_ || (factor.stride == 1 && p_.taps == 1)) {
    const bool is_panel = factor.panel == factor.depth_stride;
    ahead_ = is_panel ? Prefetch::panel(b, factor.panel) : Prefetch{b, factor.depth_stride};
    ahead_panel_stride_ = factor.panel ? factor.panel_stride : width_;
  } else if (p_.taps == 1 && factor.stride == chunk.depth.size()) {
    ahead_ = {b, kPrefetchValues, kPrefetchValues * factor.stride};
    ahead_panel_stride_ = width_ * factor.stride;
  }
}

void PanelSupply::pack(const Real* b, Chunk chunk) {
  const Factor& factor = p_.b;
  const auto copy = kernels().map.copy;
  const Dim depth = chunk.depth.size(), terms = chunk.taps.size() * depth;
  if (blocking_.dots) {
    panel_ = {packed_, depth, terms};
    for (Dim t = 0; t < chunk.taps.size(); ++t) {
      const Real* from = b + factor.offset(block_.begin, chunk.taps.begin + t, chunk.depth.begin);
      copy({from, factor.stride, factor.depth_stride}, {packed_ + t * depth, terms}, block_.size(),
           depth);
    }
  } else if (blocking_.supply == Supply::kPackedLines) {
    // An odd number of cache lines spreads the rows over all of the cache's sets.
    panel_ =
        pack_one(b, chunk, block_, round_up(block_.size(), kLineValues) | kLineValues, packed_);
    panel_stride_ = width_;
  } else {
    if (block_.end > lane_cols_.end) {
      pack_one(b, chunk, {lane_cols_.end, block_.end}, width_, packed_);
      copy({packed_, 1, width_}, {last_panel_, terms}, blocking_.dotted_cols, terms);
    }
    panel_stride_ = terms * width_;
    Real* to = packed_;
    (block_ & lane_cols_).in_pieces(width_, [&](Range cols) {
      panel_ = pack_one(b, chunk, cols, width_, to);
      to += panel_stride_;
    });
    panel_.data = packed_;
  }
}

Grid<const Real> PanelSupply::pack_one(const Real* b, Chunk chunk, Range cols, Dim width,
                                       Real* to) const {
  const Dim taps = chunk.taps.size(), depth = chunk.depth.size();
  if (p_.depth_pixels) return pack_windows(b, chunk, cols, width, to);
  if (!p_.col_pixels) {
    return pack_panel(b + p_.b.offset(cols.begin, chunk.taps.begin, chunk.depth.begin), p_.b, taps,
                      depth, cols.size(), width, to);
  }
  // Taps and depth go in the weights' order, so that the tile walks those in a straight line.
  const Grid<Real> panel = p_.a.tap_stride < p_.a.depth_stride
                               ? Grid<Real>{to, width, taps * width}
                               : Grid<Real>{to, depth * width, width};
  clear_last_vector({to, width}, taps * depth, cols.size());
  for (Dim t = 0; t < taps; ++t) {
    p_.col_pixels->pack(b + chunk.depth.begin * p_.b.depth_stride, p_.b.depth_stride, depth, cols,
                        chunk.taps.begin + t, {&panel(t, 0), panel.col_stride});
  }
  return panel;
}

Grid<const Real> PanelSupply::pack_windows(const Real* b, Chunk chunk, Range cols, Dim width,
                                           Real* to) const {
  // A chunk is some whole images, or a part of one.
  const Dim depth = chunk.depth.size(), channels = p_.channels;
  const Range pixels =
      Range{0, chunk.taps.size() * depth} + chunk.taps.begin * p_.depth + chunk.depth.begin;
  clear_last_vector({to, width}, pixels.size(), cols.size());
  const Pixels& windows = *p_.depth_pixels;
  const Dim taps = channels < kLineValues ? windows.taps_in_run(channels, p_.b.stride) : 1;
  const Dim run = taps * channels;
  for (Dim i = cols.begin / run; i * run < cols.end; ++i) {
    const Range part = (cols - i * run) & Range{0, run};
    Real* first = to + (i * run + part.begin - cols.begin);
    if (taps > 1) {
      windows.pack_runs(b, channels, part, pixels, i * taps, {first, width});
    } else {
      windows.pack(b + part.begin * p_.b.stride, p_.b.stride, part.size(), pixels, i,
                   {first, 1, width});
    }
  }
  return {to, depth * width, width};
}

void PanelSupply::multiply(Tile& tile, bool look_ahead, Dim a_panel_stride) const {
  const auto advance = [&] {
    if (tile.c) tile.c += tile.cols;
    tile.a += a_panel_stride;
    tile.first_col += tile.cols;
    if (tile.finish.bias && !tile.bias_by_row) tile.finish.bias += tile.cols;
  };
  tile.b = panel_.data;
  tile.first_col = 0;
  if (a_panel_stride) tile.a += block_.begin / width_ * a_panel_stride;
  const bool suits_rows = p_.rows == 1 && p_.b.panel;
  if (suits_rows && kernel_.by_rows && !blocking_.dots && !a_panel_stride && !last_panel_ &&
      block_.size() > width_) {
    tile.cols = block_.size();
    return kernel_.by_rows(tile, {width_, panel_stride_});
  }
  look_ahead &= ahead_.data != nullptr;
  if (look_ahead) tile.ahead = ahead_;
  (block_ & lane_cols_).in_pieces(width_, [&](Range cols) {
    tile.cols = cols.size();
    if (last_panel_ && cols.end == cols_.end) return multiply_copy(tile);
    form_(tile);
    advance();
    tile.b += panel_stride_;
    tile.ahead.data = look_ahead ? tile.ahead.data + ahead_panel_stride_ : nullptr;
  });
  tile.ahead = {};
  if (block_.end > lane_cols_.end) multiply_copy(tile);
}

/// The dotted columns, or a panel whose whole vectors would run past the end of B.
void PanelSupply::multiply_copy(Tile tile) const {
  Arena arena;
  TileTap* taps = arena.take<TileTap>(tile.tap_count);
  const bool is_dotted = blocking_.dotted_cols > 0;
  for (Dim t = 0; t < tile.tap_count; ++t) {
    taps[t] = {tile.taps[t].a, t * tile.depth * (is_dotted ? 1 : width_)};
    if (is_dotted) continue;
    pack_panel(tile.b + tile.taps[t].b, {kNoSlot, 1, tile.b_step}, 1, tile.depth, tile.cols, width_,
               last_panel_ + taps[t].b);
  }
  tile.taps = taps;
  tile.b = last_panel_;
  tile.b_step = is_dotted ? tile.tap_count * tile.depth : width_;
  if (is_dotted) tile.cols = blocking_.dotted_cols;
  (is_dotted ? kernel_.dots : form_)(tile);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
