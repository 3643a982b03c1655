#include "cpu/chain.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu {
namespace {

/// Floats in a piece. A few such buffers and the operands' own lines share L1.
constexpr Dim kPiece = 2048;
/// The side of the largest transpose in registers.
constexpr Dim kSquare = 16;

template <class T = float>
Grid<T> block(const Buffers& buffers, const Place* places, Slot slot) {
  return places[slot].in(buffers.at<T>(slot));
}

/// Runs a pass, as one long row if no block has a gap between its rows.
void launch(PassKernel kernel, Pass& pass) {
  const auto is_dense = [&](const auto& grid) {
    return grid.row_stride == pass.cols * grid.col_stride;
  };
  if (is_dense(pass.x) && is_dense(pass.out) && is_dense(pass.y) && is_dense(pass.z)) {
    pass.cols *= pass.rows;
    pass.rows = 1;
  }
  kernel(pass);
}

constexpr Grid<const float> kUnused{nullptr, 0, 0};

}  // namespace

bool as_clamp(const PostOp& post_op, float& low, float& high) {
  if (post_op.kind != dnnl_eltwise) return false;
  switch (post_op.algorithm) {
    case dnnl_eltwise_relu:
    case dnnl_eltwise_relu_use_dst_for_bwd:
      if (post_op.alpha != 0) return false;
      low = 0;
      high = Finish::kInfinity;
      return true;
    case dnnl_eltwise_clip:
    case dnnl_eltwise_clip_v2:
    case dnnl_eltwise_clip_v2_use_dst_for_bwd:
      low = post_op.alpha;
      high = post_op.beta;
      return true;
    default:
      return false;
  }
}

Chain::Chain(const Operation& op, Done done)
    : kernels_(kernels().map), destination_(op.slot(DNNL_ARG_DST)) {
  add_binary(dnnl_binary_mul, op.slot(scales_id(DNNL_ARG_SRC)));
  add_binary(dnnl_binary_mul, op.slot(scales_id(DNNL_ARG_WEIGHTS)));
  if (op.kind == dnnl_eltwise) add_eltwise({dnnl_eltwise, op.algorithm, op.alpha, op.beta});
  if (op.kind == dnnl_binary) {
    add_binary(op.algorithm, op.slot(DNNL_ARG_SRC_1), op.slot(DNNL_ARG_SRC_2));
    steps_.back().operand_scale = op.slot(scales_id(DNNL_ARG_SRC_1));
  }
  if (!done.bias) add_binary(dnnl_binary_add, op.slot(DNNL_ARG_BIAS));
  for (int i = done.post_ops; i < std::ssize(op.attributes.post_ops); ++i) add_post_op(op, i);
  add_binary(dnnl_binary_div, op.slot(scales_id(DNNL_ARG_DST)));
  for (Step& step : steps_)
    if (step.condition != kNoSlot)
      step.condition_is_bytes = op.arguments[step.condition].layout.type != dnnl_f32;
}

void Chain::add_binary(dnnl_alg_kind_t algorithm, Slot operand, Slot condition) {
  if (operand == kNoSlot) return;
  steps_.push_back(
      {.kernel = kernels_.binary(algorithm), .operand = operand, .condition = condition});
  cycles_ += algorithm == dnnl_binary_div ? 6 : 2;
}

void Chain::add_eltwise(const PostOp& function) {
  Pass::Parameters parameters{function.alpha, function.beta};
  if (as_clamp(function, parameters.low, parameters.high)) {
    if (Step* last = empty() ? nullptr : &steps_.back();
        last && last->operand != kNoSlot && last->condition == kNoSlot &&
        !Finish{.low = last->parameters.low, .high = last->parameters.high}.clamps()) {
      as_clamp(function, last->parameters.low, last->parameters.high);
      return;
    }
    steps_.push_back({kernels_.eltwise(dnnl_eltwise_clip, parameters), parameters});
    return;
  }
  const PassKernel kernel = kernels_.eltwise(function.algorithm, parameters);
  steps_.push_back({kernel, parameters});
  cycles_ += 8;
}

void Chain::add_post_op(const Operation& op, int index) {
  const PostOp& post_op = op.attributes.post_ops[index];
  const auto slot = [&](int id) { return op.slot(post_op_id(index, id)); };
  switch (post_op.kind) {
    case dnnl_eltwise:
      return add_eltwise(post_op);
    case dnnl_binary:
      return add_binary(post_op.algorithm, slot(DNNL_ARG_SRC_1), slot(DNNL_ARG_SRC_2));
    case dnnl_prelu:
      steps_.push_back({.kernel = kernels_.prelu, .operand = slot(DNNL_ARG_WEIGHTS)});
      break;
    default:
      if (post_op.alpha == 0) return;
      steps_.push_back({kernels_.sum, {post_op.alpha}, destination_});
  }
  cycles_ += 2;
}

bool Chain::reads(Slot slot) const {
  return std::ranges::any_of(steps_, [&](const Step& step) {
    return step.operand == slot || step.operand_scale == slot || step.condition == slot;
  });
}

/// Part of a block, small enough for its intermediate results and its gathered operands to be held.
class Chain::Piece {
 public:
  Piece(const Chain& chain, const Buffers& buffers, const Place* places)
      : chain_(chain), kernels_(chain.kernels_), buffers_(buffers), places_(places) {}

  void run(const Grid<const float>& values, Range rows, Range cols) {
    row_ = rows.begin;
    col_ = cols.begin;
    rows_ = rows.size();
    cols_ = cols.size();
    const Grid<float> destination = part(chain_.destination_), results{results_, cols_};
    const bool stores_directly = destination.col_stride == 1;

    Grid<const float> x = values.from(row_, col_);
    if (x.col_stride != 1) x = gathered(x, results_);
    for (const Step& step : chain_.steps_) {
      const bool is_last = &step == &chain_.steps_.back();
      apply(step.kernel, step.parameters, x, operand(step), condition(step),
            is_last && stores_directly ? destination : results);
      x = results;
    }
    if (!stores_directly) kernels_.copy(results, destination, rows_, cols_);
  }

 private:
  template <class T = float>
  Grid<T> part(Slot slot) const {
    return block<T>(buffers_, places_, slot).from(row_, col_);
  }

  /// A copy with contiguous columns, in which equal rows are held once.
  Grid<const float> gathered(const Grid<const float>& from, float* buffer) const {
    const bool shares = from.row_stride == 0 && buffer != results_;
    kernels_.copy(from, {buffer, cols_}, shares ? 1 : rows_, cols_);
    return {buffer, shares ? 0 : cols_};
  }

  Grid<const float> readable(Slot slot, float* buffer) const {
    const Grid<const float> grid = part(slot);
    return grid.col_stride == 0 || grid.col_stride == 1 ? grid : gathered(grid, buffer);
  }

  Grid<const float> operand(const Step& step) {
    if (step.operand == kNoSlot) return kUnused;
    if (step.operand_scale == kNoSlot) return readable(step.operand, operand_);
    Grid<const float> unscaled = part(step.operand);
    const Grid<float> scaled{operand_, cols_};
    if (unscaled.col_stride != 1) {
      kernels_.copy(unscaled, scaled, rows_, cols_);
      unscaled = scaled;
    }
    apply(kernels_.binary(dnnl_binary_mul), {}, unscaled, readable(step.operand_scale, spare_),
          kUnused, scaled);
    return scaled;
  }

  Grid<const float> condition(const Step& step) {
    if (step.condition == kNoSlot) return kUnused;
    if (step.condition_is_bytes) {
      kernels_.widen(part<uint8_t>(step.condition), {spare_, cols_}, rows_, cols_);
    } else {
      kernels_.copy(part(step.condition), {spare_, cols_}, rows_, cols_);
    }
    return {spare_, cols_};
  }

  void apply(PassKernel kernel, const Pass::Parameters& parameters, const Grid<const float>& x,
             const Grid<const float>& y, const Grid<const float>& z, const Grid<float>& out) const {
    Pass pass{x, y, z, out, rows_, cols_, parameters};
    launch(kernel, pass);
  }

  const Chain& chain_;
  const MapKernels& kernels_;
  const Buffers& buffers_;
  const Place* places_;
  Dim row_ = 0, col_ = 0, rows_ = 0, cols_ = 0;
  alignas(kAlignment) float results_[kPiece], operand_[kPiece], spare_[kPiece];
};

void Chain::run(const Buffers& buffers, const Place* places, const Grid<const float>& values,
                Dim rows, Dim cols) const {
  const Grid<float> destination = block(buffers, places, destination_);
  if (empty()) {
    if (values.data != destination.data) kernels_.copy(values, destination, rows, cols);
    return;
  }
  // One step whose blocks can all be used where they lie needs no buffer, and so no pieces.
  const Step& step = steps_[0];
  if (steps_.size() == 1 && values.col_stride == 1 && destination.col_stride == 1 &&
      step.operand_scale == kNoSlot && step.condition == kNoSlot) {
    Pass pass{values, kUnused, kUnused, destination, rows, cols, step.parameters};
    if (step.operand != kNoSlot) pass.y = block(buffers, places, step.operand);
    if (pass.y.col_stride == 0 || pass.y.col_stride == 1) return launch(step.kernel, pass);
  }
  run_in_pieces(buffers, places, values, rows, cols);
}

void Chain::run_in_pieces(const Buffers& buffers, const Place* places,
                          const Grid<const float>& values, Dim rows, Dim cols) const {
  Piece piece(*this, buffers, places);
  if (rows * cols <= kPiece) return piece.run(values, {0, rows}, {0, cols});

  // Long rows stream best, but a transpose needs whole squares.
  const auto is_strided = [&](Slot slot) { return slot != kNoSlot && places[slot].col_stride > 1; };
  const bool transposes =
      values.col_stride > 1 || is_strided(destination_) ||
      std::ranges::any_of(steps_, [&](const Step& step) { return is_strided(step.operand); });
  const Dim least_rows = transposes ? std::min(rows, kSquare) : 1;
  const Dim width = std::min(cols, kPiece / least_rows & -kSquare);
  const Dim most_rows = kPiece / width;
  const Dim height = most_rows > kSquare ? most_rows & -kSquare : most_rows;

  for (Dim row = 0; row < rows; row += height)
    for (Dim col = 0; col < cols; col += width)
      piece.run(values, {row, std::min(row + height, rows)}, {col, std::min(col + width, cols)});
}

}  // namespace tilednn::cpu
