#include "cpu/decode/plan.hpp"

#include "cpu/planners.hpp"
#include "cpu/tile/panels.hpp"
#include "cpu/words/shape.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// With more rows, decoding once into a panel costs less than decoding for each tile of rows.
constexpr Dim kFewRows = 24, kFewRowsOfNibblePairs = 32;
/// The same, if only the panel would be multiplied in pairs.
constexpr Dim kFewRowsAgainstPairs = 14;
/// Up to these rows, against at least these weights, memory sets the pace.
constexpr Dim kStreamedRows = 8, kLeastStreamed = 1 << 20, kLeastUncached = 8 << 20;
/// Rows that fill the lanes, and columns that would leave them nearly empty.
constexpr Dim kLeastTurnedRows = 64, kMostTurnedCols = 4;
constexpr Dim kBlockRows = 256;
/// Few rows read this deep into a panel of B before they go on to the next.
constexpr Dim kPanelSlab = 1024;
/// A row-major B is read in wide blocks, a few rows at a time: these bits of each column.
constexpr Dim kRowMajorCols = 4096, kRowMajorSlabBits = 512;
constexpr Dim kMostGroups = 256;  ///< in a slab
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
  const dnnl_data_type_t type = op.layout(DNNL_ARG_WEIGHTS).type;
  const bool are_exact = op.layout(DNNL_ARG_SRC).type == dnnl_bf16 &&
                         (bits_of(type) <= 8 || type == dnnl_bf16) &&
                         !ops::quantizes_outside_epilogue(op);
  return is_usable(pairs) && (are_exact || may_round(op)) ? pairs : nullptr;
}

SmallVector<int> axes_before(int end) {
  SmallVector<int> axes;
  for (int axis = 0; axis < end; ++axis) axes.push_back(axis);
  return axes;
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

DecodedPlan::DecodedPlan(const Operation& op)
    : DecodedPlan(op, op.layout(DNNL_ARG_WEIGHTS), op.layout(DNNL_ARG_DST),
                  op.layout(DNNL_ARG_DST).ndims - 1) {}

DecodedPlan::DecodedPlan(const Operation& op, const Layout& weights, const Layout& dst, int n)
    : type_(weights.type),
      a_(op, DNNL_ARG_SRC, op.layout(DNNL_ARG_SRC)),
      b_(op, DNNL_ARG_WEIGHTS, weights),
      scales_(groups_of(op, scales_id(DNNL_ARG_WEIGHTS))),
      zeros_(groups_of(op, zero_points_id(DNNL_ARG_WEIGHTS))),
      matrix_rows_(dst.dims[n - 1]),
      rows_(matrix_rows_),
      cols_(dst.dims[n]),
      depth_(weights.dims[n - 1]),
      group_(std::min(scales_ ? scales_.group_rows : depth_, zeros_ ? zeros_.group_rows : depth_)),
      width_(b_.panel ? b_.panel : panel_width(cols_)),
      epilogue_(op, axes_before(n), {n}, {}) {
  for (int axis = n - 2; axis >= 0 && weights.dims[axis] == 1; --axis) rows_ *= dst.dims[axis];
  products_ = dst.elements() / cols_ / rows_;
  block_rows_ = even_piece(rows_, std::min(kBlockRows, kMostSourceValues / depth_));
  choose_kernels(op, weights);
  if (tiles_) {
    width_ = kernels_.tile.max_cols;
    slab_ = depth_on_lanes_ ? depth_ : b_.panel ? kPanelSlab : kRowMajorSlabBits / bits_of(type_);
    if (!depth_on_lanes_ && !b_.panel) block_cols_ = kRowMajorCols;
  } else if (pairs_) {
    slab_ = kPairsDepth;
  }
  block_cols_ = std::min(round_up(block_cols_, width_), round_up(cols_, width_));
  slab_ = std::min(slab_, group_ * kMostGroups);
  if (slab_ > group_) slab_ -= slab_ % group_;
  name = tiles_   ? (depth_on_lanes_ ? "decoded_dots" : "decoded_tile")
         : pairs_ ? "decoded_words"
                  : "decoded_panels";
}

const DecodeKernels* DecodedPlan::find_decoders(const Layout& weights, bool in_pairs) const {
  const Coding coding = zeros_ ? Coding::kShifted : scales_ ? Coding::kScaled : Coding::kPlain;
  const DecodeKernels* found = kernels_.decode(type_, coding, {depth_on_lanes_, in_pairs});
  const auto starts_inside_byte = [](Dim stride) { return stride > 1 && stride % 2 != 0; };
  const bool can_read =
      found && (bits_of(type_) >= 8 || std::ranges::none_of(weights.strides, starts_inside_byte)) &&
      (!depth_on_lanes_ || b_.row_stride == 1) && (group_ == depth_ || group_ % found->terms == 0);
  return can_read ? found : nullptr;
}

void DecodedPlan::choose_kernels(const Operation& op, const Layout& weights) {
  decoders_ = find_decoders(weights, false);
  const WordTile* pairs = group_ % 2 == 0 || group_ == depth_ ? choose_pairs(op) : nullptr;
  const auto serves = [&](const DecodeKernels* tiles, Dim most_rows) {
    return tiles && rows_ <= most_rows && (!b_.panel || b_.panel == tiles->cols);
  };
  const DecodeKernels* in_pairs = pairs ? find_decoders(weights, true) : nullptr;
  if (serves(in_pairs, bits_of(type_) == 4 ? kFewRowsOfNibblePairs : kFewRows)) {
    tiles_ = in_pairs;
    pairs_ = pairs;
  } else if (serves(decoders_, pairs ? kFewRowsAgainstPairs : kFewRows)) {
    tiles_ = decoders_;
  } else if (rows_ > kFewRowsAgainstPairs) {
    pairs_ = pairs;
  }
}

Planned plan_decoded(Operation& op) {
  if (const char* refusal = why_declined(op)) return decline(refusal);
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (weights.is_any()) weights = panel_layout(weights, weights.ndims - 1, weights.ndims - 2);
  return {std::make_unique<DecodedPlan>(op)};
}

Planned plan_turned(Operation& op) {
  if (op.kind != dnnl_matmul) return decline("it is no matmul");
  const Layout& src = op.layout(DNNL_ARG_SRC);
  const int m = src.ndims - 2, n = m + 1;
  if (is_integer(src.type) || bits_of(src.type) != 16 || src.strides[m] != 1 ||
      src.dims[m] < kLeastTurnedRows || op.layout(DNNL_ARG_DST).dims[n] > kMostTurnedCols)
    return decline("the source is no transposed matrix of halves, or the columns are many");
  Operation turned = op;
  SmallVector<int> axes = axes_before(src.ndims);
  std::swap(axes[m], axes[n]);
  for (auto& [id, written, layout, was_any] : turned.arguments) {
    const bool is_factor = id == DNNL_ARG_SRC || id == DNNL_ARG_WEIGHTS;
    const bool is_attribute = id > DNNL_ARG_BIAS && id < DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
    if (is_attribute || !layout.is_plain() || (is_factor && layout.type != src.type))
      return decline("it has quantization, dropout, two types or blocks");
    layout = layout.permuted(axes);
    if (is_factor) id = DNNL_ARG_SRC + DNNL_ARG_WEIGHTS - id;
  }
  return plan_decoded(turned);
}

Planned plan_streamed(Operation& op) {
  if (op.kind != dnnl_matmul) return decline("it is no matmul");
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  const Dim cols = weights.dims[weights.ndims - 1], depth = weights.dims[weights.ndims - 2];
  if (cols < DecodedPlan::kBlockCols || cols * depth < kLeastStreamed ||
      op.layout(DNNL_ARG_DST).elements() > kStreamedRows * (weights.elements() / depth))
    return decline("the weights are small, or the rows many");
  // For narrower types, other planners have a better `any`.
  const bool has_contiguous_cols =
      weights.is_any() ? weights.type == dnnl_f32
                       : weights.blocks == 1 || weights.strides[weights.ndims - 1] == 1;
  // Dot products of words fetch nothing ahead, which tells once weights outgrow the caches.
  const bool has_pairs_in_depth = cols * depth >= kLeastUncached && weights.type == dnnl_bf16 &&
                                  weights.is_plain() && weights.strides[weights.ndims - 2] == 1 &&
                                  choose_pairs(op);
  if (has_contiguous_cols || has_pairs_in_depth) return plan_decoded(op);
  return decline("the columns are not contiguous");
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
