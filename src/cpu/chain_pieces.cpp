// How a block passes through a chain's steps.
#include <algorithm>
#include <cmath>
#include <utility>

#include "cpu/chain.hpp"
#include "cpu/codes.hpp"
#include "cpu/kernels/pass.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// The side of the largest transpose in registers, and a whole number of cache lines.
constexpr Dim kSquare = 16;
/// Rows shorter than this neither stream, nor gain by a pass in place of a copy.
constexpr Dim kShortRow = 64;
/// The C library copies rows this long fastest, however they are aligned.
constexpr Dim kLongRow = 1024;
/// In one pass. Each is three instructions at most.
constexpr int kMostSteps = 12;

constexpr Real kZero = 0;

void point(Plate& plate, const void* data, Dim row_stride, Dim col_stride,
           Held type = Held::kReal) {
  plate.data = data;
  plate.row_stride = row_stride;
  plate.col_stride = col_stride;
  plate.ahead = 0;
  plate.type = type;
}

}  // namespace

/// Cuts a block into pieces whose intermediate results and gathered operands it can hold, unless
/// there are none. Each piece is a list of instructions that grows until something needs its
/// result.
class Chain::Pieces {
 public:
  /// The `values` are null if they are the source's.
  Pieces(const Chain& chain, const Buffers& buffers, const Place* places,
         const Grid<const Real>* values, Traffic traffic)
      : chain_(chain),
        kernels_(chain.kernels_),
        buffers_(buffers),
        places_(places),
        values_(values),
        traffic_(traffic) {}

  void run(Dim rows, Dim cols) {
    Dim height = rows_ = rows, width = cols_ = cols;
    if (rows * cols > kPiece && !is_one_pass()) {
      if (chain_.empty() && converts_in_one_pass()) return;
      // Long rows stream best, but a transpose needs whole squares.
      const Dim least_rows = transposes() ? std::min(rows, kSquare) : 1;
      width = std::min(cols, kPiece / least_rows & -kSquare);
      height = kPiece / width;
      if (height > kSquare) height &= -kSquare;
    }
    for (row_ = 0; row_ < rows; row_ += height) {
      rows_ = std::min(height, rows - row_);
      for (col_ = 0; col_ < cols; col_ += width) {
        cols_ = std::min(width, cols - col_);
        finish();
      }
    }
  }

 private:
  static constexpr Dim kRoom = 3 * kPiece;

  bool transposes() const {
    const auto strides = [&](const Tensor& t) { return t && places_[t.slot].col_stride > 1; };
    return (values_ ? values_->col_stride > 1 : strides(chain_.source_)) ||
           strides(chain_.destination_) ||
           std::ranges::any_of(chain_.steps_, [&](const Step& step) { return strides(step.y); });
  }

  bool functions_take(Held type) const {
    return type == Held::kReal || (type == Held::kBf16 && kernels_.takes_bf16);
  }
  static Held type_of(const Tensor& t) { return t.converter ? t.converter->type : Held::kReal; }

  /// Whether a pass can take a tensor where it lies.
  bool is_direct(const Tensor& tensor, bool by_function = false) const {
    const Dim stride = places_[tensor.slot].col_stride;
    if (!tensor.converter) return stride == 1 || stride == 0;
    return stride == 1 &&
           (by_function ? functions_take(tensor.converter->type) : type_of(tensor) != Held::kNone);
  }
  bool writes_directly(bool by_function) const {
    const Tensor& written = chain_.destination_;
    return places_[written.slot].col_stride == 1 && is_direct(written, by_function);
  }

  /// What `read` takes of the room.
  Dim room_for(const Tensor& tensor, bool by_function = false) const {
    if (!tensor || is_direct(tensor, by_function)) return 0;
    const Place& place = places_[tensor.slot];
    return round_up((place.row_stride ? rows_ : 1) * (place.col_stride ? cols_ : 1), kLineValues);
  }
  Dim room_for(const Step& step) const {
    if (step.drops) return kPiece;
    return room_for(step.y, step.function) + room_for(step.z);
  }

  bool is_one_pass() const {
    const std::vector<Step>& steps = chain_.steps_;
    const bool is_function = steps.size() == 1 && steps[0].function;
    Dim room = 0;
    for (const Step& step : steps) {
      if (step.drops || (step.function && !is_function)) return false;
      room += room_for(step);
    }
    const Tensor& source = chain_.source_;
    return room <= kPiece && steps.size() <= kMostSteps && writes_directly(is_function) &&
           (values_ ? values_->col_stride == 1
                    : places_[source.slot].col_stride == 1 && is_direct(source, is_function));
  }

  /// A conversion needs no buffer if its side that is `Real` is dense.
  bool converts_in_one_pass() const {
    const Tensor &source = chain_.source_, &written = chain_.destination_;
    if (values_ && written.converter && is_dense(*values_)) {
      write(values_->data, written.slot, *written.converter);
      return true;
    }
    if (values_ || written.converter || !is_dense(places_[written.slot])) return false;
    source.converter->load(buffers_.arguments[source.slot], places_[source.slot],
                           buffers_.at<Real>(written.slot) + places_[written.slot].offset, rows_,
                           cols_);
    return true;
  }
  bool is_dense(const auto& block) const {
    return block.col_stride == 1 && (rows_ == 1 || block.row_stride == cols_);
  }

  void finish() {
    const Tensor& written = chain_.destination_;
    used_ = count_ = 0;
    values_ ? read(pass_.x, values_->from(row_, col_)) : read(pass_.x, chain_.source_);
    for (const Step& step : chain_.steps_) {
      if (!step.function) {
        if (count_ > 3 * (kMostSteps - 1) || (used_ && used_ + room_for(step) > kRoom)) settle();
        append(step);
        continue;
      }
      if (count_ > 0 || pass_.x.col_stride != 1 || !functions_take(pass_.x.type)) settle();
      Instruction& given = append(step.opcode, step.alpha, step.beta);
      if (step.y) read(given.y, step.y, true);
      if (&step == &chain_.steps_.back() && writes_directly(true)) return store(step.function);
      settle(step.function);
    }
    if (writes_directly(false)) return store(kernels_.evaluate);
    if (count_ > 0 || pass_.x.type != Held::kReal || !is_dense(pass_.x)) settle();
    const Real* results = pass_.x.at<Real>(0, 0);
    if (written.converter) return write(results, written.slot, *written.converter);
    kernels_.copy({results, cols_}, piece_of(written.slot).in(buffers_.at<Real>(written.slot)),
                  rows_, cols_);
  }

  Instruction& append(Opcode opcode, Real alpha, Real beta = 0) {
    Instruction& next = instructions_[count_++];
    next.opcode = opcode;
    next.alpha = alpha;
    next.beta = beta;
    point(next.y, nullptr, 0, 0);
    return next;
  }
  void append_scale(Real factor) { append(Opcode::kLinear, factor, -Real{0}); }

  void append(const Step& step) {
    if (step.drops) return drop();
    if (step.x_scale != kNoSlot) append_scale(*buffers_.at<Real>(step.x_scale));
    if (step.z) read(append(Opcode::kHold, 1).y, step.z);
    Instruction& last = append(step.opcode, step.alpha, step.beta);
    if (step.y_scale != kNoSlot) last.alpha *= *buffers_.at<Real>(step.y_scale);
    if (step.y) read(last.y, step.y);
  }

  /// Makes dropout's mask, and selects by it.
  [[gnu::noinline]] void drop() {
    const Dropout& dropout = chain_.dropout_;
    const Real chance = std::fmin(std::fmax(*buffers_.at<Real>(dropout.probability), 0), 1);
    const Coin coin{dropout.has_long_seed ? *buffers_.at<uint64_t>(dropout.seed)
                                          : *buffers_.at<int32_t>(dropout.seed),
                    dropout.offset == kNoSlot ? 0 : *buffers_.at<uint64_t>(dropout.offset),
                    static_cast<uint32_t>(double{UINT32_MAX} * chance)};
    // An element's index is its offset in the destination.
    const auto [first, row_stride, col_stride] = piece_of(chain_.destination_.slot);
    const bool by_cols = col_stride != 1 && row_stride == 1;
    const Dim run = by_cols               ? rows_
                    : col_stride != 1     ? 1
                    : row_stride == cols_ ? rows_ * cols_
                                          : cols_;
    uint8_t keeps[kPiece];
    for (Dim i = 0; i < rows_ * cols_; i += run) {
      const Dim start =
          by_cols ? i / rows_ * col_stride : i / cols_ * row_stride + i % cols_ * col_stride;
      kernels_.toss(coin, first + start, run, keeps + i);
    }
    const Converter& bytes = *kernels_.converter(dnnl_u8);
    Real* mask = take(append(Opcode::kHold, 1).y, rows_, cols_);
    bytes.load(keeps, by_cols ? Place{0, 1, rows_} : Place{0, cols_, 1}, mask, rows_, cols_);
    if (dropout.mask != kNoSlot) write(mask, dropout.mask, bytes);
    append_scale(chance == 1 ? 0 : 1 / (1 - chance));
    append(Opcode::kSelect, 1).y.data = &kZero;
  }

  void run(PassKernel kernel) {
    pass_.instructions = {instructions_, size_t(std::exchange(count_, 0))};
    pass_.rows = rows_;
    pass_.cols = cols_;
    launch(kernel, pass_);
  }

  /// Runs the instructions so far, and starts anew from their results.
  void settle(PassKernel function = nullptr) {
    point(pass_.out, results_, cols_, 1);
    pass_.streams = false;
    run(function ? function : kernels_.evaluate);
    point(pass_.x, results_, cols_, 1);
    used_ = 0;
  }

  void store(PassKernel kernel) {
    Plate& out = pass_.out;
    find(out, chain_.destination_);
    pass_.streams = traffic_.streams && (cols_ >= kShortRow || is_dense(out)) &&
                    reinterpret_cast<uintptr_t>(out.data) % kAlignment == 0 &&
                    (rows_ == 1 || out.row_stride * out.element_bytes() % kAlignment == 0);
    if (pass_.streams) out.ahead = 0;
    run(kernel);
  }

  Place piece_of(Slot slot) const {
    const auto [offset, row_stride, col_stride] = places_[slot];
    return {offset + row_ * row_stride + col_ * col_stride, row_stride, col_stride};
  }

  /// What a walk along the rows reaches as much later as the last cache answers.
  void look_ahead(Plate& plate) const {
    if (!traffic_.prefetches || plate.col_stride == 0 || (rows_ > 1 && plate.row_stride == 0))
      return;
    const Dim values = 1024 / plate.element_bytes();
    // Short rows are taken several at a time.
    const Dim rows = std::max<Dim>(ceil_div(values, cols_), cols_ < 2 * kShortRow ? 8 : 1);
    plate.ahead = is_dense(plate) || cols_ > 2 * values ? values : rows * plate.row_stride;
  }

  /// Points at this piece of a tensor.
  void find(Plate& plate, const Tensor& tensor) const {
    const Place place = piece_of(tensor.slot);
    const Dim bytes = tensor.converter ? tensor.converter->bits / 8 : sizeof(Real);
    point(plate, buffers_.at<std::byte>(tensor.slot) + place.offset * bytes, place.row_stride,
          place.col_stride, type_of(tensor));
    look_ahead(plate);
  }

  /// Points at dense room for a piece, or for as little of it as its rows or columns repeat.
  Real* take(Plate& plate, Dim rows, Dim cols) {
    Real* room = room_ + std::exchange(used_, used_ + round_up(rows * cols, kLineValues));
    point(plate, room, rows == rows_ ? cols : 0, cols == cols_);
    return room;
  }

  void read(Plate& plate, const Grid<const Real>& from) {
    if (from.col_stride == 1 || from.col_stride == 0) {
      point(plate, from.data, from.row_stride, from.col_stride);
      return look_ahead(plate);
    }
    const Dim rows = from.row_stride ? rows_ : 1;
    kernels_.copy(from, {take(plate, rows, cols_), cols_}, rows, cols_);
  }

  void read(Plate& plate, const Tensor& tensor, bool by_function = false) {
    if (is_direct(tensor, by_function)) return find(plate, tensor);
    const Place place = piece_of(tensor.slot);
    if (!tensor.converter) return read(plate, place.in(buffers_.at<const Real>(tensor.slot)));
    const Dim rows = place.row_stride ? rows_ : 1, cols = place.col_stride ? cols_ : 1;
    tensor.converter->load(buffers_.arguments[tensor.slot],
                           {place.offset, place.row_stride, std::max<Dim>(place.col_stride, 1)},
                           take(plate, rows, cols), rows, cols);
  }

  void write(const Real* buffer, Slot slot, const Converter& converter) const {
    converter.store(buffer, buffers_.arguments[slot], piece_of(slot), rows_, cols_);
  }

  const Chain& chain_;
  const MapKernels& kernels_;
  const Buffers& buffers_;
  const Place* places_;
  const Grid<const Real>* values_;
  Traffic traffic_;
  Dim row_ = 0, col_ = 0, rows_ = 0, cols_ = 0;
  Dim used_ = 0, count_ = 0;  ///< of the room, and of the instructions
  Pass pass_;
  Instruction instructions_[3 * kMostSteps];
  alignas(kAlignment) Real results_[kPiece], room_[kRoom];
};

void Chain::run(const Buffers& buffers, const Place* places, const Grid<const Real>& values,
                Dim rows, Dim cols, Traffic traffic) const {
  if (empty() && !destination_.converter) {
    const Grid<Real> out = places[destination_.slot].in(buffers.at<Real>(destination_.slot));
    if (values.data == out.data) return;
    if (!traffic.prefetches || values.col_stride != 1 || out.col_stride != 1 || cols < kShortRow)
      return kernels_.copy(values, out, rows, cols);
    if (cols >= kLongRow && !traffic.streams) {
      for (Dim row = 0; row < rows; ++row) std::copy_n(&values(row, 0), cols, &out(row, 0));
      return;
    }
  }
  Pieces(*this, buffers, places, &values, traffic).run(rows, cols);
}

void Chain::run(const Buffers& buffers, const Place* places, Dim rows, Dim cols,
                Traffic traffic) const {
  const Place& from = places[source_.slot];
  if (!source_.converter)
    return run(buffers, places, from.in(buffers.at<const Real>(source_.slot)), rows, cols, traffic);
  if (copied_bytes_ &&
      copy_codes(buffers.arguments[source_.slot], from, buffers.arguments[destination_.slot],
                 places[destination_.slot], rows, cols, copied_bytes_))
    return;
  Pieces(*this, buffers, places, nullptr, traffic).run(rows, cols);
}

void Chain::clear(const Buffers& buffers, const Place& place, Dim rows, Dim cols) const {
  clear_block(destination_.converter, buffers.arguments[destination_.slot], place, rows, cols);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
