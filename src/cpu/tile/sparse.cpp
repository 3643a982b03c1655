#include "cpu/planners.hpp"

namespace tilednn::cpu {

Planned plan_sparse_matmul(Operation&) { return decline("it is not written yet"); }

}  // namespace tilednn::cpu
