// Resampling multiplies each spatial axis by a sparse matrix, and its gradient by the transpose.
#include <numeric>

#include "cpu/epilogue.hpp"
#include "cpu/kernels/stencil.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/channel_blocks.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// What a `Stencil` points to. Each output's terms are in the order of their offsets.
struct Matrix {
  std::vector<Dim> starts{0};
  std::vector<Stencil::Term> terms;

  /// Empty. If there is no room for it, that shows before any work is done.
  static Matrix with_room(Dim outputs, Dim terms) {
    Matrix matrix;
    matrix.starts.reserve(outputs + 1);
    matrix.terms.reserve(terms);
    return matrix;
  }

  Dim outputs() const { return std::ssize(starts) - 1; }
  std::span<const Stencil::Term> operator[](Dim i) const { return from(0)[i]; }
  Stencil from(Dim first) const { return {&starts[first], terms.data()}; }
  void end_output() { starts.push_back(std::ssize(terms)); }
};

/// Output `i` lies at `((2 i + 1) inputs - outputs) / (2 outputs)`, which integers hold exactly.
Matrix interpolation(Dim inputs, Dim outputs, bool linear) {
  Matrix matrix = Matrix::with_room(outputs, (1 + linear) * outputs);
  const Dim unit = 2 * outputs;
  for (Dim i = 0; i < outputs; ++i) {
    const Dim centre = (2 * i + 1) * inputs;
    const Dim place = linear ? std::clamp<Dim>(centre - outputs, 0, (inputs - 1) * unit) : centre;
    const Dim past = linear ? place % unit : 0;
    matrix.terms.push_back({place / unit, Real(double(unit - past) / double(unit))});
    if (past) matrix.terms.push_back({place / unit + 1, Real(double(past) / double(unit))});
    matrix.end_output();
  }
  return matrix;
}

Matrix transposed(const Matrix& matrix, Dim inputs) {
  Matrix result{std::vector<Dim>(inputs + 1), matrix.terms};
  for (const Stencil::Term& term : matrix.terms) ++result.starts[term.offset + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<Dim> next = result.starts;
  for (Dim i = 0; i < matrix.outputs(); ++i)
    for (const auto [offset, weight] : matrix[i]) result.terms[next[offset]++] = {i, weight};
  return result;
}

/// The matrix of a row-major walk over `axes` of the destination, with offsets into the source.
Matrix walk(const Operation& op, const SmallVector<int>& axes) {
  const Layout &from = op.layout(DNNL_ARG_SRC), &to = op.layout(DNNL_ARG_DST);
  Matrix outer{{0, 1}, {{0, 1}}};
  for (const int axis : axes) {
    const Dim inputs = from.dims[axis], outputs = to.dims[axis];
    const bool linear = op.algorithm == dnnl_resampling_linear;
    const Matrix inner = op.is_backward()
                             ? transposed(interpolation(outputs, inputs, linear), outputs)
                             : interpolation(inputs, outputs, linear);
    Matrix both = Matrix::with_room(outer.outputs() * outputs,
                                    std::ssize(outer.terms) * std::ssize(inner.terms));
    for (Dim i = 0; i < outer.outputs() * outputs; ++i) {
      for (const Stencil::Term& a : outer[i / outputs])
        for (const Stencil::Term& b : inner[i % outputs])
          both.terms.push_back({a.offset + b.offset * from.strides[axis], a.weight * b.weight});
      both.end_output();
    }
    outer = std::move(both);
  }
  return outer;
}

class Resampling final : public Plan {
 public:
  explicit Resampling(const Operation& op) : Resampling(op, Axes(op)) {}

  /// A source of bf16 is read only by pixels, which are written as they are.
  bool can_read_source() const { return !in_bf16_ || (by_pixels_ && is_direct_); }

  void run(const Buffers& buffers) const override {
    const Dim across = ceil_div(cols_, block_cols_), down = ceil_div(rows_, block_rows_);
    const Dim deep = ceil_div(channels_, block_channels_);

    parallel_ranges(images_ * deep * down * across, cycles_, [&](Range blocks) {
      Arena arena;
      Real* room = is_direct_ ? nullptr : arena.take<Real>(kBlock);
      const auto part = [](Dim index, Dim size, Dim total) {
        return Range{index * size, std::min(total, (index + 1) * size)};
      };
      for (Dim i = blocks.begin; i < blocks.end; ++i) {
        const Dim plane = i / (across * down);
        run_block(buffers, room, plane / deep, part(plane % deep, block_channels_, channels_),
                  part(i / across % down, block_rows_, rows_),
                  part(i % across, block_cols_, cols_));
      }
    });
  }

 private:
  static constexpr Dim kBlock = 8192;

  /// The lanes hold channels if the source has many side by side, and else a line: the last axis,
  /// along with its channels if those are interleaved.
  struct Axes {
    explicit Axes(const Operation& op) {
      const Layout& from = op.layout(DNNL_ARG_SRC);
      const int last = from.ndims - 1;
      const bool channels_inside = from.dims[1] > 1 && from.strides[1] == 1;
      by_pixels = channels_inside && 2 * from.dims[1] > kernels().lanes;
      interleaved = channels_inside && !by_pixels && from.strides[last] >= from.dims[1];
      all_rows = {0};
      if (!by_pixels && !interleaved) all_rows.push_back(1);
      for (int axis = 2; axis < last; ++axis) rows.push_back(axis), all_rows.push_back(axis);
      cols = {last};
      if (interleaved) cols.push_back(1);
      if (by_pixels) all_rows.push_back(last);
      all_cols = by_pixels ? SmallVector<int>{1} : cols;
    }

    bool by_pixels, interleaved;
    SmallVector<int> rows, cols;          ///< of the kernel
    SmallVector<int> all_rows, all_cols;  ///< of the epilogue
  };

  Resampling(const Operation& op, const Axes& axes)
      : epilogue_(op, axes.all_rows, axes.all_cols, {}),
        row_terms_(walk(op, axes.rows)),
        col_terms_(walk(op, axes.cols)),
        from_(op.slot(DNNL_ARG_SRC)),
        to_(op.slot(DNNL_ARG_DST)),
        by_pixels_(axes.by_pixels),
        in_bf16_(op.layout(DNNL_ARG_SRC).type == dnnl_bf16),
        images_(op.layout(DNNL_ARG_DST).dims[0]),
        channels_(axes.interleaved ? 1 : op.layout(DNNL_ARG_DST).dims[1]),
        rows_(row_terms_.outputs()),
        cols_(col_terms_.outputs()) {
    const Layout &from = op.layout(DNNL_ARG_SRC), &to = op.layout(DNNL_ARG_DST);
    const auto even_stride = [&](const SmallVector<int>& walked) {
      Dim size = 1, stride = 1;
      for (int i = walked.size() - 1; i >= 0; size *= to.dims[walked[i--]]) {
        if (size == 1) stride = to.strides[walked[i]];
        is_direct_ &= to.dims[walked[i]] == 1 || to.strides[walked[i]] == size * stride;
      }
      return stride;
    };
    from_image_ = from.strides[0];
    to_image_ = to.strides[0];
    // Only -0 leaves every value that is added to it as it is.
    job_ = {.from_channel = from.strides[1],
            .to_channel = to.strides[1],
            .to_row = even_stride(axes.rows),
            .to_col = even_stride(axes.cols),
            .zero = op.is_backward() ? Real{0} : -Real{0},
            .interpolates = !op.is_backward()};
    is_direct_ &= by_pixels_ ? job_.to_channel == 1 : job_.to_col == 1 || cols_ == 1;
    is_direct_ &= epilogue_.is_all_inlined() && to.type == from.type;
    if (!by_pixels_) put_columns_on_lanes();
    const StencilKernels& table = kernels().stencil;
    const bool copies = op.algorithm == dnnl_resampling_nearest && !op.is_backward();
    kernel_ = !by_pixels_ ? table.resample_lines
              : in_bf16_  ? (copies ? table.copy_bf16_pixels : table.resample_bf16_pixels)
              : copies    ? table.copy_pixels
                          : table.resample_pixels;

    const Dim lanes = kernels().lanes;
    block_channels_ = std::min<Dim>(channels_, by_pixels_ ? kBlock / lanes : is_direct_ ? 4 : 16);
    block_cols_ = std::min(cols_, kBlock / block_channels_ / lanes * lanes);
    const Dim block = is_direct_ ? std::clamp(to.elements() / 32, kBlock, 8 * kBlock) : kBlock;
    block_rows_ = even_piece(rows_, block / block_channels_ / block_cols_);
    cycles_ = double(images_ * (by_pixels_ ? ceil_div(channels_, lanes) : channels_)) *
              double(std::ssize(row_terms_.terms) + rows_) *
              double(std::ssize(col_terms_.terms) + col_terms_.outputs());
    name = "resampling";
  }

  /// Regroups the columns' terms by vectors of the source, taking each lane's in their order.
  void put_columns_on_lanes() {
    const Dim lanes = kernels().lanes;
    constexpr Dim kNone = std::numeric_limits<Dim>::max();
    Matrix vectors;
    std::vector<Dim> next = col_terms_.starts;
    const auto pending = [&](Dim col) {
      return next[col] < col_terms_.starts[col + 1] ? col_terms_.terms[next[col]].offset : kNone;
    };
    Range{0, cols_}.in_pieces(lanes, [&](Range cols) {
      for (Range window;;) {
        Dim least = kNone;
        for (Dim col = cols.begin; col < cols.end; ++col) least = std::min(least, pending(col));
        if (least == kNone) return vectors.end_output();
        if (!window.contains(least)) window = {least, least + lanes};
        vectors.terms.push_back({window.begin, 1});
        for (Dim col = cols.begin; col < cols.begin + lanes; ++col) {
          const bool picks = col < cols.end && window.contains(pending(col));
          if (picks) job_.line_length = std::max(job_.line_length, pending(col) + 1);
          lanes_.push_back(LaneIndex(picks ? pending(col) - window.begin : 0));
          lane_weights_.push_back(picks ? col_terms_.terms[next[col]++].weight : 0);
        }
      }
    });
    col_terms_ = std::move(vectors);
    job_.lanes = lanes_.data();
    job_.lane_weights = lane_weights_.data();
  }

  /// Results go through `room` and the epilogue, if there is `room`.
  void run_block(const Buffers& buffers, Real* room, Dim image, Range channels, Range rows,
                 Range cols) const {
    Resample job = job_;
    const auto start = [&](Slot slot, Dim offset) {
      return in_bf16_ ? reinterpret_cast<Real*>(buffers.at<uint16_t>(slot) + offset)
                      : buffers.at<Real>(slot) + offset;
    };
    job.from = start(from_, image * from_image_ + channels.begin * job.from_channel);
    job.channels = channels.size();
    job.rows = rows.size();
    job.cols = cols.size();
    job.row_terms = row_terms_.from(rows.begin);
    job.col_terms = col_terms_.from(by_pixels_ ? cols.begin : cols.begin / kernels().lanes);
    if (room) {
      job.to = room;
      job.to_row = job.channels * job.cols;
      job.to_channel = by_pixels_ ? 1 : job.cols;
      job.to_col = by_pixels_ ? job.channels : 1;
    } else {
      job.to = start(to_, image * to_image_ + channels.begin * job.to_channel +
                              rows.begin * job.to_row + cols.begin * job.to_col);
    }
    kernel_(job);
    for (Dim row = rows.begin; room && row < rows.end; ++row, room += job.to_row) {
      if (by_pixels_) {
        epilogue_.run(buffers, {room, job.channels},
                      {(image * rows_ + row) * cols_ + cols.begin, job.cols},
                      {channels.begin, job.channels});
      } else {
        epilogue_.run(buffers, {room, job.cols},
                      {(image * channels_ + channels.begin) * rows_ + row, job.channels, rows_},
                      {cols.begin, job.cols});
      }
    }
  }

  Epilogue epilogue_;
  Matrix row_terms_, col_terms_;
  std::vector<LaneIndex> lanes_;
  std::vector<Real> lane_weights_;
  Slot from_, to_;
  bool by_pixels_, in_bf16_, is_direct_ = true;
  Dim images_, channels_, rows_, cols_;
  Dim block_channels_, block_rows_, block_cols_;
  Dim from_image_, to_image_;
  Resample job_;
  void (*kernel_)(const Resample&);
  double cycles_;
};

}  // namespace

Planned plan_resampling(Operation& op) {
  if (!std::ranges::all_of(op.arguments, &Layout::is_plain, &Argument::layout))
    return window::by_channel_blocks(op);
  Operation forward = op;
  if (op.is_backward()) {
    forward.arguments[op.slot(DNNL_ARG_DIFF_DST)].id = DNNL_ARG_SRC;
    forward.arguments[op.slot(DNNL_ARG_DIFF_SRC)].id = DNNL_ARG_DST;
  }
  auto plan = std::make_unique<Resampling>(forward);
  if (!plan->can_read_source())
    return decline("bf16 is not in channels-last pixels, or has post-ops");
  return {std::move(plan)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
