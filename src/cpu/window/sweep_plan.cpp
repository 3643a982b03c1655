#include "cpu/window/sweep_plan.hpp"

#include <numeric>
#include <utility>

#include "cpu/epilogue.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/sweeper.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

class SweepPlan final : public Plan {
 public:
  SweepPlan(const Operation&, Problem, const Arrangement&, Weights, Real divisor);

  void run(const Buffers& buffers) const override {
    const int parts = threads_for(plan_.cycles);
    parallel_for(parts, [&](int part) { run_blocks(buffers, part, parts); });
  }

 private:
  void run_blocks(const Buffers&, int part, int parts) const;
  void pack_weights(const Real* weights, Range groups, Real* packed) const;
  void repeat_for_pixels(Real* vectors, Dim count) const;
  void finish(const Buffers&, const Block&, const View<Real>& values) const;
  void scatter_winners(const Buffers&, const Block&, const View<int32_t>& winners) const;

  Sweeper sweeper_;
  const Problem& problem_ = sweeper_.problem;
  const Arrangement& plan_ = sweeper_.plan;

  Epilogue epilogue_;
  Slot src_, dst_, weights_slot_, workspace_;
  Weights weights_;
  Real divisor_;
  bool writes_directly_;

  Dim packed_size_ = 0, packed_blocks_ = 0;
  Strides winners_;
  bool winners_are_bytes_ = false;
  std::vector<Real> tap_indices_;
};

Epilogue make_epilogue(const Operation& op, const Arrangement& plan) {
  const bool weighs = op.has(DNNL_ARG_WEIGHTS);
  const Epilogue::Inlining inlining{weighs ? 1 : -1, weighs && plan.writes_directly};
  const SmallVector<int> pixels = pixel_axes(op);
  if (plan.lanes != Lanes::kRow) return {op, pixels, {1}, inlining};
  return {op, {0, 1}, {pixels.begin() + 1, pixels.end()}, inlining};
}

SweepPlan::SweepPlan(const Operation& op, Problem problem, const Arrangement& plan, Weights weights,
                     Real divisor)
    : sweeper_(std::move(problem), plan, weights.strides),
      epilogue_(make_epilogue(op, plan)),
      src_(op.slot(DNNL_ARG_SRC)),
      dst_(op.slot(DNNL_ARG_DST)),
      weights_slot_(op.slot(DNNL_ARG_WEIGHTS)),
      workspace_(op.slot(DNNL_ARG_WORKSPACE)),
      weights_(weights),
      divisor_(divisor),
      writes_directly_(plan.writes_directly) {
  name = sweeper_.name();
  if (weights.packs) {
    constexpr Dim kMaxPacked = (2 << 20) / sizeof(Real);
    packed_size_ = ceil_div(plan.block_groups, plan.groups) * weights.strides.group;
    packed_blocks_ =
        std::clamp<Dim>(kMaxPacked / packed_size_, 1, ceil_div(problem_.groups, plan.block_groups));
  }

  if (workspace_ != kNoSlot) {
    const Layout& workspace = op.layout(DNNL_ARG_WORKSPACE);
    winners_ = problem_.strides(workspace);
    winners_are_bytes_ = workspace.type == dnnl_u8;
    writes_directly_ = writes_directly_ && winners_ == problem_.dst;
    tap_indices_.resize(static_cast<size_t>(problem_.taps()));
    std::iota(tap_indices_.begin(), tap_indices_.end(), Real{0});
  }
}

void SweepPlan::run_blocks(const Buffers& buffers, int part, int parts) const {
  Arena arena;
  const bool direct = writes_directly_ && !epilogue_.reads_destination(buffers);
  const bool finished = direct && epilogue_.is_all_inlined();
  const bool locates = workspace_ != kNoSlot, weighs = weights_slot_ != kNoSlot;
  Sweeper::Pass pass(sweeper_, arena, buffers.at<Real>(src_),
                     direct ? buffers.at<Real>(dst_) : nullptr);
  int32_t* const staged_winners =
      arena.take<int32_t>(locates && !direct ? sweeper_.staged_out_size() : 0);
  Real* const packed = arena.take<Real>(packed_size_ * packed_blocks_);
  Dim* const packed_groups = arena.take<Dim>(packed_blocks_);
  std::fill_n(packed_groups, packed_blocks_, -1);

  Sweep& sweep = pass.sweep;
  sweep.weights = weights_.packs ? packed
                  : weighs       ? buffers.at<Real>(weights_slot_)
                                 : tap_indices_.data();
  sweep.broadcasts = !weighs || plan_.lanes == Lanes::kRow;
  sweep.finish = epilogue_.inlined(buffers);
  sweep.divisor = divisor_;
  sweep.winners = locates && direct ? buffers.at<void>(workspace_) : staged_winners;
  sweep.winners_are_bytes = winners_are_bytes_ && direct;
  if (plan_.lanes == Lanes::kPixels && sweep.finish.bias) {
    Real* const bias = arena.take<Real>(kernels().lanes);
    std::copy_n(sweep.finish.bias, problem_.channels(), bias);
    repeat_for_pixels(bias, 1);
    sweep.finish.bias = bias;
  }

  // Squares keep nothing in cache but for the epilogue, and every cut leaves some of them short.
  const bool is_one_block = finished && plan_.in_squares && plan_.block_groups == problem_.groups;
  const Blocks blocks(problem_, is_one_block ? problem_.sizes(&SlidingAxis::outputs) : plan_.block,
                      plan_.block_groups, plan_.in_strips, finished ? plan_.block_images : 1);
  blocks.for_each(part, parts, [&](const Block& block) {
    Dim weights = 0;
    if (weights_.packs) {
      const Dim slot = block.groups.begin / plan_.block_groups % packed_blocks_;
      if (std::exchange(packed_groups[slot], block.groups.begin) != block.groups.begin)
        pack_weights(buffers.at<Real>(weights_slot_), block.groups, packed + slot * packed_size_);
      weights = slot * packed_size_ - block.groups.begin / plan_.groups * weights_.strides.group;
    }
    const View<Real> out = pass.out(block);
    pass.run(block, weights);
    if (!finished) finish(buffers, block, out);
    if (locates && !direct)
      scatter_winners(buffers, block, {staged_winners, out.strides, out.origin});
  });
}

void SweepPlan::pack_weights(const Real* weights, Range groups, Real* packed) const {
  const Dim lanes = kernels().lanes, rows = static_cast<Dim>(problem_.taps());
  for (Dim group = groups.begin; group < groups.end; group += plan_.groups) {
    const Dim channels = std::min(plan_.groups, groups.end - group) * problem_.outputs;
    if (channels < lanes) std::fill_n(packed, rows * lanes, Real{0});
    const Real* first = weights + group * problem_.outputs * weights_.channel_stride;
    kernels().map.copy({first, weights_.tap_stride, weights_.channel_stride}, {packed, lanes}, rows,
                       channels);
    if (plan_.lanes == Lanes::kPixels) repeat_for_pixels(packed, rows);
    packed += rows * lanes;
  }
}

/// Each of `count` vectors holds one pixel's values, and is to hold them for each of its pixels.
void SweepPlan::repeat_for_pixels(Real* vectors, Dim count) const {
  const Dim channels = problem_.channels();
  for (; count > 0; --count, vectors += kernels().lanes)
    for (Dim lane = channels; lane < plan_.width; ++lane) vectors[lane] = vectors[lane - channels];
}

void SweepPlan::finish(const Buffers& buffers, const Block& block, const View<Real>& values) const {
  const Spatial sizes = problem_.sizes(&SlidingAxis::outputs), flat = dense_strides(sizes, 1);
  const Range outputs = block.channels(problem_.outputs);
  for_each_stretch(block.pixels, flat, values.strides.pixel, [&](const Spatial& pixel, Dim count) {
    Real* const first = values.at(block.image, outputs.begin, pixel);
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
                         const int32_t* from = staged.at(0, channel, at);
                         T* first = to.at(block.image, channel, at);
                         for (Dim i = 0; i < count; ++i) first[i * to_step] = from[i * from_step];
                       });
  };
  winners_are_bytes_ ? scatter(View<uint8_t>{buffers.at<uint8_t>(workspace_), winners_})
                     : scatter(View<int32_t>{buffers.at<int32_t>(workspace_), winners_});
}

}  // namespace

std::unique_ptr<Plan> sweep_plan(const Operation& op, Problem problem, const Arrangement& plan,
                                 Weights weights, Real divisor) {
  return std::make_unique<SweepPlan>(op, std::move(problem), plan, weights, divisor);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
