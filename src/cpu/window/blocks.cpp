#include "cpu/window/blocks.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// Values that stay in L1, with room to spare.
constexpr Dim kCachedValues = (32 << 10) / sizeof(Real);
/// Limits that keep a block within a thread's working memory.
constexpr Dim kMaxLeastExtent = 256, kMaxPackedWeights = 1 << 15;

/// Grows a block one axis at a time, in even pieces, up to a budget of output values.
class Growth {
 public:
  Growth(const Problem& problem, Arrangement& plan, double budget)
      : problem_(problem), plan_(plan), budget_(budget), least_{1, 1, plan.pixels} {
    least_[plan.slide] *= std::min(plan.kernel->outputs * plan.steps.output, kMaxLeastExtent);
    if (plan.in_squares)
      least_[kHeight] =
          std::min(SweepKernels::kSquareRows * problem.axes[kHeight].dilation, kMaxLeastExtent);
    if (plan.stages_source)  // so that few rows are staged twice
      least_[plan.cross()] = std::min(4 * span(problem.axes[plan.cross()]), kMaxLeastExtent / 4);
    for (int i = 0; i < 3; ++i) plan.block[i] = std::min(least_[i], problem.axes[i].outputs);
    plan.block_groups = std::min(plan.groups * plan.kernel->vectors, problem.groups);
  }

  /// These return whether the block now holds the whole axis.
  bool along(int axis) {
    const Dim size = problem_.axes[axis].outputs;
    return grow(plan_.block[axis], size, least_[axis], size);
  }
  bool in_groups(Dim limit) {
    if (problem_.has_weights())
      limit = std::min<Dim>(limit, kMaxPackedWeights / (problem_.taps() * problem_.outputs));
    return grow(plan_.block_groups, problem_.groups, plan_.groups * plan_.kernel->vectors, limit);
  }

  void in_images() {
    if (plan_.block_groups == problem_.groups && !plan_.stages_source)
      grow(plan_.block_images, problem_.images, 1, problem_.images);
  }

 private:
  bool grow(Dim& extent, Dim size, Dim unit, Dim limit) const {
    if (extent == size) return true;
    const Dim values = volume(plan_.block) * plan_.block_groups * problem_.outputs;
    const Dim room = std::min<Dim>(limit, budget_ * extent / values);
    extent = room >= size ? size
                          : unit * even_piece(ceil_div(size, unit), std::max<Dim>(room / unit, 1));
    return extent == size;
  }

  const Problem& problem_;
  Arrangement& plan_;
  double budget_;
  Spatial least_;
};

/// So few groups that the rows which a strip's windows share stay in L1, but enough to take a few
/// cache lines of each pixel. Vectors that are shorter than a line need more, to keep memory busy.
Dim groups_of_strip(const Problem& problem, const Arrangement& plan) {
  // A gradient's threads take whole strips, and so need many.
  const bool is_wide =
      kernels().lanes < kLineValues && problem.reduction != Reduction::kWeightsGradient;
  const Dim least_channels = is_wide ? 256 : 64;
  const SlidingAxis &along = problem.axes[plan.slide], &across = problem.axes[plan.cross()];
  const Dim outputs = plan.block[plan.slide];
  const Dim rows = problem.axes[kDepth].kernel * span(across) + across.stride;
  const Dim cols = outputs * (problem.transposed ? 1 : along.stride) + span(along);
  const double per_group =
      1.0 * rows * cols * problem.inputs + (problem.taps() + 2 * outputs) * problem.outputs;
  return std::max<Dim>(kCachedValues / per_group, least_channels / problem.outputs);
}

}  // namespace

void choose_block(const Problem& problem, Arrangement& plan) {
  const double sources_per_output =
      plan.stages_source && !problem.transposed
          ? problem.inputs * volume(problem.sizes(&SlidingAxis::stride))
          : 1;
  if (plan.in_strips) {
    // Tall strips have the least overhead, and are cut for the threads when those are known.
    const bool fills_in_phases = plan.streams && problem.transposed;
    const Dim budget = (plan.stages_source ? 2 : fills_in_phases ? 4 : 16) * kCachedValues;
    Growth grow(problem, plan, budget / sources_per_output);
    if (plan.streams || plan.in_squares) {
      grow.in_groups(problem.groups);
      if (grow.along(kWidth) && grow.along(kHeight) && grow.along(kDepth)) grow.in_images();
      return;
    }
    grow.in_groups(groups_of_strip(problem, plan));
    if (grow.along(plan.cross()) && grow.along(plan.slide) && grow.along(kDepth)) grow.in_images();
    return;
  }
  constexpr double kEnoughBlocks = 256, kLeastCycles = 2000;
  const double share = std::max(1 / kEnoughBlocks, kLeastCycles / plan.cycles);
  const double values = 1.0 * problem.pixels() * problem.channels();
  Growth grow(problem, plan, std::min(kCachedValues / sources_per_output, share * values));
  if (grow.along(kWidth) && grow.along(kHeight) && grow.along(kDepth))
    grow.in_groups(problem.groups);
}

Range staged_sources(const Problem& problem, int index, Range outputs) {
  const SlidingAxis& axis = problem.axes[index];
  if (outputs.size() == axis.outputs) return {0, axis.sources};
  const Range met =
      problem.transposed
          ? Range{ceil_signed(outputs.begin + axis.padding - span(axis) + 1, axis.stride),
                  ceil_signed(outputs.end + axis.padding, axis.stride)}
          : Range{outputs.begin * axis.stride - axis.padding,
                  (outputs.end - 1) * axis.stride - axis.padding + span(axis)};
  return {std::clamp<Dim>(met.begin, 0, axis.sources), std::clamp<Dim>(met.end, 0, axis.sources)};
}

Spatial staged_sizes(const Problem& problem, const Arrangement& plan) {
  Spatial sizes;
  for (int i = 0; i < 3; ++i) {
    const SlidingAxis& axis = problem.axes[i];
    const Dim last = plan.block[i] - 1;
    const Dim met = problem.transposed ? ceil_div(last + span(axis), axis.stride)
                                       : last * axis.stride + span(axis);
    sizes[i] = plan.block[i] == axis.outputs ? axis.sources : std::min(met, axis.sources);
  }
  return sizes;
}

Dim staged_pitch(const Problem& problem, const Arrangement& plan) {
  return round_up(plan.block_groups * problem.inputs, kernels().lanes);
}

void copy_box(const View<const Real>& from, const View<Real>& to, Dim image, Range channels,
              const Box& box) {
  for_each_stretch(box, from.strides.pixel, to.strides.pixel, [&](const Spatial& pixel, Dim count) {
    const auto grid = [&](const auto& view) {
      return Grid<std::remove_pointer_t<decltype(view.data)>>{
          view.at(image, channels.begin, pixel), view.strides.pixel[kWidth], view.strides.channel};
    };
    kernels().map.copy(grid(from), grid(to), count, channels.size());
  });
}

Blocks::Blocks(const Problem& problem, const Spatial& pixels, Dim groups, bool channels_last,
               Dim images)
    : channels_last_(channels_last) {
  for (const int i : {kDepth, kHeight, kWidth}) axes_[i] = {problem.axes[i].outputs, pixels[i]};
  axes_[kGroups] = {problem.groups, groups};
  axes_[kImages] = {problem.images, images};
  if (channels_last) innermost_first_ = {kGroups, kWidth, kHeight, kDepth, kImages};
}

/// Gives each thread whole rows, as nearly as can be. Threads that took strips of the same rows
/// would take each other's cache lines as they prefetch.
void Blocks::cut_into_bands(Axes& axes, int parts) {
  Dim bands = 1;
  for (const int i : {kImages, kDepth, kHeight, kWidth}) {
    Axis& axis = axes[i];
    // Rather than cut rows shorter than a tile, threads take different channels of them.
    constexpr Dim kTile = 16;
    if (i == kWidth && bands * axis.size < kTile * parts) bands *= axes[kGroups].pieces();
    axis.extent = ceil_div(axis.size, axis.pieces());
    // No thread has over a seventh more than the mean.
    const auto is_fair = [&] {
      return 7. * ceil_div(bands * axis.pieces(), parts) * axis.extent * parts <=
             8. * bands * axis.size;
    };
    while (!is_fair() && axis.extent > 1)
      axis.extent = std::min(axis.extent - 1, ceil_div(axis.size, axis.pieces() + 1));
    if (is_fair()) return;
    bands *= axis.pieces();
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
