// Attention: dst = softmax(scores) value, where scores = post_ops(scale query key). Unlike those of
// other operations, its post-ops work on the scores, and their tensors broadcast to those.
#pragma once

#include "core/plan.hpp"
#include "oneapi/dnnl/dnnl_tilednn.h"

namespace tilednn::ops {

/// All have one rank. Leading axes are a batch, along which the inputs broadcast as a matmul's do.
struct Attended {
  const Layout& query;  ///< DNNL_ARG_SRC_0: queries x depth
  const Layout& key;    ///< DNNL_ARG_SRC_1: depth x keys
  const Layout& value;  ///< DNNL_ARG_SRC_2: keys x width
  const Layout& dst;    ///< DNNL_ARG_DST: queries x width
  // Of one element each, and left out as `Layout{}`. Only causal attention has them.
  const Layout& diagonal;  ///< DNNL_ARG_SHIFT, s32; 0 if left out
  const Layout& fill;      ///< DNNL_ARG_BIAS; minus infinity if left out
  /// DNNL_ARG_DST_1, queries x 1: the logarithm of each sum of exponentials. It may be left out.
  const Layout* log_sums = nullptr;
};

/// A softmax algorithm that only the graph API asks for: a row of minus infinities gives zeros.
constexpr auto kSoftmaxInfAsZero = static_cast<dnnl_alg_kind_t>(dnnl_softmax_log + 1);

struct Attending {
  float scale;
  /// Whether score (i, j) becomes `fill`, after the post-ops, where j > i + `diagonal`.
  bool is_causal;
  dnnl_alg_kind_t softmax;  ///< `softmax_accurate` or `kSoftmaxInfAsZero`
};

/// The operation keeps the scale in `alpha`, and the rest of `Attending` in `flags`.
Operation attention(Attended, Attending, const Attributes&);

/// The scores, as if they were stored: row-major, in the type that they are computed in.
Layout scores_of(const Operation& attention);

}  // namespace tilednn::ops
