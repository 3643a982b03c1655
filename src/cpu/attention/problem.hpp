// Attention as the CPU sees it: heads, each with its own keys and values, and the queries that
// share those. Grouped queries are more queries of one head.
#pragma once

#include "cpu/chain.hpp"
#include "cpu/kernels/attention.hpp"
#include "cpu/kernels/table.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::attention {

constexpr Slot kQuery = 0, kKey = 1, kValue = 2, kDestination = 3;

/// How an argument lies, in elements. A row of the key or the value belongs to a key, and one of
/// any other tensor to a query. Queries come in runs, within which rows are evenly spaced.
struct Tensor {
  dnnl_data_type_t type;
  const Converter* converter;
  SmallVector<Dim> head_strides;
  Dim run_stride, row_stride, col_stride;
};

struct Problem {
  explicit Problem(const Operation&);

  /// The first post-ops, which only multiply or divide by one number, and so join the scale.
  struct Scale {
    explicit Scale(const Operation&);

    struct Factor {
      Slot slot;
      bool divides;
    };
    Real constant;
    std::vector<Factor> factors;
    int post_ops = 0;
  };

  Dim heads = 1, queries, keys, depth, width;
  Dim run;                      ///< queries in each
  SmallVector<Dim> head_sizes;  ///< of the axes that number the heads, innermost first
  std::vector<Tensor> tensors;  ///< by slot

  bool is_causal, gives_zeros;
  bool has_one_position;  ///< a run is then a group, whose queries all see the same keys
  Slot diagonal, fill, log_sums;

  Scale scale;
  bool only_scales;  ///< there are no other post-ops
  /// Or there is one, a mask that `kernel` can apply. Only a select has an `otherwise`.
  struct {
    Masking::Kernel kernel = nullptr;
    Slot slot = kNoSlot, otherwise = kNoSlot;
  } mask;
  /// Applies the scale, which it finds in the slot after the last, and the other post-ops.
  Chain scoring;
  Chain storing;
};

/// The softmax of some queries over the keys so far. `results` are by query, and not yet divided.
struct Progress {
  Range queries;
  Grid<Real> results;
  Real *peaks, *sums;
};

/// What one thread knows of an execution, and of the head that it is on.
class Head {
 public:
  Head(const Problem&, const Buffers&);
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;

  void move_to(Dim head);

  /// Calls `visit(Range)` on each part of `queries` that lies in one run.
  void for_each_run(Range queries, const auto& visit) const {
    while (!queries.empty()) {
      const Dim end = std::min(queries.end, round_up(queries.begin + 1, problem.run));
      visit(Range{queries.begin, end});
      queries.begin = end;
    }
  }
  /// Where a tensor's rows lie, from this key's or query's on.
  Place place(Slot, Dim row) const;
  const std::byte* address(Slot, const Place&) const;
  /// Some rows of a tensor where they lie, if they are `Real`, or else converted in `buffer`.
  Grid<const Real> read(Slot, Range rows, Dim cols, Real* buffer) const;
  /// The same, always in `buffer`, which is dense.
  void gather(Slot, Range rows, Dim cols, Real* buffer) const;

  /// The last key that causal attention lets a query see.
  Dim limit(Dim query) const {
    return diagonal_ + (problem.has_one_position ? 0 : query % problem.run);
  }
  /// Calls `visit(Range)` on the parts of a block of keys that matter to these queries: those that
  /// any of them sees, and then the others unless `fill` would have no weight. It cuts between
  /// pairs of keys.
  void for_keys_that_matter(const Progress& progress, Range keys, const auto& visit) const {
    const Dim cut = std::clamp(round_up(keys_seen(progress.queries), 2), keys.begin, keys.end);
    if (keys.begin < cut) visit(Range{keys.begin, cut});
    if (cut < keys.end && fill_matters(progress)) visit(Range{cut, keys.end});
  }

  /// Turns products into scores in place, but for `sharpness`. They are by query and key, and
  /// either stride is 1.
  void score(const Grid<Real>& products, Range queries, Range keys);
  /// What does the same for the softmax on columns, if `problem.mask` has a kernel, and else
  /// nothing. It fills `rows`, for so many `lanes`.
  Masking masking(Range queries, Dim lanes, Dim first_key, Dim* rows) const;
  /// Divides the results, and writes them to the destination. Either of their strides is 1.
  void finish(const Progress&) const;

  const Problem& problem;
  Real sharpness = 1;  ///< the scale, if the softmax may apply it
  Real fill = -Finish::kInfinity;

 private:
  Dim keys_seen(Range queries) const;
  bool fill_matters(const Progress&) const;
  void write_log_sums(const Progress&) const;

  Buffers buffers_;
  Dim index_ = -1, offsets_[kMaxArguments];
  Dim diagonal_ = 0;
  Real scale_, otherwise_ = 0;
  bool needs_scoring_;
};

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::attention
