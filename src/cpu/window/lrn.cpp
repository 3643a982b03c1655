// LRN squares one box of the source at a time into a margin of zeros, where its window is summed
// one axis at a time. A short window along contiguous channels stays in registers instead.
#include "cpu/device.hpp"
#include "cpu/kernels/stencil.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/channel_blocks.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

constexpr int kAxes = 5;
/// Rooms that are too large for an arena are booked as scratchpad, for this many threads.
constexpr Dim kHugeRooms = 2;
constexpr Dim kBoxValues = 2048;

/// Where an index leads.
enum Space { kSrc, kDiffDst, kOut, kRoom, kSpaces };
using Offsets = std::array<Dim, kSpaces>;

struct Axis {
  Dim size = 1;
  Dim half = 0;    ///< of the window
  Dim margin = 0;  ///< on each side of a box
  Dim box = 1;
  Offsets strides{};
};

class Lrn final : public Plan {
 public:
  explicit Lrn(const Operation& op)
      : backward_(op.is_backward()),
        blocked_(!op.layout(DNNL_ARG_SRC).is_plain()),
        bf16_(op.layout(DNNL_ARG_SRC).type == dnnl_bf16) {
    const int out = backward_ ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST;
    slots_ = {op.slot(DNNL_ARG_SRC), op.slot(backward_ ? DNNL_ARG_DIFF_DST : out), op.slot(out)};
    list_axes(op);

    rolls_ = axes_[0].half > 0 && 4 * axes_[0].half <= kernels().lanes && windowed_axes() == 1;
    shape_boxes();
    if (room_ > Dim{Arena::kBytes / sizeof(Real) / 4})
      scratchpad_bytes = kHugeRooms * values() * sizeof(Real);
    const Layout& src = op.layout(DNNL_ARG_SRC);
    double summands = op.algorithm == dnnl_lrn_across_channels ? double(op.size) : 1;
    if (op.algorithm == dnnl_lrn_within_channel)
      for (int axis = 2; axis < src.ndims; ++axis) summands *= double(op.size);
    job_ = {.k = Real(op.p), .scale = Real(op.alpha / summands), .beta = Real(op.beta)};
    cycles_ = double(src.elements()) * (backward_ ? 2 : 1);
    name = "lrn";
  }

  /// The kernels need the same axis to be contiguous in what they read and write directly.
  bool has_contiguous_lines() const {
    const Axis& line = axes_[0];
    return blocked_ || line.size == 1 ||
           (line.strides[kSrc] == 1 && line.strides[kOut] == 1 && line.strides[kDiffDst] == 1);
  }

  void list_windows() {
    for (int i = kAxes - 1; i >= 0; --i) {
      const Axis& axis = axes_[i];
      if (axis.half == 0 && (i > 0 || !windows_.empty())) continue;
      Window& window = windows_.emplace_back(Window{i});
      for (Dim step = -axis.half; step <= axis.half; ++step)
        window.offsets.push_back(step * axis.strides[kRoom]);
    }
  }

  void run(const Buffers& buffers) const override {
    Dim boxes = 1;
    for (const Axis& axis : axes_) boxes *= ceil_div(axis.size, axis.box);
    const int parts = static_cast<int>(
        std::min<Dim>({threads_for(cycles_), boxes, scratchpad_bytes ? kHugeRooms : boxes}));
    parallel_for(parts, [&](int part) {
      Arena arena;
      Real* room = scratchpad_bytes ? reinterpret_cast<Real*>(buffers.scratchpad) + part * values()
                                    : arena.take<Real>(values());
      const Range mine = Range{0, boxes}.piece(part, parts);
      Box last;
      for (Dim index = mine.begin; index < mine.end; ++index) {
        const Box box = box_at(index);
        if (!rolls_ && (index == mine.begin || !have_same_margins(box, last)))
          std::fill_n(room, sums() * room_, Real{0});
        run_box(buffers, room, last = box);
      }
    });
  }

 private:
  using Box = std::array<Range, kAxes>;

  /// How many half windows a box is widened by, along each axis.
  using Widening = std::array<int, kAxes>;
  struct Window {
    int axis;
    std::vector<Dim> offsets;
  };

  Dim windowed_axes() const { return kAxes - std::ranges::count(axes_, 0, &Axis::half); }
  /// The rooms that are summed take turns. A gradient has one more, for its direct terms.
  int sums() const { return (backward_ && !rolls_) || windowed_axes() > 1 ? 2 : 1; }
  Dim values() const { return (sums() + backward_) * room_; }

  /// From the source's innermost axis outwards, merging those that no window runs along.
  void list_axes(const Operation& op) {
    const Layout& src = op.layout(DNNL_ARG_SRC);
    SmallVector<int> order = src.order();
    if (blocked_)
      std::stable_partition(order.begin(), order.end(), [](int axis) { return axis != 1; });
    for (int i = order.size() - 1, count = 0; i >= 0; --i) {
      const int index = order[i];
      Axis axis{src.dims[index]};
      if (axis.size == 1) continue;
      if (op.algorithm == dnnl_lrn_across_channels ? index == 1 : index > 1)
        axis.half = std::min((op.size - 1) / 2, axis.size - 1);
      axis.margin = (backward_ ? 2 : 1) * axis.half;
      Axis& inner = axes_[std::max(count - 1, 0)];
      bool merges = count > blocked_ && axis.half == 0 && inner.half == 0;
      for (const Space space : {kSrc, kDiffDst, kOut}) {
        axis.strides[space] = op.arguments[slots_[space]].layout.strides[index];
        // This stride holds for the first channel of each vector.
        if (blocked_ && index == 1) axis.strides[space] /= kernels().lanes;
        merges &= axis.strides[space] == inner.size * inner.strides[space];
      }
      merges ? void(inner.size *= axis.size) : void(axes_[count++] = axis);
    }
  }

  /// Halves the outer axes first, and stops where margins or short lines would outweigh the gain.
  void shape_boxes() {
    const auto volume = [&] {
      double values = double(round_up(axes_[0].box + 2 * axes_[0].margin, kernels().lanes));
      for (int i = 1; i < kAxes; ++i) values *= double(axes_[i].box + 2 * axes_[i].margin);
      return values;
    };
    // Margins along several axes need tall boxes, which leave less room for the line.
    const Dim least_line = (windowed_axes() > 1 ? 2 : 8) * kLineValues;
    for (Axis& axis : axes_) axis.box = axis.size;
    for (const bool windowed : {false, true}) {
      for (int i = kAxes - 1; i >= 0; --i) {
        Axis& axis = axes_[i];
        const Dim least = (blocked_ || rolls_) && i == 0
                              ? axis.size
                              : std::max(i == 0 ? least_line : 1, 4 * axis.margin);
        while ((axis.half > 0) == windowed && axis.box >= 2 * least &&
               volume() > (windowed ? 16
                           : rolls_ ? 8
                                    : 1) *
                              kBoxValues)
          axis.box = round_up(ceil_div(axis.box, 2), i == 0 ? kLineValues : 1);
      }
    }
    room_ = 1;
    for (Axis& axis : axes_) {
      axis.strides[kRoom] = room_;
      room_ = round_up(room_ * (axis.box + 2 * axis.margin), kernels().lanes);
      if (next_box_ == 0 && axis.box < axis.size) next_box_ = axis.box * axis.strides[kSrc];
    }
    room_ = round_up(room_ + 2 * kernels().lanes, kLineValues);
  }

  /// Calls `visit(offsets, rows, cols)` on each plane of a widened `box`.
  void for_each_plane(const Box& box, const Widening& halves, const auto& visit) const {
    Box wide;
    Offsets first{};
    first[kRoom] = -axes_[0].margin & (kernels().lanes - 1);  // A box starts on a vector.
    for (int i = 0; i < kAxes; ++i) {
      const Axis& axis = axes_[i];
      const Dim more = halves[i] * axis.half;
      wide[i] = Range{box[i].begin - more, box[i].end + more} & Range{0, axis.size};
      for (int space = 0; space < kSpaces; ++space)
        first[space] += wide[i].begin * axis.strides[space];
      first[kRoom] += (axis.margin - box[i].begin) * axis.strides[kRoom];
    }
    for (Dim i = 0; i < wide[4].size(); ++i) {
      for (Dim j = 0; j < wide[3].size(); ++j) {
        for (Dim k = 0; k < wide[2].size(); ++k) {
          Offsets at = first;
          for (int space = 0; space < kSpaces; ++space)
            at[space] += i * axes_[4].strides[space] + j * axes_[3].strides[space] +
                         k * axes_[2].strides[space];
          visit(at, wide[1].size(), wide[0].size());
        }
      }
    }
  }

  Box box_at(Dim index) const {
    Box box;
    for (int i = 0; i < kAxes; ++i) {
      const Axis& axis = axes_[i];
      const Dim boxes = ceil_div(axis.size, axis.box), first = index % boxes * axis.box;
      box[i] = {first, std::min(axis.size, first + axis.box)};
      index /= boxes;
    }
    return box;
  }

  /// Whether the tensor ends at the same places around both.
  bool have_same_margins(const Box& a, const Box& b) const {
    for (int i = 0; i < kAxes; ++i) {
      const auto inside = [&](Range box) {
        const Dim margin = axes_[i].margin;
        return std::pair{std::min(box.begin, margin),
                         std::min(axes_[i].size - box.begin, axes_[i].box + margin)};
      };
      if (axes_[i].half > 0 && inside(a[i]) != inside(b[i])) return false;
    }
    return true;
  }

  void run_box(const Buffers& buffers, Real* room, const Box& box) const {
    const ResponseKernels& lrn = bf16_ ? kernels().stencil.bf16_lrn : kernels().stencil.lrn;
    Widening halves;
    halves.fill(rolls_ ? 0 : 1 + backward_);
    Real *from = room + (sums() - 1) * room_, *to = room;
    Response job = job_;
    job.row_stride = axes_[1].strides[kRoom];
    job.ahead = next_box_;
    const auto apply = [&](void (*kernel)(const Response&)) {
      for_each_plane(box, halves, [&](const Offsets& at, Dim rows, Dim cols) {
        const auto grid = [&](Space space) {
          const Dim bytes = at[space] * Dim(bf16_ ? sizeof(uint16_t) : sizeof(Real));
          return Grid<Real>{reinterpret_cast<Real*>(buffers.at<std::byte>(slots_[space]) + bytes),
                            axes_[1].strides[space], axes_[0].strides[space]};
        };
        job.x = grid(kSrc);
        job.diff_dst = grid(kDiffDst);
        job.out = grid(kOut);
        job.from = from + at[kRoom];
        job.to = to + at[kRoom];
        job.direct = room + sums() * room_ + at[kRoom];
        job.rows = rows;
        job.cols = cols;
        kernel(job);
      });
      std::swap(from, to);
    };
    const auto sum_and = [&](void (*last)(const Response&)) {
      for (const Window& window : windows_) {
        job.window = window.offsets;
        --halves[window.axis];
        apply(&window == &windows_.back() ? last : lrn.add);
      }
    };
    if (rolls_) {
      job.window = windows_[0].offsets;
      return apply(backward_ ? lrn.gradient_of_lines : lrn.lines);
    }
    apply(lrn.square);
    if (backward_) sum_and(lrn.terms);
    sum_and(backward_ ? lrn.gradient : lrn.respond);
  }

  bool backward_;
  bool blocked_;  ///< every tensor has its channels in blocks of one vector
  bool bf16_;     ///< every tensor has that type
  bool rolls_;    ///< the window is summed in registers, along whole lines
  std::array<Slot, kRoom> slots_;
  std::array<Axis, kAxes> axes_;
  std::vector<Window> windows_;  ///< from the outermost axis inwards
  Dim room_ = 0;                 ///< for one box and its margins
  Dim next_box_ = 0;             ///< in the source
  Response job_;
  double cycles_;
};

}  // namespace

Planned plan_lrn(Operation& op) {
  const bool across = op.algorithm == dnnl_lrn_across_channels;
  const bool in_vectors = std::ranges::all_of(op.arguments, [](const Argument& argument) {
    const Layout& layout = argument.layout;
    return window::block_along(layout, 1) == kernels().lanes && layout.padded_dims == layout.dims &&
           layout.strides[1] % kernels().lanes == 0;
  });
  if (!std::ranges::all_of(op.arguments, &Layout::is_plain, &Argument::layout) &&
      !(across && in_vectors))
    return across ? decline("data is blocked") : window::by_channel_blocks(op);
  auto plan = std::make_unique<Lrn>(op);

  if (plan->has_contiguous_lines()) {
    plan->list_windows();
    return {std::move(plan)};
  }
  const SmallVector<int> order = op.layout(DNNL_ARG_SRC).order();
  return {adapt(device(), op, [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    return Layout::ordered(layout.shape(), layout.type, order);
  })};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
