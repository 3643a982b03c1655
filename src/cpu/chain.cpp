#include "cpu/chain.hpp"

#include <utility>

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Floats in a piece. A few such buffers and the operands' own lines share L1.
constexpr Dim kPiece = 2048;
/// Floats in a cache line, and the side of the largest transpose in registers.
constexpr Dim kSquare = 16;

// Grids are filled in where they are used, never copied whole: a wide load of fields that were just
// stored one by one stalls for longer than a small pass takes.

template <class T>
void locate(Grid<T>& grid, T* buffer, const Place& place, Dim row = 0, Dim col = 0) {
  grid.data = buffer + place.offset + row * place.row_stride + col * place.col_stride;
  grid.row_stride = place.row_stride;
  grid.col_stride = place.col_stride;
}

void clear(Grid<const float>& unused) { locate<const float>(unused, nullptr, {}); }

bool is_readable(const Grid<const float>& y) { return y.col_stride == 0 || y.col_stride == 1; }

/// Rows this short would leave much of their last vector empty.
constexpr Dim kShortRow = 64;

/// Runs a pass on dense rows that share one `y`, joining `kSquare` rows at a time into whole
/// vectors.
[[gnu::noinline]] void launch_joined(PassKernel kernel, Pass pass) {
  const Dim rows = pass.rows, cols = pass.cols, joined = kSquare * cols;
  alignas(kAlignment) float repeated[kSquare * kShortRow];
  kernels().map.copy(pass.y, {repeated, cols}, kSquare, cols);
  pass.y.data = repeated;
  pass.x.row_stride = pass.out.row_stride = pass.cols = joined;
  pass.rows = rows / kSquare;
  kernel(pass);

  pass.x.data += pass.rows * joined;
  pass.out.data += pass.rows * joined;
  pass.rows = 1;
  pass.cols = rows % kSquare * cols;
  kernel(pass);
}

float scalar(const Buffers& buffers, Slot slot) { return slot == kNoSlot ? 1 : *buffers.at(slot); }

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
  const Slot source_scale = op.slot(scales_id(DNNL_ARG_SRC));
  if (op.kind == dnnl_binary) {
    add_binary(op.algorithm, op.slot(DNNL_ARG_SRC_1), op.slot(DNNL_ARG_SRC_2));
    steps_.back().x_scale = source_scale;
    steps_.back().y_scale = op.slot(scales_id(DNNL_ARG_SRC_1));
  } else {
    add_binary(dnnl_binary_mul, source_scale);
    add_binary(dnnl_binary_mul, op.slot(scales_id(DNNL_ARG_WEIGHTS)));
  }
  if (op.kind == dnnl_eltwise) add_eltwise({dnnl_eltwise, op.algorithm, op.alpha, op.beta});
  if (!done.bias) add_binary(dnnl_binary_add, op.slot(DNNL_ARG_BIAS));
  for (int i = done.post_ops; i < std::ssize(op.attributes.post_ops); ++i) add_post_op(op, i);
  add_binary(dnnl_binary_div, op.slot(scales_id(DNNL_ARG_DST)));
  for (Step& step : steps_)
    if (step.condition != kNoSlot)
      step.condition_is_bytes = op.arguments[step.condition].layout.type != dnnl_f32;
}

void Chain::add_binary(dnnl_alg_kind_t algorithm, Slot operand, Slot condition) {
  if (operand == kNoSlot) return;
  steps_.push_back({.kernel = kernels_.binary(algorithm),
                    .operand = operand,
                    .condition = condition,
                    .can_clamp = condition == kNoSlot});
  cycles_ += algorithm == dnnl_binary_div ? 6 : 2;
}

void Chain::add_eltwise(const PostOp& function) {
  if (!empty() && steps_.back().can_clamp) {
    Step& last = steps_.back();
    last.can_clamp = false;
    if (as_clamp(function, last.parameters.low, last.parameters.high)) return;
  }
  Pass::Parameters parameters{function.alpha, function.beta};
  const bool clamps = as_clamp(function, parameters.low, parameters.high);
  const PassKernel kernel =
      kernels_.eltwise(clamps ? dnnl_eltwise_clip : function.algorithm, parameters);
  steps_.push_back({kernel, parameters});
  if (!clamps) cycles_ += 8;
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
      add_binary(dnnl_binary_mul, slot(DNNL_ARG_WEIGHTS));
      steps_.back().kernel = kernels_.prelu;
      return;
    default:
      if (post_op.alpha == 0) return;
      add_binary(dnnl_binary_add, destination_);
      steps_.back().y_weight = post_op.alpha;
  }
}

bool Chain::reads(Slot slot) const {
  return std::ranges::any_of(
      steps_, [&](const Step& step) { return step.operand == slot || step.condition == slot; });
}

inline void Chain::Step::launch(const Buffers& buffers, Pass& pass, Dim rows, Dim cols,
                                bool streams) const {
  const bool is_dense = pass.x.row_stride == cols && pass.out.row_stride == cols && !pass.z.data;
  if (is_dense && pass.y.row_stride == cols * pass.y.col_stride) cols *= std::exchange(rows, 1);
  pass.rows = rows;
  pass.cols = cols;
  pass.parameters = &parameters;
  pass.x_scale = scalar(buffers, x_scale);
  pass.y_scale = scalar(buffers, y_scale) * y_weight;
  pass.streams = streams && cols >= kShortRow &&
                 reinterpret_cast<uintptr_t>(pass.out.data) % kAlignment == 0 &&
                 (rows == 1 || pass.out.row_stride % kSquare == 0);
  const bool joins = is_dense && pass.y.row_stride == 0 && rows >= 4 * kSquare &&
                     cols < kShortRow && cols % kSquare != 0;
  joins ? launch_joined(kernel, pass) : kernel(pass);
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
        finish(values);
      }
    }
  }

 private:
  bool transposes() const {
    const auto strides = [&](Slot slot) { return slot != kNoSlot && places_[slot].col_stride > 1; };
    return strides(chain_.destination_) ||
           std::ranges::any_of(chain_.steps_, strides, &Step::operand);
  }

  void finish(const Grid<const float>& values) {
    const Slot written = chain_.destination_;
    const bool stores_directly = places_[written].col_stride == 1;
    Pass pass;
    locate(pass.x, values.data, {0, values.row_stride, values.col_stride}, row_, col_);
    if (values.col_stride != 1) gather(pass.x, results_);
    hold(pass.out, results_);
    for (const Step& step : chain_.steps_) {
      const bool stores = stores_directly && &step == &chain_.steps_.back();
      if (stores) find(pass.out, written);
      step.operand == kNoSlot ? clear(pass.y) : find_operand(pass.y, step.operand);
      step.condition == kNoSlot ? clear(pass.z) : find_condition(pass.z, step);
      step.launch(buffers_, pass, rows_, cols_, stores && streams_);
      hold(pass.x, results_);
    }
    if (stores_directly) return;
    find(pass.out, written);
    kernels_.copy(pass.x, pass.out, rows_, cols_);
  }

  /// Points at this piece of an argument.
  template <class T>
  void find(Grid<T>& grid, Slot slot) const {
    locate(grid, buffers_.at<T>(slot), places_[slot], row_, col_);
  }

  /// Points at one of the buffers.
  template <class T>
  void hold(Grid<T>& grid, float* buffer) const {
    locate<T>(grid, buffer, {0, cols_, 1});
  }

  void gather(Grid<const float>& grid, float* buffer) const {
    kernels_.copy(grid, {buffer, cols_}, rows_, cols_);
    hold(grid, buffer);
  }

  void find_operand(Grid<const float>& y, Slot slot) {
    find(y, slot);
    if (!is_readable(y)) gather(y, operand_);
  }

  void find_condition(Grid<const float>& z, const Step& step) {
    if (step.condition_is_bytes) {
      Grid<const uint8_t> bytes;
      find(bytes, step.condition);
      kernels_.widen(bytes, {condition_, cols_}, rows_, cols_);
      return hold(z, condition_);
    }
    find(z, step.condition);
    if (z.col_stride != 1) gather(z, condition_);
  }

  const Chain& chain_;
  const MapKernels& kernels_;
  const Buffers& buffers_;
  const Place* places_;
  bool streams_;
  Dim row_ = 0, col_ = 0, rows_ = 0, cols_ = 0;
  alignas(kAlignment) float results_[kPiece], operand_[kPiece], condition_[kPiece];
};

void Chain::run(const Buffers& buffers, const Place* places, const Grid<const float>& values,
                Dim rows, Dim cols, bool streams) const {
  Pass pass;
  locate(pass.out, buffers.at(destination_), places[destination_]);
  const bool is_contiguous = values.col_stride == 1 && pass.out.col_stride == 1;
  if (empty() && !(streams && is_contiguous && cols >= kShortRow)) {
    if (values.data != pass.out.data) kernels_.copy(values, pass.out, rows, cols);
    return;
  }
  // One step whose blocks can all be used where they lie needs no buffer, and so no pieces.
  if (is_contiguous && steps_.size() <= 1) {
    locate(pass.x, values.data, {0, values.row_stride, 1});
    clear(pass.y);
    clear(pass.z);
    if (empty()) return Step{kernels_.unchanged}.launch(buffers, pass, rows, cols, streams);
    const Step& step = steps_[0];
    if (step.operand != kNoSlot)
      locate(pass.y, buffers.at<const float>(step.operand), places[step.operand]);
    if (is_readable(pass.y) && step.condition == kNoSlot)
      return step.launch(buffers, pass, rows, cols, streams);
  }
  Pieces(*this, buffers, places, streams).run(values, rows, cols);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
