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
      : Normalization(op,
                      {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SRC_1,
                       DNNL_ARG_WORKSPACE},
                      2, 10),
        parameters_{op.slot(kParameters[0]), op.slot(kParameters[1])} {
    const Layout& src = op.layout(DNNL_ARG_SRC);
    if (is_layer_) plan_final_sums(op, tiling_.runs, tiling_.reduced.indices);
    if (op.kind == dnnl_group_normalization) plan_final_sums(op, src.dims[0], src.dims[1]);
  }

  void run(const Buffers& buffers) const override {
    Slab::for_each(tiling_, buffers, [&](Slab& slab) { differentiate(buffers, slab); });
    for (int line = 0; line < 2; ++line) {
      if (!final_sums_[line].plan) continue;
      Buffers pair;
      pair.arguments[0] = target(buffers, line);
      pair.arguments[1] = buffers.arguments[parameters_[line]];
      final_sums_[line].plan->run(pair);
    }
  }

 private:
  /// Adds up rows in the scratchpad: one for each image of a group normalization, or for each run
  /// of a layer normalization.
  struct FinalSum {
    std::unique_ptr<Plan> plan;
    size_t offset = 0;
  };

  /// Where the slabs put a line of their sums.
  Real* target(const Buffers& buffers, int line) const {
    const FinalSum& sum = final_sums_[line];
    return sum.plan ? reinterpret_cast<Real*>(buffers.scratchpad + sum.offset)
                    : buffers.at<Real>(parameters_[line]);
  }

  bool has_parameters() const { return parameters_[0] != kNoSlot || parameters_[1] != kNoSlot; }

  void plan_final_sums(const Operation& op, Dim rows, Dim count) {
    row_pitch_ = is_layer_ ? round_up(count, tiling_.lanes) : count;
    for (int line = 0; line < 2; ++line) {
      if (!op.has(kParameters[line])) continue;
      const dnnl_data_type_t type = op.layout(kParameters[line]).type;
      const Layout terms =
          Layout::strided(std::array{rows, count}, type, std::array<Dim, 2>{row_pitch_, 1});
      const Layout total = Layout::strided(std::array<Dim, 2>{1, count}, type);
      Operation sum{.kind = dnnl_reduction,
                    .algorithm = dnnl_reduction_sum,
                    .arguments = {{DNNL_ARG_SRC, false, terms}, {DNNL_ARG_DST, true, total}}};
      final_sums_[line] = {plan_reduction(sum).plan, scratchpad_bytes};
      scratchpad_bytes += round_up(rows * row_pitch_ * sizeof(Real), kAlignment);
    }
  }

  void store_parameters(const Buffers& buffers, const Slab& slab, const Real* sums) const {
    for (int line = 0; line < 2; ++line)
      if (parameters_[line] != kNoSlot)
        std::copy_n(sums + line * slab.pitch(), slab.count(),
                    target(buffers, line) + slab.span().first);
  }

  /// Takes a tile into its run's sums for a layer's parameters, which fold it the other way.
  void add_to_parameters(const Buffers& buffers, const Slab& slab, const Tile& tile) const {
    const Block& block = tile.block;
    tiling_.crosswise_folds->normalized_dot({.x = block.x,
                                             .y = block.y,
                                             .rows = block.rows,
                                             .cols = block.cols,
                                             .scale = block.factor,
                                             .shift = block.center},
                                            tile.lines());
    const Dim pitch = round_up(tile.reduced.count, tiling_.lanes);
    const Dim offset = slab.index() / tiling_.run * row_pitch_ + tile.reduced.start;
    for (int line = 0; line < 2; ++line) {
      if (parameters_[line] == kNoSlot) continue;
      const Real* sums = tile.lines() + line * pitch;
      Real* row = target(buffers, line) + offset;
      slab.index() % tiling_.run ? totals_.add(row, sums, pitch, 0, 0)
                                 : void(std::copy_n(sums, pitch, row));
    }
  }

  /// Points the block at diff_dst, src, a fused ReLU's mask and a layer's scale.
  void read(const Buffers& buffers, Tile& tile) const {
    if (is_layer_) tile.block.scale = channels(buffers, scale_, tile.reduced.start, ones_);
    tile.read(kX);
    tile.read(kY);
    tile.find_mask();
  }

  /// Two lines: the sums of diff_dst * n and of diff_dst, times the scale in a layer.
  Real* sum_gradient(const Buffers& buffers, Slab& slab, const Real* inverse) const {
    const FoldKernels& folds = *tiling_.folds;
    const FoldKernel kernel = is_layer_            ? folds.scaled_centered_dot
                              : tiling_.has(kMask) ? folds.gated_centered_dot
                                                   : folds.centered_dot;
    Real* sums = slab.fold(2, totals_.add, [&](Tile& tile, Real* totals) {
      read(buffers, tile);
      kernel(tile.block, totals);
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
      totals_.product(channels(buffers, scale_, first_channel(slab), ones_), inverse, 1, factor,
                      count);
    }
    block.factor = factor;
    block.center = is_centered_ ? spread(slab, statistic(slab, kMean)) : zeros_.data();

    const bool stores = !is_layer_ && has_parameters();
    Real* sums = stores || !is_given_ ? sum_gradient(buffers, slab, inverse) : nullptr;
    if (stores) store_parameters(buffers, slab, sums);

    if (!is_given_) {
      totals_.product(sums, inverse, 1, sums, count);
      block.slope = correction(slab, sums, factor);
      block.offset = is_centered_ ? correction(slab, sums + slab.pitch(), factor) : zeros_.data();
    }
    slab.for_each_tile([&](Tile& tile) { write_gradients(buffers, slab, tile); });
  }

  void write_gradients(const Buffers& buffers, const Slab& slab, Tile& tile) const {
    const BlockKernels& maps = *tiling_.maps;
    read(buffers, tile);
    if (is_layer_) {
      if (has_parameters()) add_to_parameters(buffers, slab, tile);
      return tile.write(is_given_ ? maps.multiply_and_scale : maps.scaled_gradient);
    }
    if (tiling_.has(kMask)) {
      if (!is_given_ && !tiling_.has(kSecondOut)) return tile.write(maps.gated_gradient);
      tile.hold_results();
      maps.gate(tile.block);
      tile.take_results();
    }
    if (tiling_.has(kSecondOut)) {
      kernels().map.copy(tile.block.x, tile.grid(kSecondOut), tile.block.rows, tile.block.cols);
      tile.clear_padding(kSecondOut);
    }
    tile.write(is_given_ ? maps.multiply : maps.gradient);
  }

  Slot parameters_[2];
  Dim row_pitch_ = 0;
  FinalSum final_sums_[2];
};

}  // namespace

Planned plan_normalization_gradient(const Operation& op) { return plan_tiled<Backward>(op); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce
