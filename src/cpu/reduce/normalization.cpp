// Normalization: statistics over some axes, and then an affine map.
#include "cpu/reduce/normalization.hpp"

#include <utility>

#include "cpu/planners.hpp"
#include "ops/reductions.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace reduce {
namespace {

Dim group_of(const Operation& op) {
  if (op.kind != dnnl_group_normalization) return 1;
  return op.layout(DNNL_ARG_SRC).dims[1] / op.size;
}

/// With given statistics, planes are best taken in the order of memory, as the layers before and
/// after take them.
bool spans_images(const Operation& op) {
  const Layout& src = op.layout(DNNL_ARG_SRC);
  const bool sums = op.is_backward() || !(op.flags & dnnl_use_global_stats);
  return op.kind == dnnl_batch_normalization &&
         (sums || src.strides[1] == 1 || src.strides[0] < src.strides[1] ||
          !std::ranges::all_of(op.arguments, &Layout::is_plain, &Argument::layout));
}

Operand statistic_operand(const Operation& op, int id) {
  Operand operand(op, id);
  if (operand.slot == kNoSlot) return operand;
  std::fill(operand.strides.begin() + op.layout(id).ndims, operand.strides.end(), 0);
  if (op.kind == dnnl_batch_normalization) operand.strides = {0, operand.strides[0]};
  return operand;
}

/// Arguments `data`, and then the statistics.
std::array<Operand, kRoles> operands(const Operation& op, std::initializer_list<int> data) {
  std::array<Operand, kRoles> all;
  std::ranges::transform(data, all.begin(), [&](int id) { return Operand(op, id); });
  all[kMean] = statistic_operand(op, DNNL_ARG_MEAN);
  all[kVariance] = statistic_operand(op, DNNL_ARG_VARIANCE);
  return all;
}

class Forward final : public Normalization {
 public:
  explicit Forward(const Operation& op)
      : Normalization(op, {DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_DST, 0, DNNL_ARG_WORKSPACE},
                      op.flags & dnnl_use_global_stats ? 1 : 2,
                      op.flags & dnnl_use_global_stats ? 4 : 8),
        shift_(op.slot(DNNL_ARG_SHIFT)),
        kernel_(choose_kernel()) {
    if (op.flags & (dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu)) low_ = 0;
  }

  void run(const Buffers& buffers) const override {
    Slab::for_each(tiling_, buffers, [&](Slab& slab) {
      Block& block = slab.block();
      const auto [mean, variance] = is_given_ ? given(slab) : measured(slab);
      block.center = is_centered_ ? spread(slab, mean) : zeros_.data();
      const Real* scale = ones_.data();
      if (!is_layer_) {
        scale = channels(buffers, scale_, first_channel(slab), ones_);
        block.offset = channels(buffers, shift_, first_channel(slab), zeros_);
      }
      Real* factor = slab.take();
      totals_.inverse_deviation(spread(slab, variance), epsilon_, scale, factor, slab.count());
      block.factor = factor;
      block.low = low_;
      block.high = std::numeric_limits<Real>::infinity();
      slab.for_each_tile([&](Tile& tile) { normalize(buffers, tile); });
    });
  }

 private:
  BlockKernel choose_kernel() const {
    const BlockKernels& maps = *tiling_.maps;
    if (!is_layer_)
      return (tiling_.has(kY) ? maps.normalize_and_add : maps.normalize)[tiling_.has(kMask)];
    return is_centered_ || shift_ != kNoSlot ? maps.normalize_and_scale : maps.multiply_and_scale;
  }

  /// Columns, with a value for each group.
  struct Statistics {
    Grid<const Real> mean, variance;
  };

  Statistics given(Slab& slab) const {
    return {statistic(slab, is_centered_ ? kMean : kVariance), statistic(slab, kVariance)};
  }

  Statistics measured(Slab& slab) const {
    const Dim pitch = slab.pitch();
    Real* mean = is_centered_ ? moments(slab) : slab.fold(tiling_.folds->squares, totals_.add);
    Real* variance = is_centered_ ? mean + pitch : mean;
    totals_.divide(variance, pitch, tiling_.reduced.indices);
    const Dim groups = groups_in(slab);
    if (group_ > 1) {
      const Dim half = round_up(groups, kernels().lanes);
      Block channels{
          .x = {std::exchange(mean, slab.take(2)), group_}, .rows = groups, .cols = group_};
      measure(pooling_, channels, group_, mean, half);
      variance = pool(slab, pooling_.sum, variance);
      totals_.add(variance, mean + half, groups, 0, 0);
      totals_.divide(variance, groups, group_);
    }
    if (tiling_.has(kMean)) kernels().map.copy({mean, 1}, statistic(slab, kMean), groups, 1);
    if (tiling_.has(kVariance))
      kernels().map.copy({variance, 1}, statistic(slab, kVariance), groups, 1);
    return {{mean, 1}, {variance, 1}};
  }

  /// Means, and then squared deviations. A tile that is far from zero is read again while it is
  /// in cache, and so deviates from its own mean.
  Real* moments(Slab& slab) const {
    return slab.fold(2, totals_.add_moments, [&](Tile& tile, Real* lines) {
      tile.read(kX);
      measure(*tiling_.folds, tile.block, tile.reduced.count, lines, slab.pitch());
    });
  }

  void measure(const FoldKernels& folds, Block& block, Dim terms, Real* lines, Dim pitch) const {
    folds.moments(block, lines);
    if (totals_.are_central(lines, pitch, terms))
      return totals_.settle_moments(lines, lines, pitch, terms);
    Arena arena;
    Real* deviations = arena.take<Real>(2 * pitch);
    block.center = lines;
    block.parameter = Real{1} / terms;
    folds.deviations(block, deviations);
    totals_.settle_moments(lines, deviations, pitch, terms);
  }

  void normalize(const Buffers& buffers, Tile& tile) const {
    if (is_layer_) {
      tile.block.scale = channels(buffers, scale_, tile.reduced.start, ones_);
      tile.block.shift = channels(buffers, shift_, tile.reduced.start, zeros_);
    }
    tile.read(kX);
    if (tiling_.has(kY)) tile.read(kY);
    tile.find_mask();
    tile.write(kernel_);
  }

  Slot shift_;
  BlockKernel kernel_;
  Real low_ = -std::numeric_limits<Real>::infinity();
};

}  // namespace

Normalization::Normalization(const Operation& op, std::initializer_list<int> data, int passes,
                             int cycles)
    : spans_images_(spans_images(op)),
      is_layer_(op.kind == dnnl_layer_normalization),
      is_given_(op.flags & dnnl_use_global_stats),
      is_centered_(!(op.flags & dnnl_rms_norm)),
      group_(group_of(op)),
      epsilon_(op.epsilon),
      tiling_(op, {op.layout(op.has(DNNL_ARG_WORKSPACE) ? DNNL_ARG_WORKSPACE : *data.begin()),
                   ops::reduced_axes(op) & (is_layer_ || spans_images_ ? ~0u : ~1u),
                   operands(op, data), passes, cycles, is_layer_ || spans_images_ ? 0 : group_,
                   is_layer_ && (op.has(DNNL_ARG_DIFF_SCALE) || op.has(DNNL_ARG_DIFF_SHIFT))}),
      scale_(op.slot(DNNL_ARG_SCALE)),
      zeros_(std::max(tiling_.kept.extent, is_layer_ ? tiling_.reduced.extent : 0), 0),
      ones_(zeros_.size(), 1) {}

Grid<Real> Normalization::statistic(Slab& slab, Role role) const {
  const Dim stride = tiling_.kept.inner.strides[role], channel = slab.span().start;
  return {slab.origin(role) - (group_ == 1 ? 0 : (channel - channel / group_) * stride), stride};
}

const Real* Normalization::spread(Slab& slab, const Grid<const Real>& column) const {
  if (group_ == 1 && column.row_stride == 1) return column.data;
  Real* values = slab.take();
  kernels().map.copy({column.data, column.row_stride, 0}, {values, group_}, groups_in(slab),
                     group_);
  return values;
}

Real* Normalization::pool(Slab& slab, FoldKernel kernel, const Real* values) const {
  Real* totals = slab.take();
  kernel({.x = {values, group_}, .rows = groups_in(slab), .cols = group_}, totals);
  return totals;
}

}  // namespace reduce

Planned plan_normalization(Operation& op) {
  if (op.is_backward()) return reduce::plan_normalization_gradient(op);
  return reduce::plan_tiled<reduce::Forward>(op);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
