#include "cpu/planners.hpp"

namespace tilednn::cpu {

Planned plan_pooling(Operation&) { return decline("not built yet"); }

}  // namespace tilednn::cpu
