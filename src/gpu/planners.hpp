// The GPU's planners, by kernel family. All but the map's get no blocked layouts.
#pragma once

#include "gpu/runtime.hpp"

namespace tilednn::gpu {

// Tile family. A convolution may be a deconvolution.
Planned plan_matmul(const Gpu&, Operation&);
Planned plan_convolution(const Gpu&, Operation&);
Planned plan_weights_gradient(const Gpu&, Operation&);
Planned plan_sparse_matmul(const Gpu&, Operation&);
Planned plan_rnn(const Gpu&, Operation&);
Planned plan_attention(const Gpu&, const Operation&);

// Reduce family.
Planned plan_reduction(const Gpu&, Operation&);
Planned plan_softmax(const Gpu&, Operation&);
Planned plan_normalization(const Gpu&, Operation&);
Planned plan_prelu_gradient(const Gpu&, Operation&);

// Window family.
Planned plan_pooling(const Gpu&, Operation&);
Planned plan_lrn(const Gpu&, Operation&);
Planned plan_resampling(const Gpu&, Operation&);
Planned plan_narrow_groups(const Gpu&, Operation&);
Planned plan_narrow_weights_gradient(const Gpu&, Operation&);

// Map family.
Planned plan_map(const Gpu&, Operation&);

}  // namespace tilednn::gpu
