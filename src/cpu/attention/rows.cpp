// Decoding. The pass over a block's keys fetches its values, and theirs fetches the next keys.
#include "cpu/attention/forms.hpp"
#include "cpu/threads.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::attention {
namespace {

constexpr Dim kBlockKeys = 64;

/// The key or the value: read where it lies if its rows are contiguous and of a common type, and
/// else converted a block at a time.
class Stream {
 public:
  Stream(const Head& head, Slot slot, Dim length, Arena& arena)
      : head_(head), slot_(slot), length_(length) {
    const Tensor& tensor = head.problem.tensors[slot];
    if (tensor.col_stride == 1) kernels_ = kernels().attention->streaming(tensor.type);
    if (!kernels_) {
      kernels_ = kernels().attention->streaming(kRealType);
      buffer_ = arena.take(kBlockKeys * length);
    }
    const Place place = head.place(slot, 0);
    rows_ = {head.address(slot, place), place.row_stride * bits_of(tensor.type) / 8};
  }

  Grid<const std::byte> from(Dim key) const { return rows_.from(key, 0); }

  void run(StreamingKernels::ByQueries StreamingKernels::* kind, const Grid<Real>& scores,
           const Grid<Real>& vectors, Range keys, const Grid<const std::byte>& ahead) const {
    const Grid<const std::byte> tensor = buffer_ ? converted(keys) : from(keys.begin);
    const Dim queries = head_.problem.queries;
    Range{0, queries}.in_pieces(even_piece(queries, kFewQueries), [&](Range some) {
      (kernels_->*kind)[some.size() - 1]({scores.from(some.begin, 0), vectors.from(some.begin, 0),
                                          keys.size(), length_, tensor, ahead});
    });
  }

 private:
  Grid<const std::byte> converted(Range keys) const {
    head_.gather(slot_, keys, length_, buffer_);
    return {reinterpret_cast<std::byte*>(buffer_), length_ * Dim{sizeof(Real)}};
  }

  const Head& head_;
  Slot slot_;
  Dim length_;
  const StreamingKernels* kernels_ = nullptr;
  Real* buffer_ = nullptr;
  Grid<const std::byte> rows_;
};

}  // namespace

void attend_in_rows(Head& head, Range all_keys, Done done) {
  const Problem& problem = head.problem;
  const Range all{0, problem.queries};
  Arena arena;
  const auto zeros = [&](Dim rows, Dim length) {
    const Dim stride = round_up(length, kLineValues);
    const Grid<Real> grid{arena.take(rows * stride), stride};
    std::fill_n(grid.data, rows * stride, 0);
    return grid;
  };
  const Grid<Real> queries = zeros(all.size(), problem.depth);
  const Grid<Real> scores{arena.take(all.size() * kBlockKeys), kBlockKeys};
  const Progress progress{all, zeros(all.size(), problem.width), arena.take(all.size()),
                          zeros(1, all.size()).data};
  std::fill_n(progress.peaks, all.size(), -Finish::kInfinity);
  Real* const buffer = arena.take(all.size() * problem.depth);
  head.for_each_run(all, [&](Range run) {
    kernels().map.copy(head.read(kQuery, run, problem.depth, buffer), queries.from(run.begin, 0),
                       run.size(), problem.depth);
  });

  const Stream key(head, kKey, problem.depth, arena), value(head, kValue, problem.width, arena);
  const auto add = [&](Range keys) {
    key.run(&StreamingKernels::score, scores, queries, keys, value.from(keys.begin));
    head.score(scores, all, keys);
    for (Dim query = 0; problem.is_causal && query < all.end; ++query) {
      const Dim seen = std::clamp<Dim>(head.limit(query) + 1 - keys.begin, 0, keys.size());
      std::fill_n(&scores(query, seen), keys.size() - seen, head.fill);
    }
    kernels().attention->weigh_rows({scores, progress.results, all.size(), keys.size(),
                                     problem.width, head.sharpness, progress.peaks, progress.sums});
    value.run(&StreamingKernels::mix, scores, progress.results, keys, key.from(keys.end));
  };
  all_keys.in_pieces(kBlockKeys,
                     [&](Range block) { head.for_keys_that_matter(progress, block, add); });
  done(progress);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::attention
