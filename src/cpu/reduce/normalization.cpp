#include "cpu/planners.hpp"

namespace tilednn::cpu {

Planned plan_normalization(Operation&) { return decline("it is not written yet"); }

}  // namespace tilednn::cpu
