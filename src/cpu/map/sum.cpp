// A sum of dense bf16 tensors of one layout, whose terms meet in registers.
#include <cmath>

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

class Sum final : public Plan {
 public:
  explicit Sum(const Operation& op)
      : factors_(op.factors.begin(), op.factors.end()),
        elements_(op.layout(DNNL_ARG_DST).elements()) {
    name = "map";
  }

  void run(const Buffers& buffers) const override {
    constexpr Dim kLine = kAlignment / sizeof(uint16_t);
    const double cycles = (1. + factors_.size()) * elements_ / kernels().lanes;
    parallel_ranges(ceil_div(elements_, kLine), cycles, [&](Range lines) {
      kernels().narrow->sum_bf16(factors_, buffers.arguments,
                                 {lines.begin * kLine, std::min(lines.end * kLine, elements_)});
    });
  }

 private:
  std::vector<Real> factors_;
  Dim elements_;
};

}  // namespace

Planned plan_sum(const Operation& op) {
  const Layout& dst = op.layout(DNNL_ARG_DST);
  const auto is_alike = [&](const Argument& argument) { return argument.layout == dst; };
  if (!kernels().narrow || dst != Layout::ordered(dst.shape(), dnnl_bf16, dst.order()) ||
      !std::ranges::all_of(op.arguments, is_alike))
    return decline("the tensors are not dense bf16 and alike");
  if (std::ssize(op.arguments) > kMaxArguments ||
      std::ranges::any_of(op.factors, [](auto factor) { return std::isnan(factor); }))
    return decline("there are many sources, or a factor is a NaN");
  return {std::make_unique<Sum>(op)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
