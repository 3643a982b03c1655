// Depthwise 3x3 convolution of bf16, for which starting a strip's rows would cost too much.
#include "cpu/kernels/table.hpp"
#include "cpu/narrow/strips.hpp"
#include "cpu/tile/blocking.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

/// For a slice of channels.
constexpr double kPixelCycles = 10, kWeightsCycles = 200;

class Bands final : public Plan {
 public:
  Bands(const Operation& op, Problem problem, const StripWeights& weights,
        const BandKernels& band_kernels, const Ender& ender)
      : problem_(std::move(problem)),
        weights_(weights),
        kernels_(band_kernels),
        ender_(ender),
        src_(op.slot(DNNL_ARG_SRC)) {
    name = "window:bands";
  }

  void run(const Buffers& buffers) const override {
    const Dim bands = problem_.images * image_bands_, slices = ceil_div(problem_.groups, slice_);
    const double band_cycles = kPixelCycles * Band::kRows * width_.outputs;
    const auto cycles = [&](Split split) {
      // Threads that share pixels fetch one another's cache lines.
      return ceil_div(slices, split.col_parts) * (split.col_parts > 1 ? 1.5 : 1) *
             (ceil_div(bands, split.row_parts) * band_cycles + kWeightsCycles);
    };
    const Split split = best_split(threads_for(cycles({})), bands, slices, cycles);
    parallel_for(split.parts(), [&](int part) {
      const Range mine = Range{0, slices}.piece(part % split.col_parts, split.col_parts);
      run_part(buffers, Range{0, bands}.piece(part / split.col_parts, split.row_parts),
               {mine.begin * slice_, std::min(mine.end * slice_, problem_.groups)});
    });
  }

 private:
  void run_part(const Buffers& buffers, Range bands, Range channels) const {
    Arena arena;
    Ender::Task ender(ender_, buffers, arena, round_up(channels.size(), slice_));
    ender.start_block(channels);
    const Ending& ending = *ender.aim(nullptr, {}, channels.begin, {}, 0);
    const Dim slice_weights = Band::kVectors * slice_ / kRolledVectors;
    Real* const widened = arena.take<Real>(slice_weights);
    Real* const weights = arena.take<Real>(ceil_div(channels.size(), slice_) * slice_weights);
    Real* to = weights;
    channels.in_pieces(slice_, [&](Range some) {
      weights_.widen(buffers, some, widened);
      kernels_.deal(widened, ending.bias + (some.begin - channels.begin), to);
      to += slice_weights;
    });

    const Strides &src = problem_.src, &dst = problem_.dst;
    for (Dim band = bands.begin; band < bands.end; ++band) {
      const Dim image = band / image_bands_, row = band % image_bands_ * Band::kRows;
      const Dim top = row - height_.padding, left = -width_.padding;
      kernels_.convolve(
          {buffers.at<uint16_t>(src_) +
               (channels.begin + image * src.image + dot({0, top, left}, src.pixel)),
           static_cast<uint16_t*>(ending.out) + image * dst.image + row * dst.pixel[kHeight],
           src.pixel[kHeight], src.pixel[kWidth], dst.pixel[kHeight], dst.pixel[kWidth],
           Range{0, height_.sources} - top, Range{0, width_.sources} - left,
           std::min<Dim>(height_.outputs - row, Band::kRows), width_.outputs, channels.size(),
           weights, ending.low, ending.high});
    }
  }

  const Problem problem_;
  const SlidingAxis &height_ = problem_.axes[kHeight], &width_ = problem_.axes[kWidth];
  const StripWeights weights_;
  const BandKernels& kernels_;
  const Ender ender_;
  const Slot src_;
  const Dim slice_ = Dim{kRolledVectors} * kernels().lanes;
  const Dim image_bands_ = ceil_div(height_.outputs, Band::kRows);
};

}  // namespace

std::unique_ptr<Plan> plan_bands(const Operation& op, const Problem& problem,
                                 const StripWeights& weights, const BandKernels& band_kernels) {
  const auto suits = [](const SlidingAxis& axis) {
    return axis.kernel == Band::kTaps && axis.stride == 1 && axis.dilation == 1;
  };
  const SlidingAxis& depth = problem.axes[kDepth];
  if (problem.inputs > 1 || problem.outputs > 1 || problem.transposed ||
      !suits(problem.axes[kHeight]) || !suits(problem.axes[kWidth]) ||
      depth.sources * depth.outputs * depth.kernel > 1 || depth.padding != 0)
    return nullptr;
  Operation ended = op;
  const Ender ender(ended, 1, dnnl_f32);
  if (!ender.is_usual()) return nullptr;
  return std::make_unique<Bands>(op, problem, weights, band_kernels, ender);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
