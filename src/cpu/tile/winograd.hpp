// Convolution with 3 x 3 kernels by Winograd's F(m x m, 3 x 3), for m = 2 or 4.
#pragma once

#include "cpu/epilogue.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/tile/convolution.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// A convolution's weights, and the transform of them. Transformed weights are laid out by group,
/// panel, point, input channel, and output channel within the panel.
class WinogradWeights {
 public:
  /// For argument `id`, which the tile can read.
  WinogradWeights(const Operation&, int id, int m);

  /// The taps of some input channels in one panel, by (tap, k): in place, or packed into `room`.
  Grid<const Real> taps(const Buffers&, Dim group, Dim panel, Range inputs, Real* room) const;
  /// Transforms those into `to`, which is by (point, k).
  void transform(const Buffers&, Dim group, Dim panel, Range inputs, Grid<Real> to) const;
  /// Starts to fetch one point's share of the plain weights that `transform` will read next.
  void prefetch(const Buffers&, Dim group, Dim panel, Dim first_input, Dim inputs, Dim point) const;
  /// Transforms everything, on all threads.
  void transform_all(const Buffers&, Real* to) const;
  /// The cycles that takes one core.
  double transform_cycles() const;

  /// One panel of what `transform_all` wrote, by (point, k).
  template <class T>
  Grid<T> panel_of(T* transformed, Dim group, Dim panel) const {
    const Dim size = filters.inputs * width;
    return {transformed + (group * panels + panel) * points * size, size, width};
  }
  Dim transformed_size() const { return filters.groups * panels * points * filters.inputs * width; }
  Range outputs(Dim panel) const {
    return {panel * width, std::min((panel + 1) * width, filters.outputs)};
  }

  const Filters filters;
  const Dim m, points;

 private:
  const Factor factor_;
  const Dim group_stride_;
  const bool is_mirrored_;

 public:
  const Dim width, panels;
};

/// When the weights are transformed.
enum class WeightsTransform {
  kStored,     ///< by the reorder that made them
  kUpFront,    ///< into the scratchpad, as each execution starts
  kPerThread,  ///< by each thread for itself, which spares the cores from trading cache lines
  kInCache,    ///< a piece at a time, just before the products that use it
};

/// Fixed by the shape alone.
struct WinogradChoice {
  int m;
  WeightsTransform weights;
  Dim block_tiles;  ///< the most tiles that go through the three stages together
  Dim depth_chunk;  ///< and the most input channels
  /// Estimates for one core: transforming the source once, fetching the weights once, and the rest.
  double input_cycles, weights_cycles, other_cycles;
  double cycles;
};

/// Null if the algorithm is allowed, and applies.
const char* why_not_winograd(const Operation&, const Filters&);

std::unique_ptr<Plan> make_winograd_plan(const Operation&, const WinogradChoice&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
