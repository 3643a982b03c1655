// The gradient of a maximum goes to the pixel that won. Each block of the result is cleared, and
// then visited by the windows that meet it, in order.
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/blocks.hpp"
#include "cpu/window/pooling_gradient.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// Some windows along a row, whose same `taps` fall within a block.
struct Windows {
  Spatial first;
  Dim count;
  Box taps;
};

/// Whole rows, so many that few windows meet two blocks, and so few that the block stays in cache.
Blocks blocks_of(const Problem& problem) {
  constexpr Dim kValues = (64 << 10) / sizeof(Real), kMaxChannels = 512, kLeastPlanes = 8,
                kLeastWindows = 4;
  const bool channels_last = problem.dst.channel == 1;
  Dim groups = std::min(problem.groups, channels_last ? kMaxChannels : kLeastPlanes);
  Dim room = kValues / groups;
  Spatial pixels;
  for (const int i : {kWidth, kHeight, kDepth}) {
    const SlidingAxis& axis = problem.axes[i];
    const Dim least = span(axis) > axis.stride ? kLeastWindows * span(axis) : 1;
    pixels[i] = std::min(axis.outputs, round_up(std::max(room, least), axis.stride));
    room /= pixels[i];
  }
  if (!channels_last) groups *= std::max<Dim>(room / 2, 1);
  return {problem, pixels, groups, channels_last};
}

class MaximumGradient final : public Plan {
 public:
  MaximumGradient(const Operation& op, Problem problem)
      : problem_(std::move(problem)),
        blocks_(blocks_of(problem_)),
        gradients_(op.slot(DNNL_ARG_SRC)),
        workspace_(op.slot(DNNL_ARG_WORKSPACE)),
        result_(op.slot(DNNL_ARG_DST)),
        winners_(problem_.strides(op.layout(DNNL_ARG_WORKSPACE))),
        winners_are_bytes_(op.layout(DNNL_ARG_WORKSPACE).type == dnnl_u8),
        kernel_(problem_.sizes(&SlidingAxis::kernel)) {
    // A vector tries every tap, and a single value goes straight to its own.
    const Dim lanes = std::min<Dim>(kernels().lanes, problem_.groups);
    routes_vectors_ = winners_are_bytes_ && problem_.taps() <= 2 * lanes && lanes > 1 &&
                      problem_.src.channel == 1 && problem_.dst.channel == 1 &&
                      winners_.channel == 1;
    name = routes_vectors_ ? "window:channels" : "window:scatter";
    for (int i = 0; i < 3; ++i) tap_strides_[i] = problem_.axes[i].dilation * problem_.dst.pixel[i];
    cycles_ = 0.2 * problem_.pixels() * problem_.groups +
              (routes_vectors_ ? problem_.taps() / lanes : 2) * op.layout(DNNL_ARG_SRC).elements();
  }

  void run(const Buffers& buffers) const override {
    const int parts = threads_for(cycles_);
    parallel_for(parts, [&](int part) {
      blocks_.for_each(part, parts, [&](const Block& block) { run_block(buffers, block); });
    });
  }

 private:
  void run_block(const Buffers&, const Block&) const;
  template <class Winner>
  void route(const Buffers&, const Block&, const Windows&) const;

  Problem problem_;
  Blocks blocks_;
  Slot gradients_, workspace_, result_;
  Strides winners_;
  bool winners_are_bytes_, routes_vectors_;
  Spatial kernel_, tap_strides_;
  double cycles_;
};

void MaximumGradient::run_block(const Buffers& buffers, const Block& block) const {
  constexpr Real kZero = 0;
  copy_box({&kZero, {}}, {buffers.at<Real>(result_), problem_.dst}, block.image, block.groups,
           block.pixels);
  Box met;
  for (int i = 0; i < 3; ++i) met[i] = staged_sources(problem_, i, block.pixels[i]);
  const SlidingAxis& width = problem_.axes[kWidth];
  const Range cols = block.pixels[kWidth];
  const Range interior = indices_among({cols.begin, cols.end - span(width) + 1}, -width.padding,
                                       width.stride, width.sources);
  Windows windows;
  auto& [plane, row, col] = windows.first;
  const auto has_taps = [&](int i) {
    const SlidingAxis& axis = problem_.axes[i];
    windows.taps[i] = indices_among(block.pixels[i], windows.first[i] * axis.stride - axis.padding,
                                    axis.dilation, axis.kernel);
    return !windows.taps[i].empty();
  };
  for (plane = met[kDepth].begin; plane < met[kDepth].end; ++plane) {
    if (!has_taps(kDepth)) continue;
    for (row = met[kHeight].begin; row < met[kHeight].end; ++row) {
      if (!has_taps(kHeight)) continue;
      for (col = met[kWidth].begin; col < met[kWidth].end; col += windows.count) {
        windows.count = interior.contains(col) ? interior.end - col : 1;
        if (!has_taps(kWidth)) continue;
        winners_are_bytes_ ? route<uint8_t>(buffers, block, windows)
                           : route<int32_t>(buffers, block, windows);
      }
    }
  }
}

template <class Winner>
void MaximumGradient::route(const Buffers& buffers, const Block& block,
                            const Windows& windows) const {
  const auto grid = [&]<class T>(T* data, const Strides& strides, const Spatial& pixel, Dim step) {
    return Grid<T>{View<T>{data, strides}.at(block.image, block.groups.begin, pixel),
                   step * strides.pixel[kWidth], strides.channel};
  };
  Spatial start;
  for (int i = 0; i < 3; ++i)
    start[i] = windows.first[i] * problem_.axes[i].stride - problem_.axes[i].padding;
  const auto gradients = grid(buffers.at<const Real>(gradients_), problem_.src, windows.first, 1);
  const auto winners = grid(buffers.at<const Winner>(workspace_), winners_, windows.first, 1);
  const auto out =
      grid(buffers.at<Real>(result_), problem_.dst, start, problem_.axes[kWidth].stride);
  const Box& taps = windows.taps;
  const Dim channels = block.groups.size();

  // `offset` gives that of a winner's pixel from its window's start, or -1 if it is not in the
  // block.
  const auto scatter = [&](const auto& offset) {
    const auto add = [&](Dim window, Dim channel) {
      if (const Dim at = offset(winners(window, channel)); at >= 0)
        (&out(window, channel))[at] += gradients(window, channel);
    };
    if (out.col_stride == 1) {
      for (Dim window = 0; window < windows.count; ++window)
        for (Dim channel = 0; channel < channels; ++channel) add(window, channel);
    } else {
      for (Dim channel = 0; channel < channels; ++channel)
        for (Dim window = 0; window < windows.count; ++window) add(window, channel);
    }
  };
  if constexpr (sizeof(Winner) > 1) {
    scatter([&](uint32_t winner) {
      const uint32_t cols = kernel_[kWidth], rows = kernel_[kHeight];
      const Spatial tap{winner / cols / rows, winner / cols % rows, winner % cols};
      const bool inside =
          taps[0].contains(tap[0]) && taps[1].contains(tap[1]) && taps[2].contains(tap[2]);
      return inside ? dot(tap, tap_strides_) : -1;
    });
  } else {
    const auto for_each_tap = [&](const auto& visit) {
      const Spatial numbers = dense_strides(kernel_, 1);
      for (Dim i = taps[0].begin; i < taps[0].end; ++i)
        for (Dim j = taps[1].begin; j < taps[1].end; ++j)
          for (Dim k = taps[2].begin; k < taps[2].end; ++k)
            visit(dot({i, j, k}, numbers), dot({i, j, k}, tap_strides_));
    };
    if (routes_vectors_) {
      Arena arena;
      Tap* const list = arena.take<Tap>(volume(kernel_));
      Tap* end = list;
      for_each_tap([&](Dim number, Dim offset) { *end++ = {offset, number}; });
      return kernels().window.route(
          {gradients, winners, out, windows.count, channels, {list, end}});
    }
    const Dim count = volume(kernel_);
    Dim offsets[256];
    std::fill_n(offsets, count + 1, -1);
    for_each_tap([&](Dim number, Dim offset) { offsets[number] = offset; });
    scatter([&](Dim winner) { return offsets[std::min(winner, count)]; });
  }
}

}  // namespace

std::unique_ptr<Plan> maximum_gradient(const Operation& transpose, Problem problem) {
  return std::make_unique<MaximumGradient>(transpose, std::move(problem));
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
