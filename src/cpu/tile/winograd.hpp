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

  /// The taps of some input channels in one panel, by (tap, k): in place, or packed into `arena`.
  Grid<const Real> taps(const Buffers&, Dim group, Dim panel, Range inputs, Arena& arena) const;
  /// Transforms those into `to`, which is by ((piece, point), k).
  void transform(const Buffers&, Dim group, Dim panel, Range inputs, Grid<Real> to) const;
  /// Transforms everything, on all threads.
  void transform_all(const Buffers&, Real* to) const;
  /// The cycles that takes one core.
  double transform_cycles() const;

  /// One panel of what `transform_all` wrote, by ((piece, point), k).
  template <class T>
  Grid<T> panel_of(T* transformed, Dim group, Dim panel) const {
    return {transformed + (group * panels + panel) * points * point_stride_, point_stride_, width};
  }
  Dim transformed_size() const { return filters.groups * panels * points * point_stride_; }
  Range outputs(Dim panel) const {
    return {panel * width, std::min((panel + 1) * width, filters.outputs)};
  }

  const KernelPieces pieces;
  const Filters filters;
  const Dim points;  ///< of all the pieces

 private:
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
  kInCache,    ///< a panel at a time, just before the products that use it
};

/// Fixed by the shape alone.
struct WinogradChoice {
  WeightsTransform weights;
  Dim block_tiles;  ///< the most tiles that go through the three stages together
  Dim depth_chunk;  ///< and the most input channels
  /// Estimates for one core: transforming the source once, fetching the weights once, and the rest.
  double input_cycles, weights_cycles, other_cycles;
  double cycles;
};

/// Null if the algorithm is allowed, and applies to this forward pass if its kernel can be cut.
const char* why_not_winograd(const Operation&);

/// An estimate for one core, with the fastest tile that the types allow.
double direct_cycles(const Operation&);

/// Converts data that would have to be gathered. Null if there is none.
std::unique_ptr<Plan> plan_unscattered(Operation&, bool source, bool destination);

std::unique_ptr<Plan> make_winograd_plan(const Operation&, KernelPieces, const WinogradChoice&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
