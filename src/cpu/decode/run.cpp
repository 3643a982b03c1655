// How the threads go through a product with narrow weights.
#include "cpu/decode/plan.hpp"
#include "cpu/kernels/pass.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/panels.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr Dim kPieceDepth = 64;     ///< of what is decoded at once
constexpr Dim kRowMajorLead = 512;  ///< bytes along each row of a row-major B, fetched early

}  // namespace

/// A block of rows against some columns. From the outside in, it loops over blocks of columns,
/// slabs of the sum, and panels.
class DecodedPlan::Task {
 public:
  /// The rows are numbered through the whole destination.
  Task(const DecodedPlan& plan, const Buffers& buffers, Range rows)
      : p_(plan),
        buffers_(buffers),
        rows_(rows),
        matrix_(rows.begin / plan.matrix_rows_),
        b_start_(plan.b_.start(matrix_)) {
    for (Dim row = rows.begin, count; row < rows.end; row += count) {
      const auto [matrix, first] = std::div(row, p_.matrix_rows_);
      count = std::min(p_.matrix_rows_ - first, rows.end - row);
      p_.a_.load(buffers, p_.a_.start(matrix), first, count, {0, p_.depth_},
                 a_.from(row - rows.begin, 0));
    }
    for (Dim row = 0; p_.pairs_ && row < rows.size(); ++row)
      p_.kernels_.words->round(&a_(row, 0), 0, &a_(row, 0), 1, p_.depth_);
    if (!p_.scales_) std::fill_n(scales_.data, p_.block_cols_, 1);
    if (!p_.zeros_) std::fill_n(zeros_.data, p_.block_cols_, 0);
  }

  void run(Range cols) {
    block_ = cols;
    if (p_.tiles_) clear(sums_, rows_.size(), cols.size());
    for (slab_ = {}; slab_.end < p_.depth_;) {
      const Dim begin = slab_.end;
      const Dim limit = p_.slab_ < p_.group_ ? round_up(begin + 1, p_.group_) : p_.depth_;
      slab_ = {begin, std::min(begin + p_.slab_, limit)};
      load_groups(p_.scales_, scales_);
      load_groups(p_.zeros_, zeros_);
      p_.tiles_ ? add_few_rows() : add_panels(slab_, cols);
    }
    p_.epilogue_.run(buffers_, sums_, {rows_.begin, rows_.size()}, {cols.begin, cols.size()});
  }

 private:
  /// Short rows are dense. Long ones are no large power of two apart, lest they evict one another.
  Grid<Real> take(Dim rows, Dim cols) {
    const Dim stride = cols < kBlockCols ? cols : round_up(cols, kLineValues) | kLineValues;
    return {arena_.take<Real>(rows * stride), stride};
  }

  Grid<Real> take_groups(const Matrices& groups) {
    const Dim rows = groups.row_stride ? ceil_div(p_.slab_, p_.group_) : 1;
    return {arena_.take<Real>(rows * p_.block_cols_), groups.row_stride ? p_.block_cols_ : 0};
  }

  void load_groups(const Matrices& groups, Grid<Real> to) const {
    if (!groups || slab_.begin % groups.group_rows != 0) return;
    groups.load(buffers_, groups.start(matrix_), slab_.begin,
                ceil_div(slab_.size(), groups.group_rows), block_, to);
  }

  const std::byte* weights_at(Dim k, Dim col) const {
    return p_.b_.address(buffers_, b_start_ + p_.b_.offset(k, col));
  }

  void add_few_rows() {
    const Range depth{slab_.begin, slab_.end - slab_.size() % p_.tiles_->terms};
    const Range cols{block_.begin, block_.end - block_.size() % p_.tiles_->cols};
    // Panels round in another way, so whether a tile needs them must not depend on its neighbours.
    if (!add_tiles(depth, cols)) {
      cols.in_pieces(p_.tiles_->cols, [&](Range one) {
        if (!add_tiles(depth, one)) add_panels(depth, one);
      });
    }
    add_panels({depth.end, slab_.end}, cols);
    add_panels(slab_, {cols.end, block_.end});
  }

  /// The tiles of some columns each fetch their share of later columns' weights. A row-major B has
  /// no such shares, as its rows are far apart. Adds nothing, and is false, for zero points that
  /// the tiles cannot subtract.
  bool add_tiles(Range depth, Range cols) const {
    const Dim first = cols.begin - block_.begin;
    CodedTile tile{.type = p_.type_,
                   .b = weights_at(depth.begin, cols.begin),
                   .b_step = p_.b_.bytes(p_.depth_on_lanes_ ? p_.b_.col_stride : p_.b_.row_stride),
                   .depth = depth.size(),
                   .group = p_.group_,
                   .zeros = zeros_.from(0, first)};
    if (p_.zeros_ && p_.tiles_->can_shift && !p_.tiles_->can_shift(tile, cols.size())) return false;
    const Dim width = p_.tiles_->cols;
    const Matrices& b = p_.b_;
    const bool dots = p_.depth_on_lanes_, is_row_major = !dots && !b.panel;
    const Dim tiles = ceil_div(rows_.size(), kDecodedRows);
    const Dim across = b.bytes(b.offset(0, width));
    const Dim share = is_row_major ? 0 : b.bytes(width * tile.depth) / tiles;
    const Dim lead = is_row_major ? std::min(kRowMajorLead / across, cols.size() / width) : 1;
    tile.ahead_step =
        is_row_major ? tile.b_step : b.bytes(width * (dots ? p_.tiles_->terms : 1)) / tiles;
    const std::byte* later = tile.b + lead * across;
    for (Dim col = 0; col < cols.size(); col += width, tile.b += across, later += across) {
      if (col + lead * width == cols.size())
        later = slab_.end < p_.depth_ ? weights_at(slab_.end, cols.begin) : weights_at(0, cols.end);
      tile.scales = scales_.from(0, first + col);
      tile.zeros = zeros_.from(0, first + col);
      for (Dim i = 0; i < tiles; ++i) {
        const Range rows = Range{0, rows_.size()}.piece(i, tiles);
        tile.a = a_.from(rows.begin, slab_.begin / per_word_);
        tile.c = sums_.from(rows.begin, first + col);
        tile.ahead = later + i * share;
        p_.tiles_->by_rows[rows.size() - 1](tile);
      }
    }
    return true;
  }

  void add_panels(Range terms, Range all_cols) {
    terms.in_pieces(p_.pairs_ ? kPairsDepth : kPanelDepth, [&](Range depth) {
      all_cols.in_pieces(p_.width_, [&](Range cols) {
        const Dim words = ceil_div(depth.size(), per_word_);
        clear_last_vector(panel_, words, cols.size());
        depth.in_pieces(kPieceDepth, [&](Range some) {
          fill(some, cols, panel_.from((some.begin - depth.begin) / per_word_, 0));
        });
        (p_.pairs_ ? *p_.pairs_ : p_.kernels_.tile)
            .outer({.a = &a_(0, depth.begin / per_word_),
                    .a_rows{nullptr, a_.row_stride},
                    .a_step = 1,
                    .b = panel_.data,
                    .b_step = panel_.row_stride,
                    .depth = words,
                    .c = &sums_(0, cols.begin - block_.begin),
                    .c_rows{nullptr, sums_.row_stride},
                    .rows = rows_.size(),
                    .cols = cols.size(),
                    .finish{.beta = Real(depth.begin > 0)}});
      });
    });
  }

  /// Fills some rows of the panel, with `Real`s or with words.
  void fill(Range depth, Range cols, Grid<Real> to) const {
    const Kernels& table = p_.kernels_;
    const bool decodes =
        p_.decoders_ && (p_.depth_on_lanes_ ? depth : cols).size() % table.lanes == 0;
    if (decodes && p_.depth_on_lanes_) {
      dequantize(depth, cols, {piece_, 1, depth.size()});
      if (p_.pairs_) table.words->round(piece_, 0, piece_, 1, cols.size() * depth.size());
      const Dim words = depth.size() / per_word_;
      return table.map.copy({piece_, 1, words}, to, words, cols.size());
    }
    const Grid<Real> values = p_.pairs_ ? Grid<Real>{piece_, p_.width_} : to;
    if (decodes) {
      dequantize(depth, cols, values);
    } else {
      p_.b_.load(buffers_, b_start_, depth.begin, depth.size(), cols, values);
      combine({Opcode::kAdd, -1}, p_.zeros_, zeros_, depth, cols, values);
      combine({Opcode::kMultiply, 1}, p_.scales_, scales_, depth, cols, values);
    }
    if (p_.pairs_)
      table.words->join(kRealType, dnnl_bf16)(piece_, 0, p_.width_, depth.size(), to, cols.size());
  }

  void dequantize(Range depth, Range cols, Grid<Real> to) const {
    const Matrices& b = p_.b_;
    const bool dots = p_.depth_on_lanes_;
    CodedTile tile{.type = p_.type_,
                   .b_step = b.bytes(dots ? b.col_stride : b.row_stride),
                   .ahead_step = b.bytes(b.offset(0, p_.width_))};
    for (Dim k = depth.begin; k < depth.end; k += tile.depth) {
      const Dim group = (k - slab_.begin) / p_.group_;
      tile.b = weights_at(k, cols.begin);
      tile.depth = std::min(round_up(k + 1, p_.group_), depth.end) - k;
      tile.scales = scales_.from(group, cols.begin - block_.begin);
      tile.zeros = zeros_.from(group, cols.begin - block_.begin);
      tile.c = {&to(k - depth.begin, 0), dots ? to.col_stride : to.row_stride};
      p_.decoders_->dequantize(tile, cols.size());
    }
  }

  /// Applies each group's row of `values` to its rows of the `weights`.
  void combine(Instruction step, const Matrices& groups, Grid<Real> values, Range depth, Range cols,
               Grid<Real> weights) const {
    if (!groups) return;
    for (Dim k = depth.begin, end; k < depth.end; k = end) {
      end = std::min(round_up(k + 1, groups.group_rows), depth.end);
      const Plate part{&weights(k - depth.begin, 0), weights.row_stride, 1};
      step.y = {&values((k - slab_.begin) / p_.group_, cols.begin - block_.begin), 0, 1};
      p_.kernels_.map.evaluate({part, part, {&step, 1}, end - k, cols.size()});
    }
  }

  const DecodedPlan& p_;
  const Buffers& buffers_;
  const Range rows_;
  const Dim matrix_, b_start_, per_word_ = p_.pairs_ ? 2 : 1;

  Arena arena_;
  const Grid<Real> a_ = take(rows_.size(), p_.depth_), sums_ = take(rows_.size(), p_.block_cols_);
  const Grid<Real> scales_ = take_groups(p_.scales_), zeros_ = take_groups(p_.zeros_);
  const Grid<Real> panel_{
      arena_.take<Real>((p_.pairs_ ? kPairsDepth / 2 : kPanelDepth) * p_.width_), p_.width_};
  Real* const piece_ = arena_.take<Real>(kPieceDepth * p_.width_);

  Range block_, slab_;  ///< where the loops are
};

void DecodedPlan::run(const Buffers& buffers) const {
  const Dim blocks = ceil_div(rows_, block_rows_), panels = ceil_div(cols_, width_);
  const double cycles = double(products_) * cols_ * depth_ * (rows_ + 3) / (2 * kernels_.lanes);
  parallel_ranges(products_ * blocks * panels, cycles, [&](Range share) {
    for (Dim block = share.begin / panels; block * panels < share.end; ++block) {
      const Range mine = (share - block * panels) & Range{0, panels};
      Task task(*this, buffers,
                Range{0, rows_}.piece(block % blocks, blocks) + block / blocks * rows_);
      Range{mine.begin * width_, std::min(mine.end * width_, cols_)}.in_pieces(
          block_cols_, [&](Range cols) { task.run(cols); });
    }
  });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
