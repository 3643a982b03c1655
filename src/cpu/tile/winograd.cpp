// Chooses among F(4, 3), F(2, 3) and direct convolution.
#include "cpu/tile/winograd.hpp"

#include "cpu/device.hpp"
#include "cpu/planners.hpp"
#include "cpu/tile/blocking.hpp"
#include "cpu/tile/winograd_tiles.hpp"
#include "cpu/words/shape.hpp"
#include "ops/adapter.hpp"
#include "ops/quantization.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// Cycles to stream one vector of an array of `floats`, from the level of memory that holds it.
double fetch_cycles(double floats) {
  const double megabytes = floats * sizeof(Real) / (1 << 20);
  return megabytes < 1 ? 1.5 : std::clamp(megabytes / 4, 3., 8.);
}

/// In one pixel of all groups.
double vectors_of(const Filters& filters, Dim channels) {
  return static_cast<double>(filters.groups * ceil_div(channels, kernels().lanes));
}

/// Weights that are being trained change at every call, so only inference stores their transform.
bool may_store(const Operation& op, const KernelPieces& pieces) {
  return op.layout(DNNL_ARG_WEIGHTS).is_any() && op.propagation == dnnl_forward_inference &&
         op.kind == dnnl_convolution && pieces.code() != 0;
}

/// Sets the sizes of a block, where one group's transformed weights are `group_size` values.
void choose_blocks(WinogradChoice& choice, const Filters& filters, const KernelPieces& pieces,
                   double group_size) {
  const Kernels& table = kernels();
  const Dim most_inputs = std::max<Dim>(512 / pieces.count(), 32);
  choice.depth_chunk = round_up(even_piece(filters.inputs, most_inputs), table.lanes);
  choice.paired = table.tile.paired && filters.inputs >= 16 &&
                  2 * filters.outputs <= TileKernels::kMostHalves * table.lanes;
  // A block stays in L2 beside small weights. Others are fetched for each block, so large ones pay.
  const Dim small_block = 2048 / (pieces.count() * filters.inputs + panel_width(filters.outputs));
  const Dim scale = pieces.points < 36 || pieces.count() > 1 ? 2 : 1;
  choice.block_tiles = scale * (group_size <= 160 << 10 ? std::clamp<Dim>(small_block, 16, 48)
                                : group_size <= 4 << 20 ? 28
                                                        : 48);
}

WinogradChoice estimate(const Operation& op, const KernelPieces& pieces) {
  const Filters filters(op);
  const TiledImages src(op, DNNL_ARG_SRC, pieces), dst(op, DNNL_ARG_DST, pieces);
  const Dim tiles = dst.tile_count(), points = pieces.count() * pieces.points;
  const double output_vectors = vectors_of(filters, filters.outputs);
  const double weight_vectors = output_vectors * filters.inputs;
  const double weights = weight_vectors * kernels().lanes, transformed = points * weights;

  WinogradChoice choice{WeightsTransform::kStored};
  choose_blocks(choice, filters, pieces, transformed / filters.groups);

  double once = 0, per_block = 0.3 * points * std::max(fetch_cycles(transformed) - 2, 0.);
  const bool is_stored = op.kind == dnnl_convolution && pieces.code() != 0 &&
                         op.layout(DNNL_ARG_WEIGHTS).winograd_tile == pieces.code();
  if (!is_stored && !may_store(op, pieces)) {
    const double transform = filters.taps * (2 + fetch_cycles(filters.taps * weights)) + 4 * points;
    const Dim cached_tiles = pieces.points < 36 ? 256 : 128;
    // Lines that one core writes and another reads are several times as slow.
    const bool is_small = transformed / filters.groups <= 640 << 10;
    const double ahead = transform + (is_small ? transform : 12 * points);
    if (ceil_div(tiles, cached_tiles) * (transform + per_block) <=
        ahead + ceil_div(tiles, choice.block_tiles) * per_block) {
      choice.weights = WeightsTransform::kByPanels;
      choice.block_tiles = cached_tiles;
      per_block += transform;
    } else {
      choice.weights = is_small ? WeightsTransform::kPerThread : WeightsTransform::kUpFront;
      once = ahead;
    }
  }

  const auto& [planes, down, across] = pieces.axes;
  const auto staging = [&](const TiledImages& images) {
    return down.m * across.m * (images.is_in_place() ? 0 : images.is_scattered() ? 16 : 3);
  };
  choice.input_cycles = tiles * vectors_of(filters, filters.inputs) *
                        (4 * points + staging(src) * planes.taps * down.stride * across.stride);
  if (filters.inputs > choice.depth_chunk)
    choice.input_cycles *= ceil_div(filters.outputs, WinogradChoice::kWaitingOutputs);
  choice.weights_cycles = weight_vectors * per_block;
  choice.reading_cycles = weight_vectors * pieces.products * fetch_cycles(transformed);
  // Skipped points leave gaps in both factors, and each further piece restarts the tile's loop.
  const double gaps = 0.5 * (points - pieces.products) / points;
  const double restarts =
      pieces.count() > 1 ? 2. / std::min(filters.inputs, choice.depth_chunk) : 0;
  const double product = kMultiplyAdd * (1.05 + gaps + restarts);
  choice.other_cycles = weight_vectors * dst.needed_products(pieces) * product +
                        tiles * output_vectors * (5.5 * pieces.points + staging(dst));
  choice.cycles = choice.of_part(1, 1, ceil_div(tiles, choice.block_tiles)) + weight_vectors * once;
  return choice;
}

}  // namespace

double direct_cycles(const Operation& op) {
  const Filters filters(op);
  const Layout &src = op.layout(DNNL_ARG_SRC), &dst = op.layout(DNNL_ARG_DST);
  // Taps that fall on padding are skipped.
  const Layout &windows = op.kind == dnnl_convolution ? dst : src,
               &pixels = op.kind == dnnl_convolution ? src : dst;
  double pairs = dst.dims[0];
  for (int axis = 0; axis < op.window.axes; ++axis) {
    const auto first_from = [&](Dim position) {
      return std::min(ceil_div(std::max<Dim>(position, 0), op.window.strides[axis]),
                      windows.dims[2 + axis]);
    };
    Dim along = 0;
    for (Dim tap = 0; tap < op.window.kernel[axis]; ++tap) {
      const Dim shift = op.window.padding_l[axis] - tap * (op.window.dilations[axis] + 1);
      along += first_from(shift + pixels.dims[2 + axis]) - first_from(shift);
    }
    pairs *= along;
  }
  const bool is_bf16 = src.type == op.layout(DNNL_ARG_WEIGHTS).type &&
                       (src.type == dnnl_bf16 || (src.type == dnnl_f32 && may_round(op)));
  const bool in_pairs = is_bf16 && kernels().words && is_usable(kernels().words->tiles.pairs);
  const double vectors = vectors_of(filters, filters.outputs) * filters.inputs / (1 + in_pairs);
  return vectors * (pairs * kMultiplyAdd +
                    filters.taps * fetch_cycles(filters.taps * vectors * kernels().lanes));
}

const char* why_not_winograd(const Operation& op) {
  if (op.kind != dnnl_convolution && op.kind != dnnl_deconvolution) return "it is no convolution";
  if (op.algorithm == dnnl_convolution_direct || op.algorithm == dnnl_deconvolution_direct)
    return "the direct algorithm was asked for";
  for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS}) {
    const dnnl_data_type_t type = op.layout(id).type;
    if (type != kRealType && type != dnnl_bf16 && type != dnnl_f16)
      return "the factors are integers, or of few bits";
  }
  if (ops::quantizes_outside_epilogue(op)) return "scales or zero points vary along the sums";
  const Filters filters(op);
  if (filters.taps == 1 || filters.inputs == 0) return "there is one tap, or no input channel";
  const std::span strides = std::span(op.window.strides).first(op.window.axes);
  if (op.kind == dnnl_deconvolution && std::ranges::max(strides) > 1)
    return "the phases of this deconvolution have different taps";
  const Layout& weights = op.layout(DNNL_ARG_WEIGHTS);
  if (!weights.is_any() && !filters.tap_stride(weights)) return "the taps are not evenly spaced";
  return why_tile_declines(op, filters.output_axis);
}

std::unique_ptr<Plan> plan_unscattered(Operation& op, bool source, bool destination) {
  if (!source && !destination) return nullptr;
  return adapt(device(), op, [&](const Argument& argument) {
    const bool is_destination = argument.id == DNNL_ARG_DST || argument.id == DNNL_ARG_DIFF_DST;
    const bool moves = argument.id == DNNL_ARG_SRC ? source : is_destination && destination;
    return moves ? argument.layout.channels_last() : argument.layout;
  });
}

Planned plan_winograd(Operation& op) {
  if (op.kind == dnnl_convolution && op.is_backward()) return plan_winograd_gradient(op);
  if (const char* refusal = why_not_winograd(op)) return decline(refusal);
  KernelPieces pieces(op, 4);
  if (pieces.list.empty()) return decline("the kernel or its strides are too large");
  WinogradChoice choice = estimate(op, pieces);
  if (!pieces.is_line()) {
    KernelPieces smaller(op, 2);
    if (const WinogradChoice other = estimate(op, smaller); other.cycles < choice.cycles) {
      choice = other;
      pieces = std::move(smaller);
    }
  }

  const Filters filters(op);
  if (op.algorithm == dnnl_convolution_auto) {
    if (2 * filters.outputs <= kernels().lanes) return decline("too few output channels to gain");
    if (choice.cycles > 0.95 * direct_cycles(op)) return decline("direct convolution is as fast");
  }
  if (auto plan = plan_unscattered(op, TiledImages(op, DNNL_ARG_SRC, pieces).is_scattered(),
                                   TiledImages(op, DNNL_ARG_DST, pieces).is_scattered()))
    return {std::move(plan)};

  if (Layout& weights = op.layout(DNNL_ARG_WEIGHTS); weights.is_any()) {
    const bool stores = may_store(op, pieces);
    weights = panel_layout(weights, filters.output_axis, filters.output_axis + 1);
    if (stores) weights = weights.with_winograd(pieces.code());
  }
  op.algorithm =
      op.kind == dnnl_deconvolution ? dnnl_deconvolution_winograd : dnnl_convolution_winograd;
  return {make_winograd_plan(op, std::move(pieces), choice)};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
