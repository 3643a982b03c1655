// The backward pass of normalization. With n = (src - mean) / deviation and g = diff_dst * scale,
//
//     diff_src = (g - mean(g) - n * mean(g * n)) / deviation
//
// where given statistics are constants, and so drop both means.
#include "cpu/planners.hpp"
#include "cpu/reduce/normalization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce {
namespace {

/// The sums of diff_dst * n and of diff_dst, in this order, give these.
constexpr int kParameters[]{DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT};

class Backward final : public Normalization {
 public:
  explicit Backward(const Operation& op)
      : Normalization(op, DNNL_ARG_DIFF_DST,
                      {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SRC_1,
                       DNNL_ARG_WORKSPACE},
                      2, 10),
        parameters_{op.slot(kParameters[0]), op.slot(kParameters[1])} {
    if (!has_parameters()) return;
    const Layout& src = op.layout(DNNL_ARG_SRC);
    if (is_layer_) {
      by_channel_.emplace(op,
                          Tiling::Problem{op.layout(DNNL_ARG_DIFF_DST), ~(1u << (src.ndims - 1)),
                                          operands(op, {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC}), 1, 5});
      constants_.resize(by_channel_->reduced.extent);
      constants_.resize(2 * by_channel_->reduced.extent, 1);
    } else if (op.kind == dnnl_group_normalization) {
      plan_sums_over_batch(op, src.dims[0], src.dims[1]);
    }
  }

  void run(const Buffers& buffers) const override {
    // First, since diff_src may overwrite diff_dst.
    if (by_channel_)
      Slab::for_each(*by_channel_, buffers, [&](Slab& slab) { sum_over_layers(buffers, slab); });
    Slab::for_each(tiling_, buffers, [&](Slab& slab) { differentiate(buffers, slab); });
    for (int line = 0; line < 2; ++line) {
      if (!batch_sums_[line].plan) continue;
      Buffers pair;
      pair.arguments[0] = target(buffers, line);
      pair.arguments[1] = buffers.arguments[parameters_[line]];
      batch_sums_[line].plan->run(pair);
    }
  }

 private:
  /// Group normalization leaves a row of sums for each image in the scratchpad.
  struct BatchSum {
    std::unique_ptr<Plan> plan;
    size_t offset = 0;
  };

  /// Where the slabs put a line of their sums.
  Real* target(const Buffers& buffers, int line) const {
    const BatchSum& sum = batch_sums_[line];
    return sum.plan ? reinterpret_cast<Real*>(buffers.scratchpad + sum.offset)
                    : buffers.at<Real>(parameters_[line]);
  }

  bool has_parameters() const { return parameters_[0] != kNoSlot || parameters_[1] != kNoSlot; }

  void plan_sums_over_batch(const Operation& op, Dim batch, Dim count) {
    for (int line = 0; line < 2; ++line) {
      if (!op.has(kParameters[line])) continue;
      const dnnl_data_type_t type = op.layout(kParameters[line]).type;
      const Layout terms = Layout::strided(std::array{batch, count}, type);
      const Layout total = Layout::strided(std::array<Dim, 2>{1, count}, type);
      Operation sum{.kind = dnnl_reduction,
                    .algorithm = dnnl_reduction_sum,
                    .arguments = {{DNNL_ARG_SRC, false, terms}, {DNNL_ARG_DST, true, total}}};
      batch_sums_[line] = {plan_reduction(sum).plan, scratchpad_bytes};
      scratchpad_bytes += round_up(terms.bytes(), kAlignment);
    }
  }

  void store_parameters(const Buffers& buffers, const Slab& slab, const Real* sums) const {
    for (int line = 0; line < 2; ++line)
      if (parameters_[line] != kNoSlot)
        std::copy_n(sums + line * slab.pitch(), slab.count(),
                    target(buffers, line) + slab.span().first);
  }

  /// The gradients of a layer's parameters. Here its statistics lie along the reduced axis.
  void sum_over_layers(const Buffers& buffers, Slab& slab) const {
    const Tiling& tiling = *by_channel_;
    const Real *zeros = constants_.data(), *ones = zeros + tiling.reduced.extent;
    const Real* sums = slab.fold(2, totals_.add, [&](Tile& tile, Real* totals) {
      const Dim count = tile.reduced.count;
      const auto gather = [&](Role role, Real* line) {
        kernels().map.copy({tile.origin(role), 0, tiling.reduced.inner.strides[role]}, {line, 0}, 1,
                           count);
        return line;
      };
      Real* inverse = gather(kVariance, tile.line(0));
      totals_.inverse_deviation(inverse, epsilon_, ones, inverse, count);
      tile.block.scale = inverse;
      tile.block.shift = is_centered_ ? gather(kMean, tile.line(1)) : zeros;
      tile.read(kX);
      tile.read(kY);
      tiling.folds->normalized_dot(tile.block, totals);
      tiling.folds->sum(tile.block, totals + slab.pitch());
    });
    store_parameters(buffers, slab, sums);
  }

  /// Points the block at diff_dst, as the fused ReLU lets it through, and at a layer's scale.
  void read_gradient(const Buffers& buffers, Tile& tile) const {
    if (is_layer_) tile.block.scale = channels(buffers, scale_, tile.reduced, ones_);
    tile.read(kX);
    if (!tiling_.has(kMask)) return;
    tile.hold_results();
    kernels_.gate(tile.block, tile.grid<const uint8_t>(kMask));
    tile.take_results();
  }

  /// Two lines: the sums of diff_dst * n and of diff_dst, times the scale in a layer.
  Real* sum_gradient(const Buffers& buffers, Slab& slab, const Real* inverse) const {
    const FoldKernels& folds = *tiling_.folds;
    Real* sums = slab.fold(2, totals_.add, [&](Tile& tile, Real* totals) {
      read_gradient(buffers, tile);
      tile.read(kY);
      (is_layer_ ? folds.scaled_centered_dot : folds.centered_dot)(tile.block, totals);
      (is_layer_ ? folds.scaled_sum : folds.sum)(tile.block, totals + slab.pitch());
    });
    totals_.product(sums, inverse, 1, sums, slab.count());
    return sums;
  }

  /// From a line of `sums`, minus the mean that it stands for in the formula, over the deviation.
  const Real* correction(Slab& slab, Real* sums, const Real* factor) const {
    const Real terms = tiling_.reduced.indices * group_;
    totals_.product(sums, factor, -1 / terms, sums, slab.count());
    if (group_ == 1) return sums;
    return spread(slab, {pool(slab, pooling_.sum, sums), 1});
  }

  void differentiate(const Buffers& buffers, Slab& slab) const {
    Block& block = slab.block();
    const Dim count = slab.count();
    Real *inverse = slab.take(), *factor = inverse;
    totals_.inverse_deviation(spread(slab, statistic(slab, kVariance)), epsilon_, ones_.data(),
                              inverse, count);
    if (!is_layer_ && scale_ != kNoSlot) {
      factor = slab.take();
      totals_.product(channels(buffers, scale_, slab.span(), ones_), inverse, 1, factor, count);
    }
    block.factor = factor;
    block.center = is_centered_ ? spread(slab, statistic(slab, kMean)) : zeros_.data();

    const bool stores = !is_layer_ && has_parameters();
    Real* sums = stores || !is_given_ ? sum_gradient(buffers, slab, inverse) : nullptr;
    if (stores) store_parameters(buffers, slab, sums);

    const BlockKernels& maps = *tiling_.maps;
    BlockKernel kernel = is_layer_ ? maps.scaled_gradient : maps.gradient;
    if (is_given_) {
      kernel = is_layer_ ? maps.normalize_and_scale : maps.multiply;
      block.center = block.shift = zeros_.data();
      block.high = std::numeric_limits<Real>::infinity();
      block.low = -block.high;
    } else {
      totals_.product(sums, inverse, 1, sums, count);
      block.slope = correction(slab, sums, factor);
      block.offset = is_centered_ ? correction(slab, sums + slab.pitch(), factor) : zeros_.data();
    }
    slab.for_each_tile([&](Tile& tile) {
      read_gradient(buffers, tile);
      if (tiling_.has(kSecondOut))
        kernels().map.copy(tile.block.x, tile.grid(kSecondOut), tile.block.rows, tile.block.cols);
      if (!is_given_) tile.read(kY);
      tile.write(kernel);
    });
  }

  Slot parameters_[2];
  std::optional<Tiling> by_channel_;
  std::vector<Real> constants_;  ///< zeros and then ones, for the reduced side of `by_channel_`
  BatchSum batch_sums_[2];
};

}  // namespace

Planned plan_normalization_gradient(const Operation& op) { return plan_if_plain<Backward>(op); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce
