// How a block passes through a chain's steps.
#include <cmath>
#include <cstring>
#include <utility>

#include "cpu/chain.hpp"
#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// The side of the largest transpose in registers, and a whole number of cache lines.
constexpr Dim kSquare = 16;

constexpr Real kZeros[kSquare]{};

// Grids are filled in where they are used, never copied whole: a wide load of fields that were just
// stored one by one stalls for longer than a small pass takes.

template <class T>
void locate(Grid<T>& grid, T* buffer, const Place& place, Dim row = 0, Dim col = 0) {
  grid.data = buffer + place.offset + row * place.row_stride + col * place.col_stride;
  grid.row_stride = place.row_stride;
  grid.col_stride = place.col_stride;
}

template <class T>
void locate_bf16(Grid<T>& grid, void* buffer, const Place& place) {
  locate(grid, reinterpret_cast<T*>(static_cast<uint16_t*>(buffer) + place.offset),
         {0, place.row_stride, 1});
}

void forget(Grid<const Real>& unused) { locate<const Real>(unused, nullptr, {}); }

bool is_readable(const Grid<const Real>& y) { return y.col_stride == 0 || y.col_stride == 1; }

/// Rows this short would leave much of their last vector empty.
constexpr Dim kShortRow = 64;

bool wastes_lanes(Dim cols) { return cols < kShortRow && cols % (2 * kSquare) != 0; }

/// Runs a pass on dense rows that share one `y`, joining `kSquare` rows at a time into whole
/// vectors.
[[gnu::noinline]] void launch_joined(PassKernel kernel, Pass pass) {
  const Dim rows = pass.rows, cols = pass.cols, joined = kSquare * cols;
  alignas(kAlignment) Real repeated[kSquare * kShortRow];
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

/// Prefetches `x`, and `y` if that is as large, or else `out`.
[[gnu::noinline]] void look_ahead(Pass& pass) {
  const auto later = [&](const Grid<const Real>& grid) {
    return grid.from(0, Ahead::distance(grid.row_stride, pass.cols));
  };
  const bool is_large = pass.y.col_stride && (pass.y.row_stride || pass.rows == 1);
  pass.ahead = {later(pass.x), later(is_large ? pass.y : pass.streams ? pass.x : pass.out)};
}

Real scalar(const Buffers& buffers, Slot slot) {
  return slot == kNoSlot ? 1 : *buffers.at<Real>(slot);
}

}  // namespace

inline bool Chain::passes_as_bf16(const Tensor& tensor, const Place* places, Dim cols) const {
  return bf16_ && tensor.converter == bf16_ && places[tensor.slot].col_stride == 1 &&
         !wastes_lanes(cols);
}

inline void Chain::Step::launch(const Buffers& buffers, Pass& pass, Dim rows, Dim cols,
                                Traffic traffic, Real x_weight) const {
  const bool is_dense = pass.x.row_stride == cols && pass.out.row_stride == cols &&
                        pass.z.row_stride == cols * pass.z.col_stride;
  if (is_dense && pass.y.row_stride == cols * pass.y.col_stride) cols *= std::exchange(rows, 1);
  pass.rows = rows;
  pass.cols = cols;
  pass.parameters = &parameters;
  pass.x_scale = scalar(buffers, x_scale) * x_weight;
  pass.y_scale = scalar(buffers, y_scale) * y_weight;
  if (pass.bf16) traffic = {};
  pass.streams = traffic.streams && cols >= kShortRow &&
                 reinterpret_cast<uintptr_t>(pass.out.data) % kAlignment == 0 &&
                 (rows == 1 || pass.out.row_stride % kSquare == 0);
  pass.ahead.first.data = nullptr;
  if (traffic.prefetches) look_ahead(pass);
  const bool joins = is_dense && !pass.z.data && pass.y.row_stride == 0 && rows >= 4 * kSquare &&
                     wastes_lanes(cols);
  joins ? launch_joined(kernel, pass) : kernel(pass);
}

/// Cuts a block into pieces whose intermediate results and gathered operands it can hold.
class Chain::Pieces {
 public:
  Pieces(const Chain& chain, const Buffers& buffers, const Place* places, Traffic traffic)
      : chain_(chain),
        kernels_(chain.kernels_),
        buffers_(buffers),
        places_(places),
        traffic_(traffic) {}

  /// The values are either given, or those of a source that has to be converted.
  void run(const Grid<const Real>* values, Dim rows, Dim cols) {
    Dim height = rows_ = rows, width = cols_ = cols;
    if (rows * cols > kPiece) {
      if (chain_.empty() && converts_in_one_pass(values)) return;
      // Long rows stream best, but a transpose needs whole squares.
      const bool strided = values ? values->col_stride > 1 : strides(chain_.source_);
      const Dim least_rows = strided || transposes() ? std::min(rows, kSquare) : 1;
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
  bool strides(const Tensor& tensor) const { return tensor && places_[tensor.slot].col_stride > 1; }
  bool transposes() const {
    return strides(chain_.destination_) ||
           std::ranges::any_of(chain_.steps_, [&](const Step& step) { return strides(step.y); });
  }

  void finish(const Grid<const Real>* values) {
    const Tensor& written = chain_.destination_;
    const bool stores_directly = written.converter
                                     ? chain_.passes_as_bf16(written, places_, cols_)
                                     : !chain_.empty() && places_[written.slot].col_stride == 1;
    if (chain_.empty() && converts_in_one_pass(values)) return;
    Pass pass;
    if (values) {
      locate(pass.x, values->data, {0, values->row_stride, values->col_stride}, row_, col_);
      if (values->col_stride != 1 || chain_.empty()) gather(pass.x, results_);
    } else if (!find_bf16(pass, Pass::kX, pass.x, chain_.source_)) {
      read(pass.x, chain_.source_, results_);
    }
    hold(pass.out, results_);
    for (const Step& step : chain_.steps_) {
      const bool stores = stores_directly && &step == &chain_.steps_.back();
      if (stores && !find_bf16(pass, Pass::kOut, pass.out, written)) find(pass.out, written.slot);
      if (!find_bf16(pass, Pass::kY, pass.y, step.y)) read_broadcast(pass.y, step.y);
      if (!is_readable(pass.y)) gather(pass.y, y_);
      read(pass.z, step.z, z_);
      if (step.z && pass.z.col_stride != 1) gather(pass.z, z_);
      const Real x_weight = step.drops ? drop(pass) : 1;
      Traffic traffic = traffic_;
      traffic.streams &= stores;
      traffic.prefetches = false;  // Measured to slow a pass over a piece.
      step.launch(buffers_, pass, rows_, cols_, traffic, x_weight);
      hold(pass.x, results_);
      pass.bf16 = 0;
    }
    if (stores_directly) return;
    if (written.converter) return write(results_, written.slot, *written.converter);
    find(pass.out, written.slot);
    kernels_.copy(pass.x, pass.out, rows_, cols_);
  }

  /// A conversion needs no buffer if its side that is `Real` is dense.
  bool converts_in_one_pass(const Grid<const Real>* values) const {
    const Tensor &source = chain_.source_, &written = chain_.destination_;
    const auto is_dense = [&](const auto& grid) {
      return grid.col_stride == 1 && (rows_ == 1 || grid.row_stride == cols_);
    };
    if (values && written.converter && is_dense(*values)) {
      write(&(*values)(row_, col_), written.slot, *written.converter);
      return true;
    }
    if (values || written.converter || !is_dense(places_[written.slot])) return false;
    Grid<const Real> unused;
    read(unused, source, buffers_.at<Real>(written.slot) + piece_of(written.slot).offset);
    return true;
  }

  /// Makes dropout's mask, and points a select at it. Returns what the kept values are scaled by.
  [[gnu::noinline]] Real drop(Pass& pass) {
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
    bytes.load(keeps, by_cols ? Place{0, 1, rows_} : Place{0, cols_, 1}, z_, rows_, cols_);
    if (dropout.mask != kNoSlot) write(z_, dropout.mask, bytes);
    hold(pass.z, z_);
    pass.y.data = kZeros;
    return chance == 1 ? 0 : 1 / (1 - chance);
  }

  Place piece_of(Slot slot) const {
    const auto [offset, row_stride, col_stride] = places_[slot];
    return {offset + row_ * row_stride + col_ * col_stride, row_stride, col_stride};
  }

  /// Points at this piece of an argument.
  template <class T>
  void find(Grid<T>& grid, Slot slot) const {
    locate(grid, buffers_.at<T>(slot), places_[slot], row_, col_);
  }

  /// The same, if the pass can take the tensor as bf16; `which` is the grid's bit.
  template <class T>
  bool find_bf16(Pass& pass, unsigned which, Grid<T>& grid, const Tensor& tensor) const {
    if (!chain_.passes_as_bf16(tensor, places_, cols_)) return false;
    locate_bf16(grid, buffers_.arguments[tensor.slot], piece_of(tensor.slot));
    pass.bf16 |= which;
    return true;
  }

  /// Reads a `y`, converting only once what its rows or columns repeat.
  void read_broadcast(Grid<const Real>& grid, const Tensor& tensor) {
    if (!tensor.converter) return read(grid, tensor, y_);
    const auto [offset, row_stride, col_stride] = piece_of(tensor.slot);
    const Dim cols = col_stride ? cols_ : 1;
    tensor.converter->load(buffers_.arguments[tensor.slot],
                           {offset, row_stride, col_stride ? col_stride : 1}, y_,
                           row_stride ? rows_ : 1, cols);
    locate<const Real>(grid, y_, {0, row_stride ? cols : 0, col_stride != 0});
  }

  /// Points at this piece of a tensor, or at its conversion in `buffer`.
  void read(Grid<const Real>& grid, const Tensor& tensor, Real* buffer) const {
    if (!tensor) return forget(grid);
    if (!tensor.converter) return find(grid, tensor.slot);
    tensor.converter->load(buffers_.arguments[tensor.slot], piece_of(tensor.slot), buffer, rows_,
                           cols_);
    hold(grid, buffer);
  }

  void write(const Real* buffer, Slot slot, const Converter& converter) const {
    converter.store(buffer, buffers_.arguments[slot], piece_of(slot), rows_, cols_);
  }

  /// Points at one of the buffers.
  template <class T>
  void hold(Grid<T>& grid, Real* buffer) const {
    locate<T>(grid, buffer, {0, cols_, 1});
  }

  void gather(Grid<const Real>& grid, Real* buffer) const {
    kernels_.copy(grid, {buffer, cols_}, rows_, cols_);
    hold(grid, buffer);
  }

  const Chain& chain_;
  const MapKernels& kernels_;
  const Buffers& buffers_;
  const Place* places_;
  Traffic traffic_;
  Dim row_ = 0, col_ = 0, rows_ = 0, cols_ = 0;
  alignas(kAlignment) Real results_[kPiece], y_[kPiece], z_[kPiece];
};

inline bool Chain::run_in_place(const Buffers& buffers, const Place* places, Pass& pass, Dim rows,
                                Dim cols, Traffic traffic) const {
  const auto point = [&]<class T>(Grid<T>& grid, const Tensor& tensor, unsigned which) {
    if (!tensor.converter)
      return locate(grid, buffers.at<T>(tensor.slot), places[tensor.slot]), true;
    if (!passes_as_bf16(tensor, places, cols)) return false;
    locate_bf16(grid, buffers.arguments[tensor.slot], places[tensor.slot]);
    pass.bf16 |= which;
    return true;
  };
  if (steps_.size() != 1) return false;
  const Step& step = steps_[0];
  forget(pass.y);
  forget(pass.z);
  if (step.z || step.drops || !point(pass.out, destination_, Pass::kOut) ||
      (step.y && !point(pass.y, step.y, Pass::kY)) || pass.out.col_stride != 1 ||
      !is_readable(pass.y))
    return false;
  step.launch(buffers, pass, rows, cols, traffic);
  return true;
}

void Chain::run(const Buffers& buffers, const Place* places, const Grid<const Real>& values,
                Dim rows, Dim cols, Traffic traffic) const {
  Pass pass;
  locate(pass.x, values.data, {0, values.row_stride, 1});
  if (!empty() || destination_.converter) {
    if (values.col_stride != 1 || !run_in_place(buffers, places, pass, rows, cols, traffic))
      Pieces(*this, buffers, places, traffic).run(&values, rows, cols);
    return;
  }
  locate(pass.out, buffers.at<Real>(destination_.slot), places[destination_.slot]);
  if (traffic.prefetches && values.col_stride == 1 && pass.out.col_stride == 1 &&
      cols >= kShortRow) {
    forget(pass.y);
    forget(pass.z);
    return Step{kernels_.unchanged}.launch(buffers, pass, rows, cols, traffic);
  }
  if (values.data != pass.out.data) kernels_.copy(values, pass.out, rows, cols);
}

void Chain::run(const Buffers& buffers, const Place* places, Dim rows, Dim cols,
                Traffic traffic) const {
  const Place &from = places[source_.slot], &to = places[destination_.slot];
  if (!source_.converter)
    return run(buffers, places, from.in(buffers.at<const Real>(source_.slot)), rows, cols, traffic);
  if (copied_bytes_ && from.col_stride == 1 && to.col_stride == 1) {
    for (Dim row = 0; row < rows; ++row) {
      const auto start = [&](Slot slot, const Place& place) {
        return buffers.at<std::byte>(slot) +
               (place.offset + row * place.row_stride) * copied_bytes_;
      };
      std::memmove(start(destination_.slot, to), start(source_.slot, from), cols * copied_bytes_);
    }
    return;
  }
  const Kernels& table = kernels();
  if (copied_bytes_ == 2 && from.row_stride == 1 && to.col_stride == 1 && table.narrow &&
      2 * std::min(rows, cols) >= table.lanes) {
    return table.narrow->transpose_halves(
        buffers.at<uint16_t>(source_.slot) + from.offset, from.col_stride,
        buffers.at<uint16_t>(destination_.slot) + to.offset, to.row_stride, cols, rows);
  }
  if (passes_as_bf16(source_, places, cols)) {
    Pass pass;
    locate_bf16(pass.x, buffers.arguments[source_.slot], from);
    pass.bf16 = Pass::kX;
    if (run_in_place(buffers, places, pass, rows, cols, traffic)) return;
  }
  Pieces(*this, buffers, places, traffic).run(nullptr, rows, cols);
}

void Chain::clear(const Buffers& buffers, const Place& place, Dim rows, Dim cols) const {
  if (!destination_.converter)
    return kernels_.copy({kZeros, 0, 0}, place.in(buffers.at<Real>(destination_.slot)), rows, cols);
  for (Dim row = 0; row < rows; ++row) {
    Range{0, cols}.in_pieces(std::ssize(kZeros), [&](Range some) {
      destination_.converter->store(
          kZeros, buffers.arguments[destination_.slot],
          {place.offset + row * place.row_stride + some.begin * place.col_stride, 0,
           place.col_stride},
          1, some.size());
    });
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
