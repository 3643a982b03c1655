#include "cpu/window/sweep_plan.hpp"

#include <numeric>
#include <utility>

#include "cpu/epilogue.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/blocks.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// A tensor or a staged part of one, as offsets from a buffer.
template <class T>
struct View {
  T* data;
  Strides strides;
  Dim origin = 0;  ///< of index 0, which a part need not hold

  Dim offset(Dim image, Dim channel, const Spatial& pixel) const {
    return origin + image * strides.image + channel * strides.channel + dot(pixel, strides.pixel);
  }
};

template <class T>
View<T> staged_view(T* buffer, const Strides& strides, Dim channel, const Box& box) {
  return {buffer, strides, -(channel * strides.channel + dot(corner(box), strides.pixel))};
}

Strides channels_last(const Spatial& sizes, Dim pitch) {
  return {0, 1, dense_strides(sizes, pitch)};
}

class SweepPlan final : public Plan {
 public:
  SweepPlan(const Operation&, Problem, const Arrangement&, Weights, float divisor);

  void run(const Buffers& buffers) const override {
    const int parts = threads_for(plan_.cycles);
    parallel_for(parts, [&](int part) { run_blocks(buffers, part, parts); });
  }

 private:
  void run_blocks(const Buffers&, int part, int parts) const;
  void pack_weights(const float* weights, Range groups, float* packed) const;
  void repeat_for_pixels(float* vectors, Dim count) const;
  View<const float> stage_source(const View<const float>&, const Block&, float* buffer) const;
  void sweep_block(Sweep&, const Block&, Offsets origin, const Strides& out, Tap* taps) const;
  void slide(Sweep&, const Block&, Offsets origin, const Strides& out) const;
  void finish(const Buffers&, const Block&, const View<float>& values) const;
  void scatter_winners(const Buffers&, const Block&, const View<int32_t>& winners) const;

  Range channels(const Block& block, Dim per_group) const {
    return {block.groups.begin * per_group, block.groups.end * per_group};
  }
  Dim taps() const { return static_cast<Dim>(problem_.taps()); }

  Problem problem_;
  Arrangement plan_;
  Weights weights_;
  float divisor_;
  Slot src_, dst_, weights_slot_, workspace_;
  Strides source_, staged_out_, winners_;
  Dim staged_source_size_ = 0, staged_out_size_ = 0;
  Dim packed_size_ = 0, packed_blocks_ = 0;
  bool winners_are_bytes_ = false;
  std::vector<float> tap_indices_;

  LineLayout line_;
  Slide slide_;
  Lookahead lookahead_;
  Blocks blocks_;
  Epilogue epilogue_;
};

Strides kernel_source(const Problem& problem, const Arrangement& plan) {
  if (!plan.stages_source) return problem.src;
  return channels_last(staged_sizes(problem, plan), staged_pitch(problem, plan));
}

Epilogue make_epilogue(const Operation& op, Lanes lanes) {
  const Epilogue::Inlining inlining{op.has(DNNL_ARG_WEIGHTS) ? 1 : -1};
  const SmallVector<int> pixels = pixel_axes(op);
  if (lanes != Lanes::kRow) return {op, pixels, {1}, inlining};
  return {op, {0, 1}, {pixels.begin() + 1, pixels.end()}, inlining};
}

SweepPlan::SweepPlan(const Operation& op, Problem problem, const Arrangement& plan, Weights weights,
                     float divisor)
    : problem_(std::move(problem)),
      plan_(plan),
      weights_(weights),
      divisor_(divisor),
      src_(op.slot(DNNL_ARG_SRC)),
      dst_(op.slot(DNNL_ARG_DST)),
      weights_slot_(op.slot(DNNL_ARG_WEIGHTS)),
      workspace_(op.slot(DNNL_ARG_WORKSPACE)),
      source_(kernel_source(problem_, plan)),
      line_(problem_, plan, source_, weights.strides),
      lookahead_(problem_, plan, line_),
      blocks_(problem_, plan),
      epilogue_(make_epilogue(op, plan.lanes)) {
  constexpr const char* kNames[]{"window:channels", "window:row", "window:pixels"};
  name = plan.stages_source ? "window:staged" : kNames[static_cast<int>(plan.lanes)];
  line_.line.patterns = line_.patterns.data();
  if (!plan.slides_along_line())
    slide_ = slide_along(problem_.axes[plan.slide], problem_.transposed, plan.steps,
                         source_.pixel[plan.slide], weights.strides.tap[plan.slide]);

  if (plan.stages_source)
    staged_source_size_ = volume(staged_sizes(problem_, plan)) * source_.pixel[kWidth];
  Dim channels = plan.block_groups * problem_.outputs;
  if (plan.lanes == Lanes::kChannels) channels = round_up(channels, kernels().lanes);
  staged_out_size_ = channels * volume(plan.block);
  staged_out_ = plan.lanes == Lanes::kRow
                    ? Strides{0, volume(plan.block), dense_strides(plan.block, 1)}
                    : channels_last(plan.block, channels);

  if (weights.packs) {
    constexpr Dim kMaxPacked = 1 << 19;
    packed_size_ = ceil_div(plan.block_groups, plan.groups) * weights.strides.group;
    packed_blocks_ =
        std::clamp<Dim>(kMaxPacked / packed_size_, 1, ceil_div(problem_.groups, plan.block_groups));
  }
  if (workspace_ != kNoSlot) {
    const Layout& workspace = op.layout(DNNL_ARG_WORKSPACE);
    winners_ = problem_.strides(workspace);
    winners_are_bytes_ = workspace.type == dnnl_u8;
    plan_.writes_directly = plan.writes_directly && winners_ == problem_.dst;
    tap_indices_.resize(taps());
    std::iota(tap_indices_.begin(), tap_indices_.end(), 0.0f);
  }
}

void SweepPlan::run_blocks(const Buffers& buffers, int part, int parts) const {
  Arena arena;
  const Dim lanes = kernels().lanes;
  const bool direct = plan_.writes_directly && !epilogue_.reads_destination(buffers);
  const bool finished = direct && epilogue_.is_all_inlined();
  const bool locates = workspace_ != kNoSlot, weighs = weights_slot_ != kNoSlot;
  Tap* const tap_list = arena.take<Tap>(taps());
  float* const staged_source = arena.take(staged_source_size_);
  float* const staged_out = arena.take(direct ? 0 : staged_out_size_);
  int32_t* const staged_winners = arena.take<int32_t>(locates && !direct ? staged_out_size_ : 0);
  float* const packed = arena.take(packed_size_ * packed_blocks_);
  Dim* const packed_groups = arena.take<Dim>(packed_blocks_);
  std::fill_n(packed_groups, packed_blocks_, -1);

  Sweep sweep{.weights = weights_.packs ? packed
                         : weighs       ? buffers.at(weights_slot_)
                                        : tap_indices_.data(),
              .broadcasts = !weighs || plan_.lanes == Lanes::kRow,
              .finish = epilogue_.inlined(buffers),
              .divisor = divisor_,
              .winners = locates && direct ? buffers.at<void>(workspace_) : staged_winners,
              .winners_are_bytes = winners_are_bytes_ && direct,
              .line = line_.line,
              .ahead = {lookahead_.sources.begin(), lookahead_.sources.end()},
              .out_ahead = direct ? lookahead_.out : 0};
  if (plan_.lanes == Lanes::kPixels && sweep.finish.bias) {
    float* const bias = arena.take(lanes);
    std::copy_n(sweep.finish.bias, problem_.channels(), bias);
    repeat_for_pixels(bias, 1);
    sweep.finish.bias = bias;
  }

  blocks_.for_each(part, parts, [&](const Block& block) {
    Offsets origin;
    if (weights_.packs) {
      const Dim slot = block.groups.begin / plan_.block_groups % packed_blocks_;
      if (std::exchange(packed_groups[slot], block.groups.begin) != block.groups.begin)
        pack_weights(buffers.at(weights_slot_), block.groups, packed + slot * packed_size_);
      origin.weight = slot * packed_size_ - block.vectors.begin * line_.step.weight;
    }
    View<const float> source{buffers.at(src_), problem_.src};
    if (plan_.stages_source) {
      source = stage_source(source, block, staged_source);
      sweep.line.sources = block.groups.end * problem_.inputs;
    }
    const Dim channel = block.groups.begin * problem_.outputs;
    const View<float> out = direct ? View<float>{buffers.at(dst_), problem_.dst}
                                   : staged_view(staged_out, staged_out_, channel, block.pixels);
    sweep.source = source.data;
    sweep.out = out.data;
    origin.source = source.offset(block.image, 0, {});
    origin.out = out.offset(block.image, 0, {});
    sweep_block(sweep, block, origin, out.strides, tap_list);
    if (!finished) finish(buffers, block, out);
    if (locates && !direct)
      scatter_winners(buffers, block, {staged_winners, out.strides, out.origin});
  });
}

void SweepPlan::pack_weights(const float* weights, Range groups, float* packed) const {
  const Dim lanes = kernels().lanes, rows = taps();
  for (Dim group = groups.begin; group < groups.end; group += plan_.groups) {
    const Dim channels = std::min(plan_.groups, groups.end - group) * problem_.outputs;
    if (channels < lanes) std::fill_n(packed, rows * lanes, 0.0f);
    const float* first = weights + group * problem_.outputs * weights_.channel_stride;
    kernels().map.copy({first, weights_.tap_stride, weights_.channel_stride}, {packed, lanes}, rows,
                       channels);
    if (plan_.lanes == Lanes::kPixels) repeat_for_pixels(packed, rows);
    packed += rows * lanes;
  }
}

/// Each of `count` vectors holds one pixel's values, and is to hold them for each of its pixels.
void SweepPlan::repeat_for_pixels(float* vectors, Dim count) const {
  const Dim channels = problem_.channels();
  for (; count > 0; --count, vectors += kernels().lanes)
    for (Dim lane = channels; lane < plan_.width; ++lane) vectors[lane] = vectors[lane - channels];
}

View<const float> SweepPlan::stage_source(const View<const float>& source, const Block& block,
                                          float* buffer) const {
  Box box;
  for (int i = 0; i < 3; ++i) box[i] = staged_sources(problem_, i, block.pixels[i]);
  const Range inputs = channels(block, problem_.inputs);
  const View<float> staged = staged_view(buffer, source_, inputs.begin, box);
  for_each_stretch(box, source.strides.pixel, source_.pixel, [&](const Spatial& pixel, Dim count) {
    const float* from = source.data + source.offset(block.image, inputs.begin, pixel);
    kernels().map.copy({from, source.strides.pixel[kWidth], source.strides.channel},
                       {buffer + staged.offset(0, inputs.begin, pixel), source_.pixel[kWidth]},
                       count, inputs.size());
  });
  return {buffer, source_, staged.origin};
}

/// Along the axes that are neither the line's nor the sliding one, each run has its own taps.
void SweepPlan::sweep_block(Sweep& sweep, const Block& block, Offsets origin, const Strides& out,
                            Tap* taps) const {
  const Spatial &source = source_.pixel, &weight = weights_.strides.tap;
  const auto for_each_run = [&](int index, Loop& loop, const auto& body) {
    const SlidingAxis& axis = problem_.axes[index];
    const Offsets tap_step{axis.source_tap_step * source[index], 0, axis.tap_step * weight[index]};
    loop.step = {axis.source_step * source[index], axis.output_step * out.pixel[index]};
    for (const Run& run : axis.runs) {
      loop.range = indices_among(block.pixels[index], run.output, axis.output_step, run.outputs);
      if (loop.range.empty()) continue;
      body(Offsets{run.source * source[index], run.output * out.pixel[index],
                   run.tap * weight[index]},
           Loop{{0, run.taps}, tap_step});
    }
  };
  for_each_run(kDepth, sweep.planes, [&](Offsets plane, Loop deep) {
    const auto sweep_rows = [&](Offsets row, Loop across) {
      Tap* end = taps;
      for (Dim i = 0; i < deep.range.end; ++i) {
        for (Dim j = 0; j < across.range.end; ++j) {
          const Offsets at = deep.step * i + across.step * j;
          for (const Tap& tap : line_.taps)
            *end++ = {tap.source + at.source, tap.weight + at.weight, tap.shift, tap.pattern};
        }
      }
      sweep.taps = {taps, end};
      if (plan_.lanes != Lanes::kRow) return slide(sweep, block, origin + plane + row, out);
      const Offsets member{0, out.channel, weights_.strides.output, 1};
      sweep.groups = {block.groups,
                      {problem_.inputs * source_.channel, problem_.outputs * out.channel,
                       weights_.strides.group, problem_.outputs}};
      for (Dim i = 0; i < problem_.outputs; ++i)
        slide(sweep, block, origin + plane + row + member * i, out);
    };
    if (plan_.slide == kWidth) return for_each_run(kHeight, sweep.rows, sweep_rows);
    if (plan_.lanes == Lanes::kChannels) return for_each_run(kWidth, sweep.rows, sweep_rows);
    sweep_rows({}, {});
  });
}

void SweepPlan::slide(Sweep& sweep, const Block& block, Offsets origin, const Strides& out) const {
  const auto run = [&](Offsets at, Loop slide, Range vectors) {
    if (slide.range.empty() || vectors.empty()) return;
    sweep.origin = at;
    sweep.slide = slide;
    sweep.vectors = {vectors, line_.step};
    plan_.kernel->run(sweep);
  };
  if (plan_.slides_along_line()) {
    static constexpr Segment kOneTap{0, 0, {0, Line::kMaxPosition}, 1};
    sweep.segments = {&kOneTap, 1};
    const Range all = block.vectors;
    const Dim begin = std::clamp(line_.interior.begin, all.begin, all.end);
    const Dim end = std::clamp(line_.interior.end, begin, all.end);
    run(origin, {}, {all.begin, begin});
    run(origin, {{0, end - begin}, line_.step}, {begin, begin + 1});
    run(origin, {}, {end, all.end});
    return;
  }
  const int axis = plan_.slide;
  const SlideSteps& steps = plan_.steps;
  const Offsets step{steps.source * source_.pixel[axis], steps.output * out.pixel[axis],
                     steps.tap * weights_.strides.tap[axis]};
  for (const Phase& phase : slide_.phases) {
    sweep.segments =
        std::span(slide_.segments).subspan(phase.segments.begin, phase.segments.size());
    const Range outputs =
        indices_among(block.pixels[axis], phase.output, steps.output, phase.outputs);
    run(origin + Offsets{0, phase.output * out.pixel[axis]}, {outputs, step}, block.vectors);
  }
}

void SweepPlan::finish(const Buffers& buffers, const Block& block,
                       const View<float>& values) const {
  const Spatial sizes = problem_.sizes(&SlidingAxis::outputs), flat = dense_strides(sizes, 1);
  const Range outputs = channels(block, problem_.outputs);
  for_each_stretch(block.pixels, flat, values.strides.pixel, [&](const Spatial& pixel, Dim count) {
    float* const first = values.data + values.offset(block.image, outputs.begin, pixel);
    if (plan_.lanes == Lanes::kRow)
      epilogue_.run(buffers, {first, values.strides.channel},
                    {block.image * problem_.channels() + outputs.begin, outputs.size()},
                    {dot(pixel, flat), count});
    else
      epilogue_.run(buffers, {first, values.strides.pixel[kWidth]},
                    {block.image * volume(sizes) + dot(pixel, flat), count},
                    {outputs.begin, outputs.size()});
  });
}

void SweepPlan::scatter_winners(const Buffers& buffers, const Block& block,
                                const View<int32_t>& staged) const {
  const auto scatter = [&]<class T>(const View<T>& to) {
    const Dim from_step = staged.strides.pixel[kWidth], to_step = to.strides.pixel[kWidth];
    for (Dim channel = block.groups.begin; channel < block.groups.end; ++channel)
      for_each_stretch(block.pixels, staged.strides.pixel, to.strides.pixel,
                       [&](const Spatial& at, Dim count) {
                         const int32_t* from = staged.data + staged.offset(0, channel, at);
                         T* first = to.data + to.offset(block.image, channel, at);
                         for (Dim i = 0; i < count; ++i) first[i * to_step] = from[i * from_step];
                       });
  };
  winners_are_bytes_ ? scatter(View<uint8_t>{buffers.at<uint8_t>(workspace_), winners_})
                     : scatter(View<int32_t>{buffers.at<int32_t>(workspace_), winners_});
}

}  // namespace

std::unique_ptr<Plan> sweep_plan(const Operation& op, Problem problem, const Arrangement& plan,
                                 Weights weights, float divisor) {
  return std::make_unique<SweepPlan>(op, std::move(problem), plan, weights, divisor);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
