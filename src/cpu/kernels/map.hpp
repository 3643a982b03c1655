// The map family: kernels that treat each element of a block on its own.
#pragma once

#include "cpu/kernels/grid.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// One sweep over a block: `out = f(x, y, z)`, for as many inputs as `f` takes.
///
/// Columns are contiguous, but `y` may also have a column stride of 0. `out` may be any input.
struct Pass {
  struct Parameters {
    float alpha = 0, beta = 0;
    /// A function of two inputs clamps its result, so that a ReLU after it costs nothing.
    float low = -Finish::kInfinity, high = Finish::kInfinity;
  };

  Grid<const float> x, y, z;
  Grid<float> out;
  Dim rows, cols;
  const Parameters* parameters;
  float x_scale, y_scale;  ///< a function of several inputs first multiplies these two by them
  /// Results may go straight to memory, which saves reading their cache lines first. Other threads
  /// may see them late, until this one calls `flush_streams`. Rows of `out` must start on a line.
  bool streams;
};

using PassKernel = void (*)(const Pass&);

struct MapKernels {
  /// `to = from`, for any strides. It moves whole vectors when either side has a stride of 1 along
  /// either axis: as a copy, a transpose in registers, a broadcast, or by picking every second
  /// value. The blocks must not overlap.
  void (*copy)(const Grid<const float>& from, const Grid<float>& to, Dim rows, Dim cols);

  /// `to = from`, for bytes read as unsigned integers.
  void (*widen)(const Grid<const uint8_t>& from, const Grid<float>& to, Dim rows, Dim cols);

  /// The best kernel of an algorithm for these parameters, which it may rewrite for that kernel.
  PassKernel (*eltwise)(dnnl_alg_kind_t, Pass::Parameters&);
  PassKernel (*binary)(dnnl_alg_kind_t);
  PassKernel unchanged;
  PassKernel prelu;  ///< `x > 0 ? x : x * y`
  void (*flush_streams)();
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
