#include "cpu/zero_points.hpp"

#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "core/names.hpp"
#include "core/types.hpp"
#include "cpu/device.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/narrow/pieces.hpp"
#include "cpu/threads.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr int kPoints = zero_points_id(DNNL_ARG_SRC);

class Guarded final : public Plan {
 public:
  Guarded(std::unique_ptr<Plan> plan, const Operation& op, Dim least, Dim most, bool pads)
      : plan_(std::move(plan)),
        slot_(op.slot(kPoints)),
        converter_(kernels().map.converter(op.layout(kPoints).type)),
        count_(op.layout(kPoints).elements()),
        least_(least),
        most_(most),
        padded_(pads ? std::optional(op) : std::nullopt) {
    name = plan_->name;
    scratchpad_bytes = plan_->scratchpad_bytes;
  }

  void run(const Buffers& buffers) const override {
    const auto [low, high] = range_of(buffers.arguments[slot_]);
    require(low >= least_ && high <= most_, ArgumentName{kPoints}, " must be from ", least_, " to ",
            most_, ", or sums of this length might not be exact");
    if (!padded_) return plan_->run(buffers);
    const double top = magnitudes_of(padded_->layout(DNNL_ARG_SRC).type).largest;
    if (low >= top - UINT8_MAX && high <= top) return plan_->run(buffers);
    Operation op = *padded_;
    run_in_arena(*ops::plan_dequantized(device(), op).plan, buffers);
  }
  void for_each_leaf(const Visitor& visit) const override { plan_->for_each_leaf(visit); }

 private:
  std::ranges::min_max_result<Real> range_of(const void* given) const {
    Arena arena;
    Real* const points = arena.take<Real>(count_);
    converter_->load(given, {0, 0, 1}, points, 1, count_);
    return std::ranges::minmax(std::span(points, count_));
  }

  std::unique_ptr<Plan> plan_;
  Slot slot_;
  const Converter* converter_;
  Dim count_, least_, most_;
  std::optional<Operation> padded_;
};

}  // namespace

std::unique_ptr<Plan> guard_zero_points(std::unique_ptr<Plan> plan, const Operation& op,
                                        double terms, double most, bool pads) {
  if (!op.has(kPoints) || !ops::multiplies_integers(op)) return plan;
  const double weight = magnitudes_of(op.layout(DNNL_ARG_WEIGHTS).type).largest + 1;
  const double top = magnitudes_of(op.layout(DNNL_ARG_SRC).type).largest;
  const double reach = std::floor(most / (terms * weight));
  return std::make_unique<Guarded>(std::move(plan), op, Dim(top - reach),
                                   Dim(top - UINT8_MAX + reach), pads);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
