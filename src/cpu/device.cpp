// The CPU's planners and kernels are compiled once for each precision; an operation picks one.
#include "cpu/device.hpp"

#include "ops/quantization.hpp"

namespace tilednn::cpu {

// clang-format off
inline namespace f32 { std::unique_ptr<Plan> plan(Operation&), shortcut(const Operation&); }
inline namespace f64 { std::unique_ptr<Plan> plan(Operation&), shortcut(const Operation&); }
// clang-format on

namespace {

class Cpu final : public Device {
  std::unique_ptr<Plan> plan(Operation& op) const override {
    // The transform in opaque weights has their precision, whatever they are copied from.
    if (op.kind == dnnl_reorder && op.layout(DNNL_ARG_DST).winograd_tile)
      return op.layout(DNNL_ARG_DST).type == dnnl_f64 ? f64::plan(op) : f32::plan(op);
    // Integer products try their exact kernels, among those of f32, before they are widened.
    return ops::needs_doubles(op) && !ops::multiplies_integers(op) ? f64::plan(op) : f32::plan(op);
  }
  std::unique_ptr<Plan> shortcut(const Operation& op) const override {
    return ops::needs_doubles(op) ? f64::shortcut(op) : f32::shortcut(op);
  }
};

}  // namespace

const Device& device() {
  static const Cpu cpu;
  return cpu;
}

}  // namespace tilednn::cpu
