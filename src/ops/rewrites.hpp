// The operations that are a few steps of other kinds.
#pragma once

#include "ops/program.hpp"

namespace tilednn::ops {

void rewrite_concat(Program&, const Operation&);
void rewrite_sum(Program&, const Operation&);
void rewrite_shuffle(Program&, const Operation&);
/// For attention that has scores.
void rewrite_attention(Program&, const Device&, const Operation&);
void rewrite_prelu(Program&, const Operation&);
/// Whether this is the one PReLU that is a device's: backward, on plain layouts, with shared
/// slopes.
bool folds_prelu_gradient(const Operation&);
/// Settles in the operation what its two convolutions settle.
void rewrite_fused_depthwise(Program&, Operation&);
/// A backward pass of a convolution, a deconvolution or an inner product.
std::unique_ptr<Plan> plan_gradient(const Device&, Operation&);

/// Whether a result of a narrow type is to be rounded stochastically.
bool rounds_stochastically(const Operation&);
/// Adds the seed's row. A device must serve `eltwise_round` with that seed and a dense vector as
/// its destination, in place: each magnitude below `p` goes to one of the two nearest multiples of
/// max(`alpha` 2^exponent, `beta`), with chances that leave its mean as it was.
void rewrite_stochastic(Program&, Operation&);

}  // namespace tilednn::ops
