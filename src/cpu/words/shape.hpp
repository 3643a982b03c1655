// What the planners for words share.
#pragma once

#include "cpu/kernels/table.hpp"
#include "cpu/words/staging.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// Where a matmul or a convolution keeps its depth and its columns, and how many it has.
struct Shape {
  explicit Shape(const Operation&);

  int channel_axis = 1;       ///< the source's depth, and the destination's columns
  int cols_axis, depth_axis;  ///< in the weights
  Dim groups = 1, taps = 1, cols, depth;
  Dim rows;  ///< that meet each weight
};

inline bool is_usable(const WordTile* tile) { return tile && may_use(tile->needs); }

/// Whether f32 factors may be rounded to bf16.
inline bool may_round(const Operation& op) {
  return op.attributes.fpmath_mode == dnnl_fpmath_mode_bf16 ||
         op.attributes.fpmath_mode == dnnl_fpmath_mode_any;
}

/// The type of the elements in B's words.
inline dnnl_data_type_t element_type(const Operation& op) {
  return op.layout(DNNL_ARG_WEIGHTS).type == dnnl_s8 ? dnnl_s8 : dnnl_bf16;
}

/// Whether the depth is in words of `type` already, and every row starts a word.
bool is_in_words(const Layout&, int depth_axis, Dim depth, dnnl_data_type_t type);

/// For a forward product whose layouts are settled, and plain but for weights in panels.
std::unique_ptr<Plan> plan_in_words(Operation, const WordTile&);

/// The gradient of a convolution's weights.
Planned plan_gradient_in_words(Operation&);
/// The same for depthwise channels-last bf16, on any CPU. Null for all else.
std::unique_ptr<Plan> plan_depthwise_gradient(Operation&);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
