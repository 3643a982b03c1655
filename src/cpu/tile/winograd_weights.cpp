#include "core/error.hpp"
#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/winograd.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// The input channels whose packed taps stay in L1.
constexpr Dim kPackedInputs = 16;

/// Reorders into the blocked tensor, then derives the appendix from it.
class StoringPlan final : public Plan {
 public:
  StoringPlan(const Operation& op, std::unique_ptr<Plan> reorder)
      : reorder_(std::move(reorder)),
        weights_(op, DNNL_ARG_DST, op.layout(DNNL_ARG_DST).winograd_tile),
        destination_(op.slot(DNNL_ARG_DST)),
        appendix_(op.layout(DNNL_ARG_DST).appendix_offset()) {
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

WinogradWeights::WinogradWeights(const Operation& op, int id, int m)
    : filters(op.layout(id), 2),
      m(m),
      points((m + 2) * (m + 2)),
      factor_(filters.factor(op, id)),
      group_stride_(filters.group_stride(op.layout(id))),
      is_mirrored_(op.kind == dnnl_deconvolution),
      width(factor_.panel ? factor_.panel : panel_width(filters.outputs)),
      panels(ceil_div(filters.outputs, width)) {}

Grid<const Real> WinogradWeights::taps(const Buffers& buffers, Dim group, Dim panel, Range inputs,
                                       Real* room) const {
  const Real* from = buffers.at<Real>(factor_.slot) + group * group_stride_ +
                     factor_.offset(panel * width, 0, inputs.begin);
  const Grid<const Real> taps =
      factor_.panel
          ? Grid<const Real>{from, factor_.tap_stride, factor_.depth_stride}
          : pack_panel(from, factor_, 9, inputs.size(), outputs(panel).size(), width, room);
  return is_mirrored_ ? Grid<const Real>{&taps(8, 0), -taps.row_stride, taps.col_stride} : taps;
}

void WinogradWeights::transform(const Buffers& buffers, Dim group, Dim panel, Range inputs,
                                Grid<Real> to) const {
  const Kernels& table = kernels();
  Arena arena;
  Real* room = arena.take<Real>(9 * kPackedInputs * width);
  // Where the tile will read spare lanes, they are zeros in the taps too.
  const Dim cols = factor_.panel                    ? width
                   : table.tile.reads_whole_vectors ? round_up(outputs(panel).size(), table.lanes)
                                                    : outputs(panel).size();
  inputs.in_pieces(kPackedInputs, [&](Range some) {
    table.winograd[m].weights(taps(buffers, group, panel, some, room),
                              to.from(0, some.begin - inputs.begin), some.size(), cols);
  });
}

void WinogradWeights::prefetch(const Buffers& buffers, Dim group, Dim panel, Dim first_input,
                               Dim inputs, Dim point) const {
  // Other layouts are read in streams that the hardware follows unaided.
  const bool taps_inside = factor_.tap_stride == 1 && factor_.depth_stride == 9;
  if (panel == panels || !(taps_inside || factor_.depth_stride == 1)) return;
  const Range mine = outputs(panel).piece(point, points);
  for (Dim output = mine.begin; output < mine.end; ++output) {
    for (Dim tap = 0; tap < (taps_inside ? 1 : 9); ++tap) {
      const Real* from = buffers.at<Real>(factor_.slot) + group * group_stride_ +
                         factor_.offset(output, tap, first_input);
      for (Dim i = 0; i < inputs * factor_.depth_stride; i += kLineValues)
        __builtin_prefetch(from + i, 0, 2);
    }
  }
}

void WinogradWeights::transform_all(const Buffers& buffers, Real* to) const {
  const Dim pieces = ceil_div(filters.inputs, kPackedInputs);
  parallel_ranges(filters.groups * panels * pieces, transform_cycles(), [&](Range mine) {
    for (Dim i = mine.begin; i < mine.end; ++i) {
      const Dim group = i / pieces / panels, panel = i / pieces % panels;
      const Dim first = i % pieces * kPackedInputs;
      transform(buffers, group, panel, {first, std::min(first + kPackedInputs, filters.inputs)},
                panel_of(to, group, panel).from(0, first));
    }
  });
}

double WinogradWeights::transform_cycles() const {
  return 3. * transformed_size() / kernels().lanes;
}

Planned plan_winograd_weights(Operation& op) {
  const Layout& weights = op.layout(DNNL_ARG_DST);
  if (weights.winograd_tile == 0) return decline("not into Winograd weights");
  if (weights.winograd_tile != 2 && weights.winograd_tile != 4)
    fail(dnnl_unimplemented, "no reorder makes the weights of F(", weights.winograd_tile, ", 3)");
  Operation blocked = op;
  blocked.layout(DNNL_ARG_DST).winograd_tile = 0;
  blocked.layout(DNNL_ARG_DST).kind = dnnl_blocked;
  return {std::make_unique<StoringPlan>(op, device().plan(blocked))};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
