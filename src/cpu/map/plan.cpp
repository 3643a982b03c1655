// Reorder, eltwise and binary: the source passes through the chain, in any layouts.
#include "cpu/kernels/table.hpp"
#include "cpu/map/gather.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr Dim kRoundElements = 8192;

/// How many lanes of padding end the last block of a destination, if every other tensor has the
/// same or repeats along that axis; else 0. They are cheaper to compute and clear than to skip.
Dim shared_padding(const Operation& op, const Layout& destination) {
  const Dim axis = destination.block_axes[0], block = destination.block_sizes[0];
  if (destination.blocks != 1 || op.has(DNNL_ARG_ATTR_DROPOUT_SEED)) return 0;
  const auto shares = [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    if (layout.blocks == 0) return layout.dims[axis] <= 1;
    return layout.blocks == 1 && layout.block_of(axis) == block;
  };
  const Dim padding = destination.padded_dims[axis] - destination.dims[axis];
  Dims unpadded = destination.padded_dims;
  unpadded[axis] -= padding;
  const bool pads_once = unpadded == destination.dims;
  // With one channel left in it, the block is not a side of a tile.
  return padding < block - 1 && pads_once && std::ranges::all_of(op.arguments, shares) ? padding
                                                                                       : 0;
}

class Map final : public Plan {
 public:
  explicit Map(const Operation& op) : chain_(op), slots_(op.arguments.size()) {
    const Slot written = chain_.destination();
    const Layout& destination = op.arguments[written].layout;
    const bool only_copies = op.kind == dnnl_reorder && chain_.empty() && written == 1;
    for_each_box(op.arguments, destination, [&](const Box& box) {
      const Nest& nest = data_.emplace_back(box, op.arguments, written);
      if (!only_copies) return;
      if (auto gather = Gather::of(box, op.arguments[0], op.arguments[1], nest)) {
        cycles_ += gathers_.emplace_back(std::move(*gather)).cycles();
        data_.pop_back();
      }
    });
    if (!data_.empty() && gathers_.empty()) shared_padding_ = shared_padding(op, destination);
    if (shared_padding_ > 0) {
      data_.back().keep_tiles_apart();
    } else {
      const std::span<const Argument> alone(&op.arguments[written], 1);
      for_each_padding_box(alone[0], [&](const Box& box) { padding_.emplace_back(box, alone, 0); });
      if (data_.size() + padding_.size() > 1)
        rounds_ = ceil_div(destination.padded_elements(), kRoundElements);
    }
    name = "map";
    for (const Argument& argument : op.arguments)
      bytes_ += argument.layout.elements() * bits_of(argument.layout.type) / 8.0;
    for (const Nest& nest : data_) cycles_ += nest.cycles(chain_.cycles());
    for (const Nest& nest : padding_) cycles_ += nest.cycles(0);
  }

  void run(const Buffers& buffers) const override {
    const int threads = threads_for(cycles_);
    const Traffic traffic(bytes_, threads, shared_padding_ > 0 || reads_destination(buffers));
    parallel_for(threads, [&](int thread) {
      for (Dim round = 0; round < rounds_; ++round)
        run_share(buffers, thread * rounds_ + round, threads * rounds_, traffic);
      if (traffic.streams) kernels().map.flush_streams();
    });
  }

 private:
  void run_share(const Buffers& buffers, Dim share, Dim shares, Traffic traffic) const {
    for (const Gather& gather : gathers_) gather.run(chain_, buffers, share, shares);
    for (const Nest& nest : data_) {
      const Dim more = &nest == &data_.back() ? shared_padding_ : 0;
      nest.for_each_tile(share, shares, [&](const Place* places, Dim rows, Dim cols) {
        chain_.run(buffers, places, rows, cols + more, traffic);
        const Place& out = places[chain_.destination()];
        if (more > 0) chain_.clear(buffers, {out.offset + cols, out.row_stride, 1}, rows, more);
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
  int slots_;
  std::vector<Nest> data_, padding_;
  std::vector<Gather> gathers_;
  /// Boxes may share cache lines, so they take turns, each doing a little in every round.
  Dim rounds_ = 1;
  Dim shared_padding_ = 0;  ///< after the columns of the last box
  double cycles_ = 0, bytes_ = 0;
};

}  // namespace

Planned plan_reorder(Operation& op) { return {std::make_unique<Map>(op)}; }

Planned plan_elementwise(Operation& op) { return plan_reorder(op); }

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
