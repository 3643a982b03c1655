#include "cpu/window/arrangement.hpp"

#include "cpu/window/blocks.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// Limits that keep a block within a thread's working memory.
constexpr Dim kMaxListedTaps = 1 << 14, kMaxStagedValues = (2 << 20) / sizeof(Real);

/// Whether the lanes can lie along the source's rows.
bool has_lines_in_rows(const Problem& problem, Lanes lanes) {
  const SlidingAxis& axis = problem.axes[kWidth];
  const Dim pitch = problem.src.pixel[kWidth], channels = problem.groups * problem.inputs;
  if (lanes == Lanes::kPixels && (problem.src.channel != 1 || pitch < channels)) return false;
  const double reach = 1.0 * axis.stride * (axis.outputs + kernels().lanes) + axis.sources +
                       span(axis) + std::abs(axis.padding);
  return pitch > 0 && reach * pitch < Line::kMaxPosition;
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

const SweepKernels& kernels_for(const Problem& problem, Fetch fetch) {
  return (*kernels().window.sweeps[static_cast<int>(problem.reduction)])[static_cast<int>(fetch)];
}

const SweepKernel* squares_for(const Problem& problem, const Arrangement& plan) {
  const SlidingAxis &height = problem.axes[kHeight], &width = problem.axes[kWidth];

  const bool is_dilated = height.dilation > 1 || width.dilation > 1;
  if (!plan.in_strips || plan.fetch != Fetch::kInOrder || plan.slide != kWidth ||
      height.kernel != width.kernel || height.stride != width.stride ||
      (is_dilated && width.stride > 1) || problem.groups <= kernels().lanes)
    return nullptr;
  // A gradient that walks down one vector reads each line once, where a square reads it twice. That
  // is faster if the vector is a whole line, and its pixels spread over the sets of the caches.
  if (problem.reduction == Reduction::kWeightsGradient && !problem.has_bias_gradient &&
      width.stride == 1 && kernels().lanes == kLineValues &&
      problem.src.pixel[kWidth] % (4 * kLineValues) != 0)
    return nullptr;
  return kernels().window.squares(problem.reduction, width.kernel, width.stride,
                                  problem.transposed);
}

void choose_kernel(const Problem& problem, Arrangement& plan) {
  plan.kernel = squares_for(problem, plan);
  plan.in_squares = plan.kernel != nullptr;
  if (plan.in_squares) {
    plan.steps.output = problem.axes[kWidth].dilation;
    return;
  }
  const SweepKernels& shapes = kernels_for(problem, plan.fetch);
  const SlidingAxis& axis = problem.axes[plan.slide];
  const auto can_use = [&](const SweepKernel& kernel) {
    return kernel.run && plan.lanes == Lanes::kChannels && plan.width == kernels().lanes &&
           problem.inputs == problem.outputs &&
           problem.groups % (kernel.vectors * plan.groups) == 0;
  };
  plan.kernel = can_use(shapes.whole) ? &shapes.whole : &shapes.partial;

  // A tile of one vector overlaps its neighbours least. But if its pixels are a large power of two
  // apart, or share few sources, it waits on one bank and a few sets of the caches.
  constexpr Dim kCollidingPitch = 512;
  const bool collides = problem.src.pixel[kWidth] % kCollidingPitch == 0;
  const bool strides = axis.stride > 1 && !problem.transposed;

  const bool few_taps = ceil_div(axis.kernel, axis.stride) <= shapes.wide.max_taps;
  if (plan.in_strips && can_use(shapes.wide) &&
      (axis.outputs <= shapes.wide.outputs ||
       (few_taps && (collides || strides || !problem.has_weights()))))
    plan.kernel = &shapes.wide;
  else if (collides && !strides && axis.kernel > 3 && problem.axes[plan.cross()].kernel > 1)
    plan.stages_source = plan.lanes == Lanes::kChannels;
  if (!plan.slides_along_line())
    plan.steps = SlideSteps(axis, problem.transposed, plan.kernel->max_taps);
}

bool can_stream(const Problem& problem, const Arrangement& plan) {
  return kernels_for(problem, plan.fetch).stream.run && plan.in_strips && !plan.in_squares &&
         streamed_taps(problem) <= (problem.has_weights() ? kMaxListedTaps : kMaxStreamedTaps);
}

/// Windows that are a stride apart share few sources, so that reading them is all the work. Sharing
/// still pays for a convolution, if there are registers for a long tile.
bool streams_faster(const Problem& problem, const Arrangement& plan) {
  constexpr int kLongTile = 16;

  if (problem.has_weights())
    return plan.steps.taps <= 2 && kernels_for(problem, plan.fetch).partial.outputs < kLongTile;
  return problem.reduction == Reduction::kLocatedMaximum || problem.axes[kWidth].stride > 1;
}

void make_stream(const Problem& problem, Arrangement& plan) {
  plan.streams = true;
  plan.stages_source = false;
  plan.slide = kWidth;
  plan.steps = {};
  plan.kernel = &kernels_for(problem, plan.fetch).stream;
}

/// The most taps of an output along one axis.
Dim taps_along(const SlidingAxis& axis) {
  return std::min(ceil_div(axis.kernel, axis.tap_step), std::max<Dim>(axis.sources, 1));
}

bool can_write_directly(const Problem& problem, Lanes lanes) {
  const Dim pitch = problem.dst.pixel[kWidth];
  if (lanes == Lanes::kRow) return pitch == 1;
  return problem.dst.channel == 1 && (lanes == Lanes::kChannels || pitch == problem.channels());
}

double estimate_cycles(const Problem& problem, const Arrangement& plan) {
  constexpr double kPerTile = 24, kPerSegment = 8, kPerStore = 1.5;
  // Small images are transposed whole, and large ones in short pieces of many channels.
  const double per_transpose = volume(problem.sizes(&SlidingAxis::sources)) <= 128 ? 3 : 5;
  const double lanes = kernels().lanes;
  const SlidingAxis &width = problem.axes[kWidth], &slide = problem.axes[plan.slide];
  const double pixels = problem.pixels();
  const Dim row_vectors = ceil_div(width.outputs, plan.pixels);
  const double vectors =
      pixels / width.outputs * row_vectors *
      (plan.lanes == Lanes::kRow ? problem.channels() : ceil_div(problem.groups, plan.groups));
  double taps = problem.taps();
  if (problem.transposed)
    taps /=
        1.0 * volume(problem.sizes(&SlidingAxis::stride)) / (plan.pixels > 1 ? width.stride : 1);

  // Vectors at the ends of a line make a tile each, if tiles slide along it.
  const double ends = 2.0 + static_cast<double>(span(width)) / plan.pixels;
  const double outputs = plan.slides_along_line() ? row_vectors : slide.outputs;
  const Dim per_tile = plan.kernel->outputs * plan.steps.output;
  const double tiles =
      plan.slides_along_line()
          ? std::min(outputs, ends + outputs / per_tile)
          : std::min(outputs, 1.0 * ceil_div(slide.outputs, per_tile) * plan.steps.output);

  const bool aligned = plan.lanes == Lanes::kChannels && plan.fetch == Fetch::kInOrder;
  const double per_load = aligned ? 0.7 : plan.fetch == Fetch::kPaired ? 2 : 1.1;
  // A square shares its loads and its overhead among its rows too.
  const double rows = plan.in_squares ? SweepKernels::kSquareRows : 1;
  const double loads = plan.in_squares ? taps * width.stride / 4 : taps / plan.steps.taps;
  double cycles =
      vectors * (std::max(taps / 2, loads * per_load) + kPerStore +
                 (kPerTile + loads * kPerSegment) * tiles / outputs / rows / plan.kernel->vectors);
  if (!plan.writes_directly) cycles += vectors * per_transpose;
  if (!plan.writes_directly && problem.reduction == Reduction::kLocatedMaximum)
    cycles += vectors * lanes;  // winners are moved one by one
  if (plan.stages_source && !plan.in_strips)
    cycles += per_transpose * problem.images * volume(problem.sizes(&SlidingAxis::sources)) *
              std::max(1.0, problem.groups * problem.inputs / lanes);
  return cycles;
}

bool fits_in_memory(const Problem& problem, Arrangement plan) {
  if (listed_taps(problem, plan) > kMaxListedTaps) return false;
  if (!plan.stages_source) return true;
  choose_block(problem, plan);
  return volume(staged_sizes(problem, plan)) <= kMaxStagedValues / staged_pitch(problem, plan);
}

}  // namespace

double streamed_taps(const Problem& problem) {
  double taps = 1;
  for (const SlidingAxis& axis : problem.axes) taps *= taps_along(axis);
  return taps;
}

double listed_taps(const Problem& problem, const Arrangement& plan) {
  if (plan.streams) return streamed_taps(problem);
  double taps = problem.inputs;
  for (const int i : {kDepth, kHeight, kWidth}) {
    const SlidingAxis& axis = problem.axes[i];
    if (i == kWidth && plan.lanes != Lanes::kChannels)
      taps *= axis.kernel;
    else if (i != plan.slide && (i == kDepth || !plan.in_squares))
      taps *= taps_along(axis);
  }
  return taps;
}

std::optional<Arrangement> arrange(const Problem& problem) {
  if (problem.groups * problem.inputs > Line::kMaxPosition) return {};
  constexpr double kDownColumns = 1.2;  // a tile that does not follow the order of memory
  std::optional<Arrangement> best;
  for (const Lanes lanes : {Lanes::kChannels, Lanes::kRow, Lanes::kPixels}) {
    if (lanes != Lanes::kChannels && !has_lines_in_rows(problem, lanes)) continue;
    for (const Fetch fetch : {Fetch::kInOrder, Fetch::kPermuted, Fetch::kPaired}) {
      Arrangement plan{.lanes = lanes, .fetch = fetch};
      if (!kernels_for(problem, fetch).partial.run || !fill_vector(problem, plan)) continue;
      plan.in_strips = lanes == Lanes::kChannels && problem.src.channel == 1;
      plan.writes_directly = can_write_directly(problem, lanes);
      // Pixels with gaps between them, as in a ragged block of channels, would be moved one by one.
      const bool has_gaps =
          !plan.writes_directly && problem.dst.channel == 1 && problem.channels() > 2;
      if (lanes == Lanes::kPixels && (has_gaps || (plan.pixels == 1 && fetch == Fetch::kInOrder)))
        continue;
      for (const int slide : {kWidth, kHeight}) {
        plan.slide = slide;
        plan.steps = {};
        plan.stages_source = lanes == Lanes::kChannels && !plan.in_strips;
        choose_kernel(problem, plan);
        plan.cycles = estimate_cycles(problem, plan);
        if (lanes == Lanes::kChannels && slide == kHeight) plan.cycles *= kDownColumns;
        const bool keeps_squares = best && best->in_squares;
        if (keeps_squares || (best && plan.cycles >= best->cycles)) continue;
        const bool fits = fits_in_memory(problem, plan);
        const bool streams = can_stream(problem, plan) && (!fits || streams_faster(problem, plan));
        if (fits || streams) best = plan;
        if (streams) make_stream(problem, *best);
      }
    }
  }
  if (!best) return {};

  choose_block(problem, *best);
  return best;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
