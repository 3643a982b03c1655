// A matmul with one sparse factor. Each line of it, a row of the source or a column of the weights,
// weighs a few lines of the dense factor, whose other axis lies on the lanes.
#include <numeric>

#include "core/error.hpp"
#include "core/names.hpp"
#include "cpu/device.hpp"
#include "cpu/epilogue.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"
#include "ops/adapter.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Lines that are finished together.
constexpr Dim kBlockLines = 32;
/// What a line costs by itself, in entries.
constexpr Dim kLineCost = 4;

/// A sparse matrix, whose indices are not trusted.
class Entries {
 public:
  Entries(const Operation& op, int id)
      : name_{id},
        rows_(op.layout(id).dims[0]),
        cols_(op.layout(id).dims[1]),
        sparsity_(op.layout(id).sparsity),
        slots_{op.slot(id), op.slot(buffer_id(id, 1)), op.slot(buffer_id(id, 2))} {}

  Dim stored() const { return sparsity_.stored; }

  /// Calls `visit(value, row, col)` on each in turn, and throws at the first that is out of range.
  void for_each(const Buffers& buffers, const auto& visit) const {
    const int32_t *first = buffers.at<int32_t>(slots_[1]), *second = buffers.at<int32_t>(slots_[2]);
    const auto checked = [&](Dim value, Dim row, Dim col) {
      if (row < 0 || row >= rows_ || col < 0 || col >= cols_) [[unlikely]]
        fail(dnnl_invalid_arguments, "value ", value, " of ", name_, " is in row ", row,
             " and column ", col, ", outside its ", rows_, "x", cols_);
      visit(value, row, col);
    };
    if (sparsity_.encoding == dnnl_coo) {
      for (Dim value = 0; value < stored(); ++value) checked(value, first[value], second[value]);
      return;
    }
    for (Dim row = 0; row < rows_; ++row) {
      const Range values{second[row], second[row + 1]};
      if (values.begin < 0 || values.end < values.begin || values.end > stored()) [[unlikely]]
        fail(dnnl_invalid_arguments, "the pointers of ", name_, " must rise within its ", stored(),
             " values, and those of row ", row, " are ", values.begin, " and ", values.end);
      for (Dim value = values.begin; value < values.end; ++value) checked(value, row, first[value]);
    }
  }

  bool is_by_rows() const { return sparsity_.encoding == dnnl_csr; }

  /// A CSR matrix where it lies, once it is checked.
  SparseRows in_place(const Buffers& buffers) const {
    const SparseRows matrix{buffers.at<Real>(slots_[0]), buffers.at<int32_t>(slots_[1]),
                            buffers.at<int32_t>(slots_[2])};
    const Range used{matrix.starts[0], matrix.starts[rows_]};
    const bool is_sound =
        used.begin >= 0 && used.end <= stored() &&
        std::is_sorted(matrix.starts, matrix.starts + rows_ + 1) &&
        kernels().sparse.are_below(matrix.indices + used.begin, used.size(), cols_);
    if (!is_sound) for_each(buffers, [](Dim, Dim, Dim) {});  // throws, and names the fault
    return matrix;
  }

  size_t sorted_bytes(bool by_rows) const {
    return stored() * sizeof(Real) + (stored() + (by_rows ? rows_ : cols_) + 2) * sizeof(int32_t);
  }

  /// The matrix or its transpose, in `room`. A counting sort keeps the order of each line's values.
  SparseRows sorted(const Buffers& buffers, bool by_rows, std::byte* room) const {
    auto* values = reinterpret_cast<Real*>(room);
    int32_t *indices = reinterpret_cast<int32_t*>(values + stored()), *starts = indices + stored();
    const Dim lines = by_rows ? rows_ : cols_;
    std::fill_n(starts, lines + 2, 0);
    for_each(buffers, [=](Dim, Dim row, Dim col) { ++starts[2 + (by_rows ? row : col)]; });
    std::partial_sum(starts, starts + lines + 2, starts);
    for_each(buffers, [=, given = buffers.at<Real>(slots_[0])](Dim value, Dim row, Dim col) {
      const int32_t place = starts[1 + (by_rows ? row : col)]++;
      values[place] = given[value];
      indices[place] = static_cast<int32_t>(by_rows ? col : row);
    });
    return {values, indices, starts};
  }

 private:
  ArgumentName name_;
  Dim rows_, cols_;
  Layout::Sparsity sparsity_;
  std::array<Slot, 3> slots_;
};

/// The scratchpad holds the dense factor in panels and the sparse one in lines, unless they are
/// read in place.
class SparseProduct final : public Plan {
 public:
  /// `axis` is the destination's that numbers the sparse factor's lines.
  SparseProduct(const Operation& op, int axis, int sparse_id, int dense_id)
      : entries_(op, sparse_id),
        epilogue_(op, {axis}, {1 - axis}, {}),
        lines_are_rows_(axis == 0),
        sorts_(!lines_are_rows_ || !entries_.is_by_rows()),
        dense_(op.slot(dense_id)),
        lines_(op.layout(DNNL_ARG_DST).dims[axis]),
        width_(op.layout(DNNL_ARG_DST).dims[1 - axis]),
        depth_(op.layout(dense_id).dims[axis]),
        depth_stride_(op.layout(dense_id).strides[axis]),
        width_stride_(width_ == 1 ? 1 : op.layout(dense_id).strides[1 - axis]),
        panel_(std::min<Dim>(kernels().sparse.max_cols, width_)),
        panels_(ceil_div(width_, panel_)) {
    name = "sparse";
    // Packing pays only if the dense factor's lines are read several times.
    const bool packs =
        width_stride_ != 1 || (depth_stride_ > panel_ && entries_.stored() > 4 * depth_);
    if (packs) panel_bytes_ = round_up(panels_ * depth_ * panel_ * sizeof(Real), kAlignment);
    scratchpad_bytes = panel_bytes_ + (sorts_ ? entries_.sorted_bytes(lines_are_rows_) : 0);
  }

  void run(const Buffers& buffers) const override {
    const SparseRows matrix =
        sorts_ ? entries_.sorted(buffers, lines_are_rows_, buffers.scratchpad + panel_bytes_)
               : entries_.in_place(buffers);
    if (panel_bytes_) pack(buffers);

    // Threads share the lines by their cost, which is their entries and a little more.
    const auto cost_before = [&](Dim line) {
      return matrix.starts[line] - matrix.starts[0] + line * kLineCost;
    };
    const Dim cost = cost_before(lines_);
    const double cycles = 2. * cost * ceil_div(width_, kernels().lanes);
    parallel_ranges(panels_ * cost, cycles, [&](Range share) {
      Arena arena;
      const Grid<Real> sums{arena.take<Real>(kBlockLines * panel_), panel_};
      for (Dim panel = share.begin / cost; panel * cost < share.end; ++panel) {
        const Grid<const Real> factor =
            panel_bytes_ ? Grid<const Real>(packed(buffers, panel)) : given(buffers, panel);
        Range{0, lines_}.in_pieces(kBlockLines, [&](Range block) {
          if (!share.contains(panel * cost + cost_before(block.begin))) return;
          kernels().sparse.multiply({matrix.values, matrix.indices, matrix.starts + block.begin},
                                    factor, sums, block.size(), cols_of(panel));
          epilogue_.run(buffers, sums, {block.begin, block.size()},
                        {panel * panel_, cols_of(panel)});
        });
      }
    });
  }

 private:
  Dim cols_of(Dim panel) const { return std::min(panel_, width_ - panel * panel_); }

  Grid<const Real> given(const Buffers& buffers, Dim panel) const {
    return {buffers.at<Real>(dense_) + panel * panel_ * width_stride_, depth_stride_,
            width_stride_};
  }
  Grid<Real> packed(const Buffers& buffers, Dim panel) const {
    return {reinterpret_cast<Real*>(buffers.scratchpad) + panel * depth_ * panel_, panel_};
  }

  void pack(const Buffers& buffers) const {
    parallel_ranges(panels_ * depth_, 2. * depth_ * width_ / kernels().lanes, [&](Range share) {
      for (Dim panel = share.begin / depth_; panel * depth_ < share.end; ++panel) {
        const Range rows = (share - panel * depth_) & Range{0, depth_};
        kernels().map.copy(given(buffers, panel).from(rows.begin, 0),
                           packed(buffers, panel).from(rows.begin, 0), rows.size(), cols_of(panel));
      }
    });
  }

  Entries entries_;
  Epilogue epilogue_;
  bool lines_are_rows_, sorts_;
  Slot dense_;
  Dim lines_, width_, depth_, depth_stride_, width_stride_;
  Dim panel_, panels_, panel_bytes_ = 0;
};

}  // namespace

Planned plan_sparse_matmul(Operation& op) {
  const int axis = op.layout(DNNL_ARG_SRC).is_sparse() ? 0 : 1;
  const int sparse_id = axis ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC;
  const int dense_id = axis ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS;
  if (!op.layout(sparse_id).is_sparse()) return decline("no factor is sparse");
  const auto plain = [](const Argument& argument) {
    const Layout& layout = argument.layout;
    return layout.is_plain() || layout.is_sparse() ? layout : layout.row_major();
  };
  if (std::ranges::any_of(op.arguments, [&](const Argument& a) { return plain(a) != a.layout; }))
    return {adapt(device(), op, plain)};
  return {std::make_unique<SparseProduct>(op, axis, sparse_id, dense_id)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
