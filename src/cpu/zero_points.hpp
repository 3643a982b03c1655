// Zero points come with each execution, after the plan has chosen how wide its sums are.
#pragma once

#include "cpu/planners.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

/// For a `plan` whose sums of `terms` integer products are exact up to `most`. The result first
/// refuses any zero point of the source that could take a sum further. If the plan `pads` with
/// them, those that the source's type cannot hold go another way.
std::unique_ptr<Plan> guard_zero_points(std::unique_ptr<Plan> plan, const Operation&, double terms,
                                        double most, bool pads = false);

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
