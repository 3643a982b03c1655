#include "core/plan.hpp"

#include "core/error.hpp"
#include "core/names.hpp"
#include "core/verbose.hpp"

namespace tilednn {

std::unique_ptr<Plan> first_plan(const Device& device, Operation& op) {
  const std::span<const Planner> planners = device.planners(op);
  SmallVector<const char*, 16> refusals;
  for (const Planner& planner : planners) {
    Planned planned = planner.plan(op);
    if (planned.plan) return std::move(planned.plan);
    refusals.push_back(planned.refusal);
    if (verbose::on(verbose::kDispatch)) {
      const std::string kind = name_of(op.kind);
      verbose::print(
          kind, "primitive,create:dispatch," + kind + ',' + planned.refusal + ',' + planner.name);
    }
  }
  std::string reasons;
  for (int i = 0; i < refusals.size(); ++i)
    reasons += std::string(i ? "; " : ": ") + planners[i].name + ": " + refusals[i];
  fail(dnnl_unimplemented, "no planner serves this ", name_of(op.kind), reasons.c_str());
}

}  // namespace tilednn
