#include "cpu/planners.hpp"

namespace tilednn::cpu {

Planned plan_reduction(Operation&) { return decline("it is not written yet"); }

}  // namespace tilednn::cpu
