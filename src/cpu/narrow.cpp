// The planners for tensors of other types than `Real`.
#include "core/error.hpp"
#include "cpu/device.hpp"
#include "cpu/kernels/table.hpp"
#include "cpu/narrow/pieces.hpp"
#include "cpu/narrow/shifted.hpp"
#include "cpu/planners.hpp"
#include "ops/adapter.hpp"
#include "ops/quantization.hpp"
#include "ops/repetition.hpp"

namespace tilednn::cpu::inline TILEDNN_PRECISION {
namespace {

/// The reduce family converts its data a tile at a time, and resampling its results, if plain.
bool is_converted_in_tiles(const Operation& op, int id) {
  const bool reduces = op.is(dnnl_reduction, dnnl_softmax) || op.normalizes();
  const bool is_data = id == DNNL_ARG_SRC || id == DNNL_ARG_SRC_1 || id == DNNL_ARG_DST ||
                       id == DNNL_ARG_DIFF_SRC || id == DNNL_ARG_DIFF_DST;
  const bool is_resampled =
      op.kind == dnnl_resampling && (id == DNNL_ARG_DST || id == DNNL_ARG_DIFF_SRC);
  return (reduces && is_data) ||
         (is_resampled && std::ranges::all_of(op.arguments, &Layout::is_plain, &Argument::layout));
}

/// Whether only a kernel's own integers or the chain, which converts, ever touch the argument.
bool may_have_any_type(const Operation& op, int id) {
  if (id >> kBufferShift || id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE) return true;
  if (id >= DNNL_ARG_ATTR_SCALES) return op.kind != dnnl_binary;
  if (id == DNNL_ARG_ATTR_DROPOUT_PROBABILITY) return false;
  return id == DNNL_ARG_WORKSPACE || id >= DNNL_ARG_ATTR_DROPOUT_OFFSET ||
         op.kind == dnnl_reorder || op.kind == dnnl_eltwise || op.kind == dnnl_binary ||
         is_converted_in_tiles(op, id);
}

Planned plan_widened(Operation& op) {
  if (auto plan = ops::plan_by_images(device(), op)) return {std::move(plan)};
  const dnnl_data_type_t wide = ops::needs_doubles(op) ? dnnl_f64 : kRealType;
  return {adapt(device(), op, [&](const Argument& argument) {
    const Layout& layout = argument.layout;
    if (layout.type == wide || may_have_any_type(op, argument.id)) return layout;
    if (layout.is_any()) return Layout::any(layout.shape(), wide);
    if (layout.is_sparse()) return Layout::sparse(layout.shape(), wide, layout.sparsity);
    return Layout::ordered(layout.shape(), wide, layout.order());
  })};
}

[[maybe_unused]] Planned plan_bf16_stencil(Operation& op) {
  const auto suits = [&](const Argument& argument) {
    return argument.layout.type == dnnl_bf16 && (argument.layout.is_plain() || op.kind == dnnl_lrn);
  };
  if (!kernels().map.takes_bf16 || !std::ranges::all_of(op.arguments, suits))
    return decline("the kernels do not take these tensors where they lie");
  if (op.kind == dnnl_lrn) return plan_lrn(op);
  return op.kind == dnnl_resampling ? plan_resampling(op) : decline("it is not LRN or resampling");
}

constexpr PlannerOf<> kNarrow[]{
    {"strips", FOR_FLOATS(plan_narrow_strips)},
    {"pieces", FOR_FLOATS(plan_in_pieces)},
    {"pixels", FOR_FLOATS(plan_narrow_pixels)},
    {"turned", FOR_FLOATS(plan_turned)},
    {"streamed", FOR_FLOATS(plan_streamed)},
    {"stencil", FOR_FLOATS(plan_bf16_stencil)},
    {"winograd", FOR_FLOATS(plan_winograd)},
    {"words", FOR_FLOATS(plan_words)},
    {"shifted", FOR_FLOATS(plan_shifted)},
    {"decoded", FOR_FLOATS(plan_decoded)},
    {"dequantized", [](Operation& op) { return ops::plan_dequantized(device(), op); }},
    {"widened", plan_widened}};

}  // namespace

std::span<const PlannerOf<>> narrow_planners(const Operation& op) {
  const auto is_narrow = [&](const Argument& argument) {
    return argument.layout.type != kRealType && !may_have_any_type(op, argument.id);
  };
  if (std::ranges::any_of(op.arguments, is_narrow) || ops::quantizes_outside_epilogue(op))
    return kNarrow;
  return {};
}

}  // namespace tilednn::cpu::inline TILEDNN_PRECISION
