// The CPU's planners and kernels are compiled once for each precision; an operation picks one.
#include "cpu/device.hpp"

namespace tilednn::cpu {

// clang-format off
inline namespace f32 { std::span<const Planner> planners(const Operation&); }
inline namespace f64 { std::span<const Planner> planners(const Operation&); }
// clang-format on

namespace {

class Cpu final : public Device {
  std::span<const Planner> planners(const Operation& op) const override {
    for (const Argument& argument : op.arguments)
      if (argument.layout.type == dnnl_f64) return f64::planners(op);
    return f32::planners(op);
  }
};

}  // namespace

const Device& device() {
  static const Cpu cpu;
  return cpu;
}

}  // namespace tilednn::cpu
