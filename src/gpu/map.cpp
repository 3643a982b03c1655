// Reorder, eltwise and binary: the source passes through the epilogue, a launch for each box.
#include "core/error.hpp"
#include "gpu/epilogue.hpp"
#include "gpu/planners.hpp"
#include "ops/boxes.hpp"

namespace tilednn::gpu {
namespace {

constexpr Dim kGroup = 256, kPerItem = 4;
constexpr Dim kTile = 32;
/// Shorter runs share cache lines with the neighbouring work-items' anyway.
constexpr Dim kShortestTransposed = 8;

/// A box's sides, the destination's innermost last, merged where all tensors allow.
std::vector<Box::Side> merged_sides(const Box& box, const Operation& op) {
  const Argument& written = op.arguments[ops::destination_of(op)];
  std::vector<Box::Side> sides(box.sides.begin(), box.sides.end());
  std::ranges::sort(sides, {}, [&](const Box::Side& side) { return box.stride(written, side); });
  sides = joined(sides, [&](const Box::Side& inner, const Box::Side& outer) {
    return std::ranges::all_of(op.arguments, [&](const Argument& argument) {
      return box.stride(argument, outer) == inner.size * box.stride(argument, inner);
    });
  });
  if (sides.empty()) sides.push_back({0, 1, 0});
  std::ranges::reverse(sides);
  return sides;
}

/// Moves the source's innermost side to just before the destination's, if a tile should turn them.
bool arrange_transpose(std::vector<Box::Side>& sides, const Box& box, const Argument& source) {
  const auto inner =
      std::ranges::find(sides, 1, [&](const Box::Side& side) { return box.stride(source, side); });
  if (inner >= sides.end() - 1 || std::min(inner->size, sides.back().size) < kShortestTransposed)
    return false;
  std::rotate(inner, inner + 1, sides.end() - 1);
  return true;
}

/// An operation with no source writes zeros.
void add_box(ops::Program& program, const Gpu& gpu, const Operation& op, const Box& box,
             Slot source) {
  std::vector<Box::Side> sides = merged_sides(box, op);
  const bool transposes = source != kNoSlot && arrange_transpose(sides, box, op.arguments[source]);
  // The box's origin is one more axis, whose coordinate is always 1.
  const auto strides_of = [&](const Argument& argument) {
    Strides strides;
    for (const Box::Side& side : sides) strides.push_back(box.stride(argument, side));
    strides.push_back(box.offset(argument));
    return strides;
  };

  Kernel kernel(gpu, op, transposes ? "transpose" : "map");
  kernel.constant("SIDES", std::ssize(sides));
  if (source != kNoSlot) {
    kernel.reads("src", {op.arguments[source].layout, source});
    kernel.values("src_strides", strides_of(op.arguments[source]));
  }
  add_epilogue(kernel, op, strides_of);

  std::vector<Dim> sizes(sides.size());
  std::ranges::transform(sides, sizes.begin(), &Box::Side::size);
  if (transposes) {
    kernel.values("edges", std::span(sizes).last(2));
    for (Dim& size : std::span(sizes).last(2)) size = ceil_div(size, kTile);
  }
  kernel.divisors("sizes", sizes);
  size_t count = 1;
  for (const Dim size : sizes) count *= size;
  if (transposes) return kernel.add_to(program, "map", {count, 1, 1}, {kTile, kGroup / kTile, 1});
  kernel.value("count", count);
  kernel.constant("PER_ITEM", kPerItem);
  kernel.add_to(program, "map", ceil_div(count, kPerItem), kGroup);
}

/// A plain copy moves bits, which keeps s32 exact.
Operation with_integers_as_bits(Operation op) {
  const auto is_s32 = [](const Argument& argument) { return argument.layout.type == dnnl_s32; };
  if (op.kind == dnnl_reorder && op.arguments.size() == 2 && op.attributes.post_ops.empty() &&
      std::ranges::all_of(op.arguments, is_s32)) {
    for (Argument& argument : op.arguments) argument.layout.type = dnnl_f32;
  }
  return op;
}

void add_rounding(ops::Program& program, const Gpu& gpu, const Operation& op) {
  const Dim count = op.layout(DNNL_ARG_DST).elements();
  Kernel kernel(gpu, op, "rounding");
  kernel.writes("values", View::of(op, DNNL_ARG_DST));
  kernel.reads("seed", View::of(op, DNNL_ARG_ATTR_ROUNDING_SEED));
  kernel.value("count", count);
  kernel.real("epsilon", op.alpha);
  kernel.real("smallest", op.beta);
  kernel.real("largest", op.p);
  kernel.add_to(program, "map", count, kGroup);
}

}  // namespace

void add_map(ops::Program& program, const Gpu& gpu, Operation& given) {
  if (given.has(DNNL_ARG_ATTR_ROUNDING_SEED)) return add_rounding(program, gpu, given);
  const Operation op = with_integers_as_bits(given);
  const Slot written = ops::destination_of(op);
  const Argument& destination = op.arguments[written];
  if (destination.layout.winograd_tile) fail(dnnl_unimplemented, "Winograd weights are the CPU's");

  for_each_box(op.arguments, destination.layout,
               [&](const Box& box) { add_box(program, gpu, op, box, ops::source_of(op)); });

  const Operation clear{.kind = dnnl_reorder, .arguments{{DNNL_ARG_DST, true, destination.layout}}};
  for_each_padding_box(destination, [&](const Box& box) {
    auto zeros = std::make_unique<ops::Program>(gpu);
    add_box(*zeros, gpu, clear, box, kNoSlot);
    program.add(std::move(zeros), {{destination.layout, written}});
  });
}

}  // namespace tilednn::gpu
