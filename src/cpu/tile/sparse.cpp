// A matmul with one sparse factor. Each line of it, a row of the source or a column of the weights,
// is a list of taps of depth 1 into the dense factor, whose other axis lies on the lanes.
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
constexpr Dim kBlockLines = 16;
/// A longer line is summed in pieces, so that it does not drift.
constexpr Dim kMostTaps = 1024;

/// The indices of a sparse matrix.
class Entries {
 public:
  Entries(const Operation& op, int id)
      : name_{id},
        rows_(op.layout(id).dims[0]),
        cols_(op.layout(id).dims[1]),
        sparsity_(op.layout(id).sparsity),
        slots_{op.slot(buffer_id(id, 1)), op.slot(buffer_id(id, 2))} {}

  Dim stored() const { return sparsity_.stored; }

  /// Calls `visit(value, row, col)` on each in turn, and throws at the first that is out of range.
  void for_each(const Buffers& buffers, const auto& visit) const {
    const int32_t *first = buffers.at<int32_t>(slots_[0]), *second = buffers.at<int32_t>(slots_[1]);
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

 private:
  ArgumentName name_;
  Dim rows_, cols_;
  Layout::Sparsity sparsity_;
  std::array<Slot, 2> slots_;
};

/// The scratchpad holds the dense factor in panels, the taps, and where each line's taps start.
class SparseProduct final : public Plan {
 public:
  /// `axis` is the destination's that the sparse factor's lines run along.
  SparseProduct(const Operation& op, int axis, int sparse_id, int dense_id)
      : entries_(op, sparse_id),
        epilogue_(op, {axis}, {1 - axis}, {}),
        lines_are_rows_(axis == 0),
        values_(op.slot(sparse_id)),
        dense_(op.slot(dense_id)),
        lines_(op.layout(DNNL_ARG_DST).dims[axis]),
        width_(op.layout(DNNL_ARG_DST).dims[1 - axis]),
        depth_(op.layout(dense_id).dims[axis]),
        depth_stride_(op.layout(dense_id).strides[axis]),
        width_stride_(op.layout(dense_id).strides[1 - axis]),
        panel_(std::min<Dim>(kernels().tile.max_cols, round_up(width_, kernels().lanes))),
        panels_(ceil_div(width_, panel_)),
        panel_bytes_(round_up(panels_ * depth_ * panel_ * sizeof(Real), kAlignment)) {
    name = "sparse";
    scratchpad_bytes =
        panel_bytes_ + entries_.stored() * sizeof(TileTap) + (lines_ + 2) * sizeof(Dim);
  }

  void run(const Buffers& buffers) const override {
    auto* panels = reinterpret_cast<Real*>(buffers.scratchpad);
    auto* taps = reinterpret_cast<TileTap*>(buffers.scratchpad + panel_bytes_);
    auto* starts = reinterpret_cast<Dim*>(taps + entries_.stored());
    list_taps(buffers, taps, starts);
    pack(buffers, panels);

    // Threads share the lines by their cost, which is their taps and a little more.
    const auto cost_before = [&](Dim block) {
      const Dim line = std::min(block * kBlockLines, lines_);
      return starts[line] + line * kBlockLines;
    };
    const Dim blocks = ceil_div(lines_, kBlockLines), cost = cost_before(blocks);
    parallel_ranges(panels_ * cost, 4. * panels_ * cost, [&](Range share) {
      Arena arena;
      const Grid<Real> sums{arena.take<Real>(kBlockLines * panel_), panel_};
      for (Dim panel = share.begin / cost; panel * cost < share.end; ++panel)
        for (Dim block = 0; block < blocks; ++block)
          if (share.contains(panel * cost + cost_before(block)))
            multiply(buffers, panels, taps, starts, block * kBlockLines, panel, sums);
    });
  }

 private:
  /// A counting sort by line, which keeps the order of each line's values.
  void list_taps(const Buffers& buffers, TileTap* taps, Dim* starts) const {
    std::fill_n(starts, lines_ + 2, 0);
    if (lines_are_rows_ && entries_.is_by_rows()) {
      Dim count = 0;
      entries_.for_each(buffers, [&, panel = panel_](Dim value, Dim row, Dim col) {
        taps[count++] = {value, col * panel};
        starts[row + 1] = count;
      });
      for (Dim line = 1; line <= lines_; ++line)
        starts[line] = std::max(starts[line], starts[line - 1]);
      return;
    }
    entries_.for_each(buffers,
                      [&](Dim, Dim row, Dim col) { ++starts[2 + (lines_are_rows_ ? row : col)]; });
    std::partial_sum(starts, starts + lines_ + 2, starts);
    entries_.for_each(buffers, [&, panel = panel_](Dim value, Dim row, Dim col) {
      taps[starts[1 + (lines_are_rows_ ? row : col)]++] = {value,
                                                           (lines_are_rows_ ? col : row) * panel};
    });
  }

  Dim cols_of(Dim panel) const { return std::min(panel_, width_ - panel * panel_); }

  void pack(const Buffers& buffers, Real* panels) const {
    const Grid<const Real> dense{buffers.at<Real>(dense_), depth_stride_, width_stride_};
    parallel_ranges(depth_, 2. * depth_ * width_ / kernels().lanes, [&](Range rows) {
      for (Dim panel = 0; panel < panels_; ++panel) {
        const Grid<Real> to{panels + (panel * depth_ + rows.begin) * panel_, panel_};
        // The tile may read whole vectors, and a denormal there would slow it.
        if (cols_of(panel) < panel_) std::fill_n(to.data, rows.size() * panel_, Real{});
        kernels().map.copy(dense.from(rows.begin, panel * panel_), to, rows.size(), cols_of(panel));
      }
    });
  }

  void multiply(const Buffers& buffers, const Real* panels, const TileTap* taps, const Dim* starts,
                Dim first_line, Dim panel, const Grid<Real>& sums) const {
    const Dim lines = std::min(kBlockLines, lines_ - first_line);
    Tile tile{.a = buffers.at<Real>(values_),
              .b = panels + panel * depth_ * panel_,
              .depth = 1,
              .rows = 1,
              .cols = cols_of(panel)};
    const auto outer = kernels().tile.outer;
    for (Dim line = 0; line < lines; ++line) {
      const TileTap* end = taps + starts[first_line + line + 1];
      tile.taps = taps + starts[first_line + line];
      tile.c = &sums(line, 0);
      tile.finish.beta = 0;
      do {
        tile.tap_count = std::min(end - tile.taps, kMostTaps);
        outer(tile);
        tile.finish.beta = 1;
      } while ((tile.taps += tile.tap_count) != end);
    }
    epilogue_.run(buffers, sums, {first_line, lines}, {panel * panel_, tile.cols});
  }

  Entries entries_;
  Epilogue epilogue_;
  bool lines_are_rows_;
  Slot values_, dense_;
  Dim lines_, width_, depth_, depth_stride_, width_stride_;
  Dim panel_, panels_, panel_bytes_;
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
