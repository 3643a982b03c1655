#include "cpu/reduce/tiling.hpp"

#include <utility>

#include "cpu/kernels/table.hpp"
#include "ops/reductions.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce {
namespace {

/// Values in a tile that stays in L1 with its results.
constexpr Dim kTile = 16384 / sizeof(Real);
/// The most terms that a lane adds one after another, which bounds a sum's error.
constexpr Dim kChain = 64;
/// Rows shorter than the first stream badly; totals for rows longer than the second leave L1.
constexpr Dim kShortRun = 512 / sizeof(Real), kLongRun = 4096 / sizeof(Real);
/// A tile with fewer values than this costs more to find than to gather from anywhere.
constexpr Dim kLeastTile = 64;

/// Enough runs to share out evenly, if each has enough kept indices to pay for its own sums.
constexpr Dim kRuns = 128, kLeastRun = 32;

using Axis = Side::Axis;

Axis axis_of(const Tiling::Problem& problem, int index) {
  Axis axis{.size = problem.data.dims[index], .members = 1u << index};
  for (int role = 0; role < kRoles; ++role)
    axis.strides[role] = problem.operands[role].strides[index];
  return axis;
}

/// The axes in `members`, outermost first, merged wherever every operand allows.
std::vector<Axis> merged_axes(const Tiling::Problem& problem, const SmallVector<int>& order,
                              unsigned members) {
  std::vector<Axis> axes;
  for (const int index : order) {
    if (!(members >> index & 1) || problem.data.dims[index] == 1) continue;
    Axis axis = axis_of(problem, index);
    if (axis.size == 0) return {axis};
    const auto continues = [&](Dim outer, Dim inner) { return outer == axis.size * inner; };
    if (!axes.empty() && std::ranges::equal(axes.back().strides, axis.strides, continues)) {
      axis.size *= axes.back().size;
      axis.members |= axes.back().members;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  return axes;
}

void take_innermost(Side& side) {
  if (side.outer.empty()) return;
  side.inner = side.outer.back();
  side.outer.pop_back();
}

void take_longest(Side& side) {
  for (Axis& axis : side.outer)
    if (axis.size > side.inner.size) std::swap(axis, side.inner);
}

void list_axes(Side& side, const SmallVector<int>& order) {
  const auto list = [&](const Axis& axis) {
    side.indices *= axis.size;
    for (const int index : order)
      if (axis.members >> index & 1) side.axes.push_back(index);
  };
  std::ranges::for_each(side.outer, list);
  list(side.inner);
}

/// From most spans of `kX` to the next.
Dim usual_step(const Side& side) {
  const bool stays_on_line = side.spans_per_line > 1 || side.outer.empty();
  return stays_on_line ? side.extent * side.inner.strides[kX] : side.outer.back().strides[kX];
}

/// The size of even spans, in multiples of `unit`, that are about `most` long at most.
Dim even_span(Dim size, Dim most, Dim unit) {
  return std::min(size, even_piece(ceil_div(size, unit), std::max<Dim>(most / unit, 1)) * unit);
}

}  // namespace

Operand::Operand(const Operation& op, int id) : slot(op.slot(id)) {
  if (slot == kNoSlot) return;
  strides = op.layout(id).strides;
  converter = kernels().map.converter(op.layout(id).type);
  block = op.layout(id).block_of(1);
}

bool can_tile(const Operation& op) {
  const auto blocked = std::ranges::find_if_not(op.arguments, &Layout::is_plain, &Argument::layout);
  if (blocked == op.arguments.end()) return true;
  if (op.kind != dnnl_batch_normalization && op.kind != dnnl_prelu) return false;
  const Layout& src = op.layout(DNNL_ARG_SRC);
  for (int axis = 0; axis < src.ndims; ++axis)
    if (src.dims[axis] > 1 && (ops::reduced_axes(op) >> axis & 1) == (axis == 1)) return false;
  const Dim block = blocked->layout.block_sizes[0];
  return op.attributes.post_ops.empty() &&
         std::ranges::all_of(op.arguments, [&](const Argument& a) {
           const Layout& layout = a.layout;
           return layout.is_plain() || (layout.blocks == 1 && layout.block_of(1) == block &&
                                        a.id != DNNL_ARG_DIFF_WEIGHTS);
         });
}

void Side::cut(Dim span_size) {
  extent = std::max<Dim>(span_size, 1);
  spans = spans_per_line = std::max<Dim>(ceil_div(inner.size, extent), 1);
  for (const Axis& axis : outer) spans *= axis.size;
}

Tiling::Tiling(const Operation& op, const Problem& problem)
    : lanes(kernels().lanes), passes(problem.passes) {
  const Layout& data = problem.data;
  for (int role = 0; role < kRoles; ++role) {
    slots[role] = problem.operands[role].slot;
    const Converter* converter = problem.operands[role].converter;
    if (role <= kOut) converters[role] = converter;
    if (role <= kSecondOut && slots[role] != kNoSlot)
      bytes += data.elements() * (converter ? converter->bits / 8. : sizeof(Real));
  }
  cycles = static_cast<double>(data.elements()) / lanes * problem.cycles;

  SmallVector<int> order = data.order();
  std::stable_partition(order.begin(), order.end(), [&](int i) { return data.strides[i] == 0; });
  const unsigned grouped = problem.group ? 1u << 1 : 0;
  reduced.outer = merged_axes(problem, order, problem.reduced_axes);
  kept.outer = merged_axes(problem, order, ~problem.reduced_axes & ~grouped);
  if (grouped) kept.outer.push_back(axis_of(problem, 1));
  take_innermost(reduced);
  take_innermost(kept);
  const Dim block = std::ranges::max(problem.operands, {}, &Operand::block).block;
  const auto is_tiny = [&] {
    return kept.inner.size * reduced.inner.size < kLeastTile && !has(kMask);
  };
  if (is_tiny()) take_longest(reduced);
  if (is_tiny() && !grouped) take_longest(kept);
  list_axes(reduced, order);
  list_axes(kept, order);
  if (block > 1) keep_blocks(problem, block);

  choose_form();
  if (has(kOut) && !op.is_backward() && !Chain(op).empty())
    epilogue.emplace(op, rows().axes, cols().axes, Epilogue::Inlining{});
  choose_kernels();
  choose_tile(problem);
  if (block > 1) kept.cut(block);
  if (problem.needs_runs)
    run = std::clamp(kept.spans / kRuns, ceil_div(kLeastRun, kept.extent), kChain / 2);
  runs = ceil_div(kept.spans, run);
  if (cols().inner.strides[kX] == 1 && !converters[kX])
    x_ahead = usual_step(reduced.spans > 1 ? reduced : kept);
  // bf16 is stored in pairs of vectors, and so loses more by the odd ones at a row's end.
  const Dim longest_joined = (in_bf16 && kept.extent % lanes == 0 ? 32 : 8) * lanes;
  joins_rows = form == Form::kAcross && kept.extent == kept.inner.size &&
               kept.extent < longest_joined && op.kind != dnnl_layer_normalization;
  pitch = round_up(cols().extent, lanes) | lanes;  // An odd count spreads rows over L1's sets.
}

void Tiling::keep_blocks(const Problem& problem, Dim block) {
  kept.inner = axis_of(problem, 1);
  kept.outer = {kept.inner};
  kept.outer[0].size = ceil_div(std::exchange(kept.inner.size, block), block);
  for (int role = 0; role < kRoles; ++role) {
    is_padded[role] = problem.operands[role].block > 1;
    if (is_padded[role]) {
      kept.inner.strides[role] = 1;
    } else {
      kept.outer[0].strides[role] *= block;
    }
  }
}

void Tiling::choose_form() {
  const auto spacing = [lead = has(kMask) ? kMask : kX](const Axis& axis) {
    return axis.size == 1 || axis.strides[lead] == 0 ? INT64_MAX : axis.strides[lead];
  };
  bool along = spacing(reduced.inner) < spacing(kept.inner);
  // Rows too short for their vectors are transposed, but a mask's must stay contiguous.
  const Dim length = (along ? reduced : kept).inner.size;
  const Dim height = (along ? kept : reduced).inner.size;
  if (length < (along ? 2 * lanes : lanes / 2) && height >= 2 * length && !has(kMask))
    along = !along;
  form = along ? Form::kAlong : Form::kAcross;
}

void Tiling::choose_kernels() {
  const Kernels& table = kernels();
  const auto is_bf16_in_rows = [&](Role role) {
    return !has(role) ||
           (converters[role] == table.map.converter(dnnl_bf16) && cols().inner.strides[role] == 1);
  };
  in_bf16 = table.reduce.bf16_folds && !epilogue && !has(kSecondOut) &&
            std::ranges::all_of(std::array{kX, kY, kOut}, is_bf16_in_rows);
  if (in_bf16) std::ranges::fill(converters, nullptr);
  const FoldKernels* both = in_bf16 ? table.reduce.bf16_folds : table.reduce.folds;
  const int index = static_cast<int>(form);
  folds = &both[index];
  crosswise_folds = &both[1 - index];
  maps = &(in_bf16 ? table.reduce.bf16_maps : table.reduce.maps)[index];
}

void Tiling::choose_tile(const Problem& problem) {
  const Dim group = std::max<Dim>(problem.group, 1);
  const Dim strip = 4 * lanes, width = kept.inner.size, length = reduced.inner.size;
  bool transposes = false;
  for (const Role role : {kX, kY, kOut, kSecondOut})
    transposes |= cols().inner.strides[role] > 1 && rows().inner.strides[role] == 1;
  const bool converts = converters[kX] || converters[kOut];
  Dim tile = passes == 1 && !transposes && !converts ? 4 * kTile : kTile;
  // Arithmetic hides L2's time from bf16, so that longer tiles only save on calls.
  if (in_bf16 && passes > 1) tile *= 4;
  if (converts && form == Form::kAcross) tile /= 2;

  if (form == Form::kAlong) {
    // A run's sums are updated once for each tile, which several rows should share.
    const Dim wanted_rows = transposes ? lanes : problem.needs_runs ? 4 : 1;
    const Dim least_rows = std::max(group, std::min(width, wanted_rows));
    const Dim least_run = transposes || problem.needs_runs ? kLongRun / 2 : 2 * kLongRun;
    const Dim longest = std::max(tile / least_rows, group > kShortRun ? 1 : least_run);
    reduced.cut(
        even_span(length, std::min(longest, kChain * strip), group > kShortRun ? lanes : strip));
    // Short rows of many tiles do not stay in L1 anyway, and together they make a long run.
    const bool is_scattered = reduced.spans > 1 && reduced.extent <= kShortRun && !transposes;
    const Dim shared = is_scattered ? 2 * kTile : has(kY) && !problem.needs_runs ? tile / 2 : tile;
    const Dim most_rows = std::max(least_rows, shared / round_up(reduced.extent, lanes));
    kept.cut(even_span(width, most_rows, group == 1 && most_rows >= lanes ? lanes : group));
  } else {
    // A narrow slab stays in cache between passes, but threads must not end up with narrow shares.
    const Dim tallest_slab = width > 4 * kLongRun ? kLongRun : kShortRun;
    const bool narrows = transposes || (passes > 1 && reduced.indices <= tallest_slab);
    const Dim fitting = tile / std::max<Dim>(reduced.indices, 1);
    const Dim widest = narrows ? std::clamp(fitting, kShortRun, kLongRun) : kLongRun;
    kept.cut(even_span(width, widest, group == 1 ? strip : group));
    const Dim tallest = kept.extent < strip ? 4 * kChain : kChain;
    const bool is_huge = kept.extent > kLongRun;
    const Dim most_rows = std::clamp(tile / kept.extent,
                                     is_huge                  ? 1
                                     : transposes || converts ? kChain / 4
                                                              : kChain,
                                     tallest);
    // A few tiles should share out evenly, as threads take them when slabs are fewer.
    const Dim tiles = ceil_div(length, most_rows);
    const bool evens = tiles > 2 && tiles < 32 && reduced.outer.empty() && !transposes &&
                       !problem.needs_runs && kept.extent >= 2 * strip;
    reduced.cut(evens ? ceil_div(length, round_up(tiles, 4))
                      : even_span(length, most_rows, is_huge ? 1 : lanes));
  }
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION::reduce
