#include "cpu/narrow/strips.hpp"

#include <string>
#include <utility>

#include "cpu/planners.hpp"
#include "cpu/tile/convolution.hpp"
#include "cpu/words/shape.hpp"
#include "cpu/zero_points.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace window {
namespace {

constexpr Dim kCachedBytes = 128 << 10, kMostColumns = 63, kMostSlices = 8;
/// Keeps the weights within a thread's working memory.
constexpr double kMaxWeights = 1 << 19;
/// With more, the sums of a vector of inputs might outgrow s32.
constexpr Dim kMaxTaps = 1024;

/// From a plain tensor's first element to past its last.
Dim extent_in_bytes(const Layout& tensor) {
  Dim last = 0;
  for (int axis = 0; axis < tensor.ndims; ++axis)
    last += (tensor.dims[axis] - 1) * tensor.strides[axis];
  return (last + 1) * bits_of(tensor.type) / 8;
}

/// The stride of a row-major walk over `axes`; nothing if it has none.
std::optional<Dim> walk_stride(const Layout& layout, Range axes) {
  Dim size = 1, stride = 1;
  for (Dim axis = axes.end - 1; axis >= axes.begin; size *= layout.dims[axis--]) {
    if (size == 1) stride = layout.strides[axis];
    if (layout.dims[axis] > 1 && layout.strides[axis] != size * stride) return {};
  }
  return stride;
}

}  // namespace

std::optional<StripWeights> StripWeights::of(Operation& op, const Problem& problem,
                                             Dim groups_per_vector) {
  Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  std::string tag(problem.outputs > 1 ? "ABcdef" : "Abcdef", weights.ndims);
  tag += std::to_string(groups_per_vector) + 'a';
  if (problem.outputs > 1) tag += std::to_string(problem.outputs) + 'b';
  const Layout in_vectors = Layout::spelled(weights.shape(), weights.type, tag);
  if (weights.is_any()) weights = in_vectors;

  StripWeights result;
  result.slot_ = op.slot(DNNL_ARG_WEIGHTS);
  result.converter_ = kernels().map.converter(weights.type);
  result.taps_ = static_cast<Dim>(problem.taps());
  result.width_ = groups_per_vector * problem.outputs;
  if (weights == in_vectors) {
    result.tap_stride_ = result.width_;
    result.channel_stride_ = 1;
    result.vector_stride_ = result.taps_ * result.width_;
    return result;
  }
  const auto channels = walk_stride(weights, {0, 2}),
             taps = walk_stride(weights, {2, weights.ndims});
  if (!weights.is_plain() || !channels || !taps) return {};
  result.tap_stride_ = *taps;
  result.channel_stride_ = *channels;
  result.vector_stride_ = result.width_ * *channels;
  return result;
}

void StripWeights::widen(const Buffers& buffers, Range channels, Real* to) const {
  const Dim lanes = kernels().lanes, pitch = kRolledVectors * lanes;
  const auto copy = kernels().map.copy;
  const auto load = [&](Range some, Real* dense) {
    const Place place{some.begin / width_ * vector_stride_, tap_stride_, channel_stride_};
    if (converter_)
      return converter_->load(buffers.arguments[slot_], place, dense, taps_, some.size());
    copy(place.in(buffers.at<const Real>(slot_)), {dense, some.size()}, taps_, some.size());
  };
  if (channels.size() == pitch) {
    return channels.in_pieces(
        lanes, [&](Range some) { load(some, to + (some.begin - channels.begin) * taps_); });
  }
  Arena arena;
  Real* const rows = arena.take<Real>(taps_ * pitch);
  std::fill_n(rows, taps_ * pitch, Real{0});
  channels.in_pieces(width_, [&](Range some) {
    load(some, to);
    copy({to, some.size()}, {rows + (some.begin - channels.begin), pitch}, taps_, some.size());
  });
  for (Dim v = 0; v < kRolledVectors; ++v)
    copy({rows + v * lanes, pitch}, {to + v * taps_ * lanes, lanes}, taps_, lanes);
}

Strips::Strips(Operation op, Problem problem, const StripWeights& weights,
               const StripKernels& strip_kernels, Dim groups_per_vector)
    : problem_(std::move(problem)),
      weights_(weights),
      kernels_(strip_kernels),
      lanes_(Dim{kRolledVectors} * kernels().lanes),
      groups_(kRolledVectors * groups_per_vector),
      src_(op.slot(DNNL_ARG_SRC)),
      dst_(op.slot(DNNL_ARG_DST)),
      zero_points_(op.slot(zero_points_id(DNNL_ARG_SRC))),
      source_type_(op.layout(DNNL_ARG_SRC).type),
      source_bytes_(extent_in_bytes(op.layout(DNNL_ARG_SRC))),
      ender_(op, 1, is_integer(source_type_) ? dnnl_s32 : dnnl_f32) {
  name = "window:strips";
  if (zero_points_ != kNoSlot) {
    const Layout& points = op.arguments[zero_points_].layout;
    zero_points_type_ = kernels().map.converter(points.type);
    zero_points_stride_ = points.elements() > 1 ? points.strides[1] : 0;
  }
  if (ender_.route() == Ender::Route::kToEpilogue)
    epilogue_.emplace(op, pixel_axes(op), SmallVector<int>{1}, Epilogue::Inlining{});
  for (Dim unit = 0; permutes_ && unit < units_; ++unit)
    for (Dim lane = 0; lane < lanes_; ++lane)
      patterns_.push_back(lane / problem_.outputs % groups_ * units_ + unit);
  list_segments();
  choose_strips();
}

void Strips::list_segments() {
  for (Dim chain = 0; chain < std::min(position_step_, width_.kernel); ++chain) {
    const Dim length = ceil_div(width_.kernel - chain, position_step_);
    const Dim longest = width_.dilation == 1 ? even_piece(length, std::ssize(rolls_)) : 1;
    Range{0, length}.in_pieces(longest, [&](Range some) {
      segments_.push_back({chain + some.begin * position_step_, some.size()});
    });
  }
}

void Strips::choose_strips() {
  constexpr Dim kLineBytes = 64;
  strip_width_ =
      std::min(round_up(even_piece(width_.outputs, kMostColumns), kBlockOutputs), width_.outputs);
  const Dim pixel_bytes = groups_ * problem_.inputs * bits_of(source_type_) / 8;
  const Dim pixels = (window_rows_ + height_.stride) * strip_width_ * width_.stride;
  const Dim slice_bytes = pixels * pixel_bytes + slice_words_ * lanes_ * Dim{sizeof(Real)};
  // A block takes whole cache lines of each pixel.
  const Dim unit = ceil_div(kLineBytes, pixel_bytes);
  block_slices_ =
      unit * even_piece(ceil_div(problem_.groups, unit * groups_),
                        std::max<Dim>(std::min(kCachedBytes / slice_bytes, kMostSlices) / unit, 1));
}

namespace {

/// Null if there are none for these types.
const StripKernels* choose_kernels(const Operation& op) {
  const dnnl_data_type_t src = op.layout(DNNL_ARG_SRC).type,
                         weights = op.layout(DNNL_ARG_WEIGHTS).type;
  if (bits_of(weights) < 8 || weights == dnnl_s32 ||
      (is_integer(src) && weights != dnnl_s8 && weights != dnnl_u8))
    return nullptr;
  const WordKernels& words = *kernels().words;
  return words.strips(src, is_integer(src) ? weights == dnnl_s8 && is_usable(words.tiles.quads)
                                           : weights == dnnl_bf16 && is_usable(words.tiles.pairs));
}

/// Whether a float holds every result, and all quantization but the source's zero points comes
/// after it.
bool can_quantize(const Operation& op) {
  const auto is_taken = [&](const Quantization& points) {
    if (points.in_epilogue) return true;
    const Layout &src = op.layout(DNNL_ARG_SRC), &row = op.layout(zero_points_id(points.id));
    return points.id == DNNL_ARG_SRC && is_integer(src.type) &&
           (row.elements() == 1 || (row.elements() == row.dims[1] && row.dims[1] == src.dims[1]));
  };
  return op.layout(DNNL_ARG_DST).type != dnnl_s32 && ops::real_type_of(op) == kRealType &&
         std::ranges::all_of(op.attributes.zero_points, is_taken) &&
         std::ranges::all_of(op.attributes.scales, &Quantization::in_epilogue);
}

bool suits_strips(const Problem& problem) {
  const SlidingAxis& width = problem.axes[kWidth];
  return problem.src.channel == 1 && problem.dst.channel == 1 && width.outputs > 2 &&
         2 * problem.channels() >= kernels().lanes && problem.inputs > 0 &&
         (!problem.transposed || volume(problem.sizes(&SlidingAxis::stride)) == 1) &&
         problem.taps() * problem.channels() <= kMaxWeights;
}

Planned plan_strips(Operation& op) {
  const StripKernels* strips = op.is_backward() ? nullptr : choose_kernels(op);
  if (!strips) return decline("its types have no kernel");
  if (op.algorithm == dnnl_convolution_winograd || op.algorithm == dnnl_deconvolution_winograd)
    return decline("the algorithm is not direct");
  const Filters filters(op);
  const bool is_narrow = narrow_groups(op, op.layout(DNNL_ARG_WEIGHTS)) > 0;
  // A group that fills one vector is too narrow for the tile on words, too.
  const bool fills_vector = strips->per_word > 1 && filters.inputs == kernels().lanes &&
                            filters.outputs == filters.inputs && filters.taps <= kMaxTaps;
  const Dim groups = is_narrow || fills_vector ? filters.groups : 0;
  if (groups <= 1 || !has_plain_data(op) || op.layout(DNNL_ARG_SRC).elements() == 0)
    return decline("groups are wide, or data is blocked or empty");
  Problem problem(op, Reduction::kWeightedSum, groups);
  if (!suits_strips(problem)) return decline("the layout or the window does not suit strips");
  if (!can_quantize(op)) return decline("the quantization needs other passes, or doubles");
  const Dim per_vector = kernels().lanes / std::max(problem.inputs, problem.outputs);
  const std::optional<StripWeights> weights = StripWeights::of(op, problem, per_vector);
  if (!weights && !is_narrow) return decline("the weights are laid out for the tile");
  if (!weights) return {adapt_to_row_major(op, DNNL_ARG_WEIGHTS)};
  op.algorithm = direct_algorithm(op);
  if (strips->bands)
    if (auto plan = plan_bands(op, problem, *weights, *strips->bands)) return {std::move(plan)};
  const double taps = problem.taps();
  return {guard_zero_points(
      std::make_unique<Strips>(op, std::move(problem), *weights, *strips, per_vector), op, taps,
      INT32_MAX, true)};
}

}  // namespace
}  // namespace window

Planned plan_narrow_strips(Operation& op) {
  if (op.kind != dnnl_convolution && op.kind != dnnl_deconvolution)
    return decline("it is no convolution");
  return window::plan_strips(op);
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
