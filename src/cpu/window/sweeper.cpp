#include "cpu/window/sweeper.hpp"

#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

Strides channels_last(const Spatial& sizes, Dim pitch) {
  return {0, 1, dense_strides(sizes, pitch)};
}

View<Real> staged_view(Real* buffer, const Strides& strides, Dim channel, const Box& box) {
  return {buffer, strides, -(channel * strides.channel + dot(corner(box), strides.pixel))};
}

}  // namespace

Sweeper::Sweeper(Problem given, const Arrangement& arrangement, const WeightStrides& weights)
    : problem(std::move(given)),
      plan(arrangement),
      weights_(weights),
      source_(plan.stages_source
                  ? channels_last(staged_sizes(problem, plan), staged_pitch(problem, plan))
                  : problem.src),
      listed_taps_(static_cast<Dim>(listed_taps(problem, plan))),
      line_(problem, plan, source_, weights),
      lookahead_(problem, plan, line_) {
  line_.line.patterns = line_.patterns.data();
  if (!plan.slides_along_line() && !plan.streams && !plan.in_squares)
    slide_ = slide_along(problem.axes[plan.slide], problem.transposed, plan.steps,
                         source_.pixel[plan.slide], weights.tap[plan.slide]);
  if (plan.stages_source)
    staged_source_size_ = volume(staged_sizes(problem, plan)) * source_.pixel[kWidth];
  Dim channels = plan.block_groups * problem.outputs;
  if (plan.lanes == Lanes::kChannels) channels = round_up(channels, kernels().lanes);
  staged_out_size_ = channels * volume(plan.block);
  staged_out_ = plan.lanes == Lanes::kRow
                    ? Strides{0, volume(plan.block), dense_strides(plan.block, 1)}
                    : channels_last(plan.block, channels);
}

const char* Sweeper::name() const {
  constexpr const char* kNames[]{"window:channels", "window:row", "window:pixels"};
  if (plan.in_squares) return "window:squares";
  return plan.stages_source ? "window:staged" : kNames[static_cast<int>(plan.lanes)];
}

Sweeper::Pass::Pass(const Sweeper& sweeper, Arena& arena, const Real* source, Real* out)
    : sweeper_(sweeper),
      source_(source),
      staged_source_(arena.take<Real>(sweeper.staged_source_size_)),
      direct_(out),
      out_(direct_ ? sweeper.problem.dst : sweeper.staged_out_),
      units_(units_of(sweeper.source_.pixel, out_.pixel, sweeper.weights_.tap)),
      taps_(arena.take<Tap>(sweeper.listed_taps_)) {
  const Lookahead& lookahead = sweeper.lookahead_;
  sweep.source = sweeper.plan.stages_source ? staged_source_ : source;
  sweep.out = direct_ ? out : arena.take<Real>(sweeper.staged_out_size_);
  sweep.bias_totals = nullptr;
  sweep.line = sweeper.line_.line;
  sweep.ahead = {lookahead.sources.begin(), lookahead.sources.end()};
  sweep.out_ahead = direct_ ? lookahead.out : 0;
}

View<Real> Sweeper::Pass::out(const Block& block) const {
  if (direct_) return {sweep.out, out_};
  return staged_view(sweep.out, out_, block.groups.begin * sweeper_.problem.outputs, block.pixels);
}

void Sweeper::Pass::run(const Block& block, Dim weights) {
  const Problem& problem = sweeper_.problem;
  const Arrangement& plan = sweeper_.plan;
  Offsets origin{block.image * problem.src.image, out(block).offset(block.image, 0, {}), weights};
  if (plan.stages_source) {
    Box box;
    for (int i = 0; i < 3; ++i) box[i] = staged_sources(problem, i, block.pixels[i]);
    const Range inputs = block.channels(problem.inputs);
    const View<Real> staged = staged_view(staged_source_, sweeper_.source_, inputs.begin, box);
    copy_box({source_, problem.src}, staged, block.image, inputs, box);
    origin.source = staged.origin;
    sweep.line.sources = inputs.end;
  }
  const bool of_groups = plan.lanes == Lanes::kChannels;
  const Range along = of_groups ? block.groups : block.pixels[kWidth];
  const Dim per_vector = of_groups ? plan.groups : plan.pixels;
  vectors_ = {along.begin / per_vector, ceil_div(along.end, per_vector)};
  sweep.groups = {{0, block.images}, {problem.src.image, out_.image}};
  sweep.vectors = {vectors_, sweeper_.line_.step};
  if (plan.in_squares) return sweep_squares(block, origin);
  if (!plan.streams) return sweep_runs(block, origin);
  stream_box(problem, block.pixels, units_, origin, plan.lanes, taps_, sweep, plan.kernel->run);
}

/// Outputs that are a dilation apart form a phase, which has none.
void Sweeper::Pass::sweep_squares(const Block& block, Offsets origin) {
  const Problem& problem = sweeper_.problem;
  Segment sides[2];
  sweep.segments = sides;
  const auto phases = [&](int i, Loop& loop, const auto& body) {
    const SlidingAxis& axis = problem.axes[i];
    const Offsets& unit = units_[i];
    const Range outputs = block.pixels[i];
    const Dim gap = axis.dilation, last = axis.kernel - 1;
    loop.step = {gap * unit.source, gap * unit.out, unit.weight};
    if (problem.transposed && axis.stride > 1) {
      const Dim skipped = ceil_signed(-axis.padding, axis.stride),
                lag = last / axis.stride + skipped;
      const Dim shift = axis.padding + skipped * axis.stride;
      loop.range = outputs + shift;
      sides[i - kHeight].inside = Range{0, axis.sources} + lag;
      return body(Offsets{-lag * unit.source, -shift * unit.out});
    }
    // Without a stride, a deconvolution is a convolution whose taps are reversed.
    const Dim padding = problem.transposed ? last * gap - axis.padding : axis.padding;
    if (problem.transposed) loop.step.weight = -unit.weight;
    for (Dim first = outputs.begin; first < std::min(outputs.begin + gap, outputs.end); ++first) {
      const Dim source = first * axis.stride - padding;
      loop.range = {0, gap == 1 ? outputs.size() : ceil_div(outputs.end - first, gap)};
      sides[i - kHeight].inside =
          gap == 1 ? Range{0, axis.sources} - source
                   : Range{ceil_signed(-source, gap), ceil_signed(axis.sources - source, gap)};
      body(Offsets{source * unit.source, first * unit.out,
                   problem.transposed ? last * unit.weight : 0});
    }
  };
  for_each_run(problem.axes[kDepth], block.pixels[kDepth], units_[kDepth], sweep.planes,
               [&](Offsets plane, Loop deep) {
                 for (Dim i = 0; i < deep.range.end; ++i)
                   taps_[i] = {i * deep.step.source, i * deep.step.weight};
                 sweep.taps = {taps_, taps_ + deep.range.end};
                 phases(kHeight, sweep.rows, [&](Offsets row) {
                   phases(kWidth, sweep.slide, [&](Offsets col) {
                     sweep.origin = origin + plane + row + col;
                     sweeper_.plan.kernel->run(sweep);
                   });
                 });
               });
}

/// Along the axes that are neither the line's nor the sliding one, each run has its own taps.
void Sweeper::Pass::sweep_runs(const Block& block, Offsets origin) {
  const Problem& problem = sweeper_.problem;
  const Arrangement& plan = sweeper_.plan;
  const WeightStrides& weights = sweeper_.weights_;
  const auto runs = [&](int i, Loop& loop, const auto& body) {
    for_each_run(problem.axes[i], block.pixels[i], units_[i], loop, body);
  };
  runs(kDepth, sweep.planes, [&](Offsets plane, Loop deep) {
    const auto sweep_rows = [&](Offsets row, Loop across) {
      Tap* end = taps_;
      for (Dim i = 0; i < deep.range.end; ++i) {
        for (Dim j = 0; j < across.range.end; ++j) {
          const Offsets at = deep.step * i + across.step * j;
          for (const Tap& tap : sweeper_.line_.taps)
            *end++ = {tap.source + at.source, tap.weight + at.weight, tap.shift, tap.pattern};
        }
      }
      sweep.taps = {taps_, end};
      if (plan.lanes != Lanes::kRow) return slide(block, origin + plane + row);
      const Offsets member{0, out_.channel, weights.output, 1};
      sweep.groups = {block.groups,
                      {problem.inputs * sweeper_.source_.channel, problem.outputs * out_.channel,
                       weights.group, problem.outputs}};
      for (Dim i = 0; i < problem.outputs; ++i) slide(block, origin + plane + row + member * i);
    };
    if (plan.slide == kWidth) return runs(kHeight, sweep.rows, sweep_rows);
    if (plan.lanes == Lanes::kChannels) return runs(kWidth, sweep.rows, sweep_rows);
    sweep_rows({}, {});
  });
}

void Sweeper::Pass::slide(const Block& block, Offsets origin) {
  const Arrangement& plan = sweeper_.plan;
  const LineLayout& line = sweeper_.line_;
  const auto run = [&](Offsets at, Loop slide, Range vectors) {
    if (slide.range.empty() || vectors.empty()) return;
    sweep.origin = at;
    sweep.slide = slide;
    sweep.vectors = {vectors, line.step};
    plan.kernel->run(sweep);
  };
  if (plan.slides_along_line()) {
    static constexpr Segment kOneTap{0, 0, {0, Line::kMaxPosition}, 1};
    sweep.segments = {&kOneTap, 1};
    const Range all = vectors_;
    const Dim begin = std::clamp(line.interior.begin, all.begin, all.end);
    const Dim end = std::clamp(line.interior.end, begin, all.end);
    run(origin, {}, {all.begin, begin});
    run(origin, {{0, end - begin}, line.step}, {begin, begin + 1});
    run(origin, {}, {end, all.end});
    return;
  }
  const int axis = plan.slide;
  const SlideSteps& steps = plan.steps;
  const Offsets step{steps.source * sweeper_.source_.pixel[axis], steps.output * out_.pixel[axis],
                     steps.tap * sweeper_.weights_.tap[axis]};
  for (const Phase& phase : sweeper_.slide_.phases) {
    sweep.segments =
        std::span(sweeper_.slide_.segments).subspan(phase.segments.begin, phase.segments.size());
    const Range outputs =
        indices_among(block.pixels[axis], phase.output, steps.output, phase.outputs);
    run(origin + Offsets{0, phase.output * out_.pixel[axis]}, {outputs, step}, vectors_);
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
