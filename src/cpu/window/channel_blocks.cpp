#include "cpu/window/channel_blocks.hpp"

#include <string>

#include "cpu/device.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::window {
namespace {

bool is_weights(const Argument& argument) {
  return argument.id == DNNL_ARG_WEIGHTS || argument.id == DNNL_ARG_DIFF_WEIGHTS;
}

/// The first `count` channels of a block, as a plain tensor.
Layout channels_of_block(Layout layout, Dim count) {
  layout.dims[1] = layout.padded_dims[1] = count;
  layout.strides[1] = 1;
  layout.blocks = 0;
  layout.block_sizes = layout.block_axes = {};
  return layout;
}

/// A tensor's part of some channels, and the bytes from one such part to the next.
struct Part {
  Layout layout;
  Dim step;
};

/// None if the tensor cannot be cut every `size` channels.
std::optional<Part> part_of(const Argument& argument, Dim size, Dim count) {
  Layout layout = argument.layout;
  const int axis = is_weights(argument) ? 0 : 1;
  if (bits_of(layout.type) < 8) return {};
  if (layout.is_plain() && (layout.elements() == 1 || layout.dims[axis] == 1))
    return Part{layout, 0};
  const Dim own = layout.is_plain() ? 1 : block_along(layout, axis);
  if (own == 0 || size % own != 0 || (axis == 1 && own != 1 && own != size)) return {};
  const Dim step = size / own * layout.strides[axis] * (bits_of(layout.type) / 8);
  if (axis == 1 && own != 1) return Part{channels_of_block(layout, count), step};
  layout.dims[axis] = count;
  layout.padded_dims[axis] = round_up(count, own);
  return Part{layout, step};
}

/// The operation on one slice of its channels. Steps are in bytes, and by slot.
struct Slice {
  Operation op;
  std::vector<Dim> steps;
};

/// For `count` channels from any multiple of `size`.
std::optional<Slice> slice_of(const Operation& op, Dim size, Dim count) {
  Slice slice{op};
  for (Argument& argument : slice.op.arguments) {
    const std::optional<Part> part = part_of(argument, size, count);
    if (!part) return {};
    argument.layout = part->layout;
    slice.steps.push_back(part->step);
  }
  return slice;
}

/// Runs a plan on each slice of each image, or of the whole batch. The last may have its own.
class Slices final : public Plan {
 public:
  struct Repeat {
    Dim count;
    std::vector<Dim> steps;
  };

  Slices(std::unique_ptr<Plan> plan, std::unique_ptr<Plan> last, Repeat slices, Repeat images,
         double cycles)
      : plan_(std::move(plan)),
        last_(std::move(last)),
        slices_(std::move(slices)),
        images_(std::move(images)),
        cycles_(cycles) {
    name = plan_->name;
    room_ = Dim(std::max(plan_->scratchpad_bytes, last_ ? last_->scratchpad_bytes : 0));
    // Too much for a thread's own memory is booked, and the slices then take turns with it.
    if (room_ > Dim{Arena::kBytes / 4}) scratchpad_bytes = room_;
  }

  void run(const Buffers& buffers) const override {
    // The threads take whole slices, and share each of those that are left if that employs more.
    const Dim all = images_.count * slices_.count, left = all % threads_for(cycles_);
    const bool shares = left < threads_for(cycles_ / double(all));
    const Dim whole = scratchpad_bytes ? 0 : shares ? all - left : all;
    parallel_ranges(whole, cycles_, [&](Range some) { run_slices(buffers, some); });
    run_slices(buffers, {whole, all});
  }

 private:
  void run_slices(const Buffers& buffers, Range numbers) const {
    Arena arena;
    Buffers inner;
    inner.scratchpad = scratchpad_bytes ? buffers.scratchpad : arena.take<std::byte>(room_);
    for (Dim number = numbers.begin; number < numbers.end; ++number) {
      const Dim image = number / slices_.count, slice = number % slices_.count;
      for (Slot slot = 0; slot < std::ssize(slices_.steps); ++slot)
        inner.arguments[slot] = buffers.at<std::byte>(slot) + slice * slices_.steps[slot] +
                                (image > 0 ? image * images_.steps[slot] : 0);
      (last_ && slice == slices_.count - 1 ? last_ : plan_)->run(inner);
    }
  }

  std::unique_ptr<Plan> plan_, last_;
  Repeat slices_, images_;
  double cycles_;
  Dim room_;
};

/// Runs the plan of a ragged block, and then zeroes the block's other channels.
class Padded final : public Plan {
 public:
  Padded(std::unique_ptr<Plan> plan, const Operation& op, Dim size) : plan_(std::move(plan)) {
    name = plan_->name;
    scratchpad_bytes = plan_->scratchpad_bytes;
    const int id = op.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST;
    if (!op.has(id) || op.layout(id).is_plain()) return;
    slot_ = op.slot(id);
    const Dim rest = op.layout(id).dims[1] % size;
    const Layout padding = channels_of_block(op.layout(id), size - rest);
    Layout zero = padding;
    zero.strides = {};
    offset_ = rest * (bits_of(padding.type) / 8);
    Operation fill{.kind = dnnl_reorder,
                   .arguments = {{DNNL_ARG_SRC, false, zero}, {DNNL_ARG_DST, true, padding}}};
    fill_ = device().plan(fill);
  }

  void run(const Buffers& buffers) const override {
    plan_->run(buffers);
    double zero = 0;
    if (fill_) fill_->run({{&zero, buffers.at<std::byte>(slot_) + offset_}});
  }

 private:
  std::unique_ptr<Plan> plan_, fill_;
  Slot slot_ = kNoSlot;
  Dim offset_ = 0;
};

const Layout& source_of(const Operation& op) {
  return op.layout(op.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DIFF_SRC);
}

/// Leaves one image in `op`.
Slices::Repeat cut_images(Operation& op) {
  Slices::Repeat images{source_of(op).dims[0]};
  for (Argument& argument : op.arguments) {
    Layout& layout = argument.layout;
    const bool is_cut = !is_weights(argument) && layout.dims[0] > 1;
    images.steps.push_back(is_cut ? layout.strides[0] * (bits_of(layout.type) / 8) : 0);
    if (is_cut) layout.resize(0, 1);
  }
  return images;
}

Planned in_slices(Operation op, Dim size, bool cuts_images) {
  Slices::Repeat images = cuts_images ? cut_images(op) : Slices::Repeat{1};
  const Dim channels = source_of(op).dims[1], rest = channels % size;
  std::optional<Slice> slice = slice_of(op, size, std::min(size, channels));
  if (!slice) return decline("data is blocked in several ways");
  std::unique_ptr<Plan> plan = device().plan(slice->op), last;
  if (auto end = rest > 0 && channels > size ? slice_of(op, size, rest) : std::nullopt)
    last = device().plan(end->op);
  std::unique_ptr<Plan>& ragged = last ? last : plan;
  if (rest > 0) ragged = std::make_unique<Padded>(std::move(ragged), op, size);
  const double cycles = 0.5 * images.count * source_of(op).elements();
  return {
      std::make_unique<Slices>(std::move(plan), std::move(last),
                               Slices::Repeat{ceil_div(channels, size), std::move(slice->steps)},
                               std::move(images), cycles)};
}

/// If every tensor is blocked alike, its blocks are more images, padding and all.
std::unique_ptr<Plan> as_images(const Operation& op, Dim size) {
  const Dim images = source_of(op).dims[0], blocks = ceil_div(source_of(op).dims[1], size);
  std::optional<Slice> slice = slice_of(op, size, size);
  for (Slot slot = 0; slice && slot < std::ssize(op.arguments); ++slot) {
    const Layout& given = op.arguments[slot].layout;
    // With one channel, a lone element may be data, which has no room for a block.
    if (given.elements() == 1 && given.is_plain() && source_of(op).dims[1] > 1) continue;
    if (is_weights(op.arguments[slot]) || block_along(given, 1) != size ||
        given.dims[0] != images || (images > 1 && given.strides[0] != blocks * given.strides[1]))
      return nullptr;
    Layout& layout = slice->op.arguments[slot].layout;
    layout.dims[0] = layout.padded_dims[0] = images * blocks;
    layout.strides[0] = given.strides[1];
  }
  return slice ? device().plan(slice->op) : nullptr;
}

/// Whether channels of zeros, such as the padding of a block, give zeros.
bool keeps_zeros(const Operation& op) {
  const Window& window = op.window;
  for (int i = 0; op.algorithm == dnnl_pooling_max && i < window.axes; ++i)
    if (window.dilations[i] > 0 ||
        std::max(window.padding_l[i], window.padding_r[i]) >= window.kernel[i])
      return false;  // A window may hold only padding.
  return op.attributes.post_ops.empty() && op.arguments.size() <= 3 &&
         (op.kind != dnnl_lrn || op.p > 0);
}

Layout weights_for_blocks(const Argument& weights, Dim size) {
  const Layout& any = weights.layout;
  const int lanes = kernels().lanes;
  if (weights.written || size % lanes != 0) return any.row_major();
  return Layout::spelled(any.shape(), any.type,
                         std::string("Abcdef", any.ndims) + std::to_string(lanes) + 'a');
}

}  // namespace

Dim block_along(const Layout& layout, int axis) {
  const bool is_simple =
      layout.kind == dnnl_blocked && layout.blocks == 1 && layout.block_axes[0] == axis &&
      layout.padded_dims[axis] == round_up(layout.dims[axis], layout.block_sizes[0]);
  return is_simple ? layout.block_sizes[0] : 0;
}

Planned by_channel_blocks(Operation& op) {
  const Dim size = block_along(source_of(op), 1), channels = source_of(op).dims[1];
  if (size < kernels().lanes || source_of(op).elements() == 0) return decline("data is not plain");
  Operation settled = op;
  for (Argument& argument : settled.arguments) {
    Layout& layout = argument.layout;
    if (layout.is_any()) layout = weights_for_blocks(argument, size);
    const bool broadcasts = layout.is_plain() && (layout.elements() == 1 || layout.dims[1] == 1);
    if (is_weights(argument) ? layout.dims[0] != channels || layout.dims[1] != 1
                             : !broadcasts && layout.dims[1] != channels)
      return decline("it is not depthwise");
    if (is_weights(argument) && argument.written && layout.padded_dims != layout.dims)
      return decline("the weights' gradient has padding");
  }
  Planned planned{channels % size == 0 || keeps_zeros(op) ? as_images(settled, size) : nullptr};
  constexpr Dim kLargeImage = 8 << 10;
  const Layout& data = source_of(op);
  const bool cuts_images = !op.has(DNNL_ARG_DIFF_WEIGHTS) &&
                           data.elements() / data.dims[0] / channels * size >= kLargeImage;
  if (!planned.plan) planned = in_slices(settled, size, cuts_images);
  if (!planned.plan) return planned;
  op = std::move(settled);
  if (op.algorithm == dnnl_convolution_auto) op.algorithm = dnnl_convolution_direct;
  return planned;
}

Planned by_planes(Operation& op) {
  constexpr Dim kPieceElements = 48 << 10, kLeastChannels = 4;
  Dim elements = 0;
  for (const Argument& argument : op.arguments) elements += argument.layout.elements();
  const Dim batch = source_of(op).dims[0], channels = source_of(op).dims[1];
  if (elements <= 2 * kPieceElements || (batch == 1 && channels <= kLeastChannels))
    return decline("there is only one piece");

  const Dim most = std::max<Dim>(1. * kPieceElements / elements * batch * channels, 1);
  const Dim unit = most >= kLineValues ? kLineValues : kLeastChannels;
  return in_slices(op, unit * even_piece(ceil_div(channels, unit), std::max<Dim>(most / unit, 1)),
                   true);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::window
