// Shares out attention among threads: by heads, by panels of queries, and by slices of the keys.
#include "cpu/attention/forms.hpp"
#include "cpu/planners.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace attention {
namespace {

/// Keys are sliced until there are so many tasks, or slices would be shorter than this.
constexpr Dim kEnoughTasks = 64, kLeastSliceKeys = 512;

/// Whether the pairs along one axis are aligned words.
bool is_words(const Layout& layout, int along) {
  for (int axis = 0; axis < layout.ndims; ++axis)
    if (axis != along && layout.dims[axis] > 1 && layout.strides[axis] % 2) return false;
  return layout.strides[along] == 1 && layout.dims[along] % 2 == 0 && layout.offset % 2 == 0;
}

/// The tile on bf16, if the CPU has one and the factors are words as they lie or easily become so.
const WordTile* pairs_for(const Operation& op, const Problem& problem) {
  const WordTile* pairs = kernels().words->tiles.pairs;
  if (!pairs || !may_use(pairs->needs)) return nullptr;
  const std::span tensors(problem.tensors.data(), kDestination + 1);
  if (std::ranges::count(tensors, dnnl_bf16, &Tensor::type) < std::ssize(tensors)) return nullptr;
  const Layout &query = op.layout(DNNL_ARG_SRC_0), &key = op.layout(DNNL_ARG_SRC_1);
  const bool suits = is_words(query, query.ndims - 1) && tensors[kValue].col_stride == 1 &&
                     (tensors[kKey].col_stride == 1 ? is_words(key, key.ndims - 2)
                                                    : tensors[kKey].row_stride == 1);
  return suits ? pairs : nullptr;
}

class Attention final : public Plan {
 public:
  explicit Attention(const Operation& op)
      : problem_(op),
        is_in_rows_(4 * problem_.queries <= 3 * lanes_),
        pairs_(is_in_rows_ ? nullptr : pairs_for(op, problem_)),
        panels_(ceil_div(problem_.queries, (pairs_ ? *pairs_ : kernels().tile).max_cols)),
        slices_(std::max<Dim>(1, std::min(ceil_div(kEnoughTasks, problem_.heads * panels_),
                                          problem_.keys / kLeastSliceKeys))),
        pitch_(round_up(problem_.width + 2, kLineValues)) {
    name = is_in_rows_ ? "fused_rows" : pairs_ ? "fused_words" : "fused_tile";
    if (slices_ > 1)
      scratchpad_bytes = problem_.heads * problem_.queries * slices_ * pitch_ * sizeof(Real);
  }

  void run(const Buffers& buffers) const override {
    // A few queries take as long as memory does.
    const double vectors = double(problem_.heads) * std::max<Dim>(problem_.queries, 4) / lanes_;
    const double cycles =
        vectors * (problem_.keys + 32) * (problem_.depth + problem_.width + 16) / 2;
    const Dim panels = panels_for(threads_for(cycles));
    parallel_ranges(problem_.heads * slices_ * panels, cycles,
                    [&](Range tasks) { attend(buffers, tasks, panels); });
    if (slices_ == 1) return;
    parallel_ranges(problem_.heads * problem_.queries, scratchpad_bytes / 8.,
                    [&](Range rows) { merge(buffers, rows); });
  }

 private:
  /// Narrower ones give more threads a share. A causal panel's last query decides where its sums
  /// are cut, so those keep their width.
  Dim panels_for(int threads) const {
    if (is_in_rows_ || problem_.is_causal) return panels_;
    return std::clamp(threads / (problem_.heads * slices_), panels_,
                      ceil_div(problem_.queries, lanes_));
  }

  /// Panels are taken from both ends in turn, so that any stretch of causal ones costs the same.
  Range queries_of(Dim turn, Dim panels) const {
    const Dim panel = turn % 2 ? panels - 1 - turn / 2 : turn / 2;
    const Range vectors = Range{0, ceil_div(problem_.queries, lanes_)}.piece(panel, panels);
    return {vectors.begin * lanes_, std::min(vectors.end * lanes_, problem_.queries)};
  }

  /// For each query and slice: the results, the sum and the peak.
  Grid<Real> partial(const Buffers& buffers, Dim head, Dim query) const {
    const Dim row = head * problem_.queries + query;
    return {reinterpret_cast<Real*>(buffers.scratchpad) + row * slices_ * pitch_, pitch_};
  }

  void attend(const Buffers& buffers, Range tasks, Dim panels) const {
    Head head(problem_, buffers);
    while (!tasks.empty()) {
      const Dim index = tasks.begin / panels / slices_, slice = tasks.begin / panels % slices_;
      const Range turns =
          Range{tasks.begin % panels, panels} & Range{0, tasks.begin % panels + tasks.size()};
      const Range pairs = Range{0, ceil_div(problem_.keys, 2)}.piece(slice, slices_);
      const Range keys{2 * pairs.begin, std::min(2 * pairs.end, problem_.keys)};
      const auto done = [&](const Progress& progress) {
        if (slices_ == 1) return head.finish(progress);
        const Range queries = progress.queries;
        const Grid<Real> to{&partial(buffers, index, queries.begin)(slice, 0), slices_ * pitch_};
        kernels().map.copy(progress.results, to, queries.size(), problem_.width);
        for (Dim i = 0; i < queries.size(); ++i)
          to(i, problem_.width) = progress.sums[i], to(i, problem_.width + 1) = progress.peaks[i];
      };
      head.move_to(index);
      turns.in_pieces(even_piece(turns.size(), kSharingPanels), [&](Range some) {
        if (is_in_rows_) return attend_in_rows(head, keys, std::cref(done));
        SmallVector<Range, kSharingPanels> together;
        for (Dim turn = some.begin; turn < some.end; ++turn)
          together.push_back(queries_of(turn, panels));
        attend_in_panels(head, pairs_, together, keys, std::cref(done));
      });
      tasks.begin += turns.size();
    }
  }

  /// A query's slices meet by attention too: their peaks are its scores, and the rest its values.
  void merge(const Buffers& buffers, Range rows) const {
    const AttentionKernels& softmax = *kernels().attention;
    const Dim width = problem_.width;
    Head head(problem_, buffers);
    Arena arena;
    const Grid<Real> weights{arena.take(slices_), 0}, results{arena.take(pitch_), pitch_};
    Real* const sum = arena.take(1);
    for (Dim row = rows.begin; row < rows.end; ++row) {
      const Dim index = row / problem_.queries, query = row % problem_.queries;
      const Grid<Real> slices = partial(buffers, index, query);
      for (Dim slice = 0; slice < slices_; ++slice) weights(0, slice) = slices(slice, width + 1);
      Real peak = -Finish::kInfinity;
      *sum = 0;
      softmax.weigh_rows({weights, results, 1, slices_, 0, head.sharpness, &peak, sum});
      std::fill_n(results.data, pitch_, 0);
      const Grid<const std::byte> values{reinterpret_cast<std::byte*>(slices.data),
                                         pitch_ * Dim{sizeof(Real)}};
      softmax.streaming(kRealType)->mix[0]({weights, results, slices_, width + 1, values, values});
      *sum = results(0, width);
      head.move_to(index);
      head.finish({{query, query + 1}, results, &peak, sum});
    }
  }

  const Dim lanes_ = kernels().lanes;
  Problem problem_;
  bool is_in_rows_;
  const WordTile* pairs_;
  Dim panels_, slices_, pitch_;
};

}  // namespace
}  // namespace attention

Planned plan_attention(const Operation& op) {
  if (op.layout(DNNL_ARG_SRC_1).elements() == 0 || op.layout(DNNL_ARG_DST).elements() == 0)
    return decline("a tensor is empty");
  if (op.has(DNNL_ARG_DST_1) && op.layout(DNNL_ARG_DST_1).type != kRealType)
    return decline("the log-sums are narrow");
  if (!std::ranges::all_of(op.arguments, &Layout::is_plain, &Argument::layout))
    return decline("a layout is blocked");
  return {std::make_unique<attention::Attention>(op)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
