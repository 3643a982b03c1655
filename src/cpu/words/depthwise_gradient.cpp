// The gradient of depthwise weights from channels-last bf16, which is read where it lies.
#include "cpu/device.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/pixels.hpp"
#include "cpu/tile/slices.hpp"
#include "cpu/words/shape.hpp"
#include "ops/program.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Pixels whose sums are made in one chain, and which stay in cache for all their channels.
constexpr Dim kChunk = 256;

/// Reads the source in slot 0 and the destination's gradient in slot 1. Writes to slot 2 one
/// gradient, by (tap, channel), for each slice of the pixels.
class DepthwiseGradient final : public Plan {
 public:
  DepthwiseGradient(const Operation& forward, Dim slices)
      : pixels_(forward, true), filters_(forward), slices_(slices) {
    name = "words_depthwise";
  }

  void run(const Buffers& buffers) const override {
    const Dim blocks = ceil_div(filters_.groups, width_);
    const double cycles = double(pixels_.count()) * blocks * (filters_.taps + 1);
    parallel_ranges(slices_ * blocks, cycles, [&](Range mine) {
      for (Dim slice = mine.begin / blocks; slice * blocks < mine.end; ++slice) {
        const Range own = (mine - slice * blocks) & Range{0, blocks};
        sum_slice(buffers, slice,
                  {own.begin * width_, std::min(own.end * width_, filters_.groups)});
      }
    });
  }

 private:
  void sum_slice(const Buffers& buffers, Dim slice, Range channels) const {
    Arena arena;
    auto* const taps = arena.take<TileTap>(filters_.taps);
    auto* const listed = arena.take<PixelSteps>(kChunk);
    auto* const lines = arena.take<Correlation::Line>(kChunk);
    Real* const totals = buffers.at<Real>(2) + slice * filters_.taps * filters_.groups;
    clear({totals + channels.begin, filters_.groups}, filters_.taps, channels.size());
    const Range all = Range{0, pixels_.count()}.piece(slice, slices_);
    pixels_.for_each_region([&](const Region& region) {
      const Range mine = (all - region.first) & Range{0, region.pixels};
      if (mine.empty()) return;
      const Dim live = pixels_.list_taps(region, {0, filters_.taps}, filters_.groups, taps);
      mine.in_pieces(even_piece(mine.size(), kChunk), [&](Range chunk) {
        PixelSteps step;
        const Dim count = pixels_.list_lines(region, chunk, listed, step);
        for (Dim i = 0; i < count; ++i) lines[i] = {listed[i].count, listed[i].src, listed[i].dst};
        channels.in_pieces(width_, [&](Range some) {
          const Dim first = some.end - width_;  // A short last block reaches back.
          kernels().words->correlate(
              {buffers.at<uint16_t>(0) + first, buffers.at<uint16_t>(1) + first, step.src, step.dst,
               std::span(lines, count), std::span(taps, live), totals + first, some.begin - first});
        });
      });
    });
  }

  const Pixels pixels_;
  const Filters filters_;
  const Dim slices_, width_ = 2 * Dim{kernels().lanes};
};

}  // namespace

std::unique_ptr<Plan> plan_depthwise_gradient(Operation& op) {
  const Layout &src = op.layout(DNNL_ARG_SRC), &diff_dst = op.layout(DNNL_ARG_DIFF_DST);
  Layout& weights = op.layout(DNNL_ARG_DIFF_WEIGHTS);
  const Filters filters(weights, op.window.axes);
  const auto suits = [](const Layout& data) {
    return data.type == dnnl_bf16 && data.is_plain() && data.strides[1] == 1 && data.elements() > 0;
  };
  if (filters.inputs != 1 || filters.outputs != 1 || filters.groups < 2 * Dim{kernels().lanes} ||
      !suits(src) || !suits(diff_dst) || weights.type == dnnl_f64)
    return nullptr;

  op.algorithm = dnnl_convolution_direct;
  if (weights.is_any()) weights = weights.row_major();
  const Dim slices = most_slices(filters, diff_dst.elements() / filters.groups / (2 * kChunk));
  // A group's one output leaves its axis free for the slices.
  const auto by_taps = [&](Dim count) {
    Dims dims = weights.dims;
    dims[1] = count;
    SmallVector<int> order;
    for (int axis = 1; axis <= weights.ndims; ++axis) order.push_back(axis % weights.ndims);
    return Layout::ordered(std::span(dims).first(weights.ndims), kRealType, order);
  };
  auto program = std::make_unique<ops::Program>(device());
  const ops::View partial = program->temporary(by_taps(slices));
  program->add(std::make_unique<DepthwiseGradient>(forward_of(op), slices),
               {ops::View::of(op, DNNL_ARG_SRC), ops::View::of(op, DNNL_ARG_DIFF_DST), partial});
  const ops::View sum = slices > 1 ? program->temporary(by_taps(1)) : partial;
  if (slices > 1) {
    program->add({.kind = dnnl_reduction, .algorithm = dnnl_reduction_sum},
                 {{DNNL_ARG_SRC, partial}}, {{DNNL_ARG_DST, sum}});
  }
  program->add_reorder(sum, ops::View::of(op, DNNL_ARG_DIFF_WEIGHTS));
  return program;
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
