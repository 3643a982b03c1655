#include "cpu/window/arrangement.hpp"

#include <cstdlib>

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

Dim knob(const char* name, Dim value) {  // KNOB
  const char* text = getenv(name);
  return text ? atol(text) : value;
}

/// Limits that keep a block within a thread's working memory.
constexpr Dim kMaxTaps = 1 << 14, kMaxStagedValues = 1 << 19, kMaxLeastExtent = 256;

Dim window_span(const SlidingAxis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }

/// Whether the lanes can lie along the source's rows.
bool has_lines_in_rows(const Problem& problem, Lanes lanes) {
  const SlidingAxis& axis = problem.axes[kWidth];
  const Dim pitch = problem.src.pixel[kWidth], channels = problem.groups * problem.inputs;
  if (lanes == Lanes::kPixels && (problem.src.channel != 1 || pitch < channels)) return false;
  const double reach = 1.0 + window_span(axis) + std::abs(axis.padding) + axis.stride;
  return pitch > 0 && reach * pitch < Line::kMaxShift / 2;
}

/// Fills a vector with as many groups or pixels as have their sources within one `fetch`.
bool fill_vector(const Problem& problem, Arrangement& plan) {
  const Dim lanes = kernels().lanes;
  const Dim fetched = plan.fetch == Fetch::kPaired ? 2 * lanes : lanes;
  bool in_order = plan.lanes == Lanes::kRow || (problem.inputs == 1 && problem.outputs == 1);
  if (plan.lanes == Lanes::kChannels) {
    plan.groups = std::min(lanes / problem.outputs, (fetched - 1) / problem.inputs + 1);
    plan.width = plan.groups * problem.outputs;
  } else {
    const bool whole = plan.lanes == Lanes::kPixels;
    plan.groups = whole ? problem.groups : 1;
    const Dim channels = whole ? problem.channels() : 1;
    const Dim stride = problem.axes[kWidth].stride, pitch = problem.src.pixel[kWidth];
    // The outputs that a deconvolution's tap skips take a spare value, which reads as padding.
    const bool spreads = problem.transposed && stride > 1;
    const Dim room = fetched - spreads - 1 - (plan.groups - 1) * problem.inputs;
    if (room < 0) return false;
    plan.pixels = spreads ? std::min(lanes / channels / stride, room / pitch + 1) * stride
                          : std::min(lanes / channels, room / (stride * pitch) + 1);
    plan.width = plan.pixels * channels;
    in_order = in_order && stride == 1 && pitch == channels;
  }
  return plan.width > 0 && in_order == (plan.fetch == Fetch::kInOrder);
}

bool can_write_directly(const Problem& problem, Lanes lanes) {
  const Dim pitch = problem.dst.pixel[kWidth];
  if (lanes == Lanes::kRow) return pitch == 1;
  return problem.dst.channel == 1 && (lanes == Lanes::kChannels || pitch == problem.channels());
}

double estimate_cycles(const Problem& problem, const Arrangement& plan) {
  constexpr double kPerTile = 24, kPerSegment = 8, kPerStore = 1.5, kPerTranspose = 2.5;
  const double lanes = kernels().lanes;
  const SlidingAxis &width = problem.axes[kWidth], &slide = problem.axes[plan.slide];
  const double pixels = problem.images * volume(problem.sizes(&SlidingAxis::outputs));
  const Dim row_vectors = ceil_div(width.outputs, plan.pixels);
  const double vectors =
      pixels / width.outputs * row_vectors *
      (plan.lanes == Lanes::kRow ? problem.channels() : ceil_div(problem.groups, plan.groups));
  double taps = problem.inputs * volume(problem.sizes(&SlidingAxis::kernel));
  if (problem.transposed)
    taps /= volume(problem.sizes(&SlidingAxis::stride)) / (plan.pixels > 1 ? width.stride : 1);

  // Vectors at the ends of a line make a tile each, if tiles slide along it.
  const double ends = 2.0 + static_cast<double>(window_span(width)) / plan.pixels;
  const double outputs = plan.slides_along_line() ? row_vectors : slide.outputs;
  const Dim per_tile = kernels().window.tile * plan.steps.output;
  const double tiles =
      plan.slides_along_line()
          ? std::min(outputs, ends + outputs / per_tile)
          : std::min(outputs, 1.0 * ceil_div(slide.outputs, per_tile) * plan.steps.output);

  const bool aligned = plan.lanes == Lanes::kChannels && plan.fetch == Fetch::kInOrder;
  const double per_load = aligned ? 0.7 : plan.fetch == Fetch::kPaired ? 2 : 1.1;
  const double loads = taps / plan.steps.taps;
  double cycles = vectors * (std::max(taps / 2, loads * per_load) + kPerStore +
                             (kPerTile + loads * kPerSegment) * tiles / outputs);
  if (!plan.writes_directly) cycles += vectors * kPerTranspose;
  if (plan.stages_source)
    cycles += kPerTranspose * problem.images * volume(problem.sizes(&SlidingAxis::sources)) *
              std::max(1.0, problem.groups * problem.inputs / lanes);
  return cycles;
}

/// Starts from the least block that keeps tiles full, and grows it in the order of memory until it
/// fills L1, or until there would be too few blocks for many cores.
void choose_block(const Problem& problem, Arrangement& plan) {
  const Spatial sizes = problem.sizes(&SlidingAxis::outputs);
  Spatial least{1, 1, plan.pixels};
  least[plan.slide] *= std::min(kernels().window.tile * plan.steps.output, kMaxLeastExtent);
  if (plan.stages_source) {  // so that few rows are staged twice
    const int cross = kHeight + kWidth - plan.slide;
    least[cross] = std::min(4 * window_span(problem.axes[cross]), kMaxLeastExtent / 4);
  }
  for (int i = 0; i < 3; ++i) plan.block[i] = std::min(least[i], sizes[i]);
  plan.block_groups = std::min(plan.groups, problem.groups);

  constexpr double kLeastCycles = 2000, kEnoughBlocks = 256;
  const double kCachedValues = knob("W_BLOCK", 8192);
  const double total = 1.0 * problem.images * problem.channels() * volume(sizes);
  const double shrinks = plan.stages_source && !problem.transposed
                             ? problem.inputs * volume(problem.sizes(&SlidingAxis::stride))
                             : 1;
  const double budget = std::min(
      kCachedValues / shrinks, std::max(total / kEnoughBlocks, total * kLeastCycles / plan.cycles));
  const auto grow = [&](Dim& extent, Dim size, Dim unit, Dim limit) {
    const Dim values = volume(plan.block) * plan.block_groups * problem.outputs;
    const Dim room = std::min<Dim>(limit, budget * extent / values);
    const Dim units = even_piece(ceil_div(size, unit), std::max<Dim>(room / unit, 1));
    extent = std::min(size, units * unit);
    return extent == size;
  };
  const bool channels_first = plan.lanes == Lanes::kChannels && !plan.stages_source;
  if (channels_first) {
    const Dim kPackedWeights = 1 << 16;
    const Dim taps = problem.inputs * volume(problem.sizes(&SlidingAxis::kernel));
    grow(plan.block_groups, problem.groups, plan.groups,
         std::min(knob("W_CHANNELS", 512), kPackedWeights / taps) / problem.outputs);
  }
  for (int i : {kWidth, kHeight, kDepth})
    if (!grow(plan.block[i], sizes[i], least[i], sizes[i] + least[i])) return;
  if (!channels_first) {
    const Dim taps = problem.inputs * volume(problem.sizes(&SlidingAxis::kernel));
    grow(plan.block_groups, problem.groups, plan.groups, (1 << 16) / taps / problem.outputs);
  }
}

bool fits_in_memory(const Problem& problem, Arrangement plan) {
  if (!plan.stages_source) return true;
  choose_block(problem, plan);
  const Dim pitch = round_up(plan.block_groups * problem.inputs, kernels().lanes);
  return volume(staged_sizes(problem, plan)) <= kMaxStagedValues / pitch;
}

}  // namespace

SweepKernel sweep_kernel(const Problem& problem, Fetch fetch) {
  return kernels().window.sweeps[static_cast<int>(problem.reduction)][static_cast<int>(fetch)];
}

std::optional<Arrangement> arrange(const Problem& problem) {
  const Spatial kernel = problem.sizes(&SlidingAxis::kernel);
  if (1.0 * problem.inputs * kernel[0] * kernel[1] * kernel[2] > kMaxTaps) return {};
  std::optional<Arrangement> best;
  for (const Lanes lanes : {Lanes::kChannels, Lanes::kRow, Lanes::kPixels}) {
    if (lanes != Lanes::kChannels && !has_lines_in_rows(problem, lanes)) continue;
    for (const Fetch fetch : {Fetch::kInOrder, Fetch::kPermuted, Fetch::kPaired}) {
      Arrangement plan{.lanes = lanes, .fetch = fetch};
      if (!fill_vector(problem, plan)) continue;
      plan.stages_source = lanes == Lanes::kChannels && problem.src.channel != 1;
      plan.writes_directly = can_write_directly(problem, lanes);
      for (const int slide : {kWidth, kHeight}) {
        plan.slide = slide;
        plan.steps = plan.slides_along_line() ? SlideSteps()
                                              : SlideSteps(problem.axes[slide], problem.transposed,
                                                           sweep_kernel(problem, fetch).max_taps);
        plan.cycles = estimate_cycles(problem, plan);
        if (lanes == Lanes::kChannels && slide == kHeight) plan.cycles *= 1.2;
        if (knob("W_LANES", -1) == static_cast<int>(lanes)) plan.cycles /= 3;  // KNOB
        if ((!best || plan.cycles < best->cycles) && fits_in_memory(problem, plan)) best = plan;
      }
    }
  }
  if (best) choose_block(problem, *best);
  return best;
}

Range staged_sources(const Problem& problem, int index, Range outputs) {
  const SlidingAxis& axis = problem.axes[index];
  if (outputs.size() == axis.outputs) return {0, axis.sources};
  const Dim span = window_span(axis);
  const Range met = problem.transposed
                        ? Range{ceil_signed(outputs.begin + axis.padding - span + 1, axis.stride),
                                ceil_signed(outputs.end + axis.padding, axis.stride)}
                        : Range{outputs.begin * axis.stride - axis.padding,
                                (outputs.end - 1) * axis.stride - axis.padding + span};
  return {std::clamp<Dim>(met.begin, 0, axis.sources), std::clamp<Dim>(met.end, 0, axis.sources)};
}

Spatial staged_sizes(const Problem& problem, const Arrangement& plan) {
  Spatial sizes;
  for (int i = 0; i < 3; ++i) {
    const SlidingAxis& axis = problem.axes[i];
    const Dim last = plan.block[i] - 1, span = window_span(axis);
    const Dim met =
        problem.transposed ? ceil_div(last + span, axis.stride) : last * axis.stride + span;
    sizes[i] = plan.block[i] == axis.outputs ? axis.sources : std::min(met, axis.sources);
  }
  return sizes;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
