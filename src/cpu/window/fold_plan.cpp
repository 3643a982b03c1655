#include "cpu/window/fold_plan.hpp"

#include <cmath>
#include <utility>

#include "cpu/epilogue.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/blocks.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// No lane adds more values than this in single precision, so that a long sum does not drift.
constexpr Dim kTermsPerLane = 256;
constexpr Dim kMaxChannels = 512;

/// The part of one window that is not padding.
struct Clipped {
  Dim source = 0;
  Spatial first_tap, taps;
};

/// The results for one pixel, and for a piece of its window.
struct Results {
  Real values[kMaxChannels], piece[kMaxChannels];
  int32_t winners[kMaxChannels], piece_winners[kMaxChannels];
  double totals[kMaxChannels];
};

bool has_channels_on_lanes(const Problem& problem) {
  return problem.src.channel == 1 && problem.groups > 1;
}

class FoldPlan final : public Plan {
 public:
  FoldPlan(const Operation& op, Problem problem, Real divisor)
      : problem_(std::move(problem)),
        divisor_(divisor),
        src_(op.slot(DNNL_ARG_SRC)),
        workspace_(op.slot(DNNL_ARG_WORKSPACE)),
        pixels_(problem_.pixels()),
        cycles_(fold_cycles(problem_)),
        epilogue_(op, pixel_axes(op), {1}, {}) {
    name = "window:fold";
    for (int i = 0; i < 3; ++i) tap_strides_[i] = problem_.axes[i].dilation * problem_.src.pixel[i];
    if (workspace_ == kNoSlot) return;
    winners_ = problem_.strides(op.layout(DNNL_ARG_WORKSPACE));
    winners_are_bytes_ = op.layout(DNNL_ARG_WORKSPACE).type == dnnl_u8;
  }

  void run(const Buffers& buffers) const override {
    // Channels are cut only as far as the threads need, since long stretches stream best.
    const Dim unit = has_channels_on_lanes(problem_) ? kernels().lanes : 1;
    const Dim units = ceil_div(problem_.groups, unit);
    parallel_ranges(pixels_ * units, cycles_, [&](Range range) {
      Arena arena;
      Results& results = *arena.take<Results>(1);
      for (Dim at = range.begin; at < range.end;) {
        const Dim first = at % units;
        const Dim count = std::min({units - first, range.end - at, kMaxChannels / unit});
        pool(buffers, at / units, {first * unit, std::min((first + count) * unit, problem_.groups)},
             results);
        at += count;
      }
    });
  }

 private:
  void pool(const Buffers&, Dim number, Range channels, Results&) const;
  void fold_window(const Real* source, const Spatial& taps, Dim channels, Results&) const;
  void fold_piece(Fold) const;
  void store_winners(const Buffers&, Dim offset, const Clipped&, Range channels,
                     int32_t* winners) const;
  bool averages() const { return problem_.reduction == Reduction::kAverage; }

  Problem problem_;
  Real divisor_;
  Slot src_, workspace_;
  Dim pixels_;
  double cycles_;
  Spatial tap_strides_;
  Strides winners_;
  bool winners_are_bytes_ = false;
  Epilogue epilogue_;
};

void FoldPlan::pool(const Buffers& buffers, Dim number, Range channels, Results& results) const {
  Dim image = number;
  Spatial pixel;
  Clipped window;
  for (const int i : {kWidth, kHeight, kDepth}) {
    const SlidingAxis& axis = problem_.axes[i];
    pixel[i] = image % axis.outputs;
    image /= axis.outputs;
    const Dim start = pixel[i] * axis.stride - axis.padding;
    const Range taps = indices_among({0, axis.sources}, start, axis.dilation, axis.kernel);
    window.first_tap[i] = taps.begin;
    window.taps[i] = taps.size();
    window.source += (start + taps.begin * axis.dilation) * problem_.src.pixel[i];
  }
  window.source += image * problem_.src.image + channels.begin * problem_.src.channel;

  const Dim count = channels.size();
  if (volume(window.taps) == 0) {
    std::fill_n(results.values, count, averages() ? 0 : std::numeric_limits<Real>::lowest());
    std::fill_n(results.winners, count, 0);
    window = {0, {}, {1, 1, 1}};
  } else {
    fold_window(buffers.at<Real>(src_) + window.source, window.taps, count, results);
  }
  epilogue_.run(buffers, {results.values, count}, {number, 1}, {channels.begin, count});
  if (workspace_ != kNoSlot)
    store_winners(buffers, image * winners_.image + dot(pixel, winners_.pixel), window, channels,
                  results.winners);
}

/// Winners count the taps that are not padding.
void FoldPlan::fold_window(const Real* source, const Spatial& taps, Dim channels,
                           Results& results) const {
  // Merge rows that follow each other in memory.
  auto [planes, rows, cols] = taps;
  if (rows == 1 || tap_strides_[kHeight] == cols * tap_strides_[kWidth]) {
    cols *= std::exchange(rows, 1);
    if (tap_strides_[kDepth] == cols * tap_strides_[kWidth]) cols *= std::exchange(planes, 1);
  }
  const Dim lanes = has_channels_on_lanes(problem_) ? 1 : kernels().lanes;
  const Dim piece_cols = std::min(cols, kTermsPerLane * lanes);
  const Dim piece_rows = piece_cols < cols ? 1 : kTermsPerLane / ceil_div(cols, lanes);
  const double divisor = divisor_ != 0 ? divisor_ : volume(taps);
  const bool locates = workspace_ != kNoSlot;

  const auto piece = [&](Dim plane, Dim row, Dim col, Real* out, int32_t* winners) {
    const Grid<const Real> window{source + dot({plane, row, col}, tap_strides_),
                                  tap_strides_[kHeight], tap_strides_[kWidth]};
    return Fold{window,
                std::min(piece_rows, rows - row),
                std::min(piece_cols, cols - col),
                channels,
                problem_.src.channel,
                out,
                locates ? winners : nullptr};
  };
  if (planes == 1 && rows <= piece_rows && cols == piece_cols) {
    Fold whole = piece(0, 0, 0, results.values, results.winners);
    whole.scale = 1 / divisor;
    return fold_piece(whole);
  }

  std::fill_n(results.totals, channels, averages() ? 0 : -Finish::kInfinity);
  std::fill_n(results.winners, channels, 0);
  for (Dim plane = 0; plane < planes; ++plane) {
    for (Dim row = 0; row < rows; row += piece_rows) {
      for (Dim col = 0; col < cols; col += piece_cols) {
        fold_piece(piece(plane, row, col, results.piece, results.piece_winners));
        for (Dim c = 0; c < channels; ++c) {
          double& total = results.totals[c];
          if (averages()) {
            total += results.piece[c];
          } else if (!(results.piece[c] <= total) && !std::isnan(total)) {
            total = results.piece[c];
            if (locates)
              results.winners[c] = (plane * rows + row) * cols + col + results.piece_winners[c];
          }
        }
      }
    }
  }
  for (Dim c = 0; c < channels; ++c)
    results.values[c] = averages() ? results.totals[c] / divisor : results.totals[c];
}

void FoldPlan::fold_piece(Fold fold) const {
  const auto kernel = averages() ? kernels().window.sum : kernels().window.maximum;
  if (has_channels_on_lanes(problem_)) return kernel(fold);
  fold.channel_stride *= fold.channels > 1;
  if (fold.window.col_stride == 1) return kernel(fold);
  Arena arena;
  Real* const dense = arena.take<Real>(fold.rows * fold.cols);
  for (Dim c = 0; c < fold.channels; ++c) {
    Grid<const Real> from = fold.window;
    from.data += c * fold.channel_stride;
    kernels().map.copy(from, {dense, fold.cols}, fold.rows, fold.cols);
    kernel({{dense, 0},
            1,
            fold.rows * fold.cols,
            1,
            0,
            fold.out + c,
            fold.winners ? fold.winners + c : nullptr,
            fold.scale});
  }
}

void FoldPlan::store_winners(const Buffers& buffers, Dim offset, const Clipped& window,
                             Range channels, int32_t* winners) const {
  const Spatial kernel = problem_.sizes(&SlidingAxis::kernel), strides = dense_strides(kernel, 1);
  const auto [planes, rows, cols] = window.taps;
  const Dim count = channels.size(), stride = winners_.channel;
  if (window.taps != kernel)
    for (int32_t& tap : std::span(winners, count))
      tap = dot({tap / cols / rows, tap / cols % rows, tap % cols}, strides) +
            dot(window.first_tap, strides);
  const auto store = [&](auto* to) {
    to += offset + channels.begin * stride;
    for (Dim c = 0; c < count; ++c) to[c * stride] = winners[c];
  };
  winners_are_bytes_ ? store(buffers.at<uint8_t>(workspace_))
                     : store(buffers.at<int32_t>(workspace_));
}

}  // namespace

double fold_cycles(const Problem& problem) {
  constexpr double kPerWindow = 150, kPerVector = 6, kPerChannel = 8;
  const double lanes = kernels().lanes, cols = problem.axes[kWidth].kernel;
  double per_window =
      has_channels_on_lanes(problem)
          ? std::ceil(problem.groups / lanes) * (kPerVector + problem.taps())
          : problem.groups * (kPerChannel + problem.taps() / cols * std::ceil(cols / lanes));
  if (problem.reduction == Reduction::kLocatedMaximum) per_window += problem.groups;
  return problem.pixels() * (kPerWindow + per_window);
}

std::unique_ptr<Plan> fold_plan(const Operation& op, Problem problem, Real divisor) {
  return std::make_unique<FoldPlan>(op, std::move(problem), divisor);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
