// Convolution by Winograd's F(m, 3), for m = 2 or 4.
#pragma once

#include "cpu/epilogue.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile/winograd_pieces.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A convolution's weights, and the transform of them. Transformed weights are laid out by group,
/// panel, piece, point, input channel, and output channel within the panel.
class WinogradWeights {
 public:
  /// For argument `id`, which the tile can read.
  WinogradWeights(const Operation&, int id, KernelPieces, bool is_stored);

  /// The taps of some channels, by (tap, k): in place, or packed into `arena`. Here and below,
  /// `outputs` start a vector, and lie in one panel.
  Grid<const Real> taps(const Buffers&, Dim group, Range outputs, Range inputs, Arena& arena) const;
  /// Transforms those into `to`, which is by ((piece, point), k).
  void transform(const Buffers&, Dim group, Range outputs, Range inputs, Grid<Real> to) const;
  /// Transforms everything, on all threads.
  void transform_all(const Buffers&, Real* to) const;
  /// The cycles that takes one core.
  double transform_cycles() const;

  /// Those channels' part of what `transform_all` wrote, by ((piece, point), k).
  template <class T>
  Grid<T> part_of(T* transformed, Dim group, Range outputs) const {
    const Dim panel = group * panels + outputs.begin / width;
    return {transformed + panel * points * point_stride_ + outputs.begin % width, point_stride_,
            width};
  }
  Dim transformed_size() const { return filters.groups * panels * points * point_stride_; }
  /// Cuts some output channels where panels end.
  void for_each_panel(Range outputs, const auto& visit) const {
    Range{outputs.begin / width * width, outputs.end}.in_pieces(
        width, [&](Range panel) { visit(panel & outputs); });
  }

  const KernelPieces pieces;
  const Filters filters;
  const Dim points;  ///< of all the pieces

 private:
  /// With the spare ones that are stored, or that the tile will read. Their taps are zeros.
  Dim columns_of(Range outputs) const;

  const Factor factor_;
  const Converter* const converter_;
  const Dim group_stride_;
  const bool is_mirrored_;

 public:
  const Dim width, panels;

 private:
  const Dim point_stride_;
};

/// Where opaque weights keep their transform, in `Real`s.
inline Dim appendix_of(const Layout& weights) {
  return weights.appendix_offset() * bits_of(weights.type) / bits_of(kRealType);
}

/// When the weights are transformed.
enum class WeightsTransform {
  kStored,     ///< by the reorder that made them
  kUpFront,    ///< into the scratchpad, as each execution starts
  kPerThread,  ///< by each thread for itself, which spares the cores from trading cache lines
  kByPanels,   ///< a panel at a time, just before the products that use it
};

/// Fixed by the shape alone.
struct WinogradChoice {
  /// The output channels whose sums wait between chunks of the inputs. The source is transformed
  /// again for each so many.
  static constexpr Dim kWaitingOutputs = 256;

  WeightsTransform weights;
  Dim block_tiles;  ///< the most tiles that go through the three stages together
  Dim depth_chunk;  ///< and the most input channels
  bool paired;      ///< which form of the tile
  /// Estimates for one core: transforming the source once, what a block adds by its weights, the
  /// least that it takes to read them, and the rest.
  double input_cycles, weights_cycles, reading_cycles, other_cycles;
  double cycles;

  /// For shares of the tiles and of the output channels, in so many blocks.
  double of_part(double rows, double cols, double blocks) const {
    return rows * input_cycles +
           cols * std::max(rows * other_cycles + blocks * weights_cycles, blocks * reading_cycles);
  }
};

/// Null if the algorithm is allowed, and applies to this forward pass if its kernel can be cut.
const char* why_not_winograd(const Operation&);

/// An estimate for one core, with the fastest tile that the types allow.
double direct_cycles(const Operation&);

/// Converts data that would have to be gathered. Null if there is none.
std::unique_ptr<Plan> plan_unscattered(Operation&, bool source, bool destination);

std::unique_ptr<Plan> make_winograd_plan(const Operation&, KernelPieces, const WinogradChoice&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
