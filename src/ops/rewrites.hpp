// The operations that no device plans, since each is a few steps of other kinds.
#pragma once

#include "ops/program.hpp"

namespace tilednn::ops {

void rewrite_concat(Program&, const Operation&);
void rewrite_sum(Program&, const Operation&);
void rewrite_shuffle(Program&, const Operation&);
void rewrite_prelu(Program&, const Operation&);
/// Settles in the operation what its two convolutions settle.
void rewrite_fused_depthwise(Program&, Operation&);

}  // namespace tilednn::ops
