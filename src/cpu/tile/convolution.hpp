// What the tile's two convolution planners, direct and Winograd, read from an operation alike.
#pragma once

#include <optional>

#include "core/plan.hpp"
#include "cpu/tile/panels.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// The sizes of a convolution's weights, with or without a group axis.
struct Filters {
  Filters(const Layout& weights, int spatial_axes);
  explicit Filters(const Operation& op) : Filters(op.layout(DNNL_ARG_WEIGHTS), op.window.axes) {}

  /// The distance between taps in row-major order, if it is even.
  std::optional<Dim> tap_stride(const Layout& weights) const;
  Dim group_stride(const Layout& weights) const { return output_axis ? weights.strides[0] : 0; }
  /// For weights that have a `tap_stride`.
  Factor factor(const Operation&, int id = DNNL_ARG_WEIGHTS) const;

  int output_axis;
  Dim groups, outputs, inputs;  ///< channels count within a group
  Dim taps = 1;
};

inline dnnl_alg_kind_t direct_algorithm(const Operation& op) {
  return op.kind == dnnl_deconvolution ? dnnl_deconvolution_direct : dnnl_convolution_direct;
}

/// Converts weights whose taps are unevenly spaced, and data that a deconvolution would scatter.
/// Null if there are neither.
std::unique_ptr<Plan> plan_with_even_steps(Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
