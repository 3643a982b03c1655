#include "cpu/narrow/pieces.hpp"

#include "cpu/device.hpp"
#include "cpu/tile/convolution.hpp"
#include "ops/adapter.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Elements of the source and the destination together, in a piece.
constexpr Dim kPieceElements = 96 << 10;
constexpr Dim kMostChannels = 32;  ///< of a group, and the fewest of a piece

/// How far an argument moves with each, in bytes.
struct Steps {
  Dim group, image;
};

class Pieces final : public Plan {
 public:
  Pieces(Operation& op, Dim groups, Dim piece)
      : groups_(groups),
        images_(op.layout(DNNL_ARG_DST).dims[0]),
        piece_(piece),
        cycles_(op.layout(DNNL_ARG_DST).elements() / 2.) {
    for (const auto& [id, written, layout, was_any] : op.arguments) {
      const auto step = [&](int axis, Dim count) {
        if (axis < 0 || layout.dims[axis] == 1) return Dim{0};
        return layout.dims[axis] / count * layout.strides[axis] * bits_of(layout.type) / 8;
      };
      const bool is_weights = id == DNNL_ARG_WEIGHTS;
      steps_.push_back({step(!is_weights, groups), step(is_weights ? -1 : 0, images_)});
    }
    const auto plan = [&](Dim count) {
      Operation part = op;
      for (Slot slot = 0; slot < std::ssize(steps_); ++slot) {
        Layout& layout = part.arguments[slot].layout;
        const int axis = part.arguments[slot].id != DNNL_ARG_WEIGHTS;
        if (steps_[slot].group)
          layout.dims[axis] = layout.padded_dims[axis] = layout.dims[axis] / groups * count;
        if (steps_[slot].image) layout.dims[0] = layout.padded_dims[0] = 1;
      }
      std::unique_ptr<Plan> result = adapt(device(), part, [](const Argument& argument) {
        const bool is_data = argument.id == DNNL_ARG_SRC || argument.id == DNNL_ARG_DST;
        return is_data ? argument.layout.channels_last() : argument.layout;
      });
      op.algorithm = part.algorithm;
      return result;
    };
    plan_ = plan(piece);
    if (const Dim left = groups % piece) last_ = plan(left);
    name = plan_->name;
  }

  void run(const Buffers& buffers) const override {
    const Dim across = ceil_div(groups_, piece_);
    parallel_ranges(across * images_, cycles_, [&](Range mine) {
      Buffers moved = buffers;
      for (Dim index = mine.begin; index < mine.end; ++index) {
        const Dim group = index % across * piece_, image = index / across;
        for (Slot slot = 0; slot < std::ssize(steps_); ++slot) {
          moved.arguments[slot] =
              buffers.at<std::byte>(slot) + group * steps_[slot].group + image * steps_[slot].image;
        }
        run_in_arena(group + piece_ > groups_ ? *last_ : *plan_, moved);
      }
    });
  }

 private:
  Dim groups_, images_, piece_;  ///< the last counts groups
  double cycles_;
  std::vector<Steps> steps_;
  std::unique_ptr<Plan> plan_, last_;
};

}  // namespace

Planned plan_in_pieces(Operation& op) {
  if ((op.kind != dnnl_convolution && op.kind != dnnl_deconvolution) || op.is_backward())
    return decline("it is no convolution");
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  const Filters filters(op);
  const Dim groups = filters.groups, channels = std::max(filters.inputs, filters.outputs);
  if (groups < 2 || channels > kMostChannels || src.strides[1] == 1 || bits_of(src.type) > 16 ||
      dst.elements() == 0 || src.elements() == 0)
    return decline("the groups are wide or empty, or are not planar and narrow");
  const auto can_be_cut = [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    return layout.blocks == 0 && bits_of(layout.type) >= 8;
  };
  if (ops::quantizes_outside_epilogue(op) || !std::ranges::all_of(op.arguments, can_be_cut))
    return decline("some argument cannot be cut between groups");
  const Dim elements = (src.elements() + dst.elements()) / groups / dst.dims[0];
  const Dim most = std::max<Dim>(kPieceElements / elements, 1);
  const Dim unit = ceil_div(kMostChannels, channels);
  const Dim piece = std::min(round_up(even_piece(groups, most), unit), groups);
  if (Layout& weights = op.layout(DNNL_ARG_WEIGHTS); weights.is_any())
    weights = weights.row_major();
  return {std::make_unique<Pieces>(op, groups, piece)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
