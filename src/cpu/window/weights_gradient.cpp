#include "cpu/planners.hpp"

namespace tilednn::cpu {

Planned plan_narrow_weights_gradient(Operation&) { return decline("it is not written yet"); }

}  // namespace tilednn::cpu
