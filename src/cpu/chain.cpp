#include "cpu/chain.hpp"

#include <utility>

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

constexpr Grid<const float> kUnused{nullptr, 0, 0};
constexpr Pass::Parameters kNoParameters;

bool is_readable(const Grid<const float>& y) { return y.col_stride == 0 || y.col_stride == 1; }

/// Runs a pass, as one long row if no block has a gap between its rows.
[[gnu::always_inline]] inline void launch(PassKernel kernel, const Pass::Parameters& parameters,
                                          Grid<const float> x, Grid<const float> y,
                                          Grid<const float> z, Grid<float> out, Dim rows, Dim cols,
                                          bool streams) {
  if (x.row_stride == cols && out.row_stride == cols && y.row_stride == cols * y.col_stride &&
      z.row_stride == cols * z.col_stride)
    cols *= std::exchange(rows, 1);
  streams = streams && reinterpret_cast<uintptr_t>(out.data) % kAlignment == 0 &&
            (rows == 1 || out.row_stride * sizeof(float) % kAlignment == 0);
  kernel({x, y, z, out, rows, cols, &parameters, streams});
}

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

/// Cuts a block into pieces whose intermediate results and gathered operands it can hold.
class Chain::Pieces {
 public:
  Pieces(const Chain& chain, const Buffers& buffers, const Place* places, bool streams)
      : chain_(chain),
        kernels_(chain.kernels_),
        buffers_(buffers),
        places_(places),
        streams_(streams) {}

  void run(const Grid<const float>& values, Dim rows, Dim cols) {
    Dim height = rows, width = cols;
    if (rows * cols > kPiece) {
      // Long rows stream best, but a transpose needs whole squares.
      const Dim least_rows = values.col_stride > 1 || transposes() ? std::min(rows, kSquare) : 1;
      width = std::min(cols, kPiece / least_rows & -kSquare);
      height = kPiece / width;
      if (height > kSquare) height &= -kSquare;
    }
    for (row_ = 0; row_ < rows; row_ += height) {
      rows_ = std::min(height, rows - row_);
      for (col_ = 0; col_ < cols; col_ += width) {
        cols_ = std::min(width, cols - col_);
        finish(values.from(row_, col_));
      }
    }
  }

 private:
  bool transposes() const {
    const auto strides = [&](Slot slot) { return slot != kNoSlot && places_[slot].col_stride > 1; };
    return strides(chain_.destination_) ||
           std::ranges::any_of(chain_.steps_, strides, &Step::operand);
  }

  void finish(Grid<const float> x) {
    const Grid<float> destination = part(chain_.destination_), results{results_, cols_};
    if (x.col_stride != 1) x = gathered(x, results_);
    for (const Step& step : chain_.steps_) {
      const bool stores = &step == &chain_.steps_.back() && destination.col_stride == 1;
      const Grid<const float> y = operand(step), z = condition(step);
      launch(step.kernel, step.parameters, x, y, z, stores ? destination : results, rows_, cols_,
             stores && streams_);
      x = results;
    }
    if (destination.col_stride != 1) kernels_.copy(results, destination, rows_, cols_);
  }

  template <class T = float>
  Grid<T> part(Slot slot) const {
    return block<T>(buffers_, places_, slot).from(row_, col_);
  }

  Grid<const float> gathered(Grid<const float> from, float* buffer) const {
    kernels_.copy({from.data, from.row_stride, from.col_stride}, {buffer, cols_}, rows_, cols_);
    return {buffer, cols_};
  }

  /// As a pass can take it for its second input.
  Grid<const float> readable(Slot slot, float* buffer) const {
    const Grid<const float> grid = part(slot);
    return is_readable(grid) ? grid : gathered(grid, buffer);
  }

  Grid<const float> operand(const Step& step) {
    if (step.operand == kNoSlot) return kUnused;
    const Grid<const float> y = readable(step.operand, operand_);
    if (step.operand_scale == kNoSlot) return y;
    const Grid<const float> unscaled = y.col_stride == 1 ? y : gathered(y, operand_);
    launch(kernels_.binary(dnnl_binary_mul), kNoParameters, unscaled,
           readable(step.operand_scale, spare_), kUnused, {operand_, cols_}, rows_, cols_, false);
    return {operand_, cols_};
  }

  Grid<const float> condition(const Step& step) {
    if (step.condition == kNoSlot) return kUnused;
    if (!step.condition_is_bytes) return gathered(part(step.condition), spare_);
    kernels_.widen(part<uint8_t>(step.condition), {spare_, cols_}, rows_, cols_);
    return {spare_, cols_};
  }

  const Chain& chain_;
  const MapKernels& kernels_;
  const Buffers& buffers_;
  const Place* places_;
  bool streams_;
  Dim row_ = 0, col_ = 0, rows_ = 0, cols_ = 0;
  alignas(kAlignment) float results_[kPiece], operand_[kPiece], spare_[kPiece];
};

void Chain::run(const Buffers& buffers, const Place* places, const Grid<const float>& values,
                Dim rows, Dim cols, bool streams) const {
  const Grid<const float> x{values.data, values.row_stride, values.col_stride};
  const Grid<float> out = block(buffers, places, destination_);
  const bool is_contiguous = x.col_stride == 1 && out.col_stride == 1;
  if (empty()) {
    if (streams && is_contiguous)
      return launch(kernels_.unchanged, kNoParameters, x, kUnused, kUnused, out, rows, cols, true);
    if (x.data != out.data) kernels_.copy(values, block(buffers, places, destination_), rows, cols);
    return;
  }
  // One step whose blocks can all be used where they lie needs no buffer, and so no pieces.
  if (const Step& step = steps_[0]; steps_.size() == 1 && is_contiguous &&
                                    step.operand_scale == kNoSlot && step.condition == kNoSlot) {
    const Grid<const float> y =
        step.operand == kNoSlot ? kUnused : block<const float>(buffers, places, step.operand);
    if (is_readable(y))
      return launch(step.kernel, step.parameters, x, y, kUnused, out, rows, cols, streams);
  }
  Pieces(*this, buffers, places, streams).run(values, rows, cols);
}

}  // namespace tilednn::cpu
