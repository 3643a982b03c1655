#include "cpu/device.hpp"

#include "cpu/planners.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu {
namespace {

constexpr Planner kConverted{"converted", plan_on_plain_layouts};
constexpr Planner kNarrowGroups{"window", plan_narrow_groups};
constexpr Planner kTiled{"tile", plan_tiled_convolution};

constexpr Planner kConvolution[]{kNarrowGroups, {"winograd", plan_winograd}, kTiled, kConverted};
constexpr Planner kDeconvolution[]{kNarrowGroups, kTiled, kConverted};
constexpr Planner kMatmul[]{{"tile", plan_matmul}, kConverted};
constexpr Planner kPooling[]{{"window", plan_pooling}, kConverted};
constexpr Planner kElementwise[]{{"map", plan_elementwise}, kConverted};
constexpr Planner kReorder[]{{"winograd", plan_winograd_weights}, {"map", plan_reorder}};

class Cpu final : public Device {
  std::span<const Planner> planners(dnnl_primitive_kind_t kind) const override {
    switch (kind) {
      case dnnl_convolution:
        return kConvolution;
      case dnnl_deconvolution:
        return kDeconvolution;
      case dnnl_matmul:
        return kMatmul;
      case dnnl_pooling:
        return kPooling;
      case dnnl_eltwise:
      case dnnl_binary:
        return kElementwise;
      case dnnl_reorder:
        return kReorder;
      default:
        return {};
    }
  }
};

bool needs_conversion(const Argument& argument) {
  return !argument.layout.is_plain() && !argument.layout.is_any();
}

}  // namespace

Planned plan_on_plain_layouts(Operation& op) {
  if (std::ranges::none_of(op.arguments, needs_conversion)) return decline("layouts are plain");
  // Data first: the weights may be blocked just as the inner plan likes them.
  const auto is_blocked_data = [](const Argument& argument) {
    return argument.id != DNNL_ARG_WEIGHTS && needs_conversion(argument);
  };
  const bool data_only = std::ranges::any_of(op.arguments, is_blocked_data);
  return {adapt(device(), op, [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    if (!(data_only ? is_blocked_data(argument) : needs_conversion(argument))) return layout;
    const bool has_pixels = op.window.axes > 0 && argument.id != DNNL_ARG_WEIGHTS;
    return has_pixels ? layout.channels_last() : layout.row_major();
  })};
}

const Device& device() {
  static const Cpu cpu;
  return cpu;
}

}  // namespace tilednn::cpu
