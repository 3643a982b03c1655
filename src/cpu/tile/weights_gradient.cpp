#include "cpu/planners.hpp"

namespace tilednn::cpu {

Planned plan_tiled_weights_gradient(Operation&) { return decline("it is not written yet"); }

}  // namespace tilednn::cpu
