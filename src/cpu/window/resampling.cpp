#include "cpu/planners.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {

Planned plan_resampling(Operation&) { return decline("it is not written yet"); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
