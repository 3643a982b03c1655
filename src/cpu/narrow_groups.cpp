#include "cpu/planners.hpp"

namespace tilednn::cpu {

Planned plan_narrow_groups(Operation&) { return decline("not built yet"); }

}  // namespace tilednn::cpu
