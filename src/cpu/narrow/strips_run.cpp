// How the threads go down their strips.
#include <utility>

#include "core/types.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/narrow/strips.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/slide.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {

std::span<const int32_t> Strips::list_picks(const auto& counts, int32_t* to) const {
  const Dim lanes = lanes_ / kRolledVectors, inputs = kernels_.per_word / rows_per_word_;
  int32_t* end = to;
  const auto add_word = [&](Dim first_row, Dim unit, Dim tap) {
    for (Dim input = unit * inputs; input < (unit + 1) * inputs; ++input) {
      for (Dim row = first_row; row < first_row + rows_per_word_; ++row) {
        const Dim index = (input * window_rows_ + row) * width_.kernel + tap_from_left(tap);
        *end++ = row < window_rows_ && counts(row, tap) ? index * lanes : -1;
      }
    }
  };
  for (Dim row = 0; row < window_rows_; row += rows_per_word_)
    for (Dim unit = 0; unit < units_; ++unit)
      for (const Segment& segment : segments_)
        for (Dim k = 0; k < segment.taps; ++k)
          add_word(row, unit, segment.first + k * position_step_);
  return {to, end};
}

/// One thread's part of an execution.
class Strips::Worker {
 public:
  Worker(const Strips& plan, const Buffers& buffers, std::span<const std::byte> padding)
      : p_(plan),
        problem_(plan.problem_),
        buffers_(buffers),
        padding_(arena_.take<std::byte>(std::ssize(padding))) {
    std::ranges::copy(padding, padding_);  // Another thread writes beside the original.
    std::fill_n(packed_, slices_, kNotYet);
    std::fill_n(sums_, (p_.strip_width_ + kBlockOutputs) * p_.lanes_, Real{0});
    const uint16_t signs = p_.kernels_.per_word == 4 ? 0x8080 : 0x80;
    roll_ = {.step = p_.position_step_ * pixel_bytes_,
             .flip = p_.source_type_ == dnnl_s8 ? signs : uint16_t{0},
             .patterns = p_.patterns_.data(),
             .units = p_.units_,
             .fills_vectors = problem_.inputs == problem_.outputs &&
                              problem_.inputs * kRolledVectors == p_.lanes_,
             .unit_weights = p_.width_.kernel * p_.lanes_,
             .sums = sums_};
  }

  /// Some rows of a plane, which is counted through all images.
  void run(Dim plane, Range rows, Dim block, Range cols) {
    const Range slices =
        (Range{0, p_.block_slices_} + block * p_.block_slices_) & Range{0, slices_};
    image_ = plane / p_.depth_.outputs;
    channels_ = channels_of(slices);
    ender_.start_block(channels_);
    for (Dim slice = slices.begin; slice < slices.end; ++slice)
      if (packed_[slice] == kNotYet) prepare(slice);
    aim_at(cols);
    for (Dim y = rows.begin; y < rows.end; ++y) {
      output_ = {plane % p_.depth_.outputs, y, cols.begin};
      list_rows([&](Dim i, Dim j) { return find_row(i, j); });
      aim_ending();
      for (Dim slice = slices.begin; slice < slices.end; ++slice) {
        const bool is_finite = packed_[slice] == kFinite;
        const bool ends_in_roll =
            is_finite && p_.kernels_.ends && !p_.permutes_ && ending_ && ending_->is_usual;
        is_finite ? sum(slice, weights_of(slice), sums_, ends_in_roll ? ending_ : nullptr)
                  : sum_without_padding(slice, cols);
        if (!ends_in_roll) end(slice, cols.size());
      }
      if (p_.epilogue_) run_epilogue(*p_.epilogue_, cols.size());
    }
  }

 private:
  enum Packed : char { kNotYet, kFinite, kNotFinite };
  /// Where a segment's positions start in a row, in bytes, and which of them are not padding.
  struct Positions {
    Dim first;
    Range inside;
  };

  Range channels_of(Range slices) const {
    const Dim width = p_.groups_ * problem_.outputs;
    return {slices.begin * width, std::min(slices.end * width, problem_.channels())};
  }
  Real* starts_of(Dim slice) const { return weights_ + slice * (1 + p_.slice_words_) * p_.lanes_; }
  Real* weights_of(Dim slice) const { return starts_of(slice) + p_.lanes_; }
  Dim source_col(Dim x, Dim tap) const { return p_.source_of(kWidth, x, p_.tap_from_left(tap)); }

  void prepare(Dim slice) {
    p_.weights_.widen(buffers_, channels_of({slice, slice + 1}), widened_);
    const bool is_finite =
        p_.kernels_.join(widened_, widened_size_ / kRolledVectors, picks_, weights_of(slice));
    packed_[slice] = is_finite ? kFinite : kNotFinite;
    std::fill_n(starts_of(slice), p_.lanes_, Real{0});
    if (!p_.has_offset_) return;
    aim_at({0, 1});
    list_rows([](Dim, Dim) { return nullptr; });
    sum(slice, weights_of(slice), sums_);
    kernels().words->add_multiple(sums_, -1, starts_of(slice), p_.lanes_);
  }

  void aim_at(Range cols) {
    const SlidingAxis& width = p_.width_;
    roll_.outputs = cols.size();
    Positions* to = positions_;
    for (const Segment& segment : p_.segments_) {
      const Dim first = source_col(cols.begin, segment.first);
      *to++ = {first * pixel_bytes_,
               indices_among({0, width.sources}, first, p_.position_step_,
                             (cols.size() - 1) * p_.rolled_stride_ + segment.taps)};
    }
  }

  /// The source of a depth tap and a height tap; null if it is padding. Kernels read past a pixel's
  /// last channel, so the tensor's last rows are read from a copy.
  const std::byte* find_row(Dim i, Dim j) {
    const Spatial row{p_.source_of(kDepth, output_[kDepth], i),
                      p_.source_of(kHeight, output_[kHeight], j), 0};
    if (!Range{0, p_.depth_.sources}.contains(row[kDepth]) ||
        !Range{0, p_.height_.sources}.contains(row[kHeight]))
      return nullptr;
    const auto* const source = buffers_.at<const std::byte>(p_.src_);
    const Dim offset = (image_ * problem_.src.image + dot(row, problem_.src.pixel)) * bytes_;
    if (offset <= last_safe_row_) return source + offset;
    const Dim first = std::max<Dim>(last_safe_row_, 0), size = p_.source_bytes_ - first;
    if (!last_rows_) {
      last_rows_ = arena_.take<std::byte>(size + p_.lanes_ * bytes_);
      std::fill_n(std::copy_n(source + first, size, last_rows_), p_.lanes_ * bytes_, std::byte{});
    }
    return last_rows_ + (offset - first);
  }

  /// Leaves out those that would add nothing, but for the first, which starts the sums.
  void list_rows(const auto& find) {
    const Dim step = p_.units_ * roll_.unit_weights;
    Roll::Rows* last = rows_;
    for (Dim row = 0, i = 0, j = 0, weights = 0; row < p_.window_rows_; weights += step) {
      *last = {{}, weights};
      bool counts = p_.has_offset_;
      for (Dim k = 0; k < p_.rows_per_word_ && row < p_.window_rows_; ++k, ++row) {
        counts |= (last->sources[k] = find(i, j)) != nullptr;
        if (++j == p_.height_.kernel) j = 0, ++i;
      }
      last += counts || (last == rows_ && row == p_.window_rows_);
    }
    roll_.rows = {rows_, last};
  }

  void sum(Dim slice, const Real* weights, Real* sums, const Ending* ending = nullptr) {
    const Dim offset = slice * slice_bytes_;
    roll_.padding = padding_ + offset;
    roll_.starts = starts_of(slice);
    roll_.weights = weights;
    roll_.sums = sums;
    roll_.cols = channels_of({slice, slice + 1}) - channels_.begin;
    const Positions* positions = positions_;
    for (const Segment& segment : p_.segments_) {
      roll_.first = offset + positions->first;
      roll_.inside = positions++->inside;
      roll_.ending = &segment == &p_.segments_.back() ? ending : nullptr;
      p_.rolls_[segment.taps - 1](roll_);
      roll_.starts = nullptr;
      roll_.weights += segment.taps * p_.lanes_;
    }
  }

  /// An output at a time, since a zero of padding times an infinite weight would be a NaN.
  void sum_without_padding(Dim slice, Range cols) {
    Arena arena;
    auto* const picks = arena.take<int32_t>(std::ssize(picks_));
    Real* const weights = arena.take<Real>(p_.slice_words_ * p_.lanes_);
    p_.weights_.widen(buffers_, channels_of({slice, slice + 1}), widened_);
    for (Dim x = cols.begin; x < cols.end; ++x) {
      const auto is_inside = [&](Dim row, Dim tap) {
        return Range{0, p_.width_.sources}.contains(source_col(x, tap)) &&
               find_row(row / p_.height_.kernel, row % p_.height_.kernel);
      };
      p_.kernels_.join(widened_, widened_size_ / kRolledVectors, p_.list_picks(is_inside, picks),
                       weights);
      aim_at({x, x + 1});
      sum(slice, weights, sums_ + (x - cols.begin) * p_.lanes_);
    }
    aim_at(cols);
  }

  void aim_ending() {
    const Spatial& strides = problem_.dst.pixel;
    first_result_ = image_ * problem_.dst.image + dot(output_, strides) + channels_.begin;
    ending_ =
        ender_.aim(values_, {nullptr, block_cols_}, first_result_, {nullptr, strides[kWidth]}, 0);
  }

  void end(Dim slice, Dim outputs) const {
    const Range cols = channels_of({slice, slice + 1}) - channels_.begin;
    if (ending_)
      return ending_->kernel(*ending_, sums_, p_.lanes_, 0, cols.begin, outputs, cols.size());
    Real* const to = buffers_.at<Real>(p_.dst_) + first_result_ + cols.begin;
    kernels().map.copy({sums_, p_.lanes_}, {to, problem_.dst.pixel[kWidth]}, outputs, cols.size());
  }

  void run_epilogue(const Epilogue& epilogue, Dim outputs) const {
    const Spatial sizes = problem_.sizes(&SlidingAxis::outputs);
    epilogue.run(buffers_, {values_, block_cols_},
                 {image_ * volume(sizes) + dot(output_, dense_strides(sizes, 1)), outputs},
                 {channels_.begin, channels_.size()});
  }

  const Strips& p_;
  const Problem& problem_;
  const Buffers& buffers_;
  const Dim bytes_ = bits_of(p_.source_type_) / 8;
  const Dim pixel_bytes_ = problem_.src.pixel[kWidth] * bytes_;
  const Dim slices_ = ceil_div(problem_.groups, p_.groups_);
  const Dim block_cols_ = p_.block_slices_ * p_.lanes_;
  const Dim slice_bytes_ = p_.groups_ * problem_.inputs * bytes_;
  const Dim widened_size_ = Dim(problem_.taps()) * p_.lanes_;
  const Dim last_safe_row_ = p_.source_bytes_ - (p_.width_.sources - 1) * pixel_bytes_ -
                             (slices_ - 1) * slice_bytes_ - p_.lanes_ * bytes_;

  Arena arena_;
  Ender::Task ender_{p_.ender_, buffers_, arena_, block_cols_};
  Real* const values_ = arena_.take<Real>(p_.epilogue_ ? p_.strip_width_ * block_cols_ : 0);
  Real* const sums_ = arena_.take<Real>((p_.strip_width_ + kBlockOutputs) * p_.lanes_);
  Roll::Rows* const rows_ = arena_.take<Roll::Rows>(p_.window_rows_);
  Positions* const positions_ = arena_.take<Positions>(std::ssize(p_.segments_));
  const std::span<const int32_t> picks_ = p_.list_picks(
      [](Dim, Dim) { return true; }, arena_.take<int32_t>(p_.slice_words_* p_.kernels_.per_word));
  Real* const widened_ = arena_.take<Real>(widened_size_);
  Packed* const packed_ = arena_.take<Packed>(slices_);
  /// For each slice, where its sums start and then its weights.
  Real* const weights_ = arena_.take<Real>(slices_ * (1 + p_.slice_words_) * p_.lanes_);
  std::byte* const padding_;
  std::byte* last_rows_ = nullptr;

  Dim image_ = 0;
  Spatial output_{};  ///< the first of the row
  Range channels_;    ///< of the block
  Dim first_result_ = 0;
  const Ending* ending_ = nullptr;
  Roll roll_;
};

void Strips::run(const Buffers& buffers) const {
  Arena arena;
  const Dim bytes = (problem_.groups * problem_.inputs + lanes_) * bits_of(source_type_) / 8;
  const std::span padding(arena.take<std::byte>(bytes), bytes);
  std::ranges::fill(padding, std::byte{});
  if (zero_points_type_) {
    const Dim channels = problem_.groups * problem_.inputs;
    Real* const points = arena.take<Real>(channels);
    zero_points_type_->load(buffers.arguments[zero_points_], {0, 0, zero_points_stride_}, points, 1,
                            channels);
    kernels().map.converter(source_type_)->store(points, padding.data(), {0, 0, 1}, 1, channels);
  }

  const Dim rows = problem_.images * depth_.outputs * height_.outputs;
  const Dim blocks = ceil_div(problem_.groups, block_slices_ * groups_);
  const Dim columns = blocks * ceil_div(width_.outputs, strip_width_);
  const int parts =
      threads_for((slice_words_ + 8.) * problem_.pixels() * ceil_div(problem_.groups, groups_));
  // Threads take bands of rows, unless those would be thin and there are columns to share out.
  const auto time = [&](Dim bands) {
    return (ceil_div(rows, bands) + 1) * ceil_div(columns, parts / bands);
  };
  Dim bands = parts;
  for (Dim fewer = parts / 2; fewer > 0; --fewer)
    if (parts % fewer == 0 && 1.1 * time(fewer) < time(bands)) bands = fewer;

  parallel_for(parts, [&](int part) {
    const Range band = Range{0, rows}.piece(part % bands, bands);
    const Range own = Range{0, columns}.piece(part / bands, parts / bands);
    Worker worker(*this, buffers, padding);
    for (Dim row = band.begin; row < band.end;) {
      const Dim plane = row / height_.outputs, first = row % height_.outputs;
      const Range some{first, std::min(height_.outputs, first + band.end - row)};
      for (Dim column = own.begin; column < own.end; ++column) {
        const Dim col = column / blocks * strip_width_;
        worker.run(plane, some, column % blocks,
                   {col, std::min(col + strip_width_, width_.outputs)});
      }
      row += some.size();
    }
  });
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
