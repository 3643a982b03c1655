// The gradient of the weights of a convolution whose groups are narrow.
#include <bit>

#include "cpu/kernels/table.hpp"
#include "cpu/planners.hpp"
#include "cpu/window/channel_blocks.hpp"
#include "cpu/window/sweeper.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace window {
namespace {

/// A vector of totals for each tap: of a vector of groups, or of one output channel if the lanes
/// hold a row.
WeightStrides total_strides(const Problem& problem, const Arrangement& plan) {
  const Spatial kernel = problem.sizes(&SlidingAxis::kernel);
  const Dim per_input = volume(kernel) * kernels().lanes, per_output = problem.inputs * per_input;
  return {per_output * (plan.lanes == Lanes::kRow ? problem.outputs : 1), per_output, per_input,
          dense_strides(kernel, kernels().lanes)};
}

/// Squares go by single rows of them, so that shares are even.
Spatial block_of(const Problem& problem, const Arrangement& plan) {
  if (!plan.in_squares) return plan.block;
  const Dim rows = SweepKernels::kSquareRows * problem.axes[kHeight].dilation;
  return {1, std::min(rows, plan.block[kHeight]), plan.block[kWidth]};
}

/// The pixels are cut into shares, whose number depends on the shape alone. A task sums one share
/// for some groups, and then the shares are added up.
class WeightsGradient final : public Plan {
 public:
  WeightsGradient(const Operation& op, Problem problem, const Arrangement& plan,
                  const WeightStrides& totals)
      : sweeper_(std::move(problem), plan, totals),
        pixel_blocks_(problem_, block_of(problem_, plan), problem_.groups, cuts_bands()),
        src_(op.slot(DNNL_ARG_SRC)),
        diff_dst_(op.slot(DNNL_ARG_DST)),
        diff_weights_(op.slot(DNNL_ARG_DIFF_WEIGHTS)),
        diff_bias_(op.slot(DNNL_ARG_DIFF_BIAS)),
        taps_(static_cast<Dim>(problem_.taps())),
        per_group_(totals.group),
        unit_(plan.in_squares ? plan.groups : plan.block_groups),
        units_(ceil_div(problem_.groups, unit_)),
        shares_(choose_shares()) {
    name = sweeper_.name();
    if (shares_ > 1) scratchpad_bytes = shares_ * size() * sizeof(Real);
  }

  void run(const Buffers& buffers) const override {
    Real* const shares = reinterpret_cast<Real*>(buffers.scratchpad);
    Real* const weights = buffers.at<Real>(diff_weights_);
    Real* const bias = diff_bias_ == kNoSlot ? nullptr : buffers.at<Real>(diff_bias_);
    const Dim most = std::max<Dim>(plan_.block_groups / unit_, 1);
    parallel_ranges(shares_ * units_, plan_.cycles, [&](Range tasks) {
      for (Dim task = tasks.begin, count = 0; task < tasks.end; task += count) {
        const Dim share = task / units_, first = task % units_;
        count = std::min({most, units_ - first, tasks.end - task});
        const Range groups{first * unit_, std::min((first + count) * unit_, problem_.groups)};
        Real* const own = shares_ > 1 ? shares + share * size() : weights;
        sum_share(buffers, share, groups, own, bias && shares_ > 1 ? own + weights_size() : bias);
      }
    });
    if (shares_ == 1) return;
    const auto add_shares = [&](Dim first, Dim count, Real* to) {
      kernels().window.sum({{shares + first, 0, size()}, 1, shares_, count, 1, to});
    };
    parallel_ranges(weights_size(), 0.2 * shares_ * size(), [&](Range range) {
      add_shares(range.begin, range.size(), weights + range.begin);
    });
    if (bias) add_shares(weights_size(), problem_.channels(), bias);
  }

 private:
  /// Whether blocks are cut further for the shares, which would leave squares short.
  bool cuts_bands() const { return plan_.in_strips && !plan_.in_squares; }
  Dim weights_size() const { return problem_.channels() * taps_; }
  /// Of a share, whose bias follows its weights.
  Dim size() const { return weights_size() + (diff_bias_ == kNoSlot ? 0 : problem_.channels()); }

  /// Enough that sums stay short and that many cores have work, but no share is so small that
  /// adding it would take long.
  int choose_shares() const {
    constexpr Dim kLongSum = 4096, kEnoughTasks = 128, kLeastCycles = 30000, kMaxShares = 1024;
    const Dim terms = problem_.pixels() / plan_.pixels;
    // The first few are worth having at half the size.
    const Dim large = static_cast<Dim>(plan_.cycles / kLeastCycles);
    const Dim tasks = std::min(kEnoughTasks, large + std::min<Dim>(large, 8));
    // Squares are fastest on long stretches of channels.
    const Dim blocks = plan_.in_squares ? ceil_div(problem_.groups, 512) : units_;
    const Dim wanted = std::max(terms / kLongSum, ceil_div(tasks, blocks));
    const Dim most = cuts_bands() ? kMaxShares : std::min(kMaxShares, pixel_blocks_.count());
    const Dim shares = std::clamp<Dim>(
        std::min(wanted, terms / std::max<Dim>(plan_.in_squares ? 768 : 256, 8 * taps_)), 1, most);
    return static_cast<int>(std::bit_floor(static_cast<uint64_t>(shares)));
  }

  void sum_share(const Buffers& buffers, Dim share, Range groups, Real* weights, Real* bias) const {
    Arena arena;
    const View<Real> diff_dst{buffers.at<Real>(diff_dst_), problem_.dst};
    Sweeper::Pass pass(sweeper_, arena, buffers.at<Real>(src_),
                       plan_.writes_directly ? diff_dst.data : nullptr);
    const Dim count = ceil_div(groups.size(), plan_.groups) * per_group_;
    const Dim biases = bias ? round_up(groups.size(), kernels().lanes) : 0;
    Real* const totals = pass.sweep.totals = arena.take<Real>(count + biases);
    std::fill_n(totals, count + biases, Real{0});
    if (bias) pass.sweep.bias_totals = totals + count - groups.begin;
    pixel_blocks_.for_each(share, shares_, [&](Block block) {
      block.groups = groups;
      if (!plan_.writes_directly)
        copy_box(diff_dst, pass.out(block), block.image, block.channels(problem_.outputs),
                 block.pixels);
      pass.run(block, -groups.begin / plan_.groups * per_group_);
    });
    const Range channels{groups.begin * problem_.outputs, groups.end * problem_.outputs};
    collect(totals, channels.size(), weights + channels.begin * taps_);
    if (bias) std::copy_n(totals + count, groups.size(), bias + groups.begin);
  }

  /// Adds up the lanes that hold the same channel, into a matrix of channels by taps.
  void collect(Real* totals, Dim channels, Real* result) const {
    const Dim lanes = kernels().lanes;
    if (plan_.lanes == Lanes::kRow)
      return kernels().window.sum({{totals, 0}, 1, plan_.pixels, channels * taps_, lanes, result});
    const Dim width = plan_.width / plan_.pixels;
    if (plan_.pixels > 1)
      for (Real* vector = totals; vector < totals + taps_ * lanes; vector += lanes)
        for (Dim lane = plan_.width - 1; lane >= width; --lane)
          vector[lane - width] += vector[lane];
    for (Dim first = 0; first < channels; first += width, totals += per_group_)
      kernels().map.copy({totals, 1, lanes}, {result + first * taps_, taps_},
                         std::min(width, channels - first), taps_);
  }

  Sweeper sweeper_;
  const Problem& problem_ = sweeper_.problem;
  const Arrangement& plan_ = sweeper_.plan;
  Blocks pixel_blocks_;
  Slot src_, diff_dst_, diff_weights_, diff_bias_;
  Dim taps_, per_group_;
  Dim unit_, units_;  ///< the threads share out so many pieces of so many groups
  int shares_;
};

Planned plan(Operation& op) {
  Layout& diff_weights = op.layout(DNNL_ARG_DIFF_WEIGHTS);
  const Dim groups = narrow_groups(op, diff_weights);
  if (groups == 0) return decline("groups are wide, or their kernels huge");
  if (!has_plain_data(op)) return by_channel_blocks(op);
  if (op.layout(DNNL_ARG_SRC).elements() == 0 || op.layout(DNNL_ARG_DIFF_DST).elements() == 0)
    return decline("there is no data");

  Operation forward = op;
  forward.arguments[op.slot(DNNL_ARG_DIFF_DST)].id = DNNL_ARG_DST;
  Problem problem(forward, Reduction::kWeightsGradient, groups);
  const std::optional<Arrangement> arrangement = arrange(problem);
  if (!arrangement) return decline("the window is too large");
  if (op.has(DNNL_ARG_DIFF_BIAS) && !arrangement->in_squares)
    return decline("only squares add up the bias too");

  if (diff_weights.is_any()) diff_weights = diff_weights.row_major();
  if (diff_weights != diff_weights.row_major())
    return {adapt_to_row_major(op, DNNL_ARG_DIFF_WEIGHTS)};
  op.algorithm = dnnl_convolution_direct;
  const WeightStrides totals = total_strides(problem, *arrangement);
  return {std::make_unique<WeightsGradient>(forward, std::move(problem), *arrangement, totals)};
}

}  // namespace
}  // namespace window

Planned plan_narrow_weights_gradient(Operation& op) { return window::plan(op); }

Planned plan_depthwise_gradients(const Operation& given) {
  const auto is_ready = [](const Argument& argument) {
    const Layout& layout = argument.layout;
    const bool is_data = argument.id == DNNL_ARG_SRC || argument.id == DNNL_ARG_DIFF_DST;
    return layout.type == kRealType && layout.is_plain() &&
           (is_data || layout == layout.row_major());
  };
  if (!given.has(DNNL_ARG_DIFF_BIAS) || !std::ranges::all_of(given.arguments, is_ready) ||
      given.algorithm == dnnl_convolution_winograd)
    return decline("there is no bias, or some tensor needs a conversion");
  Operation op = given;
  return window::plan(op);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
