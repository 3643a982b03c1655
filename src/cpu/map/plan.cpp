// Reorder, eltwise and binary: the source passes through the chain, in any layouts.
#include "cpu/kernels/table.hpp"
#include "cpu/map/nest.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu {
namespace {

class Map final : public Plan {
 public:
  explicit Map(const Operation& op) : chain_(op), source_(op.slot(DNNL_ARG_SRC)) {
    const Slot written = chain_.destination();
    const Layout& destination = op.arguments[written].layout;
    for_each_box(op.arguments, destination.ndims, {}, destination.dims,
                 [&](const Box& box) { data_.emplace_back(box, op.arguments, written); });

    const std::span<const Argument> alone(&op.arguments[written], 1);
    Dims end = destination.padded_dims;
    for (int axis = 0; axis < destination.ndims; ++axis) {
      if (end[axis] == destination.dims[axis]) continue;
      Dims begin{};
      begin[axis] = destination.dims[axis];
      for_each_box(alone, destination.ndims, begin, end,
                   [&](const Box& box) { padding_.emplace_back(box, alone, 0); });
      end[axis] = destination.dims[axis];
    }

    const double lanes = kernels().lanes;
    for (const Nest& nest : data_)
      cycles_ += nest.elements() / lanes * (2 + chain_.cycles() + 2 * nest.transposes());
    for (const Nest& nest : padding_) cycles_ += nest.elements() / lanes * 2;
  }

  void run(const Buffers& buffers) const override {
    const int parts = threads_for(cycles_);
    parallel_for(parts, [&](int part) {
      for (const Nest& nest : data_) {
        nest.for_each_tile(part, parts, [&](const Place* places, Dim rows, Dim cols) {
          chain_.run(buffers, places, places[source_].in(buffers.at(source_)), rows, cols);
        });
      }
      for (const Nest& nest : padding_) {
        nest.for_each_tile(part, parts, [&](const Place* place, Dim rows, Dim cols) {
          static constexpr float kZero = 0;
          kernels().map.copy({&kZero, 0, 0}, place->in(buffers.at(chain_.destination())), rows,
                             cols);
        });
      }
    });
  }

 private:
  Chain chain_;
  Slot source_;
  std::vector<Nest> data_, padding_;
  double cycles_ = 0;
};

}  // namespace

Planned plan_reorder(Operation& op) { return {std::make_unique<Map>(op)}; }

Planned plan_elementwise(Operation& op) { return plan_reorder(op); }

}  // namespace tilednn::cpu
