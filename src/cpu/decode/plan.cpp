// Matmul with narrow weights, which are never converted as a whole. Against few rows they are
// decoded in registers; against many, and at the edges, a panel at a time for the tile.
#include "cpu/decode/matrices.hpp"
#include "cpu/epilogue.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/panels.hpp"
#include "cpu/words/shape.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// With more rows, decoding once into a panel costs less than decoding for each tile of rows.
constexpr Dim kFewRows = 24, kFewRowsOfPairs = 14;
/// Up to these rows, against at least these weights, memory sets the pace.
constexpr Dim kStreamedRows = 8, kLeastStreamed = 1 << 20;
constexpr Dim kBlockRows = 256, kBlockCols = 256;
constexpr Dim kPanelDepth = 128;  ///< so that a decoded panel stays in L1
constexpr Dim kPairsDepth = 512;  ///< of a panel of words, whose sums cost more to put away
constexpr Dim kPieceDepth = 64;   ///< of what is decoded at once
/// Few rows read this deep into a panel of B before they go on to the next.
constexpr Dim kPanelSlab = 1024;
/// A row-major B is read in wide blocks, a few rows at a time: these bits of each column.
constexpr Dim kRowMajorCols = 4096, kRowMajorSlabBits = 512;
constexpr Dim kRowMajorLead = 512;  ///< bytes along each of those rows, fetched early
constexpr Dim kMostGroups = 256;    ///< in a slab
/// A longer sum needs the subtotals of the general route, and its rows would outgrow the arena.
constexpr Dim kMostDepth = 64 << 10, kMostSourceValues = 2 << 20;

bool is_outside_epilogue(const Operation& op, int id) {
  return op.has(id) && !ops::is_in_epilogue(op, id);
}

Matrices groups_of(const Operation& op, int id) {
  return is_outside_epilogue(op, id) ? Matrices(op, id, op.layout(DNNL_ARG_WEIGHTS)) : Matrices();
}

/// The tile for bf16, if the CPU has it and both factors fit it or may be rounded.
const WordTile* choose_pairs(const Operation& op) {
  const WordTile* pairs = kernels().words->tiles.pairs;
  const bool are_exact = op.layout(DNNL_ARG_SRC).type == dnnl_bf16 &&
                         bits_of(op.layout(DNNL_ARG_WEIGHTS).type) <= 8 &&
                         !ops::quantizes_outside_epilogue(op);
  return is_usable(pairs) && (are_exact || may_round(op)) ? pairs : nullptr;
}

SmallVector<int> axes_before(int end) {
  SmallVector<int> axes;
  for (int axis = 0; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

class DecodedPlan final : public Plan {
 public:
  explicit DecodedPlan(const Operation& op)
      : DecodedPlan(op, op.layout(DNNL_ARG_WEIGHTS), op.layout(DNNL_ARG_DST),
                    op.layout(DNNL_ARG_DST).ndims - 1) {}

  void run(const Buffers&) const override;

 private:
  class Task;

  DecodedPlan(const Operation& op, const Layout& weights, const Layout& dst, int n)
      : a_(op, DNNL_ARG_SRC, op.layout(DNNL_ARG_SRC)),
        b_(op, DNNL_ARG_WEIGHTS, weights),
        scales_(groups_of(op, scales_id(DNNL_ARG_WEIGHTS))),
        zeros_(groups_of(op, zero_points_id(DNNL_ARG_WEIGHTS))),
        matrix_rows_(dst.dims[n - 1]),
        rows_(matrix_rows_),
        cols_(dst.dims[n]),
        depth_(weights.dims[n - 1]),
        group_(
            std::min(scales_ ? scales_.group_rows : depth_, zeros_ ? zeros_.group_rows : depth_)),
        width_(b_.panel ? b_.panel : panel_width(cols_)),
        epilogue_(op, axes_before(n), {n}, {}) {
    for (int axis = n - 2; axis >= 0 && weights.dims[axis] == 1; --axis) rows_ *= dst.dims[axis];
    products_ = dst.elements() / cols_ / rows_;
    block_rows_ = even_piece(rows_, std::min(kBlockRows, kMostSourceValues / depth_));
    find_decoders(weights);
    const WordTile* pairs = group_ % 2 == 0 || group_ == depth_ ? choose_pairs(op) : nullptr;
    if (decoders_ && rows_ <= (pairs ? kFewRowsOfPairs : kFewRows) &&
        (!b_.panel || b_.panel == decoders_->cols)) {
      block_for_few_rows(weights);
    } else if (pairs && rows_ > kFewRowsOfPairs) {
      pairs_ = pairs;
      slab_ = kPairsDepth;
    }
    block_cols_ = std::min(round_up(block_cols_, width_), round_up(cols_, width_));
    slab_ = std::min(slab_, group_ * kMostGroups);
    if (slab_ > group_) slab_ -= slab_ % group_;
    name = pairs_            ? "decoded_words"
           : !in_registers_  ? "decoded_panels"
           : depth_on_lanes_ ? "decoded_dots"
                             : "decoded_tile";
  }

  void find_decoders(const Layout& weights) {
    depth_on_lanes_ = b_.col_stride != 1;
    const Coding coding = zeros_ ? Coding::kShifted : scales_ ? Coding::kScaled : Coding::kPlain;
    const DecodeKernels* found = kernels_.decode(weights.type, coding, depth_on_lanes_);
    const auto starts_inside_byte = [](Dim stride) { return stride > 1 && stride % 2 != 0; };
    if (!found ||
        (bits_of(weights.type) < 8 && std::ranges::any_of(weights.strides, starts_inside_byte)))
      return;
    if (!depth_on_lanes_ ||
        (b_.row_stride == 1 && (group_ == depth_ || group_ % kernels_.lanes == 0)))
      decoders_ = found;
  }

  void block_for_few_rows(const Layout& weights) {
    in_registers_ = true;
    width_ = kernels_.tile.max_cols;
    slab_ = depth_on_lanes_ ? depth_
            : b_.panel      ? kPanelSlab
                            : kRowMajorSlabBits / bits_of(weights.type);
    if (!depth_on_lanes_ && !b_.panel) block_cols_ = kRowMajorCols;
  }

  const Kernels& kernels_ = kernels();
  Matrices a_, b_, scales_, zeros_;
  /// A product is all the neighbouring matrices of the destination that share their weights.
  Dim matrix_rows_, rows_, cols_, depth_, products_;
  Dim group_;  ///< terms that share a scale and a zero point
  Dim width_;  ///< of a panel
  Dim block_rows_, block_cols_ = kBlockCols;
  Dim slab_ = kPanelDepth;                   ///< whole groups, or terms of one
  const DecodeKernels* decoders_ = nullptr;  ///< null if none can read the weights
  const WordTile* pairs_ = nullptr;          ///< set if panels are multiplied as bf16
  bool depth_on_lanes_ = false, in_registers_ = false;
  Epilogue epilogue_;
};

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
  }

  void run(Range cols) {
    block_ = cols;
    if (p_.in_registers_) clear(sums_, rows_.size(), cols.size());
    for (slab_ = {}; slab_.end < p_.depth_;) {
      const Dim begin = slab_.end;
      const Dim limit = p_.slab_ < p_.group_ ? round_up(begin + 1, p_.group_) : p_.depth_;
      slab_ = {begin, std::min(begin + p_.slab_, limit)};
      load_groups(p_.scales_, scales_);
      load_groups(p_.zeros_, zeros_);
      p_.in_registers_ ? add_few_rows() : add_panels(slab_, cols);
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
    const bool dots = p_.depth_on_lanes_;
    const Dim width = p_.decoders_->cols;
    const Range depth{slab_.begin, slab_.end - (dots ? slab_.size() % p_.kernels_.lanes : 0)};
    const Range cols{block_.begin, block_.end - block_.size() % width};
    add_tiles(depth, cols, width);
    add_panels({depth.end, slab_.end}, cols);
    add_panels(slab_, {cols.end, block_.end});
  }

  /// The tiles of some columns each fetch their share of later columns' weights. A row-major B has
  /// no such shares, as its rows are far apart.
  void add_tiles(Range depth, Range cols, Dim width) const {
    const Matrices& b = p_.b_;
    const bool dots = p_.depth_on_lanes_, is_row_major = !dots && !b.panel;
    const Dim tiles = ceil_div(rows_.size(), kDecodedRows);
    const Dim across = b.bytes(b.offset(0, width));
    const Dim share = is_row_major ? 0 : b.bytes(width * depth.size()) / tiles;
    const Dim lead = is_row_major ? std::min(kRowMajorLead / across, cols.size() / width) : 1;
    CodedTile tile{.b = weights_at(depth.begin, cols.begin),
                   .b_step = b.bytes(dots ? b.col_stride : b.row_stride),
                   .depth = depth.size(),
                   .group = p_.group_};
    tile.ahead_step =
        is_row_major ? tile.b_step : b.bytes(width * (dots ? p_.kernels_.lanes : 1)) / tiles;
    const std::byte* later = tile.b + lead * across;
    for (Dim col = 0; col < cols.size(); col += width, tile.b += across, later += across) {
      if (col + lead * width == cols.size())
        later = slab_.end < p_.depth_ ? weights_at(slab_.end, cols.begin) : weights_at(0, cols.end);
      tile.scales = scales_.from(0, col);
      tile.zeros = zeros_.from(0, col);
      for (Dim i = 0; i < tiles; ++i) {
        const Range rows = Range{0, rows_.size()}.piece(i, tiles);
        tile.a = a_.from(rows.begin, depth.begin);
        tile.c = sums_.from(rows.begin, col);
        tile.ahead = later + i * share;
        p_.decoders_->by_rows[rows.size() - 1](tile);
      }
    }
  }

  void add_panels(Range terms, Range all_cols) {
    const Dim per_word = p_.pairs_ ? 2 : 1;
    terms.in_pieces(p_.pairs_ ? kPairsDepth : kPanelDepth, [&](Range depth) {
      all_cols.in_pieces(p_.width_, [&](Range cols) {
        const Dim words = ceil_div(depth.size(), per_word);
        clear_last_vector(panel_, words, cols.size());
        depth.in_pieces(kPieceDepth, [&](Range some) {
          fill(some, cols, panel_.from((some.begin - depth.begin) / per_word, 0));
        });
        (p_.pairs_ ? *p_.pairs_ : p_.kernels_.tile)
            .outer({.a = &a_(0, depth.begin / per_word),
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
      const Dim words = depth.size() / (p_.pairs_ ? 2 : 1);
      return table.map.copy({piece_, 1, words}, to, words, cols.size());
    }
    const Grid<Real> values = p_.pairs_ ? Grid<Real>{piece_, p_.width_} : to;
    if (decodes) {
      dequantize(depth, cols, values);
    } else {
      p_.b_.load(buffers_, b_start_, depth.begin, depth.size(), cols, values);
      combine(dnnl_binary_sub, p_.zeros_, zeros_, depth, cols, values);
      combine(dnnl_binary_mul, p_.scales_, scales_, depth, cols, values);
    }
    if (p_.pairs_)
      table.words->join(kRealType, dnnl_bf16)(piece_, 0, p_.width_, depth.size(), to, cols.size());
  }

  void dequantize(Range depth, Range cols, Grid<Real> to) const {
    const Matrices& b = p_.b_;
    const bool dots = p_.depth_on_lanes_;
    CodedTile tile{.b_step = b.bytes(dots ? b.col_stride : b.row_stride),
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
  void combine(dnnl_alg_kind_t algorithm, const Matrices& groups, Grid<Real> values, Range depth,
               Range cols, Grid<Real> weights) const {
    if (!groups) return;
    const PassKernel kernel = p_.kernels_.map.binary(algorithm);
    const Pass::Parameters unclamped;
    for (Dim k = depth.begin, end; k < depth.end; k = end) {
      end = std::min(round_up(k + 1, groups.group_rows), depth.end);
      const Grid<Real> part = weights.from(k - depth.begin, 0);
      kernel({.x = part,
              .y{&values((k - slab_.begin) / p_.group_, cols.begin - block_.begin), 0},
              .out = part,
              .rows = end - k,
              .cols = cols.size(),
              .parameters = &unclamped,
              .x_scale = 1,
              .y_scale = 1});
    }
  }

  const DecodedPlan& p_;
  const Buffers& buffers_;
  const Range rows_;
  const Dim matrix_, b_start_;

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

const char* why_declined(const Operation& op) {
  if (op.kind != dnnl_matmul) return "it is no matmul";
  const Layout &src = op.layout(DNNL_ARG_SRC), &weights = op.layout(DNNL_ARG_WEIGHTS);
  const int k = weights.ndims - 2;
  if (src.is_sparse() || weights.is_sparse()) return "a factor is sparse";
  if (weights.dims[k] == 0 || weights.dims[k] > kMostDepth)
    return "the sums are empty or very long";
  if (suits_dots(weights.dims[k + 1], weights.dims[k])) return "the columns are too few";
  const int scales = scales_id(DNNL_ARG_WEIGHTS), zeros = zero_points_id(DNNL_ARG_WEIGHTS);
  if (is_integer(src.type) && is_integer(weights.type) && !is_outside_epilogue(op, scales))
    return "sums of integers must be exact";
  for (const Argument& argument : op.arguments)
    if (argument.layout.type == dnnl_f64 ||
        (argument.id < DNNL_ARG_BIAS && argument.layout.type == dnnl_s32))
      return "it needs doubles";
  for (const int id : {DNNL_ARG_SRC, DNNL_ARG_DST})
    if (is_outside_epilogue(op, scales_id(id)) || is_outside_epilogue(op, zero_points_id(id)))
      return "data is quantized outside the epilogue";
  const auto groups = [&](int id) {
    return is_outside_epilogue(op, id) ? op.layout(id).dims[k] : 1;
  };
  if (groups(scales) > 1 && groups(zeros) > 1 && groups(scales) != groups(zeros))
    return "scales and zero points have different groups";
  return why_tile_declines(op, k + 1);
}

}  // namespace

Planned plan_decoded(Operation& op) {
  if (const char* refusal = why_declined(op)) return decline(refusal);
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (weights.is_any()) weights = panel_layout(weights, weights.ndims - 1, weights.ndims - 2);
  return {std::make_unique<DecodedPlan>(op)};
}

Planned plan_streamed(Operation& op) {
  if (op.kind != dnnl_matmul) return decline("it is no matmul");
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  const Dim cols = weights.dims[weights.ndims - 1], depth = weights.dims[weights.ndims - 2];
  if (cols < kBlockCols || cols * depth < kLeastStreamed ||
      op.layout(DNNL_ARG_DST).elements() > kStreamedRows * (weights.elements() / depth))
    return decline("the weights are small, or the rows many");
  // For narrower types, other planners have a better `any`.
  const bool has_contiguous_cols =
      weights.is_any() ? weights.type == dnnl_f32
                       : weights.blocks == 1 || weights.strides[weights.ndims - 1] == 1;
  return has_contiguous_cols ? plan_decoded(op) : decline("the columns are not contiguous");
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
