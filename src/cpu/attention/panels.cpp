// Computes the transposes: scores = key x queries, and results = value x weights.
#include <utility>

#include "cpu/attention/forms.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::attention {
namespace {

constexpr Dim kBlockKeys = 192;

struct Panel : Progress {
  Dim cols;       ///< whole vectors, and the stride of every row of the panel
  Real* columns;  ///< the queries
  bool has_results;
};

class Panels {
 public:
  Panels(Head& head, const WordTile* pairs, Range keys)
      : head_(head),
        problem_(head.problem),
        tile_(pairs ? *pairs : kernels_.tile),
        in_word_(pairs ? 2 : 1),
        depth_(problem_.depth / in_word_),
        block_(round_up(even_piece(keys.size(), kBlockKeys), 2)),
        scores_(arena_.take(block_ * tile_.max_cols)),
        limits_(arena_.take(tile_.max_cols)),
        key_buffer_(arena_.take(std::max<Dim>(block_, tile_.max_cols) * depth_)),
        values_{arena_.take(block_ * problem_.width), problem_.width} {}

  Dim block() const { return block_; }

  Panel start(Range queries) {
    const Dim cols = round_up(queries.size(), kernels_.lanes);
    const Panel panel{{queries,
                       {arena_.take(problem_.width * cols), 1, cols},
                       arena_.take(cols),
                       arena_.take(cols)},
                      cols,
                      arena_.take(depth_ * cols),
                      false};
    std::fill_n(panel.peaks, cols, -Finish::kInfinity);
    std::fill_n(panel.sums, cols, 0);
    if (cols > queries.size()) std::fill_n(panel.columns, depth_ * cols, 0);
    head_.for_each_run(queries, [&](Range run) {
      kernels_.map.copy(along_depth(kQuery, run),
                        {panel.columns + (run.begin - queries.begin), 1, cols}, run.size(), depth_);
    });
    return panel;
  }

  /// Takes a block of keys through every panel. It is staged when the first one needs it.
  void advance(std::span<Panel> panels, Range block) {
    bool is_staged = false;
    for (Panel& panel : panels) {
      head_.for_keys_that_matter(panel, block, [&](Range keys) {
        if (!std::exchange(is_staged, true)) stage(block);
        const Dim skipped = keys.begin - block.begin;
        add(panel, keys, keys_.from(skipped, 0), values_.from(skipped / in_word_, 0));
      });
    }
  }

 private:
  /// Rows of the query or the key, in `Real` or in words.
  Grid<const Real> along_depth(Slot slot, Range rows) const {
    if (in_word_ == 1) return head_.read(slot, rows, depth_, key_buffer_);
    const Place place = head_.place(slot, rows.begin);
    return {reinterpret_cast<const Real*>(head_.address(slot, place)), place.row_stride / 2};
  }

  /// Makes words of the pairs of rows that start at `place`, `stride` apart.
  void join(Slot slot, const Place& place, Dim stride, Dim rows, const Grid<Real>& to) const {
    kernels_.words->join(dnnl_bf16, dnnl_bf16)(head_.address(slot, place), 0, stride, rows, to,
                                               to.row_stride);
  }

  /// What the tile walks across is made dense: lines far apart would share a few sets of the cache.
  void stage(Range keys) {
    const Place key = head_.place(kKey, keys.begin), value = head_.place(kValue, keys.begin);
    if (key.col_stride == 1) {
      keys_ = along_depth(kKey, keys);
    } else if (in_word_ == 1) {
      head_.gather(kKey, keys, depth_, key_buffer_);
      keys_ = {key_buffer_, depth_};
    } else {
      join(kKey, key, key.col_stride, problem_.depth, {key_buffer_, keys.size()});
      keys_ = {key_buffer_, 1, keys.size()};
    }
    if (in_word_ == 1) return head_.gather(kValue, keys, problem_.width, values_.data);
    join(kValue, value, value.row_stride, keys.size(), values_);
  }

  /// Null if causal attention hides none of these keys.
  const Real* limits(const Panel& panel, Range keys) const {
    const Range queries = panel.queries;
    bool hides = false;
    head_.for_each_run(queries, [&](Range run) { hides |= head_.limit(run.begin) < keys.end - 1; });
    if (!hides) return nullptr;
    head_.for_each_run(queries, [&](Range run) {
      const Dim first = head_.limit(run.begin) - keys.begin, step = !problem_.has_one_position;
      for (Dim i = 0; i < run.size(); ++i)
        limits_[run.begin - queries.begin + i] = first + i * step;
    });
    std::fill(limits_ + queries.size(), limits_ + panel.cols, keys.size());
    return limits_;
  }

  void add(Panel& panel, Range keys, const Grid<const Real>& key, const Grid<const Real>& value) {
    const Dim cols = panel.cols, width = problem_.width;
    tile_.outer({.a = key.data,
                 .a_rows = {nullptr, key.row_stride},
                 .a_step = key.col_stride,
                 .b = panel.columns,
                 .b_step = cols,
                 .depth = depth_,
                 .c = scores_,
                 .c_rows = {nullptr, cols},
                 .rows = keys.size(),
                 .cols = cols});
    Masking masking = head_.masking(panel.queries, cols, keys.begin, mask_rows_);
    if (!masking.kernel) head_.score({scores_, 1, cols}, panel.queries, keys);
    if (problem_.is_causal) masking.limits = limits(panel, keys);
    const bool adds = std::exchange(panel.has_results, true);
    const auto weigh = in_word_ == 1 ? softmax_.weigh_columns : softmax_.weigh_pairs;
    weigh({{scores_, cols},
           {panel.results.data, cols},
           cols,
           keys.size(),
           adds ? width : 0,
           head_.sharpness,
           panel.peaks,
           panel.sums},
          masking);
    tile_.outer({.a = value.data,
                 .a_rows = {nullptr, value.col_stride},
                 .a_step = value.row_stride,
                 .b = scores_,
                 .b_step = cols,
                 .depth = ceil_div(keys.size(), in_word_),
                 .c = panel.results.data,
                 .c_rows = {nullptr, cols},
                 .rows = width,
                 .cols = cols,
                 .finish = {.beta = Real(adds)}});
  }

  const Kernels& kernels_ = kernels();
  const AttentionKernels& softmax_ = *kernels_.attention;
  Head& head_;
  const Problem& problem_;
  const TileKernels& tile_;
  const Dim in_word_, depth_, block_;
  Arena arena_;
  Real *const scores_, *const limits_, *const key_buffer_;
  const Grid<Real> values_;
  Dim* const mask_rows_ = arena_.take<Dim>(tile_.max_cols);
  Grid<const Real> keys_{};
};

}  // namespace

void attend_in_panels(Head& head, const WordTile* pairs, std::span<const Range> queries, Range keys,
                      Done done) {
  Panels work(head, pairs, keys);
  SmallVector<Panel, kSharingPanels> panels;
  for (const Range some : queries) panels.push_back(work.start(some));
  keys.in_pieces(work.block(), [&](Range block) { work.advance(panels, block); });
  for (const Panel& panel : panels) {
    if (!panel.has_results) std::fill_n(panel.results.data, head.problem.width * panel.cols, 0);
    done(panel);
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::attention
