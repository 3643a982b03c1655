#pragma once

#include "core/plan.hpp"

namespace tilednn::ops {

/// Plans a backward pass of a convolution, a deconvolution or an inner product.
std::unique_ptr<Plan> plan_gradient(const Device&, Operation&);

}  // namespace tilednn::ops
