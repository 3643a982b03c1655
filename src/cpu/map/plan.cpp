// Reorder, eltwise and binary: the source passes through the chain, in any layouts.
#include <cmath>
#include <utility>

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/map/nest.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr Dim kRoundElements = 8192;

/// Takes the place of a chain that is a clamp, or a sum or product and perhaps a clamp, on tensors
/// of one narrow type.
class OnePass {
 public:
  explicit OnePass(const Operation& op)
      : x_(ops::source_of(op)), y_(x_), out_(ops::destination_of(op)) {
    const dnnl_data_type_t type = op.arguments[out_].layout.type;
    const auto* of_type = kernels().narrow ? kernels().narrow->find(type) : nullptr;
    if (!of_type || op.kind == dnnl_reorder) return;
    bool suits = true, is_first = true, has_clamp = false;
    ops::for_each_step(op, {}, [&](const ops::Step& step) {
      const bool adds = step.algorithm == dnnl_binary_add;
      if (std::exchange(is_first, false) && step.kind == ops::Step::kBinary) {
        suits = adds || step.algorithm == dnnl_binary_mul;
        job_.function = adds ? Mapped::kSum : Mapped::kProduct;
        y_ = step.y;
        scales_ = {step.x_scale, step.y_scale};
      } else {
        suits &= step.kind == ops::Step::kEltwise && !std::exchange(has_clamp, true) &&
                 as_clamp(step, job_.low, job_.high);
      }
    });
    const auto has_type = [&](Slot slot) { return op.arguments[slot].layout.type == type; };
    if (suits && has_type(x_) && has_type(y_) && (bits_of(type) == 8 || scales_ == kNoScales))
      kernel_ = of_type->map;
  }

  /// Returns whether it could.
  bool run(const Buffers& buffers, const Place* places, Dim rows, Dim cols) const {
    if (!kernel_) return false;
    if (places[x_].col_stride != 1 || places[y_].col_stride != 1 || places[out_].col_stride != 1)
      return false;
    const auto scale = [&](Slot slot) { return slot == kNoSlot ? 1 : *buffers.at<Real>(slot); };
    if (!(std::abs(scale(scales_[0])) < kMaxScale && std::abs(scale(scales_[1])) < kMaxScale))
      return false;
    kernel_({job_.function, buffers.arguments[x_], buffers.arguments[y_], buffers.arguments[out_],
             places[x_], places[y_], places[out_], rows, cols, scale(scales_[0]), scale(scales_[1]),
             job_.low, job_.high});
    return true;
  }

 private:
  static constexpr std::array kNoScales{kNoSlot, kNoSlot};
  static constexpr Real kMaxScale = 0x1p50;

  Slot x_, y_, out_;
  std::array<Slot, 2> scales_ = kNoScales;
  Mapped job_{.low = -Finish::kInfinity, .high = Finish::kInfinity};
  void (*kernel_)(const Mapped&) = nullptr;
};

class Map final : public Plan {
 public:
  explicit Map(const Operation& op) : chain_(op), one_pass_(op), slots_(op.arguments.size()) {
    const Slot written = chain_.destination();
    const Layout& destination = op.arguments[written].layout;
    for_each_box(op.arguments, destination,
                 [&](const Box& box) { data_.emplace_back(box, op.arguments, written); });
    const std::span<const Argument> alone(&op.arguments[written], 1);
    for_each_padding_box(alone[0], [&](const Box& box) { padding_.emplace_back(box, alone, 0); });

    name = "map";
    if (data_.size() + padding_.size() > 1)
      rounds_ = ceil_div(destination.padded_elements(), kRoundElements);
    for (const Argument& argument : op.arguments)
      bytes_ += argument.layout.elements() * bits_of(argument.layout.type) / 8.0;
    for (const Nest& nest : data_) cycles_ += nest.cycles(chain_.cycles());
    for (const Nest& nest : padding_) cycles_ += nest.cycles(0);
  }

  void run(const Buffers& buffers) const override {
    const int threads = threads_for(cycles_);
    const Traffic traffic(bytes_, threads, reads_destination(buffers));
    parallel_for(threads, [&](int thread) {
      for (Dim round = 0; round < rounds_; ++round)
        run_share(buffers, thread * rounds_ + round, threads * rounds_, traffic);
      if (traffic.streams) kernels().map.flush_streams();
    });
  }

 private:
  void run_share(const Buffers& buffers, Dim share, Dim shares, Traffic traffic) const {
    for (const Nest& nest : data_) {
      nest.for_each_tile(share, shares, [&](const Place* places, Dim rows, Dim cols) {
        if (!one_pass_.run(buffers, places, rows, cols))
          chain_.run(buffers, places, rows, cols, traffic);
      });
    }
    for (const Nest& nest : padding_) {
      nest.for_each_tile(share, shares, [&](const Place* place, Dim rows, Dim cols) {
        chain_.clear(buffers, *place, rows, cols);
      });
    }
  }

  bool reads_destination(const Buffers& buffers) const {
    const Slot written = chain_.destination();
    return chain_.uses(written) || std::count(buffers.arguments, buffers.arguments + slots_,
                                              buffers.arguments[written]) > 1;
  }

  Chain chain_;
  OnePass one_pass_;
  int slots_;
  std::vector<Nest> data_, padding_;
  /// Boxes may share cache lines, so they take turns, each doing a little in every round.
  Dim rounds_ = 1;
  double cycles_ = 0, bytes_ = 0;
};

}  // namespace

Planned plan_reorder(Operation& op) { return {std::make_unique<Map>(op)}; }

Planned plan_elementwise(Operation& op) { return plan_reorder(op); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
