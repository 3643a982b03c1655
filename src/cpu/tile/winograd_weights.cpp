#include "core/error.hpp"
#include "core/winograd_code.hpp"
#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/winograd.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// The taps of input channels that stay in L1 when they are packed.
constexpr Dim kPackedTaps = 9 * 16;

Dim packed_inputs(const Filters& filters) { return std::max<Dim>(kPackedTaps / filters.taps, 4); }

/// Reorders into the blocked tensor, then derives the appendix from it.
class StoringPlan final : public Plan {
 public:
  StoringPlan(const Operation& op, KernelPieces pieces, std::unique_ptr<Plan> reorder)
      : reorder_(std::move(reorder)),
        weights_(op, DNNL_ARG_DST, std::move(pieces), true),
        destination_(op.slot(DNNL_ARG_DST)),
        appendix_(appendix_of(op.layout(DNNL_ARG_DST))) {
    name = "winograd";
    scratchpad_bytes = reorder_->scratchpad_bytes;
  }

  void run(const Buffers& buffers) const override {
    reorder_->run(buffers);
    weights_.transform_all(buffers, buffers.at<Real>(destination_) + appendix_);
  }

 private:
  std::unique_ptr<Plan> reorder_;
  WinogradWeights weights_;
  Slot destination_;
  Dim appendix_;
};

}  // namespace

WinogradWeights::WinogradWeights(const Operation& op, int id, KernelPieces cut, bool is_stored)
    : pieces(std::move(cut)),
      filters(op.layout(id),
              std::ranges::count_if(pieces.axes, [](auto& a) { return a.index >= 0; })),
      points(pieces.count() * pieces.points),
      factor_(filters.factor(op, id)),
      converter_(kernels().map.converter(op.layout(id).type)),
      group_stride_(filters.group_stride(op.layout(id))),
      is_mirrored_(op.kind == dnnl_deconvolution),
      width(factor_.panel ? factor_.panel : panel_width(filters.outputs)),
      panels(ceil_div(filters.outputs, width)),
      // A spare line keeps the points, which are written together, in different sets of the cache.
      point_stride_(filters.inputs * width + (is_stored ? 0 : kLineValues)) {}

Dim WinogradWeights::columns_of(Range outputs) const {
  if (factor_.panel && outputs.end == filters.outputs) return panels * width - outputs.begin;
  const Kernels& table = kernels();
  return !factor_.panel && table.tile.reads_whole_vectors ? round_up(outputs.size(), table.lanes)
                                                          : outputs.size();
}

Grid<const Real> WinogradWeights::taps(const Buffers& buffers, Dim group, Range outputs,
                                       Range inputs, Arena& arena) const {
  const Dim first = group * group_stride_ + factor_.offset(outputs.begin, 0, inputs.begin) +
                    (factor_.panel ? outputs.begin % width : 0);
  const Dim count = filters.taps, depth = inputs.size();
  const Dim cols = factor_.panel ? columns_of(outputs) : outputs.size();
  const Real* from = buffers.at<Real>(factor_.slot) + first;
  Factor factor = factor_;
  if (converter_) {
    const void* tensor = buffers.arguments[factor_.slot];
    Real* converted = arena.take<Real>(count * depth * cols);
    if (!factor_.panel && factor_.depth_stride == count * factor_.tap_stride) {
      converter_->load(tensor, {first, factor_.stride, factor_.tap_stride}, converted, cols,
                       depth * count);
      factor = {.stride = depth * count, .depth_stride = count, .tap_stride = 1};
    } else {
      for (Dim tap = 0; tap < count; ++tap) {
        converter_->load(tensor,
                         {first + tap * factor_.tap_stride, factor_.depth_stride, factor_.stride},
                         converted + tap * depth * cols, depth, cols);
      }
      factor = {.stride = 1, .depth_stride = cols, .tap_stride = depth * cols};
    }
    from = converted;
  }
  const Grid<const Real> taps = factor_.panel
                                    ? Grid<const Real>{from, factor.tap_stride, factor.depth_stride}
                                    : pack_panel(from, factor, count, depth, cols, width,
                                                 arena.take<Real>(count * depth * width));
  if (!is_mirrored_) return taps;
  return {&taps(count - 1, 0), -taps.row_stride, taps.col_stride};
}

void WinogradWeights::transform(const Buffers& buffers, Dim group, Range outputs, Range inputs,
                                Grid<Real> to) const {
  const Dim cols = columns_of(outputs);
  inputs.in_pieces(packed_inputs(filters), [&](Range some) {
    Arena arena;
    const Grid<const Real> kernel = taps(buffers, group, outputs, some, arena);
    for (Dim i = 0; i < pieces.count(); ++i) {
      pieces.form().weights(
          pieces.taps_of(pieces.list[i], kernel.data, kernel.row_stride), kernel.col_stride,
          to.from(i * pieces.points, some.begin - inputs.begin), some.size(), cols);
    }
  });
}

void WinogradWeights::transform_all(const Buffers& buffers, Real* to) const {
  const Dim most = packed_inputs(filters), parts = ceil_div(filters.inputs, most);
  parallel_ranges(filters.groups * panels * parts, transform_cycles(), [&](Range mine) {
    for (Dim i = mine.begin; i < mine.end; ++i) {
      const Dim group = i / parts / panels, panel = i / parts % panels, first = i % parts * most;
      const Range outputs{panel * width, std::min((panel + 1) * width, filters.outputs)};
      transform(buffers, group, outputs, {first, std::min(first + most, filters.inputs)},
                part_of(to, group, outputs).from(0, first));
    }
  });
}

double WinogradWeights::transform_cycles() const {
  return 3. * transformed_size() / kernels().lanes;
}

Planned plan_winograd_weights(Operation& op) {
  const Layout& weights = op.layout(DNNL_ARG_DST);
  if (weights.winograd_tile == 0) return decline("not into Winograd weights");
  const int m = WinogradCode::of(weights.winograd_tile).tile;
  if (m != 2 && m != 4) fail(dnnl_unimplemented, "no reorder makes the weights of F(", m, ", 3)");
  KernelPieces pieces(weights);
  if (pieces.code() != weights.winograd_tile || (pieces.is_line() && m != 4) ||
      !Filters(weights, weights.ndims - weights.block_axes[0] - 2).tap_stride(weights))
    fail(dnnl_unimplemented, "no reorder makes this transform of these weights");
  Operation blocked = op;
  blocked.layout(DNNL_ARG_DST) = weights.without_winograd();
  return {std::make_unique<StoringPlan>(op, std::move(pieces), device().plan(blocked))};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
