// The GPU's planners, by kernel family. Each adds an operation's launches to a program, and settles
// its `any` weights. All but the map's get no blocked layouts.
#pragma once

#include "gpu/runtime.hpp"
#include "ops/program.hpp"

namespace tilednn::gpu {

// Tile family. A convolution may be a deconvolution.
void add_matmul(ops::Program&, const Gpu&, Operation&);
void add_convolution(ops::Program&, const Gpu&, Operation&);
void add_weights_gradient(ops::Program&, const Gpu&, Operation&);
void add_sparse_matmul(ops::Program&, const Gpu&, Operation&);
std::unique_ptr<Plan> plan_rnn(const Gpu&, Operation&);
bool fuses_attention(const Gpu&, const Operation&);
void add_attention(ops::Program&, const Gpu&, const Operation&);

// Reduce family.
void add_reduction(ops::Program&, const Gpu&, Operation&);
void add_softmax(ops::Program&, const Gpu&, Operation&);
void add_normalization(ops::Program&, const Gpu&, Operation&);
void add_prelu_gradient(ops::Program&, const Gpu&, Operation&);

// Window family.
void add_pooling(ops::Program&, const Gpu&, Operation&);
void add_lrn(ops::Program&, const Gpu&, Operation&);
void add_resampling(ops::Program&, const Gpu&, Operation&);
bool has_narrow_groups(const Operation&);
void add_narrow_groups(ops::Program&, const Gpu&, Operation&);
void add_narrow_weights_gradient(ops::Program&, const Gpu&, Operation&);

// Map family.
void add_map(ops::Program&, const Gpu&, Operation&);

}  // namespace tilednn::gpu
